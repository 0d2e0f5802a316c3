package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/connect/kafka/registry"
)

// registries has, by the name of a Kafka cluster, the environment variable that holds its schema registry's URLs.
type registries pairs

func registryFlag(c *call) registries {
	given := pairs{}
	c.Var(given, "schema-registry", "give a -kafka the format registry, as `NAME=VARIABLE`, the environment variable that holds its URL")
	return registries(given)
}

// open returns the registries of some clusters, by name.
func (r registries) open(clusters pairs) (map[string]kafka.Registry, error) {
	opened := map[string]kafka.Registry{}
	for name, variable := range r {
		if clusters[name] == "" || os.Getenv(variable) == "" { // The variable is not quoted, in case a URL was given in its place.
			const text = "-schema-registry %s needs the name of an environment variable that is set, and -kafka %[1]s"
			return nil, wrongCall(fmt.Sprintf(text, name))
		}
		schemas, err := registry.New(registry.Config{URLs: strings.Split(os.Getenv(variable), ",")})
		if err != nil {
			return nil, fmt.Errorf("-schema-registry %s: its variable does not hold URLs of HTTP or HTTPS", name)
		}
		opened[name] = schemas
	}
	return opened, nil
}

package main

import (
	"context"
	"database/sql"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Scripts rely on these, so the list only grows.
func TestFlagsStay(t *testing.T) {
	promised := map[string]string{
		"plan": "json param job dot mermaid around hops",
		"run": "json param root state force output upstream retries show-marked snapshot-every reset replay " +
			"kafka postgres sqlite tables writable feed-tcp feed-http executor endpoint",
		"why": "param", "advise": "json param max-outputs startup report", "diff": "json param", "schema": "option",
	}
	declared := map[string]*call{}
	for _, cmd := range commands() {
		declared[cmd.name] = &call{FlagSet: flag.NewFlagSet(cmd.name, flag.ContinueOnError), params: pairs{}}
		cmd.declare(declared[cmd.name])
	}
	for name, flags := range promised {
		for f := range strings.FieldsSeq(flags) {
			if c := declared[name]; c == nil || c.Lookup(f) == nil {
				t.Errorf("pipectl %s has lost -%s", name, f)
			}
		}
	}
}

// copying returns a document that appends the column n of one place to another.
func copying(from, to string) string {
	return `{"version": 1, "nodes": [{"id": "in", "op": "input", "uri": "` + from + `", "schema": [{"name": "n", "type": "int64"}]},
		{"id": "out", "op": "output", "from": ["in"], "uri": "` + to + `", "write": "append"}]}`
}

func TestKafkaFlag(t *testing.T) {
	t.Chdir(t.TempDir())
	broker, err := kfake.NewCluster(kfake.SeedTopics(1, "t"))
	check(t, err)
	defer broker.Close()
	write(t, "in.csv", "n\n1\n2\n")
	write(t, "there.json", copying("in.csv", "kafka://main/t"))
	write(t, "back.json", copying("kafka://main/t", "out.csv/"))
	for _, document := range []string{"there.json", "back.json"} {
		pipectl(t, 0, "run "+document+" -kafka main="+strings.Join(broker.ListenAddrs(), ","))
	}
	equal(t, []string{"1", "2"}, published(t))
}

func TestPostgresFlag(t *testing.T) {
	const variable = "PIPEPLAN_POSTGRES"
	if os.Getenv(variable) == "" {
		t.Skip("this needs PostgreSQL: in bash, source .ci/postgres and call postgres_start")
	}
	t.Chdir(t.TempDir())
	db, err := sql.Open("pgx", os.Getenv(variable))
	check(t, err)
	defer db.Close()
	_, err = db.ExecContext(context.Background(), "DROP TABLE IF EXISTS pipectl; CREATE TABLE pipectl AS SELECT generate_series(1, 2) AS n")
	check(t, err)
	write(t, "copy.json", copying("sql://shop/pipectl", "out.csv/"))
	pipectl(t, 0, "run copy.json -postgres shop="+variable+" -tables shop=pipectl")
	equal(t, []string{"1", "2"}, published(t))
}

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/feed"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
)

// connections are the places that flags register. A document only ever names them.
type connections struct {
	kafka, s3, tcp, http pairs
	registries           registries
	databases            databases

	sources map[string]connect.Source
	sinks   map[string]connect.Sink
	opened  []io.Closer
}

func connectionFlags(c *call) *connections {
	f := &connections{kafka: pairs{}, s3: pairs{}, tcp: pairs{}, http: pairs{}}
	c.Var(f.kafka, "kafka", "register kafka://NAME/topic, as `NAME=broker,broker`")
	f.registries = registryFlag(c)
	f.databases = databaseFlags(c)
	c.Var(f.s3, "s3", "register s3://NAME/path, as `NAME=URL`: s3://bucket/prefix, or https://host/bucket/prefix; "+
		"keys are from the environment")
	c.Var(f.tcp, "feed-tcp", "register feed://NAME for lines over TCP, as `NAME=:port` (loopback) or NAME=host:port")
	c.Var(f.http, "feed-http", "register feed://NAME for HTTP POST and WebSocket, as `NAME=:port` (loopback) or NAME=host:port")
	return f
}

// open registers the connections, and starts the feeds listening. Call close whatever it returns.
func (f *connections) open(log io.Writer) error {
	f.sources, f.sinks = map[string]connect.Source{}, map[string]connect.Sink{}
	schemas, err := f.registries.open(f.kafka)
	if err != nil {
		return err
	}
	for name, brokers := range f.kafka {
		cluster, err := kafka.New(kafka.Config{Brokers: strings.Split(brokers, ","), Registry: schemas[name]})
		if err != nil {
			return fmt.Errorf("-kafka %s: %w", name, err)
		}
		f.sources["kafka://"+name], f.sinks["kafka://"+name] = cluster, cluster
	}
	if err := f.openDatabases(); err != nil {
		return err
	}
	if err := f.openBuckets(); err != nil {
		return err
	}
	return errors.Join(f.listen(log, f.tcp, "TCP", (*feed.Feed).ListenTCP), f.listen(log, f.http, "HTTP", (*feed.Feed).ListenHTTP))
}

func (f *connections) listen(log io.Writer, addresses pairs, protocol string, listen func(*feed.Feed, string) (net.Addr, error)) (err error) {
	for name, address := range addresses {
		in, made := f.sources["feed://"+name].(*feed.Feed)
		if !made {
			if in, err = feed.New(feed.Config{}); err != nil {
				return err
			}
			f.sources["feed://"+name], f.opened = in, append(f.opened, in)
		}
		at, err := listen(in, address)
		if err != nil {
			return fmt.Errorf("feed %s: %w", name, err)
		}
		fmt.Fprintf(log, "feed://%s listens for %s at %s\n", printable(name), protocol, at)
	}
	return nil
}

func (f *connections) close() (err error) {
	for _, c := range f.opened {
		err = errors.Join(err, c.Close())
	}
	return err
}

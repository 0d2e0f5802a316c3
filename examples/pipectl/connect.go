package main

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver for -postgres

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/feed"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
)

// connections are the places that flags register. A document only ever names them.
type connections struct {
	kafka, postgres, tables, tcp, http pairs
	registries                         registries

	s3 pairs

	sources map[string]connect.Source
	sinks   map[string]connect.Sink
	opened  []io.Closer
}

func connectionFlags(c *call) *connections {
	f := &connections{kafka: pairs{}, postgres: pairs{}, tables: pairs{}, tcp: pairs{}, http: pairs{}}
	c.Var(f.kafka, "kafka", "register kafka://NAME/topic, as `NAME=broker,broker`")
	f.registries = registryFlag(c)
	c.Var(f.postgres, "postgres", "register sql://NAME/table, as `NAME=VARIABLE`, the environment variable that holds its URL")
	c.Var(f.tables, "tables", "offer these tables of a -postgres, as `NAME=table,table`")
	f.s3 = pairs{}
	c.Var(f.s3, "s3", "register s3://NAME/path, as `NAME=URL`: s3://bucket/prefix, or https://host/bucket/prefix; keys are from AWS_ACCESS_KEY_ID and the like")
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
	for name := range f.tables {
		if f.postgres[name] == "" {
			return wrongCall(fmt.Sprintf("-tables %s needs -postgres %s", name, name))
		}
	}
	for name, variable := range f.postgres {
		if err := f.openDatabase(name, variable); err != nil {
			return err
		}
	}
	return errors.Join(f.openBuckets(), f.listen(log, f.tcp, "TCP", (*feed.Feed).ListenTCP), f.listen(log, f.http, "HTTP", (*feed.Feed).ListenHTTP))
}

func (f *connections) openDatabase(name, variable string) error {
	if os.Getenv(variable) == "" || f.tables[name] == "" { // The variable is not quoted, in case a URL was given in its place.
		return wrongCall(fmt.Sprintf("-postgres %s needs the name of an environment variable that is set, and -tables %s", name, name))
	}
	db, err := sql.Open("pgx", os.Getenv(variable))
	if err != nil {
		return fmt.Errorf("-postgres %s: its variable does not hold a connection URL", name)
	}
	f.opened = append(f.opened, db)
	source, err := sqldb.New(db, sqldb.Config{Tables: strings.Split(f.tables[name], ",")})
	if err != nil {
		return fmt.Errorf("-tables %s: %w", name, err)
	}
	f.sources["sql://"+name] = source
	return nil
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

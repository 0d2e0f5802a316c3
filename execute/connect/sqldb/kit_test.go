package sqldb_test

import (
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/connecttest"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/graph"
)

func TestKit(t *testing.T) {
	for name, newRig := range map[string]func(*testing.T) *rig{"sqlite": func(t *testing.T) *rig { return onSQLite(t) }, "postgres": onPostgres} {
		t.Run(name, func(t *testing.T) {
			if name == "postgres" {
				address(t) // to skip all the cases at once
			}
			passed := connecttest.Kit{New: func(t *testing.T, _ graph.Schema) connecttest.Place {
				r := newRig(t)
				return connecttest.Place{URI: tableURI, Connect: func() (connect.Source, connect.Sink) {
					database := r.elsewhere().Database
					return database, database
				}}
			}}.Test(t)
			harness.Equal(t, len(passed), 21)
		})
	}
}

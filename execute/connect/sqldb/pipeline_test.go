package sqldb_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

func runnerConfig(d *sqldb.Database, root string) local.Config {
	return local.Config{Root: root, Sources: map[string]connect.Source{"sql://db": d}, Sinks: map[string]connect.Sink{"sql://db": d}}
}

func (r *rig) newJob() *job { return &job{t: r.t, config: runnerConfig(r.Database, r.t.TempDir())} }

func TestTwoOutputsAndTheirInputShareOneConnection(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, r *rig) {
		r.db.SetMaxOpenConns(1)
		r.run(`CREATE TABLE source (n bigint);
			INSERT INTO source WITH RECURSIVE i(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM i WHERE n < 10000) SELECT n FROM i`)
		r.Database = offer(t, r.db, sqldb.Config{Tables: []string{"source"}, Writable: []string{"t", "u"}})
		j := r.newJob()
		harness.OK(t, j.run(`{"version": 1, "nodes": [`+input("source", "", "n int64")+`,
			{"id": "t", "op": "output", "from": ["in"], "uri": "sql://db/t"},
			{"id": "u", "op": "output", "from": ["in"], "uri": "sql://db/u", "write": "append"},
			{"id": "sum", "op": "aggregate", "from": ["t"], "columns": ["count(*) AS rows", "sum(n) AS total"]},
			{"id": "out", "op": "output", "from": ["sum"], "uri": "out.csv"}],
			"groups": {"both": ["t", "u"]}, "markings": {"labels": {"in": {"markings": ["pii"]}}}}`))
		j.wrote("out.csv", "10000,50005000")
		harness.Equal(t, len(j.report.Jobs), 2)
		r.holds("SELECT count(*), sum(n) FROM u", "10000,50005000")
		harness.Equal(t, strings.HasPrefix(r.history(), "[pii] "), true)
	}
	onBoth(t, test)
	t.Run("memory", func(t *testing.T) { test(t, newRig(t, "sqlite", ":memory:")) })
}

func TestTwoTablesAreReadOnOneConnection(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, r *rig) {
		r.db.SetMaxOpenConns(1)
		r.run(`CREATE TABLE t AS WITH RECURSIVE i(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM i WHERE n < 10000) SELECT n FROM i;
			CREATE TABLE u AS SELECT n FROM t WHERE n > 1`)
		j := r.newJob()
		harness.OK(t, j.run(`{"version": 1, "nodes": [`+input("t", "", "n int64")+`,
			{"id": "u", "op": "input", "uri": "sql://db/u", "schema": [{"name": "n", "type": "int64"}]},
			{"id": "only", "op": "join", "type": "anti", "from": ["in", "u"], "on": [["n", "n"]]},
			{"id": "out", "op": "output", "from": ["only"], "uri": "out.csv"}]}`))
		j.wrote("out.csv", "1")
	})
}

func TestARefusedValueFailsEveryOutputAndIsWithheld(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, r *rig) {
		r.run("CREATE TABLE u (n numeric(9,0))")
		j := r.newJob()
		harness.OK(t, os.WriteFile(filepath.Join(j.config.Root, "in.csv"), []byte("n\n424242.000000000000001\n"), 0o600))
		err := j.run(`{"version": 1, "groups": {"both": ["t", "u"]}, "markings": {"labels": {"in": {"markings": ["pii"]}}}, "nodes": [
			{"id": "in", "op": "input", "uri": "in.csv", "schema": [{"name": "n", "type": "decimal(38,15)"}]},
			{"id": "t", "op": "output", "from": ["in"], "uri": "sql://db/t"},
			{"id": "u", "op": "output", "from": ["in"], "uri": "sql://db/u"}]}`)
		harness.Refused(t, err, `"u", column "n"`, "cannot hold exactly")
		if shown := fmt.Sprint(err, j.report); strings.Contains(shown, "424242") {
			t.Errorf("the value is in %s", shown)
		}
		harness.Equal(t, r.history(), "none")
		harness.Equal(t, r.stagingTables(), 0)
	})
}

// nights upserts the changes in a folder.
type nights struct {
	*job
	count int
}

const latestWins = `"latest_by": ["seq"], "delete_where": "op = 'delete'"`

// changesTo returns a document whose output has some more fields.
func changesTo(uri, fields string) string {
	return `{"version": 1, "profiles": {"default": "xsmall"}, "nodes": [
		{"id": "in", "op": "input", "uri": "in/*.csv", "incremental": true, "schema": [
			{"name": "id", "type": "int64"}, {"name": "seq", "type": "int64"}, {"name": "op", "type": "string"}]},
		{"id": "out", "op": "output", "from": ["in"], "uri": "` + uri + `", ` + fields + `}]}`
}

func upsertWith(fields string) string {
	return changesTo(tableURI, `"write": "upsert", "key": ["id"], `+fields)
}

func (n *nights) add(changes ...string) {
	n.t.Helper()
	n.count++
	folder := filepath.Join(n.config.Root, "in")
	harness.OK(n.t, os.MkdirAll(folder, 0o700))
	text := "id,seq,op\n" + strings.Join(changes, "\n") + "\n"
	harness.OK(n.t, os.WriteFile(filepath.Join(folder, fmt.Sprint(n.count, ".csv")), []byte(text), 0o600))
}

func (n *nights) night(document string, changes ...string) error {
	n.t.Helper()
	n.add(changes...)
	return n.run(document)
}

func TestNightlyUpsertsAgreeWithThoseOfFiles(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, r *rig) {
		n := &nights{job: r.newJob()}
		random := rand.New(rand.NewPCG(1, 1))
		toFile := changesTo("out.csv/", `"write": "upsert", "key": ["id"], `+latestWins)
		for night := range 8 {
			var changes []string
			for _, id := range []string{"", "0", "1", "2", "3", "4"} {
				for _, seq := range random.Perm(night + 3)[:random.IntN(3)] {
					op := []string{"delete", "put", fmt.Sprint(night)}[random.IntN(3)]
					changes = append(changes, fmt.Sprintf("%s,%d,%s", id, seq, op))
				}
			}
			harness.OK(t, n.night(upsertWith(latestWins), changes...))
			harness.OK(t, n.run(toFile))
			r.holds("SELECT id, seq, op FROM t", n.sorted("out.csv/*.csv")...)
		}
		harness.OK(t, n.run(upsertWith(latestWins)))
		harness.Equal(t, n.report.Jobs[0].Status, execute.Unchanged)
	})
}

func TestAnUpsertWithNoLatestBy(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, r *rig) {
		n := &nights{job: r.newJob()}
		document := upsertWith(`"delete_where": "op = 'delete'"`)
		harness.OK(t, n.night(document, "1,5,put", "2,5,put", "2,5,put", ",5,put", "3,5,put"))
		harness.OK(t, n.night(document, "1,0,put", ",0,delete", "9,0,delete"))
		harness.Refused(t, n.night(document, "2,1,put", "2,2,put"), "two new rows have the same")
		r.holds("SELECT * FROM t", "1,0,put", "2,5,put", "3,5,put")
	})
}

func TestAnUpsertsExpectationsConcernTheWholeTable(t *testing.T) {
	t.Parallel()
	r := onSQLite(t)
	n := &nights{job: r.newJob()}
	document := upsertWith(latestWins + `, "expect": {"unique": ["seq"], "rows": {"max": 3}}`)
	harness.OK(t, n.night(document, "1,1,put", "2,2,put", "3,3,put"))
	harness.OK(t, n.night(document, "1,4,delete", "2,0,put", "4,1,put"))
	harness.Refused(t, n.night(document, "4,2,put"), "unique")
	harness.Refused(t, n.night(document, "4,5,put", "5,6,put"), "rows")
	r.holds("SELECT * FROM t", "2,2,put", "3,3,put", "4,1,put")
}

func TestAnUpsertAdoptsRowsThatItDidNotWrite(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, r *rig) {
		r.run(`CREATE TABLE t (id bigint, seq bigint, op text, note text); INSERT INTO t VALUES (1, 1, 'put', 'kept'),
			(2, 1, 'put', ''), (2, 2, 'put', ''), (3, 1, 'delete', ''), (NULL, 1, 'put', ''), (NULL, 1, 'put', ''), (4, 1, 'put', '')`)
		n := &nights{job: r.newJob()}
		harness.Refused(t, n.night(upsertWith(`"delete_where": "FALSE"`), "4,5,delete"), "two stored rows have the same")
		harness.OK(t, n.run(upsertWith(latestWins)))
		r.holds("SELECT * FROM t", ",1,put,", "1,1,put,kept", "2,2,put,")

		stale := batch(t, schema("id int64", "seq int64", "op string"), []any{4, 2, "put"})
		harness.OK(t, r.write(connect.WriteRequest{Append: true, Build: "other"}, stale))
		harness.OK(t, n.run(upsertWith(latestWins)))
		r.holds("SELECT * FROM t", ",1,put,", "1,1,put,kept", "2,2,put,")
	})
}

func TestAReplayStartsTheTableAfresh(t *testing.T) {
	t.Parallel()
	r := onSQLite(t)
	n := &nights{job: r.newJob()}
	harness.OK(t, n.night(upsertWith(latestWins), "1,1,put"))
	harness.OK(t, n.night(upsertWith(latestWins), "2,1,put", "3,1,delete"))
	harness.OK(t, os.Remove(filepath.Join(n.config.Root, "in", "1.csv")))
	replay := execute.Options{Resume: map[string]execute.Resume{n.plan.Jobs[0].Name: execute.Replay}}
	_, err := execute.Build(t.Context(), n.plan, local.New(n.config), replay)
	harness.OK(t, err)
	r.holds("SELECT * FROM t", "2,1,put")
}

func TestIncrementalAppendsAndReplacements(t *testing.T) {
	t.Parallel()
	for _, write := range []string{"append", "replace"} {
		r := onSQLite(t)
		r.run("CREATE TABLE t (id bigint, seq bigint, op text)")
		n := &nights{job: r.newJob()}
		document := changesTo(tableURI, fmt.Sprintf(`"write": %q`, write))
		harness.OK(t, n.night(document, "1,1,put"))
		harness.OK(t, n.night(document, "2,1,put"))
		harness.OK(t, n.run(document))
		r.holds("SELECT id FROM t", "1", "2")
	}
}

func compile(document string) (*plan.Plan, error) {
	spec, err := plan.ParseDocument([]byte(document))
	if err != nil {
		return nil, err
	}
	return plan.Compile(spec)
}

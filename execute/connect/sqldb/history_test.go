package sqldb_test

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
)

func marked(req connect.WriteRequest, markings ...string) connect.WriteRequest {
	req.Label = harness.Label(markings...)
	return req
}

// history returns that of t in a few words.
func (r *rig) history() string {
	r.t.Helper()
	h, found, err := r.History(r.t.Context(), tableURI)
	harness.OK(r.t, err)
	if !found {
		return "none"
	}
	var builds []string
	for _, b := range h.Builds {
		builds = append(builds, b.ID)
	}
	return fmt.Sprintf("%v %v unrecorded=%v", h.Label.Markings, builds, h.Unrecorded)
}

func TestHistoryFollowsTheRows(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		build := func(id string, req connect.WriteRequest) string {
			out := r.create(req)
			defer out.Close()
			before := r.history()
			h := &connect.History{Builds: []connect.Build{{ID: id}}}
			token, err := harness.Prepare(out, connect.PrepareRequest{History: h}, []int64{1})
			harness.OK(t, err)
			harness.Equal(t, r.history(), before)
			harness.OK(t, r.Commit(t.Context(), token))
			return r.history()
		}
		harness.Equal(t, r.history(), "none")
		r.run("CREATE TABLE t (n bigint)")
		harness.Equal(t, r.history(), "none")
		r.run("INSERT INTO t VALUES (1)")
		harness.Equal(t, r.history(), "[] [] unrecorded=true")
		harness.Equal(t, build("1", marked(appending(), "a")), "[a] [1] unrecorded=true")
		harness.Equal(t, build("2", marked(replacing(), "b")), "[b] [2] unrecorded=false")
		harness.Equal(t, build("3", connect.WriteRequest{UpsertKey: []string{"n"}}), "[b] [2 3] unrecorded=false")
		harness.Equal(t, build("4", marked(appending(), "c")), "[b c] [2 3 4] unrecorded=false")
		r.run("DROP TABLE t")
		harness.Equal(t, r.history(), "none")
		harness.Equal(t, build("5", appending()), "[] [5] unrecorded=false")
	})
}

func TestAStoredLabelBindsEveryReader(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		harness.OK(t, harness.Write(r, replacing(), []int64{1}))
		opened, err := harness.Open(r, connect.ReadRequest{URI: tableURI})
		harness.OK(t, err)
		harness.OK(t, harness.Write(r, marked(appending(), "pii"), []int64{2}))
		_, err = harness.Partitions(opened)
		harness.Refused(t, err, "is stored with the label", "pii")

		names := []string{"T", "main.t"}
		if r.isPostgres() {
			names = []string{"T", schemaOf(t) + ".t", "postgres." + schemaOf(t) + ".t"}
		}
		reader := offer(t, r.elsewhere().db, sqldb.Config{Tables: names})
		for _, name := range names {
			req := connect.ReadRequest{URI: "sql://db/" + name}
			_, err := harness.Open(reader, req)
			harness.Refused(t, err, "is stored with the label")
			var witnessed []string
			req.Label = harness.Label("pii")
			req.Witness = func(_ string, h connect.History) { witnessed = append(witnessed, h.Label.Markings...) }
			harness.Holds(t, reader, req, []int64{1, 2})
			harness.Equal(t, witnessed, []string{"pii"})
		}

		r.run("UPDATE _pipeplan_outputs SET record = replace(record, 'pii', 'pi')")
		_, err = harness.Open(r, connect.ReadRequest{URI: tableURI, Label: harness.Label("pi")})
		harness.Refused(t, err, "is damaged")
	})
}

func TestAPartitionHasItsTablesLabel(t *testing.T) {
	r := onPostgres(t)
	r.run("CREATE TABLE t (n bigint) PARTITION BY RANGE (n); CREATE TABLE u PARTITION OF t FOR VALUES FROM (0) TO (9)")
	harness.OK(t, harness.Write(r, marked(replacing(), "pii"), []int64{1}))
	harness.OK(t, r.write(connect.WriteRequest{UpsertKey: []string{"n"}}, harness.Batch(1, 2)))
	r.holds("SELECT n FROM u", "1", "2")
	_, err := harness.Open(r, connect.ReadRequest{URI: "sql://db/u"})
	harness.Refused(t, err, "is stored with the label")
	harness.Refused(t, harness.Write(r, connect.WriteRequest{URI: "sql://db/u"}, nil), "not an ordinary table")
	harness.Refused(t, r.write(appending(), harness.Batch(9)), "a constraint")

	r.run("DROP TABLE t; CREATE TABLE t (n bigint); CREATE TABLE u () INHERITS (t)")
	for _, uri := range []string{tableURI, "sql://db/u"} {
		harness.Refused(t, harness.Write(r, connect.WriteRequest{URI: uri}, nil), "a parent or a child table")
	}
}

func TestARoleThatSeesLessIsRefused(t *testing.T) {
	r := onPostgres(t)
	harness.OK(t, harness.Write(r, marked(replacing(), "pii"), []int64{1}))
	role := schemaOf(t)
	r.run(fmt.Sprintf("DROP ROLE IF EXISTS %[1]s; CREATE ROLE %[1]s; GRANT ALL ON SCHEMA %[1]s TO %[1]s; GRANT ALL ON t TO %[1]s", role))
	limited := newRig(t, r.driver, r.source+"&role="+url.QueryEscape(role))
	_, err := harness.Read(limited, connect.ReadRequest{URI: tableURI})
	harness.Refused(t, err, "lacks a privilege")

	r.run("GRANT ALL ON _pipeplan_outputs TO " + role)
	harness.OK(t, harness.Write(limited, appending(), []int64{2}))
	r.run("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
	harness.Refused(t, harness.Write(limited, replacing(), nil), "row security")
}

// Commit i holds i three times, and has the marking "odd" if i is.
func TestReadersSeeWholeCommitsWithTheirLabels(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, r *rig) {
		const last = 20
		harness.OK(t, harness.Write(r, replacing(), []int64{0, 0, 0}))
		reader := r.elsewhere()
		group, ctx := errgroup.WithContext(t.Context())
		group.Go(func() (err error) {
			for i := int64(1); i <= last && err == nil; i++ {
				err = harness.Write(r, marked(replacing(), []string{"odd"}[:i%2]...), []int64{i, i}, []int64{i})
			}
			return err
		})
		group.Go(func() error {
			for ctx.Err() == nil {
				var h connect.History
				witness := func(_ string, seen connect.History) { h = seen }
				got, err := harness.Read(reader, connect.ReadRequest{URI: tableURI, Label: harness.Label("odd"), Witness: witness})
				if err != nil {
					return err
				}
				rows := got[0]
				if len(rows) != 3 || slices.Min(rows) != slices.Max(rows) || int(rows[0]%2) != len(h.Label.Markings) {
					return fmt.Errorf("read %v with the label %q", rows, h.Label)
				}
				if rows[0] == last {
					return nil
				}
			}
			return errors.New("the last commit was never seen")
		})
		harness.OK(t, group.Wait())
	}
	onBoth(t, test)
	t.Run("wal", func(t *testing.T) { test(t, onSQLite(t, "_pragma=journal_mode(wal)")) })
}

func TestWhatIsWritableIsNotOffered(t *testing.T) {
	db := onSQLite(t).db
	d := offer(t, db, sqldb.Config{Writable: []string{"t"}})
	harness.OK(t, harness.Write(d, replacing(), []int64{1}))
	harness.Holds(t, d, connect.ReadRequest{URI: tableURI, Stored: true}, []int64{1})
	_, err := harness.Open(d, connect.ReadRequest{URI: tableURI})
	harness.Refused(t, err, "does not offer it to inputs")
	_, err = harness.Open(d, connect.ReadRequest{URI: "sql://db/_pipeplan_outputs", Stored: true})
	harness.Refused(t, err, "offers no table")

	for _, config := range []sqldb.Config{
		{Tables: []string{"main._Pipeplan_Outputs"}},
		{Writable: []string{"_pipeplan_stage_1"}},
		{Queries: map[string]sqldb.Query{"q": {SQL: "SELECT * FROM _pipeplan_outputs"}}},
	} {
		_, err := sqldb.New(db, config)
		harness.Refused(t, err, "keeps for itself")
	}
}

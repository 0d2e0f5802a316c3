package delta_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/internal/laketest"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

func request(change func(*connect.WriteRequest)) connect.WriteRequest {
	req := connect.WriteRequest{URI: "t/", Options: laketest.Delta()}
	if change != nil {
		change(&req)
	}
	return req
}

func appends(req *connect.WriteRequest) { req.Append = true }
func upserts(req *connect.WriteRequest) { req.UpsertKey = []string{"n"} }

func (l lake) has(rows ...string) {
	l.T.Helper()
	l.Holds("t/", "n int64", laketest.Delta(), rows...)
}

func TestWritersThatRaceAllCommit(t *testing.T) {
	l := newLake(t)
	var want []string
	var writers errgroup.Group
	for writer := range int64(4) {
		for n := 6 * writer; n < 6*(writer+1); n++ {
			want = append(want, fmt.Sprint(n))
		}
		writers.Go(func() (err error) {
			for n := 6 * writer; err == nil && n < 6*(writer+1); n++ {
				err = harness.Write(file.New(l.Config.Root), request(appends), []int64{n})
			}
			return err
		})
	}
	harness.OK(t, writers.Wait())
	l.has(want...)
}

func TestACommitThatComesBetween(t *testing.T) {
	for name, c := range map[string]struct {
		ours, theirs func(*connect.WriteRequest)
		want         []string
		says         string
	}{
		"an append stays through a replace":     {theirs: appends, want: []string{"2", "3"}},
		"of two replaces the later stays":       {want: []string{"2"}},
		"an append follows a replace":           {ours: appends, want: []string{"2", "3"}},
		"an append stays through an upsert":     {ours: upserts, theirs: appends, want: []string{"2", "3"}},
		"an upsert does not undo other changes": {ours: upserts, want: []string{"3"}, says: "that change would be lost"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			harness.OK(t, harness.Write(l.Sink, request(nil), []int64{1}))
			ours := request(c.ours)
			ours.Build = "ours"
			out, err := harness.Create(l.Sink, ours)
			harness.OK(t, err)
			defer out.Close()
			token, err := harness.Prepare(out, connect.PrepareRequest{Final: true}, []int64{2})
			harness.OK(t, err)
			theirs := request(c.theirs)
			theirs.Label, theirs.Build = harness.Label("pii"), "theirs"
			harness.OK(t, harness.Write(file.New(l.Config.Root), theirs, []int64{3}))
			if err := l.Sink.Commit(t.Context(), token); c.says == "" {
				harness.OK(t, err)
			} else {
				harness.Refused(t, err, c.says)
			}
			got, err := l.Read("t/", "n int64", laketest.Delta(), "pii")
			harness.OK(t, err)
			harness.Equal(t, got, c.want)
			_, err = l.Read("t/", "n int64", laketest.Delta())
			harness.Equal(t, err != nil, slices.Contains(got, "3"))
			if h, _, _ := l.Sink.(connect.Historian).History(t.Context(), "t/"); ours.UpsertKey != nil {
				harness.Equal(t, h.Builds[len(h.Builds)-1].ID, "theirs") // so that the next upsert merges their rows
			}
		})
	}
}

func TestAnUpsertIsNotPreparedAfterAnotherCommit(t *testing.T) {
	l := newLake(t)
	out, err := harness.Create(l.Sink, request(upserts))
	harness.OK(t, err)
	harness.OK(t, harness.Write(l.Sink, request(appends), []int64{1}))
	_, err = harness.Prepare(out, connect.PrepareRequest{Final: true}, []int64{2})
	harness.Refused(t, errors.Join(err, out.Close()), "while the upsert ran")
	harness.Equal(t, len(l.glob("t/*.parquet")), 1)
}

func TestAReplaceCoversTheCommitThatItsJobFinishedFirst(t *testing.T) {
	l := newLake(t)
	dead, err := harness.Create(l.Sink, request(appends))
	harness.OK(t, err)
	token, err := harness.Prepare(dead, connect.PrepareRequest{}, []int64{1})
	harness.OK(t, errors.Join(err, dead.Close()))
	out, err := harness.Create(l.Sink, request(nil))
	harness.OK(t, err)
	defer out.Close()
	harness.OK(t, errors.Join(l.Sink.Commit(t.Context(), token), out.Abort(t.Context())))
	harness.OK(t, harness.Commit(l.Sink, out, connect.PrepareRequest{Final: true}, []int64{2}))
	l.has("2")
}

func TestFilesThatAreGoneAreNotCommitted(t *testing.T) {
	l := newLake(t)
	harness.OK(t, harness.Write(l.Sink, request(nil)))
	out, err := harness.Create(l.Sink, request(appends))
	harness.OK(t, err)
	token, err := harness.Prepare(out, connect.PrepareRequest{}, []int64{1})
	harness.OK(t, errors.Join(err, out.Close()))
	l.remove("t/*.parquet")
	harness.Refused(t, l.Sink.Commit(t.Context(), token), "VACUUM")
	l.has()
}

func TestAFaultAtAnyOperationLeavesWholeCommits(t *testing.T) {
	for at, reached := int64(1), true; reached; at++ {
		l := newLake(t)
		harness.OK(t, harness.Write(l.Sink, request(nil), []int64{1}))
		l.commit(l.metadata(property("delta.checkpointInterval", "2")))
		var count atomic.Int64
		stop := disk.Intercept(l.Config.Root, func(string, string) error {
			if count.Add(1) >= at {
				return errors.New("the process has died")
			}
			return nil
		})
		var token connect.Token
		out, err := harness.Create(l.Sink, request(appends))
		if err == nil {
			if token, err = harness.Prepare(out, connect.PrepareRequest{Final: true}, []int64{2}); err == nil {
				_ = l.Sink.Commit(t.Context(), token) // It is decided, whatever comes of this.
			}
			out.Close()
		}
		stop()
		reached, l.Source = count.Load() >= at, file.New(l.Config.Root)
		if token == nil {
			l.has("1")
			continue
		}
		harness.OK(t, file.New(l.Config.Root).Commit(t.Context(), token))
		l.has("1", "2")
	}
}

func TestAQuietStreamAddsNothingToTheLog(t *testing.T) {
	l := newLake(t)
	out, err := harness.Create(l.Sink, request(func(req *connect.WriteRequest) { req.Append, req.Stream = true, true }))
	harness.OK(t, err)
	defer out.Close()
	for _, rows := range [][]int64{nil, nil, {1}, nil, {2}, nil} {
		harness.OK(t, harness.Commit(l.Sink, out, connect.PrepareRequest{}, rows))
	}
	commits := l.glob("t/_delta_log/*.json")
	harness.Equal(t, len(commits), 3)
	last, err := os.ReadFile(filepath.Join(l.Config.Root, commits[2]))
	harness.OK(t, err)
	harness.Equal(t, bytes.Contains(last, []byte("metaData")), false) // which would fail other programs' commits
}

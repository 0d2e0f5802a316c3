package commit_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// sink commits by calling itself.
type sink func(ctx context.Context, token string) error

func (sink) Create(context.Context, connect.WriteRequest) (connect.Output, error) {
	return nil, errors.ErrUnsupported
}
func (s sink) Commit(ctx context.Context, token connect.Token) error { return s(ctx, string(token)) }
func (s sink) find(string) (connect.Sink, error)                     { return s, nil }

func recording(tokens *[]string) sink {
	return func(ctx context.Context, token string) error {
		*tokens = append(*tokens, token)
		return ctx.Err()
	}
}

func unknown(string) (connect.Sink, error) { return nil, errors.New("no such sink") }

func entries() []commit.Entry {
	return []commit.Entry{{URI: "out/a.csv", Token: []byte("a")}, {URI: "out/b/", Token: []byte("b")}}
}

func check(t *testing.T, err error, says string) {
	t.Helper()
	if (err == nil) != (says == "") || err != nil && !strings.Contains(err.Error(), says) {
		t.Fatalf("got the error %v, want %q", err, says)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func eachLog(t *testing.T, test func(*testing.T, *commit.Log)) {
	t.Run("memory", func(t *testing.T) { test(t, commit.New("")) })
	t.Run("disk", func(t *testing.T) { test(t, commit.New(filepath.Join(t.TempDir(), "new"))) })
}

// abandon leaves a decision unfinished.
func abandon(t *testing.T, log *commit.Log) {
	t.Helper()
	down := sink(func(context.Context, string) error { return errors.New("down") })
	decided, err := log.Commit(t.Context(), down.find, "job", "one", entries(), commit.Receipt{Logic: "logic", Result: []byte("result")})
	check(t, err, `publishing "out/b/": down`)
	equal(t, decided, true)
}

func TestCancellingStopsOnlyWhatIsUndecided(t *testing.T) {
	eachLog(t, func(t *testing.T, log *commit.Log) {
		ctx, cancel := context.WithCancel(t.Context())
		var tokens []string
		cancelling := sink(func(ctx context.Context, token string) error {
			cancel()
			return recording(&tokens)(ctx, token)
		})
		decided, err := log.Commit(ctx, cancelling.find, "job", "one", entries(), commit.Receipt{})
		check(t, err, "")
		equal(t, decided, true)
		decided, err = log.Commit(ctx, cancelling.find, "job", "two", entries(), commit.Receipt{})
		check(t, err, "canceled")
		equal(t, decided, false)
		decided, err = log.Commit(t.Context(), unknown, "job", "two", entries(), commit.Receipt{})
		check(t, err, "no such sink")
		equal(t, decided, false)
		check(t, log.Recover(t.Context(), cancelling.find, []string{"out/"}), "")
		equal(t, tokens, []string{"a", "b"})
	})
}

func TestRecoverFinishes(t *testing.T) {
	eachLog(t, func(t *testing.T, log *commit.Log) {
		abandon(t, log)
		check(t, log.Recover(t.Context(), unknown, []string{"out/c.csv"}), "")
		check(t, log.Recover(t.Context(), unknown, []string{"out/*.csv"}), "no such sink")
		_, done, _ := log.Done("job", "one")
		equal(t, done, false)
		var tokens []string
		for range 2 {
			check(t, log.Recover(t.Context(), recording(&tokens).find, nil), "")
		}
		equal(t, tokens, []string{"a", "b"})
		result, done, err := log.Done("job", "one")
		check(t, err, "")
		equal(t, []any{string(result.Result), done}, []any{"result", true})
	})
}

func TestRecoverWaitsOnlyForCommitsThatMatter(t *testing.T) {
	eachLog(t, func(t *testing.T, log *commit.Log) {
		synctest.Test(t, func(t *testing.T) {
			proceed, ended := make(chan struct{}), make(chan error, 2)
			slow := sink(func(context.Context, string) error { <-proceed; return nil })
			go func() {
				_, err := log.Commit(t.Context(), slow.find, "job", "", entries(), commit.Receipt{})
				ended <- err
			}()
			synctest.Wait()
			check(t, log.Recover(t.Context(), unknown, []string{"elsewhere/"}), "")
			go func() { ended <- log.Recover(t.Context(), unknown, []string{"out/b/*.csv"}) }()
			synctest.Wait()
			equal(t, len(ended), 0)
			close(proceed)
			check(t, errors.Join(<-ended, <-ended), "")
		})
	})
}

func TestHistoryIsBoundedAndByJob(t *testing.T) {
	log := commit.New("")
	for i := range 101 {
		_, err := log.Commit(t.Context(), unknown, "../job", fmt.Sprint(i), nil, commit.Receipt{})
		check(t, err, "")
	}
	_, err := log.Commit(t.Context(), unknown, "../job", "", nil, commit.Receipt{})
	check(t, err, "")
	for key, want := range map[[2]string]bool{
		{"../job", "0"}: false, {"../job", "1"}: true, {"../job", "100"}: true, {"../job", ""}: false, {"other", "1"}: false,
	} {
		if _, done, err := log.Done(key[0], key[1]); done != want || err != nil {
			t.Errorf("Done(%q) = %v, %v; want %v", key, done, err, want)
		}
	}
}

func rewrite(t *testing.T, pattern string, change func([]byte) []byte) {
	t.Helper()
	names, _ := filepath.Glob(pattern)
	if len(names) != 1 {
		t.Fatalf("%s matches %q", pattern, names)
	}
	stored, err := os.ReadFile(names[0])
	check(t, errors.Join(err, os.WriteFile(names[0], change(stored), 0o666)), "")
}

func TestRecordsThatCannotBeRead(t *testing.T) {
	withBody := func(version int, body any) func([]byte) []byte {
		return func(stored []byte) []byte {
			record, _ := disk.Format{Kind: "commit", Version: version}.Encode(body)
			return append(stored[:bytes.IndexByte(stored, '\n')+1], record...)
		}
	}
	for name, c := range map[string]struct {
		change          func([]byte) []byte
		here, elsewhere string
	}{
		"cut short": {func(b []byte) []byte { return b[:len(b)-1] }, "is damaged", ""},
		"empty":     {func([]byte) []byte { return nil }, "is damaged", "is damaged"},
		"newer":     {withBody(2, 0), "newer version", ""},
		"a path":    {withBody(1, map[string]string{"job": "../../x", "build": "b"}), "is damaged", ""},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			log := commit.New(root)
			abandon(t, log)
			rewrite(t, filepath.Join(root, ".pipeplan/commits/*"), c.change)
			var tokens []string
			check(t, log.Recover(t.Context(), recording(&tokens).find, []string{"out/a.csv"}), c.here)
			check(t, log.Recover(t.Context(), recording(&tokens).find, []string{"other.csv"}), c.elsewhere)
			equal(t, len(tokens), 0)
		})
	}
}

func TestDamagedHistoryIsNotTakenForEmpty(t *testing.T) {
	root := t.TempDir()
	log := commit.New(root)
	_, err := log.Commit(t.Context(), unknown, "job", "one", nil, commit.Receipt{})
	check(t, err, "")
	rewrite(t, filepath.Join(root, ".pipeplan/builds/*"), func(b []byte) []byte { return b[1:] })
	_, _, err = log.Done("job", "one")
	check(t, err, "is damaged")
}

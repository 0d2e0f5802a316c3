package sqldb_test

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
	"github.com/pipeplan/pipeplan/execute/local"
)

const childVariable = "PIPEPLAN_SQLDB_TEST_SOURCE"

func TestMain(m *testing.M) {
	source := os.Getenv(childVariable)
	if source == "" {
		os.Exit(m.Run())
	}
	if err := runChild(os.Args[1], source, os.Args[2], os.Args[3], os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runChild runs a pipeline until that or its standard input ends.
func runChild(driver, source, root, build, document string) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	db, err := sql.Open(driver, source)
	if err != nil {
		return err
	}
	d, err := sqldb.New(db, rigConfig())
	if err != nil {
		return err
	}
	p, err := compile(document)
	if err != nil {
		return err
	}
	config := runnerConfig(d, root)
	config.State, config.SnapshotEvery = filepath.Join(root, "state"), 5*time.Millisecond
	config.Sinks["sql://db"] = announcing{d}
	options := execute.Options{Build: build, Retries: 1000, Restarts: 1000, Backoff: time.Microsecond}
	_, err = execute.Build(ctx, p, local.New(config), options)
	return err
}

// announcing prints a line before each Prepare and each Commit.
type announcing struct{ *sqldb.Database }

func (a announcing) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	out, err := a.Database.Create(ctx, req)
	return announcingOutput{out}, err
}

func (a announcing) Commit(ctx context.Context, token connect.Token) error {
	fmt.Println("commit")
	return a.Database.Commit(ctx, token)
}

type announcingOutput struct{ connect.Output }

func (a announcingOutput) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	fmt.Println("prepare")
	return a.Output.Prepare(ctx, req)
}

// crashes runs pipelines in processes of their own, which copy the numbers in some files to both t and u.
type crashes struct {
	*rig
	childSource string
	root        string
	random      *rand.Rand
	numbers     int
	kills, torn int // torn counts those that left t and u different
}

func (c *crashes) addFile() {
	var text strings.Builder
	text.WriteString("n\n")
	for range 50 {
		c.numbers++
		fmt.Fprintln(&text, c.numbers)
	}
	draft := filepath.Join(c.root, "draft")
	harness.OK(c.t, os.WriteFile(draft, []byte(text.String()), 0o600))
	harness.OK(c.t, os.Rename(draft, filepath.Join(c.root, "in", fmt.Sprintf("%06d.csv", c.numbers))))
}

// run runs a child to its end, or kills it a moment after a call of its sink at which isTime says so.
func (c *crashes) run(build, document string, isTime func() bool) {
	self, err := os.Executable()
	harness.OK(c.t, err)
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, self, c.driver, c.root, build, document)
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+c.childSource), &stderr
	_, err = cmd.StdinPipe()
	harness.OK(c.t, err)
	stdout, err := cmd.StdoutPipe()
	harness.OK(c.t, err)
	harness.OK(c.t, cmd.Start())
	killed := false
	for calls := bufio.NewScanner(stdout); !killed && calls.Scan(); {
		killed = isTime()
	}
	if killed {
		time.Sleep(time.Duration(c.random.Int64N(int64(8 * time.Millisecond))))
		_ = cmd.Process.Kill()
	}
	switch err := cmd.Wait(); {
	case err == nil: // It may have ended before the kill.
	case !killed || stderr.Len() > 0:
		c.t.Fatalf("the child failed with %v: %s", err, &stderr)
	default:
		c.kills++
		c.torn += len(c.query("SELECT 1 WHERE (SELECT count(*) FROM t) <> (SELECT count(*) FROM u)"))
	}
}

// atCall returns an isTime for one of the first few calls.
func (c *crashes) atCall(most int, meanwhile func()) func() bool {
	left := 1 + c.random.IntN(most)
	return func() bool {
		meanwhile()
		left--
		return left == 0
	}
}

// onceGrown returns an isTime for the first call after t has gained rows.
func (c *crashes) onceGrown() func() bool {
	const count = "SELECT count(*) FROM t"
	before := c.query(count)[0]
	return func() bool {
		c.addFile()
		return c.query(count)[0] != before
	}
}

func (c *crashes) holdsEachNumberOnce() {
	want := fmt.Sprintf("%d,%[1]d,1,%[1]d", c.numbers)
	c.holds("SELECT count(*), count(DISTINCT n), min(n), max(n) FROM t", want)
	c.holds("SELECT count(*), count(DISTINCT n), min(n), max(n) FROM u", want)
	c.t.Logf("%d rows; %d kills, of which %d left one table ahead of the other", c.numbers, c.kills, c.torn)
}

// crashTest has 20 kills on PostgreSQL, behind a proxy that loses requests and answers, and a few on SQLite.
func crashTest(t *testing.T, test func(c *crashes, kills int)) {
	t.Parallel()
	onBoth(t, func(t *testing.T, r *rig) {
		r.run("CREATE TABLE t (n bigint); CREATE TABLE u (n bigint)")
		c := &crashes{rig: r, childSource: r.source, root: t.TempDir(), random: rand.New(rand.NewPCG(2, 2))}
		harness.OK(t, os.Mkdir(filepath.Join(c.root, "in"), 0o700))
		kills := 3
		if r.isPostgres() {
			u := postgresURL(t)
			lossy := newProxy(t, u.Host)
			defer lossy.check(t)
			u.Host = lossy.address
			c.childSource, kills = u.String(), 20
		} else {
			c.rig = newRig(t, r.driver, r.source+"&_pragma=busy_timeout(60000)") // for the test's own queries
		}
		test(c, kills)
		c.holdsEachNumberOnce()
	})
}

func copyToBoth(mode, inputFields, outputFields string) string {
	return `{"version": 1, "mode": "` + mode + `", "profiles": {"default": "xsmall"}, "groups": {"both": ["t", "u"]}, "nodes": [
		{"id": "in", "op": "input", "uri": "in/*.csv", "schema": [{"name": "n", "type": "int64"}]` + inputFields + `},
		{"id": "t", "op": "output", "from": ["in"], "uri": "sql://db/t"` + outputFields + `},
		{"id": "u", "op": "output", "from": ["in"], "uri": "sql://db/u"` + outputFields + `}]}`
}

func TestAStreamWritesEachRowOnceThroughKills(t *testing.T) {
	crashTest(t, func(c *crashes, kills int) {
		for c.kills < kills {
			c.addFile()
			isTime := c.atCall(8, c.addFile)
			if c.kills%2 == 0 { // A stream's first commits may have no rows.
				isTime = c.onceGrown()
			}
			c.run("stream", copyToBoth("stream", `, "options": {"follow": true}`, ""), isTime)
		}
		c.run("stream", copyToBoth("stream", "", ""), func() bool { return false })
	})
}

func TestABatchWritesEachRowOnceThroughKills(t *testing.T) {
	crashTest(t, func(c *crashes, kills int) {
		document := copyToBoth("batch", `, "incremental": true`, `, "write": "append"`)
		for night := 0; c.kills < kills; night++ {
			c.addFile()
			c.run(fmt.Sprint(night), document, c.atCall(6, func() {}))
		}
		c.run("last", document, func() bool { return false })
		harness.Equal(c.t, c.stagingTables(), 0)
	})
}

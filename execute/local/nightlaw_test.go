package local_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// change is a row of the files that come each night. No two have one seq.
type change struct {
	key    string // "" is NULL
	day    int
	seq, v int
}

func (c change) String() string { return fmt.Sprintf("%s,%d,%d,%d", c.key, c.day, c.seq, c.v) }

// nights is the state machine of law 12. One pipeline reads in/, whose files come, change and go, and is compared with a full build
// of itself. Another appends and upserts from log/, whose files come and go, and is compared with a model.
type nights struct {
	*rig
	rapid    *rapid.T
	files    map[string][]change // of in/
	logged   []change            // all that log/ has had
	built    []string            // the files of log/ that a build has taken
	unbuilt  []string
	serial   int
	least    int // a constant in the logic
	marked   bool
	grouping map[string][]string
}

const changeColumns = "k string, day int64, seq int64, v int64"

func (n *nights) replaced(incremental bool) *plan.Plan {
	folder := func(id string, by ...string) graph.Output {
		return graph.Output{URI: "out/" + id + "/", Options: map[string]string{"format": "csv"}, PartitionBy: by}
	}
	spec := plan.Spec{Profiles: shards(2), Groups: n.grouping}
	if n.marked {
		spec.Markings.Labels = map[string]markings.Label{"in": {Markings: []string{"pii"}}}
	}
	return compile(n.t, spec,
		node("in", graph.Input{URI: "in/*.csv", Schema: schema(changeColumns), Incremental: incremental}),
		input("names", "names.csv", "k string, name string"),
		node("large", graph.Filter{Where: fmt.Sprint("v >= ", n.least)}, "in"),
		join("named", graph.LeftJoin, "large", "names", "k"),
		node("parts", folder("parts", "day"), "named"),
		group("sums", "parts", "name", "sum(v) AS v", "count(DISTINCT day) AS days", "max_by(k, seq) AS last"),
		output("totals", "out/totals.csv", "sums"),
		node("best", graph.Sort{Order: []string{"v DESC"}, Per: []string{"day"}, Limit: 2}, "in"),
		node("top", folder("top"), "best"))
}

func (n *nights) kept() *plan.Plan {
	csv := map[string]string{"format": "csv"}
	return compile(n.t, plan.Spec{Profiles: shards(2), Groups: map[string][]string{"kept": {"table", "all"}}},
		node("log", graph.Input{URI: "log/*.csv", Schema: schema(changeColumns), Incremental: true}),
		node("all", graph.Output{URI: "out/all/", Options: csv, Write: graph.Append}, "log"),
		node("table", graph.Output{
			URI: "out/table/", Options: csv, PartitionBy: []string{"day"},
			Write: graph.Upsert, Key: []string{"k"}, LatestBy: []string{"seq"}, DeleteWhere: "v = 0",
		}, "log"),
		node("copy", graph.Output{URI: "out/copy/", Options: csv, Write: graph.Append}, "all"))
}

// draw returns some changes, whose seqs are in no order.
func (n *nights) draw() (changes []change) {
	for range rapid.IntRange(0, 5).Draw(n.rapid, "rows") {
		n.serial++
		changes = append(changes, change{
			key: rapid.SampledFrom([]string{"a", "b", "c", ""}).Draw(n.rapid, "k"), day: rapid.IntRange(1, 3).Draw(n.rapid, "day"),
			seq: 1000*rapid.IntRange(0, 9).Draw(n.rapid, "seq") + n.serial, v: rapid.IntRange(0, 4).Draw(n.rapid, "v"),
		})
	}
	return changes
}

func texts(changes []change) (lines []string) {
	for _, c := range changes {
		lines = append(lines, c.String())
	}
	return lines
}

func (r *rig) writeChanges(name string, changes []change) {
	r.write(name, append([]string{"k,day,seq,v"}, texts(changes)...)...)
}

// addFiles names them so that a new one may sort before the old.
func (n *nights) addFiles(*rapid.T) {
	n.serial++
	n.add(fmt.Sprintf("%d-%d.csv", rapid.IntRange(0, 9).Draw(n.rapid, "name"), n.serial), n.draw())
}

func (n *nights) add(name string, changes []change) {
	n.files["in/"+name] = changes
	n.writeChanges("in/"+name, changes)
	n.writeChanges("log/"+name, changes)
	n.logged, n.unbuilt = append(n.logged, changes...), append(n.unbuilt, "log/"+name)
}

func (n *nights) someFile() string {
	return rapid.SampledFrom(slices.Sorted(maps.Keys(n.files))).Draw(n.rapid, "file")
}

func (n *nights) changeFile(*rapid.T) {
	name := n.someFile()
	n.files[name] = n.draw()
	n.writeChanges(name, n.files[name])
}

func (n *nights) removeFiles(*rapid.T) {
	if name := n.someFile(); len(n.files) > 1 {
		delete(n.files, name)
		must(n.t, os.Remove(filepath.Join(n.Root, name)))
	}
	if len(n.built) > 0 {
		must(n.t, os.Remove(filepath.Join(n.Root, n.built[0])))
		n.built = n.built[1:]
	}
}

func (n *nights) edit(t *rapid.T) {
	switch rapid.IntRange(0, 3).Draw(t, "edit") {
	case 0:
		n.least = (n.least + 1) % 3
	case 1:
		n.marked = !n.marked
	case 2:
		n.serial++
		n.write("names.csv", "k,name", "a,first", fmt.Sprint("b,name ", n.serial))
	case 3:
		n.grouping = rapid.SampledFrom([]map[string][]string{nil, {"g": {"parts", "top"}}, {"g": {"parts", "totals"}}}).Draw(t, "groups")
	}
}

func (n *nights) compact(keep time.Duration) (err error) {
	for _, folder := range []string{"out/parts/", "out/all/", "out/copy/"} {
		_, fault := file.New(n.Root).Compact(n.t.Context(), folder, file.CompactOptions{Keep: keep})
		err = cmp.Or(err, fault)
	}
	return err
}

func (n *nights) crash(t *rapid.T) {
	n.addFiles(t)
	work := rapid.SampledFrom([]func() error{
		func() error { return failure(n.try(n.t.Context(), n.replaced(true))) },
		func() error { return failure(n.try(n.t.Context(), n.kept())) },
		func() error { return n.compact(time.Hour) },
	}).Draw(t, "work")
	const mostOperations = 1500
	when := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "when"), 0)).IntN(mostOperations) // Rapid would favour the first few.
	t.Logf("it crashed after %d operations: %t", when, n.crashAfter(when, work))
}

// crashAfter has every file operation fail from some one on, as after the death of the process.
func (n *nights) crashAfter(operations int, work func() error) (crashed bool) {
	var left atomic.Int64
	left.Store(int64(operations))
	defer disk.Intercept(n.Root, func(string, string) error {
		if left.Add(-1) < 0 {
			return errors.New("crashed")
		}
		return nil
	})()
	_ = work() // The next build shows what has come of it.
	return left.Load() < 0
}

func failure(_ *execute.Report, err error) error { return err }

func (n *nights) build(t *rapid.T) { n.buildAndCompare(rapid.Bool().Draw(t, "compacts")) }

func (n *nights) buildAndCompare(compacts bool) {
	n.run(n.replaced(true))
	n.run(n.kept())
	n.built, n.unbuilt = append(n.built, n.unbuilt...), nil
	if compacts {
		must(n.t, n.compact(-time.Second))
	}

	full := newRig(n.t)
	for name, changes := range n.files {
		full.writeChanges(name, changes)
	}
	names, err := os.ReadFile(filepath.Join(n.Root, "names.csv"))
	must(n.t, err)
	full.write("names.csv", strings.TrimSpace(string(names)))
	full.run(n.replaced(false))
	for _, uri := range []string{"out/parts/day=1/", "out/parts/day=2/", "out/parts/day=3/", "out/totals.csv", "out/top/"} {
		n.holdsOnceCompacted(uri, full.lines(uri))
	}
	n.holdsOnceCompacted("out/all/", texts(n.logged))
	n.holdsOnceCompacted("out/copy/", texts(n.logged))
	latest := map[string]change{}
	for _, c := range n.logged {
		if c.seq > latest[c.key].seq {
			latest[c.key] = c
		}
	}
	for day := 1; day <= 3; day++ {
		var want []string
		for _, c := range latest {
			if c.day == day && c.v != 0 {
				want = append(want, fmt.Sprintf("%s,%d,%d", c.key, c.seq, c.v))
			}
		}
		n.holds(fmt.Sprintf("out/table/day=%d/", day), want...)
	}
}

// holdsOnceCompacted looks at the files as another program does, which may see a merged part beside the others until compaction has ended.
func (n *nights) holdsOnceCompacted(uri string, want []string) {
	if len(n.lines(uri)) > len(want) {
		must(n.t, n.compact(time.Hour))
	}
	n.holds(uri, want...)
}

// rapidTB has a rig's failures end one case.
type rapidTB struct {
	testing.TB
	t *rapid.T
}

func (r rapidTB) Fatal(args ...any)                 { r.t.Fatal(args...) }
func (r rapidTB) Fatalf(format string, args ...any) { r.t.Fatalf(format, args...) }
func (r rapidTB) Errorf(format string, args ...any) { r.t.Fatalf(format, args...) }

// byDefault gives some flags other values during a test, unless the command line has set them.
func byDefault(t *testing.T, values map[string]string) {
	for name, value := range values {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			must(t, f.Value.Set(value))
			t.Cleanup(func() { must(t, f.Value.Set(f.DefValue)) })
		}
	}
}

func TestLaw12(t *testing.T) {
	byDefault(t, map[string]string{"rapid.checks": "2", "rapid.steps": "10", "rapid.seed": "1", "rapid.nofailfile": "true"})
	rapid.Check(t, func(rt *rapid.T) {
		n := &nights{rig: newRig(rapidTB{TB: t, t: rt}), rapid: rt, files: map[string][]change{}}
		if rapid.Bool().Draw(rt, "remembers") {
			n.remembering()
		}
		n.write("names.csv", "k,name", "a,first")
		n.addFiles(rt)
		night := func(t *rapid.T) {
			n.addFiles(t)
			n.build(t)
		}
		rt.Repeat(map[string]func(*rapid.T){
			"night": night, "another night": night, "add": n.addFiles, "change": n.changeFile, "remove": n.removeFiles,
			"edit": n.edit, "build": n.build, "crash": n.crash, "another crash": n.crash,
		})
		n.build(rt)
	})
}

var crashEvery = flag.Int("crash.every", 701, "try a crash at every so many file operations of a night")

// The state machine crashes at random. With -crash.every=1, this does at each operation in turn.
func TestANightOutlivesACrashAtAnyOperation(t *testing.T) {
	t.Parallel()
	before := &nights{rig: newRig(t), files: map[string][]change{}}
	before.write("names.csv", "k,name", "a,first")
	for i := range 3 {
		before.add(fmt.Sprint(i, ".csv"), []change{{"a", 1, 10 + i, 1}, {"b", 2, 20 + i, 2}})
		before.buildAndCompare(false)
	}
	for operations, crashed := 0, true; crashed && !t.Failed(); operations += *crashEvery {
		n := &nights{rig: newRig(t), files: maps.Clone(before.files), logged: slices.Clone(before.logged)}
		must(t, os.CopyFS(n.Root, os.DirFS(before.Root)))
		n.run(n.replaced(true)) // A copy has other times, and is built in full.
		n.add("last.csv", []change{{"a", 3, 30, 4}, {"b", 2, 31, 0}, {"c", 1, 32, 3}})
		crashed = n.crashAfter(operations, func() error {
			return errors.Join(failure(n.try(t.Context(), n.replaced(true))), failure(n.try(t.Context(), n.kept())), n.compact(time.Hour))
		})
		n.add("late.csv", []change{{"b", 2, 5, 1}})
		n.buildAndCompare(false)
		must(t, os.RemoveAll(n.Root))
	}
}

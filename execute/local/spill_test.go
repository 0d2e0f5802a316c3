package local_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

const manyTicks = 30_000

// withTicks has two partitions with the same rows. Their times are all different, and k has 1,000 values.
func withTicks(t testing.TB) *rig {
	r := newRig(t)
	r.Sources["ticks"], r.BatchRows = ticker{partitions: 2, rows: manyTicks, keys: 1000}, 256
	return r
}

func ticks() graph.Node { return input("in", "ticks://all", tickColumns) }

// Law 10 has few rows. These have enough to fill blocks, to merge runs in several passes, and to divide partitions again.
func TestWhatSpillsGivesTheRowsThatItGivesWithRoom(t *testing.T) {
	windowed := func(w graph.Window) graph.Node {
		w.Column = "at"
		return node("big", graph.Aggregate{Window: &w, Columns: []string{"count(DISTINCT k) AS n"}}, "in")
	}
	few, other := node("few", graph.Filter{Where: "k = 7 AND second < 3"}, "seconds"), project("other", "in", "at AS was", "v")
	seconds := project("seconds", "in", "*", "date_diff('second', TIMESTAMP '1970-01-01T00:00:00Z', at) AS second")
	near := func(kind graph.JoinType, left, right string) graph.Node {
		within := &graph.Within{Left: "at", Right: "was", Span: 2 * time.Millisecond}
		return node("big", graph.Join{Type: kind, On: [][2]string{{"v", "v"}}, Within: within}, left, right)
	}
	for name, steps := range map[string][]graph.Node{
		"a sort":               {node("big", graph.Sort{Order: []string{"k DESC"}}, "in")},
		"a sort with a limit":  {node("big", graph.Sort{Order: []string{"k DESC"}, Limit: manyTicks}, "in")},
		"the best of each":     {node("big", graph.Sort{Order: []string{"k"}, Per: []string{"at"}, Limit: 1}, "in")},
		"many groups":          {group("big", "in", "at", "sum(v) AS v", "max(CAST(k AS string)) AS s")},
		"one large group":      {seconds, group("big", "seconds", "", "count(DISTINCT at) AS n", "median(k + second) AS m", "sum(DISTINCT k) AS s")},
		"a large group by key": {seconds, group("big", "seconds", "v", "count(DISTINCT CAST(at AS string)) AS n", "median(k) AS m")},
		"many windows":         {windowed(graph.Window{Size: time.Millisecond})},
		"many sliding windows": {windowed(graph.Window{Size: 2 * time.Millisecond, Slide: time.Millisecond})},
		"many sessions":        {windowed(graph.Window{Gap: time.Millisecond / 2})},
		"a join":               {project("other", "in", "at", "k AS again"), join("big", graph.FullJoin, "in", "other", "at")},
		"a hot key":            {seconds, few, other, join("big", graph.LeftJoin, "few", "other", "v")},
		"a hot semi join":      {other, join("big", graph.SemiJoin, "in", "other", "v")},
		"a hot key in time":    {other, near(graph.InnerJoin, "in", "other")},
		"a full join in time":  {seconds, few, other, near(graph.FullJoin, "few", "other")},
		"an anti join in time": {project("other", "in", "at + INTERVAL '9s' AS was", "v"), near(graph.AntiJoin, "in", "other")},
		"a semi join in time":  {other, near(graph.SemiJoin, "in", "other")},
		"moving totals":        {node("big", recent("sum(v) AS n", "lead(at, 3) AS later"), "in")},
		"one group's total":    {node("big", graph.Over{Columns: []string{"sum(k) AS n"}}, "in")},
		"an as-of join":        {node("big", latest(0), "in", "in")},
		"a hot key as of":      {other, node("big", graph.Join{AsOf: &graph.AsOf{Left: "at", Right: "was"}, RightPrefix: "r_"}, "in", "other")},
		"a join with no keys":  {seconds, few, other, node("big", graph.Join{Where: "r_was < at", RightPrefix: "r_"}, "few", "other")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := withTicks(t)
			rows := func(memory profiles.Size) ([]string, execute.JobReport) {
				nodes := append([]graph.Node{ticks(), output("out", "memory://out", "big")}, steps...)
				report := r.run(compile(t, plan.Spec{Profiles: sized(2, memory), NoRewrite: true}, nodes...))
				if strings.HasPrefix(name, "a sort") {
					return r.lines("memory://out"), report
				}
				return sorted(r.lines("memory://out")), report
			}
			want, roomy := rows(profiles.GiB)
			got, tight := rows(256 * profiles.KiB)
			if roomy.SpilledBytes > 0 || tight.SpilledBytes == 0 || tight.PeakBytes == 0 || tight.PeakBytes >= roomy.PeakBytes {
				t.Errorf("with room it held %d bytes and spilled %d, and without %d and %d",
					roomy.PeakBytes, roomy.SpilledBytes, tight.PeakBytes, tight.SpilledBytes)
			}
			if strings.Join(got, "\n") != strings.Join(want, "\n") {
				t.Errorf("it gives %d rows that differ from the %d that it gives with room", len(got), len(want))
			}
		})
	}
}

// One batch of these rows would start all the 300,000 windows at once.
func TestHeavilyOverlappingWindowsStayInBounds(t *testing.T) {
	r, sliding := withTicks(t), &graph.Window{Column: "at", Size: time.Second, Slide: time.Millisecond}
	r.Sources["ticks"], r.BatchRows = ticker{partitions: 1, rows: 300, keys: 300}, 0
	report := r.run(compile(t, plan.Spec{Profiles: sized(1, profiles.MiB)}, ticks(),
		node("w", graph.Aggregate{By: []string{"k"}, Window: sliding, Columns: []string{"sum(v) AS v"}}, "in"),
		group("n", "w", "", "count(*) AS n", "sum(v) AS v"), output("out", "memory://out", "n")))
	r.holds("memory://out", "300000,300000")
	if report.PeakBytes > 4<<20 {
		t.Errorf("it held %d bytes", report.PeakBytes)
	}
}

func TestDecimalKeysThatDifferOnlyInTheirPointsAreDivided(t *testing.T) {
	r := newRig(t)
	r.BatchRows = 1
	r.write("in.csv", "d", "1", "0.1", "0.01", "0.01", "0.1", "1")
	out := graph.Output{URI: "memory://out", Expect: &graph.Expect{Unique: []string{"d"}}}
	r.run(compile(t, plan.Spec{Profiles: sized(1, 1)}, input("in", "in.csv", "d decimal(9,2)"),
		group("n", "in", "d", "count(*) AS n"), node("out", out, "n")))
	r.holds("memory://out", "0.01,2", "0.10,2", "1.00,2")
}

func TestAUniquenessCheckThatSpillsCountsEveryTwin(t *testing.T) {
	r := withTicks(t)
	expecting := func(where string) *plan.Plan {
		out := graph.Output{URI: "memory://out", Expect: &graph.Expect{Unique: []string{"at"}}}
		return compile(t, plan.Spec{Profiles: sized(2, 64*profiles.KiB)}, ticks(), group("once", "in", "at", "max(k) AS k"),
			node("some", graph.Filter{Where: where}, "once"), node("all", graph.Union{}, "once", "some"), node("out", out, "all"))
	}
	_ = r.fails(expecting("k < 2"), "120 of 30,060 rows are not unique")
	if report := r.run(expecting("k < 0")); report.Rows["out"] != manyTicks {
		t.Errorf("it wrote %d rows", report.Rows["out"])
	}
}

func TestAFalseOpaqueKeyIsFoundOnDiskToo(t *testing.T) {
	r := withTicks(t)
	spec := plan.Spec{
		Profiles: sized(2, 64*profiles.KiB),
		Sources:  map[string]partition.Source{"in": {Partitions: 2, Key: []string{"at"}, Partitioner: "ours"}},
	}
	_ = r.fails(compile(t, spec, ticks(), group("n", "in", "at", "count(*) AS n"), output("out", "memory://out", "n")), "is false")
}

func sortOfTicks(t *testing.T, p profiles.Profile, uri string) *plan.Plan {
	spec := plan.Spec{Profiles: profiles.Settings{Default: "test", Define: map[string]profiles.Profile{"test": p}}}
	return compile(t, spec, ticks(), node("big", graph.Sort{Order: []string{"k"}}, "in"), output("out", uri, "big"))
}

func TestAProfilesDiskCapsWhatIsSpilled(t *testing.T) {
	r := withTicks(t)
	p := sortOfTicks(t, profiles.Profile{Memory: 256 * profiles.KiB, Disk: 100 * profiles.KiB}, "out.csv")
	equal(t, "the job's features", p.Jobs[0].Features, []string{"profile disk"})
	if err := r.fails(p, `sort "big"`, `more than the 100 KiB of disk of profile "test"`); !execute.IsPermanent(err) {
		t.Error("the job would be tried again")
	}
	r.holds("out.csv")

	report, err := r.try(t.Context(), sortOfTicks(t, profiles.Profile{Memory: 256 * profiles.KiB, Disk: 8 * profiles.MiB}, "out.csv"))
	must(t, err)
	if !strings.Contains(report.String(), "and spilled") {
		t.Errorf("the report does not say that it spilled:\n%s", report)
	}
}

// watcher is a sink that calls a function for each batch.
type watcher struct {
	drain
	look func()
}

func (w *watcher) Create(context.Context, connect.WriteRequest) (connect.Output, error) {
	return w, nil
}

func (w *watcher) Write(context.Context, int, *column.Batch) error {
	w.look()
	return nil
}

// A file that has no name while it is in use cannot outlast a crash.
func TestSpilledFilesArePrivateNamelessAndClosed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it looks at /proc")
	}
	r := withTicks(t)
	open := func() (files []string) {
		links, _ := filepath.Glob("/proc/self/fd/*")
		for _, link := range links {
			target, _ := os.Readlink(link)
			if info, err := os.Stat(link); err == nil && strings.HasPrefix(target, filepath.Join(r.Root, ".pipeplan", "pipeplan-")) {
				files = append(files, fmt.Sprint(info.Mode(), " ", strings.HasSuffix(target, "(deleted)")))
			}
		}
		return files
	}
	var during []string
	r.Sinks["watched"] = &watcher{look: func() {
		if during == nil {
			during = open()
		}
	}}
	r.run(sortOfTicks(t, profiles.Profile{Memory: 256 * profiles.KiB}, "watched://out"))
	equal(t, "the files while it ran", during, []string{fmt.Sprint(fs.FileMode(0o600), " true")})
	equal(t, "the files after", open(), nil)
}

// BenchmarkHotKeyInTime shows a join with a within taking about as long for each row, however many its one key has.
func BenchmarkHotKeyInTime(b *testing.B) {
	for _, rows := range []int64{40_000, 400_000, 4_000_000} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			r := newRig(b)
			r.Sources["ticks"] = ticker{partitions: 1, rows: rows, keys: 1}
			near := graph.Join{On: [][2]string{{"k", "k"}}, Within: &graph.Within{Left: "at", Right: "was", Span: time.Millisecond}}
			p := compile(b, plan.Spec{}, ticks(), project("other", "in", "at AS was", "k"), node("j", near, "in", "other"),
				group("n", "j", "", "count(*) AS n"), output("out", "memory://out", "n"))
			for b.Loop() {
				r.run(p)
			}
			r.holds("memory://out", fmt.Sprint(3*rows-2))
			b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*rows), "ns/row")
		})
	}
}

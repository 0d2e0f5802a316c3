package op_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

var (
	keyed = []string{"k string, v int64"}
	timed = []string{"k string, t timestamp, v int64"}
)

func TestFilter(t *testing.T) {
	rows := []string{"0: a,1; b,5; NULL,2; a,NULL; c,20; a,4"}
	runCases(t, []testCase{
		{name: "some", op: graph.Filter{Where: "10 / v > 2"}, in: keyed, script: rows, ordered: true, want: "a,1; NULL,2; a,4"},
		{name: "text", op: graph.Filter{Where: "k <> 'a'"}, in: keyed, script: rows, ordered: true, want: "b,5; c,20"},
		{name: "none", op: graph.Filter{Where: "v < 0"}, in: keyed, script: rows, want: ""},
		{name: "all", op: graph.Filter{Where: "v > 0"}, in: keyed, script: []string{"0: a,1; b,2"}, want: "a,1; b,2"},
		{name: "failing", op: graph.Filter{Where: "1 / (v - 5) > 0"}, in: keyed, script: rows, fails: "zero"},
	})
}

func TestSelect(t *testing.T) {
	rows := []string{"0: a,3; NULL,4; b,NULL; a,7"}
	columns := func(items ...string) graph.Op { return graph.Select{Columns: items} }
	runCases(t, []testCase{
		{name: "renamed", op: columns("v AS w", "k"), in: keyed, script: rows, ordered: true, want: "3,a; 4,NULL; NULL,b; 7,a"},
		{name: "computed", op: columns("upper(k) AS u", "10 % v AS r", "'x' AS c"), in: keyed, script: rows, ordered: true,
			want: "A,1,x; NULL,2,x; B,NULL,x; A,3,x"},
		{name: "star", op: columns("*", "-v AS v"), in: keyed, script: rows, ordered: true, want: "a,-3; NULL,-4; b,NULL; a,-7"},
		{name: "a shifted time has no watermark", op: columns("t", "t - INTERVAL '5s' AS u"), in: timed, stream: true,
			script: []string{"0: watermark 00:10", "0: a,00:11,1"}, want: "00:11,00:06"},
		{name: "failing", op: columns("1 % (v - 7) AS r"), in: keyed, script: rows, fails: "zero"},
	})
}

func TestUnion(t *testing.T) {
	runCases(t, []testCase{
		{name: "columns by name", op: graph.Union{}, in: []string{"k string, v int64", "v int64, k string"},
			script: []string{"0: a,1; NULL,2", "1: 1,a; NULL,c", "0: end", "1: 4,d"}, want: "a,1; NULL,2; a,1; c,NULL; d,4"},
		{name: "the least watermark", op: graph.Union{}, in: []string{"t timestamp", "t timestamp"}, stream: true,
			script: []string{"0: watermark 00:30", "1: 00:01", "1: watermark 00:05", "1: 00:06", "0: 00:31"}, want: "00:01; 00:06; 00:31"},
	})
}

// sums counts the rows and adds up v, by keys that are separated by spaces.
func sums(by string, window *graph.Window) graph.Op {
	return graph.Aggregate{By: strings.Fields(by), Columns: []string{"count(*) AS n", "sum(v) AS total"}, Window: window}
}

func TestTotals(t *testing.T) {
	rows := []string{"0: a,1; b,2; NULL,3; a,4; c,NULL; ,5; NULL,6; a,NULL; a,4"}
	runCases(t, []testCase{
		{name: "by a key", op: sums("k", nil), in: keyed, script: rows, want: "a,4,9; b,1,2; c,1,NULL; ,1,5; NULL,2,9"},
		{name: "by a number", op: sums("v", nil), in: keyed, script: []string{"0: a,0; a,NULL; b,7; c,7; d,NULL"},
			want: "0,1,0; 7,2,14; NULL,2,NULL"},
		{name: "by two keys", op: graph.Aggregate{By: []string{"k", "v"}}, in: keyed,
			script: []string{"0: a,1; a,NULL; NULL,1; a,1; NULL,NULL; a,NULL"}, want: "a,1; a,NULL; NULL,1; NULL,NULL"},
		{name: "by a float", op: sums("f", nil), in: []string{"f float64, v int64"},
			script: []string{"0: -0.0,1; 0,2; NaN,3; NaN,4; NULL,5"}, want: "0,2,3; NaN,2,7; NULL,1,5"},
		{name: "no key", op: sums("", nil), in: keyed, script: rows, want: "9,25"},
		{name: "no key and no rows", op: sums("", nil), in: keyed, want: "0,NULL"},
		{name: "a key and no rows", op: sums("k", nil), in: keyed, want: ""},
		{name: "computed arguments", op: graph.Aggregate{Columns: []string{"count(DISTINCT k) AS n", "max(12 % v) AS m"}},
			in: keyed, script: rows, want: "4,2"},
		{name: "overflow", op: sums("k", nil), in: keyed, script: []string{"0: a,9223372036854775807; a,1"}, fails: "overflow"},
	})
}

func TestPartialTotalsMergeToTheSame(t *testing.T) {
	const rows, batchRows = 250_000, 2000
	for name, c := range map[string]struct {
		key func(r *rand.Rand, i int64) int64
		// squeezed means that memory runs short near the end.
		squeezed bool
	}{
		"sorted":              {key: func(_ *rand.Rand, i int64) int64 { return i / 3 }},
		"sorted twice":        {key: func(_ *rand.Rand, i int64) int64 { return i % (rows / 2) / 3 }},
		"clustered":           {key: func(r *rand.Rand, _ int64) int64 { return r.Int64N(55_000) << 30 }},
		"clustered for a bit": {key: func(r *rand.Rand, _ int64) int64 { return r.Int64N(55_000) << 30 }, squeezed: true},
		"all different":       {key: func(r *rand.Rand, _ int64) int64 { return r.Int64() }},
	} {
		t.Run(name, func(t *testing.T) {
			declared := sums("k", nil).(graph.Aggregate)
			env := newEnv(t, declared, "v int64, k int64")
			schema, final := env.In[0], env.Out
			states := *env.Op.Strategies(logic.Step{In: env.In, Out: final, Scope: logic.Scope(schema, nil)}).States
			got, want := map[int64][2]int64{}, map[int64][2]int64{}
			collect := func(b *vec.Batch) error {
				for _, row := range vectest.Read(t, b) {
					got[row[0].Int] = [2]int64{row[1].Int, row[2].Int}
				}
				return nil
			}
			env.BatchRows, env.In = batchRows, []graph.Schema{states}
			env.Next = op.Funcs{OnPush: collect, OnAdvance: func(op.Watermarks) error { return nil }}
			merge, err := op.NewAggregate(equip(env, plenty), declared, partition.MergePart, schema, final)
			must(t, err)
			sent := false
			send := func(b *vec.Batch) error {
				sent = true
				return merge.Port(0).Push(b)
			}
			env.In, env.Out = []graph.Schema{schema}, states
			env.Next = op.Funcs{OnPush: send, OnAdvance: merge.Port(0).Advance}
			env = equip(env, plenty)
			partial, err := op.NewAggregate(env, declared, partition.PartialPart, schema, final)
			must(t, err)

			r, b := rand.New(rand.NewPCG(1, 2)), vec.NewBatch(schema)
			for i := range int64(rows) {
				key := c.key(r, i)
				want[key] = [2]int64{want[key][0] + 1, want[key][1] + i}
				b.Cols[0].Ints = append(b.Cols[0].Ints, -1, i) // Every other row is not selected.
				b.Cols[1].Ints = append(b.Cols[1].Ints, -1, key)
				b.Sel = append(b.Sel, uint32(b.N+1))
				b.N += 2
				if c.squeezed && i == rows*3/4 {
					env.Memory.Budget.Limit = 60 << 20
				}
				if b.Rows() == batchRows {
					must(t, partial.Port(0).Push(b))
					b.Reset()
				}
			}
			if !sent {
				t.Error("the partial part never changed its way")
			}
			must(t, partial.Port(0).Advance(op.Watermarks{End: true}))
			if !maps.Equal(got, want) {
				t.Errorf("the totals of %d groups differ from the %d that are wanted", len(got), len(want))
			}
		})
	}
}

func TestWindows(t *testing.T) {
	tumbling := &graph.Window{Column: "t", Size: 10 * time.Second}
	sliding := &graph.Window{Column: "t", Size: 10 * time.Second, Slide: 5 * time.Second}
	runCases(t, []testCase{
		{name: "tumbling", op: sums("k", tumbling), in: timed,
			script: []string{"0: a,00:10,1; a,00:09,2; NULL,00:01,3; a,00:00,NULL; b,00:35,NULL; NULL,00:02,4"},
			want:   "00:00,00:10,a,2,2; 00:00,00:10,NULL,2,7; 00:10,00:20,a,1,1; 00:30,00:40,b,1,NULL"},
		{name: "sliding", op: sums("k", sliding), in: timed, script: []string{"0: a,00:12,1; a,00:15,2; b,00:09,4"},
			want: "00:05,00:15,a,1,1; 00:10,00:20,a,2,3; 00:15,00:25,a,1,2; 00:00,00:10,b,1,4; 00:05,00:15,b,1,4"},
		{name: "closed by the watermark", op: sums("k", tumbling), in: timed, stream: true,
			script: []string{
				"0: a,00:01,1; a,00:11,2; b,00:09,3", "0: watermark 00:09", "gives:",
				"0: a,00:09,4", "0: watermark 00:10", "gives: 00:00,00:10,a,2,5; 00:00,00:10,b,1,3", "0: a,00:10,5",
			},
			want: "00:10,00:20,a,2,7"},
		{name: "NULL time", op: sums("k", tumbling), in: timed, script: []string{"0: a,00:01,1; a,NULL,2"}, fails: "a NULL time"},
	})
}

func TestSessions(t *testing.T) {
	gap := &graph.Window{Column: "t", Gap: 10 * time.Second}
	runCases(t, []testCase{
		{name: "a row bridges two", op: sums("k", gap), in: timed,
			script: []string{"0: a,00:00,1; a,00:16,2; NULL,00:03,NULL; a,00:40,4; a,00:08,8; NULL,00:04,16"},
			want:   "00:00,00:26,a,3,11; 00:40,00:50,a,1,4; 00:03,00:14,NULL,2,16"},
		{name: "exactly a gap apart", op: sums("", gap), in: timed, script: []string{"0: a,00:00,1; b,00:10,2"},
			want: "00:00,00:10,1,1; 00:10,00:20,1,2"},
		{name: "closed by the watermark", op: sums("k", gap), in: timed, stream: true,
			script: []string{
				"0: a,00:01,1; b,00:05,2", "0: watermark 00:10", "gives:",
				"0: watermark 00:11", "gives: 00:01,00:11,a,1,1", "0: b,00:14,4; a,00:11,8",
			},
			want: "00:05,00:24,b,2,6; 00:11,00:21,a,1,8"},
		{name: "NULL time", op: sums("k", gap), in: timed, script: []string{"0: a,00:01,1; a,NULL,2"}, fails: "a NULL time"},
	})
}

func TestSort(t *testing.T) {
	rows := []string{"0: b,2; a,NULL; NULL,3; a,1; b,-5; a,3; NULL,NULL; a,2; b,9; a,2"}
	runCases(t, []testCase{
		{name: "by text", op: graph.Sort{Order: []string{"k"}}, in: keyed, script: rows, ordered: true,
			want: "a,1; a,2; a,2; a,3; a,NULL; b,-5; b,2; b,9; NULL,3; NULL,NULL"},
		{name: "descending", op: graph.Sort{Order: []string{"v DESC", "k DESC"}}, in: keyed, script: rows, ordered: true,
			want: "b,9; a,3; NULL,3; b,2; a,2; a,2; a,1; b,-5; a,NULL; NULL,NULL"},
		{name: "floats", op: graph.Sort{Order: []string{"f"}}, in: []string{"f float64"}, ordered: true,
			script: []string{"0: NaN; NULL; 1; -Inf; Inf; -2"}, want: "-Inf; -2; 1; Inf; NaN; NULL"},
		{name: "top k", op: graph.Sort{Order: []string{"v"}, Limit: 3}, in: keyed, script: rows, ordered: true, want: "b,-5; a,1; a,2"},
		{name: "top k of long text", op: graph.Sort{Order: []string{"k"}, Limit: 2}, in: keyed, ordered: true,
			script: []string{"0: same start d,1; same start c,2; same start b,3; same start e,4; same start a,5; same start,6"},
			want:   "same start,6; same start a,5"},
		{name: "top k per group", op: graph.Sort{Order: []string{"v DESC"}, Limit: 2, Per: []string{"k"}}, in: keyed, script: rows,
			want: "a,3; a,2; b,9; b,2; NULL,3; NULL,NULL"},
		{name: "released by the watermark", op: graph.Sort{Order: []string{"t"}}, in: timed, stream: true, ordered: true,
			script: []string{
				"0: a,00:07,1; b,00:02,2; c,00:05,3; d,00:01,4", "0: watermark 00:05", "gives: d,00:01,4; b,00:02,2", "0: a,00:05,5",
			},
			want: "a,00:05,5; c,00:05,3; a,00:07,1"},
	})
}

func TestOver(t *testing.T) {
	rows := []string{"0: a,1; b,2; a,1", "0: b,4; a,8"}
	over := func(call string, per, order []string) graph.Op {
		return graph.Over{Per: per, Order: order, Columns: []string{call + " AS n"}}
	}
	k, v := []string{"k"}, []string{"v"}
	runCases(t, []testCase{
		{name: "all rows", op: over("sum(v)", nil, nil), in: keyed, script: rows, want: "a,1,16; b,2,16; a,1,16; b,4,16; a,8,16"},
		{name: "all rows, by one state", op: over("sum(DISTINCT v)", nil, nil), in: keyed, script: rows,
			want: "a,1,15; b,2,15; a,1,15; b,4,15; a,8,15"},
		{name: "all rows tie", op: over("rank()", nil, nil), in: keyed, script: rows, want: "a,1,1; b,2,1; a,1,1; b,4,1; a,8,1"},
		{name: "by key", op: over("sum(v)", k, nil), in: keyed, script: rows, want: "a,1,10; b,2,6; a,1,10; b,4,6; a,8,10"},
		{name: "in order", op: over("sum(v)", nil, v), in: keyed, script: rows, want: "a,1,2; a,1,2; b,2,4; b,4,8; a,8,16"},
		{name: "ahead", op: over("lead(v)", k, v), in: keyed, script: rows, want: "a,1,1; a,1,8; a,8,NULL; b,2,4; b,4,NULL"},
	})
}

func TestSortBreaksManyTies(t *testing.T) {
	const columns = "k string, v int64, w string"
	texts := []string{"", "\x00", "\xff\xff\xff\xff\xff\xff\xff\xff", strings.Repeat("\xff", 80)}
	for _, length := range []int{7, 8, 16, 71, 72} {
		for _, end := range []string{"", "\x00", "a", "b"} {
			texts = append(texts, strings.Repeat("p", length)+end)
		}
	}
	numbers := []int64{math.MinInt64, 0, math.MaxInt64}
	r := rand.New(rand.NewPCG(1, 2))
	rows := make([]vectest.Row, 1000)
	for i := range rows {
		rows[i] = vectest.Row{{Text: texts[r.IntN(len(texts))]}, {Int: numbers[r.IntN(len(numbers))]}, {Text: texts[r.IntN(len(texts))]}}
		if c := r.IntN(12); c < len(rows[i]) {
			rows[i][c] = value.Scalar{Null: true}
		}
	}
	for _, order := range [][]string{{"k", "v", "w"}, {"k DESC", "w DESC", "v"}, {"v", "w DESC", "k"}, {"v DESC", "k", "w"}} {
		c := testCase{op: graph.Sort{Order: order}, in: []string{columns}}
		env := newEnv(t, c.op, columns)
		want := slices.Clone(rows)
		for _, by := range slices.Backward(env.Op.Parsed().Order) {
			at := env.Out.Index(by.Column)
			slices.SortStableFunc(want, func(a, b vectest.Row) int { return compareValues(a[at], b[at], by.Descending) })
		}
		t.Run(strings.Join(order, ", "), func(t *testing.T) {
			vectest.Run(t, func(t *testing.T, form vectest.Form) {
				r := newRig(t, c, env, form, plenty)
				for b := range form.Batches(env.In[0], rows) {
					must(t, r.operator.Port(0).Push(b))
				}
				must(t, r.send(0, "end"))
				if !slices.EqualFunc(r.got, want, slices.Equal) {
					t.Error("the rows are not in order")
				}
			})
		})
	}
}

// compareValues orders integers or texts, with NULL last in either direction.
func compareValues(a, b value.Scalar, descending bool) int {
	switch {
	case a.Null && b.Null:
		return 0
	case a.Null:
		return 1
	case b.Null:
		return -1
	case descending:
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.Int, b.Int), cmp.Compare(a.Text, b.Text))
}

func join(kind graph.JoinType, within *graph.Within) graph.Op {
	return graph.Join{Type: kind, On: [][2]string{{"k", "k"}}, Within: within}
}

var (
	timedSides  = []string{"k string, t timestamp", "k string, u timestamp"}
	fiveSeconds = &graph.Within{Left: "t", Right: "u", Span: 5 * time.Second}
)

func TestHashJoin(t *testing.T) {
	const (
		left     = "0: a,1; NULL,2; b,3; c,4; a,NULL"
		repeated = "1: a,10; NULL,20; a,30; b,NULL; d,40"
		unique   = "1: a,10; NULL,20; b,NULL; d,40"

		pairs       = "a,1,10; a,1,30; a,NULL,10; a,NULL,30; b,3,NULL"
		uniquePairs = "a,1,10; a,NULL,10; b,3,NULL"
		leftAlone   = "; NULL,2,NULL; c,4,NULL"
		rightAlone  = "; NULL,NULL,20; d,NULL,40"
	)
	sides := []string{"k string, v int64", "k string, w int64"}
	var cases []testCase
	for _, c := range []struct {
		name        string
		kind        graph.JoinType
		right, want string
	}{
		{name: "inner", kind: graph.InnerJoin, right: repeated, want: pairs},
		{name: "left", kind: graph.LeftJoin, right: repeated, want: pairs + leftAlone},
		{name: "full", kind: graph.FullJoin, right: repeated, want: pairs + leftAlone + rightAlone},
		{name: "semi", kind: graph.SemiJoin, right: repeated, want: "a,1; b,3; a,NULL"},
		{name: "anti", kind: graph.AntiJoin, right: repeated, want: "NULL,2; c,4"},
		{name: "inner, unique keys", kind: graph.InnerJoin, right: unique, want: uniquePairs},
		{name: "left, unique keys", kind: graph.LeftJoin, right: unique, want: uniquePairs + leftAlone},
		{name: "full, unique keys", kind: graph.FullJoin, right: unique, want: uniquePairs + leftAlone + rightAlone},
		{name: "inner, empty table", kind: graph.InnerJoin, right: "1:", want: ""},
		{name: "left, empty table", kind: graph.LeftJoin, right: "1:", want: "a,1,NULL; b,3,NULL; a,NULL,NULL" + leftAlone},
		{name: "anti, empty table", kind: graph.AntiJoin, right: "1:", want: left[len("0: "):]},
	} {
		declared := join(c.kind, nil)
		tableFirst := []string{c.right, "1: end", left}
		tableLast := []string{left, c.right}
		cases = append(cases,
			testCase{name: c.name + "/table first", op: declared, in: sides, script: tableFirst, want: c.want},
			testCase{name: c.name + "/table last", op: declared, in: sides, script: tableLast, want: c.want})
	}
	runCases(t, slices.Concat(cases, []testCase{
		{name: "waiting on disk", op: join(graph.LeftJoin, nil), in: sides, storage: checkpoint.Disk, script: []string{left, repeated},
			want: pairs + leftAlone},
		{name: "number keys", op: join(graph.LeftJoin, nil), in: []string{"k int64", "k int64, w string"},
			script: []string{"1: 0,x; NULL,y; 2,z", "1: end", "0: 2; NULL; 0; 1"}, want: "2,z; NULL,NULL; 0,x; 1,NULL"},
		{name: "keys of two scales", op: join(graph.SemiJoin, nil), in: []string{"k decimal(4,1)", "k int64"},
			script: []string{"1: 1; 2; NULL", "1: end", "0: 1.0; 1.5; NULL; 2.0; 0.1"}, want: "1.0; 2.0"},
		{name: "within", op: join(graph.LeftJoin, fiveSeconds), in: timedSides,
			script: []string{"1: a,00:05; a,00:16; a,NULL", "1: end", "0: a,00:10; a,NULL; a,00:30"},
			want:   "a,00:10,00:05; a,NULL,NULL; a,00:30,NULL"},
	}))
}

func TestHashJoinWithEitherTable(t *testing.T) {
	const (
		left  = "0: a,00:10; a,00:30; b,00:11; NULL,00:12; a,NULL"
		right = "1: a,00:05; d,00:41; a,00:15; b,00:20; NULL,00:12"

		near = "a,00:10,00:05; a,00:10,00:15"
		all  = near + "; a,00:30,00:05; a,00:30,00:15; a,NULL,00:05; a,NULL,00:15; b,00:11,00:20"
	)
	var cases []testCase
	for _, c := range []struct {
		name, left, right             string
		within                        *graph.Within
		pairs, semi, anti, rightAlone string
	}{
		{name: "repeated keys", left: left, right: right,
			pairs: all, semi: "a,00:10; a,00:30; b,00:11; a,NULL", anti: "NULL,00:12", rightAlone: "d,NULL,00:41; NULL,NULL,00:12"},
		{name: "unique keys on the left", left: "0: c,00:01; a,00:10", right: right,
			pairs: near, semi: "a,00:10", anti: "c,00:01", rightAlone: "d,NULL,00:41; b,NULL,00:20; NULL,NULL,00:12"},
		{name: "within", left: left, right: right, within: fiveSeconds,
			pairs: near, semi: "a,00:10", anti: "a,00:30; b,00:11; NULL,00:12; a,NULL", rightAlone: "d,NULL,00:41; b,NULL,00:20; NULL,NULL,00:12"},
		{name: "no left rows", left: "0:", right: "1: a,00:05; NULL,NULL", rightAlone: "a,NULL,00:05; NULL,NULL,NULL"},
		{name: "no right rows", left: "0: a,00:10; NULL,NULL", right: "1:", anti: "a,00:10; NULL,NULL"},
	} {
		leftAlone := ""
		if c.anti != "" {
			leftAlone = strings.ReplaceAll(c.anti, ";", ",NULL;") + ",NULL"
		}
		for kind, parts := range map[graph.JoinType][]string{
			graph.InnerJoin: {c.pairs},
			graph.LeftJoin:  {c.pairs, leftAlone},
			graph.FullJoin:  {c.pairs, leftAlone, c.rightAlone},
			graph.SemiJoin:  {c.semi},
			graph.AntiJoin:  {c.anti},
		} {
			want := strings.Join(slices.DeleteFunc(parts, func(rows string) bool { return rows == "" }), "; ")
			for name, way := range map[string]testCase{
				"left table first":   {tableLeft: true, script: []string{c.left, "0: end", c.right}},
				"left table last":    {tableLeft: true, script: []string{c.right, "1: end", c.left}},
				"left table shared":  {tableLeft: true, shared: true, script: []string{c.left, "0: end", c.right}},
				"right table shared": {shared: true, script: []string{c.left, "0: end", c.right}},
			} {
				way.name = fmt.Sprintf("%s/%v/%s", c.name, kind, name)
				way.op, way.in, way.want = join(kind, c.within), timedSides, want
				cases = append(cases, way)
			}
		}
	}
	runCases(t, cases)
}

func TestStreamJoin(t *testing.T) {
	// script takes what must be given when the first rows meet, and then when the watermarks pass them.
	script := func(met, expired string) []string {
		return []string{
			"0: a,00:10; b,00:11; NULL,00:12; c,00:40", "1: a,00:05; a,00:15; a,00:16; NULL,00:12; d,00:41", "gives: " + met,
			"0: watermark 00:30", "1: watermark 00:30", "gives: " + expired,
			"1: c,00:44", "0: e,00:50",
		}
	}
	const (
		pairs      = "a,00:10,00:05; a,00:10,00:15"
		leftAlone  = "b,00:11,NULL; NULL,00:12,NULL"
		rightAlone = "a,NULL,00:16; NULL,NULL,00:12"
	)
	runCases(t, []testCase{
		{name: "inner", op: join(graph.InnerJoin, fiveSeconds), in: timedSides, stream: true,
			script: script(pairs, ""), want: "c,00:40,00:44"},
		{name: "left", op: join(graph.LeftJoin, fiveSeconds), in: timedSides, stream: true,
			script: script(pairs, leftAlone), want: "c,00:40,00:44; e,00:50,NULL"},
		{name: "full", op: join(graph.FullJoin, fiveSeconds), in: timedSides, stream: true,
			script: script(pairs, leftAlone+"; "+rightAlone), want: "c,00:40,00:44; e,00:50,NULL; d,NULL,00:41"},
		{name: "semi", op: join(graph.SemiJoin, fiveSeconds), in: timedSides, stream: true,
			script: script("a,00:10", ""), want: "c,00:40"},
		{name: "anti", op: join(graph.AntiJoin, fiveSeconds), in: timedSides, stream: true,
			script: script("", "b,00:11; NULL,00:12"), want: "e,00:50"},
		{name: "a partner at the watermark", op: join(graph.LeftJoin, fiveSeconds), in: timedSides, stream: true,
			script: []string{"0: a,00:10", "1: watermark 00:15", "gives:", "1: a,00:15"}, want: "a,00:10,00:15"},
		{name: "NULL time", op: join(graph.FullJoin, fiveSeconds), in: timedSides, stream: true,
			script: []string{"0: a,NULL; a,00:01", "1: a,NULL; a,00:02"}, want: "a,00:01,00:02; a,NULL,NULL; a,NULL,NULL"},
	})
}

func TestExpectations(t *testing.T) {
	const rows = "a,1; NULL,2; b,NULL; a,4; NULL,5; c,2"
	for _, c := range []struct {
		name   string
		expect graph.Expect
		broken string // empty if it holds
	}{
		{name: "unique", expect: graph.Expect{Unique: []string{"k", "v"}}},
		{name: "repeated", expect: graph.Expect{Unique: []string{"k"}}, broken: "4 of 6 rows are not unique"},
		{name: "true check", expect: graph.Expect{Checks: []string{"v IS NULL OR 10 / v > 1"}}},
		{name: "false or NULL check", expect: graph.Expect{Checks: []string{"v < 5"}}, broken: "is not true for 2 of 6 rows"},
		{name: "count", expect: graph.Expect{Rows: &graph.RowRange{Min: 6, Max: new(int64(6))}}},
		{name: "too few", expect: graph.Expect{Rows: &graph.RowRange{Min: 7}}, broken: "6 rows, and the least expected is 7"},
		{name: "too many", expect: graph.Expect{Rows: &graph.RowRange{Max: new(int64(5))}}, broken: "6 rows, and the most expected is 5"},
	} {
		t.Run(c.name, func(t *testing.T) {
			env := newEnv(t, graph.Output{URI: "memory://checked", Expect: &c.expect}, keyed...)
			vectest.Run(t, func(t *testing.T, form vectest.Form) {
				env.BatchRows = form.BatchRows
				x := op.NewExpectations(c.expect)
				for shard := range slices.Chunk(vectest.Rows(t, env.In[0], rows), 3) {
					observe, err := x.Observer(equip(env, 0))
					must(t, err)
					for b := range form.Batches(env.In[0], shard) {
						must(t, observe(b))
					}
				}
				err := x.Verify(true)
				if c.broken == "" {
					must(t, err)
				} else if err == nil || !strings.Contains(err.Error(), c.broken) {
					t.Errorf("got %v, want an error that says %q", err, c.broken)
				}
			})
		})
	}
}

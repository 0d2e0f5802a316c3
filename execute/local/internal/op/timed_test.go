package op_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// timedNull stands for NULL among the numbers of a timedRig.
const timedNull = math.MinInt64

// timedRow is a key, a time in microseconds, and a number that tells it from other rows.
type timedRow [3]int64

// timedRig drives a stream's operator, each of whose parents sends timedRows.
type timedRig struct {
	t        testing.TB
	declared graph.Op
	env      op.Env
	operator op.Operator
	batches  []*vec.Batch // by parent

	discard  bool // the rows that are given
	given    [][]int64
	promised op.Watermarks
}

func newTimedRig(t testing.TB, declared graph.Op, batchRows int) *timedRig {
	r := &timedRig{t: t, declared: declared}
	parents := []string{"k int64, t timestamp, v int64"}
	_, isJoin := declared.(graph.Join)
	if isJoin {
		parents = append(parents, "k int64, u timestamp, w int64")
	}
	var builder graph.Builder
	var from []string
	for k, columns := range parents {
		schema, id := vectest.Schema(t, columns), fmt.Sprint("in", k)
		r.env.In = append(r.env.In, schema)
		r.batches = append(r.batches, vec.NewBatch(schema))
		from = append(from, builder.Add(id, graph.Input{URI: "memory://" + id, Schema: schema}))
	}
	builder.Add("subject", declared, from...)
	builder.Add("out", graph.Output{URI: "memory://out"}, "subject")
	g, err := builder.Build()
	r.must(err)
	node, _ := g.Index("subject")
	r.env.Op, r.env.Out = logic.Of(g, node), g.Schema(node)
	r.env.Stream, r.env.BatchRows = true, batchRows
	r.env.Next = op.Funcs{OnPush: r.receive, OnAdvance: func(t op.Watermarks) error {
		r.promised = t
		return nil
	}}
	r.create()
	return r
}

func (r *timedRig) must(err error) {
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *timedRig) create() {
	var err error
	r.env = equip(r.env, 1<<32)
	switch declared := r.declared.(type) {
	case graph.Join:
		r.operator, err = op.NewStreamJoin(r.env, declared)
	case graph.Aggregate:
		r.operator, err = op.NewAggregate(r.env, declared, "", r.env.In[0], r.env.Out)
	}
	r.must(err)
}

func (r *timedRig) receive(b *vec.Batch) error {
	for i := 0; !r.discard && i < b.Rows(); i++ {
		var row []int64
		for _, col := range b.Cols {
			n := col.Ints[b.Row(i)]
			if col.IsNull(b.Row(i)) {
				n = timedNull
			}
			row = append(row, n)
		}
		r.given = append(r.given, row)
	}
	return nil
}

func (r *timedRig) push(k int, rows []timedRow) {
	b := r.batches[k]
	b.Reset()
	for _, row := range rows {
		for c, n := range row {
			if n == timedNull {
				b.Cols[c].AppendNull()
			} else {
				b.Cols[c].AppendInt(n)
			}
		}
	}
	b.N = len(rows)
	r.must(r.operator.Port(k).Push(b))
}

// advance gives a watermark, which is the end if it is the greatest.
func (r *timedRig) advance(k int, watermark int64) {
	t := op.Watermarks{End: watermark == math.MaxInt64, At: []int64{op.NoWatermark, watermark}}
	r.must(r.operator.Port(k).Advance(t))
}

func (r *timedRig) restart() {
	old := r.operator.(op.Stateful)
	r.create()
	for table := range old.Tables() {
		r.must(old.Export(table, func(b *vec.Batch) error { return r.operator.(op.Stateful).Import(table, b) }))
	}
}

// expect checks all the rows that have been given so far, in any order.
func (r *timedRig) expect(want [][]int64) {
	r.t.Helper()
	slices.SortFunc(want, slices.Compare)
	slices.SortFunc(r.given, slices.Compare)
	if !slices.EqualFunc(r.given, want, slices.Equal) {
		r.t.Fatalf("the rows of (%s):\ngot  %v\nwant %v", r.env.Out, r.given, want)
	}
}

func (r *timedRig) expectWatermark(column string, want int64) {
	r.t.Helper()
	got := r.promised.Of(r.env.Out.Index(column))
	if !r.promised.End && got != want {
		r.t.Fatalf("the watermark of %s is %d, want %d", column, got, want)
	}
}

// timedHistory is what each parent has sent.
type timedHistory struct {
	rows       [2][]timedRow
	watermarks [2]int64
}

// play sends random rows and watermarks, with restarts, and then the ends. It calls check after each watermark.
func (r *timedRig) play(random *rand.Rand, nulls bool, check func(timedHistory)) {
	h := timedHistory{watermarks: [2]int64{-500, -500}}
	keys, delay := 1+random.Int64N(6), 1<<random.IntN(11)
	advance := func(k int, watermark int64) {
		h.watermarks[k] = watermark
		r.advance(k, watermark)
		check(h)
	}
	hearAgain := func() {
		for k := range r.batches {
			r.advance(k, h.watermarks[k])
		}
	}
	hearAgain()
	for range 40 {
		k := random.IntN(len(r.batches))
		switch random.IntN(12) {
		case 0:
			r.restart()
			hearAgain()
		case 1, 2, 3, 4:
			advance(k, h.watermarks[k]+1+random.Int64N(60))
		default:
			rows := make([]timedRow, 1+random.IntN(12))
			for i := range rows {
				rows[i] = timedRow{random.Int64N(keys), h.watermarks[k] + int64(random.IntN(delay)), int64(len(h.rows[k]) + i)}
				if nulls && random.IntN(20) == 0 {
					rows[i][random.IntN(2)] = timedNull
				}
			}
			h.rows[k] = append(h.rows[k], rows...)
			r.push(k, rows)
		}
	}
	for k := range r.batches {
		advance(k, math.MaxInt64)
	}
}

func forSeeds(t *testing.T, seeds uint64, test func(*testing.T, *rand.Rand)) {
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 1))) })
	}
}

func windowed(w graph.Window) graph.Op {
	w.Column = "t"
	return graph.Aggregate{By: []string{"k"}, Columns: []string{"sum(v) AS total"}, Window: &w}
}

func joinedWithin(kind graph.JoinType, span int64) graph.Op {
	within := &graph.Within{Left: "t", Right: "u", Span: time.Duration(span) * time.Microsecond}
	return graph.Join{Type: kind, On: [][2]string{{"k", "k"}}, Within: within}
}

func TestSessionsCloseAsAModelSays(t *testing.T) {
	forSeeds(t, 150, func(t *testing.T, random *rand.Rand) {
		gap := 1 + random.Int64N(40)
		r := newTimedRig(t, windowed(graph.Window{Gap: time.Duration(gap) * time.Microsecond}), 7)
		r.play(random, false, func(h timedHistory) {
			rows := slices.SortedFunc(slices.Values(h.rows[0]), func(a, b timedRow) int { return slices.Compare(a[:], b[:]) })
			var closed [][]int64
			earliest := h.watermarks[0]
			for len(rows) > 0 {
				key, start := rows[0][0], rows[0][1]
				end, total := start+gap, int64(0)
				for ; len(rows) > 0 && rows[0][0] == key && rows[0][1] < end; rows = rows[1:] {
					end = rows[0][1] + gap
					total += rows[0][2]
				}
				if end <= h.watermarks[0] {
					closed = append(closed, []int64{start, end, key, total})
				} else {
					earliest = min(earliest, start)
				}
			}
			r.expect(closed)
			r.expectWatermark(graph.WindowStart, earliest)
		})
	})
}

func TestWindowsCloseAsAModelSays(t *testing.T) {
	forSeeds(t, 50, func(t *testing.T, random *rand.Rand) {
		slide := 1 + random.Int64N(10)
		size := slide * (1 + random.Int64N(3))
		window := graph.Window{Size: time.Duration(size) * time.Microsecond, Slide: time.Duration(slide) * time.Microsecond}
		r := newTimedRig(t, windowed(window), 7)
		r.play(random, false, func(h timedHistory) {
			totals := map[[2]int64]int64{}
			for _, row := range h.rows[0] {
				for start := row[1] - size + 1; start <= row[1]; start++ {
					if start%slide == 0 && start+size <= h.watermarks[0] {
						totals[[2]int64{start, row[0]}] += row[2]
					}
				}
			}
			var closed [][]int64
			for at, total := range totals {
				closed = append(closed, []int64{at[0], at[0] + size, at[1], total})
			}
			if !slices.IsSortedFunc(r.given, func(a, b []int64) int { return cmp.Compare(a[0], b[0]) }) {
				t.Fatal("the windows are not in order of time")
			}
			r.expect(closed)
		})
	})
}

// joinedByModel returns what a join has given after a history, and the watermarks of its two times.
func joinedByModel(kind graph.JoinType, span int64, h timedHistory) (given [][]int64, earliest [2]int64) {
	filters := kind == graph.SemiJoin || kind == graph.AntiJoin
	earliest = h.watermarks
	for k, rows := range h.rows {
		for _, row := range rows {
			matched := false
			for _, other := range h.rows[1-k] {
				known := row[0] != timedNull && row[1] != timedNull && other[1] != timedNull
				if !known || row[0] != other[0] || max(row[1]-other[1], other[1]-row[1]) > span {
					continue
				}
				matched = true
				if k == 0 && !filters {
					given = append(given, []int64{row[0], row[1], row[2], other[1], other[2]})
				}
			}
			live := row[1] != timedNull && row[1]+span >= h.watermarks[1-k]
			if live {
				earliest[k] = min(earliest[k], row[1])
			}
			alone := !matched && !live
			switch {
			case k == 0 && kind == graph.SemiJoin && matched, k == 0 && kind == graph.AntiJoin && alone:
				given = append(given, row[:])
			case k == 0 && alone && (kind == graph.LeftJoin || kind == graph.FullJoin):
				given = append(given, []int64{row[0], row[1], row[2], timedNull, timedNull})
			case k == 1 && alone && kind == graph.FullJoin:
				given = append(given, []int64{row[0], timedNull, timedNull, row[1], row[2]})
			}
		}
	}
	return given, earliest
}

func TestAStreamJoinGivesWhatAModelSays(t *testing.T) {
	for _, kind := range []graph.JoinType{graph.InnerJoin, graph.LeftJoin, graph.FullJoin, graph.SemiJoin, graph.AntiJoin} {
		t.Run(string(kind), func(t *testing.T) {
			forSeeds(t, 40, func(t *testing.T, random *rand.Rand) {
				span := 1 + random.Int64N(12)
				r := newTimedRig(t, joinedWithin(kind, span), 7)
				r.play(random, true, func(h timedHistory) {
					given, earliest := joinedByModel(kind, span, h)
					r.expect(given)
					for k, column := range []string{"t", "u"} {
						if r.env.Out.Index(column) >= 0 && earliest[k] != math.MaxInt64 {
							r.expectWatermark(column, earliest[k])
						}
					}
				})
			})
		})
	}
}

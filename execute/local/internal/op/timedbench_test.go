package op_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
)

// timedLoad is a stream with a row each microsecond, which goes to each parent of an operator.
type timedLoad struct {
	rows      int
	batchRows int // a watermark follows each batch
	delay     int64
	row       func(random *rand.Rand, parent int, now int64) timedRow
}

func (l timedLoad) run(b *testing.B, declared graph.Op) {
	r := newTimedRig(b, declared, 2048)
	r.discard = true
	random := rand.New(rand.NewPCG(1, 1))
	rows := make([][]timedRow, len(r.batches))
	for k := range rows {
		for now := range int64(l.rows) {
			rows[k] = append(rows[k], l.row(random, k, now))
		}
	}
	for b.Loop() {
		r.create()
		for first := 0; first < l.rows; first += l.batchRows {
			end := min(first+l.batchRows, l.rows)
			for k := range rows {
				r.push(k, rows[k][first:end])
				r.advance(k, int64(end)-l.delay)
			}
		}
		for k := range rows {
			r.advance(k, math.MaxInt64)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*l.rows*len(rows)), "ns/row")
}

// BenchmarkHeldState has half of a stream's rows wait for the watermark. The time of a row should not grow with their number.
func BenchmarkHeldState(b *testing.B) {
	type rowFunc = func(*rand.Rand, int, int64) timedRow
	ownKeys := func(_ *rand.Rand, _ int, now int64) timedRow { return timedRow{now, now} }
	hotKey := func(_ *rand.Rand, _ int, now int64) timedRow { return timedRow{0, now} }
	sparseHotKey := func(_ *rand.Rand, _ int, now int64) timedRow { return timedRow{0, now - now%4} }
	shuffledHotKey := func(random *rand.Rand, _ int, now int64) timedRow { return timedRow{0, now + random.Int64N(10_000)} }
	for _, c := range []struct {
		name     string
		declared graph.Op
		row      rowFunc
	}{
		{"sessions", windowed(graph.Window{Gap: 2 * time.Microsecond}), ownKeys},
		{"sessions-hot-key", windowed(graph.Window{Gap: 2 * time.Microsecond}), sparseHotKey},
		{"windows", windowed(graph.Window{Size: 4 * time.Microsecond}), hotKey},
		{"join", joinedWithin(graph.LeftJoin, 1), ownKeys},
		{"join-hot-key", joinedWithin(graph.InnerJoin, 1), hotKey},
		{"join-hot-key-shuffled", joinedWithin(graph.InnerJoin, 1), shuffledHotKey},
		{"semi-join-hot-key", joinedWithin(graph.SemiJoin, 1e9), hotKey},
		{"anti-join-hot-key", joinedWithin(graph.AntiJoin, 1e9), hotKey},
	} {
		for _, rows := range []int{10_000, 40_000, 160_000} {
			load := timedLoad{rows: rows, batchRows: 64, delay: int64(rows / 2), row: c.row}
			b.Run(fmt.Sprintf("%s/rows=%d", c.name, rows), func(b *testing.B) { load.run(b, c.declared) })
		}
	}
}

// BenchmarkManyKeys has the shapes of Nexmark's queries 5, 8 and 11: keys come and go, and half the rows have one of a few hot ones.
func BenchmarkManyKeys(b *testing.B) {
	const disorder = 1000
	bids := func(random *rand.Rand, _ int, now int64) timedRow {
		key := now/16 - random.Int64N(1000)
		if random.IntN(2) == 0 {
			key = now / 1600 * 100
		}
		return timedRow{key, now + random.Int64N(disorder), 1}
	}
	sellers := func(random *rand.Rand, parent int, now int64) timedRow {
		if parent == 0 {
			return timedRow{now, now + random.Int64N(disorder), 1}
		}
		row := bids(random, parent, now)
		row[0] *= 16
		return row
	}
	for _, length := range []time.Duration{5 * time.Millisecond, 100 * time.Millisecond} {
		run := func(name string, declared graph.Op, row func(*rand.Rand, int, int64) timedRow) {
			load := timedLoad{rows: 1 << 19, batchRows: 4096, row: row}
			b.Run(fmt.Sprint(name, "/", length), func(b *testing.B) { load.run(b, declared) })
		}
		run("q5", windowed(graph.Window{Size: length, Slide: length / 5}), bids)
		run("q8", joinedWithin(graph.InnerJoin, length.Microseconds()), sellers)
		run("q11", windowed(graph.Window{Gap: length}), bids)
	}
}

package op

import (
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// streamJoin joins two streams within a span. It holds each row until the other
// side's watermark shows that no partner can still come.
type streamJoin struct {
	*joinShape
	table      *keys.Table
	stores     [2]store
	watermarks [2]int64
	ended      [2]bool

	pairs     [2][]uint32 // rows of the two stores
	unmatched []uint32
}

// store is the rows of one side. Those with one key are linked, the newest first.
type store struct {
	rows   *vec.Batch
	marks  []mark
	older  []uint32 // by row: a row plus one
	newest []uint32 // by key
	live   int
	first  int // no row before it is live
}

type mark uint8

const (
	unmatched mark = iota
	matched
	expired
)

// NewStreamJoin returns a join of two streams, which has a Within.
func NewStreamJoin(e Env, declared graph.Join) (Operator, error) {
	shape, err := newJoinShape(e, declared)
	if err != nil {
		return nil, err
	}
	j := &streamJoin{joinShape: shape, table: keys.NewTable(shape.sides[0].keyTypes), watermarks: [2]int64{NoWatermark, NoWatermark}}
	for k := range j.stores {
		j.stores[k].rows = vec.NewBatch(shape.sides[k].Schema)
	}
	return j, nil
}

func (j *streamJoin) Port(k int) Receiver {
	return Funcs{
		OnPush: func(b *vec.Batch) error { return j.push(k, j.sides[k].View(b)) },
		OnAdvance: func(t Watermarks) error {
			j.watermarks[k], j.ended[k] = t.Pick(j.sides[k].Columns).Of(j.sides[k].time), t.End
			return j.advance()
		},
	}
}

// hold stores a batch, and returns its rows' keys. A row that can match nothing gets no key.
func (j *streamJoin) hold(k int, b *vec.Batch) []uint32 {
	s, keyCols := &j.stores[k], j.sides[k].keys(b)
	found, first := j.table.Find(keyCols, b.Rows()), s.rows.N
	s.rows.Append(b)
	s.marks, s.older, s.live = vec.Extend(s.marks, s.rows.N), vec.Extend(s.older, s.rows.N), s.live+len(found)
	for side := range j.stores {
		j.stores[side].newest = vec.Extend(j.stores[side].newest, j.table.Len())
	}
	for i, key := range found {
		if slices.ContainsFunc(keyCols, func(col *vec.Vector) bool { return col.IsNull(i) }) {
			found[i] = noKey
		} else {
			s.older[first+i], s.newest[key] = s.newest[key], uint32(first+i+1)
		}
	}
	return found
}

const noKey = math.MaxUint32

func (j *streamJoin) push(k int, b *vec.Batch) error {
	own, other := &j.stores[k], &j.stores[1-k]
	first := own.rows.N
	for i, key := range j.hold(k, b) {
		if key == noKey {
			continue
		}
		row := first + i
		for link := other.newest[key]; link != 0; link = other.older[link-1] {
			partner := int(link - 1)
			if other.marks[partner] == expired || !j.near(k, own.rows, row, other.rows, partner) {
				continue
			}
			at := [2]int{}
			at[k], at[1-k] = row, partner
			if !j.filters() || j.kind == graph.SemiJoin && j.stores[0].marks[at[0]] == unmatched {
				j.pairs[0], j.pairs[1] = append(j.pairs[0], uint32(at[0])), append(j.pairs[1], uint32(at[1]))
			}
			own.marks[row], other.marks[partner] = matched, matched
			if len(j.pairs[0]) == j.BatchRows {
				if err := j.give(); err != nil {
					return err
				}
			}
			if k == 0 && j.filters() {
				break
			}
		}
	}
	if err := j.give(); err != nil {
		return err
	}
	return j.account()
}

func (j *streamJoin) account() error {
	bytes := j.table.Size()
	for _, s := range j.stores {
		bytes += s.rows.Size() + cap(s.marks) + 4*(cap(s.older)+cap(s.newest))
	}
	return j.Memory.Hold(bytes)
}

func (j *streamJoin) give() error {
	j.out.N = len(j.pairs[0])
	if j.out.N == 0 {
		return nil
	}
	for c, out := range j.out.Cols {
		k := 0
		if j.sides[0].gives[c] < 0 {
			k = 1
		}
		out.Gather(j.stores[k].rows.Cols[j.sides[k].gives[c]], j.pairs[k])
	}
	j.pairs[0], j.pairs[1] = j.pairs[0][:0], j.pairs[1][:0]
	return j.Next.Push(j.out)
}

// expire drops the rows of a side that can find no more partners, giving those that
// found none if the join keeps them. It returns the earliest time that is left.
func (j *streamJoin) expire(k int) (earliest int64, err error) {
	s, times := &j.stores[k], j.stores[k].rows.Cols[j.sides[k].time]
	earliest, j.unmatched = j.watermarks[k], j.unmatched[:0]
	for row := s.first; row < s.rows.N; row++ {
		switch t := times.Ints[row]; {
		case s.marks[row] == expired:
		case !times.IsNull(row) && t+j.span >= j.watermarks[1-k]:
			earliest = min(earliest, t)
		default:
			if s.marks[row] == unmatched && j.keepsUnmatched(k) && (times.IsNull(row) || t-j.span > j.Withhold) {
				j.unmatched = append(j.unmatched, uint32(row))
			}
			s.marks[row], s.live = expired, s.live-1
		}
	}
	for s.first < s.rows.N && s.marks[s.first] == expired {
		s.first++
	}
	return earliest, j.alone(k, s.rows, j.unmatched)
}

func (j *streamJoin) advance() error {
	t := Watermarks{End: j.ended[0] && j.ended[1], At: slices.Repeat([]int64{NoWatermark}, len(j.Out))}
	for k, side := range j.sides {
		earliest, err := j.expire(k)
		if err != nil {
			return err
		}
		if c := slices.Index(side.gives, side.time); c >= 0 {
			t.At[c] = min(earliest, value.MaxTimestamp) // A side that has ended must not look like the end.
		}
	}
	if j.stores[0].rows.N+j.stores[1].rows.N > 2*(j.stores[0].live+j.stores[1].live) {
		j.compact()
	}
	if err := j.account(); err != nil {
		return err
	}
	return j.Next.Advance(t)
}

// compact stores the live rows afresh, which also frees the keys of the others.
func (j *streamJoin) compact() {
	old := j.stores
	j.table.Reset()
	for k := range j.stores {
		j.stores[k] = store{rows: vec.NewBatch(j.sides[k].Schema)}
	}
	for k, s := range old {
		_ = j.inBatches(s.liveRows(), func(some []uint32) error { // Nothing here fails.
			j.hold(k, s.rows.Only(some))
			marks := j.stores[k].marks[j.stores[k].rows.N-len(some):]
			for i, row := range some {
				marks[i] = s.marks[row]
			}
			return nil
		})
	}
}

func (s *store) liveRows() (rows []uint32) {
	for row := s.first; row < s.rows.N; row++ {
		if s.marks[row] != expired {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

func (j *streamJoin) Tables() int { return len(j.stores) }

// StateSchema is a side's columns, and whether each row has found a partner. No real column has no name.
func (j *streamJoin) StateSchema(k int) graph.Schema {
	return append(slices.Clone(j.sides[k].Schema), graph.Column{Type: graph.Bool()})
}

func (j *streamJoin) Export(k int, emit func(*vec.Batch) error) error {
	s, b := &j.stores[k], vec.NewBatch(j.StateSchema(k))
	return j.inBatches(s.liveRows(), func(some []uint32) error {
		b.Reset()
		for c, col := range s.rows.Cols {
			b.Cols[c].Append(col, some)
		}
		for _, row := range some {
			b.Cols[len(b.Cols)-1].AppendInt(int64(s.marks[row]))
		}
		b.N = len(some)
		return emit(b)
	})
}

func (j *streamJoin) Import(k int, b *vec.Batch) error {
	s, last := &j.stores[k], len(b.Cols)-1
	first := s.rows.N
	j.hold(k, &vec.Batch{Cols: b.Cols[:last], N: b.N, Sel: b.Sel})
	for i := range b.Rows() {
		s.marks[first+i] = mark(b.Cols[last].Ints[b.Row(i)])
	}
	return j.account()
}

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
	partners  []uint32    // of one row
	unmatched []uint32
}

// store is the rows of one side.
type store struct {
	rows  *vec.Batch
	marks []mark
	live  int
	keys  []uint32 // by row, on the left of an asof join
	// byKey has the rows that a later one may need to find. Those that have expired stay
	// until a compaction, but lie before the range of any row that is on time.
	byKey timeTrees
	// expiry has, for each live row, the other side's first watermark that expires it.
	expiry timeIndex
}

type mark uint8

const (
	unmatched mark = iota
	matched
	expired
)

// NewStreamJoin returns a join of two streams, which has a Within or an AsOf.
func NewStreamJoin(e Env, declared graph.Join) (Operator, error) {
	shape, err := newJoinShape(e, declared)
	if err != nil {
		return nil, err
	}
	j := &streamJoin{joinShape: shape, table: keys.NewTable(shape.sides[0].keyTypes), watermarks: [2]int64{NoWatermark, NoWatermark}}
	j.emptyStores()
	return j, nil
}

func (j *streamJoin) emptyStores() {
	for k, side := range j.sides {
		rows := vec.NewBatch(side.Schema)
		j.stores[k] = store{rows: rows, byKey: timeTrees{times: rows.Cols[side.time]}}
	}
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
	s.marks = vec.Extend(s.marks, s.rows.N)
	s.live += len(found)
	for side := range j.stores {
		j.stores[side].byKey.grow(j.stores[side].rows.N, j.table.Len())
	}
	for row := first; row < s.rows.N; {
		end := min(row-row%blockItems+blockItems, s.rows.N)
		next := int64(never)
		for ; row < end; row++ {
			next = min(next, j.expiresAt(k, row))
		}
		s.expiry.note(end-1, next)
	}
	unkey(found, s.byKey.times, first)
	for _, col := range keyCols {
		unkey(found, col, 0)
	}
	if j.asOf && k == 0 {
		s.keys = append(s.keys, found...)
	}
	return found
}

// unkey takes the keys from the rows that are NULL in a column, in which they start at first.
func unkey(found []uint32, col *vec.Vector, first int) {
	for row := first; row < min(len(col.Nulls), first+len(found)); row++ {
		if col.Nulls[row] {
			found[row-first] = noKey
		}
	}
}

const noKey = math.MaxUint32

// expiresAt returns the least watermark of the other side at which a row can find no more partners.
func (j *streamJoin) expiresAt(k, row int) int64 {
	times := j.stores[k].byKey.times
	if times.IsNull(row) {
		return NoWatermark
	}
	return j.near(k, times.Ints[row]).to + 1
}

// index lets later rows find one. A semi or anti join has no more use for a left row that has a partner,
// and no right row of an asof join looks for left ones.
func (j *streamJoin) index(k int, key uint32, row int) {
	s := &j.stores[k]
	decided := k == 0 && (j.asOf || s.marks[row] == matched && j.filters())
	if key != noKey && !decided {
		s.byKey.add(key, row)
	}
}

// restore stores rows that have met the other side's already. Mark gives that of the i'th.
func (j *streamJoin) restore(k int, b *vec.Batch, mark func(i int) mark) {
	s := &j.stores[k]
	first := s.rows.N
	for i, key := range j.hold(k, b) {
		s.marks[first+i] = mark(i)
		j.index(k, key, first+i)
	}
}

func (j *streamJoin) push(k int, b *vec.Batch) error {
	first := j.stores[k].rows.N
	for i, key := range j.hold(k, b) {
		if key == noKey {
			continue
		}
		if !j.asOf && !j.stores[1-k].byKey.lacks(key) {
			if err := j.match(k, key, first+i); err != nil {
				return err
			}
		}
		j.index(k, key, first+i)
	}
	if err := j.give(); err != nil {
		return err
	}
	return j.account()
}

// match pairs a new row with those of the other side.
func (j *streamJoin) match(k int, key uint32, row int) error {
	own, other := &j.stores[k], &j.stores[1-k]
	near := j.near(k, own.byKey.times.Ints[row])
	switch {
	case !j.filters() || j.where != nil:
		j.partners = other.byKey.find(j.partners[:0], key, near)
	case k == 1:
		j.partners = other.byKey.take(j.partners[:0], key, near)
	case other.byKey.has(key, near):
		own.marks[row] = matched
		return j.pair(0, uint32(row), 0) // No column of the right row is given.
	default:
		return nil
	}
	done := func(partner uint32) bool {
		return other.marks[partner] == expired || j.filters() && k == 1 && other.marks[partner] == matched
	}
	partners, err := j.meeting(k, row, slices.DeleteFunc(j.partners, done))
	if j.filters() && k == 0 {
		partners = partners[:min(len(partners), 1)]
	}
	for i := 0; err == nil && i < len(partners); i++ {
		own.marks[row], other.marks[partners[i]] = matched, matched
		err = j.pair(k, uint32(row), partners[i])
	}
	return err
}

// pair adds a row of side k and its partner to the result, unless the join gives only rows that have none.
func (j *streamJoin) pair(k int, row, partner uint32) error {
	if j.kind == graph.AntiJoin {
		return nil
	}
	j.pairs[k] = append(j.pairs[k], row)
	j.pairs[1-k] = append(j.pairs[1-k], partner)
	if len(j.pairs[0]) < j.BatchRows {
		return nil
	}
	return j.give()
}

func (j *streamJoin) account() error {
	bytes := j.table.Size() + 4*(cap(j.partners)+cap(j.unmatched))
	for k := range j.stores {
		s := &j.stores[k]
		bytes += s.rows.Size() + cap(s.marks) + 4*cap(s.keys) + s.byKey.size() + s.expiry.size()
	}
	return j.Memory.Hold(bytes)
}

// give sends on the pairs so far, in several batches if their rows are long.
func (j *streamJoin) give() error {
	pairs := j.pairs
	j.pairs[0], j.pairs[1] = pairs[0][:0], pairs[1][:0]
	for len(pairs[0]) > 0 {
		n := j.stores[0].rows.Fitting(pairs[0], j.BatchBytes/2)
		if !j.filters() {
			n = j.stores[1].rows.Fitting(pairs[1][:n], j.BatchBytes/2)
		}
		for c, out := range j.out.Cols {
			k := 0
			if j.sides[0].gives[c] < 0 {
				k = 1
			}
			out.Gather(j.stores[k].rows.Cols[j.sides[k].gives[c]], pairs[k][:n])
		}
		j.out.N, pairs[0], pairs[1] = n, pairs[0][n:], pairs[1][n:]
		if err := j.Next.Push(j.out); err != nil {
			return err
		}
	}
	return nil
}

// expire drops the rows of a side that can find no more partners, given the other's watermark. It gives those that
// found none if the join keeps them, and returns the earliest time that is left.
func (j *streamJoin) expire(k int, watermark int64) (earliest int64, err error) {
	s := &j.stores[k]
	j.unmatched = j.unmatched[:0]
	s.expiry.visit(watermark, func(first, end int) int64 {
		next := int64(never)
		for row := first; row < min(end, s.rows.N) && err == nil; row++ {
			switch at := j.expiresAt(k, row); {
			case s.marks[row] == expired:
			case at > watermark:
				next = min(next, at)
			default:
				err = j.retire(k, row)
			}
		}
		return next
	})
	if err == nil {
		err = j.give()
	}
	if err != nil {
		return 0, err
	}
	earliest = j.watermarks[k]
	if s.live > 0 {
		earliest = min(earliest, j.near(1-k, s.expiry.bound()-1).from)
	}
	return earliest, j.alone(k, s.rows, j.unmatched)
}

// retire drops a row, and notes it if it is due alone. Only now can the left row of an asof join choose its partner.
func (j *streamJoin) retire(k, row int) (err error) {
	s := &j.stores[k]
	times, found := s.byKey.times, s.marks[row] == matched
	if j.asOf && k == 0 {
		found, err = j.pairLatest(row)
	}
	if !found && j.keepsUnmatched(k) && (times.IsNull(row) || j.near(k, times.Ints[row]).from > j.Missed.Time()) {
		j.unmatched = append(j.unmatched, uint32(row))
	}
	s.marks[row] = expired
	s.live--
	return err
}

func (j *streamJoin) advance() error {
	t := Watermarks{End: j.ended[0] && j.ended[1], At: slices.Repeat([]int64{NoWatermark}, len(j.Out))}
	passed := j.watermarks
	for k, side := range j.sides {
		earliest, err := j.expire(k, passed[1-k])
		if err != nil {
			return err
		}
		if j.asOf { // The left rows that wait have yet to look for their partners.
			passed[k] = earliest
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
	j.table = emptied(j.table, j.sides[0].keyTypes)
	j.emptyStores()
	j.partners, j.unmatched = nil, nil
	for k, s := range old {
		j.stores[k].reserve(min(2*s.live, s.rows.N))
		_ = j.inBatches(s.liveRows(), func(some []uint32) error { // It fails only once the job has.
			j.restore(k, s.rows.Only(some), func(i int) mark { return s.marks[some[i]] })
			return nil
		})
	}
}

// reserve makes room in an empty store. It will most likely grow to twice its live rows before the next compaction.
func (s *store) reserve(rows int) {
	for _, col := range s.rows.Cols {
		col.Reserve(rows)
	}
	s.marks = slices.Grow(s.marks, rows)
	s.byKey.nodes = slices.Grow(s.byKey.nodes, rows)
}

func (s *store) liveRows() []uint32 {
	rows := make([]uint32, 0, s.live)
	for row, mark := range s.marks {
		if mark != expired {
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
	last := len(b.Cols) - 1
	rows := &vec.Batch{Cols: b.Cols[:last], N: b.N, Sel: b.Sel}
	j.restore(k, rows, func(i int) mark { return mark(b.Cols[last].Ints[b.Row(i)]) })
	return j.account()
}

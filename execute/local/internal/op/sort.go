package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/expr"
)

// sorter holds rows, and gives them in order: all at the end, or in a stream as the
// bound passes them. With a limit it holds only each group's best, so the two halves
// of a roll-up are both this.
type sorter struct {
	Env
	terms []term // the order, and then every other column
	limit int
	wait  int // the column whose bound lets rows go, or -1

	keep, per *Projection
	rows      *vec.Batch
	oldest    []int64 // by column: the least time that it may hold

	groups *keys.Table
	heaps  [][]entry // by group, with the worst row first
	worst  []uint64  // by group: no row of a greater rank can enter
	live   int

	list []entry
	sel  []uint32
	out  *vec.Batch
}

type term struct {
	column     int
	descending bool
}

// entry is a held row, with a word that settles most comparisons.
type entry struct {
	rank uint64
	row  uint32
}

// NewSort returns a sort, or either half of its roll-up.
func NewSort(e Env, declared graph.Sort) (_ Operator, err error) {
	s := &sorter{Env: e, limit: declared.Limit, wait: -1, rows: vec.NewBatch(e.Out), out: vec.NewBatch(e.Out), oldest: make([]int64, len(e.Out))}
	for _, text := range declared.Order {
		order, err := expr.ParseOrder(text)
		if err != nil {
			return nil, err
		}
		s.terms = append(s.terms, term{e.Out.Index(order.Column), order.Descending})
	}
	for c := range e.Out {
		if !slices.ContainsFunc(s.terms, func(t term) bool { return t.column == c }) {
			s.terms = append(s.terms, term{column: c})
		}
	}
	if e.Stream && slices.Contains(declared.Per, graph.WindowEnd) {
		s.wait = e.Out.Index(graph.WindowEnd)
	} else if e.Stream {
		s.wait = s.terms[0].column
	}
	if s.keep, err = Project(e.In[0], e.Out); err != nil {
		return nil, err
	}
	if s.per, err = Pick(e.Out, declared.Per); err != nil {
		return nil, err
	}
	s.groups = keys.NewTable(typesOf(s.per.Schema))
	s.restart()
	return s, nil
}

func (s *sorter) Port(int) Receiver { return s }

// restart empties the sorter, and returns the rows that it had.
func (s *sorter) restart() *vec.Batch {
	old := s.rows
	s.rows, s.heaps, s.worst, s.live = vec.NewBatch(s.Out), nil, s.worst[:0], 0
	s.groups.Reset()
	for c := range s.oldest {
		s.oldest[c] = math.MaxInt64
	}
	return old
}

func (s *sorter) rank(b *vec.Batch, row int) uint64 {
	switch first := s.terms[0]; {
	case b.Cols[first.column].IsNull(row):
		return math.MaxUint64
	case first.descending:
		return ^keys.Rank(b.Cols[first.column], row)
	default:
		return keys.Rank(b.Cols[first.column], row)
	}
}

func (s *sorter) compareRows(a *vec.Batch, i int, j uint32) int {
	for _, t := range s.terms {
		x, y := a.Cols[t.column], s.rows.Cols[t.column]
		if order := vec.Compare(x, i, y, int(j)); order != 0 && t.descending && !x.IsNull(i) && !y.IsNull(int(j)) {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func (s *sorter) compare(a, b entry) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return s.compareRows(s.rows, int(a.row), b.row)
}

func (s *sorter) Push(b *vec.Batch) error { return s.Import(0, s.keep.View(b)) }

func (s *sorter) Import(_ int, b *vec.Batch) error {
	first := s.rows.N
	if s.limit == 0 {
		s.rows.Append(b)
	} else {
		s.offer(b)
	}
	for c := 0; s.Stream && c < len(s.Out); c++ {
		for i := first; s.Out[c].Type == graph.Timestamp() && i < s.rows.N; i++ {
			if !s.rows.Cols[c].IsNull(i) {
				s.oldest[c] = min(s.oldest[c], s.rows.Cols[c].Ints[i])
			}
		}
	}
	if s.limit > 0 && s.rows.N > 4*s.live+s.BatchRows {
		s.shrink()
	}
	return s.Memory.Hold(s.rows.Size() + 16*s.rows.N + s.groups.Size() + 32*len(s.heaps))
}

// offer keeps the rows that are among the best of their groups so far.
func (s *sorter) offer(b *vec.Batch) {
	groups := s.groups.Find(s.per.Dense(b).Cols, b.Rows())
	for len(s.worst) < s.groups.Len() {
		s.worst, s.heaps = append(s.worst, math.MaxUint64), append(s.heaps, nil)
	}
	for i, g := range groups {
		row := b.Row(i)
		rank := s.rank(b, row)
		if rank > s.worst[g] {
			continue
		}
		heap := s.heaps[g]
		if len(heap) == s.limit && rank == heap[0].rank && s.compareRows(b, row, heap[0].row) >= 0 {
			continue
		}
		for c, col := range s.rows.Cols {
			col.AppendRow(b.Cols[c], row)
		}
		added := entry{rank, uint32(s.rows.N)}
		if s.rows.N++; len(heap) == s.limit {
			s.sink(heap, 0, added)
		} else if heap, s.live = append(heap, added), s.live+1; len(heap) == s.limit {
			for at := len(heap)/2 - 1; at >= 0; at-- {
				s.sink(heap, at, heap[at])
			}
		}
		if s.heaps[g] = heap; len(heap) == s.limit {
			s.worst[g] = heap[0].rank
		}
	}
}

// sink puts an entry at a place in a heap, or below it where it belongs.
func (s *sorter) sink(heap []entry, at int, e entry) {
	for child := 2*at + 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && s.compare(heap[child+1], heap[child]) > 0 {
			child++
		}
		if s.compare(heap[child], e) <= 0 {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = e
}

// shrink drops the rows that have been pushed out of their heaps.
func (s *sorter) shrink() {
	s.sel = s.sel[:0]
	for _, heap := range s.heaps {
		for i := range heap {
			s.sel = append(s.sel, heap[i].row)
			heap[i].row = uint32(len(s.sel) - 1)
		}
	}
	kept := vec.NewBatch(s.Out)
	kept.Append(s.rows.Only(s.sel))
	s.rows = kept
}

// held lists the rows that count, with those of a group together.
func (s *sorter) held() []entry {
	s.list = s.list[:0]
	for _, heap := range s.heaps {
		s.list = append(s.list, heap...)
	}
	for row := 0; s.limit == 0 && row < s.rows.N; row++ {
		s.list = append(s.list, entry{s.rank(s.rows, row), uint32(row)})
	}
	return s.list
}

func (s *sorter) emit(to func(*vec.Batch) error, rows *vec.Batch, list []entry) error {
	s.sel = s.sel[:0]
	for _, e := range list {
		s.sel = append(s.sel, e.row)
	}
	return s.inBatches(s.sel, func(some []uint32) error {
		s.out.Gather(rows.Only(some))
		return to(s.out)
	})
}

// release gives, in order, the rows that goes takes.
func (s *sorter) release(goes func(row int) bool) error {
	for _, heap := range s.heaps {
		slices.SortFunc(heap, s.compare)
	}
	list := s.held()
	var staying []entry
	going := list[:0]
	for _, e := range list {
		if !goes(int(e.row)) {
			staying = append(staying, e)
		} else if s.limit == 0 || s.wait < 0 || s.rows.Cols[s.wait].Ints[e.row] > s.Withhold {
			going = append(going, e)
		}
	}
	if s.limit == 0 {
		slices.SortFunc(going, s.compare)
	}
	rows := s.restart()
	if err := s.emit(s.Next.Push, rows, going); err != nil {
		return err
	}
	for ; len(staying) > 0; staying = staying[min(len(staying), s.BatchRows):] {
		some := make([]uint32, min(len(staying), s.BatchRows))
		for i := range some {
			some[i] = staying[i].row
		}
		if err := s.Import(0, rows.Only(some)); err != nil {
			return err
		}
	}
	return s.Memory.Hold(s.rows.Size())
}

func (s *sorter) Advance(t Bounds) error {
	t = t.Pick(s.keep.Columns)
	if t.End {
		if err := s.Flush(); err != nil {
			return err
		}
		return s.Next.Advance(t)
	}
	if s.wait < 0 {
		return nil
	}
	if now, times := t.Of(s.wait), s.rows.Cols[s.wait]; s.oldest[s.wait] < now {
		if err := s.release(func(row int) bool { return !times.IsNull(row) && times.Ints[row] < now }); err != nil {
			return err
		}
	}
	return s.Next.Advance(Least([]Bounds{t, {At: s.oldest}}, len(s.Out)))
}

func (s *sorter) Flush() error { return s.release(func(int) bool { return true }) }

func (s *sorter) Tables() int { return 1 }

func (s *sorter) StateSchema(int) graph.Schema { return s.Out }

func (s *sorter) Export(_ int, emit func(*vec.Batch) error) error {
	return s.emit(emit, s.rows, s.held())
}

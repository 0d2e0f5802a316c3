package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/partition"
)

// sorter holds rows, and gives them in order: all at the end, or in a stream as the
// watermark passes them. With a limit it holds only each group's best, so the two halves
// of a roll-up are both this.
type sorter struct {
	Env
	terms order // those declared, and then every other column
	limit int
	wait  int // the column whose watermark lets rows go, or -1

	keep, per *vec.Projection
	rows      *vec.Batch
	oldest    []int64 // by column: the least time that it may hold

	groups *keys.Table
	best   heaps

	first      *vec.Vector // the first term of the rows that count
	ranks      []uint64
	candidates []uint32
	list       []entry
	sel        []uint32
	out        *vec.Batch
}

// NewSort returns a sort, or either half of its roll-up.
func NewSort(e Env, declared graph.Sort, by []expr.Order, part partition.Part) (Operator, error) {
	s, err := newSorter(e, declared, termsOf(by, e.Out))
	switch {
	case err != nil:
		return nil, err
	case e.Stream && declared.Limit == 0:
		return newStreamSort(s), nil
	case e.Stream:
		return s, nil
	}
	var wrapped Receiver = &limitedSort{sorter: s, declared: declared, partial: part == partition.PartialPart}
	if declared.Limit == 0 {
		wrapped = &externalSort{Env: e, inner: s, file: e.Disk.NewFile()}
	}
	keep := s.keep
	return Funcs{OnPush: func(b *vec.Batch) error { return wrapped.Push(keep.View(b)) }, OnAdvance: wrapped.Advance}, nil
}

func newSorter(e Env, declared graph.Sort, terms []term) (_ *sorter, err error) {
	s := &sorter{Env: e, terms: slices.Clone(terms), limit: declared.Limit, wait: -1}
	s.rows, s.out, s.oldest = vec.NewBatch(e.Out), vec.NewBatch(e.Out), make([]int64, len(e.Out))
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
	if s.keep, err = vec.Project(e.In[0], e.Out); err != nil {
		return nil, err
	}
	if s.per, err = vec.Pick(e.Out, declared.Per); err != nil {
		return nil, err
	}
	s.groups = keys.NewTable(keys.Types(s.per.Schema))
	s.best, s.first = heaps{limit: s.limit, compare: s.compare}, vec.New(s.rows.Cols[s.terms[0].column].Type)
	s.restart()
	return s, nil
}

func (s *sorter) Port(int) Receiver { return s }

// restart empties the sorter, and returns the rows that it had.
func (s *sorter) restart() *vec.Batch {
	old := s.rows
	s.rows = vec.NewBatch(s.Out)
	s.best.reset()
	s.groups.Reset()
	for c := range s.oldest {
		s.oldest[c] = math.MaxInt64
	}
	return old
}

// rank returns a word for each row of b that counts, which never goes against their order.
func (s *sorter) rank(b *vec.Batch) []uint64 {
	col := b.Cols[s.terms[0].column]
	if b.Sel != nil {
		s.first.Gather(col, b.Sel)
		col = s.first
	}
	s.ranks = s.terms[0].ranks(s.ranks, col)
	return s.ranks
}

func (s *sorter) compare(a, b entry) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return s.terms.compare(s.rows, int(a.row), s.rows, int(b.row))
}

// entryBytes is what a row takes while it is sorted, besides its columns.
const entryBytes = 24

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
	if s.limit > 0 && s.rows.N > 2*s.best.live+s.BatchRows {
		s.shrink()
	}
	return s.Memory.Hold(s.rows.Size() + entryBytes*s.rows.N + s.groups.Size() + s.best.size())
}

// offer keeps the rows that may be among the best of their groups so far.
func (s *sorter) offer(b *vec.Batch) {
	groups, ranks, first := s.groups.Find(s.per.Dense(b).Cols, b.Rows()), s.rank(b), s.rows.N
	s.best.grow(s.groups.Len())
	s.candidates, s.sel = s.best.candidates(s.candidates, groups, ranks), s.sel[:0]
	for _, i := range s.candidates {
		s.sel = append(s.sel, uint32(b.Row(int(i))))
	}
	s.rows.Append(b.Only(s.sel))
	for k, i := range s.candidates {
		s.best.offer(groups[i], entry{ranks[i], uint32(first + k)})
	}
}

// shrink drops the rows that are in no heap.
func (s *sorter) shrink() {
	s.sel = s.sel[:0]
	for g := range s.best.extents {
		heap := s.best.of(g)
		for i := range heap {
			s.sel = append(s.sel, heap[i].row)
			heap[i].row = uint32(len(s.sel) - 1)
		}
	}
	s.out.Gather(s.rows.Only(s.sel))
	s.rows.Reset()
	s.rows.Append(s.out)
}

// held lists the rows that count, with those of a group together.
func (s *sorter) held() []entry {
	s.list = s.list[:0]
	for g := range s.best.extents {
		s.list = append(s.list, s.best.of(g)...)
	}
	if s.limit == 0 {
		s.list = slices.Grow(s.list, s.rows.N)
		for row, rank := range s.rank(s.rows) {
			s.list = append(s.list, entry{rank, uint32(row)})
		}
	}
	return s.list
}

func (s *sorter) emit(to func(*vec.Batch) error, rows *vec.Batch, list []entry) error {
	s.sel = vec.Resize(s.sel, len(list))
	for i, e := range list {
		s.sel[i] = e.row
	}
	return s.inBatchesOf(rows, s.sel, func(some []uint32) error {
		s.out.Gather(rows.Only(some))
		return to(s.out)
	})
}

// release gives, in order, the rows that goes takes.
func (s *sorter) release(goes func(row int) bool) error {
	for g := range s.best.extents {
		s.sortWhole(s.best.of(g))
	}
	list := s.held()
	var staying []entry
	going := list[:0]
	for _, e := range list {
		if !goes(int(e.row)) {
			staying = append(staying, e)
		} else if s.wait < 0 || s.rows.Cols[s.wait].Ints[e.row] > s.Missed.Time() {
			going = append(going, e)
		}
	}
	if s.limit == 0 {
		s.order(going, 0, 0)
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

func (s *sorter) Advance(t Watermarks) error {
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
	return s.Next.Advance(Least([]Watermarks{t, {At: s.oldest}}, len(s.Out)))
}

func (s *sorter) Flush() error { return s.release(func(int) bool { return true }) }

func (s *sorter) Tables() int { return 1 }

func (s *sorter) StateSchema(int) graph.Schema { return s.Out }

func (s *sorter) Export(_ int, emit func(*vec.Batch) error) error {
	return s.emit(emit, s.rows, s.held())
}

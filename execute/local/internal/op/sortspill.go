package op

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
)

// externalSort is a sorter with no limit, in a batch job. Each time that memory runs out
// it writes its rows as a sorted run, and at the end it merges the runs.
type externalSort struct {
	Env
	inner *sorter
	taken int // rows, since it was empty
	file  *spill.File
	runs  []*spill.Run
	// longest is the rows of the longest run, for which the sorter keeps its memory.
	longest int
}

// newExternalSort sorts rows of a schema by some terms, and then by every other column. It has an account of its own.
func newExternalSort(e Env, schema graph.Schema, terms []term, next Receiver) (*externalSort, error) {
	e = e.another()
	e.In, e.Out, e.Next = []graph.Schema{schema}, schema, next
	inner, err := newSorter(e, graph.Sort{}, terms)
	return &externalSort{Env: e, inner: inner, file: e.Disk.NewFile()}, err
}

func (s *externalSort) Push(b *vec.Batch) error {
	rows := s.inner.rows
	if !s.admits(&s.taken, b, rows.Size()+rows.Growth(b)+entryBytes*max(rows.N+b.Rows(), s.longest)) {
		if err := s.writeRun(); err != nil {
			return err
		}
		s.taken = b.Rows()
	}
	return s.inner.Import(0, b)
}

// writeRun leaves the sorter empty, with its memory ready for the next run.
func (s *externalSort) writeRun() error {
	run := s.file.NewRun(s.Out, s.blocks())
	s.runs, s.longest = append(s.runs, run), max(s.longest, s.inner.rows.N)
	list := s.inner.held()
	s.inner.order(list, 0, 0)
	if err := s.inner.emit(run.Append, s.inner.rows, list); err != nil {
		return err
	}
	s.inner.rows.Reset()
	return run.Flush()
}

func (s *externalSort) Advance(t Watermarks) error {
	if !t.End {
		return nil
	}
	if err := s.finish(); err != nil {
		return err
	}
	s.inner = nil
	s.Memory.Release()
	return s.Next.Advance(t)
}

func (s *externalSort) finish() error {
	if len(s.runs) == 0 {
		return s.inner.Flush()
	}
	if err := s.writeRun(); err != nil {
		return err
	}
	by := s.inner.terms
	s.inner = nil
	s.Memory.Release()
	for n := s.fanIn(); n < len(s.runs); n = s.fanIn() {
		n = min(n, len(s.runs)-n+1) // No more are merged twice than need be.
		merged := s.file.NewRun(s.Out, s.blocks())
		if err := s.merge(s.runs[:n], by, merged.Append); err != nil {
			return err
		}
		if err := merged.Flush(); err != nil {
			return err
		}
		s.runs = append(s.runs[n:], merged)
	}
	if err := s.merge(s.runs, by, s.Next.Push); err != nil {
		return err
	}
	return s.file.Close()
}

// fanIn reserves the memory to read as many runs as it can, from the first on, and returns how many those are.
func (s *externalSort) fanIn() int {
	const least = 4
	n := len(s.runs)
	for n > least && !s.Memory.Reserve(readerBytes(s.runs[:n])) {
		n = max(n*3/4, least)
	}
	return n
}

func readerBytes(runs []*spill.Run) (bytes int) {
	for _, run := range runs {
		bytes += run.ReaderSize()
	}
	return bytes
}

// limitedSort is a sorter with a limit, in a batch job. If the best rows do not fit, a partial part sends
// them on. Any other sorts all the rest by group too, on disk, and drops each group's surplus at the end.
type limitedSort struct {
	*sorter
	declared graph.Sort
	partial  bool
	taken    int // rows, since it was empty
	rest     *externalSort
}

func (s *limitedSort) Push(b *vec.Batch) error {
	if s.rest == nil && !s.admits(&s.taken, b, 2*s.Memory.Held()) {
		if err := s.spill(); err != nil {
			return err
		}
	}
	if s.rest != nil {
		return s.rest.Push(b)
	}
	return s.Import(0, b)
}

func (s *limitedSort) spill() (err error) {
	to := s.Next
	if !s.partial {
		var terms []term
		for _, c := range s.per.Columns {
			terms = append(terms, term{column: c})
		}
		cut := &cutter{limit: s.limit, per: s.per.Columns, last: vec.NewBatch(s.Out), next: s.Next}
		if s.rest, err = newExternalSort(s.Env, s.Out, append(terms, s.terms...), cut); err != nil {
			return err
		}
		to = s.rest
	}
	if err := s.Export(0, to.Push); err != nil {
		return err
	}
	s.Memory.Release()
	s.taken = 0
	s.sorter, err = newSorter(s.Env, s.declared, s.terms)
	return err
}

func (s *limitedSort) Advance(t Watermarks) error {
	if s.rest != nil {
		return s.rest.Advance(t)
	}
	defer s.Memory.Release()
	return s.sorter.Advance(t)
}

// cutter passes on the first rows of each group, whose rows come together.
type cutter struct {
	limit int
	per   []int
	next  Receiver

	last *vec.Batch // the row before the batch, if there is one
	seen int        // rows of its group
	sel  []uint32
}

// Push takes a batch that has no selection.
func (c *cutter) Push(b *vec.Batch) error {
	c.sel = c.sel[:0]
	before, at := c.last, c.last.N-1
	for i := range b.N {
		differs := func(column int) bool { return vec.Compare(before.Cols[column], at, b.Cols[column], i) != 0 }
		if at < 0 || slices.ContainsFunc(c.per, differs) {
			c.seen = 0
		}
		c.seen++
		if c.seen <= c.limit {
			c.sel = append(c.sel, uint32(i))
		}
		before, at = b, i
	}
	c.last.Gather(b.Only([]uint32{uint32(at)}))
	if len(c.sel) == 0 {
		return nil
	}
	return c.next.Push(b.Only(c.sel))
}

func (c *cutter) Advance(t Watermarks) error { return c.next.Advance(t) }

package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// streamSort is a sorter with no limit, in a stream. A watermark costs about what it lets go, however many rows wait.
type streamSort struct {
	*sorter
	given []bool      // by row; those stay until they are the greater part
	live  int         // the others
	times []timeIndex // by column, for the timestamps
	due   []uint32
}

func newStreamSort(s *sorter) *streamSort {
	return &streamSort{sorter: s, times: make([]timeIndex, len(s.Out))}
}

func (s *streamSort) Port(int) Receiver       { return s }
func (s *streamSort) Push(b *vec.Batch) error { return s.Import(0, s.keep.View(b)) }

func (s *streamSort) Import(_ int, b *vec.Batch) error {
	first := s.rows.N
	s.rows.Append(b)
	s.given = vec.Extend(s.given, s.rows.N)
	s.live += b.Rows()
	bytes := s.rows.Size() + entryBytes*s.rows.N
	for c, col := range s.rows.Cols {
		for row := first; s.Out[c].Type == graph.Timestamp() && row < s.rows.N; row++ {
			if !col.IsNull(row) {
				s.times[c].note(row, col.Ints[row])
			}
		}
		bytes += s.times[c].size()
	}
	return s.Memory.Hold(bytes)
}

// scan returns what looks at the live rows of a block, by their times in a column. Those before an instant become due.
func (s *streamSort) scan(c int, before int64) scanBlock {
	col := s.rows.Cols[c]
	return func(first, end int) int64 {
		least := int64(never)
		for row := first; row < min(end, s.rows.N); row++ {
			switch {
			case s.given[row] || col.IsNull(row):
			case col.Ints[row] < before:
				s.due = append(s.due, uint32(row))
			default:
				least = min(least, col.Ints[row])
			}
		}
		return least
	}
}

func (s *streamSort) liveRows() []uint32 {
	rows := make([]uint32, 0, s.live)
	for row, given := range s.given {
		if !given {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// release gives some rows in order.
func (s *streamSort) release(rows []uint32) error {
	if len(rows) == 0 {
		return nil
	}
	s.list = s.list[:0]
	for i, rank := range s.rank(s.rows.Only(rows)) {
		s.list, s.given[rows[i]] = append(s.list, entry{rank: rank, row: rows[i]}), true
	}
	s.live -= len(rows)
	s.order(s.list, 0, 0)
	if err := s.emit(s.Next.Push, s.rows, s.list); err != nil {
		return err
	}
	if s.rows.N <= 2*s.live {
		return nil
	}
	live, old := s.liveRows(), s.rows
	s.rows, s.given, s.live = vec.NewBatch(s.Out), s.given[:0], 0
	for c := range s.times {
		s.times[c].reset()
	}
	return s.Import(0, old.Only(live))
}

func (s *streamSort) Advance(t Watermarks) error {
	t = t.Pick(s.keep.Columns)
	if t.End {
		if err := s.Flush(); err != nil {
			return err
		}
		return s.Next.Advance(t)
	}
	if now := t.Of(s.wait); now != NoWatermark {
		s.due = s.due[:0]
		s.times[s.wait].visit(now-1, s.scan(s.wait, now))
		if err := s.release(s.due); err != nil {
			return err
		}
	}
	for c := range s.times {
		s.oldest[c] = s.times[c].least(s.scan(c, NoWatermark))
	}
	return s.Next.Advance(Least([]Watermarks{t, {At: s.oldest}}, len(s.Out)))
}

func (s *streamSort) Flush() error { return s.release(s.liveRows()) }

func (s *streamSort) Export(_ int, emit func(*vec.Batch) error) error {
	return s.inBatchesOf(s.rows, s.liveRows(), func(some []uint32) error {
		s.out.Gather(s.rows.Only(some))
		return emit(s.out)
	})
}

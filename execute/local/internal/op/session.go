package op

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
)

// sessions is an aggregate over sessions. Its groups are fragments of them. A row
// extends its key's newest fragment if it can, and otherwise starts another, so rows
// in any order cost the same.
//
// A fragment begins when the watermark passes its start, and is then joined to its key's others that have begun.
// No later row can come before those, so all the sessions that they make close, but perhaps the last. A watermark
// thus looks only at the fragments that it begins or ends, however many a key has ahead of it.
type sessions struct {
	*grouper
	gap        int64
	time, ends int // the columns of its rows' times, or of their fragments' starts and ends

	table     *keys.Table
	newest    []uint32   // by key: a fragment plus one
	begun     []uint32   // by key: the last linked of its fragments that have begun, plus one
	fragments []fragment // by group
	live      int

	due    timeIndex // the watermark at which each fragment begins or, if it has, ends
	starts timeIndex // of those that have begun

	groups, touched, from, into, closing, list []uint32
}

type fragment struct {
	start, end int64 // end is gone once it has been given or joined to another
	key        uint32
	next       uint32 // another of its key that has begun, plus one; or 0; or ahead
}

const (
	gone  = math.MaxInt64
	ahead = math.MaxUint32 // it has not begun
)

func newSessions(g *grouper, declared graph.Aggregate) *sessions {
	s := &sessions{grouper: g, gap: declared.Window.Gap.Microseconds(), table: keys.NewTable(keys.Types(g.by.Schema))}
	s.time, s.ends = timeColumns(g, declared)
	return s
}

func (s *sessions) Port(int) Receiver { return s.port(s) }

// place returns a group for each row of b that counts.
func (s *sessions) place(b *vec.Batch, keyCols []*vec.Vector, time, ends int) []uint32 {
	found := s.table.Find(keyCols, b.Rows())
	s.newest = vec.Extend(s.newest, s.table.Len())
	s.groups = vec.Resize(s.groups, len(found))
	starts, newest, groups := b.Cols[time].Ints, s.newest, s.groups
	for i, key := range found {
		row := b.Row(i)
		start, end := starts[row], starts[row]+s.gap
		if ends >= 0 {
			end = b.Cols[ends].Ints[row]
		}
		g := newest[key]
		if g != 0 && start < s.fragments[g-1].end && s.fragments[g-1].start < end {
			f := &s.fragments[g-1]
			if start < f.start {
				f.start = start
				s.due.note(int(g-1), start+1)
			}
			f.end = max(f.end, end)
		} else {
			s.due.note(len(s.fragments), start+1)
			s.fragments = append(s.fragments, fragment{start: start, end: end, key: key, next: ahead})
			g = uint32(len(s.fragments))
			newest[key] = g
			s.live++
		}
		groups[i] = g - 1
	}
	return groups
}

func (s *sessions) Push(b *vec.Batch) error {
	if s.part == partition.MergePart {
		return s.Import(0, b)
	}
	if err := noTime(b, s.time, s.ends); err != nil {
		return err
	}
	groups := s.place(b, s.by.Dense(b).Cols, s.time, s.ends)
	if err := s.calls.update(len(s.fragments), groups, b, b.Sel); err != nil {
		return err
	}
	return s.account()
}

func (s *sessions) Import(_ int, b *vec.Batch) error {
	b = s.dense.Dense(b)
	keyCols, states := s.keysAndStates(b)
	groups := s.place(b, keyCols, 0, 1)
	if err := s.calls.merge(len(s.fragments), groups, states); err != nil {
		return err
	}
	return s.account()
}

func (s *sessions) account() error {
	links := 4 * (cap(s.newest) + cap(s.begun) + cap(s.touched))
	return s.Memory.Hold(s.table.Size() + s.calls.size() + 24*cap(s.fragments) + links + s.due.size() + s.starts.size())
}

func (s *sessions) describe(b *vec.Batch, groups []uint32) error {
	starts, ends := room(b.Cols[0], len(groups)), room(b.Cols[1], len(groups))
	s.groups = vec.Resize(s.groups, len(groups))
	for i, g := range groups {
		starts[i], ends[i], s.groups[i] = s.fragments[g].start, s.fragments[g].end, s.fragments[g].key
	}
	keyCols, _ := s.keysAndStates(b)
	s.table.Keys(keyCols, s.groups)
	return s.inRange(b)
}

// touch links the fragments that begin by an instant. It lists their keys, and those of the fragments that end by then.
func (s *sessions) touch(by int64) {
	s.begun = vec.Extend(s.begun, s.table.Len())
	s.touched = s.touched[:0]
	s.due.visit(by, func(first, end int) int64 {
		due := int64(never)
		for g := first; g < min(end, len(s.fragments)); g++ {
			f := &s.fragments[g]
			switch {
			case f.end == gone:
			case f.next == ahead && f.start >= by:
				due = min(due, f.start+1)
			case f.next == ahead:
				f.next = s.begun[f.key]
				s.begun[f.key] = uint32(g + 1)
				s.touched = append(s.touched, f.key)
			case f.end > by:
				due = min(due, f.end)
			default:
				s.touched = append(s.touched, f.key)
			}
		}
		return due
	})
}

// settle joins the fragments of a key that have begun into sessions, and unlinks those that end by an instant.
func (s *sessions) settle(key uint32, by int64) {
	s.list = s.list[:0]
	for g := s.begun[key]; g != 0; g = s.fragments[g-1].next {
		s.list = append(s.list, g-1)
	}
	if len(s.list) > 1 {
		slices.SortFunc(s.list, func(a, b uint32) int { return cmp.Compare(s.fragments[a].start, s.fragments[b].start) })
	}
	s.begun[key] = 0
	for list := s.list; len(list) > 0; {
		g, session := list[0], &s.fragments[list[0]]
		for list = list[1:]; len(list) > 0 && s.fragments[list[0]].start < session.end; list = list[1:] {
			session.end = max(session.end, s.fragments[list[0]].end)
			s.fragments[list[0]].end = gone
			s.from = append(s.from, list[0])
			s.into = append(s.into, g)
		}
		if session.end <= by {
			s.closing = append(s.closing, g)
			continue
		}
		session.next = s.begun[key]
		s.begun[key] = g + 1
		s.due.note(int(g), session.end)
		s.starts.note(int(g), session.start)
	}
	newest := s.newest[key]
	if newest != 0 && s.fragments[newest-1].next != ahead { // It may have been joined to another, or be closing.
		s.newest[key] = s.begun[key]
	}
}

// earliestStart returns that of some fragments, of those that have begun and are live.
func (s *sessions) earliestStart(first, end int) int64 {
	earliest := int64(never)
	for _, f := range s.fragments[first:min(end, len(s.fragments))] {
		if f.end != gone && f.next != ahead {
			earliest = min(earliest, f.start)
		}
	}
	return earliest
}

// close gives the sessions that end by an instant, and returns the earliest start of those left.
func (s *sessions) close(by int64) (earliest int64, err error) {
	s.from, s.into, s.closing = s.from[:0], s.into[:0], s.closing[:0]
	s.touch(by)
	for _, key := range s.touched { // A key that is listed again has at most one fragment by then.
		s.settle(key, by)
	}
	if err := s.calls.combine(len(s.fragments), s.from, s.into); err != nil {
		return 0, err
	}
	s.list = s.list[:0]
	for _, g := range s.closing {
		if s.fragments[g].start-s.gap >= s.Missed.Time() {
			s.list = append(s.list, g)
		} else {
			s.Missed.withhold(s.fragments[g].end)
		}
	}
	if err := s.give(len(s.fragments), s.list, s.describe); err != nil {
		return 0, err
	}
	for _, g := range s.closing {
		s.fragments[g].end = gone
	}
	s.live -= len(s.closing) + len(s.from)
	earliest = min(by, s.starts.least(s.earliestStart))
	if len(s.fragments) > 2*s.live {
		restore := func(b *vec.Batch) error { return s.Import(0, b) }
		if err := s.compact(s.open(), s.describe, s.reset, restore); err != nil {
			return 0, err
		}
	}
	return earliest, s.account()
}

// open lists the live fragments in s.list.
func (s *sessions) open() []uint32 {
	s.list = s.list[:0]
	for g, f := range s.fragments {
		if f.end != gone {
			s.list = append(s.list, uint32(g))
		}
	}
	return s.list
}

func (s *sessions) reset() {
	s.table = emptied(s.table, keys.Types(s.by.Schema))
	s.calls.reset()
	s.due.reset()
	s.starts.reset()
	s.fragments, s.newest, s.begun = s.fragments[:0], s.newest[:0], s.begun[:0]
	s.live = 0
}

func (s *sessions) Advance(t Watermarks) error {
	now := t.Of(s.time)
	if now == NoWatermark {
		return nil
	}
	if s.part == partition.PartialPart { // Any fragment may keep a session of another shard from closing.
		if err := s.Flush(); err != nil {
			return err
		}
		return s.Next.Advance(t.Pick([]int{s.time}))
	}
	earliest, err := s.close(now)
	if err != nil {
		return err
	}
	if !t.End {
		t = Watermarks{At: []int64{earliest, now + 1}}.Pick(s.given.Columns)
	}
	return s.Next.Advance(t)
}

func (s *sessions) Flush() error {
	if s.part != partition.PartialPart {
		_, err := s.close(math.MaxInt64)
		return err
	}
	defer s.reset()
	return s.Export(0, s.Next.Push)
}

func (s *sessions) Export(_ int, emit func(*vec.Batch) error) error {
	return s.exportTo(emit, s.open(), s.describe)
}

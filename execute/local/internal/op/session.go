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
// in any order cost the same. A key's fragments are joined when one of them could close.
type sessions struct {
	*grouper
	gap        int64
	time, ends int // the columns of its rows' times, or of their fragments' starts and ends

	table     *keys.Table
	newest    []uint32   // by key: a fragment plus one
	fragments []fragment // by group
	live      int

	groups, from, into, closing, list []uint32
}

type fragment struct {
	start, end int64 // end is gone once it has been given or joined to another
	key, older uint32
}

const gone = math.MaxInt64

func newSessions(g *grouper, declared graph.Aggregate) *sessions {
	s := &sessions{grouper: g, gap: declared.Window.Gap.Microseconds(), table: keys.NewTable(keys.Types(g.by.Schema))}
	s.time, s.ends = timeColumns(g, declared)
	return s
}

func (s *sessions) Port(int) Receiver { return s }

// place returns a group for each row of b that counts.
func (s *sessions) place(b *vec.Batch, keyCols []*vec.Vector, time, ends int) []uint32 {
	found := s.table.Find(keyCols, b.Rows())
	s.newest, s.groups = vec.Extend(s.newest, s.table.Len()), vec.Resize(s.groups, len(found))
	for i, key := range found {
		start := b.Cols[time].Ints[b.Row(i)]
		end := start + s.gap
		if ends >= 0 {
			end = b.Cols[ends].Ints[b.Row(i)]
		}
		if g := s.newest[key]; g != 0 && start < s.fragments[g-1].end && s.fragments[g-1].start < end {
			f := &s.fragments[g-1]
			f.start, f.end = min(f.start, start), max(f.end, end)
		} else {
			s.fragments = append(s.fragments, fragment{start, end, key, g})
			s.newest[key], s.live = uint32(len(s.fragments)), s.live+1
		}
		s.groups[i] = s.newest[key] - 1
	}
	return s.groups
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
	return s.Memory.Hold(s.table.Size() + s.calls.size() + 24*cap(s.fragments) + 4*cap(s.newest))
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

// settle joins a key's fragments into sessions, and unlinks those that end by an instant.
func (s *sessions) settle(key uint32, by int64) {
	s.list = s.list[:0]
	for g := s.newest[key]; g != 0; g = s.fragments[g-1].older {
		s.list = append(s.list, g-1)
	}
	slices.SortFunc(s.list, func(a, b uint32) int { return cmp.Compare(s.fragments[a].start, s.fragments[b].start) })
	s.newest[key] = 0
	for list := s.list; len(list) > 0; {
		g, session := list[0], &s.fragments[list[0]]
		for list = list[1:]; len(list) > 0 && s.fragments[list[0]].start < session.end; list = list[1:] {
			session.end, s.fragments[list[0]].end = max(session.end, s.fragments[list[0]].end), gone
			s.from, s.into = append(s.from, list[0]), append(s.into, g)
		}
		if session.end <= by {
			s.closing = append(s.closing, g)
		} else {
			session.older, s.newest[key] = s.newest[key], g+1
		}
	}
}

// close gives the sessions that end by an instant, and returns the earliest start of those left.
func (s *sessions) close(by int64) (earliest int64, err error) {
	s.from, s.into, s.closing = s.from[:0], s.into[:0], s.closing[:0]
	var settled []bool
	for g := range s.fragments {
		if f := &s.fragments[g]; f.end <= by && f.end != gone {
			settled = vec.Extend(settled, s.table.Len())
			if !settled[f.key] {
				settled[f.key] = true
				s.settle(f.key, by)
			}
		}
	}
	if err := s.calls.combine(len(s.fragments), s.from, s.into); err != nil {
		return 0, err
	}
	s.list = s.list[:0]
	for _, g := range s.closing {
		if s.fragments[g].start-s.gap >= s.Withhold {
			s.list = append(s.list, g)
		}
	}
	if err := s.give(len(s.fragments), s.list, s.describe); err != nil {
		return 0, err
	}
	for _, g := range s.closing {
		s.fragments[g].end = gone
	}
	s.live -= len(s.closing) + len(s.from)
	earliest = by
	for _, g := range s.open() {
		earliest = min(earliest, s.fragments[g].start)
	}
	if len(s.fragments) > 2*s.live {
		err = s.compact(s.list, s.describe, s.reset, func(b *vec.Batch) error { return s.Import(0, b) })
	}
	return earliest, err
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
	s.table.Reset()
	s.calls.reset()
	s.fragments, s.newest, s.live = s.fragments[:0], s.newest[:0], 0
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
	defer s.reset()
	return s.Export(0, s.Next.Push)
}

func (s *sessions) Export(_ int, emit func(*vec.Batch) error) error {
	return s.exportTo(emit, s.open(), s.describe)
}

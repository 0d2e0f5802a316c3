package op

import (
	"slices"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// over computes window functions. A sorter hands it rows by group and in order: all at the end of a batch, and in a
// stream those that a watermark has passed. It holds back the few that it needs to see ahead of, and frames does the rest.
type over struct {
	Env    // whose In is the sorter's Out
	frames *frames
	per    *vec.Projection
	time   int   // the column that a span or a gap goes by, or -1
	ranked []int // the columns in which rows tie for rank
	peers  []int // the first of those, in which they tie to share a frame
	copied []int // by column of the result: the sorted rows' that it is, or -1

	ahead     *vec.Batch // rows that are yet to be computed
	lookAhead int        // how many of them must be seen beyond a row that is
	marks     rowMarks   // of those rows
	tied      bool       // the first of them ranks with the row before

	waiting *spool // computed rows whose peers have not all come, and which so lack their aggregates
	out     *vec.Batch
}

// NewOver returns an operator that gives each row, and the window functions of its group.
func NewOver(e Env, declared graph.Over) (Operator, error) {
	sorted := logic.Needs(e.Op, 0, e.In[0], e.Out)
	o, err := newOver(e, declared, sorted)
	if err != nil {
		return nil, err
	}
	var terms order
	for _, c := range o.per.Columns {
		terms = append(terms, term{column: c})
	}
	terms = append(terms, termsOf(e.Op.Parsed().Order, sorted)...)
	_, breaksTies := e.Op.Reads(0, e.In[0], e.Out)
	keep, err := vec.Project(e.In[0], sorted)
	if err != nil || len(terms) == 0 && !breaksTies {
		return Funcs{OnPush: func(b *vec.Batch) error { return o.Push(keep.View(b)) }, OnAdvance: o.Advance}, err
	}
	e.Out, e.Next = sorted, o
	newSort := func(e Env) (*sorter, error) {
		s, err := newSorter(e, graph.Sort{}, terms)
		if err == nil && !breaksTies {
			s.terms = terms
		}
		return s, err
	}
	if e.Stream {
		s, err := newSort(e)
		if err != nil {
			return nil, err
		}
		s.wait = o.ranked[0]
		return &streamOver{streamSort: newStreamSort(s), over: o}, nil
	}
	sort := &keyedSort{Env: e, per: o.per, newSorter: newSort, hasher: keys.NewHasher()}
	return Funcs{OnPush: func(b *vec.Batch) error { return sort.Push(keep.View(b)) }, OnAdvance: sort.Advance}, nil
}

func newOver(e Env, declared graph.Over, sorted graph.Schema) (_ *over, err error) {
	e = e.another()
	e.In = []graph.Schema{sorted}
	o := &over{Env: e, time: -1, ahead: vec.NewBatch(sorted), lookAhead: 1, out: vec.NewBatch(e.Out)}
	if o.per, err = vec.Pick(sorted, declared.Per); err != nil {
		return nil, err
	}
	if o.frames, err = newFrames(e, declared, o.per.Schema); err != nil {
		return nil, err
	}
	for _, t := range termsOf(e.Op.Parsed().Order, sorted) {
		o.ranked = append(o.ranked, t.column)
	}
	o.peers = o.ranked
	if o.frames.span > 0 {
		o.peers = o.ranked[:1]
	}
	if o.frames.span > 0 || o.frames.gap > 0 {
		o.time = o.ranked[0]
	}
	for _, c := range e.Out {
		o.copied = append(o.copied, sorted.Index(c.Name))
	}
	for _, call := range o.frames.calls {
		if call.Func == expr.Lead {
			o.lookAhead = max(o.lookAhead, call.Offset)
		}
	}
	storage := checkpoint.Auto
	if e.Stream {
		storage = checkpoint.Memory
	}
	o.waiting = newSpool(e, e.Out, storage)
	return o, nil
}

func (o *over) Push(b *vec.Batch) error {
	o.ahead.Append(b)
	if o.ahead.N < 2*o.lookAhead { // Or else those that are held back would be marked again for too few others.
		return o.account()
	}
	return o.compute(o.ahead.N - o.lookAhead)
}

// Advance follows all the peers of the rows so far in a stream, but in a batch only at the end.
func (o *over) Advance(t Watermarks) error {
	if !o.Stream && !t.End {
		return nil
	}
	if o.time >= 0 && !t.End {
		o.frames.watermark = t.Of(o.time)
	}
	if err := o.compute(o.ahead.N); err != nil {
		return err
	}
	if t.End && !o.Stream {
		o.Memory.Release()
	}
	return o.Next.Advance(t.Pick(o.copied))
}

func (o *over) account() error { return o.Memory.Hold(o.ahead.Size() + o.frames.size()) }

// compute gives the first n of the rows ahead.
func (o *over) compute(n int) error {
	if n == 0 {
		return nil
	}
	o.mark()
	if err := o.frames.compute(o.ahead, n, &o.marks); err != nil {
		return err
	}
	if err := o.give(n); err != nil {
		return err
	}
	o.tied = !o.marks.endsRank[n-1]
	rest := vec.Span(nil, n, o.ahead.N)
	for _, col := range o.ahead.Cols {
		col.Keep(rest)
	}
	o.ahead.N = len(rest)
	if err := o.frames.compact(); err != nil {
		return err
	}
	return o.account()
}

// rowMarks says how each of some sorted rows stands to the others.
type rowMarks struct {
	groups []uint32
	times  []int64 // if there is a span or a gap
	// These say that the next row, if there is one: has another key, or comes after a gap; also, has another rank; or another frame.
	endsGroup, endsRank, endsFrame []bool
	firstTies                      bool // the first ranks with the row before it
}

// nullTime stands for NULL, which comes after any gap and beyond any span.
const nullTime = 4 * value.MaxTimestamp

func (o *over) mark() {
	m, n := &o.marks, o.ahead.N
	m.groups, m.firstTies = o.frames.groupsOf(o.per.View(o.ahead).Cols, n), o.tied
	m.endsGroup = vec.Resize(m.endsGroup, n)
	for i, next := range m.groups[1:] {
		m.endsGroup[i] = m.groups[i] != next
	}
	m.endsGroup[n-1] = true
	if o.time >= 0 {
		times := o.ahead.Cols[o.time]
		m.times = append(m.times[:0], times.Ints...)
		for i, null := range times.Nulls {
			if null {
				m.times[i] = nullTime
			}
		}
	}
	for i := 0; o.frames.gap > 0 && i+1 < n; i++ {
		m.endsGroup[i] = m.endsGroup[i] || m.times[i+1]-m.times[i] > o.frames.gap
	}
	m.endsRank = o.ends(m.endsRank, o.ranked)
	switch {
	case o.frames.rows > 0 || !o.frames.aggregates:
		m.endsFrame = slices.Repeat([]bool{true}, n)
	case len(o.peers) < len(o.ranked):
		m.endsFrame = o.ends(m.endsFrame, o.peers)
	default:
		m.endsFrame = append(m.endsFrame[:0], m.endsRank...)
	}
}

// ends marks, in the memory of dst, the rows that end a group or differ from the next in some columns.
func (o *over) ends(dst []bool, columns []int) []bool {
	ends := append(dst[:0], o.marks.endsGroup...)
	for _, c := range columns {
		col := o.ahead.Cols[c]
		if col.Type.Layout() == value.Ints && len(col.Nulls) == 0 {
			for i, next := range col.Ints[1:] {
				ends[i] = ends[i] || col.Ints[i] != next
			}
			continue
		}
		for i := range len(ends) - 1 {
			ends[i] = ends[i] || vec.Compare(col, i, col, i+1) != 0
		}
	}
	return ends
}

// give sends on the first n rows ahead with their results, but for the last few if their peers are not all among them.
func (o *over) give(n int) error {
	for c, from := range o.copied {
		if from >= 0 {
			view := *o.ahead.Cols[from]
			view.Truncate(n)
			o.out.Cols[c] = &view
		}
	}
	for _, call := range o.frames.calls {
		o.out.Cols[call.column] = call.result
	}
	o.out.N = n
	whole := n
	for whole > 0 && !o.marks.endsFrame[whole-1] {
		whole--
	}
	if whole > 0 {
		if err := o.waiting.drain(o.giveWaiting); err != nil {
			return err
		}
	}
	given := vec.Span(nil, 0, whole)
	if withheld := o.frames.sweep.withheld; len(withheld) > 0 {
		given = slices.DeleteFunc(given, func(row uint32) bool { return sortedContains(withheld, row) })
	}
	err := o.inBatches(given, func(some []uint32) error { return o.Next.Push(o.out.Only(some)) })
	if err != nil || whole == n || sortedContains(o.frames.sweep.withheld, uint32(whole)) {
		return err
	}
	return o.waiting.add(o.out.Only(vec.Span(nil, whole, n)))
}

func sortedContains(rows []uint32, row uint32) bool {
	_, found := slices.BinarySearch(rows, row)
	return found
}

// giveWaiting gives rows that are peers of the first that has just been computed.
func (o *over) giveWaiting(b *vec.Batch) error {
	filled := vec.Batch{Schema: o.Out, Cols: slices.Clone(b.Cols), N: b.N}
	first := make([]uint32, b.N)
	for _, call := range o.frames.calls {
		if call.Aggregate != nil {
			filled.Cols[call.column] = vec.New(call.Type)
			filled.Cols[call.column].Gather(call.result, first)
		}
	}
	return o.Next.Push(&filled)
}

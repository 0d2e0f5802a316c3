package op

import (
	"errors"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
)

// hotKey joins a partition whose table has one key, and so cannot be divided again. It takes the table a piece
// at a time, and looks the probing rows up in each. First it sees to it that this costs no more than the result.
type hotKey struct {
	*HashJoin
	file   *spill.File
	table  *spill.Run
	probes []segment
	paired bitmap // by probing row, if the join gives some of those alone or pairs each once
}

// segment is some probing rows.
type segment struct {
	*spill.Run
	first int // counts those before it
	times timeRange
}

var errNoRoom = errors.New("the table does not fit")

func (j *HashJoin) joinHotKey(table *spill.Run, probes []*spill.Run) error {
	part := j.part()
	err := j.replay(table, func(b *vec.Batch) error {
		if kept, err := part.Table.keep(b); kept || err != nil {
			return err
		}
		return errNoRoom
	})
	if err == nil {
		return part.probeWith(probes)
	}
	if !errors.Is(err, errNoRoom) {
		return err
	}
	part.Table.env.Memory.Release()
	h := &hotKey{HashJoin: j, file: j.Disk.NewFile(), table: table}
	if err := h.arrange(probes); err != nil {
		return err
	}
	if err := h.joinPieces(); err != nil {
		return err
	}
	return h.file.Close()
}

// arrange sorts both sides of a join that compares times by them, so that a piece meets only the probing rows near it.
// Of the right side of a semi or anti join by keys alone, one row with the key is enough.
func (h *hotKey) arrange(probes []*spill.Run) (err error) {
	switch {
	case h.timed:
		return h.sortByTime(probes)
	case h.choosy():
	case h.filters() && h.probe == 0:
		h.table, err = h.firstWithKey([]*spill.Run{h.table})
	case h.filters():
		var first *spill.Run
		first, err = h.firstWithKey(probes)
		probes = []*spill.Run{first}
	}
	for _, run := range probes {
		h.addSegment(run).times = allTimes
	}
	return err
}

func (h *hotKey) probeRows() int {
	if len(h.probes) == 0 {
		return 0
	}
	last := h.probes[len(h.probes)-1]
	return last.first + last.Rows()
}

func (h *hotKey) addSegment(run *spill.Run) *segment {
	h.probes = append(h.probes, segment{Run: run, first: h.probeRows(), times: noTimes})
	return &h.probes[len(h.probes)-1]
}

// firstWithKey returns a run of the first of some right rows that has the key of the table's first row, if one has.
func (h *hotKey) firstWithKey(runs []*spill.Run) (*spill.Run, error) {
	first := h.file.NewRun(h.sides[1].Schema, h.blocks())
	block, err := h.table.Read().Next()
	if err != nil {
		return nil, err
	}
	key := h.sides[1-h.probe].keys(block)
	wanted := make([]*vec.Vector, len(key))
	for c, col := range key {
		wanted[c] = vec.New(col.Type)
		wanted[c].AppendRow(col, 0)
	}
	err = h.replayAll(runs, func(b *vec.Batch) error {
		cols := h.sides[1].keys(b)
		for row := 0; row < b.N && first.Rows() == 0; row++ {
			if sameKey(wanted, cols, row) {
				return first.Append(b.Only([]uint32{uint32(row)}))
			}
		}
		return nil
	})
	return first, errors.Join(err, first.Flush())
}

// sameKey reports whether a row has the key that is the one row of wanted.
func sameKey(wanted, cols []*vec.Vector, row int) bool {
	for c, col := range cols {
		if vec.Compare(wanted[c], 0, col, row) != 0 {
			return false
		}
	}
	return true
}

func (h *hotKey) sortByTime(probes []*spill.Run) error {
	const segmentBatches = 8
	table := h.file.NewRun(h.sides[1-h.probe].Schema, h.blocks())
	if err := h.sorted(1-h.probe, []*spill.Run{h.table}, table.Append); err != nil {
		return err
	}
	h.table = table
	side, last := &h.sides[h.probe], table
	var open *segment
	err := h.sorted(h.probe, probes, func(b *vec.Batch) error {
		if open == nil || open.Rows() >= segmentBatches*h.BatchRows {
			if err := last.Flush(); err != nil {
				return err
			}
			last = h.file.NewRun(side.Schema, h.blocks())
			open = h.addSegment(last)
		}
		open.times = widened(open.times, b.Cols[side.time])
		return open.Append(b)
	})
	return errors.Join(err, last.Flush())
}

// sorted passes on some rows of side k in order of time.
func (h *hotKey) sorted(k int, runs []*spill.Run, to func(*vec.Batch) error) error {
	terms := append(order{{column: h.sides[k].time}}, h.sides[k].ties...)
	for i := 0; h.asOf && k == 1 && i < len(terms); i++ { // The first piece that has a partner then has the latest.
		terms[i].descending, terms[i].nullsFirst = true, true
	}
	sort, err := newExternalSort(h.Env, h.sides[k].Schema, terms, rowsOnly(to))
	if err != nil {
		return err
	}
	if err := h.replayAll(runs, sort.Push); err != nil {
		return err
	}
	return sort.Advance(Watermarks{End: true})
}

var (
	allTimes = timeRange{from: math.MinInt64, to: math.MaxInt64}
	noTimes  = timeRange{from: math.MaxInt64, to: math.MinInt64}
)

// widened returns a range that holds some more times too.
func widened(r timeRange, times *vec.Vector) timeRange {
	for row, time := range times.Ints {
		if !times.IsNull(row) {
			r.from, r.to = min(r.from, time), max(r.to, time)
		}
	}
	return r
}

// joinPieces leaves until the end what depends on whether a probing row has a partner in any of them.
func (h *hotKey) joinPieces() error {
	if h.givesProbeRows() || h.asOf {
		memory := h.Memory.Another(budget.Buffer)
		defer memory.Release()
		if err := memory.Hold(h.probeRows() / 8); err != nil {
			return err
		}
		h.paired = make(bitmap, h.probeRows()/64+1)
	}
	piece := h.part()
	err := h.replay(h.table, func(b *vec.Batch) error {
		if kept, err := piece.Table.keep(b); kept || err != nil {
			return err
		}
		if err := h.joinPiece(piece); err != nil {
			return err
		}
		piece = h.part()
		return piece.Table.add(b) // An empty table takes any batch.
	})
	if err == nil {
		err = h.joinPiece(piece)
	}
	for i := 0; err == nil && h.givesProbeRows() && i < len(h.probes); i++ {
		err = h.each(h.probes[i], h.giveAlone)
	}
	return err
}

// each passes on the batches of a segment, with the number of each one's first row.
func (h *hotKey) each(s segment, to func(b *vec.Batch, first int) error) error {
	return h.replay(s.Run, func(b *vec.Batch) error {
		s.first += b.N
		return to(b, s.first-b.N)
	})
}

// joinPiece gives pairs, and the piece's rows that are due alone.
func (h *hotKey) joinPiece(piece *HashJoin) error {
	if err := piece.seal(); err != nil {
		return err
	}
	near := allTimes
	if h.timed {
		own := widened(noTimes, piece.Table.rows.Cols[piece.Table.side.time])
		near = own
		if own != noTimes {
			near = timeRange{from: h.near(1-h.probe, own.from).from, to: h.near(1-h.probe, own.to).to}
		}
	}
	for _, s := range h.probes {
		if s.times.to < near.from || s.times.from > near.to {
			continue
		}
		if err := h.each(s, func(b *vec.Batch, first int) error { return h.lookUpIn(piece, b, first) }); err != nil {
			return err
		}
	}
	return piece.finish()
}

func (h *hotKey) lookUpIn(piece *HashJoin, b *vec.Batch, first int) error {
	if h.paired == nil {
		return piece.lookUp(b)
	}
	if h.choosy() {
		return h.chooseIn(piece, b, first)
	}
	for row, head := range piece.heads(b) {
		found, err := piece.match(b, row, head)
		if err != nil {
			return err
		}
		if found {
			h.paired.set(first + row)
		}
	}
	return piece.give(b)
}

// chooseIn is lookUpIn for a join that is choosy. A row of an asof join that an earlier piece has paired is done.
func (h *hotKey) chooseIn(piece *HashJoin, b *vec.Batch, first int) error {
	done := func(row uint32) bool { return h.asOf && h.paired.has(first+int(row)) }
	b = b.Only(slices.DeleteFunc(vec.Span(nil, 0, b.N), done))
	if b.Rows() == 0 {
		return nil
	}
	if err := piece.pairChosen(b, piece.heads(b)); err != nil {
		return err
	}
	for i, found := range piece.paired {
		if found {
			h.paired.set(first + b.Row(i))
		}
	}
	return piece.give(b)
}

// giveAlone gives the probing rows that are due: the paired ones of a semi join, and the others of any other.
func (h *hotKey) giveAlone(b *vec.Batch, first int) error {
	var due []uint32
	for row := range b.N {
		if h.paired.has(first+row) == (h.kind == graph.SemiJoin) {
			due = append(due, uint32(row))
		}
	}
	return h.alone(h.probe, b, due)
}

type bitmap []uint64

func (b bitmap) set(i int)      { b[i/64] |= 1 << (i % 64) }
func (b bitmap) has(i int) bool { return b[i/64]&(1<<(i%64)) != 0 }

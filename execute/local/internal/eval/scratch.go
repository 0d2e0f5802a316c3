package eval

import (
	"errors"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/calendar"
	"github.com/pipeplan/pipeplan/execute/local/internal/halt"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Limits bound what computing may take. The zero value has only the limit of the language on one text.
type Limits struct {
	// BatchBytes, unless zero, is about the most text that the terms may have at once, for more than one row.
	BatchBytes int
	// Memory is an account of the step that the text is counted for.
	Memory *budget.Account
	Halt   *halt.Signal
}

// errTooLarge asks [InParts] for fewer rows at a time.
var errTooLarge = errors.New("the text of these rows is too large to compute at once")

// InParts calls compute for the rows of b that sel lists, or for all if sel is nil. Where their text proves too large, it calls it
// again for each half, so compute must have no effect until its functions have succeeded. First counts the rows before a part.
func InParts(b *vec.Batch, sel []uint32, compute func(first int, sel []uint32) error) error {
	return inParts(b, 0, sel, compute)
}

func inParts(b *vec.Batch, first int, sel []uint32, compute func(first int, sel []uint32) error) error {
	if err := compute(first, sel); !errors.Is(err, errTooLarge) {
		return err
	}
	if sel == nil {
		sel = vec.Span(nil, 0, b.N)
	}
	half := len(sel) / 2
	if err := inParts(b, first, sel[:half], compute); err != nil {
		return err
	}
	return inParts(b, first+half, sel[half:], compute)
}

// mostKept is how many constants, and how many memos, of one scratch have memory of their own.
const mostKept = 32

// scratch is the memory of the expressions that are compiled together. It is a stack: a term gives its result in the
// register of its slot, and computes its operands in higher ones. So terms that are not live at once share their vectors.
type scratch struct {
	Limits
	registers map[registerKey]*register
	texts     int // registers of text
	textBytes int // in those
	memoBytes int
	maxAdded  int

	constants, memos int
	zones            map[string]*calendar.Zone
	days             map[string][]knownDay // by function
}

type registerKey struct {
	slot     int
	typ      value.Type
	constant bool
}

func newScratch(l Limits) *scratch {
	s := &scratch{Limits: l, maxAdded: maxText}
	s.registers, s.zones, s.days = map[registerKey]*register{}, map[string]*calendar.Zone{}, map[string][]knownDay{}
	if l.Memory != nil {
		s.Memory, s.maxAdded = l.Memory.Another(budget.Buffer), l.Memory.Budget.MaxAdded()
	}
	return s
}

func (s *scratch) register(key registerKey) *register {
	if s.registers[key] == nil {
		s.registers[key] = &register{Vector: vec.New(key.typ), scratch: s}
		if key.typ.Layout() == value.Texts && !key.constant {
			s.texts++
		}
	}
	return s.registers[key]
}

func (s *scratch) zone(name string) (zone *calendar.Zone, err error) {
	if s.zones[name] == nil {
		s.zones[name], err = calendar.Load(name)
	}
	return s.zones[name], err
}

// register is a term's result, and what it needs while it computes that.
type register struct {
	*vec.Vector
	scratch *scratch
	counted int // its part of the scratch's textBytes

	nulls       []bool
	open, taken pending
	parts       *vec.Vector // the results of a choice's branches, one after another
	order       []uint32
	filledBy    *vec.Vector // the constant that it repeats
}

// room fails unless the register may have so much text for n rows.
func (r *register) room(bytes, n int) error {
	s := r.scratch
	if n > 1 && s.BatchBytes > 0 && bytes*s.texts > s.BatchBytes {
		return errTooLarge
	}
	return s.Halt.Err()
}

// done counts the register's text, and returns its vector.
func (r *register) done() (*vec.Vector, error) {
	size, s := cap(r.Bytes), r.scratch
	if r.parts != nil {
		size += cap(r.parts.Bytes)
	}
	if size == r.counted {
		return r.Vector, s.Halt.Err()
	}
	s.textBytes += size - r.counted
	r.counted = size
	return r.Vector, s.account()
}

func (s *scratch) account() error { return s.Memory.Hold(s.textBytes + s.memoBytes) }

// memoRoom returns how many more bytes its memos may remember.
func (s *scratch) memoRoom() int {
	if s.BatchBytes == 0 {
		return mostEntryBytes
	}
	return min(s.BatchBytes-s.memoBytes, mostEntryBytes)
}

package cell

import (
	"bytes"
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Evidence counts the cells of a file's head that can be read in one way only.
type Evidence struct {
	points, commas int
	pointGroups    bool // some number has points between its thousands
	commaGroups    bool // some number has a comma, and can be read with a decimal point
	dmy, mdy       int
}

// Add returns e together with some more.
func (e Evidence) Add(more ...Evidence) Evidence {
	for _, other := range more {
		e.points += other.points
		e.commas += other.commas
		e.pointGroups = e.pointGroups || other.pointGroups
		e.commaGroups = e.commaGroups || other.commaGroups
		e.dmy += other.dmy
		e.mdy += other.mdy
	}
	return e
}

// ShowsMark reports whether e has a number that can be read with only one decimal mark.
func (e Evidence) ShowsMark() bool { return e.points+e.commas > 0 }

// Open reports whether evidence from a column of type t could change s.
func (s Spelling) Open(t value.Type) bool {
	return t.Numeric() && !s.markGiven || t.Temporal() && !s.orderGiven && !s.strict
}

// Note adds a cell of a column of type t to e.
func (s Spelling) Note(e *Evidence, text []byte, t value.Type) {
	if leadingDigits(text) == len(text) {
		return
	}
	text, null := s.present(text, t.Kind())
	switch {
	case null:
	case t.Numeric():
		e.noteNumber(splitNumber(text, s.currency))
	default:
		e.noteDate(text)
	}
}

func (e *Evidence) noteNumber(n number) {
	if len(n.body) == 0 || !isDigit(n.body[len(n.body)-1]) {
		return
	}
	if n.exponent != nil {
		if _, err := value.ParseInt(n.exponent[1:]); err != nil {
			return
		}
	}
	point, _ := n.readsWith('.')
	comma, _ := n.readsWith(',')
	e.commaGroups = e.commaGroups || point && bytes.IndexByte(n.body, ',') >= 0
	if point && !comma {
		e.points++
	} else if comma && !point {
		e.commas++
		e.pointGroups = e.pointGroups || bytes.IndexByte(n.body, '.') >= 0
	}
}

func (e *Evidence) noteDate(text []byte) {
	if leadingDigits(text) > 2 {
		return
	}
	if fields, _, ok := splitDate(text); ok {
		if _, _, dmy, mdy := eitherWay(fields); dmy && !mdy {
			e.dmy++
		} else if mdy && !dmy {
			e.mdy++
		}
	}
}

// Settle returns s with what e shows, where no option has spoken. Evidence on
// both sides makes the larger side the file's, but settles no ambiguous cell.
//
// pointUsual says that files of this kind have a decimal point unless they show
// otherwise. There 1.234 is a fraction with no evidence, and takes more than a
// stray 1,5 to become a thousand times larger.
func (s Spelling) Settle(e Evidence, pointUsual bool) Spelling {
	if !s.markGiven {
		agreed := e.points == 0 || e.commas == 0
		switch {
		case e.commas > e.points:
			s.marks = marks{',', agreed, agreed && (!pointUsual || e.pointGroups)}
		case e.points > 0:
			s.marks = marks{'.', agreed || pointUsual, agreed}
		case pointUsual:
			s.marks = marks{'.', true, false}
		}
	}
	if !s.orderGiven && e.dmy+e.mdy > 0 {
		s.order = order{monthFirst, e.dmy == 0 || e.mdy == 0}
		if e.dmy > e.mdy {
			s.order.first = dayFirst
		}
	}
	return s
}

// Guesses tells what [Spelling.Settle] concludes from e, where that gives some cell another meaning than its plain one.
func (s Spelling) Guesses(e Evidence) (notes []string) {
	const mark = "the decimal mark was taken to be %s, going by the first rows; the option decimal_mark settles it"
	const order = "dates were taken to have the %s first, going by the first rows; the option date_order settles it"
	switch {
	case s.markGiven:
	case e.commas > e.points:
		notes = append(notes, fmt.Sprintf(mark, "a comma"))
	case e.points > 0 && e.commaGroups:
		notes = append(notes, fmt.Sprintf(mark, "a point"))
	}
	switch {
	case s.orderGiven:
	case e.dmy > e.mdy:
		notes = append(notes, fmt.Sprintf(order, "day"))
	case e.mdy > 0:
		notes = append(notes, fmt.Sprintf(order, "month"))
	}
	return notes
}

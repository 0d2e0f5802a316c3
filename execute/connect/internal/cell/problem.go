package cell

import (
	"errors"
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Problem is why a cell is not a value of its type.
type Problem uint8

// None is no problem.
const (
	None Problem = iota
	syntax
	outOfRange
	needsWide // out of range, and cured by a wide decimal
	tooPrecise
	rounded
	hasCurrency
	eitherMark
	otherMark
	eitherOrder
	otherOrder
	shortYear
	shortDate
	bareNumber
	timeOfDay
	skippedTime
	repeatedTime
)

func problemOf(err error) Problem {
	switch {
	case err == nil:
		return None
	case errors.Is(err, value.ErrRange):
		return outOfRange
	case errors.Is(err, value.ErrDigits):
		return tooPrecise
	}
	return syntax
}

// exactProblem is problemOf for the plain text of a number that was read as an int64 or a decimal.
func exactProblem(err error, text []byte, t value.Type) Problem {
	p := problemOf(err)
	if p != outOfRange {
		return p
	}
	if _, cures := value.WideFor(text, t.Scale()); cures {
		return needsWide
	}
	return outOfRange
}

// Foreign reports whether the cell is nothing like a value of its type.
func (p Problem) Foreign() bool { return p == syntax }

// Explain returns the cause and the cure of a problem in a column of type t. They quote no data.
func (p Problem) Explain(t value.Type) (cause, fix string) {
	const (
		setMark  = `set the option decimal_mark to "." or ","`
		setOrder = `set the option date_order to "dmy" or "mdy"`
		century  = `century_start to the earliest year that is meant, such as "1950"`
	)
	switch p {
	case outOfRange:
		return fmt.Sprintf("out of the range of %s", t), "declare a wider type, or string"
	case needsWide:
		wide := value.DecimalOf(value.MaxWidePrecision, t.Scale())
		return fmt.Sprintf("out of the range of %s", t), fmt.Sprintf("declare a wider type, such as %s, or string", wide)
	case tooPrecise:
		return fmt.Sprintf("more digits after the point than %s keeps", t), "declare a type that keeps them, and round in a select"
	case rounded:
		return "a long number with an exponent, which a spreadsheet may have rounded", "export it with all its digits, or declare float64"
	case hasCurrency:
		return "a number with a currency", "if all amounts are in that one, set the option currency to its sign"
	case eitherMark:
		return "the mark could be a decimal mark or stand between thousands", setMark
	case otherMark:
		return "the decimal mark is not that of the rest of the file", "mend the cell, or " + setMark
	case eitherOrder:
		return "either the day or the month could be first", setOrder
	case otherOrder:
		return "day and month are not in the order of the rest of the file", "mend the cell, or " + setOrder
	case shortYear:
		return "the year has two digits", "set the option " + century
	case shortDate:
		return "the year has two digits", `set the options date_order to "dmy", "mdy" or "ymd" and ` + century
	case bareNumber:
		if t.Kind() == value.Date {
			return "a number, not a date", "if it is a spreadsheet's serial number, format the column as dates and export it again"
		}
		return "a number, not a timestamp", `if it counts from 1970, set the option epoch_unit to "s", "ms" or "us"`
	case timeOfDay:
		return "a date with a time of day", "declare the column as timestamp"
	case skippedTime:
		return "a time that the clocks skipped in the option's zone", "mend the cell, or write its offset"
	case repeatedTime:
		return "a time that came twice in the option's zone", `set the option ambiguous_time to "earlier" or "later", or write its offset`
	}
	article := "a"
	if t.Kind() == value.Int64 {
		article = "an"
	}
	return fmt.Sprintf("not %s %s", article, t), "mend the cell, declare the column as string, or list the text in the option nulls"
}

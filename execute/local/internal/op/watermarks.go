package op

import (
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/source"
)

// NoBound is the bound of a column about which nothing is promised.
const NoBound = source.NoWatermark

// Bounds promise that no later row has an older value in some columns. They are immutable.
type Bounds struct {
	End bool    // there is no later row
	At  []int64 // by column; if it is short, the rest have NoBound
}

// Of returns the bound of column i, or of none if i is negative.
func (t Bounds) Of(i int) int64 {
	switch {
	case t.End:
		return math.MaxInt64
	case i < 0 || i >= len(t.At):
		return NoBound
	}
	return t.At[i]
}

// Pick returns the bounds of some columns, in a new order.
func (t Bounds) Pick(columns []int) Bounds {
	if t.End {
		return t
	}
	at := make([]int64, len(columns))
	for i, c := range columns {
		at[i] = t.Of(c)
	}
	return Bounds{At: at}
}

// Least returns what holds of the rows of several senders, which have n columns.
func Least(senders []Bounds, n int) Bounds {
	least := Bounds{End: true, At: make([]int64, n)}
	for c := range least.At {
		least.At[c] = math.MaxInt64
	}
	for _, t := range senders {
		least.End = least.End && t.End
		for c := range least.At {
			least.At[c] = min(least.At[c], t.Of(c))
		}
	}
	return least
}

package op

import (
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/source"
)

// NoWatermark is the watermark of a column about which nothing is promised.
const NoWatermark = source.NoWatermark

// Watermarks promise that no later row has an older value in some columns. They are immutable.
type Watermarks struct {
	End bool    // there is no later row
	At  []int64 // by column; if it is short, the rest have NoWatermark
}

// Of returns the watermark of column i, or of none if i is negative.
func (t Watermarks) Of(i int) int64 {
	switch {
	case t.End:
		return math.MaxInt64
	case i < 0 || i >= len(t.At):
		return NoWatermark
	}
	return t.At[i]
}

// Pick returns the watermarks of some columns, in a new order.
func (t Watermarks) Pick(columns []int) Watermarks {
	if t.End {
		return t
	}
	at := make([]int64, len(columns))
	for i, c := range columns {
		at[i] = t.Of(c)
	}
	return Watermarks{At: at}
}

// Least returns what holds of the rows of several senders, which have n columns.
func Least(senders []Watermarks, n int) Watermarks {
	least := Watermarks{End: true, At: make([]int64, n)}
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

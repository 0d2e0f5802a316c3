package vectest

import (
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Units draws the digits of a decimal type: its extremes, and numbers of every length.
func Units(of value.Type) *rapid.Generator[value.Int128] {
	least, most := value.Limits(of)
	whole := value.DecimalOf(of.Precision(), 0)
	anyLength := rapid.Custom(func(t *rapid.T) value.Int128 {
		length := rapid.IntRange(1, of.Precision()).Draw(t, "length")
		digits := rapid.SliceOfN(rapid.ByteRange('0', '9'), length, length).Draw(t, "digits")
		n, _ := value.ParseWide(digits, whole) // They fit.
		if rapid.Bool().Draw(t, "negative") {
			return n.Neg()
		}
		return n
	})
	return rapid.OneOf(anyLength, rapid.SampledFrom([]value.Int128{least, most, {}, value.Widen(-1)}))
}

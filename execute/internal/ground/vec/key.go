package vec

import (
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// KeyText appends the text of row i's key: its values as CSV would write them unquoted,
// joined by a separator. Equal keys have equal text.
func KeyText(dst []byte, cols []*Vector, i int) []byte {
	for c, col := range cols {
		if c > 0 {
			dst = append(dst, partitioner.Separator)
		}
		if col.Type.Layout() == value.Floats && !col.IsNull(i) {
			dst = value.AppendFloat(dst, value.KeyFloat(col.Floats[i]))
		} else {
			dst = col.Format(dst, i)
		}
	}
	return dst
}

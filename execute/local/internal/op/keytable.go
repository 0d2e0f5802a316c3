package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// emptied returns a table with no keys, to use in place of t. Resetting one clears all its room, so
// one that has kept the room of a past burst is replaced, or each later compaction would pay for that.
func emptied(t *keys.Table, types []value.Type) *keys.Table {
	const smallTable, roomyKey = 1 << 20, 1 << 10 // in bytes
	if t.Size() > smallTable+roomyKey*t.Len() {
		return keys.NewTable(types)
	}
	t.Reset()
	return t
}

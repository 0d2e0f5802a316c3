package flow

import (
	"encoding/binary"
	"io"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/graph"
)

// Saved is what a stream job needs to go on. Its maps are by step. It is stored in
// snapshots, as JSON with times in microseconds, followed by the rows of its tables.
type Saved struct {
	Sources map[int]source.Saved `json:"sources"`
	Steps   map[int]SavedStep    `json:"steps"`
	// Lost lists the steps that have missed rows, and must withhold what needed them.
	Lost []int `json:"-"`
}

// SavedStep is the state of a step, as rows that hold their own keys.
type SavedStep struct {
	Withhold int64        `json:"withhold"`
	Tables   []SavedTable `json:"tables,omitempty"`
	// Opaque describes the spread, if it had an opaque partitioner. Only then does a table's shard matter.
	Opaque string `json:"opaque,omitempty"`
}

// Empty reports whether a step that has been read back holds no rows.
func (s SavedStep) Empty() bool {
	return !slices.ContainsFunc(s.Tables, func(t SavedTable) bool { return len(t.batches) > 0 })
}

// SavedTable is what one shard held for one of a step's parents.
type SavedTable struct {
	Parent int          `json:"parent"`
	Shard  int          `json:"shard"`
	Schema graph.Schema `json:"schema"`

	export  func(emit func(*vec.Batch) error) error // when it is to be written
	batches [][]byte                                // when it has been read
}

// tables lists all the tables, in the order in which their rows are stored.
func (s *Saved) tables() (all []*SavedTable) {
	for _, step := range slices.Sorted(maps.Keys(s.Steps)) {
		for i := range s.Steps[step].Tables {
			all = append(all, &s.Steps[step].Tables[i])
		}
	}
	return all
}

// WriteRows writes each table's encoded batches, each after its length as a varint, and then a length of 0.
// It leaves it to w to keep the error of a write, which is no fault of a step's.
func (s *Saved) WriteRows(w io.Writer) error {
	var length, encoded []byte
	frame := func(batch []byte) {
		length = binary.AppendUvarint(length[:0], uint64(len(batch)))
		_, _ = w.Write(length)
		_, _ = w.Write(batch)
	}
	for _, table := range s.tables() {
		err := table.export(func(b *vec.Batch) error {
			encoded = b.Encode(encoded[:0])
			frame(encoded)
			return nil
		})
		if err != nil {
			return err
		}
		frame(nil)
	}
	return nil
}

// ReadRows gives the tables their parts of what [Saved.WriteRows] wrote, and reports whether that fits them.
func (s *Saved) ReadRows(rows []byte) bool {
	for _, table := range s.tables() {
		for {
			length, n := binary.Uvarint(rows)
			if n <= 0 || length > uint64(len(rows)-n) {
				return false
			}
			batch := rows[n:][:length]
			rows = rows[n:][length:]
			if length == 0 {
				break
			}
			table.batches = append(table.batches, batch)
		}
	}
	return len(rows) == 0
}

package harness

import (
	"encoding/json"

	"github.com/pipeplan/pipeplan/execute/column"
)

// JSONLines returns some rows as a sender would write them, with each value as a string.
func JSONLines(b *column.Batch) (lines []byte) {
	for row := range b.Len() {
		values := map[string]string{}
		for i, c := range b.Schema() {
			if !b.Column(i).IsNull(row) {
				values[c.Name] = b.Column(i).Text(row)
			}
		}
		line, _ := json.Marshal(values) // cannot fail
		lines = append(append(lines, line...), '\n')
	}
	return lines
}

// Package contribution carries a node's rows to a federation's merge through any connector, and proves that they are whole.
//
// A contribution has one more column, in which each row has a tag: the contribution's ID, the run of the node that
// wrote it, and the number of a segment of that run. A segment ends with each commit, or sooner, in a marker: a row
// of NULLs whose tag goes on to say how many rows the segment has, and how far the node has come.
// So the merge can tell what is missing, repeated or stale, in whatever order and partitions the rows
// reach it. docs/partitions.md gives the format.
package contribution

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

const version = "v1"

// noWatermark is the watermark of a node that has promised nothing yet.
const noWatermark = math.MinInt64

// Progress is how far a node has come.
type Progress struct {
	// Watermark promises that no later segment has an older row. It is in microseconds.
	Watermark int64 `json:"watermark"`
	// Idle means that the node's sources are idle, and that it holds no rows back.
	Idle bool `json:"idle,omitempty"`
	// End means that there is no later segment.
	End bool `json:"end,omitempty"`
}

// marker is the record of one segment. Its sender and parameters serve only to explain one that is not wanted.
type marker struct {
	Rows int64 `json:"rows"`
	Progress
	Node   int               `json:"node"`
	Of     int               `json:"of"`
	Params map[string]string `json:"params,omitempty"`
}

// tag says where a row comes from.
type tag struct {
	id, run string
	segment int
	marker  *marker // nil on a row of data
}

func (t tag) text() []byte {
	text := fmt.Appendf(nil, "%s:%s:%s:%d", version, t.id, t.run, t.segment)
	if t.marker == nil {
		return text
	}
	record, _ := json.Marshal(t.marker) // It holds only numbers and text.
	return fmt.Appendf(text, ":%s", record)
}

var (
	errUntagged = execute.Permanent(errors.New("it has a row that no node wrote; let only the node write there, and run that again"))
	errNewer    = execute.Permanent(errors.New("it was written by a newer release of pipeplan; upgrade the merge"))
)

func parseTag(text string) (tag, error) {
	const fieldsOfRow = 4
	fields := strings.SplitN(text, ":", fieldsOfRow+1)
	if number, err := strconv.Atoi(strings.TrimPrefix(fields[0], "v")); err == nil && number > 1 && len(fields) > 1 {
		return tag{}, errNewer
	}
	if len(fields) < fieldsOfRow || fields[0] != version {
		return tag{}, errUntagged
	}
	segment, err := strconv.Atoi(fields[3])
	if err != nil || segment < 0 {
		return tag{}, errUntagged
	}
	t := tag{id: fields[1], run: fields[2], segment: segment}
	if len(fields) == fieldsOfRow {
		return t, nil
	}
	t.marker = new(marker)
	if json.Unmarshal([]byte(fields[fieldsOfRow]), t.marker) != nil {
		return tag{}, errUntagged
	}
	return t, nil
}

// Tagged returns some columns followed by that of the tags.
func Tagged(columns graph.Schema) graph.Schema {
	return append(slices.Clip(columns), graph.Column{Name: operator.TagColumn, Type: graph.String()})
}

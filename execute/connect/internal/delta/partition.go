package delta

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func (s *snapshot) partitions(column string) bool {
	return slices.Contains(s.metadata.PartitionBy, column)
}

// partitionValue returns a file's, of a column by which the table is partitioned. The protocol takes the empty string for NULL.
func partitionValue(file *added, c graph.Column) (value.Scalar, error) {
	text := file.Partition[c.Name]
	for name, other := range file.Partition {
		if text == nil && strings.EqualFold(name, c.Name) {
			text = other
		}
	}
	if text == nil || *text == "" {
		return value.Scalar{Null: true}, nil
	}
	v, err := value.Parse([]byte(*text), value.Type(c.Type))
	if err != nil {
		return v, &connect.RowError{
			Place: uri.Redact(nameOf(file.Path)), Column: c.Name, Value: *text,
			Cause: fmt.Sprintf("its partition's value cannot be read as %s", c.Type), Fix: "declare the column with its type in the table",
		}
	}
	return v, nil
}

// partitionValues returns those of a new file, as the log has them.
func partitionValues(columns graph.Schema, values []value.Scalar) map[string]*string {
	texts := map[string]*string{}
	for i, c := range columns {
		switch v := values[i]; {
		case v.Null:
			texts[c.Name] = nil
		case c.Type == graph.Timestamp():
			texts[c.Name] = new(time.UnixMicro(v.Int).UTC().Format("2006-01-02T15:04:05.000000Z"))
		case math.IsInf(v.Float, 1):
			texts[c.Name] = new("Infinity")
		case math.IsInf(v.Float, -1):
			texts[c.Name] = new("-Infinity")
		default:
			texts[c.Name] = new(value.Format(v, value.Type(c.Type)))
		}
	}
	return texts
}

// leafOf returns the subfolder in which we would put a file. Other writers spell values and folders in other ways.
func leafOf(file *added, columns graph.Schema) (_ string, err error) {
	values := make([]value.Scalar, len(columns))
	for i, c := range columns {
		if values[i], err = partitionValue(file, c); err != nil {
			return "", err
		}
	}
	return datafile.LeafOf(columns, values), nil
}

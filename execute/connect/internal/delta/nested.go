package delta

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// This file reads the Parquet of a checkpoint, which has lists and maps, as our own reader's files have not. It goes by
// the paths of the file's own columns, since parquet-go, reading into a struct, makes up values for those that the file lacks.

// parquetAsLines returns a checkpoint's rows as the lines of a commit.
func parquetAsLines(data []byte) (lines []byte, err error) {
	defer func() {
		if recover() != nil || err != nil { // The library's errors and panics may quote data.
			lines, err = nil, fmt.Errorf("it %w, or is not a checkpoint", disk.ErrDamaged)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	var leaves []parquet.LeafColumn
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		leaf.Path = path // Lookup gives only its last name.
		leaves = append(leaves, leaf)
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	reader := parquet.NewReader(file)
	defer reader.Close()
	for rows := make([]parquet.Row, 256); ; {
		n, errRead := reader.ReadRows(rows)
		for _, row := range rows[:n] {
			if err := encoder.Encode(objectOf(row, leaves)); err != nil {
				return nil, err
			}
		}
		if datafile.IsEnd(errRead) {
			return text.Bytes(), nil
		} else if errRead != nil || n == 0 {
			return nil, cmp.Or(errRead, io.ErrNoProgress)
		}
	}
}

// object is one of JSON.
type object map[string]any

// at returns the object that some names lead to, and makes it if need be.
func (o object) at(path []string) object {
	for _, name := range path {
		inner, made := o[name].(object)
		if !made {
			inner = object{}
			o[name] = inner
		}
		o = inner
	}
	return o
}

// objectOf leaves out NULLs, empty lists and maps, and the second copies of statistics and partitions' values.
func objectOf(row parquet.Row, leaves []parquet.LeafColumn) object {
	const mapDepth = 4 // an action, its field, the entry, and the key or the value
	whole := object{}
	var keys []parquet.Value // of the map whose values come next
	row.Range(func(column int, values []parquet.Value) bool {
		path := leaves[column].Path
		last := len(path) - 1
		switch {
		case last == 0 || strings.HasSuffix(path[1], "_parsed"):
		case leaves[column].MaxRepetitionLevel == 0:
			if !values[0].IsNull() {
				whole.at(path[:last])[path[last]] = scalarOf(values[0])
			}
		case len(path) >= mapDepth && path[last] == "key":
			keys = values
		case len(path) >= mapDepth && path[last] == "value":
			for i := 0; i < len(keys) && !keys[i].IsNull(); i++ {
				whole.at(path[:last-1])[string(keys[i].ByteArray())] = scalarOf(values[i])
			}
		case !values[0].IsNull():
			list := make([]any, len(values))
			for i, v := range values {
				list[i] = scalarOf(v)
			}
			whole.at(path[:1])[path[1]] = list
		}
		return true
	})
	return whole
}

func scalarOf(v parquet.Value) any {
	switch {
	case v.IsNull():
		return nil
	case v.Kind() == parquet.Boolean:
		return v.Boolean()
	case v.Kind() == parquet.Int32:
		return v.Int32()
	case v.Kind() == parquet.Int64:
		return v.Int64()
	}
	return string(v.Bytes())
}

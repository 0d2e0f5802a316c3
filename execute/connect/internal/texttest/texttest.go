// Package texttest drives a text format in tests, and holds the properties that every one must have.
package texttest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Null is how a NULL appears among a Result's rows.
const Null = "∅"

// File returns data as the file src.
func File(data string) format.File {
	return format.File{Name: "src", Data: strings.NewReader(data), Size: int64(len(data))}
}

// Schema reads "name type; name type". A column with no type is a string.
func Schema(text string) graph.Schema {
	var schema graph.Schema
	for item := range strings.SplitSeq(text, "; ") {
		c := graph.Column{Name: item, Type: graph.String()}
		if i := strings.LastIndexByte(item, ' '); i >= 0 && c.Type.UnmarshalText([]byte(item[i+1:])) == nil {
			c.Name = item[:i]
		}
		schema = append(schema, c)
	}
	return schema
}

// Options reads "name=value name=value".
func Options(text string) map[string]string {
	options := map[string]string{}
	for item := range strings.FieldsSeq(text) {
		name, v, _ := strings.Cut(item, "=")
		options[name] = v
	}
	return options
}

// Request asks for every column.
func Request(schema graph.Schema, options map[string]string) connect.ReadRequest {
	return connect.ReadRequest{Schema: schema, Columns: schema, Options: options, BatchRows: 2048}
}

// WithChunks returns req with a chunk size.
func WithChunks(req connect.ReadRequest, size int) connect.ReadRequest {
	options := map[string]string{"chunk_bytes": strconv.Itoa(size)}
	maps.Copy(options, req.Options)
	req.Options = options
	return req
}

// Result is what reading a file gave.
type Result struct {
	Rows  [][]string
	Aside []connect.RowError // the rows that were set aside
	Err   string             // what reading failed with; then nothing else is kept
}

// Lines returns the rows, each with its cells joined by bars.
func (r Result) Lines() []string {
	var lines []string
	for _, row := range r.Rows {
		lines = append(lines, strings.Join(row, "|"))
	}
	return lines
}

// Plan is a way to read a file. No way may change the Result.
type Plan struct {
	Backward bool // cut all the splits, then read the last first
	Reopen   bool // resume from the position after every split
	// NoneAside fails at the first bad row. It does change the Result.
	NoneAside bool
}

// Read reads a whole file, and sets its bad rows aside.
func Read(f format.Format, file format.File, req connect.ReadRequest, plan Plan) Result {
	var parts []*Result
	var current *Result
	req.Reject = func(e *connect.RowError) error {
		current.Aside = append(current.Aside, *e)
		return nil
	}
	if plan.NoneAside {
		req.Reject = nil
	}
	var pending []func()
	drain := func() {
		for _, read := range slices.Backward(pending) {
			read()
		}
		pending = nil
	}
	r, err := f.Read(file, req, nil)
	for err == nil {
		var split connect.Split
		if split, err = r.Next(context.Background()); err != nil {
			drain()
			err = errors.Join(r.Close(), err)
			break
		}
		part := &Result{}
		parts = append(parts, part)
		pending = append(pending, func() { current = part; readSplit(split, req, part) })
		if !plan.Backward || plan.Reopen {
			drain()
		}
		if plan.Reopen {
			position := r.Position()
			if err = r.Close(); err == nil {
				r, err = f.Read(file, req, position)
			}
		}
	}
	var all Result
	for _, part := range parts {
		if part.Err != "" {
			return Result{Err: part.Err}
		}
		all.Rows, all.Aside = append(all.Rows, part.Rows...), append(all.Aside, part.Aside...)
	}
	if !errors.Is(err, io.EOF) {
		return Result{Err: err.Error()}
	}
	return all
}

func readSplit(split connect.Split, req connect.ReadRequest, into *Result) {
	for b := column.NewBatch(req.Columns); into.Err == ""; b.Reset() {
		switch err := split.Read(context.Background(), b); {
		case errors.Is(err, io.EOF) && b.Len() == 0:
			return
		case err != nil:
			into.Err = err.Error()
		case b.Len() == 0 || b.Len() > req.BatchRows:
			into.Err = "a batch of " + strconv.Itoa(b.Len()) + " rows"
		default:
			into.Rows = append(into.Rows, Rows((*vec.Sealed)(b).Open())...)
		}
	}
}

// Rows returns the text of each cell of b.
func Rows(b *vec.Batch) [][]string {
	var rows [][]string
	for i := range b.N {
		row := make([]string, len(b.Cols))
		for c, v := range b.Cols {
			row[c] = string(v.Format(nil, i))
			if v.IsNull(i) {
				row[c] = Null
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// Batch is the inverse of Rows.
func Batch(schema graph.Schema, rows ...[]string) (*vec.Batch, error) {
	b := vec.NewBatch(schema)
	for _, row := range rows {
		for c, v := range b.Cols {
			s, err := value.Parse([]byte(row[c]), v.Type)
			s.Null = row[c] == Null
			if err != nil && !s.Null {
				return nil, err
			}
			v.AppendScalar(s)
		}
		b.N++
	}
	return b, nil
}

// Write returns the file that one writer makes of b.
func Write(f format.Format, c format.Compression, options map[string]string, b *vec.Batch) (string, error) {
	var out bytes.Buffer
	w, err := f.Write(&out, c, b.Schema, options, 1)
	if err != nil {
		return "", err
	}
	err = errors.Join(w.Write(context.Background(), 0, b), w.Close())
	return out.String(), err
}

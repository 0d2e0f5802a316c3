package jsonl

import (
	"cmp"
	"io"
	"math"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// CheckWrite implements [format.Format].
func (Format) CheckWrite(options map[string]string, _ bool) error {
	return option.NewParser(options).Err("writing JSON Lines")
}

// Encoding implements [format.Format].
func (Format) Encoding(map[string]string) (direct.Encoding, error) {
	return direct.Encoding{Format: direct.JSON, LongestText: textfile.MaxCell, LongestLine: textfile.MaxRecord}, nil
}

// Write implements [format.Format].
func (Format) Write(w io.Writer, c format.Compression, schema graph.Schema, options map[string]string, writers int) (format.Writer, error) {
	if err := cmp.Or(Format{}.CheckWrite(options, false), textfile.CheckSchema(schema)); err != nil {
		return nil, err
	}
	return textfile.NewWriter(w, c, nil, writers, Encoder(schema))
}

// Encoder returns the function that writes a row as an object, and a line feed.
func Encoder(schema graph.Schema) textfile.Encode {
	keys := make([][]byte, len(schema))
	for i, column := range schema {
		if i > 0 {
			keys[i] = []byte{','}
		}
		keys[i] = append(appendString(keys[i], []byte(column.Name)), ':')
	}
	return func(dst []byte, b *vec.Batch, row int) []byte {
		dst = append(dst, '{')
		for i, column := range b.Cols {
			dst = appendValue(append(dst, keys[i]...), column, row)
		}
		return append(dst, '}', '\n')
	}
}

// appendValue writes as strings the values that JSON has no form for.
func appendValue(dst []byte, v *vec.Vector, row int) []byte {
	switch kind := v.Type.Kind(); {
	case v.IsNull(row):
		return append(dst, "null"...)
	case kind == value.String:
		return appendString(dst, v.Text(row))
	case v.Type.Temporal(), kind == value.Float64 && (math.IsNaN(v.Floats[row]) || math.IsInf(v.Floats[row], 0)):
		return append(v.Format(append(dst, '"'), row), '"')
	}
	return v.Format(dst, row)
}

func appendString(dst, text []byte) []byte {
	const digits = "0123456789abcdef"
	dst = append(dst, '"')
	done := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst, done = append(dst, text[done:i]...), i+1
		switch c {
		case '"', '\\':
			dst = append(dst, '\\', c)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&15])
		}
	}
	return append(append(dst, text[done:]...), '"')
}

package parquet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m) }

// fataler is a *testing.T, a *testing.B or a *rapid.T.
type fataler interface {
	Helper()
	Fatal(args ...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one that says %q", err, part)
	}
}

func fileOf(data []byte) format.File {
	return format.File{Name: "x.parquet", Data: bytes.NewReader(data), Size: int64(len(data))}
}

// schemaOf reads "name type; name type".
func schemaOf(t fataler, text string) (schema graph.Schema) {
	for part := range strings.SplitSeq(text, "; ") {
		name, typ, _ := strings.Cut(part, " ")
		c := graph.Column{Name: name}
		must(t, c.Type.UnmarshalText([]byte(typ)))
		schema = append(schema, c)
	}
	return schema
}

func request(schema graph.Schema) connect.ReadRequest {
	return connect.ReadRequest{Schema: schema, Columns: schema, BatchRows: 2048}
}

// textRows gives each row as one string, in which different values look different.
func textRows(b *vec.Batch) (rows []string) {
	for i := range b.Rows() {
		if b.Sel != nil {
			i = int(b.Sel[i])
		}
		cells := make([]string, len(b.Cols))
		for j, v := range b.Cols {
			switch {
			case v.IsNull(i):
				cells[j] = "NULL"
			case v.Type.Kind() == value.String:
				cells[j] = strconv.Quote(string(v.Text(i)))
			case v.Type.Kind() == value.Float64 && math.IsNaN(v.Floats[i]):
				cells[j] = "NaN:" + strconv.FormatUint(math.Float64bits(v.Floats[i]), 16)
			default:
				cells[j] = string(v.Format(nil, i))
			}
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}

// visitSplit also holds each batch to the contracts of a split and of a vector.
func visitSplit(s connect.Split, req connect.ReadRequest, batch *column.Batch, visit func(*vec.Batch)) error {
	b := (*vec.Sealed)(batch).Open()
	for {
		b.Reset()
		if err := s.Read(context.Background(), batch); errors.Is(err, io.EOF) && b.N == 0 {
			return nil
		} else if err != nil {
			return err
		}
		if b.N < 1 || b.N > req.BatchRows || b.Sel != nil {
			panic("a batch of the wrong size")
		}
		for i, v := range b.Cols {
			if v.Type != value.Type(req.Columns[i].Type) || v.Len() != b.N || len(v.Nulls) != 0 && len(v.Nulls) != b.N {
				panic("a column of the wrong type or length")
			}
		}
		visit(b)
	}
}

func visitFile(f format.File, req connect.ReadRequest, position []byte, visit func(*vec.Batch)) error {
	r, err := Format{}.Read(f, req, position)
	if err != nil {
		return err
	}
	return visitReader(r, req, visit)
}

// visitReader closes r.
func visitReader(r connect.Reader, req connect.ReadRequest, visit func(*vec.Batch)) error {
	defer r.Close()
	batch := column.NewBatch(req.Columns)
	for {
		s, err := r.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visitSplit(s, req, batch, visit)
		}
		if err != nil {
			return err
		}
	}
}

func readRows(data []byte, req connect.ReadRequest) (rows []string, err error) {
	err = visitFile(fileOf(data), req, nil, func(b *vec.Batch) { rows = append(rows, textRows(b)...) })
	return rows, err
}

// written returns a file with a row group for each batch.
func written(t fataler, compression string, schema graph.Schema, batches ...*vec.Batch) []byte {
	var out bytes.Buffer
	w, err := Format{}.Write(&out, format.Plain, schema, map[string]string{"compression": compression}, len(batches))
	must(t, err)
	for i, b := range batches {
		must(t, w.Write(context.Background(), i, b))
	}
	must(t, w.Close())
	return out.Bytes()
}

func TestOptions(t *testing.T) {
	var f Format
	must(t, f.CheckRead(map[string]string{"strict": "true"}))
	must(t, f.CheckWrite(map[string]string{"compression": "zstd"}, true))
	wantError(t, f.CheckRead(map[string]string{"strikt": "true"}), `did you mean "strict"`)
	wantError(t, f.CheckRead(map[string]string{"separator": ";"}), `"separator" is not an option for reading Parquet`)
	wantError(t, f.CheckRead(map[string]string{"strict": "yes"}), `"true" or "false"`)
	wantError(t, f.CheckWrite(map[string]string{"comprssion": "zstd"}, false), `did you mean "compression"`)
	wantError(t, f.CheckWrite(map[string]string{"compression": "lzo"}, false), `"snappy", "zstd"`)

	schema := schemaOf(t, "n int64")
	data, req := written(t, "zstd", schema), request(schema)
	req.Options = map[string]string{"compression": "zstd"}
	_, err := readRows(data, req)
	wantError(t, err, `"compression" is not an option for reading Parquet`)
	req.Stored = true
	_, err = readRows(data, req)
	must(t, err)

	zipped := fileOf(data)
	zipped.Compression = format.Gzip
	_, err = f.Read(zipped, req, nil)
	wantError(t, err, "compresses its own pages")
	_, err = f.Write(io.Discard, format.Gzip, schema, nil, 1)
	wantError(t, err, "compresses its own pages")
}

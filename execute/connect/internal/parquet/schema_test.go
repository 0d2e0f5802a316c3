package parquet

import (
	"bytes"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	spec "github.com/parquet-go/parquet-go/format"
)

func mixedFile(t *testing.T) []byte {
	type row struct {
		List  []int32 `parquet:"list,list"`
		Name  string  `parquet:"Name"`
		Point struct{ X, Y float64 }
		Bare  []int32 `parquet:"bare"`
		Upper int32   `parquet:"ID"`
		Lower int32   `parquet:"id"`
		Small uint64  `parquet:"small"`
		Large uint64  `parquet:"large"`
	}
	var out bytes.Buffer
	must(t, library.Write(&out, []row{{List: []int32{1, 2, 3}, Name: "a", Upper: 1, Lower: 2}, {Name: "b", Upper: 3, Lower: 4, Large: math.MaxUint64}}))
	return out.Bytes()
}

func TestNames(t *testing.T) {
	data := mixedFile(t)
	for _, c := range []struct {
		schema, mode, refusal string
		want                  []string
	}{
		{schema: "id int64; name string; ID int64", want: []string{`2 "a" 1`, `4 "b" 3`}},
		{schema: "Name string", mode: "strict", want: []string{`"a"`, `"b"`}},
		{schema: "name string", mode: "strict", refusal: `x.parquet: no column "name": did you mean "Name"?`},
		{schema: "name string", mode: "stored", refusal: `no column "name"`},
		{schema: "Id int64", refusal: `could be the file's "ID" or its "id"`},
		{schema: "name string; Name string", refusal: "could both be"},
		{schema: "quantity int64", refusal: `the file has ["list" "Name"`},
		{schema: "list int64", refusal: "a list or a map"},
		{schema: "bare int64", refusal: "a list or a map"},
		{schema: "Point float64", refusal: `is a struct: declare its fields, as in "Point.X"`},
		{schema: "X float64", refusal: `a struct has it: declare it as "Point.X"`},
		{schema: "point.y float64", want: []string{"0.0", "0.0"}},
		{schema: "Name int64", refusal: "is BYTE_ARRAY (STRING), which cannot be read as int64: declare it as string"},
	} {
		req := request(schemaOf(t, c.schema))
		if req.Stored = c.mode == "stored"; c.mode == "strict" {
			req.Options = map[string]string{"strict": "true"}
		}
		if c.refusal != "" {
			req.Columns = nil // What is declared is checked, even if it is not needed.
			_, err := readRows(data, req)
			wantError(t, err, c.refusal)
			continue
		}
		got, err := readRows(data, req)
		must(t, err)
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: %s", c.schema, diff)
		}
	}
}

func TestOnlyNeededColumnsAreRead(t *testing.T) {
	data := mixedFile(t)
	meta, fields, err := open(fileOf(data))
	must(t, err)
	name := meta.Groups[0].Chunks[fields[1].leaf].Meta
	clear(data[name.start():][:name.Bytes])

	req := request(schemaOf(t, "Name string; id int64"))
	_, err = readRows(data, req)
	wantError(t, err, `x.parquet, column "Name": the file is damaged`)
	for skip, want := range map[int][]string{1: {"2", "4"}, 2: {"", ""}} {
		req.Columns = req.Schema[skip:]
		got, err := readRows(data, req)
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestInfer(t *testing.T) {
	wide := func(scale int, digits string) []byte {
		return foreign(t, library.Decimal(scale, 38, library.FixedLenByteArrayType(16)), []any{fixed(16, digits)})
	}
	for _, c := range []struct {
		data []byte
		want string
	}{
		{mixedFile(t), "Name string, Point.X float64, Point.Y float64, ID int64, id int64, small int64, large string"},
		{wide(2, "-999999999999999999"), "c decimal(18,2)"},
		{wide(2, "1000000000000000000"), "c string"},
		{wide(20, "1"), "c string"},
		{handmade(t, converted(spec.FixedLenByteArray, 12, deprecated.Interval), 0, 0), ""},
	} {
		got, err := Format{}.Infer(fileOf(c.data), nil)
		must(t, err)
		if got.Schema.String() != c.want {
			t.Errorf("inferred %q, want %q", got.Schema, c.want)
		}
	}
}

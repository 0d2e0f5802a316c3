package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const twoTo64 = "18446744073709551616"

func wideNode(scale int) library.Node {
	return library.Decimal(scale, 38, library.FixedLenByteArrayType(16))
}

func TestMisfitSuggestsAWideTypeOnlyIfThatCuresIt(t *testing.T) {
	const lead = "declare a type that holds it"
	for _, c := range []struct {
		node    library.Node
		stored  any
		as, fix string
	}{
		{wideNode(2), fixed(16, twoTo64), "decimal(18,2)", lead + ", such as decimal(38,2), or string"},
		{wideNode(2), fixed(16, "12345"), "decimal(4,2)", lead + ", or string"},
		{wideNode(20), fixed(16, "1"), "decimal(18,2)", lead + ", such as decimal(38,20), or string"},
		{wideNode(0), fixed(16, strings.Repeat("9", 38)), "decimal(38,2)", lead + ", such as decimal(38,0), or string"},
		{library.Decimal(1, 21, library.FixedLenByteArrayType(9)), fixed(9, twoTo64), "int64", lead + ", such as decimal(21,1), or string"},
		{library.Decimal(0, 76, library.ByteArrayType), fixed(20, twoTo64+twoTo64).ByteArray(), "decimal(38,0)", lead + ", or string"},
		{library.Int(64), int64(math.MaxInt64), "decimal(18,2)", lead + ", such as decimal(38,2)"},
		{library.Uint(64), int64(-1), "int64", lead + ", such as decimal(38,0), or string"},
		{library.Uint(64), int64(-1), "float64", "declare it as decimal(20,0), and CAST it in a later step"},
	} {
		_, err := readRows(foreign(t, c.node, []any{c.stored}), request(schemaOf(t, "c "+c.as)))
		misfit, ok := errors.AsType[*connect.RowError](err)
		if !ok || misfit.Fix != c.fix {
			t.Errorf("%s as %s: got %v, want the fix %q", c.node.Type(), c.as, err, c.fix)
		}
	}
	_, err := readRows(foreign(t, wideNode(2), []any{fixed(16, "1")}), request(schemaOf(t, "c date")))
	wantError(t, err, "declare it as decimal(38,2), and CAST")
}

func TestWideMisfitsAreSetAsideAmongNulls(t *testing.T) {
	stored := []any{fixed(16, "-"+twoTo64), nil, fixed(16, twoTo64+"00"), fixed(16, "7"), fixed(16, twoTo64+"00"), nil}
	for _, node := range []library.Node{wideNode(1), library.Encoded(wideNode(1), &library.RLEDictionary)} {
		req := request(schemaOf(t, "c decimal(21,2)"))
		var rejected []string
		req.Reject = func(e *connect.RowError) error {
			rejected = append(rejected, e.Place)
			return nil
		}
		rows, err := readRows(foreign(t, library.Optional(node), stored), req)
		must(t, err)
		want := [][]string{{"-1844674407370955161.60", "NULL", "0.70", "NULL"}, {"x.parquet, row 3", "x.parquet, row 5"}}
		if diff := cmp.Diff(want, [][]string{rows, rejected}); diff != "" {
			t.Error(diff)
		}
	}
}

// wideGroups returns our own file of a decimal(38,0), with a row group for each list of numbers.
func wideGroups(t *testing.T, groups ...[]string) []byte {
	schema := schemaOf(t, "c decimal(38,0)")
	var batches []*vec.Batch
	for _, texts := range groups {
		var rows [][]value.Scalar
		for _, text := range texts {
			rows = append(rows, []value.Scalar{wideScalar(t, text)})
		}
		batches = append(batches, batchOf(schema, rows...))
	}
	return written(t, "none", schema, batches...)
}

func wideScalar(t *testing.T, text string) value.Scalar {
	s, err := value.Parse([]byte(text), value.DecimalOf(38, 0))
	must(t, err)
	return s
}

func TestTheLibraryReadsOurWideDecimals(t *testing.T) {
	texts := []string{"1", "-" + twoTo64, strings.Repeat("9", 38), "-1"}
	data := wideGroups(t, texts)
	f, err := library.OpenFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	chunk := f.RowGroups()[0].ColumnChunks()[0].(*library.FileColumnChunk)
	least, most, _ := chunk.Bounds()
	got := []string{fmt.Sprint(chunk.Type(), chunk.Type().Kind()), string(least.ByteArray()), string(most.ByteArray())}
	want := []string{"DECIMAL(38,0) FIXED_LEN_BYTE_ARRAY", string(fixed(16, texts[1]).ByteArray()), string(fixed(16, texts[2]).ByteArray())}

	rows, reader := make([]library.Row, len(texts)), f.RowGroups()[0].Rows()
	defer reader.Close()
	n, _ := reader.ReadRows(rows) // Rows that are missing show below.
	for _, row := range rows[:n] {
		got = append(got, string(row[0].ByteArray()))
	}
	for _, text := range texts {
		want = append(want, string(fixed(16, text).ByteArray()))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOurOwnWideDecimalsAreSkippedByTheirBounds(t *testing.T) {
	data := wideGroups(t, []string{"-" + twoTo64, "-2"}, []string{"1", "-1"}, []string{twoTo64, "2"})
	req := request(schemaOf(t, "c decimal(38,0)"))
	for _, text := range []string{"-" + twoTo64, "-1", "1", twoTo64} {
		sought := wideScalar(t, text)
		got := scanAsRead(t, data, req, between{column: req.Columns[0], least: sought, most: sought})
		if len(got.rows) != 1 || got.splits != 1 {
			t.Errorf("seeking %s: got the rows %q in %d splits, want one in one", text, got.rows, got.splits)
		}
	}
	all, err := Format{}.Statistics(fileOf(data), req)
	must(t, err)
	if c := all.Columns["c"]; c.Min != wideScalar(t, "-"+twoTo64) || c.Max != wideScalar(t, twoTo64) {
		t.Errorf("the file's bounds are %+v", c)
	}
}

func TestEngineIsToldWhichWideValuesToCheck(t *testing.T) {
	data := wideGroups(t, []string{"-1", twoTo64})
	for as, unproved := range map[string]bool{
		"decimal(38,0)": false, "decimal(20,0)": false, "decimal(38,18)": false,
		"decimal(19,0)": true, "decimal(38,19)": true, "int64": true,
	} {
		described, err := Format{}.Describe(fileOf(data), request(schemaOf(t, "c "+as)))
		must(t, err)
		want := []direct.Field{{Name: "c", Column: "c", Kind: direct.Decimal, Precision: 38, Unproved: unproved}}
		if diff := cmp.Diff(want, described.Fields); diff != "" {
			t.Errorf("as %s: %s", as, diff)
		}
	}

	// Both bounds fit, and the value between them has a digit too many.
	finer := foreign(t, wideNode(2), []any{fixed(16, "10"), fixed(16, "15"), fixed(16, "20")})
	described, err := Format{}.Describe(fileOf(finer), request(schemaOf(t, "c decimal(38,1)")))
	must(t, err)
	if !described.Fields[0].Unproved {
		t.Error("a column of a greater scale is said to fit")
	}
}

package parquet

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"
	spec "github.com/parquet-go/parquet-go/format"
)

func TestFieldsOfStructs(t *testing.T) {
	type place struct {
		City *string `parquet:"city,dict"`
	}
	type user struct {
		ID   int64   `parquet:"id"`
		Age  *int64  `parquet:"age"`
		Tags []int64 `parquet:"tags,list"`
		Home *place  `parquet:"home"`
	}
	type row struct {
		User *user `parquet:"user"`
		Age  int64 `parquet:"user.age"`
	}
	some := []row{{Age: 1}, {User: &user{ID: 7}}, {User: &user{Home: &place{}}}, {User: &user{Age: new(int64(9)),
		Home: &place{new("Oslo")}}}}
	for _, version := range []int{1, 2} {
		var out bytes.Buffer
		must(t, library.Write(&out, some, library.DataPageVersion(version)))
		got, err := readRows(out.Bytes(), request(schemaOf(t, "user.id int64; user.home.city string; user.age int64")))
		must(t, err)
		if diff := cmp.Diff([]string{"NULL NULL 1", "7 NULL 0", "0 NULL 0", `0 "Oslo" 0`}, got); diff != "" {
			t.Errorf("pages of version %d: %s", version, diff)
		}
		inferred, err := Format{}.Infer(fileOf(out.Bytes()), nil)
		must(t, err)
		if want := "user.id int64, user.home.city string, user.age int64"; inferred.Schema.String() != want {
			t.Errorf("inferred %s, want %s", inferred.Schema, want)
		}
	}
}

func TestAColumnOfNullsHasAnyType(t *testing.T) {
	node, req := library.Optional(library.Int(32)), request(schemaOf(t, "c string"))
	if got := outcome(t, foreign(t, node, []any{nil, nil}), req); got != "NULL, NULL" {
		t.Errorf("got %s", got)
	}
	if got := outcome(t, foreign(t, node, nil), req); got != "" {
		t.Errorf("with no rows, got %s", got)
	}
	_, err := readRows(foreign(t, node, []any{nil, int32(1)}), req)
	wantError(t, err, "cannot be read as string")
}

func TestZone(t *testing.T) {
	local := library.TimestampAdjusted(library.Microsecond, false)
	at := func(text string) int64 {
		wall, err := time.Parse(time.DateTime, text)
		must(t, err)
		return wall.UnixMicro()
	}
	for _, c := range []struct {
		node            library.Node
		stored          any
		ambiguous, want string
	}{
		{local, at("2026-07-01 23:30:00"), "", "2026-07-01T21:30:00Z"},
		{library.Timestamp(library.Microsecond), at("2026-07-01 23:30:00"), "", "2026-07-01T23:30:00Z"},
		{library.Date(), int32(1), "", "1970-01-01T23:00:00Z"},
		{local, at("2025-10-26 02:30:00"), "", "!a time that came twice in the option's zone"},
		{local, at("2025-10-26 02:30:00"), "earlier", "2025-10-26T00:30:00Z"},
		{local, at("2025-10-26 02:30:00"), "later", "2025-10-26T01:30:00Z"},
		{local, at("2025-03-30 02:30:00"), "later", "!a time that the clocks skipped in the option's zone"},
	} {
		req := request(schemaOf(t, "c timestamp"))
		req.Options = map[string]string{"zone": "Europe/Berlin"}
		if c.ambiguous != "" {
			req.Options["ambiguous_time"] = c.ambiguous
		}
		if got := outcome(t, foreign(t, c.node, []any{c.stored}), req); got != c.want {
			t.Errorf("%v, %q: got %s, want %s", c.stored, c.ambiguous, got, c.want)
		}
	}
}

func TestAChunkWhoseSizeLeavesOutAHeader(t *testing.T) {
	dictionary := storedPage(t, dictionaryHeader(1), "\x07\x00\x00\x00")
	whole := handmade(t, bare(spec.Int32), spec.Uncompressed, 2, dictionary, storedPage(t, dataHeader(2, spec.RLEDictionary),
		"\x01\x04\x00"))
	meta, _, err := open(fileOf(whole))
	must(t, err)
	chunk := meta.Groups[0].Chunks[0].Meta
	pages := whole[:chunk.start()+chunk.Bytes]
	chunk.Bytes -= int64(len(dictionary) - 4)
	for writer, want := range map[string]string{
		"parquet-mr": "7, 7", "parquet-mr version 1.2.8": "7, 7", "parquet-mr version 1.13.1": "damaged",
	} {
		meta.Writer = writer
		end, err := appendThrift(nil, meta)
		must(t, err)
		rows, err := readRows(append(bytes.Clone(pages), trailed(end)...), request(schemaOf(t, "c int64")))
		if want == "damaged" {
			wantError(t, err, want)
		} else if got := strings.Join(rows, ", "); got != want {
			t.Errorf("%s: got %s and %v", writer, got, err)
		}
	}
}

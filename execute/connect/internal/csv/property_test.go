package csv

import (
	stdcsv "encoding/csv"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
)

func TestRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		separator := rapid.SampledFrom([]string{",", ";", "tab", " ", "="}).Draw(t, "separator")
		header, bom := strconv.FormatBool(rapid.Bool().Draw(t, "header")), strconv.FormatBool(rapid.Bool().Draw(t, "bom"))
		texttest.RoundTrip(t, Format{},
			map[string]string{"separator": separator, "header": header, "bom": bom},
			map[string]string{"separator": separator, "header": header})
	})
}

func optionSets() []string {
	return []string{
		"", "strict=true", "quotes=false", "space_after_separator=skip", "blank_rows=keep total_row=skip", "header=false",
		"decimal_mark=, date_order=mdy century_start=1950 zone=Europe/Paris epoch_unit=s",
		`escape=\ currency=é`, "footer_lines=2 repeated_header=skip",
	}
}

func schemas() []string {
	return []string{"k; v", "k; v int64", "k", "v float64; k decimal(6,2)", "k date; v timestamp", "k bool; v"}
}

func checkAnyText(t texttest.Failer, data, schema, options string, chunk int) {
	texttest.Steady(t, Format{}, data, texttest.Request(texttest.Schema(schema), texttest.Options(options)), chunk, 3*chunk)
	texttest.Inferred(t, Format{}, data, texttest.Options(options))
}

func TestAnyTextReadsTheSameInAnyChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := []string{"a,1\n", "a,1\r\n", "1", ",", "\n", "\r", "\r\n", " ", "Total,1", "1.5", "\xff", "é", "k,v\n", "a,1,\n"}
		if rapid.Bool().Draw(t, "quotes") {
			pieces = append(pieces, `"`, `""`, `"a",`, "\"\n,\",2\n", `, "`, `\`)
		}
		data := rapid.SampledFrom([]string{"k,v\n", "k,v\r\n", "k\n", "k, v\r"}).Draw(t, "header") + texttest.Pieces(60, pieces...).Draw(t, "body")
		checkAnyText(t, data, rapid.SampledFrom(schemas()).Draw(t, "schema"), rapid.SampledFrom(optionSets()).Draw(t, "options"), rapid.IntRange(1, 20).Draw(t, "chunk"))
	})
}

// checkAgainstLibrary compares with encoding/csv, on text that it accepts and does not change.
func checkAgainstLibrary(t texttest.Failer, body string) {
	data := "k,v\n" + body
	want, err := stdcsv.NewReader(strings.NewReader(data)).ReadAll()
	if err != nil || !utf8.ValidString(body) || strings.ContainsAny(body, "\r"+texttest.Null) {
		return
	}
	got := texttest.Read(Format{}, texttest.File(data), texttest.Request(texttest.Schema("k; v"), texttest.Options("strict=true")), texttest.Plan{})
	for _, row := range got.Rows {
		row[0], row[1] = strings.TrimPrefix(row[0], texttest.Null), strings.TrimPrefix(row[1], texttest.Null)
	}
	if diff := cmp.Diff(want, append([][]string{{"k", "v"}}, got.Rows...)); diff != "" {
		t.Fatalf("%q: %s (-library +ours):\n%s", data, got.Err, diff)
	}
}

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var body strings.Builder
		w := stdcsv.NewWriter(&body)
		cell := texttest.Pieces(5, "a", "long enough to cross a word", `"`, ",", "\n", " ")
		if err := w.WriteAll(rapid.SliceOf(rapid.SliceOfN(cell, 2, 2)).Draw(t, "rows")); err != nil {
			t.Fatal(err)
		}
		checkAgainstLibrary(t, body.String())
	})
}

func FuzzRead(f *testing.F) {
	for i, seed := range []string{
		"k,v\na,1\n\"b\"\"\r\n\",2\r\n,\nTotal,3",
		"Title\n\n K ; V \n1.234,5;(12,5)\n1 000;1e3\n",
		"k, v\n13/04/26, \"4 Mar 2026 1:02:03.5 PM +01:00\"\n2026-01-31,1700000000\n",
		"sep=|\nk|v\nyes|\xe9\n",
		inUTF16("\ufeffk\tv\r\n😀\t1\r\n", 0),
	} {
		for j := range optionSets() {
			f.Add(seed, uint8(i+j), uint8(j), uint8(i))
		}
	}
	f.Fuzz(func(t *testing.T, data string, schema, options, chunk uint8) {
		checkAnyText(t, data, schemas()[int(schema)%len(schemas())], optionSets()[int(options)%len(optionSets())], 1+int(chunk)+len(data)/8)
		checkAgainstLibrary(t, data)
	})
}

func BenchmarkRead(b *testing.B) {
	rows := texttest.GroupBy(1_000_000)
	data, err := texttest.Write(Format{}, format.Plain, nil, rows)
	if err != nil {
		b.Fatal(err)
	}
	quoted := `"` + strings.TrimSuffix(strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(data), `"`)
	crlf := strings.ReplaceAll(data, "\n", "\r\n")
	b.Run("two columns", func(b *testing.B) { texttest.BenchRead(b, Format{}, data, rows, 0, 6) })
	b.Run("all columns", func(b *testing.B) { texttest.BenchRead(b, Format{}, data, rows, 0, 1, 2, 3, 4, 5, 6, 7, 8) })
	b.Run("CRLF", func(b *testing.B) { texttest.BenchRead(b, Format{}, crlf, rows, 0, 6) })
	b.Run("quoted", func(b *testing.B) { texttest.BenchRead(b, Format{}, quoted, rows, 0, 6) })
}

func BenchmarkWrite(b *testing.B) {
	rows := texttest.GroupBy(200_000)
	for _, c := range []format.Compression{format.Plain, format.Gzip, format.Zstd} {
		b.Run("csv."+string(c), func(b *testing.B) { texttest.BenchWrite(b, Format{}, c, rows) })
	}
}

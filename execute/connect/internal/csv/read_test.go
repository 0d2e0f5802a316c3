package csv

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
)

type readCase = texttest.Case

const kv = "k; v int64"

func rows(lines ...string) []string { return lines }

func TestCleanInOtherForms(t *testing.T) {
	var cases []readCase
	for name, file := range map[string]string{
		"clean":              "k,v\nZoë,1\nb,2\n",
		"no last line end":   "k,v\nZoë,1\nb,2",
		"CRLF":               "k,v\r\nZoë,1\r\nb,2\r\n",
		"CR":                 "k,v\rZoë,1\rb,2\r",
		"mixed line ends":    "k,v\nZoë,1\r\nb,2\r",
		"BOM":                "\ufeffk,v\nZoë,1\nb,2\n",
		"semicolons":         "k;v\nZoë;1\nb;2\n",
		"tabs":               "k\tv\nZoë\t1\nb\t2\n",
		"bars":               "k|v\nZoë|1\nb|2\n",
		"sep line":           "sep=^\nk^v\nZoë^1\nb^2\n",
		"all quoted":         "\"k\",\"v\"\n\"Zoë\",\"1\"\n\"b\" ,\"2\"\n",
		"title":              "Sales, \"2026\n\nAs of;today\nk,v\nZoë,1\nb,2\n",
		"header case":        " K , V \nZoë,1\nb,2\n",
		"blank rows":         "k,v\n\nZoë,1\n,\n  \n,,,\nb,2\n\n\n",
		"blank row of width": "k,v\nZoë,1\n,\nb,2\n",
		"other columns":      "x,v,,k\n0,1,,Zoë\n0,2,,b\n",
		"trailing separator": "k,v,\nZoë,1,\nb,2,\n",
		"padded":             "v, k\n1, \"Zoë\"\n2,   b\n",
		"padded in part":     "v, k\n1,\"Zoë\"\n2, b\n",
		"Windows-1252":       "k,v\nZo\xeb,1\nb,2\n",
		"UTF-16LE":           inUTF16("\ufeffk\tv\r\nZoë\t1\r\nb\t2\r\n", 0),
		"UTF-16BE":           inUTF16("\ufeffk,v\nZoë,1\nb,2", 1),
		"UTF-16 with no BOM": inUTF16("k,v\nZoë,1\nb,2\n", 0),
	} {
		cases = append(cases, readCase{Name: name, Schema: kv, File: file, Want: rows("Zoë|1", "b|2")})
	}
	texttest.Run(t, Format{}, cases)
}

// inUTF16 puts the low byte of each unit at the given place.
func inUTF16(text string, low int) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		var pair [2]byte
		pair[low], pair[1-low] = byte(unit), byte(unit>>8)
		out = append(out, pair[:]...)
	}
	return string(out)
}

func TestCellsAndRows(t *testing.T) {
	texttest.Run(t, Format{}, []readCase{
		{Name: "empty and NULL", Schema: kv, File: "k,v\n,7\n\"\",\"\"\nNA,NA\n", Want: rows("∅|7", "|∅", "NA|∅")},
		{Name: "text as written", Schema: "k; v", File: "k,v\n042, b \n5\" pipe,x\"\"y\n", Want: rows("042| b ", `5" pipe|x""y`)},
		{Name: "quotes", Schema: kv, File: "k,v\n\"p\r\n2,\"\"q\"\"\r\",1\n\"\"\"\",3\n", Want: rows("p\r\n2,\"q\"\r|1", `"|3`)},
		{Name: "quotes off", Schema: kv, Options: "quotes=false", File: "k,v\n\"a,1\n\"\",2\n", Want: rows(`"a|1`, `""|2`)},
		{Name: "text nulls", Schema: kv, Options: `text_nulls=\N,-`, File: "k,v\n\\N,1\n\"\\N\",2\n-,3\n", Want: rows("∅|1", `\N|2`, "∅|3")},
		{Name: "numeric nulls", Schema: kv, Options: "nulls=-999", File: "k,v\n-999,-999\nb,-99\n", Want: rows("-999|∅", "b|-99")},
		{Name: "header only", Schema: kv, File: "k,v"},
		{Name: "no header", Schema: kv, Options: "header=false", File: "a;1\nb;2\n", Want: rows("a|1", "b|2")},
		{Name: "no header, below a title", Schema: kv, Options: "header=false header_line=2", File: "T\na,1\n", Want: rows("a|1")},
		{Name: "exact names first", Schema: "a; A; B", File: "A,b,a\n1,2,3\n", Want: rows("3|1|2")},
		{Name: "accents in names", Schema: "café", File: "CAFE\u0301\nx\n", Want: rows("x")},
		{Name: "a space in a name is no padding", Schema: "a, b; v", File: "\"a, b\",\"v\"\nx, y\n", Want: rows("x| y")},
		{Name: "padding kept", Schema: "k; v", Options: "space_after_separator=keep", File: "k, v\na, b\n", Want: rows("a| b")},
		{Name: "blank rows kept", Schema: kv, Options: "blank_rows=keep", File: "k,v\n,\n", Want: rows("∅|∅")},
		{Name: "Shift JIS", Schema: "k", Options: "encoding=shift_jis", File: "k\n\x93\xfa\x96\x7b\n", Want: rows("日本")},
		{Name: "surrogate pair", Schema: "k", File: inUTF16("\ufeffk\n😀\ufffd", 0), Want: rows("😀\ufffd")},
		{Name: "strict, one column", Schema: "v int64", Options: "strict=true", File: "v\n1\n\n2\n", Want: rows("1", "∅", "2")},
		{Name: "strict with options", Schema: "k; v float64", Options: "strict=true separator=; decimal_mark=, header_line=2", File: "T\nk;v\na;1.234,5\n", Want: rows("a|1234.5")},
		{Name: "total skipped", Schema: kv, Options: "total_row=skip", File: "k,v\nTotal,1\nb,2\nTotal,3\n,\n\n", Want: rows("Total|1", "b|2")},
		{Name: "total kept", Schema: kv, Options: "total_row=keep", File: "k,v\nTotal,3\n", Want: rows("Total|3")},
		{Name: "a firm called Total", Schema: "k; c; v int64", File: "k,c,v\nTotal,France,3\n", Want: rows("Total|France|3")},
	})
}

func TestBadRows(t *testing.T) {
	texttest.Run(t, Format{}, []readCase{
		{Name: "not a number", Schema: kv, File: "k,v\na,1\nb,twelve\nc,3\n", Want: rows("a|1", "c|3"), Fails: `src, line 3, column "v": not an int64: "twelve"`},
		{Name: "lines are physical", Schema: kv, File: "T\r\n\r\nk,v\r\"a\nb\r\nc\",1\n\nd,x\n", Want: rows("a\nb\r\nc|1"), Fails: "line 8,"},
		{Name: "too few", Schema: "k", File: "k,v\na\nb,2\n", Want: rows("b"), Fails: "line 2: 1 cell where the file has 2 columns"},
		{Name: "too many", Schema: kv, File: "k,v\na,1,2\n", Fails: "line 2: 3 cells"},
		{Name: "two wrongs", Schema: "k; v", File: "k,v\na\nb\nc,d\n", Want: rows("c|d"), Fails: "line 2: 1 cell"},
		{Name: "text after a quote", Schema: kv, File: "k,v\n\"Big\" John,1\nb,2\n", Want: rows("b|2"), Fails: "line 2: text follows a closing quote"},
		{Name: "never closed", Schema: kv, File: "k,v\na,1\n\"b,2\nc,3\n", Fails: "line 3: a quote is not closed"},
		{Name: "closed by another row", Schema: kv, File: "k,v\n\"a,1\nb,2\n\"c\",3\nd,4\n", Fails: "line 2: a quote is not closed"},
		{Name: "total", Schema: kv, File: "k,v\na,1\nTotal:,1\n,\n\n", Want: rows("a|1"), Fails: "option total_row"},
		{Name: "mixed encodings", Schema: "k", File: "k\nZoë\nZo\xeb\n", Want: rows("Zoë"), Fails: "line 3: bytes that are not text"},
		{Name: "half a pair", Schema: "k", File: inUTF16("\ufeffk\na\n", 0) + "\x00\xd8", Want: rows("a"), Fails: "option encoding"},
		{Name: "Cyrillic is not guessed", Schema: "k", File: "k\n\xcc\xee\xf1\xea\xe2\xe0\n", Fails: "option encoding"},
		{Name: "not Shift JIS", Schema: "k", Options: "encoding=shift_jis", File: "k\n\x93\n", Fails: "option encoding"},
	})
}

func TestBadFiles(t *testing.T) {
	texttest.Run(t, Format{}, []readCase{
		{Name: "empty", Schema: kv, Fails: "src: the file is empty"},
		{Name: "missing column", Schema: kv, File: "Title\nk,w\na,1\n", Fails: `line 2: the header has no column "v": "k,w"`},
		{Name: "column twice", Schema: kv, File: "k,v,v\na,1,2\n", Fails: `"v" more than once`},
		{Name: "header among data", Schema: "name", File: "who\nAnn\nBo\nName\nCy\n", Fails: "option header_line"},
		{Name: "header line beyond the end", Schema: kv, Options: "header_line=9", File: "k,v\n", Fails: "line 9"},
		{Name: "workbook", Schema: kv, File: "PK\x03\x04....", Fails: "workbook"},
		{Name: "UTF-32", Schema: kv, File: "\xff\xfe\x00\x00k\x00\x00\x00", Fails: "UTF-32"},
		{Name: "strict separator", Schema: kv, Options: "strict=true", File: "k;v\na;1\n", Fails: "no column"},
		{Name: "strict title", Schema: kv, Options: "strict=true", File: "T\nk,v\na,1\n", Fails: "no column"},
		{Name: "strict case", Schema: kv, Options: "strict=true", File: "K,v\na,1\n", Fails: `no column "k"`},
		{Name: "strict blank", Schema: kv, Options: "strict=true", File: "k,v\n\n", Fails: "option blank_rows"},
		{Name: "strict encoding", Schema: kv, Options: "strict=true", File: "k,v\n\xeb,1\n", Fails: "option encoding"},
		{Name: "strict spaces", Schema: kv, Options: "strict=true", File: "k,v\na, 1\n", Fails: "not an int64"},
		{Name: "unknown option", Schema: kv, Options: "separatr=;", Fails: `did you mean "separator"?`},
		{Name: "bad separator", Schema: kv, Options: "separator=.", Fails: `the option separator is "."`},
		{Name: "bad flag", Schema: kv, Options: "strict=yes", Fails: `it must be "true" or "false"`},
		{Name: "bad encoding", Schema: kv, Options: "encoding=klingon", Fails: "the option encoding"},
		{Name: "bad zone", Schema: kv, Options: "zone=Local", Fails: "the option zone"},
	})
}

func TestGuesses(t *testing.T) {
	const float, whole, date = "k; v float64", kv, "k; v date"
	file := func(separator string, cells ...string) string {
		return "k" + separator + "v\na" + separator + `"` + strings.Join(cells, "\"\na"+separator+`"`) + "\"\n"
	}
	texttest.Run(t, Format{}, []readCase{
		{Name: "decimal commas", Schema: float, File: file(";", "1,234", "1.234", "1,5"), Want: rows("a|1.234", "a|1234.0", "a|1.5")},
		{Name: "decimal points", Schema: float, File: file(";", "1,234", "1.234", "1.5"), Want: rows("a|1234.0", "a|1.234", "a|1.5")},
		{Name: "a point among commas", Schema: float, File: file(",", "1.234"), Want: rows("a|1.234")},
		{Name: "a point among semicolons", Schema: float, File: file(";", "1.234"), Fails: "option decimal_mark"},
		{Name: "a comma alone", Schema: float, File: file(",", "1,234"), Fails: "option decimal_mark"},
		{Name: "a whole number with a comma", Schema: whole, File: file(",", "1,234"), Fails: "option decimal_mark"},
		{Name: "a whole number with a point", Schema: whole, File: file(",", "1.000"), Fails: "option decimal_mark"},
		{Name: "millions settle it", Schema: whole, File: file(",", "1,234", "1,234,567"), Want: rows("a|1234", "a|1234567")},
		{Name: "another column settles it", Schema: "k float64; v int64", File: "k;v\n0,5;1.234\n", Want: rows("0.5|1234")},
		{Name: "text settles nothing", Schema: whole, File: "k;v\n0,5;1.234\n", Fails: "option decimal_mark"},
		{Name: "a stray comma multiplies nothing", Schema: float, File: file(",", "1.234", "1,5"), Want: rows("a|1.5"), Fails: "option decimal_mark"},
		{Name: "both marks", Schema: float, File: file(";", "1,5", "2,5", "1.5", "1,234"), Want: rows("a|1.5", "a|2.5"), Fails: `line 4, column "v": the decimal mark is not`},
		{Name: "the option settles it", Schema: float, Options: "decimal_mark=,", File: file(",", "1.234"), Want: rows("a|1234.0")},
		{Name: "either order", Schema: date, File: file(",", "03/04/2026"), Fails: `"03/04/2026"; set the option date_order`},
		{Name: "day first", Schema: date, File: file(",", "03/04/2026", "13/04/2026"), Want: rows("a|2026-04-03", "a|2026-04-13")},
		{Name: "month first", Schema: date, File: file(",", "3/4/2026", "4/13/2026"), Want: rows("a|2026-03-04", "a|2026-04-13")},
		{Name: "both orders", Schema: date, File: file(",", "13/4/2026", "14/4/2026", "3/4/2026", "4/13/2026"), Want: rows("a|2026-04-13", "a|2026-04-14"), Fails: "line 4"},
	})
}

// What lies beyond the head settles nothing, and may not contradict it.
func TestBeyondTheHead(t *testing.T) {
	for _, c := range []struct{ name, schema, early, late, fails string }{
		{"mark", "k; v float64", "a;1.5", "a;1,5", "decimal_mark"},
		{"unsettled mark", "k; v float64", "a;1", "a;1,234", "decimal_mark"},
		{"order", "k; v date", "a;13/1/2026", "a;1/13/2026", "date_order"},
		{"unsettled order", "k; v date", "a;1/1/2026", "a;1/2/2026", "date_order"},
		{"UTF-8", "k; v", "é;a", "\xe9;a", "encoding"},
		{"Windows-1252", "k; v", "\xe9;a", "é;a", "encoding"},
	} {
		t.Run(c.name, func(t *testing.T) {
			const early = 12_000
			file := "x;k;v\n" + strings.Repeat(strings.Repeat("x", 100)+";"+c.early+"\n", early) + ";" + c.late + "\n"
			req := texttest.WithChunks(texttest.Request(texttest.Schema(c.schema), nil), 600_000)
			got := texttest.Read(Format{}, texttest.File(file), req, texttest.Plan{Reopen: true})
			if len(got.Rows) != early || len(got.Aside) != 1 || got.Aside[0].Place != "src, line 12002" || !strings.Contains(got.Aside[0].Fix, c.fails) {
				t.Errorf("got %d rows, the error %q and the bad rows %+v", len(got.Rows), got.Err, got.Aside)
			}
		})
	}
}

package csv

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
)

func TestFooters(t *testing.T) {
	const paid = "k; c; v int64"
	texttest.Run(t, Format{}, []readCase{
		{Name: "with a currency", Schema: paid, File: "k,c,v\na,EUR,1\nTotal,EUR,1\n", Want: rows("a|EUR|1"),
			Fails: "line 3: the last row looks like"},
		{Name: "for each currency", Schema: paid, Options: "total_row=skip", File: "k,c,v\na,€,1\nTotal,€,1\nTotal,US$,0\n",
			Want: rows("a|€|1")},
		{Name: "where no text belongs", Schema: "k date; c; v int64", Options: "total_row=skip", File: "k,c,v\nTotal,all shops,1\n"},
		{Name: "a note follows", Schema: kv, File: "k,v\na,1\nTotal,1\n\nMade by us,\n", Want: rows("a|1"), Fails: `footer_lines to "3"`},
		{Name: "a note follows one that is skipped", Schema: kv, Options: "total_row=skip",
			File: "k,v\nTotal,1\nMade by us,\n", Fails: "looks like a note"},
		{Name: "a note of two cells follows", Schema: kv, File: "k,v\nTotal,1\nPrinted by,Bo\n", Fails: "looks like a total"},
		{Name: "a slip in the last row", Schema: kv, File: "k,v\n4,n/b\n", Fails: `"n/b"; mend the cell`},
		{Name: "left out", Schema: kv, Options: "footer_lines=3", File: "k,v\ra,1\rSumme,1\r\r\"Made by\r,\r\r", Want: rows("a|1")},
		{Name: "all left out", Schema: kv, Options: "footer_lines=1", File: "k,v\nSumme,0"},
		{Name: "too few to leave out", Schema: kv, Options: "footer_lines=2", File: "k,v\nSumme,0", Fails: "fewer lines"},
		{Name: "the header again", Schema: "k; v", File: "k,v\r\na,1\r\n\ufeffk,v\r\nb,2", Want: rows("a|1", "b|2"),
			Fails: "line 3: the header comes"},
		{Name: "the header skipped", Schema: kv, Options: "repeated_header=skip", File: "k,v,\na,1\nk,v,\nb,2", Want: rows("a|1", "b|2")},
		{Name: "one column's name as a value", Schema: "k", File: "k\nk\n", Want: rows("k")},
	})
}

func TestOnlyTheLastRowsAreCheckedInUnusedColumns(t *testing.T) {
	req := texttest.Request(texttest.Schema("day date; v int64"), nil)
	req.Columns = req.Schema[1:]
	for after, fails := range map[int]bool{0: true, 4: true, 5: false} {
		file := "day,v\n" + strings.Repeat("2026-01-01,1\n", 20) + "Summe,20\n\n" + strings.Repeat("2026-01-01,1\n", after)
		for size := 1; size < len(file)+2; size++ {
			got := texttest.Read(Format{}, texttest.File(file), texttest.WithChunks(req, size), texttest.Plan{Reopen: true, NoneAside: true})
			if strings.Contains(got.Err, `line 22, column "day": not a date`) != fails {
				t.Fatalf("%d rows after it, in chunks of %d: got %q", after, size, got.Err)
			}
		}
	}
}

func TestOtherWritersHabits(t *testing.T) {
	const amounts = "k; v decimal(9,2)"
	texttest.Run(t, Format{}, []readCase{
		{Name: "a separator ends the header", Schema: kv, File: "k,v,\na,1\nb,\n", Want: rows("a|1", "b|∅")},
		{Name: "a separator ends the rows", Schema: kv, File: "k,v\na,1,\n\"b\",2,\nc,d,3\n", Want: rows("a|1", "b|2"),
			Fails: "line 4: it has text after"},
		{Name: "and there is no header", Schema: kv, Options: "header=false", File: "a|1|\nb|2|\n", Want: rows("a|1", "b|2")},
		{Name: "a separator in one row", Schema: "k; v; note", File: "k,v,note\nLi, Bo,1,\nAl,2,\n", Want: rows("Al|2|∅"),
			Fails: "line 2: 4 cells"},
		{Name: "escapes", Schema: "k; v", Options: `escape=\`, File: "k,v\n" + `"a\",\\","\n""` + "\n" + `\"` + "\"\n" + `c:\\d,""`,
			Want: rows(`a",\|\n"`+"\n\"", `c:\\d|`)},
		{Name: "escapes, unannounced", Schema: "k; v", File: "k,v\n" + `"5\" nail",1`, Fails: `set the option escape to "\\"`},
		{Name: "a sign", Schema: amounts, Options: "currency=$", File: "k;v\na;$1,200.50\nb;-$5\nc;($ 6)\nd;$-7\ne;8\nf;€9\n",
			Want: rows("a|1200.50", "b|-5.00", "c|-6.00", "d|-7.00", "e|8.00"), Fails: "line 7"},
		{Name: "a code", Schema: "k; v float64", Options: "currency=EUR", File: "k;v\na;1,5\u00a0EUR\nb;EUR\n",
			Want: rows("a|1.5"), Fails: "line 3"},
		{Name: "words joined otherwise", Schema: "paid_at; id", File: "ID,Paid At\n1,2\n", Want: rows("2|1")},
		{Name: "numbers are not joined", Schema: "k; q11", File: "k,q1_1\n", Fails: `no column "q11"`},
		{Name: "a slip", Schema: "k; amount", File: "k,amounts\n", Fails: `but has one like it: "amounts"`},
	})
}

func TestEveryGuessIsNoted(t *testing.T) {
	for _, c := range []struct{ options, file, want string }{
		{"", "k,v,d\né,1.5,2026-01-31\n", ""},
		{"", "k,v,d\n\xe9,1,\n", "windows-1252"},
		{"", inUTF16("k,v,d\na,1,\n", 0), "utf-16le"},
		{"", inUTF16("\ufeffk,v,d\na,1,\n", 0), ""},
		{"", "k;v;d\na;1;\n", `separator was taken to be ";"`},
		{"", "Sales\nk,v,d\n", "line 2 was taken to be the header"},
		{"", "k, v, d\na, 1, 2026-01-31\n", "spaces after a separator"},
		{"", "k,v,d,\na,1,2026-01-31\n", "separator at the end"},
		{"total_row=skip", "k,v,d\nTotal,1,\n", "taken to be a total"},
		{"", "K,v,d\n", `"K" was taken to be the declared "k"`},
		{"separator=;", "k;v;d\na;1,5;\n", "taken to be a comma"},
		{"separator=;", "k;v;d\na;1.5;\nb;1,234;\n", "taken to be a point"},
		{"", "k,v,d\na,1,13/01/2026\n", "the day first"},
		{"", "k,v,d\na,1,01/13/2026\n", "the month first"},
		{"separator=; encoding=latin1 decimal_mark=, date_order=dmy header_line=2", "Sales\nk;v;d\n\xe9;1,5;13/01/2026\n", ""},
	} {
		var notes []string
		req := texttest.Request(texttest.Schema("k; v float64; d date"), texttest.Options(c.options))
		req.Note = func(_, text string) { notes = append(notes, text) }
		got := texttest.Read(Format{}, texttest.File(c.file), req, texttest.Plan{})
		if got.Err != "" || len(notes) != min(len(c.want), 1) || !strings.Contains(strings.Join(notes, ""), c.want) {
			t.Errorf("%q: got %q and the notes %q, want %q", c.file, got.Err, notes, c.want)
		}
	}
}

func TestLacks(t *testing.T) {
	for _, c := range []struct {
		options, file string
		want          []string
	}{
		{"", "Title\nk;v\na;1\n", rows("day")},
		{"", "k,day,v\n", nil},
		{"", "k\n", rows("day")},
		{"sparse=true", "k\n", rows("day", "v")},
		{"sparse=true", "k^v\n", rows("day")},
		{"header=false", "a,1\n", rows("day")},
		{"header=false", "a,b,1\n", nil},
		{"header=false sparse=true", "a\nb,c,d\ne\n", rows("day", "v")},
		{"header=false sparse=true", "a\n", rows("day", "v")},
	} {
		req := texttest.Request(texttest.Schema("k; day; v"), texttest.Options(c.options))
		got, err := Format{}.Lacks(texttest.File(c.file), req, rows("day"))
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Errorf("%q with %q: %v %s", c.file, c.options, err, diff)
		}
	}
}

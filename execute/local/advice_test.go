package local_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
)

// cure is a file that is refused, and the options which its error suggests.
type cure struct {
	name, columns, options, file string
	suggested, want              string
}

func parquetOf[T any](t *testing.T, rows ...T) string {
	var out strings.Builder
	must(t, parquet.Write(&out, rows))
	return out.String()
}

func cures(t *testing.T) []cure {
	const kv = "k string, v int64"
	type nanos struct {
		V int64 `parquet:"v,timestamp(nanosecond)"`
	}
	type wall struct {
		V int64 `parquet:"v,timestamp(microsecond:local)"`
	}
	const twice = 1761445800e6 // 2025-10-26 02:30
	return []cure{
		{"a.dat", kv, "", "k,v\na,1", "format=csv", "a,1"},
		{"a.csv", "v timestamp", "", parquetOf(t, nanos{0}), "format=parquet", "00:00"},
		{"a.csv", kv, "", "k^v\na^1", "separator=^", "a,1"},
		{"a.csv", kv, "", "a,1", "header=false", "a,1"},
		{"a.csv", kv, "", "x,y\nx,y\nx,y\nk,v\na,1", "header_line=4", "a,1"},
		{"a.csv", kv, "", "k\na", "sparse=true", "a,"},
		{"a.csv", "k string", "", "k\n\xcc\xee\xf1\xea", "encoding=windows-1251", "Моск"},
		{"a.csv", kv, "", "k,v\n\"Big\" Al,1", "quotes=false", `"""Big"" Al",1`},
		{"a.csv", kv, "", "k,v\n\"5\\\" nail\",1", `escape=\`, `"5"" nail",1`},
		{"a.csv", kv, "", "k,v\n\"5\\\",6\",1", `escape=\`, `"5"",6",1`},
		{"a.csv", kv, "strict=true", "k,v\n\na,1", "blank_rows=skip", "a,1"},
		{"a.csv", "secret string, v int64", "", "secret,v\na,1\n,", "blank_rows=skip", "a,1"},
		{"a.csv", "secret string, v int64", "", "secret, v\na, 1", "space_after_separator=skip", "a,1"},
		{"a.csv", kv, "", "k,v\na,1\nTotal,1", "total_row=skip", "a,1"},
		{"a.csv", kv, "", "k,v\nTotal,1", "total_row=keep", "Total,1"},
		{"a.csv", kv, "", "k,v\na,1\nTotal,1\n\nMade by us\n", "footer_lines=3", "a,1"},
		{"a.csv", "k date, v int64", "footer_lines=1", "k,v\n2026-01-01,1\nSumme,1\nEnd", "footer_lines=2", "2026-01-01,1"},
		{"a.csv", kv, "", "k,v\nk,v\na,1", "repeated_header=skip", "a,1"},
		{"a.csv", kv, "", "k,v\na,-", "nulls=-", "a,"},
		{"a.csv", kv, "", "k,v\na,-€1", "currency=€", "a,-1"},
		{"a.csv", kv, "strict=true", "k,v\na,1 CHF", "currency=CHF", "a,1"},
		{"a.csv", kv, "", "k;v\na;1.234", "decimal_mark=,", "a,1234"},
		{"a.csv", "v date", "", "v\n01/02/2026", "date_order=dmy", "2026-02-01"},
		{"a.csv", "v date", "date_order=dmy", "v\n01/02/26", "century_start=1950", "2026-02-01"},
		{"a.csv", "v date", "", "v\n01/02/26", "date_order=dmy century_start=1950", "2026-02-01"},
		{"a.csv", "v timestamp", "", "v\n61", "epoch_unit=s", "01:01"},
		{"a.csv", "v timestamp", "zone=Europe/Berlin", "v\n2025-10-26 02:30", "ambiguous_time=later", "2025-10-26T01:30:00Z"},
		{"a.jsonl", "v timestamp", "zone=Europe/Berlin", `{"v":"2025-10-26 02:30"}`, "ambiguous_time=earlier", "2025-10-26T00:30:00Z"},
		{"a.jsonl", "k string", "", "{\"k\":\"\xe9\"}", "encoding=windows-1252", "é"},
		{"a.jsonl", "name string, names string", "", `{"name":"a","nome":1,"namez":1}`, "sparse=true", "a,"},
		{"a.jsonl", kv, "strict=true", `{"k":"a","v":"1"}`, "strict=false", "a,1"},
		{"a.parquet", "v timestamp", "strict=true", parquetOf(t, nanos{1}), "strict=false", "00:00"},
		{"a.parquet", "v timestamp, note string", "", parquetOf(t, nanos{0}), "sparse=true", "00:00,"},
		{"a.parquet", "v timestamp", "zone=Europe/Berlin", parquetOf(t, wall{twice}), "ambiguous_time=later", "2025-10-26T01:30:00Z"},
	}
}

func TestEachSuggestedOptionCures(t *testing.T) {
	for _, c := range cures(t) {
		t.Run(c.name+" "+c.suggested, func(t *testing.T) {
			r := newRig(t)
			must(t, os.WriteFile(filepath.Join(r.Root, c.name), []byte(c.file), 0o666))
			_, err := r.try(t.Context(), copied(t, c.name, c.columns, c.options))
			for name, v := range optionsOf(c.suggested) {
				says(t, err, "option", name)
				if _, offered, ok := strings.Cut(err.Error(), name+` to "`); ok && !strings.Contains(`"`+offered, strconv.Quote(v)) {
					t.Errorf("%q is not among the values that are offered: %v", v, err)
				}
			}
			r.run(copied(t, c.name, c.columns, c.options+" "+c.suggested))
			r.holds("x.csv", c.want)
		})
	}
}

// A message that tells people to set an option needs a case above.
func TestEverySuggestedOptionIsTried(t *testing.T) {
	tried := map[string]bool{}
	for _, c := range cures(t) {
		for name := range optionsOf(c.suggested) {
			tried[name] = true
		}
	}
	advice := regexp.MustCompile(`(?:set|leave|without|text in) the options? "?([a-z_]+)`)
	for _, folder := range []string{"../connect/file", "../connect/internal"} {
		must(t, filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			code, err := os.ReadFile(path)
			for _, found := range advice.FindAllSubmatch(code, -1) {
				if name := string(found[1]); !tried[name] {
					t.Errorf("%s suggests %s, which no case tries", path, name)
				}
			}
			return err
		}))
	}
}

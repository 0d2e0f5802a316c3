package csv

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
)

func TestWrite(t *testing.T) {
	const null = texttest.Null
	for _, c := range []struct {
		name, schema, options string
		rows                  [][]string
		want                  string
	}{
		{"types", "b bool; f float64; m decimal(5,2); d date; t timestamp", "",
			[][]string{{"true", "1", "-1.5", "2026-01-31", "2026-01-31 10:00:00.5+01:00"}, {null, "NaN", null, null, null}},
			"b,f,m,d,t\ntrue,1.0,-1.50,2026-01-31,2026-01-31T09:00:00.5Z\n,NaN,,,\n"},
		{"text", "a,b", "", [][]string{{""}, {null}, {`"`}, {" x"}, {"x\ry"}, {"\ufeff"}, {"a;b"}},
			"\"a,b\"\n\"\"\n\n\"\"\"\"\n\" x\"\n\"x\ry\"\n\"\ufeff\"\na;b\n"},
		{"no rows", "k; v", "", nil, "k,v\n"},
		{"options", "k; v", "separator=tab header=false bom=true", [][]string{{"a,b", "c\td"}}, "\ufeffa,b\t\"c\td\"\n"},
		{"for spreadsheets", "=k; v int64", "spreadsheet_safe=true", [][]string{{"=1+1", "-1"}, {" @x", "2"}, {"-", "3"}, {"a=b", "4"}},
			"\"'=k\",v\n\"'=1+1\",-1\n\"' @x\",2\n\"'-\",3\na=b,4\n"},
		{"not UTF-8", "k", "", [][]string{{"\xff"}}, `column "k": not valid UTF-8`},
		{"a name that is not UTF-8", "\xff", "", nil, "rename the column"},
		{"an option for reading", "k", "strict=true", nil, `"strict" is not an option for writing CSV`},
	} {
		t.Run(c.name, func(t *testing.T) {
			b, err := texttest.Batch(texttest.Schema(c.schema), c.rows...)
			if err != nil {
				t.Fatal(err)
			}
			got, err := texttest.Write(Format{}, format.Plain, texttest.Options(c.options), b)
			if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && got != c.want {
				t.Errorf("got %q and %v, want %q", got, err, c.want)
			}
		})
	}
}

func TestSpreadsheetSafeIsNotReadBack(t *testing.T) {
	options := texttest.Options("spreadsheet_safe=true")
	if err := (Format{}).CheckWrite(options, false); err != nil {
		t.Error(err)
	}
	if err := (Format{}).CheckWrite(options, true); err == nil || !strings.Contains(err.Error(), "spreadsheet_safe") {
		t.Errorf("got %v", err)
	}
}

package csv

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
)

func TestInfer(t *testing.T) {
	for _, c := range []struct{ name, options, file, want string }{
		{"types", "", "b,i,f,d,t,s,n\nTRUE,1,1,2026-01-31,2026-01-31,x,\nfalse,NA,2.5,,2026-01-31 10:00,1,\n", "b bool, i int64, f float64, d date, t timestamp, s string, n string"},
		{"codes", "", "zip,tel,id,ip,lot,y\n01234,+4912,12345678901234567890,192.168.100.200,12E4,y\n", "zip string, tel string, id string, ip string, lot string, y string"},
		{"floats", "", "a,b,c,d\n1.0,1e-7,NaN,1.234\n2.0,1,1,2.000\n", "a float64, b float64, c float64, d float64"},
		{"digits that a float64 would drop", "", "a,b\n9007199254740993,1234567890123456.78\n0.5,1\n", "a string, b string"},
		{"a spreadsheet's", "", "Report;;\n\n Day ;Sum;N\n13.01.2026;1.234,5;1.234\n01.02.2026;2,5;7\n", "Day date, Sum float64, N int64"},
		{"ambiguous", "", "d;n\n01/02/2026;1,234\n", "d string, n string"},
		{"settled by options", "date_order=dmy decimal_mark=,", "d;n\n01/02/2026;1,234\n", "d date, n float64"},
		{"evidence from what proves to be text", "", "a;b\n1,5;1,234\n" + strings.Repeat("1;1\n", 11_000) + "x;1\n", "a string, b string"},
		{"a total", "total_row=skip", "id,v\n1,2\nTotal,2\n", "id int64, v int64"},
		{"a separator ends the header", "", "a,b,\n1,2\n3,4\n", "a int64, b int64"},
		{"a separator ends the rows", "", "a,b\n1,2,\n3,4,\n", "a int64, b int64"},
		{"amounts and a footer", "currency=€ footer_lines=2", "a;b\n1;2,50 €\nEnd\nof file\n", "a int64, b float64"},
		{"one column", "", "name\nAnn\nBo\n", "name string"},
		{"row labels", "", ",v\n0,1.5\n", "v float64"},
		{"no header", "header=false", "1\ta\n", "column1 int64, column2 string"},
		{"strict", "strict=true", "a;b, c\n1;2,NA\n", "a;b string,  c string"},
		{"numbers for a header", "", "1,2\n3,4\n", "does not look like a header"},
		{"a name twice", "", "a,a\n3,4\n", "two columns have one name"},
		{"a bad row", "", "a,b\n1,2\n3,4\n5\n", "line 4: 1 cell"},
		{"empty", "", "", "the file is empty"},
	} {
		t.Run(c.name, func(t *testing.T) {
			options := texttest.Options(c.options)
			got, err := Format{}.Infer(texttest.File(c.file), options)
			if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && got.Schema.String() != c.want {
				t.Errorf("got (%s) and %v, want %s", got.Schema, err, c.want)
			}
			texttest.Inferred(t, Format{}, c.file, options)
		})
	}
}

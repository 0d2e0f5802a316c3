package cell

import (
	"strings"
	"testing"
	_ "time/tzdata" // for machines that have no zones

	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// spelt maps cells to their value's text, "" for NULL, or their Problem.
type spelt map[string]any

func TestRead(t *testing.T) {
	for _, c := range []struct {
		of, options string
		cells       spelt
	}{
		{"bool", "", spelt{"TRUE": "true", " Yes ": "true", "n": "false", "0": "false", "2": syntax, "N/A": "", "NaN": ""}},
		{"bool", "strict=true", spelt{"True": "true", "1": syntax, "NA": syntax, "": ""}},
		{"int64", "", spelt{
			"042": "42", "+7": "7", "\u00a07 ": "7", "−7": "-7", "(7)": "-7", "7-": "-7", "12.0": "12", "12,00": "12", "1e+05": "100000",
			"1 234": "1234", "1\u202f234": "1234", "1'234": "1234", "1,234,567": "1234567", "12,34,567": "1234567", "1.234.567": "1234567",
			"-9223372036854775808": "-9223372036854775808", "9223372036854775808": needsWide,
			"1,234": eitherMark, "1.000": eitherMark, "1.5": tooPrecise, "1.23457E+11": rounded,
			"-": syntax, "--1": syntax, "(-1)": syntax, "1 2": syntax, "1,234.567,8": syntax, "1,234 567": syntax, "1,23,45": syntax,
			"$1": hasCurrency, "1%": syntax, "0x10": syntax, "1_000": syntax, "１": syntax, "1e": syntax, "#DIV/0!": syntax,
			"None": "", `\N`: "",
		}},
		{"int64", "strict=true", spelt{"-1": "-1", "1.0": syntax, " 1": syntax, "1 234": syntax}},
		{"int64", "nulls=-,?", spelt{"-": "", " ? ": "", "NA": syntax}},
		{"float64", "", spelt{
			"1,5": "1.5", "0,123": "0.123", "1234,567": "1234.567", "1.234,5": "1234.5", "1 234.567": "1234.567", ".5": "0.5", "5.": "5.0",
			"1,234E3": "1234.0", "nan": "NaN", "-inf": "-Infinity", "1.234": eitherMark,
			"1e999": outOfRange, ".": syntax, "1.5f": syntax, "1e5.5": syntax,
		}},
		{"float64", "decimal_mark=.", spelt{"1.234": "1.234", "1,234": "1234.0", "1,5": otherMark}},
		{"float64", "decimal_mark=,", spelt{"1.234": "1234.0", "1,234": "1.234", "1.5": otherMark}},
		{"decimal(18,2)", "", spelt{"10000000000000000": needsWide, "1e36": outOfRange}},
		{"decimal(22,2)", "decimal_mark=,", spelt{
			"(18.446.744.073.709.551.616,5)": "-18446744073709551616.50", "1,505": tooPrecise,
			"1e20": needsWide, "1e36": outOfRange, "x": syntax,
		}},
		{"decimal(6,2)", "decimal_mark=,", spelt{
			"(1.234,5)": "-1234.50", "1,500": "1.50", "1,505": tooPrecise, "10.000": outOfRange, "1e2": "100.00",
		}},
		{"date", "", spelt{
			"2026-3-4": "2026-03-04", "2026/03/04": "2026-03-04", "20260304": "2026-03-04",
			"4 Mar 2026": "2026-03-04", "04MAR2026": "2026-03-04",
			"March 4th, 2026": "2026-03-04", "Wed, 4-Sept-2026": "2026-09-04",
			"2026-Mar-04": "2026-03-04", "2026-03-04 00:00:00": "2026-03-04",
			"13.4.2026": "2026-04-13", "4/13/2026": "2026-04-13", "4/4/2026": "2026-04-04",
			"03/04/2026": eitherOrder, "03.04.2026": eitherOrder, "13/04/26": shortDate,
			"4-Mar-26": shortYear, "46085": bareNumber, "2026-03-04 10:00": timeOfDay,
			"2026-02-30": syntax, "13/13/2026": syntax, "2026-13-01": syntax,
			"2026-03": syntax, "Mar 2026": syntax, "1/2-2026": syntax, "0000-00-00": syntax,
		}},
		{"date", "date_order=mdy century_start=1950", spelt{
			"03/04/2026": "2026-03-04", "3/4/49": "2049-03-04", "4-Mar-50": "1950-03-04", "13/04/2026": otherOrder,
		}},
		{"date", "date_order=ymd century_start=2000", spelt{"26-03-04": "2026-03-04", "03/04/2026": eitherOrder}},
		{"date", "strict=true", spelt{"2026-03-04": "2026-03-04", "2026/03/04": syntax}},
		{"timestamp", "", spelt{
			"2026-03-04": "2026-03-04T00:00:00Z", "4/13/2026 12:05 AM": "2026-04-13T00:05:00Z",
			"13 Apr 2026, 12:05:09pm":   "2026-04-13T12:05:09Z",
			"2026-03-04 9:30:00,25 UTC": "2026-03-04T09:30:00.25Z",
			"2026-03-04 09:30:00 +0530": "2026-03-04T04:00:00Z", "2026-03-04 09:30 GMT-5": "2026-03-04T14:30:00Z",
			"2026-03-04 24:00": syntax, "2026-03-04 9:60": syntax, "2026-03-04 9": syntax,
			"2026-03-04 13:00 PM": syntax, "2026-03-04 09:30 EST": syntax,
			"1700000000": bareNumber, "0001-01-01 00:00+01": outOfRange,
		}},
		{"timestamp", "zone=Europe/Paris", spelt{
			"2026-01-15 12:00": "2026-01-15T11:00:00Z", "2026-07-15 12:00": "2026-07-15T10:00:00Z",
			"2026-07-15T12:00:00Z": "2026-07-15T12:00:00Z",
			"2026-03-29 02:30":     skippedTime, "2026-10-25 02:30": repeatedTime, "2026-10-25 03:00": "2026-10-25T02:00:00Z",
		}},
		{"timestamp", "epoch_unit=s", spelt{
			"1.5": "1970-01-01T00:00:01.5Z", "-1": "1969-12-31T23:59:59Z", "1700000000000": outOfRange,
			"1 Feb 2026": "2026-02-01T00:00:00Z",
		}},
	} {
		of, err := value.ParseType(c.of)
		o := option.NewParser(texttest.Options(c.options))
		s := FromOptions(o, o.Bool("strict", false)).WithMarks(o)
		if err != nil || o.Err("tests") != nil {
			t.Fatal(err, o.Err("tests"))
		}
		for text, want := range c.cells {
			v, p := s.Read([]byte(text), of)
			var got any = p
			if p == None {
				got = value.Format(v, of)
			}
			if got != want {
				t.Errorf("%q as %s with %q: got %#v, want %#v", text, of, c.options, got, want)
			}
		}
	}
}

func TestAmbiguityNamesItsOption(t *testing.T) {
	for p, option := range map[Problem]string{
		eitherMark: "decimal_mark", otherMark: "decimal_mark", eitherOrder: "date_order", otherOrder: "date_order",
		shortYear: "century_start", shortDate: "century_start", bareNumber: "epoch_unit",
	} {
		if _, fix := p.Explain(value.Of(value.Timestamp)); !strings.Contains(fix, option) {
			t.Errorf("%q does not name %s", fix, option)
		}
	}
}

func TestALongNumberIsOfferedAWideDecimal(t *testing.T) {
	if _, fix := needsWide.Explain(value.DecimalOf(18, 2)); !strings.Contains(fix, "decimal(38,2)") {
		t.Errorf("the fix is %q", fix)
	}
}

package value_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m) }

func TestTextOfValues(t *testing.T) {
	syntax, large, digits := value.ErrSyntax.Error(), value.ErrRange.Error(), value.ErrDigits.Error()
	for name, texts := range map[string]map[string]string{
		"bool": {"TRUE": "true", "false": "false", "1": syntax},
		"int64": {
			"+007": "7", "-9223372036854775808": "-9223372036854775808", "9223372036854775808": large,
			"18446744073709551617": large, "": syntax, "-": syntax, "1.0": syntax, " 1": syntax,
		},
		"float64": {"1": "1.0", "-0": "-0.0", ".1": "0.1", "1e21": "1e+21", "nan": "NaN", "-inf": "-Infinity", "1e999": large, "0x1p2": syntax, "1_0": syntax},
		"decimal(5,2)": {
			"1.5": "1.50", "-.05": "-0.05", "999.990": "999.99", "12e-2": "0.12", "1e2": "100.00", "0e99": "0.00",
			"1000": large, "1e99": large, "1.005": digits, "1e-99": digits, ".": syntax, "1.2.3": syntax,
		},
		"date": {"0001-01-01": "0001-01-01", "2000-02-29": "2000-02-29", "1900-02-29": syntax, "2026-13-01": syntax, "2026-1-31": syntax, "0000-01-01": syntax},
		"timestamp": {
			"2026-01-31": "2026-01-31T00:00:00Z", "2026-01-31 09:30": "2026-01-31T09:30:00Z", "2026-01-01t00:30:00+0100": "2025-12-31T23:30:00Z",
			"1969-12-31T23:59:59.1234567-00:30": "1970-01-01T00:29:59.123456Z", "0001-01-01T00:00+01": large,
			"2026-01-31T24:00": syntax, "2026-01-31T09:30:60": syntax, "2026-01-31T09:30:00.": syntax, "2026-01-31T09:30 CET": syntax,
		},
	} {
		typ, err := value.ParseType(name)
		if err != nil || typ.String() != name {
			t.Fatal(name, typ, err)
		}
		for text, want := range texts {
			v, err := value.Parse([]byte(text), typ)
			got := value.Format(v, typ)
			if err != nil {
				got = err.Error()
			}
			if got != want {
				t.Errorf("%q as %s: got %s, want %s", text, name, got, want)
			}
		}
	}
}

func TestWrongTypes(t *testing.T) {
	for _, name := range []string{"", "int", "unknown", "decimal", "decimal(5)", "decimal(0,0)", "decimal(39,2)", "decimal(2,3)",
		"decimal(65541,2)"} {
		if typ, err := value.ParseType(name); err == nil {
			t.Errorf("%q is read as %s", name, typ)
		}
	}
}

func TestRoundDecimalAgreesWithBig(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, scale := rapid.StringMatching(`-?[0-9]{1,8}\.[0459]{0,8}(e-?[0-6])?`).Draw(t, "text"), rapid.IntRange(0, 4).Draw(t, "scale")
		exact, _ := new(big.Rat).SetString(text)
		want, _ := new(big.Rat).SetString(exact.FloatString(scale)) // It rounds halves away from zero.
		if n, err := value.RoundDecimal([]byte(text), value.DecimalOf(18, scale)); err != nil || want.Cmp(big.NewRat(n, value.Pow10(scale))) != 0 {
			t.Errorf("got %d, %v; want %s", n, err, want.FloatString(scale))
		}
	})
}

func TestEveryTimestampComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.Int64Range(value.MinTimestamp, value.MaxTimestamp).Draw(t, "micros")
		if got, err := value.ParseTimestamp(value.AppendTimestamp(nil, micros)); got != micros || err != nil {
			t.Error(got, err)
		}
	})
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"90s": "1m30s", "60m": "1h", "70m": "1h10m", "48h": "2d", "1d12h": "36h", "-1d12h": "-36h", "0s": "0s", "1500us": "1.5ms",
		"": "", "5": "", "d": "", "1.5d": "", "1d-1h": "", "1w": "", "106752d": "",
	} {
		if d, err := value.ParseDuration(text); (err != nil) != (want == "") || err == nil && value.FormatDuration(d) != want {
			t.Errorf("%q: got %v, %v; want %q", text, d, err, want)
		}
	}
}

func TestFloatsAsKeys(t *testing.T) {
	otherNaN, minusZero := math.Float64frombits(0xfff8000000000002), math.Copysign(0, -1)
	for _, pair := range [][2]float64{{math.NaN(), otherNaN}, {0, minusZero}} {
		if value.CompareFloats(pair[0], pair[1]) != 0 || math.Float64bits(value.KeyFloat(pair[0])) != math.Float64bits(value.KeyFloat(pair[1])) {
			t.Errorf("%v are two keys", pair)
		}
	}
	if value.CompareFloats(otherNaN, math.Inf(1)) != 1 || value.CompareFloats(math.Inf(1), otherNaN) != -1 {
		t.Error("NaN is not above every number")
	}
}

package sqldb

import (
	"math/big"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Drivers differ in the Go type that they give a NUMERIC.
func TestWideDecimalsFromEachGoType(t *testing.T) {
	wide := value.DecimalOf(38, 2)
	for _, c := range []struct {
		given any
		want  string
	}{
		{"-18446744073709551616.500", "-18446744073709551616.50"},
		{[]byte("18446744073709551616"), "18446744073709551616.00"},
		{new(big.Int).Lsh(big.NewInt(1), 64), "18446744073709551616.00"},
		{uint64(1<<64 - 1), "18446744073709551615.00"},
		{int64(-7), "-7.00"},
		{1e21, "1000000000000000000000.00"},
	} {
		got, err := scalarOf(c.given, wide, plain)
		if err != nil || value.Format(got, wide) != c.want {
			t.Errorf("a %T: got %s and the error %v, want %s", c.given, value.Format(got, wide), err, c.want)
		}
	}
}

// These are values of drivers that no test has a server for.
func TestValuesOfOtherDrivers(t *testing.T) {
	east := time.FixedZone("", 13*3600)
	midnight, morning := time.Date(2026, 4, 5, 0, 0, 0, 0, east), time.Date(2026, 4, 5, 13, 0, 0, 0, east)
	for _, c := range []struct {
		given    any
		declared string
		kind     value.Kind
		want     string
	}{
		{midnight, "DATE", value.Date, "2026-04-05"},
		{morning, "DATE", value.Date, errTimeOfDay.Error()},
		{morning, "DATE", value.Timestamp, "2026-04-05T13:00:00Z"},
		{morning, "DATE", value.String, "2026-04-05T13:00:00Z"},
		{uint64(1<<53 + 1), "", value.Float64, errInexact.Error()},
		{uint64(1<<64 - 1), "", value.Float64, errInexact.Error()},
		{new(big.Int).SetUint64(1<<53 + 1), "", value.Float64, errInexact.Error()},
		{1<<53 + 1, "", value.Float64, errInexact.Error()},
		{uint64(1 << 53), "", value.Float64, "9007199254740992.0"},
		{uint8(1), "", value.Bool, "true"},
		{float32(19.99), "", value.Float64, "19.99"},
		{float32(123456792), "", value.Int64, "123456792"},
		{[]byte("101"), "BIT", value.String, "101"},
	} {
		s, err := scalarOf(c.given, value.Of(c.kind), encodingOf(otherProduct, c.declared))
		got := value.Format(s, value.Of(c.kind))
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("the %T %v as %s: got %s, want %s", c.given, c.given, c.kind, got, c.want)
		}
	}
}

package sqldb

import (
	"math/big"
	"testing"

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
		got, err := scalarOf(c.given, wide, false)
		if err != nil || value.Format(got, wide) != c.want {
			t.Errorf("a %T: got %s and the error %v, want %s", c.given, value.Format(got, wide), err, c.want)
		}
	}
}

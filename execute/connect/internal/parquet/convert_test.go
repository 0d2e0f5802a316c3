package parquet

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// fixed returns an integer in big-endian two's complement.
func fixed(width int, digits string) library.Value {
	n, _ := new(big.Int).SetString(digits, 10)
	n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*width)))
	return library.FixedLenByteArrayValue(n.FillBytes(make([]byte, width)))
}

func int96(julian uint32, nanos uint64) deprecated.Int96 {
	return deprecated.Int96{uint32(nanos), uint32(nanos >> 32), julian}
}

// outcome reads a file of one row, and gives the row, or "!" and the cause of its rejection.
func outcome(t fataler, data []byte, req connect.ReadRequest) string {
	rows, err := readRows(data, req)
	if e, ok := errors.AsType[*connect.RowError](err); ok {
		return "!" + e.Cause
	}
	must(t, err)
	return strings.Join(rows, ", ")
}

func TestConversions(t *testing.T) {
	const outside = "!outside the years 1 to 9999"
	millis, micros, nanos := library.Timestamp(library.Millisecond), library.Timestamp(library.Microsecond), library.Timestamp(library.Nanosecond)
	legacy := library.Leaf(library.Int96Type)
	for _, c := range []struct {
		node     library.Node
		stored   any
		as, want string
	}{
		{library.Int(8), int32(-128), "int64", "-128"},
		{library.Uint(16), int32(65535), "float64", "65535.0"},
		{library.Uint(64), int64(math.MaxInt64), "int64", "9223372036854775807"},
		{library.Uint(64), int64(-1), "int64", "!does not fit int64: too large for this type"},
		{library.Uint(64), int64(-1), "decimal(5,0)", "!does not fit decimal(5,0): too large for this type"},
		{library.Uint(64), int64(-1), "string", `"18446744073709551615"`},
		{library.Uint(64), int64(math.MinInt64), "float64", "9223372036854776000.0"},
		{library.Int(64), int64(-1 << 53), "float64", "-9007199254740992.0"},
		{library.Int(64), int64(1<<53 + 1), "float64", "!more digits than a float64 keeps"},
		{library.Decimal(2, 9, library.Int32Type), int32(-1999), "float64", "-19.99"},
		{library.Decimal(18, 38, library.FixedLenByteArrayType(16)), fixed(16, "1234567890123456789012"), "float64", "1234.567890123457"},
		{library.Int(64), int64(-12), "decimal(4,2)", "-12.00"},
		{library.Int(64), int64(math.MinInt64), "decimal(21,2)", "-9223372036854775808.00"},
		{library.Int(64), int64(math.MinInt64), "decimal(20,2)", "!does not fit decimal(20,2): too large for this type"},
		{library.Uint(64), int64(-1), "decimal(20,0)", "18446744073709551615"},
		{library.Uint(32), int32(-1), "decimal(38,1)", "4294967295.0"},
		{library.Decimal(0, 76, library.FixedLenByteArrayType(32)), fixed(32, "-"+twoTo64), "decimal(20,0)", "-" + twoTo64},
		{wideNode(0), fixed(16, "-170141183460469231731687303715884105728"), "decimal(38,0)",
			"!does not fit decimal(38,0): too large for this type"},
		{library.Date(), int32(value.MinDate), "timestamp", "0001-01-01T00:00:00Z"},
		{library.Date(), int32(value.MinDate - 1), "date", outside},
		{library.Date(), int32(math.MaxInt32), "timestamp", outside},
		{millis, int64(value.MaxTimestamp / 1000), "timestamp", "9999-12-31T23:59:59.999Z"},
		{millis, int64(value.MaxTimestamp/1000 + 1), "timestamp", outside},
		{millis, int64(1 << 61), "timestamp", outside},
		{micros, int64(value.MinTimestamp - 1), "timestamp", outside},
		{nanos, int64(-1), "timestamp", "1969-12-31T23:59:59.999999Z"},
		{legacy, int96(2_440_589, 1_500_000_000), "timestamp", "1970-01-02T00:00:01.5Z"},
		{legacy, int96(1_721_426, 0), "timestamp", "0001-01-01T00:00:00Z"},
		{legacy, int96(1_721_425, 0), "timestamp", outside},
		{legacy, int96(2_440_588+213_503_982, 0), "timestamp", outside}, // In microseconds this wraps to 1969.
		{library.Time(library.Millisecond), int32(3_723_500), "string", `"01:02:03.5"`},
		{library.Time(library.Microsecond), int64(-1), "string", "!not a time of day"},
		{library.UUID(), fixed(16, "255"), "string", `"00000000-0000-0000-0000-0000000000ff"`},
		{library.Decimal(2, 70, library.ByteArrayType), []byte(strings.Repeat("x", 33)), "string", "!more digits than its column in the file allows"},
	} {
		for _, node := range []library.Node{c.node, library.Optional(library.Encoded(c.node, &library.RLEDictionary))} {
			if got := outcome(t, foreign(t, node, []any{c.stored}), request(schemaOf(t, "c "+c.as))); got != c.want {
				t.Errorf("%s %v as %s: got %s, want %s", c.node.Type(), c.stored, c.as, got, c.want)
			}
		}
	}

	req := request(schemaOf(t, "c timestamp"))
	req.Options = map[string]string{"strict": "true"}
	for stored, want := range map[int64]string{1000: "1970-01-01T00:00:00.000001Z", 1001: "!finer than a microsecond"} {
		if got := outcome(t, foreign(t, nanos, []any{stored}), req); got != want {
			t.Errorf("%d nanoseconds, strictly: got %s, want %s", stored, got, want)
		}
	}
}

func TestLossyTypesAreRefused(t *testing.T) {
	for as, node := range map[string]library.Node{
		"int64":        library.Leaf(library.DoubleType),
		"decimal(9,2)": library.Leaf(library.FloatType),
		"float64":      library.Date(),
		"date":         library.Timestamp(library.Microsecond),
		"timestamp":    library.Int(64),
		"bool":         library.Int(8),
		"string":       library.Date(),
	} {
		_, err := readRows(foreign(t, node, []any{library.ZeroValue(node.Type().Kind())}), request(schemaOf(t, "c "+as)))
		wantError(t, err, "cannot be read as "+as)
	}
}

func TestDecimalsAgreeWithBig(t *testing.T) {
	pow10 := func(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }
	rapid.Check(t, func(t *rapid.T) {
		form := rapid.IntRange(0, 4).Draw(t, "form")
		precision := []int{9, 18, 11, 38, 76}[form]
		scale := rapid.IntRange(0, precision).Draw(t, "scale")
		length := rapid.IntRange(1, precision).Draw(t, "length")
		digits := rapid.StringOfN(rapid.RuneFrom([]rune("0123456789")), length, length, -1).Draw(t, "digits")
		n, _ := new(big.Int).SetString(rapid.SampledFrom([]string{"", "-"}).Draw(t, "sign")+digits, 10)
		n.Mul(n, pow10(rapid.IntRange(0, precision-length).Draw(t, "zeros")))
		physical := []library.Type{library.Int32Type, library.Int64Type, library.FixedLenByteArrayType(5), library.FixedLenByteArrayType(16), library.ByteArrayType}[form]
		stored := []any{int32(n.Int64()), n.Int64(), fixed(5, n.String()), fixed(16, n.String()), fixed(n.BitLen()/8+1, n.String()).ByteArray()}[form]
		data, exact := foreign(t, library.Decimal(scale, precision, physical), []any{stored}), new(big.Rat).SetFrac(n, pow10(scale))

		check := func(as graph.Type, want string) {
			got := outcome(t, data, request(graph.Schema{{Name: "c", Type: as}}))
			if got != want && (want != "!" || got[0] != '!') {
				t.Fatalf("%s as %s: got %s, want %s", exact.FloatString(scale), as, got, want)
			}
		}
		check(graph.String(), strconv.Quote(exact.FloatString(scale)))
		if exact.IsInt() && exact.Num().IsInt64() {
			check(graph.Int64(), exact.FloatString(0))
		} else {
			check(graph.Int64(), "!")
		}
		p := rapid.IntRange(1, value.MaxWidePrecision).Draw(t, "precision")
		for _, p := range []int{p, value.MaxPrecision, value.MaxWidePrecision} {
			for s := range p + 1 {
				want, scaled := "!", new(big.Rat).Mul(exact, new(big.Rat).SetInt(pow10(s)))
				if scaled.IsInt() && scaled.Num().CmpAbs(pow10(p)) < 0 {
					want = exact.FloatString(s)
				}
				check(graph.Decimal(p, s), want)
			}
		}
	})
}

package registry_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m) }

// These write Avro by its specification, and not with the library that reads it.

func long(n int64) string   { return string(binary.AppendVarint(nil, n)) }
func sized(s string) string { return long(int64(len(s))) + s }
func float(f float32) string {
	return string(binary.LittleEndian.AppendUint32(nil, math.Float32bits(f)))
}
func double(f float64) string {
	return string(binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)))
}

// units returns a number in 17 bytes of two's complement.
func units(digits string) string {
	n, _ := new(big.Int).SetString(digits, 10)
	return string(n.Mod(n, new(big.Int).Lsh(big.NewInt(1), 17*8)).FillBytes(make([]byte, 17)))
}

func logical(name, underlying string) string {
	return fmt.Sprintf(`{"type": %q, "logicalType": %q}`, underlying, name)
}

func decimal(scale int) string {
	return fmt.Sprintf(`{"type": "fixed", "name": "D", "size": 17, "logicalType": "decimal", "precision": 40, "scale": %d}`, scale)
}

// reader returns what reads a field of some type into a column, and gives its text.
func (r *rig) reader(field, declared string) func(data string) (string, error) {
	schema := columns(r.t, "v "+declared)
	id := r.register("t-value", sr.Schema{Schema: record("R", `{"name": "v", "type": `+field+`}`)})
	writer, err := r.schemas.Schema(r.t.Context(), id, schema)
	harness.OK(r.t, err)
	return func(data string) (string, error) {
		row, err := writer.Decode([]byte(data), schema)
		if err != nil {
			return "", err
		}
		b := column.NewBatch(schema)
		harness.OK(r.t, b.AppendRow(row...))
		return rowText(b, 0), nil
	}
}

func TestValuesFitExactlyOrAreBad(t *testing.T) {
	r := newRig(t)
	const inexact, otherType, years = "! cannot hold it exactly", "! is not read as", "! outside the years"
	nines := strings.Repeat("9", 38)
	millis, micros, nanos := logical("timestamp-millis", "long"), logical("timestamp-micros", "long"), logical("timestamp-nanos", "long")
	for _, c := range []struct{ field, data, declared, want string }{
		{`"boolean"`, "\x01", "bool", "true"},
		{`"boolean"`, "\x01", "int64", otherType},
		{`"int"`, long(-7), "int64", "-7"},
		{`"int"`, long(1), "bool", otherType},
		{`"int"`, long(1 << 31), "int64", "! not Avro"},
		{`"long"`, long(math.MinInt64), "int64", "-9223372036854775808"},
		{`"long"`, long(1 << 53), "float64", "9007199254740992.0"},
		{`"long"`, long(1<<53 + 1), "float64", inexact},
		{`"long"`, long(math.MaxInt64), "float64", inexact},
		{`"long"`, long(999), "decimal(5,2)", "999.00"},
		{`"long"`, long(1000), "decimal(5,2)", inexact},
		{`"long"`, long(1), "timestamp", otherType},
		{`"float"`, float(19.99), "float64", "19.99"},
		{`"float"`, float(1 << 40), "int64", "1099511627776"},
		{`"float"`, float(1 << 40), "float64", "1099511627776.0"},
		{`"double"`, double(math.NaN()), "float64", "NaN"},
		{`"double"`, double(1 << 62), "int64", "4611686018427387904"},
		{`"double"`, double(1 << 62), "decimal(38,0)", "4611686018427387904"},
		{`"double"`, double(1 << 63), "int64", inexact},
		{`"double"`, double(1.5), "int64", inexact},
		{`"double"`, double(math.Inf(1)), "int64", inexact},
		{`"double"`, double(0.1), "decimal(5,2)", "0.10"},
		{`"double"`, double(0.125), "decimal(5,2)", inexact},
		{`"double"`, double(math.NaN()), "decimal(5,2)", inexact},
		{decimal(38), units("-" + nines), "decimal(38,38)", "-0." + nines},
		{decimal(0), units("1" + nines), "decimal(38,0)", inexact},
		{decimal(0), units("1" + nines), "string", "1" + nines},
		{decimal(3), units("1230"), "decimal(3,2)", "1.23"},
		{decimal(3), units("1234"), "decimal(9,2)", inexact},
		{decimal(2), units("-500"), "int64", "-5"},
		{decimal(2), units("-5"), "int64", inexact},
		{decimal(2), units("1999"), "float64", "19.99"},
		{decimal(20), units("100000000000000000001"), "float64", inexact},
		{`{"type": "bytes", "logicalType": "decimal", "precision": 4}`, sized("\x00\x80"), "int64", "128"},
		{`{"type": "bytes", "logicalType": "decimal", "precision": 4}`, sized(""), "int64", "! not Avro"},
		{`"bytes", "logicalType": "decimal", "precision": 4, "scale": 2`, sized("\x7f"), "string", "1.27"},
		{`"string"`, sized("é"), "string", "é"},
		{`"string"`, sized("\xff"), "string", "! not valid UTF-8"},
		{`"string"`, sized("1"), "decimal(5,2)", otherType},
		{`"bytes"`, sized("ab"), "string", "ab"},
		{`"bytes"`, sized("\xff"), "string", "! not valid UTF-8"},
		{`{"type": "enum", "name": "E", "symbols": ["a", "b"]}`, long(1), "string", "b"},
		{`{"type": "enum", "name": "E", "symbols": ["a", "b"]}`, long(2), "string", "! not Avro"},
		{logical("uuid", "string"), sized("00010203-0405-0607-0809-0A0B0C0D0E0F"), "string", "00010203-0405-0607-0809-0A0B0C0D0E0F"},
		{`{"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"}`, "0123456789abcdef",
			"string", "30313233-3435-3637-3839-616263646566"},
		{logical("date", "int"), long(-1), "date", "1969-12-31"},
		{logical("date", "int"), long(2_932_897), "date", years},
		{logical("date", "int"), long(1), "timestamp", otherType},
		{millis, long(-1), "timestamp", "1969-12-31T23:59:59.999Z"},
		{millis, long(math.MaxInt64), "timestamp", years},
		{millis, long(math.MinInt64), "string", years},
		{millis, long(0), "date", otherType},
		{millis, long(0), "int64", otherType},
		{micros, long(253402300799999999), "timestamp", "9999-12-31T23:59:59.999999Z"},
		{micros, long(-62135596800000001), "timestamp", years},
		{nanos, long(-1000), "timestamp", "1969-12-31T23:59:59.999999Z"},
		{nanos, long(1), "timestamp", "! finer than a microsecond"},
		{nanos, long(1), "string", "1970-01-01T00:00:00.000000001Z"},
		{logical("local-timestamp-millis", "long"), long(1), "timestamp", "! has no zone"},
		{logical("local-timestamp-millis", "long"), long(1), "string", "1970-01-01T00:00:00.001"},
		{logical("time-millis", "int"), long(1500), "int64", "1500"},
		{logical("unheard-of", "long"), long(3), "int64", "3"},
		{`["null", ` + millis + `]`, long(0), "timestamp", "NULL"},
		{`[` + millis + `, "null"]`, long(0) + long(1000), "timestamp", "1970-01-01T00:00:01Z"},
		{`["string", "long"]`, long(1) + long(4), "int64", "4"},
		{`["string", "long"]`, long(0) + sized("4"), "int64", otherType},
		{`{"type": "array", "items": ["null", "double"]}`,
			long(3) + long(0) + long(1) + double(1.5) + long(1) + double(math.NaN()) + long(0),
			"string", `[null,1.5,"NaN"]`},
		{record("N", `{"name": "s", "type": "string"}, {"name": "d", "type": `+decimal(1)+`}`), sized("<\"\n") + units("15"),
			"string", `{"d":1.5,"s":"<\"\n"}`},
		{`{"type": "array", "items": "bytes"}`, long(1) + sized("\xff") + long(0), "string", "! not valid UTF-8"},
	} {
		got, err := r.reader(c.field, c.declared)(c.data)
		cause, isBad := strings.CutPrefix(c.want, "! ")
		fault, wasBad := errors.AsType[*connect.RowError](err)
		if isBad != wasBad || isBad && !strings.Contains(fault.Cause, cause) || !isBad && got != c.want {
			t.Errorf("%q of %s as %s: got %q and %v, want %s", c.data, c.field, c.declared, got, err, c.want)
		}
	}
}

func TestAnyBytesGiveARowOrABadOne(t *testing.T) {
	r := newRig(t)
	read := r.reader(`["null", "R", "string", "float", `+decimal(2)+`, `+logical("timestamp-millis", "long")+`, `+logical("date", "int")+`,
		{"type": "array", "items": "R"}, {"type": "map", "values": "null"}]`, "string")
	small := rapid.Map(rapid.Int64Range(-2, 9), long)
	pieces := rapid.OneOf(small, small, rapid.Map(rapid.Int64(), long), rapid.StringN(0, 17, -1))
	rapid.Check(t, func(rt *rapid.T) {
		_, err := read(strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(rt, "data"), ""))
		if _, isBad := errors.AsType[*connect.RowError](err); err != nil && !isBad {
			rt.Fatal(err)
		}
	})
}

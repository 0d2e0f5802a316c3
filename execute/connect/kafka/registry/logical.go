package registry

import (
	"errors"
	"math/big"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// These are the values of logical types. The library would give a time.Time for dates and for both kinds of timestamp.
type (
	date      int64 // days since 1970
	timestamp struct {
		count int64 // since 1970
		unit  time.Duration
		local bool // it is a time on the wall, in no zone
	}
	decimal string // its digits, with as many after the point as its scale
)

// parseOptions have a schema decode its logical types to those above, a UUID to its text, and the others to what underlies them.
func parseOptions() []avro.SchemaOpt {
	logical := func(name, underlying string, decode func(any, *avro.SchemaNode) (any, error)) avro.SchemaOpt {
		return avro.CustomType{LogicalType: name, AvroType: underlying, Decode: decode}
	}
	options := []avro.SchemaOpt{
		avro.WithLaxNames(nil), // A registry may have taken a name that the specification would not.
		logical("date", "int", dateOf),
		logical("decimal", "bytes", decimalOf), logical("decimal", "fixed", decimalOf),
		logical("uuid", "fixed", uuidOf),
		logical("time-millis", "int", nil), logical("time-micros", "long", nil), logical("duration", "fixed", nil),
	}
	for name, unit := range map[string]time.Duration{"millis": time.Millisecond, "micros": time.Microsecond, "nanos": time.Nanosecond} {
		for prefix, local := range map[string]bool{"timestamp-": false, "local-timestamp-": true} {
			options = append(options, logical(prefix+name, "long", func(raw any, _ *avro.SchemaNode) (any, error) {
				count, ok := raw.(int64)
				if !ok {
					return nil, avro.ErrSkipCustomType
				}
				return timestamp{count: count, unit: unit, local: local}, nil
			}))
		}
	}
	return options
}

func dateOf(raw any, _ *avro.SchemaNode) (any, error) {
	days, ok := raw.(int32)
	if !ok {
		return nil, avro.ErrSkipCustomType
	}
	return date(days), nil
}

func uuidOf(raw any, _ *avro.SchemaNode) (any, error) {
	id, ok := raw.([]byte)
	if !ok || len(id) != len(uuid.UUID{}) {
		return nil, avro.ErrSkipCustomType
	}
	return uuid.UUID(id).String(), nil
}

// longestDecimal bounds the bytes and the scale of a decimal, and so the work of writing its digits.
const longestDecimal = 1024

// decimalOf reads units in big-endian two's complement.
func decimalOf(raw any, node *avro.SchemaNode) (any, error) {
	units, _ := raw.([]byte)
	if len(units) == 0 || len(units) > longestDecimal || node.Scale < 0 || node.Scale > longestDecimal {
		return nil, errors.New("a decimal has no bytes, or too many digits")
	}
	n := new(big.Int).SetBytes(units)
	sign := ""
	if units[0] >= 0x80 {
		sign = "-"
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(units))), n)
	}
	digits := n.String()
	if node.Scale == 0 {
		return decimal(sign + digits), nil
	}
	digits = strings.Repeat("0", max(0, node.Scale+1-len(digits))) + digits
	point := len(digits) - node.Scale
	return decimal(sign + digits[:point] + "." + digits[point:]), nil
}

// time reports whether the timestamp is in the years 1 to 9999.
func (t timestamp) time() (time.Time, bool) {
	perSecond := int64(time.Second / t.unit)
	seconds := value.FloorDiv(t.count, perSecond)
	if seconds < value.MinTimestamp/1_000_000 || seconds > value.MaxTimestamp/1_000_000 {
		return time.Time{}, false
	}
	return time.Unix(t.count/perSecond, t.count%perSecond*int64(t.unit)).UTC(), true
}

// time reports whether the date is in the years 1 to 9999.
func (d date) time() (time.Time, bool) {
	return time.Unix(int64(d)*24*60*60, 0).UTC(), value.MinDate <= d && d <= value.MaxDate
}

package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// misfit is why a value cannot be read as the declared type.
type misfit struct{ cause, fix, text string }

// fault is a misfit at a row of a vector.
type fault struct {
	row int
	*misfit
}

// conversion turns physical values into those of a declared type. With neither
// function, they are the same.
type conversion struct {
	// one appends raw's row i to dst, or else says why it cannot.
	one func(dst, raw *vec.Vector, i int) *misfit
	// keeps, unless nil, spares the call for each row: it reports whether all of
	// raw is right as it stands.
	keeps func(raw *vec.Vector) bool
}

// apply makes dst, which is empty, the converted raw, which it spoils. It appends
// a fault for each row that holds a stand-in.
func (c conversion) apply(dst, raw *vec.Vector, faults []fault) []fault {
	if c.one == nil || c.keeps != nil && c.keeps(raw) {
		dst.Type, raw.Type = raw.Type, dst.Type
		*dst, *raw = *raw, *dst
		return faults
	}
	for i := range raw.Len() {
		if m := c.one(dst, raw, i); m != nil {
			faults = append(faults, fault{i, m})
			dst.AppendScalar(value.Scalar{})
		}
	}
	return faults
}

// conversionOf reports false if f cannot be read as t.
func conversionOf(f *field, t value.Type, strict bool) (conversion, bool) {
	switch m, k := f.meaning, t.Kind(); {
	case m == nothing:
		return conversion{one: func(_, _ *vec.Vector, _ int) *misfit {
			return &misfit{cause: "a value in a column that the file declares to hold only NULLs"}
		}}, true
	case m == boolean && k == value.Bool, m == text && k == value.String:
		return conversion{}, true
	case m == floating && k == value.Float64:
		if f.physical == spec.FixedLenByteArray {
			return conversion{one: fromFloat16}, true
		}
		return conversion{}, true
	case m == integer && k == value.Int64 && !f.isUint64():
		return conversion{}, true
	case m == integer && k == value.Float64:
		return integerToFloat(f), true
	case m == decimal && k == value.Float64:
		return decimalToFloat(f), true
	case (m == integer || m == decimal) && t.Wide():
		return numberToWide(f, t), true
	case (m == integer || m == decimal) && t.Exact():
		return numberToExact(f, t), true
	case (m == decimal || f.isUint64() && m == integer) && k == value.String:
		return numberToText(f), true
	case m == uuid && k == value.String:
		return conversion{one: fromUUID}, true
	case m == timeOfDay && k == value.String:
		return timeToText(f.perSecond), true
	case m == date && k == value.Date:
		return scaled(1, value.MinDate, value.MaxDate, "days"), true
	case m == date && k == value.Timestamp:
		return scaled(value.MicrosPerDay, value.MinDate, value.MaxDate, "days"), true
	case m == instant && k == value.Timestamp:
		return toTimestamp(f, strict), true
	}
	return conversion{}, false
}

// within returns a conversion's keeps for integers that need only lie from lo to hi.
func within(lo, hi int64) func(*vec.Vector) bool {
	return func(raw *vec.Vector) bool {
		for _, n := range raw.Ints {
			if uint64(n-lo) > uint64(hi-lo) {
				return false
			}
		}
		return true
	}
}

func outsideCalendar(count int64, unit string) *misfit {
	return &misfit{cause: "outside the years 1 to 9999", text: strconv.FormatInt(count, 10) + " " + unit + " from 1970"}
}

// scaled multiplies times, which must lie from lo to hi in their own unit.
func scaled(factor, lo, hi int64, unit string) conversion {
	c := conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
		n := raw.Ints[i]
		if n < lo || n > hi {
			return outsideCalendar(n, unit)
		}
		dst.AppendInt(n * factor)
		return nil
	}}
	if factor == 1 {
		c.keeps = within(lo, hi)
	}
	return c
}

func toTimestamp(f *field, strict bool) conversion {
	add := func(dst *vec.Vector, days, nanos int64) *misfit {
		micros := value.FloorDiv(nanos, 1000)
		t := days*value.MicrosPerDay + micros
		switch {
		case days < 2*value.MinDate || days > 2*value.MaxDate || t < value.MinTimestamp || t > value.MaxTimestamp:
			return outsideCalendar(days+value.FloorDiv(micros, value.MicrosPerDay), "days")
		case strict && nanos%1000 != 0:
			text := time.Unix(days*86400, nanos).UTC().Format(time.RFC3339Nano)
			return &misfit{"finer than a microsecond", "without the option strict, the rest is cut off", text}
		}
		dst.AppendInt(t)
		return nil
	}
	switch {
	case f.physical == spec.Int96:
		const julian1970 = 2_440_588
		return conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
			b := raw.Text(i)
			return add(dst, int64(binary.LittleEndian.Uint32(b[8:]))-julian1970, int64(binary.LittleEndian.Uint64(b)))
		}}
	case f.perSecond == 1e9:
		return conversion{one: func(dst, raw *vec.Vector, i int) *misfit { return add(dst, 0, raw.Ints[i]) }}
	case f.perSecond == 1e3:
		return scaled(1000, value.MinTimestamp/1000, value.MaxTimestamp/1000, "milliseconds")
	}
	return scaled(1, value.MinTimestamp, value.MaxTimestamp, "microseconds")
}

// inZone takes the timestamps that c gives for the readings of a zone's clocks.
func inZone(c conversion, zone cell.Zone) conversion {
	return conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
		if m := c.one(dst, raw, i); m != nil {
			return m
		}
		last := dst.Len() - 1
		wall := dst.Ints[last]
		instant, problem := zone.Instant(wall)
		if problem != cell.None {
			dst.Truncate(last)
			cause, fix := problem.Explain(dst.Type)
			return &misfit{cause: cause, fix: fix, text: strings.TrimSuffix(string(value.AppendInt(nil, wall, dst.Type)), "Z")}
		}
		dst.Ints[last] = instant
		return nil
	}}
}

func timeToText(perSecond int64) conversion {
	return conversion{one: func(dst, raw *vec.Vector, i int) *misfit {
		switch n, day := raw.Ints[i], 86400*perSecond; {
		case n < 0 || n > day:
			return &misfit{cause: "not a time of day", text: strconv.FormatInt(n, 10)}
		case n == day:
			dst.Bytes = append(dst.Bytes, "24:00:00"...)
		default:
			dst.Bytes = time.Unix(0, n*(1e9/perSecond)).UTC().AppendFormat(dst.Bytes, "15:04:05.999999999")
		}
		dst.EndText()
		return nil
	}}
}

func fromUUID(dst, raw *vec.Vector, i int) *misfit {
	b := raw.Text(i)
	for _, part := range [...][]byte{b[:4], b[4:6], b[6:8], b[8:10]} {
		dst.Bytes = append(hex.AppendEncode(dst.Bytes, part), '-')
	}
	dst.Bytes = hex.AppendEncode(dst.Bytes, b[10:])
	dst.EndText()
	return nil
}

func fromFloat16(dst, raw *vec.Vector, i int) *misfit {
	bits := binary.LittleEndian.Uint16(raw.Text(i))
	var f float64
	switch exponent, fraction := int(bits>>10&0x1F), float64(bits&0x3FF); {
	case exponent == 0:
		f = math.Ldexp(fraction, -24)
	case exponent < 0x1F:
		f = math.Ldexp(fraction+0x400, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		f = math.NaN()
	}
	if bits>>15 != 0 {
		f = -f
	}
	dst.AppendFloat(f)
	return nil
}

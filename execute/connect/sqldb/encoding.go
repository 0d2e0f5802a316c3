package sqldb

import (
	"errors"
	"math/big"
	"reflect"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

var (
	errBitsOrDigits = errors.New("a BIT that may have been sent as bits or as digits")
	errZeroDate     = errors.New("MySQL's zero date, which is no value of this type")
)

// encoding is what a column's type in the database adds to the Go type of its values.
type encoding int

const (
	plain encoding = iota
	// zonelessDate is a DATE, whose zone is only the driver's setting. In Oracle it has a time of day too.
	zonelessDate
	// sqliteDate is a DATE of SQLite, which holds any text, and so perhaps an instant.
	sqliteDate
	// mysqlDate and mysqlTime are those types of MySQL, whose driver may give "0000-00-00" as the zero time.
	mysqlDate
	mysqlTime
	// widenedFloat is a float of 32 bits, which the driver gives as a float64.
	widenedFloat
	// bitField is MySQL's BIT: the bytes of a number, most significant first.
	bitField
	// bigInteger is an integer, which the driver may give as text if no int64 holds it.
	bigInteger
)

func encodingOf(p product, typeName string) encoding {
	switch name := strings.ToUpper(typeName); {
	case p == sqliteProduct && name == "DATE":
		return sqliteDate
	case p == sqliteProduct: // A declared type says no more of what is stored.
		return plain
	case p == mysqlProduct && name == "DATE":
		return mysqlDate
	case p == mysqlProduct && (name == "DATETIME" || name == "TIMESTAMP"):
		return mysqlTime
	case name == "DATE":
		return zonelessDate
	case name == "FLOAT4":
		return widenedFloat
	case p == mysqlProduct && name == "BIT":
		return bitField
	case strings.Contains(name, "BIGINT"):
		return bigInteger
	}
	return plain
}

// day is the midnight in UTC that stands for a date.
type day time.Time

// decode returns what a driver's value means. An integer becomes an int64, or a *big.Int if that cannot hold it.
func (e encoding) decode(x any, wanted value.Kind) (any, error) {
	switch x := x.(type) {
	case nil, int64, bool, float32:
		return x, nil
	case float64:
		if e == widenedFloat && float64(float32(x)) == x {
			return float32(x), nil
		}
		return x, nil
	case time.Time:
		if x.IsZero() && (e == mysqlDate || e == mysqlTime) {
			return decodeZeroDate(wanted)
		}
		return e.decodeTime(x, wanted), nil
	case *big.Int:
		return narrowed(x), nil
	case string:
		return e.decodeDigits(x), nil
	case []byte:
		if e == bitField {
			return decodeBits(x, wanted)
		}
		return e.decodeDigits(string(x)), nil
	}
	switch v := reflect.ValueOf(x); {
	case v.Type().PkgPath() != "": // A named type, such as a duration, has a text of its own.
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint():
		return narrowed(new(big.Int).SetUint64(v.Uint())), nil
	}
	return x, nil
}

func (e encoding) decodeDigits(text string) any {
	if e == bigInteger {
		if n, ok := new(big.Int).SetString(text, 10); ok {
			return narrowed(n)
		}
	}
	return text
}

func narrowed(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// decodeBits refuses what may be digits: MariaDB sends those for a BIT that is computed, as by max, and does not say so.
func decodeBits(bits []byte, wanted value.Kind) (any, error) {
	text := string(bits)
	switch {
	case wanted == value.Bool && (text == "0" || text == "1"):
		return text, nil
	case strings.Trim(text, "0123456789") == "":
		return text, errBitsOrDigits
	}
	return narrowed(new(big.Int).SetBytes(bits)), nil
}

func decodeZeroDate(wanted value.Kind) (any, error) {
	const text = "0000-00-00"
	if wanted != value.String {
		return text, errZeroDate
	}
	return text, nil
}

func (e encoding) decodeTime(x time.Time, wanted value.Kind) any {
	zoneless := e == zonelessDate || e == mysqlDate
	if !zoneless && (e != sqliteDate || wanted == value.Timestamp) {
		return x
	}
	_, offset := x.Zone()
	clock := x.UTC().Add(time.Duration(offset) * time.Second)
	switch {
	case isMidnight(clock):
		return day(clock)
	case zoneless:
		return clock
	}
	return x
}

func isMidnight(x time.Time) bool { return x.Truncate(value.Day).Equal(x) }

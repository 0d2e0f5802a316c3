package profiles

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// Size is a count of bytes. Its text is a number and a unit, such as "8GiB" or "1.5 GB".
type Size int64

// Units of Size.
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// String writes s exactly, in the largest unit that divides it.
func (s Size) String() string {
	units := []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for ; s != 0 && s%1024 == 0 && len(units) > 1; s /= 1024 {
		units = units[1:]
	}
	return strconv.FormatInt(int64(s), 10) + units[0]
}

// MarshalText writes what String does.
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a number and one of B, KB, MB, GB, TB, KiB, MiB, GiB and TiB, in any case.
func (s *Size) UnmarshalText(text []byte) error {
	units := map[string]Size{"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": KiB, "mib": MiB, "gib": GiB, "tib": TiB}
	name := strings.TrimLeft(string(text), "0123456789.")
	unit := units[strings.ToLower(strings.TrimSpace(name))]
	if count, ok := new(big.Rat).SetString(string(text[:len(text)-len(name)])); ok && unit != 0 {
		count.Mul(count, big.NewRat(int64(unit), 1))
		if bytes := new(big.Int).Quo(count.Num(), count.Denom()); bytes.IsInt64() && bytes.Sign() > 0 {
			*s = Size(bytes.Int64())
			return nil
		}
	}
	return fmt.Errorf(`%q is not a size: write it like "512MiB" or "8GiB"`, text)
}

package datafile

import (
	"cmp"
	"strings"
)

// CompareNaturally orders runs of digits by their value, so that p2 precedes p10.
func CompareNaturally(a, b string) int {
	x, y := a, b
	for x != "" && y != "" {
		restX, restY := afterDigits(x), afterDigits(y)
		order := cmp.Compare(x[0], y[0])
		if len(restX) < len(x) && len(restY) < len(y) {
			m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		} else {
			restX, restY = x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
		x, y = restX, restY
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(a, b))
}

func afterDigits(s string) string {
	for s != "" && '0' <= s[0] && s[0] <= '9' {
		s = s[1:]
	}
	return s
}

// Package draw makes even choices with rapid, whose own favour the first few
// options. Each choice shrinks toward the first option, or toward false.
package draw

import (
	"math/bits"

	"pgregory.net/rapid"
)

// Below returns a number from 0 to n-1.
func Below(t *rapid.T, n int) int {
	coin, width, x := rapid.Bool(), bits.Len(uint(n-1)), 0
	if n&(n-1) != 0 {
		width += 2
	}
	for range width {
		x <<= 1
		if coin.Draw(t, "bit") {
			x |= 1
		}
	}
	return x * n >> width
}

// OneIn returns true about once in n calls.
func OneIn(t *rapid.T, n int) bool { return Below(t, n) == n-1 }

// From returns one of the options.
func From[T any](t *rapid.T, options ...T) T { return options[Below(t, len(options))] }

// Some returns up to n different options, in any order.
func Some[T any](t *rapid.T, n int, options []T) []T {
	var chosen []T
	for rest := append([]T(nil), options...); len(chosen) < n && len(rest) > 0; {
		i := Below(t, len(rest))
		chosen = append(chosen, rest[i])
		rest = append(rest[:i], rest[i+1:]...)
	}
	return chosen
}

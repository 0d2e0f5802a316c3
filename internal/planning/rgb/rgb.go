// Package rgb says how colours that are written "#rrggbb" look.
package rgb

import (
	"math"
	"strconv"
	"strings"
)

// Valid reports whether text is such a colour, in lower case.
func Valid(text string) bool {
	return len(text) == 7 && text[0] == '#' && strings.Trim(text[1:], "0123456789abcdef") == ""
}

// IsDark reports whether white text is easier to read on a colour than black.
func IsDark(color string) bool { return lab(color)[0] < 50 }

// Distance returns that of two colours in CIELAB, where about 2 can just be seen.
func Distance(a, b string) float64 {
	p, q := lab(a), lab(b)
	return math.Hypot(p[0]-q[0], math.Hypot(p[1]-q[1], p[2]-q[2]))
}

// lab converts a valid colour from sRGB, under its own white.
func lab(color string) [3]float64 {
	channel := func(at int) float64 {
		n, _ := strconv.ParseUint(color[at:at+2], 16, 8)
		c := float64(n) / 255
		if c <= 0.04045 {
			return c / 12.92
		}
		return math.Pow((c+0.055)/1.055, 2.4)
	}
	compress := func(t float64) float64 {
		if t <= 0.008856 {
			return 7.787*t + 16.0/116
		}
		return math.Cbrt(t)
	}
	r, g, b := channel(1), channel(3), channel(5)
	x := compress((0.4124*r + 0.3576*g + 0.1805*b) / 0.95047)
	y := compress(0.2126*r + 0.7152*g + 0.0722*b)
	z := compress((0.0193*r + 0.1192*g + 0.9505*b) / 1.08883)
	return [3]float64{116*y - 16, 500 * (x - y), 200 * (y - z)}
}

package reference

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const (
	lastBits   = 0x1p-50 // the relative error allowed for each operation on floats
	momentBits = 1e-9    // and for a variance or a correlation as a whole
	tiny       = 1e-300  // below this, floats have too few bits for a relative error

	// Products of two sums of squares outside these limits leave the range of a float.
	leastSquares, mostSquares = 1e-140, 1e140
)

func about(f, slack float64) cell {
	if !finite(f) {
		return cell{Scalar: float(f)}
	}
	return cell{Scalar: float(f), slack: min(slack+tiny, anyValue)}
}

// total is a sum or an average. Floats may be added in any order.
func (s *state) total(rows []Row) (cell, error) {
	t, sum := s.Args[0].Type, new(big.Rat)
	var size, beyond float64 // the sums of the finite magnitudes, and of the other values
	for _, row := range rows {
		if f := row[0].Float; finite(f) {
			sum.Add(sum, rational(row[0], t))
			size += math.Abs(f)
		} else {
			beyond += f
		}
	}
	if s.Func == "avg" {
		sum.Quo(sum, whole(len(rows)))
	} else if t.Exact() {
		v, err := fit(sum, s.Type)
		return cell{Scalar: v}, err
	}
	switch f := nearest(sum); {
	case t.Exact():
		return about(f, lastBits*math.Abs(f)), nil
	case math.IsInf(size, 0):
		return cell{}, ErrUndecided
	case beyond != 0:
		return about(beyond, 0), nil
	case s.Func == "avg":
		return about(f, lastBits*size), nil
	default:
		return about(f, lastBits*size*float64(len(rows))), nil
	}
}

func (s *state) quantile(rows []Row) cell {
	t := value.Of(value.Float64)
	slices.SortFunc(rows, func(a, b Row) int { return order(a[0], t, b[0], t) })
	if s.Func == "approx_quantile" {
		f := rows[int(s.Constant.Float*float64(len(rows)-1))][0].Float
		return about(f, (0.01+momentBits)*math.Abs(f))
	}
	at := float64(len(rows)-1) / 2
	if s.Func == "quantile_cont" {
		at = s.Constant.Float * float64(len(rows)-1)
	}
	low, high, share := rows[int(at)][0].Float, rows[int(math.Ceil(at))][0].Float, at-math.Floor(at)
	if share == 0 {
		return about(low, 0)
	}
	return about(low*(1-share)+high*share, lastBits*max(math.Abs(low), math.Abs(high)))
}

// moments is a variance, a standard deviation or a correlation.
func (s *state) moments(rows []Row) cell {
	freedom := len(rows) - 1
	if strings.HasSuffix(s.Func, "_pop") {
		freedom++
	}
	if freedom < 1 {
		return cell{Scalar: null()}
	}
	for _, row := range rows {
		if slices.ContainsFunc(row, func(v value.Scalar) bool { return !finite(v.Float) }) {
			return about(math.NaN(), 0)
		}
	}
	last := len(s.Args) - 1
	xx, yy := products(rows, 0, 0), products(rows, last, last)
	x, y := nearest(xx), nearest(yy)
	switch variance := x / float64(freedom); {
	case max(x, y) > mostSquares:
		return cell{slack: anyValue}
	case strings.HasPrefix(s.Func, "var"):
		return about(variance, momentBits*variance)
	case strings.HasPrefix(s.Func, "stddev"):
		return about(math.Sqrt(variance), momentBits*math.Sqrt(variance)+math.Sqrt(tiny))
	case xx.Sign() == 0 || yy.Sign() == 0:
		return cell{Scalar: null()}
	case min(x, y) < leastSquares:
		return cell{slack: anyValue}
	}
	return about(nearest(products(rows, 0, last))/math.Sqrt(x*y), momentBits)
}

// products sums the products of two arguments' distances from their means.
func products(rows []Row, i, j int) *big.Rat {
	var sumX, sumY, sumXY big.Rat
	for _, row := range rows {
		x, y := new(big.Rat).SetFloat64(row[i].Float), new(big.Rat).SetFloat64(row[j].Float)
		sumX.Add(&sumX, x)
		sumY.Add(&sumY, y)
		sumXY.Add(&sumXY, x.Mul(x, y))
	}
	return sumXY.Sub(&sumXY, sumX.Quo(sumX.Mul(&sumX, &sumY), whole(len(rows))))
}

package agg

import (
	"math/big"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// wideTally is a count, and a sum that wraps around: the true one is laps times 2^128 more.
type wideTally struct {
	n, laps int64
	sum     value.Int128
}

func (t *wideTally) add(other wideTally) {
	sum, ok := t.sum.Add(other.sum)
	if !ok {
		t.laps += other.sum.High>>63 | 1
	}
	t.n, t.laps, t.sum = t.n+other.n, t.laps+other.laps, sum
}

// wideSum is the sum or the mean of wide decimals.
type wideSum struct {
	cells[wideTally]
	scale int
	mean  bool
}

func (s *wideSum) Update(groups []uint32, args []*vec.Vector) error {
	for i, g := range groups {
		if !args[0].IsNull(i) {
			s.states[g].add(wideTally{n: 1, sum: args[0].Units(i)})
		}
	}
	return nil
}

// Export gives each sum as three words, of which only the top one has a sign.
func (s *wideSum) Export(groups []uint32, state []*vec.Vector) error {
	for _, g := range groups {
		t := s.states[g]
		for k, word := range [...]int64{t.n, t.laps + t.sum.High>>63, t.sum.High, int64(t.sum.Low)} {
			state[k].AppendInt(word)
		}
	}
	return nil
}

func (s *wideSum) Merge(groups []uint32, state []*vec.Vector) error {
	n, top, high, low := state[0].Ints, state[1].Ints, state[2].Ints, state[3].Ints
	for i, g := range groups {
		s.states[g].add(wideTally{n: n[i], laps: top[i] - high[i]>>63, sum: value.Int128{High: high[i], Low: uint64(low[i])}})
	}
	return nil
}

func (s *wideSum) Absorb(into, from []uint32) {
	for i, g := range into {
		s.states[g].add(s.states[from[i]])
	}
}

func (s *wideSum) Finish(groups []uint32, out *vec.Vector) error {
	least, most := value.Limits(value.DecimalOf(value.MaxWidePrecision, 0))
	for _, g := range groups {
		switch t := s.states[g]; {
		case t.n == 0:
			out.AppendNull()
		case s.mean:
			out.AppendFloat(t.mean(s.scale))
		case t.laps == 0 && t.sum.Within(least, most):
			out.AppendUnits(t.sum)
		default:
			return sumOverflow(out.Type)
		}
	}
	return nil
}

func (t wideTally) mean(scale int) float64 {
	total := new(big.Int).Lsh(big.NewInt(t.laps), 128)
	total.Add(total, t.sum.Big(new(big.Int)))
	divisor := value.WidePow10(scale).Big(new(big.Int))
	mean, _ := new(big.Rat).SetFrac(total, divisor.Mul(divisor, big.NewInt(t.n))).Float64()
	return mean
}

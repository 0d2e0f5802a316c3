package agg

import (
	"math"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/axiomhq/hyperloglog"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// growth guesses a sketch's size: a little for each row, until it is full.
type growth int

func (g *growth) next() int {
	const perRow, full = 4, 16 << 10
	if *g >= full {
		return 0
	}
	*g += perRow
	return perRow
}

// cardinality is a HyperLogLog with 2^14 registers, whose standard error is 0.8%.
type cardinality struct {
	sketch *hyperloglog.Sketch
	growth
	text []byte
}

func newCardinality() Object { return &cardinality{sketch: hyperloglog.New14()} }

func (c *cardinality) Update(args []*vec.Vector, row int) (int, error) {
	if !args[0].IsNull(row) {
		c.text = vec.KeyText(c.text[:0], args, row)
		c.sketch.Insert(c.text)
	}
	return c.next(), nil
}

func (c *cardinality) Export(dst []byte) ([]byte, error) { return c.sketch.AppendBinary(dst) }

func (c *cardinality) Merge(state []byte) error {
	other := hyperloglog.New14()
	if err := other.UnmarshalBinary(state); err != nil {
		return err
	}
	return c.sketch.Merge(other)
}

func (c *cardinality) Finish(out *vec.Vector) error {
	out.AppendInt(int64(c.sketch.Estimate()))
	return nil
}

// quantile is a DDSketch. Its answer is within 0.5% of a value at the right rank, in
// whatever order rows and states come.
type quantile struct {
	sketch *ddsketch.DDSketch
	growth
	q float64
}

func newQuantile(q float64) Object {
	sketch, _ := ddsketch.NewDefaultDDSketch(0.005) // It refuses only an accuracy outside (0, 1).
	return &quantile{sketch: sketch, q: q}
}

func (s *quantile) Update(args []*vec.Vector, row int) (int, error) {
	if !args[0].IsNull(row) && s.sketch.Add(args[0].Floats[row]) != nil {
		return 0, &connect.RowError{
			Cause: "approx_quantile takes no NaN, infinity or number near one", Value: string(args[0].Format(nil, row)), Fix: "filter such rows out first",
		}
	}
	return s.next(), nil
}

func (s *quantile) Export(dst []byte) ([]byte, error) {
	s.sketch.Encode(&dst, false)
	return dst, nil
}

func (s *quantile) Merge(state []byte) error { return s.sketch.DecodeAndMergeWith(state) }

func (s *quantile) Finish(out *vec.Vector) error {
	if s.sketch.IsEmpty() {
		out.AppendNull()
		return nil
	}
	// The sketch rounds a rank up among negative values and down among the rest, so aim just short of it or just past it.
	last := s.sketch.GetCount() - 1
	rank := math.Floor(s.q*last) + 0.25
	if rank < s.sketch.GetNegativeValueStore().TotalCount() {
		rank -= 0.5
	}
	x, err := s.sketch.GetValueAtQuantile(min(max(rank/max(last, 1), 0), 1))
	out.AppendFloat(x)
	return err
}

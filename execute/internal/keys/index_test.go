package keys

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// drawn returns n integers within an extent, starting with its ends. Some later ones are NULL, and hold any value.
func drawn(r *rand.Rand, within extent, n int) *vec.Vector {
	col := vec.New(value.Of(value.Int64))
	col.Ints = []int64{within.least, within.least + int64(within.span)}
	for len(col.Ints) < n {
		col.AppendInt(within.least + int64(r.Uint64N(within.span)))
	}
	for range n / 10 {
		i := 2 + r.IntN(n-2)
		col.Ints[i] = []int64{col.Ints[0], r.Int64()}[i%2]
		col.SetNull(i)
	}
	return col
}

// near returns a column's rows and then each again, moved a little or replaced by an extreme.
func near(r *rand.Rand, col *vec.Vector) *vec.Vector {
	probes := vec.New(col.Type)
	probes.Append(col, nil)
	for _, x := range col.Ints {
		probes.AppendInt([]int64{x, x, x - 1, x + 1, x + 32, math.MinInt64, math.MaxInt64}[r.IntN(7)])
	}
	return probes
}

func TestIndexFindsRowsAsAMapDoes(t *testing.T) {
	serially := func(n int, f func(int)) {
		for i := range n {
			f(i)
		}
	}
	for name, c := range map[string]struct {
		extents       []extent
		n             int
		ranks, hashed bool
		radix         bool
	}{
		"dense":                 {extents: []extent{{-50, 300}}, n: 500},
		"ranked":                {extents: []extent{{-50, 20_000}}, n: 500, ranks: true},
		"ranked in parts":       {extents: []extent{{7, 400_000}}, n: 33_000, ranks: true},
		"ranked from the least": {extents: []extent{{math.MinInt64, 20_000}}, n: 500, ranks: true},
		"ranked up to the most": {extents: []extent{{math.MaxInt64 - 20_000, 20_000}}, n: 500, ranks: true},
		"all of int64":          {extents: []extent{{math.MinInt64, math.MaxUint64}}, n: 500, hashed: true},
		"dense radix":           {extents: []extent{{-3, 6}, {math.MaxInt64 - 4, 4}, {math.MinInt64, 7}}, n: 500, radix: true},
		"ranked radix":          {extents: []extent{{0, 3000}, {1, 6}}, n: 500, radix: true, ranks: true},
		"the widest radix":      {extents: []extent{{-9, 1<<60 - 1}, {0, 3}}, n: 500, radix: true, hashed: true},
		"too wide for a radix":  {extents: []extent{{-9, 1 << 62}, {0, 3}}, n: 500, hashed: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, 2))
			var cols, probes []*vec.Vector
			for _, within := range c.extents {
				col := drawn(r, within, c.n)
				cols, probes = append(cols, col), append(probes, near(r, col))
			}
			want := map[string][]uint32{}
			for i := range c.n {
				if key := string(vec.KeyText(nil, cols, i)); !hasNull(cols, i) {
					want[key] = append(want[key], uint32(i+1))
				}
			}
			x := NewIndex(cols, c.n, 2, serially, func() bool { return false })
			if (x.ranks != nil) != c.ranks || (x.radix != nil) != c.radix || (x.parts != nil) != c.hashed {
				t.Errorf("ranks is %t, radix %t and hashed %t", x.ranks != nil, x.radix != nil, x.parts != nil)
			}
			for i, row := range new(Prober).First(x, probes, 2*c.n) {
				var got []uint32
				for ; row != 0; row = x.After(row) {
					got = append(got, row)
				}
				slices.Sort(got)
				if key := string(vec.KeyText(nil, probes, i)); !slices.Equal(got, want[key]) {
					t.Fatalf("%q is in the rows %v, want %v", key, got, want[key])
				}
			}
		})
	}
}

package keys

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// The laws use few rows. These are enough to fill several blocks, and to move the direct cache's axes.
func TestTableNumbersKeysAsAMapDoes(t *testing.T) {
	const rows, batch = 60_000, 1500
	number, text := value.Of(value.Int64), value.Of(value.String)
	for name, draw := range map[string]func(r *rand.Rand, i int) int64{
		"uniform": func(r *rand.Rand, _ int) int64 { return r.Int64N(3*blockKeys) - 100 },
		"skewed":  func(r *rand.Rand, _ int) int64 { return r.Int64N(1 << r.IntN(40)) },
		"sorted":  func(_ *rand.Rand, i int) int64 { return int64(i / 2) },
		"growing": func(r *rand.Rand, i int) int64 { return 32*r.Int64N(int64(i/30+1)) + 9 },
		"short":   func(r *rand.Rand, _ int) int64 { return r.Int64N(16) },
		"few":     func(r *rand.Rand, _ int) int64 { return r.Int64N(32) },
	} {
		for _, types := range [][]value.Type{{number}, {text}, {number, number}, {text, number, text}} {
			t.Run(fmt.Sprint(name, types), func(t *testing.T) {
				r, table, want := rand.New(rand.NewPCG(1, 2)), NewTable(types), map[string]uint32{}
				empty := func() (cols []*vec.Vector) {
					for _, typ := range types {
						cols = append(cols, vec.New(typ))
					}
					return cols
				}
				for first := 0; first < rows; first += batch {
					cols, back := empty(), empty()
					for i := first; i < first+batch; i++ {
						for _, col := range cols {
							x := draw(r, i)
							col.AppendScalar(value.Scalar{Null: i > 50_000 && r.IntN(9) == 0, Int: x, Text: strings.Repeat(" ", int(x&31)/2) + strconv.FormatInt(x, 36)})
						}
					}
					groups := table.Find(cols, batch)
					table.Keys(back, groups)
					for i, g := range groups {
						key := string(vec.KeyText(nil, cols, i))
						if _, seen := want[key]; !seen {
							want[key] = uint32(len(want))
						}
						if got := string(vec.KeyText(nil, back, i)); g != want[key] || got != key {
							t.Fatalf("%q is group %d, whose key is %q; want group %d", key, g, got, want[key])
						}
					}
				}
			})
		}
	}
}

func TestSqueezedKeysAreFoundAndGivenBack(t *testing.T) {
	const n = (plainBlocks + 3) * blockKeys
	types := []value.Type{value.Of(value.Int64), value.Of(value.String), value.Of(value.Int64)}
	table := NewTable(types)
	key := func(i int) []value.Scalar {
		return []value.Scalar{{Int: int64(i%7-3) << 9, Null: i%11 == 0}, {Text: "key " + strconv.Itoa(i%5)}, {Int: int64(i) << 30}}
	}
	round := func(first, step int) {
		cols, back := []*vec.Vector{}, []*vec.Vector{}
		for _, typ := range types {
			cols, back = append(cols, vec.New(typ)), append(back, vec.New(typ))
		}
		for i := first; i < n; i += step {
			for c, s := range key(i) {
				cols[c].AppendScalar(s)
			}
		}
		groups := table.Find(cols, cols[0].Len())
		table.Keys(back, groups)
		for row, g := range groups {
			for c := range cols {
				if int(g) != first+row*step || vec.Compare(cols[c], row, back[c], row) != 0 {
					t.Fatalf("key %d is group %d, whose key is %q", first+row*step, g, vec.KeyText(nil, back, row))
				}
			}
		}
	}
	if round(0, 1); table.spared == 0 {
		t.Fatal("no block is squeezed")
	}
	if round(5, 101); table.spared != 0 || table.Len() != n {
		t.Errorf("after keys came again, %d words are still spared, and there are %d keys", table.spared, table.Len())
	}
}

// rising returns n keys, a step apart.
func rising(first, step int64, n int) []int64 {
	keys := make([]int64, n)
	for i := range keys {
		keys[i] = first + int64(i)*step
	}
	return keys
}

func TestRunsNumberKeysAsAMapDoes(t *testing.T) {
	const null, many = -1 << 50, (plainBlocks + 2) * blockKeys
	var pieces [][]int64
	for i := range int64(60) { // Three readers take turns, and each batch starts with the last key of the one before.
		pieces = append(pieces, rising((2-i%3)<<40+i/3*199, 1, 200))
	}
	var fallingRuns [][]int64 // Each pays for its search, but goes before all the others.
	for i := range int64(1000) {
		fallingRuns = append(fallingRuns, rising(-i*searchCost, 1, searchCost))
	}
	table := NewTable([]value.Type{value.Of(value.Int64)}) // Each case finds it Reset.
	for _, c := range []struct {
		name    string
		batches [][]int64
		inRuns  bool
	}{
		{name: "sorted", batches: [][]int64{{-3, -3, 0, 4, 4}, {4, 4, 5}, {9}}, inRuns: true},
		{name: "falling", batches: [][]int64{rising(500, -1, 400), rising(0, 1, 600)}},
		{name: "falling runs", batches: fallingRuns},
		{name: "interleaved pieces", batches: pieces, inRuns: true},
		{name: "split runs", batches: [][]int64{rising(0, 10, 900), {15, 16, 20, 21}, {10, 16, 8990}, {-1, 0, 1}, {8989}}, inRuns: true},
		{name: "a late NULL", batches: [][]int64{rising(0, 1, 900), {900, null, 0}, {null, 5, 901}}},
		{name: "extremes", inRuns: true,
			batches: [][]int64{{math.MinInt64, math.MaxInt64}, {0, math.MaxInt64}, {math.MinInt64, math.MinInt64 + 1}, {math.MaxInt64 - 1}}},
		{name: "squeezed", batches: [][]int64{rising(0, 2, many), rising(2*plainBlocks*blockKeys+1, 1, 50)}, inRuns: true},
		{name: "squeezed and then hashed", batches: [][]int64{rising(0, 2, many), rising(2*many, -101, 5500)}},
		{name: "sorted again", batches: [][]int64{rising(1, 3, blockKeys+5), {4, 5}}, inRuns: true},
	} {
		table.Reset()
		want := map[int64]uint32{}
		for _, batch := range c.batches {
			col, back := vec.New(value.Of(value.Int64)), vec.New(value.Of(value.Int64))
			for _, key := range batch {
				col.AppendScalar(value.Scalar{Int: key, Null: key == null})
			}
			groups := table.Find([]*vec.Vector{col}, len(batch))
			table.Keys([]*vec.Vector{back}, groups)
			for i, key := range batch {
				if _, seen := want[key]; !seen {
					want[key] = uint32(len(want))
				}
				if groups[i] != want[key] || back.Scalar(i) != col.Scalar(i) {
					t.Fatalf("%s: %d is group %d, whose key is %v; want group %d", c.name, key, groups[i], back.Scalar(i), want[key])
				}
			}
		}
		if table.Len() != len(want) || table.InRuns() != c.inRuns {
			t.Errorf("%s: got %d keys and InRuns %t, want %d and %t", c.name, table.Len(), table.InRuns(), len(want), c.inRuns)
		}
	}
}

// Each piece has its own dictionaries, with the entries in another order, and its own range of numbers.
func TestGroupsAreCarriedOverToOtherDictionaries(t *testing.T) {
	number, text := value.Of(value.Int64), value.Of(value.String)
	r, table, want := rand.New(rand.NewPCG(3, 4)), NewTable([]value.Type{text, number, text}), map[string]uint32{}
	for piece := range 40 {
		const rows = 500
		cols := []*vec.Vector{vec.New(text), vec.New(number), vec.New(text)}
		for _, col := range []*vec.Vector{cols[0], cols[2]} {
			col.Dict = vec.New(text)
			for _, entry := range r.Perm(9)[:3+r.IntN(6)] {
				col.Dict.AppendText([]byte(strconv.Itoa(entry % 8)))
			}
			for range rows {
				col.Codes = append(col.Codes, uint32(r.IntN(col.Dict.Len())))
			}
		}
		for range rows {
			cols[1].AppendInt(int64(piece%5 + r.IntN(6)))
		}
		for i, g := range table.Find(cols, rows) {
			key := string(vec.KeyText(nil, cols, i))
			if _, seen := want[key]; !seen {
				want[key] = uint32(len(want))
			}
			if g != want[key] {
				t.Fatalf("in piece %d, %q is group %d; want %d", piece, key, g, want[key])
			}
		}
	}
	if table.direct.former == nil {
		t.Error("nothing was carried over")
	}
}

package keys

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func vectorOf(kind value.Kind, values ...value.Scalar) *vec.Vector {
	v := vec.New(value.Of(kind))
	for _, s := range values {
		v.AppendScalar(s)
	}
	return v
}

func TestSetKeepsWhatItHolds(t *testing.T) {
	null := value.Scalar{Null: true}
	for name, within := range map[string]extent{
		"dense": {-50, 9000}, "from the least": {math.MinInt64, 1 << 20}, "up to the most": {math.MaxInt64 - 1<<20, 1 << 20},
		"sparse": {-9, 1 << 40}, "all of int64": {math.MinInt64, math.MaxUint64},
	} {
		r := rand.New(rand.NewPCG(1, 2))
		cols := []*vec.Vector{drawn(r, within, 5000), drawn(r, within, 100)}
		set, all, held := NewSet(cols), vec.New(cols[0].Type), map[value.Scalar]bool{}
		all.Append(cols[0], nil)
		all.Append(cols[1], nil)
		for i := range all.Len() {
			held[all.Scalar(i)] = !all.IsNull(i)
		}
		probes := near(r, all)
		kept, extra := new(Sieve).Keep(nil, set, probes), 0
		for i := range probes.Len() {
			x := probes.Scalar(i)
			_, isKept := slices.BinarySearch(kept, uint32(i))
			if !held[x] {
				if isKept && !x.Null && x.Int != math.MinInt64 && x.Int != math.MaxInt64 {
					extra++
				}
				continue
			}
			if !isKept {
				t.Fatalf("%s: %d is dropped", name, x.Int)
			}
			for _, bounds := range [][]value.Scalar{{x, x}, {null, x}, {x, null}, {{Int: math.MinInt64}, x}, {x, {Int: math.MaxInt64}}} {
				if set.Excludes(vectorOf(value.Int64, bounds...)) {
					t.Fatalf("%s: %v is excluded", name, bounds)
				}
			}
		}
		if set.exact && extra > 0 || extra > probes.Len()/20 {
			t.Errorf("%s: %d values that it lacks are kept", name, extra)
		}
	}
}

func TestSetOfTextsAndFloats(t *testing.T) {
	texts := vectorOf(value.String, value.Scalar{Null: true}, value.Scalar{})
	for i := range 5000 {
		texts.AppendText([]byte("a long start " + strconv.Itoa(i)))
	}
	set, coded := NewSet([]*vec.Vector{texts}), vec.New(texts.Type)
	coded.GatherCoded(texts, texts.AsDictionary(), vec.Span(nil, 1, texts.Len()))
	if kept := new(Sieve).Keep(nil, set, coded); len(kept) != coded.Len() {
		t.Errorf("%d of %d texts are kept", len(kept), coded.Len())
	}
	if set.Excludes(vectorOf(value.String, value.Scalar{}, value.Scalar{Text: "b"})) {
		t.Error("its own texts are excluded")
	}

	zero, nan := 0.0, math.NaN()
	set = NewSet([]*vec.Vector{vectorOf(value.Float64, value.Scalar{Float: zero}, value.Scalar{Float: nan})})
	if kept := new(Sieve).Keep(nil, set, vectorOf(value.Float64, value.Scalar{Float: -zero}, value.Scalar{Float: -nan})); len(kept) != 2 {
		t.Errorf("of -0 and another NaN, the rows %v are kept", kept)
	}
}

func TestSetExcludes(t *testing.T) {
	null := value.Scalar{Null: true}
	for name, c := range map[string]struct{ held, bounds []value.Scalar }{
		"below":        {held: []value.Scalar{{Int: 5}, null, {Int: 1 << 50}}, bounds: []value.Scalar{null, {Int: 4}}},
		"above":        {held: []value.Scalar{{Int: 5}, {Int: 9}}, bounds: []value.Scalar{{Int: 10}, null}},
		"in a gap":     {held: []value.Scalar{{Int: -500}, {Int: 500}}, bounds: []value.Scalar{{Int: -400}, {Int: 400}}},
		"only NULL":    {held: []value.Scalar{null}, bounds: []value.Scalar{null, null}},
		"an empty set": {bounds: []value.Scalar{{Int: math.MinInt64}, {Int: math.MaxInt64}}},
	} {
		if !NewSet([]*vec.Vector{vectorOf(value.Int64, c.held...)}).Excludes(vectorOf(value.Int64, c.bounds...)) {
			t.Errorf("%s: the bounds are not excluded", name)
		}
	}
}

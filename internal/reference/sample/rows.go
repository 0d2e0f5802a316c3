// Package sample generates data for the pipelines of package plantest, and moves
// rows between the reference evaluator and executors.
package sample

import (
	"math"
	"strings"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
)

// Inputs generates the rows of each input of g, by URI. Values come from small,
// sometimes skewed sets, so that keys meet, and include NULL, -0 and long strings.
// In about a quarter of the cases there are also NaNs, infinities and the extremes
// of each type. Event times are out of order, but never by more than the delay.
func Inputs(g *graph.Graph) *rapid.Generator[map[string][]reference.Row] {
	return rapid.Custom(func(t *rapid.T) map[string][]reference.Row {
		s := sampler{t: t, harsh: draw.OneIn(t, 4)}
		// Just before 1970, and before the clocks change in Berlin, and at midnight in São Paulo.
		s.start = s.parse(draw.From(t, "2026-03-28T22:50:00Z", "1969-12-31T23:50:00Z", "2026-10-24T21:50:00Z", "2018-11-04T02:50:00Z"), graph.Timestamp()).Int
		sizes := []int{0, 4, 8, 12, 12, 16, 16, 16, 20, 20, 20, 20, 24, 24, 24, 24}
		if !multiplies(g) {
			sizes[len(sizes)-1] = 300
		}
		all := map[string][]reference.Row{}
		for i := range g.Len() {
			if op, ok := g.Node(i).Op.(graph.Input); ok && all[op.URI] == nil {
				all[op.URI] = s.rows(op, draw.From(t, sizes...))
			}
		}
		return all
	})
}

// multiplies reports whether g can give many more rows than it reads.
func multiplies(g *graph.Graph) bool {
	for i := range g.Len() {
		if op, ok := g.Node(i).Op.(graph.Join); ok && op.Type != graph.SemiJoin && op.Type != graph.AntiJoin {
			return true
		}
	}
	return false
}

type sampler struct {
	t     *rapid.T
	harsh bool
	start int64
}

const minute = 60_000_000

func (s sampler) rows(op graph.Input, about int) []reference.Row {
	styles := make([]style, len(op.Schema))
	for i := range styles {
		styles[i] = style{nulls: draw.From(s.t, 0, 1, 1, 4), skewed: draw.OneIn(s.t, 4), wide: about > 100 && draw.OneIn(s.t, 2)}
	}
	rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) reference.Row {
		s, row := sampler{t, s.harsh, s.start}, make(reference.Row, len(op.Schema))
		for i, c := range op.Schema {
			row[i] = s.value(c.Type, styles[i])
		}
		return row
	}), about/2, about).Draw(s.t, "rows")
	if op.Time != nil {
		at, newest, delay := op.Schema.Index(op.Time.Column), s.start, op.Time.Delay.Microseconds()
		for _, row := range rows {
			newest += draw.From[int64](s.t, 0, minute, minute, minute/2, minute/2, 2*minute, 2*minute, 5*minute, minute-1, 1)
			if draw.OneIn(s.t, 32) {
				newest += draw.From[int64](s.t, 60*minute, 23*60*minute)
			}
			row[at] = value.Scalar{Int: newest - draw.From(s.t, 0, 0, delay, delay/2)}
		}
	}
	return append([]reference.Row{}, rows...)
}

// style is how a column's values are distributed.
type style struct {
	nulls  int  // in 16
	skewed bool // half of the rows have one value
	wide   bool // there are hundreds of values
}

func (s sampler) value(t graph.Type, how style) value.Scalar {
	usual, extreme := texts(t)
	switch roll := draw.Below(s.t, 16); {
	case roll >= 16-how.nulls:
		return value.Scalar{Null: true}
	case roll < 8 && how.skewed:
		return s.parse(usual[0], t)
	case roll >= 8 && roll < 10 && s.harsh:
		return s.parse(draw.From(s.t, extreme...), t)
	case how.wide && t.Kind() != graph.KindBool:
		n := draw.Below(s.t, 256)
		if t.Kind() == graph.KindFloat64 {
			return value.Scalar{Float: 1e6 + float64(n)/10}
		} else if t.Kind() == graph.KindString {
			return value.Scalar{Text: strings.Repeat("k", n%32) + string(rune('a'+n/32))}
		}
		return value.Widen(int64(n - 20)).Scalar(value.Type(t))
	case t.Kind() == graph.KindTimestamp && roll%2 == 0:
		return value.Scalar{Int: s.start + int64(draw.Below(s.t, 16))*minute}
	}
	return s.parse(draw.From(s.t, usual...), t)
}

func (s sampler) parse(text string, t graph.Type) value.Scalar {
	v, err := value.Parse([]byte(text), value.Type(t))
	if t.Kind() == graph.KindDecimal {
		v, err = value.Round([]byte(text), value.Type(t))
	}
	if err != nil { // A narrow decimal cannot hold every usual value.
		return value.Int128{}.Scalar(value.Type(t))
	}
	return v
}

func texts(t graph.Type) (usual, extreme []string) {
	switch t.Kind() {
	case graph.KindBool:
		return []string{"true", "false"}, []string{"true"}
	case graph.KindInt64:
		return []string{"1", "0", "2", "3", "-1", "2", "1", "7"},
			[]string{"9223372036854775807", "-9223372036854775808", "9223372036854775806", "9007199254740993", "4294967296", "-4611686018427387904"}
	case graph.KindFloat64:
		return []string{"1.5", "0", "-0", "1", "2", "-0.25", "0.1", "2.5", "1000000.1"},
			[]string{"NaN", "NaN", "Infinity", "-Infinity", "1e100", "-1e18", "9223372036854775808", "5e-324", value.Format(value.Scalar{Float: math.MaxFloat64}, value.Type(t))}
	case graph.KindDecimal:
		_, units := value.Limits(value.Type(t))
		most := string(value.AppendWide(nil, units, t.Scale()))
		usual, extreme = []string{"1", "0", "2", "1.5", "-2.25", "3", "0.005", "19.995"}, []string{most, "-" + most}
		if value.Type(t).Wide() {
			usual = append(usual, wordEdges(t.Scale())...)
		}
		return usual, extreme
	case graph.KindString:
		long := strings.Repeat("a long key, ", 6)
		return []string{"a", "b", "", "ab", "a", "b", "a,b", "É b", " 12 ", "-1.5", "2026-03-29", long + "1", long + "2",
				"fifteen bytes..", "sixteen bytes...",
				`[1, "a", null]`, `{"a": [2.50, {"b": "\u00e9"}]}`},
			[]string{"a\x00", "a\x1fb", "\"q\"\r\n", "true", "NaN", "ßİ日本😀", "\tb\t", "1e400", "9223372036854775808", "NULL", "_%", strings.Repeat("x", 5000)}
	case graph.KindDate:
		return []string{"2026-03-29", "2026-03-28", "1969-12-31", "2024-02-29", "2026-01-01"}, []string{"0001-01-01", "9999-12-31"}
	}
	return []string{"2026-03-29T01:00:00Z", "2026-10-25T00:30:00Z", "2026-10-25T01:30:00Z", "1969-12-31T23:59:59.999999Z", "2018-11-04T03:30:00Z", "2025-12-31T23:30:00Z"},
		[]string{"0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z"}
}

// wordEdges returns numbers whose digits just pass what 64 bits hold. The first agrees with 1 in the lower 64.
func wordEdges(scale int) (texts []string) {
	one, _ := value.WidePow10(scale).Add(value.Int128{High: 1})
	for _, units := range []value.Int128{one, {Low: 1 << 63}, {High: -1, Low: 1<<63 - 1}} {
		texts = append(texts, string(value.AppendWide(nil, units, scale)))
	}
	return texts
}

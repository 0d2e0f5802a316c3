package table

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// The typed loops must give what the spelling alone gives, to the last bit.
func TestShortcutsChangeNothing(t *testing.T) {
	texts := rapid.OneOf(
		rapid.StringMatching(`-?[0-9]{1,10}([.,][0-9]{1,10})?`),
		rapid.StringMatching(`-?[0-9]{0,20}[.,]?[0-9]{0,20}`),
		rapid.StringMatching(`-?[0-9]{1,3}[.,][0-9]{3}`),
		rapid.StringMatching(`-?[0-9]{16,41}([.,][0-9]{0,7})?`),
		rapid.StringMatching(`-?0?[.,][0-9]{16,40}`),
		rapid.StringMatching(`[0-9]{16,20}[-+ .,e][0-9]{0,2}[.,]?[0-9]{0,2}`),
		rapid.StringMatching(`[-+ 0-9.,e/:é]{0,12}`),
		rapid.StringMatching(`20[0-9]{2}-[01][0-9]-[0-3][0-9]`+
			`([T ][0-2][0-9]:[0-6][0-9](:[0-5][0-9](\.[0-9]{1,9})?)?(Z|[-+]0[0-9](:?30)?)?)?`),
		rapid.SampledFrom([]string{"true", "false", "-0", "9007199254740992", "9007199254740993", "0.1", "-999"}))
	rapid.Check(t, func(t *rapid.T) {
		options := []string{"", "", "strict=true", "decimal_mark=,", "decimal_mark=.", "nulls=-999,true", "epoch_unit=s"}
		o := option.NewParser(texttest.Options(rapid.SampledFrom(options).Draw(t, "options")))
		pointUsual := rapid.Bool().Draw(t, "point is usual")
		spelt := cell.FromOptions(o, o.Bool("strict", false)).WithMarks(o).Settle(cell.Evidence{}, pointUsual)
		cells := rapid.SliceOfN(texts, 50, 50).Draw(t, "cells")
		const narrow = "a int64; b float64; c decimal(18,6); d decimal(4,3); e bool; f date; g timestamp"
		for _, column := range texttest.Schema(narrow + "; h decimal(38,0); i decimal(38,6); j decimal(20,3); k decimal(38,38)") {
			d := decoder{Table: oneColumn(cells), spellings: []*spelling{newSpelling(spelt)}}
			d.schema = append(d.schema, column)
			v := vec.New(value.Type(column.Type))
			d.column(0, v)
			for row, text := range cells {
				want, problem := spelt.Read([]byte(text), v.Type)
				got, bad := v.Scalar(row), len(d.bad) > 0 && d.bad[row]
				same := got.Null == want.Null && got.Int == want.Int && math.Float64bits(got.Float) == math.Float64bits(want.Float)
				same = same && got.Text == want.Text
				if bad != (problem != cell.None) || !bad && !same {
					t.Fatalf("%q as %s: got %+v (bad: %t), want %+v (problem %d)", text, v.Type, got, bad, want, problem)
				}
			}
		}
	})
}

func oneColumn(cells []string) Table {
	padded := strings.Join(cells, "\n") + "\n" + strings.Repeat("7", textfile.Padding)
	t := Table{Text: []byte(padded), Bounds: []int32{-1}, At: []int{0}, Stride: 1}
	for row, text := range cells {
		start := t.Bounds[row] + 1
		end := start + int32(len(text))
		t.Bounds, t.Rows = append(t.Bounds, end), append(t.Rows, Span{start, end})
	}
	return t
}

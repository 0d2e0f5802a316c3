package eval

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
)

// With two letters, most pieces of a pattern also occur across the end of a row.
func TestLikeAgreesWithRegexp(t *testing.T) {
	schema, r := vectest.Schema(t, "s string"), rand.New(rand.NewPCG(1, 2))
	rows := make([]vectest.Row, 200)
	for i := range rows {
		rows[i] = vectest.Row{{}}
		for range r.IntN(6) {
			rows[i][0].Text += []string{"a", "é"}[r.IntN(2)]
		}
	}
	vectest.Run(t, func(t *testing.T, form vectest.Form) {
		for _, pattern := range strings.Fields("% %% a% %a a%a aé%éa %a% %aé% %aaé% %aa%aa% %é%aé% %aé%%a% a%a%a %éa%a é%aa% %ééééé% %x%") {
			re := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "%", ".*") + "$")
			f, err := Compiler{Schema: schema}.Compile(checked(t, schema, "s LIKE '"+pattern+"'"))
			must(t, err)
			for b := range form.Batches(schema, rows) {
				got, err := f(b, b.Sel)
				must(t, err)
				for i := range b.Rows() {
					if text := b.Cols[0].Text(b.Row(i)); got.Ints[i] != bit(re.Match(text)) {
						t.Fatalf("%q LIKE %q is %d", text, pattern, got.Ints[i])
					}
				}
			}
		}
	})
}

// The flat rows are the measure, since TestExpressions holds those to the reference.
func TestCodedTextGivesWhatFlatDoes(t *testing.T) {
	schema := vectest.Schema(t, "s string")
	dictionary := func(entries string) *vec.Vector {
		return vectest.Form{}.Batch(schema, vectest.Rows(t, schema, entries)).Cols[0]
	}
	// No row has a last entry, and some of those fail.
	dicts := []*vec.Vector{dictionary("1; 22; 7"), dictionary("22; 1; x"), dictionary(strings.Repeat("3; 1; 40; ", 400) + "5")}
	for _, text := range []string{
		"CAST(s AS int64)", "TRY_CAST(s AS float64)", "s || '.'", "s IS NULL", "coalesce(s, 'none')", "nullif(s, '1')", "s IN ('1', NULL)",
		"CASE WHEN s = '1' THEN NULL ELSE length(s) END", "CAST(coalesce(s, 'x') AS int64)",
	} {
		e, r := checked(t, schema, text), rand.New(rand.NewPCG(1, 2))
		ofCoded, err := Compiler{Schema: schema}.Compile(e)
		must(t, err)
		ofFlat, err := Compiler{Schema: schema}.Compile(e)
		must(t, err)
		for round := range 60 {
			const n = 500
			col := &vec.Vector{Type: dicts[0].Type, Dict: dicts[round/10%len(dicts)]}
			var sel []uint32
			for i := range n {
				col.Codes = append(col.Codes, r.Uint32N(uint32(col.Dict.Len()-1)))
				if round%2 == 1 && r.IntN(2) == 0 {
					sel = append(sel, uint32(i))
				}
			}
			for i := 0; round%3 == 2 && i < n; i += 7 {
				col.SetNull(i)
			}
			coded, flat := &vec.Batch{Schema: schema, Cols: []*vec.Vector{col}, N: n}, vec.NewBatch(schema)
			flat.Append(coded)
			want, wantErr := ofFlat(flat, sel)
			got, err := ofCoded(coded, sel)
			if (err != nil) != (wantErr != nil) {
				t.Fatalf("%s, round %d: got the error %v, want %v", text, round, err, wantErr)
			}
			read := func(v *vec.Vector) []vectest.Row {
				return vectest.Read(t, &vec.Batch{Cols: []*vec.Vector{v}, N: count(flat, sel)})
			}
			if err == nil && !slices.EqualFunc(read(got), read(want), slices.Equal) {
				t.Fatalf("%s, round %d: the rows differ", text, round)
			}
		}
	}
}

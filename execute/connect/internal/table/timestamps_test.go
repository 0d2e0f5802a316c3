package table

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func TestTimestampsMatchTheParser(t *testing.T) {
	form := rapid.StringMatching(`(2026-03-14T|2026-03-14T|2026-03-14T|2026-03-15 |2026-02-30T|9999-12-31T)[012][0349]:[056][09]:[056][09](\.[0-9]{0,8})?(Z|z|-01:30)?`)
	rapid.Check(t, func(t *rapid.T) {
		s := strip{text: []byte{','}, bounds: []int32{0}, stride: 1}
		for _, cell := range rapid.SliceOfN(form, 20, 60).Draw(t, "cells") {
			text := []byte(cell)
			if at := rapid.IntRange(0, 4*len(text)).Draw(t, "damage"); at < len(text) {
				text[at] = rapid.SampledFrom([]byte("09:;/.Z \xb0")).Draw(t, "byte")
			}
			s.text = append(append(s.text, text...), ',')
			s.bounds = append(s.bounds, int32(len(s.text)-1))
		}
		s.text = append(s.text, make([]byte, textfile.Padding)...)
		got, want := make([]int64, len(s.bounds)-1), make([]int64, len(s.bounds)-1)
		if odd, wantOdd := s.timestamps(got, nil), s.parsed(want, value.ParseTimestamp, nil); !slices.Equal(got, want) || !slices.Equal(odd, wantOdd) {
			t.Fatalf("got %v and the odd rows %v, want %v and %v", got, odd, want, wantOdd)
		}
	})
}

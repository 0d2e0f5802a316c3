package table

import (
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Layout is a text file whose format has found out where its records are.
type Layout struct {
	Source     *textfile.Source
	First      textfile.Position // of the first record
	ChunkSize  int
	Cut        textfile.Cut
	NewScanner func() Scanner

	// Blank, unless nil, reports whether text holds only lines that are skipped, or the
	// start of one. It makes the reader look ahead, to tell each Scanner which chunk is the last.
	Blank func(text []byte) bool
	// Tail needs Blank.
	Tail Tail
	// LastNotes, unless nil, is asked as the reader is closed, if it has given all of the file.
	LastNotes func() []string

	// Spelling is what the options say. The file's head settles the rest.
	Spelling   cell.Spelling
	PointUsual bool // see cell.Spelling.Settle
}

// sampleRows bounds, with textfile.HeadSize, the records that guesses are made from.
const sampleRows = 10_000

// Sample scans the first records, a few at a time, for as long as visit returns true.
func (l Layout) Sample(visit func(*Table) bool) {
	text := l.Source.Sample(l.First, l.cut).Text
	if l.Source.Whole {
		text, _ = l.withoutFooter(text)
	}
	scanner := l.NewScanner()
	scanner.Start(text, l.Source.Whole)
	var t Table
	for seen, more := 0, len(text) > 0; more && seen < sampleRows; seen += len(t.Rows) + len(t.Faults) {
		text, more = t.scan(scanner, text, 100)
		more = visit(&t) && more
	}
}

// settle returns the spelling of the file, if its columns are those of schema, and the guesses that it rests on.
func (l Layout) settle(schema graph.Schema) (cell.Spelling, []string) {
	var open []int
	for c, column := range schema {
		if l.Spelling.Open(value.Type(column.Type)) {
			open = append(open, c)
		}
	}
	var evidence cell.Evidence
	if len(open) > 0 {
		l.Sample(func(t *Table) bool {
			for _, c := range open {
				for row := range t.Rows {
					text, _ := t.Cell(row, c)
					l.Spelling.Note(&evidence, text, value.Type(schema[c].Type))
				}
			}
			return true
		})
	}
	return l.Spelling.Settle(evidence, l.PointUsual), l.Spelling.Guesses(evidence)
}

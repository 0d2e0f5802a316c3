package table

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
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

// evidence returns what the first records show of each column's spelling, if its columns are those of schema.
func (l Layout) evidence(schema graph.Schema) []cell.Evidence {
	var open []int
	for c, column := range schema {
		if l.Spelling.Open(value.Type(column.Type)) {
			open = append(open, c)
		}
	}
	all := make([]cell.Evidence, len(schema))
	if len(open) > 0 {
		l.Sample(func(t *Table) bool {
			for _, c := range open {
				for row := range t.Rows {
					text, _ := t.Cell(row, c)
					l.Spelling.Note(&all[c], text, value.Type(schema[c].Type))
				}
			}
			return true
		})
	}
	return all
}

// spelling is how a column's cells are read.
type spelling struct {
	cell.Spelling
	can cell.Shortcuts
}

func newSpelling(s cell.Spelling) *spelling { return &spelling{Spelling: s, can: s.Shortcuts()} }

// settle returns the spelling of each declared column, and the guesses that those which are read rest on. The columns
// settle it together, but a labelled one's cells count only for itself. So a label may get a cell refused, and never changes its value.
func (l Layout) settle(req connect.ReadRequest) (all []*spelling, guesses []string) {
	evidence, isLabelled := l.evidence(req.Schema), operator.Among(req.Labelled)
	var shared cell.Evidence
	numbers := 0 // that are labelled
	for c, column := range req.Schema {
		if !isLabelled(column.Name) {
			shared = shared.Add(evidence[c])
		} else if value.Type(column.Type).Numeric() {
			numbers++
		}
	}
	settle := func(e cell.Evidence, withheld int) *spelling {
		guesses = append(guesses, l.Spelling.Guesses(e)...)
		// The usual point cannot be taken for granted while numbers that may contradict it go unseen.
		return newSpelling(l.Spelling.Settle(e, l.PointUsual && (withheld == 0 || e.ShowsMark())))
	}
	all = slices.Repeat([]*spelling{settle(shared, numbers)}, len(req.Schema))
	for c, column := range req.Schema {
		if isLabelled(column.Name) && req.Columns.Index(column.Name) >= 0 {
			all[c] = settle(shared.Add(evidence[c]), numbers-1)
		}
	}
	return all, guesses
}

package format

import (
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Scanner is a [Format] that can leave out rows without decoding them whole.
type Scanner interface {
	// Scan is Read from the start, for a reader that may leave out what any filter drops.
	Scan(f File, req connect.ReadRequest, filters []connect.Filter) (connect.Reader, error)
	// Statistics describes the declared columns of a file, and reads none of its rows.
	Statistics(f File, req connect.ReadRequest) (Statistics, error)
	// Describe tells an engine how to read the wanted columns of a file, all but its path. It may return a [direct.Refusal].
	Describe(f File, req connect.ReadRequest) (direct.File, error)
}

// Statistics is what is known of some rows. It serves estimates, and is too rough to skip by.
type Statistics struct {
	Rows int64
	// Columns is by name.
	Columns map[string]Values
}

// Values is what is known of a column. A bound is NULL, and Distinct is 0, where it is not known.
type Values struct {
	Min, Max value.Scalar
	Distinct int64
}

// Summary is what is sure of one file's rows.
type Summary struct {
	Rows    int64
	Columns []Extent
}

// Extent is what is sure of a column. A bound is NULL where it is not known.
type Extent struct {
	Min, Max value.Scalar
	Nulls    int64
}

// Add takes in the rows of another file or row group. The counts of distinct values are kept only where
// each part repeats its values often, which suggests that all parts have much the same.
func (s *Statistics) Add(part Statistics, schema graph.Schema) {
	if s.Rows == 0 {
		*s = part
		return
	}
	for _, c := range schema {
		a, known := s.Columns[c.Name]
		b, alsoKnown := part.Columns[c.Name]
		if !known || !alsoKnown {
			continue
		}
		if !b.Min.Null && (a.Min.Null || Less(b.Min, a.Min)) {
			a.Min = b.Min
		}
		if !b.Max.Null && (a.Max.Null || Less(a.Max, b.Max)) {
			a.Max = b.Max
		}
		const repeats = 8
		if a.Distinct == 0 || a.Distinct > s.Rows/repeats {
			a.Distinct = 0
		} else {
			a.Distinct = max(a.Distinct, b.Distinct)
		}
		s.Columns[c.Name] = a
	}
	s.Rows += part.Rows
}

// Less orders two values of one type, of whose fields all but one are zero.
func Less(a, b value.Scalar) bool { return a.Int < b.Int || a.Float < b.Float || a.Text < b.Text }

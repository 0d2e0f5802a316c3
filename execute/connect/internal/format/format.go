// Package format is what the file connector asks of a file format.
package format

import (
	"io"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Format reads and writes one kind of file. The options that it is given lack
// those that the connector takes for itself.
type Format interface {
	// CheckRead refuses an option that reading does not know, or a bad value of one.
	CheckRead(options map[string]string) error
	// CheckWrite does the same for writing. If readBack, it also refuses options
	// under which the rows would not come back exactly.
	CheckWrite(options map[string]string, readBack bool) error

	// Read opens a file at its start, or at a position that a Reader of it gave.
	// Closing the Reader leaves the file open.
	Read(f File, req connect.ReadRequest, position []byte) (connect.Reader, error)
	// Names lists the columns of a file that Write made with some options. It gives nil if the file does not show them.
	Names(f File, options map[string]string) ([]string, error)

	// Infer proposes a schema under which the file can be read.
	Infer(f File, options map[string]string) (graph.Schema, error)

	// Write starts a file that the given number of writers will fill.
	Write(w io.Writer, c Compression, schema graph.Schema, options map[string]string, writers int) (Writer, error)
}

// Scanner is a [Format] that can leave out rows without decoding them whole.
type Scanner interface {
	// Scan is Read from the start, for a reader that may leave out what any filter drops.
	Scan(f File, req connect.ReadRequest, filters []connect.Filter) (connect.Reader, error)
	// Statistics describes the declared columns of a file, and reads none of its rows.
	Statistics(f File, req connect.ReadRequest) (Statistics, error)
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

// File is a file to read.
type File struct {
	Name        string // for messages
	Data        io.ReaderAt
	Size        int64
	Compression Compression // as the name's extension says
}

// Compression is how a whole text file is compressed.
type Compression string

// The compressions.
const (
	Plain Compression = ""
	Gzip  Compression = "gzip"
	Zstd  Compression = "zstd"
)

// Writer encodes one file.
type Writer interface {
	// Write adds rows. Different writers call it at the same time, and encode in
	// parallel. The rows of one writer keep their order.
	Write(writer int, b *vec.Batch) error
	// Close finishes the file, which is valid even with no rows. It leaves the
	// io.Writer open.
	Close() error
}

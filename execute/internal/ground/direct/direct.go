// Package direct is how an engine reads and writes a connector's files itself, so that no row passes through
// the host. The connector still lists the files, checks their labels, and commits.
package direct

import (
	"context"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Refusal says why some rows must pass through the host. It quotes no data, and follows "since".
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Input is a connect.Input whose files an engine may read.
type Input interface {
	// Files describes those of a partition, as far as some columns go. It may return a [Refusal].
	Files(ctx context.Context, partition string, columns graph.Schema) ([]File, error)
	// Verify fails unless each file is still the one that was listed, with a label that the job may read.
	// Until it has passed, nothing that the engine made of them may be published or shown.
	Verify(ctx context.Context) error
}

// Output is a connect.Output whose parts an engine may write.
type Output interface {
	// Stage returns a hidden folder under the root, which does not exist yet and is discarded
	// with what is staged. It may return a [Refusal].
	Stage() (folder string, e Encoding, err error)
	// Describe returns what a file in that folder shows of itself.
	Describe(path string) (File, error)
	// Adopt makes a file in that folder the next part of a writer.
	Adopt(writer int, f File) error
}

// Format is a format of files, by its usual name.
type Format string

// The formats.
const (
	Parquet Format = "parquet"
	CSV     Format = "csv" // with a header, and no byte-order mark
	JSON    Format = "json"
)

// Encoding is how rows are put in a file.
type Encoding struct {
	Format Format
	// Compression is that of a text file, or of the Parquet pages that are to be written. It is "none" if there is none.
	Compression string
	Separator   string
	// LongestText, unless zero, is the most bytes in a string. It must then be UTF-8 too.
	LongestText int
	// LongestLine is the most bytes in a row of a text file.
	LongestLine int
}

// UnknownRows is the count of a file that must be read to be counted.
const UnknownRows = -1

// File is one that an engine can read.
type File struct {
	// Path is under the root, and has no link in it.
	Path     string
	Encoding Encoding
	// Fields are those to tell its reader of. A column that none of them gives is NULL, unless it is among the Constants.
	Fields    []Field
	Constants []Constant
	Rows      int64
}

// Constant is the value that a file's path gives to a column.
type Constant struct {
	Column string
	Value  value.Scalar
}

// Field is a column as a file holds it.
type Field struct {
	Name string
	// Column is the declared one that it gives, or "" if it is not wanted.
	Column           string
	Kind             Kind
	Precision, Scale int
	// Unproved means that nothing shows that all its values fit the declared type, so the engine must check them.
	Unproved bool
}

// Kind is a type of stored values.
type Kind uint8

// The kinds.
const (
	Bool Kind = iota
	Int32
	Int64
	Float32
	Float64
	Decimal
	Text // also the dates and timestamps of a text file
	Date
	Timestamp
	Milliseconds // a timestamp, as a count from 1970
	Nanoseconds
)

// TextField returns the field in which our own text files hold a column.
func TextField(c graph.Column) Field {
	f := Field{Name: c.Name, Column: c.Name, Kind: Text}
	switch c.Type.Kind() {
	case graph.KindBool:
		f.Kind = Bool
	case graph.KindInt64:
		f.Kind = Int64
	case graph.KindFloat64:
		f.Kind = Float64
	case graph.KindDecimal:
		f.Kind, f.Precision, f.Scale = Decimal, c.Type.Precision(), c.Type.Scale()
	}
	return f
}

// Package format is what the connectors of files ask of a file format.
package format

import (
	"context"
	"errors"
	"io"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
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
	// Lacks returns the declared columns that a file is to be read without: those that it does not have, if they are among
	// the supplied ones, whose values are known from elsewhere, or if the option sparse allows it.
	Lacks(f File, req connect.ReadRequest, supplied []string) ([]string, error)
	// Names lists the columns of a file that Write made with some options. It gives nil if the file does not show them.
	Names(f File, options map[string]string) ([]string, error)

	// Infer proposes a schema under which the file can be read.
	Infer(f File, options map[string]string) (Inferred, error)

	// Encoding tells an engine how Write would encode with some options. It may return a [direct.Refusal].
	Encoding(options map[string]string) (direct.Encoding, error)

	// Write starts a file that the given number of writers will fill.
	Write(w io.Writer, c Compression, schema graph.Schema, options map[string]string, writers int) (Writer, error)
}

// Inferred is what one file shows of its columns.
type Inferred struct {
	Schema graph.Schema
	// Empty names those that are NULL throughout, whose types another file may know better.
	Empty []string
}

// ErrEmpty is the fault of a file that has nothing in it, where its format needs something.
var ErrEmpty = errors.New("the file is empty")

// Note passes notes on a place to a request, if that takes them.
func Note(req connect.ReadRequest, place string, texts ...string) {
	for _, text := range texts {
		if req.Note != nil {
			req.Note(place, text)
		}
	}
}

// File is a file to read.
type File struct {
	Name        string // for messages
	Data        io.ReaderAt
	Size        int64
	Compression Compression // as the name's extension says
	// Supplied names the columns that its folders give, since Lacks found it not to have them.
	Supplied []string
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
	// parallel. The rows of one writer keep their order. The context says where its buffers are counted.
	Write(ctx context.Context, writer int, b *vec.Batch) error
	// Flush writes out what one writer has gathered, and frees the memory that held it.
	Flush(writer int) error
	// Close finishes the file, which is valid even with no rows. It leaves the
	// io.Writer open.
	Close() error
}

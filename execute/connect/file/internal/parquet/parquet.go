// Package parquet reads and writes Parquet files of flat columns.
//
// It takes parquet-go's metadata, bit packing, encoders and codecs, and walks the
// pages itself. The library's page reader allocates whatever a count in the file
// asks for, so a damaged file could end the process; and its file writer takes a
// value at a time, and records bounds that leave NaN out.
package parquet

import (
	"cmp"
	"errors"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
)

// Format is the Parquet format.
type Format struct{}

var (
	_ format.Format  = Format{}
	_ format.Scanner = Format{}
)

// writerName is in the footer of each file that we write.
const writerName = "pipeplan"

// The limits hold for reading and for writing, so what is written can be read.
const (
	maxFooterBytes = 128 << 20
	maxPageBytes   = 256 << 20
)

var errWrapped = errors.New("a Parquet file compresses its own pages, and cannot be compressed as a whole: use the extension .parquet")

// CheckRead implements [format.Format].
func (Format) CheckRead(options map[string]string) error {
	_, err := isStrict(options)
	return err
}

// CheckWrite implements [format.Format]. Under every option the rows come back exactly.
func (Format) CheckWrite(options map[string]string, _ bool) error {
	_, err := compressionOf(options)
	return err
}

func isStrict(options map[string]string) (bool, error) {
	in := option.NewParser(options)
	strict := in.Bool("strict", false)
	return strict, in.Err("reading Parquet")
}

func compressionOf(options map[string]string) (string, error) {
	in := option.NewParser(options)
	compression := in.Choice("compression", "snappy", "zstd", "gzip", "brotli", "lz4", "none")
	return cmp.Or(compression, "snappy"), in.Err("writing Parquet")
}

// damaged reports a fault in a file's structure. What it says must not quote the file's bytes.
func damaged(what string) error { return errors.New("the file is damaged: " + what) }

// survive, deferred, turns a decoder's panic into an error. The panic's own text
// is left out, since it may hold numbers from the rows.
func survive(err *error) {
	if recover() != nil {
		*err = damaged("it cannot be decoded")
	}
}

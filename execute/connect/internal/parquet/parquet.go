// Package parquet reads the flat columns of Parquet files and the fields of their structs, and writes flat columns.
//
// It takes parquet-go's metadata, bit packing, encoders and codecs, and walks the
// pages itself. The library's page reader allocates whatever a count in the file
// asks for, so a damaged file could end the process; and its file writer takes a
// value at a time, and records bounds that leave NaN out.
package parquet

import (
	"cmp"
	"errors"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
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
	_, err := parseReadOptions(options)
	return err
}

// CheckWrite implements [format.Format]. Under every option the rows come back exactly.
func (Format) CheckWrite(options map[string]string, _ bool) error {
	_, err := compressionOf(options)
	return err
}

type readOptions struct {
	strict bool // names must match exactly, and no fraction of a second is cut off
	sparse bool
	stored bool
	zone   cell.Zone
}

func parseReadOptions(options map[string]string) (readOptions, error) {
	in := option.NewParser(options)
	o := readOptions{strict: in.Bool("strict", false), sparse: in.Bool("sparse", false), zone: cell.TakeZone(in)}
	return o, in.Err("reading Parquet")
}

// optionsOf returns those of a request.
func optionsOf(req connect.ReadRequest) (readOptions, error) {
	if !req.Stored {
		return parseReadOptions(req.Options)
	}
	_, err := compressionOf(req.Options)
	return readOptions{strict: true, stored: true}, err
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

// Package parquet reads and writes Parquet files of flat columns.
//
// It takes parquet-go's metadata, bit packing, encoders and codecs, and walks the
// pages itself. The library's page reader allocates whatever a count in the file
// asks for, so a damaged file could end the process; and its file writer takes a
// value at a time, and records bounds that leave NaN out.
package parquet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

// Format is the Parquet format.
type Format struct{}

var _ format.Format = Format{}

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
	strict, err := soleOption(options, "reading", "strict", "false", "true")
	return strict == "true", err
}

func compressionOf(options map[string]string) (string, error) {
	return soleOption(options, "writing", "compression", "snappy", "zstd", "gzip", "brotli", "lz4", "none")
}

// soleOption returns the value of the one option that is known. The first choice is the default.
func soleOption(options map[string]string, doing, name string, choices ...string) (string, error) {
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if key == name {
			continue
		}
		if suggest.Nearest(key, []string{name}) != "" {
			return "", fmt.Errorf("unknown option %q for %s Parquet: did you mean %q?", key, doing, name)
		}
		return "", fmt.Errorf("unknown option %q for %s Parquet: its only option is %q", key, doing, name)
	}
	choice, ok := options[name]
	if !ok {
		return choices[0], nil
	}
	if !slices.Contains(choices, choice) {
		return "", fmt.Errorf("option %q is %q: use one of %s", name, choice, strings.Join(choices, ", "))
	}
	return choice, nil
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

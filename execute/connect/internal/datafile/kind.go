package datafile

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/csv"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/jsonl"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/parquet"
)

// Kind is how a file is encoded.
type Kind struct {
	Format      format.Format
	Compression format.Compression
	Options     map[string]string // the format's own
	Extension   string            // that says all this, as in ".csv.gz"
}

var errNoFormat = errors.New(`set the option "format" to csv, tsv, jsonl or parquet`)

// splitExtension returns the ".csv" and the ".gz" of a name, in lower case.
func splitExtension(name string) (base, compressed string) {
	name = strings.ToLower(name)
	if ext := path.Ext(name); ext == ".gz" || ext == ".zst" {
		return path.Ext(strings.TrimSuffix(name, ext)), ext
	}
	return path.Ext(name), ""
}

// KindOf decides from a file's name, and from the option "format", which prevails.
func KindOf(name string, options map[string]string) (Kind, error) {
	base, compressed := splitExtension(name)
	in := option.NewParser(options)
	chosen, explicit := in.Text("format")
	var k Kind
	k.Options, _ = in.Rest() // Text refuses nothing.
	if explicit {
		named, namedCompression := base, compressed
		base, compressed = splitExtension("." + chosen)
		if base+compressed != "."+strings.ToLower(chosen) {
			base = ""
		}
		if base == ".csv" && named == ".tsv" {
			base = named
		}
		if compressed == "" {
			compressed = namedCompression
		}
	}
	switch base {
	case ".csv", ".txt":
		k.Format = csv.Format{}
	case ".tsv":
		k.Format = csv.Format{}
		if _, set := k.Options["separator"]; !set {
			k.Options["separator"] = "\t"
		}
	case ".jsonl", ".ndjson", ".json":
		k.Format = jsonl.Format{}
	case ".parquet":
		k.Format = parquet.Format{}
		if compressed != "" {
			return k, fmt.Errorf("%q: Parquet is compressed inside, so it takes no %s", name, compressed)
		}
	default:
		if explicit {
			return k, fmt.Errorf(`the option "format" is %q: use csv, tsv, jsonl, parquet or delta; text may add .gz or .zst`, chosen)
		}
		return k, fmt.Errorf("the name %q does not tell its format: %w", name, errNoFormat)
	}
	k.Extension = base + compressed
	switch compressed {
	case ".gz":
		k.Compression = format.Gzip
	case ".zst":
		k.Compression = format.Zstd
	}
	return k, nil
}

// CheckRead checks an input's options. Those of a stored one are an output's.
func (k Kind) CheckRead(stored bool) error {
	if stored {
		return k.Format.CheckWrite(k.Options, true)
	}
	return k.Format.CheckRead(k.Options)
}

// KindToWrite returns the kind of an output's files, and checks its options.
func KindToWrite(name string, req connect.WriteRequest) (Kind, error) {
	k, err := KindOf(path.Base(name), req.Options)
	if err != nil {
		return k, err
	}
	if base, _ := splitExtension(k.Extension); base == ".json" {
		const cause = "%q would hold JSON Lines, which other programs do not expect of .json: use .jsonl, or the format jsonl"
		return k, fmt.Errorf(cause, req.URI)
	}
	return k, k.Format.CheckWrite(k.Options, req.ReadBack)
}

// Keyed reports whether each row names its own columns, exactly, and may leave any out.
func (k Kind) Keyed() bool {
	_, isJSON := k.Format.(jsonl.Format)
	return isJSON
}

// Columnar reports whether a file has a footer, and its columns apart.
func (k Kind) Columnar() bool {
	_, isParquet := k.Format.(parquet.Format)
	return isParquet
}

// checkJSON refuses a .json file among those of another format, where it is most likely a description of them.
func checkJSON(files []Entry) error {
	has := func(extensions ...string) int {
		return slices.IndexFunc(files, func(e Entry) bool {
			base, _ := splitExtension(path.Base(e.Name))
			return slices.Contains(extensions, base)
		})
	}
	at := has(".json")
	if at < 0 || has(".csv", ".tsv", ".txt", ".parquet") < 0 {
		return nil
	}
	const cause = "%q lies among files of another format, and may only describe them: use a glob that matches just the data"
	return fmt.Errorf(cause, files[at].Name)
}

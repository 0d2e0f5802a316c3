package file

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/file/internal/csv"
	"github.com/pipeplan/pipeplan/execute/connect/file/internal/parquet"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/jsonl"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
)

// kind is how a file is encoded.
type kind struct {
	format      format.Format
	compression format.Compression
	options     map[string]string // the format's own
	extension   string            // that says all this, as in ".csv.gz"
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

// kindOf decides from a file's name, and from the option "format", which prevails.
func kindOf(name string, options map[string]string) (kind, error) {
	base, compressed := splitExtension(name)
	in := option.NewParser(options)
	chosen, explicit := in.Text("format")
	var k kind
	k.options, _ = in.Rest() // Text refuses nothing.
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
		k.format = csv.Format{}
	case ".tsv":
		k.format = csv.Format{}
		if _, set := k.options["separator"]; !set {
			k.options["separator"] = "\t"
		}
	case ".jsonl", ".ndjson", ".json":
		k.format = jsonl.Format{}
	case ".parquet":
		k.format = parquet.Format{}
		if compressed != "" {
			return k, fmt.Errorf("%q: Parquet is compressed inside, so it takes no %s", name, compressed)
		}
	default:
		if explicit {
			return k, fmt.Errorf(`the option "format" is %q: use csv, tsv, jsonl or parquet; text may add .gz or .zst`, chosen)
		}
		return k, fmt.Errorf("the name %q does not tell its format: %w", name, errNoFormat)
	}
	k.extension = base + compressed
	switch compressed {
	case ".gz":
		k.compression = format.Gzip
	case ".zst":
		k.compression = format.Zstd
	}
	return k, nil
}

// checkRead checks an input's options. Those of a stored one are an output's.
func (k kind) checkRead(stored bool) error {
	if stored {
		return k.format.CheckWrite(k.options, true)
	}
	return k.format.CheckRead(k.options)
}

// file returns an open file for its format to read. Reading fails with the given error if it changes.
func (k kind) file(name string, f dataset.Labelled, changed error) format.File {
	return format.File{Name: name, Data: steady{f, changed}, Size: f.Info.Size(), Compression: k.compression}
}

// keyed reports whether each row names its own columns, exactly, and may leave any out.
func (k kind) keyed() bool {
	_, isJSON := k.format.(jsonl.Format)
	return isJSON
}

func (k kind) columnar() bool {
	_, isParquet := k.format.(parquet.Format)
	return isParquet
}

// checkJSON refuses a .json file among those of another format, where it is most likely a description of them.
func checkJSON(files []entry) error {
	has := func(extensions ...string) int {
		return slices.IndexFunc(files, func(e entry) bool {
			base, _ := splitExtension(path.Base(e.name))
			return slices.Contains(extensions, base)
		})
	}
	at := has(".json")
	if at < 0 || has(".csv", ".tsv", ".txt", ".parquet") < 0 {
		return nil
	}
	const cause = "%q lies among files of another format, and may only describe them: use a glob that matches just the data"
	return fmt.Errorf(cause, files[at].name)
}

package file

import (
	"bytes"
	"context"
	"io"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Statistics implements [connect.Estimator]. It looks at a few files, spread over the listing, and
// takes the others to be like them: at the footer of a Parquet file, and the first lines of a text file.
func (c *Connector) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	in, err := c.input(req)
	if err != nil {
		return rewrite.Statistics{}, err
	}
	defer in.Close()
	if err := in.start(ctx); err != nil { // It checks the label of every file, and not only of the samples.
		return rewrite.Statistics{}, err
	}
	return in.statistics(req)
}

func (in *input) statistics(req connect.ReadRequest) (rewrite.Statistics, error) {
	const mostSampled = 16
	files := in.given(in.listing.files)
	samples := min(len(files), mostSampled)
	all := rewrite.Statistics{Rereads: samples > 0}
	var sampled format.Statistics
	var sampledBytes int64
	for i := range samples {
		e := files[i*(len(files)-1)/max(samples-1, 1)]
		all.Skips = all.Skips || len(in.paths.supplied(e.name, req.Schema)) > 0
		known, scans, err := in.describe(e)
		if err != nil && all.Skips { // Its folder may be one that the job skips.
			continue
		} else if err != nil {
			return rewrite.Statistics{}, err
		}
		sampled.Add(known, req.Schema)
		sampledBytes += e.info.Size()
		all.Rereads = all.Rereads && scans
	}
	for _, e := range files {
		all.Bytes += e.info.Size()
	}
	all.Rows = max(int64(float64(sampled.Rows)*(float64(all.Bytes)/float64(max(sampledBytes, 1)))), 1)
	all.Skips = all.Skips || all.Rereads || in.paths.fileColumn != ""
	all.Columns = map[string]rewrite.Column{}
	for _, c := range req.Schema {
		if v, known := sampled.Columns[c.Name]; known {
			t := value.Type(c.Type)
			all.Columns[c.Name] = rewrite.Column{Min: value.Format(v.Min, t), Max: value.Format(v.Max, t), Distinct: v.Distinct}
		}
	}
	return all, nil
}

// describe returns what one file shows of its rows, and whether its format can skip them.
func (in *input) describe(e entry) (_ format.Statistics, scans bool, err error) {
	f, err := in.openFile(in.listing.guard, e)
	if err != nil {
		return format.Statistics{}, false, err
	}
	defer f.Close()
	scanner, scans := f.kind.format.(format.Scanner)
	if !scans {
		rows, err := guessLines(f.data)
		return format.Statistics{Rows: rows}, false, err
	}
	var known format.Statistics
	req, err := in.requestFor(f, in.req.Columns)
	if err == nil {
		known, err = scanner.Statistics(f.data, req.ReadRequest)
	}
	if in.isEmptyPart(f, err) {
		return format.Statistics{}, true, nil
	}
	return known, true, err
}

// guessLines goes by the length of the first lines, or for a compressed file by what is usual.
func guessLines(f format.File) (int64, error) {
	const compressedLineBytes, sampleBytes = 25, 64 << 10
	if f.Compression != format.Plain {
		return f.Size / compressedLineBytes, nil
	}
	start, err := io.ReadAll(io.NewSectionReader(f.Data, 0, sampleBytes))
	lines := max(bytes.Count(start, []byte("\n")), 1)
	return int64(float64(f.Size) / float64(max(len(start), 1)) * float64(lines)), err
}

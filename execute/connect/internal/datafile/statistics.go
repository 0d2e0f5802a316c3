package datafile

import (
	"bytes"
	"context"
	"io"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Statistics looks at a few files, spread over some, and takes the others to be like
// them: at the footer of a Parquet file, and the first lines of a text file.
func (in *Input) Statistics(ctx context.Context, files Items) (rewrite.Statistics, error) {
	const mostSampled = 16
	req := in.Req
	samples := min(len(files), mostSampled)
	all := rewrite.Statistics{Rereads: samples > 0}
	var sampled format.Statistics
	var sampledBytes int64
	for i := range samples {
		e := files[i*(len(files)-1)/max(samples-1, 1)]
		all.Skips = all.Skips || len(in.Paths.Supplied(e.Name, req.Schema)) > 0
		known, scans, err := in.describe(ctx, e)
		if err != nil && all.Skips { // Its folder may be one that the job skips.
			continue
		} else if err != nil {
			return rewrite.Statistics{}, err
		}
		sampled.Add(known, req.Schema)
		sampledBytes += e.Size
		all.Rereads = all.Rereads && scans
	}
	for _, e := range files {
		all.Bytes += e.Size
	}
	all.Rows = max(int64(float64(sampled.Rows)*(float64(all.Bytes)/float64(max(sampledBytes, 1)))), 1)
	all.Skips = all.Skips || all.Rereads || in.Paths.FileColumn != ""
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
func (in *Input) describe(ctx context.Context, e Item) (_ format.Statistics, scans bool, err error) {
	f, err := e.Open(ctx)
	if err != nil {
		return format.Statistics{}, false, err
	}
	defer f.Close()
	defer f.within(ctx)()
	scanner, scans := f.Kind.Format.(format.Scanner)
	if !scans {
		rows, err := guessLines(f.Data)
		return format.Statistics{Rows: rows}, false, err
	}
	var known format.Statistics
	req, err := in.RequestFor(f, in.Req.Columns)
	if err == nil {
		known, err = scanner.Statistics(f.Data, req.ReadRequest)
	}
	if in.IsEmptyPart(f, err) {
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

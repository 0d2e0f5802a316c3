package file

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// CheckWrite implements [connect.WriteChecker].
func (c *Connector) CheckWrite(req connect.WriteRequest) error {
	_, err := checkWrite(req)
	return err
}

func checkWrite(req connect.WriteRequest) (k kind, err error) {
	name, err := dataset.Clean(req.URI)
	folder := strings.HasSuffix(req.URI, "/")
	switch {
	case err != nil:
		return k, err
	case isPattern(name):
		return k, fmt.Errorf(`the output %q has one of * ? [ \ in it, so it could not be read by that name: rename it`, req.URI)
	case name == ".":
		return k, fmt.Errorf("the output %q is the root itself: name a file or a folder in it", req.URI)
	case !folder && (req.Append || req.Stream):
		return k, fmt.Errorf("%q is one file, and appending needs a folder of parts: end the URI with /", req.URI)
	case !folder && (req.Partitioned && req.Writers > 1 || len(req.PartitionBy) > 0):
		return k, fmt.Errorf("%q is one file, and partitions need a folder of parts: end the URI with /", req.URI)
	case len(logic.Pick(req.Schema, req.PartitionBy)) < len(req.PartitionBy), req.Partitioned && len(req.PartitionBy) > 0:
		return k, fmt.Errorf("%q cannot be partitioned by %q: use its own columns, and no count of partitions", req.URI, req.PartitionBy)
	case req.Writers > dataset.MostWriters:
		return k, fmt.Errorf("%q would have %d writers, and the most is %d", req.URI, req.Writers, dataset.MostWriters)
	}
	if k, err = kindOf(path.Base(name), req.Options); err != nil {
		return k, err
	}
	if base, _ := splitExtension(k.extension); base == ".json" {
		const cause = "%q would hold JSON Lines, which other programs do not expect of .json: use .jsonl, or the format jsonl"
		return k, fmt.Errorf(cause, req.URI)
	}
	return k, k.format.CheckWrite(k.options, req.ReadBack)
}

// Create implements [connect.Sink].
func (c *Connector) Create(_ context.Context, req connect.WriteRequest) (connect.Output, error) {
	k, err := checkWrite(req)
	if err != nil {
		return nil, err
	}
	req.Writers = max(req.Writers, 1)
	o := &output{req: req, kind: k, columns: logic.Without(req.Schema, req.PartitionBy)}
	o.commit = dataset.Commit{
		Clear: !req.Append && !req.ReplacePartitions, Writers: 1, Stream: req.Stream, Build: req.Build,
		Upsert: len(req.UpsertKey) > 0, PartitionBy: logic.Pick(req.Schema, req.PartitionBy), ReplacePartitions: req.ReplacePartitions,
	}
	o.commit.Expirable = o.commit.IsTree() && !o.commit.Clear
	if strings.HasSuffix(req.URI, "/") {
		o.commit.Extension, o.commit.Writers, o.commit.Partitioned = k.extension, req.Writers, req.Partitioned
	}
	o.files, o.partitioned = make([]*stagedFile, o.commit.Writers), make([]*partitionWriter, req.Writers)
	if o.dir, err = c.open(); err != nil {
		return nil, err
	}
	if o.claim, err = dataset.Take(o.dir, req.URI); err != nil {
		o.dir.Close()
		return nil, err
	}
	// Prepare checks too, but a long job should not learn it only then. A stream
	// may yet clear the place, and soon prepares.
	if !req.Stream {
		first := o.commit
		first.Clear = first.Clear || req.Replay
		if err := o.claim.Check(first); err != nil {
			o.Close()
			return nil, err
		}
	}
	return o, nil
}

package file

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// Version implements [connect.Versioner], from the names, sizes, times, identities and stored labels of the files.
// Compaction leaves it as it is. It gives "" for files that are missing or cannot be read, and leaves it to the job to say why.
func (c *Connector) Version(ctx context.Context, req connect.ReadRequest) (string, error) {
	if delta.Chosen(req.Options) {
		return c.tables().Version(ctx, req)
	}
	version, _ := c.version(ctx, req.URI)
	return version, context.Cause(ctx)
}

func (c *Connector) version(ctx context.Context, uri string) (string, error) {
	dir, err := c.open()
	if err != nil {
		return "", err
	}
	defer dir.Close()
	l, err := list(ctx, dir, uri)
	if err != nil || l.missing() {
		return "", err
	}
	sum := sha256.New()
	for _, folder := range slices.Sorted(maps.Keys(l.outputs)) {
		s := l.outputs[folder]
		fmt.Fprintf(sum, "%q %s %q\n", folder, s.Generation, [2]any{s.Label.Markings, s.Label.Organizations})
	}
	for files := l.Files; len(files) > 0; {
		e := files[0]
		if run := l.mergeable(files); len(run) > 0 {
			fmt.Fprintf(sum, "%q %v %d\n", path.Dir(e.Name), l.merged(run), newest(run).UnixNano())
			files = files[len(run):]
			continue
		}
		f, err := l.guard.Open(e.Real)
		if err != nil {
			return "", err
		}
		f.Close()
		fmt.Fprintf(sum, "%q %d %d %d %q\n", e.Name, f.Info.Size(), f.Info.ModTime().UnixNano(), disk.Identity(f.Info),
			[2]any{f.Label.Markings, f.Label.Organizations})
		files = files[1:]
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

package compat

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/object"
	"github.com/pipeplan/pipeplan/execute/local"
)

// folderStore keeps objects as files, for one writer, with the metadata of each in a file beside it. It refuses to publish while it is down.
type folderStore struct {
	root string
	down bool
}

const metadataSuffix = ".metadata"

func (s folderStore) List(ctx context.Context, q object.Query) (page []object.Info, next string, _ error) {
	err := fs.WalkDir(os.DirFS(s.root), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() && strings.HasPrefix(name, q.Prefix) && !strings.HasSuffix(name, metadataSuffix) {
			var info object.Info
			info, err = s.Stat(ctx, name)
			page = append(page, info)
		}
		return err
	})
	return page, "", err
}

func (s folderStore) Stat(_ context.Context, name string) (object.Info, error) {
	data, err := os.ReadFile(filepath.Join(s.root, name))
	metadata, _ := os.ReadFile(filepath.Join(s.root, name+metadataSuffix))
	version := fmt.Sprint(crc32.ChecksumIEEE(data))
	return object.Info{Name: name, Size: int64(len(data)), Modified: time.Now(), Version: version, Metadata: string(metadata)}, err
}

func (s folderStore) Get(ctx context.Context, name string, offset, _ int64) (io.ReadCloser, string, error) {
	info, errStat := s.Stat(ctx, name)
	data, err := os.ReadFile(filepath.Join(s.root, name))
	return io.NopCloser(bytes.NewReader(data[offset:])), info.Version, cmp.Or(errStat, err)
}

var errDown = execute.Permanent(errors.New("the store is down"))

func (s folderStore) Put(_ context.Context, name string, body *io.SectionReader, opts object.PutOptions) error {
	if s.down && opts.IfAbsent {
		return errDown
	}
	name = filepath.Join(s.root, name)
	data, err := io.ReadAll(body)
	err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, data, 0o666))
	if opts.Metadata != "" {
		err = errors.Join(err, os.WriteFile(name+metadataSuffix, []byte(opts.Metadata), 0o666))
	}
	return err
}

func (s folderStore) Copy(ctx context.Context, from, to string) error {
	if s.down {
		return errDown
	}
	info, errStat := s.Stat(ctx, from)
	data, err := os.ReadFile(filepath.Join(s.root, from))
	body := io.NewSectionReader(bytes.NewReader(data), 0, info.Size)
	return errors.Join(errStat, err, s.Put(ctx, to, body, object.PutOptions{Metadata: info.Metadata}))
}

func (s folderStore) Delete(_ context.Context, name string) error {
	_ = os.Remove(filepath.Join(s.root, name+metadataSuffix)) // Most have none.
	return os.Remove(filepath.Join(s.root, name))
}

const lakeNights = `{"version": 1, "nodes": [
	{"id": "in", "op": "input", "uri": "s3://lake/in/", "incremental": true,
	 "schema": [{"name": "k", "type": "string"}, {"name": "v", "type": "int64"}]},
	{"id": "log", "op": "output", "from": ["in"], "uri": "s3://lake/log/", "options": {"format": "delta"}, "write": "append", "partition_by": ["k"]},
	{"id": "sums", "op": "aggregate", "from": ["in"], "by": ["k"], "columns": ["sum(v) AS v"]},
	{"id": "totals", "op": "output", "from": ["sums"], "uri": "s3://lake/totals.csv"},
	{"id": "copy", "op": "output", "from": ["log"], "uri": "copy.csv/", "write": "append"}],
	"groups": {"night": ["totals", "log"]}, "profiles": {"default": "xsmall"},
	"markings": {"labels": {"in": {"markings": ["pii"]}}}}`

// The fixture's second night is decided, and not yet published.
func TestDeltaTablesAndObjectsGoOn(t *testing.T) {
	night := func(root, row string, down bool) (*object.Connector, error) {
		write(t, filepath.Join(root, "lake/in", row+".csv"), "k,v\n"+row+"\n")
		lake := object.New(folderStore{root: filepath.Join(root, "lake"), down: down})
		config := local.Config{Root: root, Sources: map[string]connect.Source{"s3": lake}, Sinks: map[string]connect.Sink{"s3": lake}}
		_, err := execute.Build(t.Context(), compile(t, root, "nights.json"), local.New(config), execute.Options{})
		return lake, err
	}
	fixture(t, "lake", "", func(root string) string {
		write(t, filepath.Join(root, "nights.json"), lakeNights)
		_, err := night(root, "a,1", false)
		must(t, err)
		_, err = night(root, "b,2", true)
		refused(t, err, "the commit is decided")
		must(t, os.RemoveAll(filepath.Join(root, ".pipeplan/builds")))
		return root
	}, func(t *testing.T, stored string) {
		root := copyOf(t, stored)
		lake, err := night(root, "a,3", false)
		must(t, err)
		equal(t, "the totals", rows(t, root, "lake/totals.csv"), []string{"a,4", "b,2"})
		equal(t, "the copy", rows(t, root, "copy.csv/part-*"), []string{"a,1", "a,3", "b,2"})
		for uri, builds := range map[string]int{"s3://lake/log/": 3, "s3://lake/totals.csv": 1} {
			h, _, err := lake.History(t.Context(), uri)
			must(t, err)
			equal(t, uri, []any{h.Label.String(), len(h.Builds), h.Unrecorded}, []any{"pii", builds, false})
		}
		old := object.New(folderStore{root: filepath.Join(stored, "lake")})
		h, _, err := old.History(t.Context(), "s3://lake/totals.csv")
		must(t, err)
		equal(t, "the stored object", []any{h.Label.String(), h.Unrecorded}, []any{"pii", false})

		future := object.New(folderStore{root: filepath.Join(fromTheFuture(t, stored, "lake/.pipeplan.totals.csv.history-*"), "lake")})
		_, _, err = future.History(t.Context(), "s3://lake/totals.csv")
		refused(t, err, "newer version")
	})
}

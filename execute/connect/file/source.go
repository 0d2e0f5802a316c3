package file

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
)

// CheckRead implements [connect.ReadChecker].
func (c *Connector) CheckRead(req connect.ReadRequest) error {
	if delta.Chosen(req.Options) {
		return c.tables().CheckRead(req)
	}
	_, err := datafile.NewInput(req)
	return err
}

// Open implements [connect.Source].
func (c *Connector) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	if delta.Chosen(req.Options) {
		return c.tables().Open(ctx, req)
	}
	in, err := c.input(req)
	if err != nil {
		return nil, err
	}
	if err := in.start(ctx); err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// input returns one that has not yet listed its files.
func (c *Connector) input(req connect.ReadRequest) (*input, error) {
	files, err := datafile.NewInput(req)
	if err != nil {
		return nil, err
	}
	dir, err := c.open()
	if err != nil {
		return nil, err
	}
	return &input{Input: files, dir: dir}, nil
}

type input struct {
	*datafile.Input
	dir *disk.Dir

	unrecorded sync.Map // by folder: the names of the columns in its parts that have no recorded layout

	mu      sync.Mutex
	listing listing
	watch   watch
	names   []string                    // of the partitions, when they were last grouped for a listing
	writers *writers                    // if the partitions are the writers of a stream
	groups  map[string][]datafile.Entry // otherwise the files of each, once listed
	begun   map[string]datafile.Entry   // the files of a followed listing that have been opened
	fresh   map[string]bool             // unless nil, the names of the only files whose rows are given
}

// start makes the first listing, and checks all of it before any row is read.
func (in *input) start(ctx context.Context) error {
	if err := in.relist(ctx); err != nil {
		return err
	}
	l := in.listing
	if l.missing() && !in.Follow {
		return datafile.NoMatch(in.Req.URI)
	}
	for _, folder := range l.Searched {
		if len(l.Files) == 0 || folder == l.Folder {
			if err := dataset.Admit(in.Req.URI, l.outputs[folder].Label, in.Req.Label); err != nil {
				return err
			}
		}
	}
	if in.writers != nil {
		return nil
	}
	if err := in.checkListing(); err != nil {
		return err
	}
	return in.checkFiles(ctx)
}

// checkListing fails if the files are not all of the data, or not only that.
func (in *input) checkListing() error {
	if err := in.CheckKinds(in.listing.Files); err != nil {
		return err
	}
	if in.Req.Stored {
		return in.listing.checkWhole(in.Req.URI)
	}
	return nil
}

// given returns those of some listed files whose rows the input gives.
func (in *input) given(files []datafile.Entry) []datafile.Entry {
	if in.fresh == nil {
		return files
	}
	return slices.DeleteFunc(slices.Clone(files), func(e datafile.Entry) bool { return !in.fresh[e.Name] })
}

// checkFiles fails unless each file is the one that was listed, and may be read.
func (in *input) checkFiles(ctx context.Context) error {
	for _, e := range in.listing.Files {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		f, err := in.openFile(in.listing.guard, e)
		if err != nil {
			return err
		}
		f.Close()
	}
	return nil
}

// relist also decides, until a partition has been named, whether a stream's
// partitions are files or writers.
func (in *input) relist(ctx context.Context) (err error) {
	if in.listing, err = list(ctx, in.dir, in.Req.URI); err != nil || !in.Req.Stream || in.groups != nil {
		return err
	}
	l, declared := in.listing, in.Req.Partitions > 0
	s := l.outputs[l.Folder]
	folder := l.Folder != "" || strings.HasSuffix(in.Req.URI, "/") && !datafile.IsPattern(in.Req.URI)
	awaited := in.Follow && folder && (in.Req.Stored || declared && len(l.Files) == 0)
	if !s.Last.IsTree() && (s.Streamed || s.Last.Partitioned && declared || awaited) {
		in.writers, err = newWriters(in, s)
	} else if in.Follow && declared {
		err = datafile.ErrFollowedPartitions(in.Req.URI)
	}
	return err
}

func (in *input) Partitions(ctx context.Context) (connect.Listing, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.writers == nil {
		err := in.watch.refresh(in.dir, func() (effort, error) {
			err := in.refresh(ctx)
			return in.listing.effort, err
		})
		if err != nil {
			return connect.Listing{}, err
		}
	}
	if in.writers != nil {
		return in.writers.list()
	}
	return connect.Listing{Names: in.names, Growing: in.Follow}, nil
}

// refresh names the partitions, unless they turn out to be writers. A followed input is listed again first.
func (in *input) refresh(ctx context.Context) (err error) {
	if in.Follow {
		if err := in.relist(ctx); err != nil || in.writers != nil {
			return err
		}
	}
	if in.Req.Stream {
		if err := in.avoidRepeats(); err != nil {
			return err
		}
	}
	for _, e := range in.listing.Files {
		was, begun := in.begun[e.Name]
		if begun && !unchanged(was.Info, e.Info) {
			return datafile.ChangedInStream(e.Name)
		}
	}
	in.names, err = in.group()
	return err
}

func (in *input) group() ([]string, error) {
	l := in.listing
	if in.Req.Partitions == 0 {
		l.Files = in.given(l.Files)
	}
	names, groups, err := l.partitions(in.Req.URI, in.Req.Partitions)
	if len(names) > 0 {
		in.groups = make(map[string][]datafile.Entry, len(names))
	}
	for i, name := range names {
		in.groups[name] = in.given(groups[i])
	}
	return names, err
}

func (in *input) Read(ctx context.Context, partition string, from []byte) (connect.Reader, error) {
	return in.reader(ctx, partition, datafile.Scan{Columns: in.Req.Columns}, from)
}

// Scan implements [connect.Scanner].
func (in *input) Scan(ctx context.Context, partition string, columns graph.Schema, filters []connect.Filter) (connect.Reader, error) {
	return in.reader(ctx, partition, datafile.Scan{Columns: columns, Filters: filters}, nil)
}

func (in *input) reader(ctx context.Context, partition string, wanted datafile.Scan, from []byte) (connect.Reader, error) {
	files, err := in.sequence(partition)
	if err != nil {
		return nil, err
	}
	return in.Input.Read(ctx, files, wanted, from)
}

func (in *input) sequence(partition string) (datafile.Sequence, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.writers != nil {
		return in.writers.sequence(partition)
	}
	if in.groups == nil {
		if _, err := in.group(); err != nil {
			return nil, err
		}
	}
	files, known := in.groups[partition]
	if !known {
		return nil, fmt.Errorf("%q is not among the files of %q", partition, in.Req.URI)
	}
	if in.Follow {
		if in.begun == nil {
			in.begun = map[string]datafile.Entry{}
		}
		in.begun[partition] = files[0]
	}
	return in.items(files), nil
}

// items returns some of the present listing's files.
func (in *input) items(files []datafile.Entry) (items datafile.Items) {
	guard := in.listing.guard
	for _, e := range files {
		open := func(context.Context) (*datafile.File, error) { return in.openRows(guard, e) }
		items = append(items, datafile.Item{Name: e.Name, Size: e.Info.Size(), Open: open})
	}
	return items
}

func (in *input) Close() error { return in.dir.Close() }

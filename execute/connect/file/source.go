package file

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
)

// ownOptions is those of an input that the connector takes for itself.
type ownOptions struct {
	follow bool // more files may come
	paths  pathRules
}

// cutOwnOptions returns them, and the others.
func cutOwnOptions(req connect.ReadRequest) (own ownOptions, rest map[string]string, err error) {
	in := option.NewParser(req.Options)
	own = ownOptions{follow: in.Bool("follow", false), paths: takePathRules(in, req)}
	rest, err = in.Rest()
	return own, rest, err
}

// CheckRead implements [connect.ReadChecker].
func (c *Connector) CheckRead(req connect.ReadRequest) error {
	if _, err := segmentsOf(req.URI); err != nil {
		return err
	}
	_, options, err := cutOwnOptions(req)
	if err != nil {
		return err
	}
	k, err := kindOf(path.Base(req.URI), options)
	if err == nil {
		return k.checkRead(req.Stored)
	} else if !errors.Is(err, errNoFormat) {
		return err
	}
	// The files' own names will tell, so the options need only suit some format.
	for _, name := range []string{".parquet", ".jsonl", ".csv"} {
		k, _ = kindOf(name, options)
		if err = k.checkRead(req.Stored); err == nil {
			break
		}
	}
	return err
}

// Open implements [connect.Source].
func (c *Connector) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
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
	if err := c.CheckRead(req); err != nil {
		return nil, err
	}
	dir, err := c.open()
	if err != nil {
		return nil, err
	}
	in := &input{dir: dir, req: req}
	in.ownOptions, in.req.Options, _ = cutOwnOptions(req) // They have been checked.
	in.follow = req.Stream && (in.follow || req.Stored && strings.HasSuffix(req.URI, "/"))
	return in, nil
}

type input struct {
	dir *disk.Dir
	req connect.ReadRequest
	ownOptions

	open       openFiles
	unrecorded sync.Map // by folder: the names of the columns in its parts that have no recorded layout

	mu      sync.Mutex
	listing listing
	watch   watch
	names   []string           // of the partitions, when they were last grouped for a listing
	writers *writers           // if the partitions are the writers of a stream
	groups  map[string][]entry // otherwise the files of each, once listed
	begun   map[string]entry   // the files of a followed listing that have been opened
	fresh   map[string]bool    // unless nil, the names of the only files whose rows are given
}

// start makes the first listing, and checks all of it before any row is read.
func (in *input) start(ctx context.Context) error {
	if err := in.relist(ctx); err != nil {
		return err
	}
	l := in.listing
	if l.missing() && !in.follow {
		return errNoMatch(in.req.URI)
	}
	for _, folder := range l.searched {
		if len(l.files) == 0 || folder == l.folder {
			if err := dataset.Admit(in.req.URI, l.outputs[folder].Label, in.req.Label); err != nil {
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

func errNoMatch(uri string) error { return fmt.Errorf("no file matches %q", uri) }

// checkListing fails if the files are not all of the data, or not only that.
func (in *input) checkListing() error {
	if _, chosen := in.req.Options["format"]; !chosen {
		if err := checkJSON(in.listing.files); err != nil {
			return err
		}
	}
	if in.req.Stored {
		return in.listing.checkWhole(in.req.URI)
	}
	return nil
}

// given returns those of some listed files whose rows the input gives.
func (in *input) given(files []entry) []entry {
	if in.fresh == nil {
		return files
	}
	return slices.DeleteFunc(slices.Clone(files), func(e entry) bool { return !in.fresh[e.name] })
}

// checkFiles fails unless each file is the one that was listed, and may be read.
func (in *input) checkFiles(ctx context.Context) error {
	for _, e := range in.listing.files {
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
	if in.listing, err = list(ctx, in.dir, in.req.URI); err != nil || !in.req.Stream || in.groups != nil {
		return err
	}
	l, declared := in.listing, in.req.Partitions > 0
	s := l.outputs[l.folder]
	folder := l.folder != "" || strings.HasSuffix(in.req.URI, "/") && !isPattern(in.req.URI)
	awaited := in.follow && folder && (in.req.Stored || declared && len(l.files) == 0)
	if !s.Last.IsTree() && (s.Streamed || s.Last.Partitioned && declared || awaited) {
		in.writers, err = newWriters(in, s)
	} else if in.follow && declared {
		err = fmt.Errorf(`%q cannot both have declared partitions and gain files: drop the option "follow", or the partitions`, in.req.URI)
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
	return connect.Listing{Names: in.names, Growing: in.follow}, nil
}

// refresh names the partitions, unless they turn out to be writers. A followed input is listed again first.
func (in *input) refresh(ctx context.Context) (err error) {
	if in.follow {
		if err := in.relist(ctx); err != nil || in.writers != nil {
			return err
		}
	}
	if in.req.Stream {
		if err := in.avoidRepeats(); err != nil {
			return err
		}
	}
	for _, e := range in.listing.files {
		was, begun := in.begun[e.name]
		if begun && !unchanged(was.info, e.info) {
			return changedInStream(e.name)
		}
	}
	in.names, err = in.group()
	return err
}

func (in *input) group() ([]string, error) {
	l := in.listing
	if in.req.Partitions == 0 {
		l.files = in.given(l.files)
	}
	names, groups, err := l.partitions(in.req.URI, in.req.Partitions)
	if len(names) > 0 {
		in.groups = make(map[string][]entry, len(names))
	}
	for i, name := range names {
		in.groups[name] = in.given(groups[i])
	}
	return names, err
}

func (in *input) Read(ctx context.Context, partition string, from []byte) (connect.Reader, error) {
	return in.reader(ctx, partition, scan{columns: in.req.Columns}, from)
}

// Scan implements [connect.Scanner].
func (in *input) Scan(ctx context.Context, partition string, columns graph.Schema, filters []connect.Filter) (connect.Reader, error) {
	return in.reader(ctx, partition, scan{columns: columns, filters: filters}, nil)
}

func (in *input) reader(ctx context.Context, partition string, wanted scan, from []byte) (connect.Reader, error) {
	at, err := decodePosition(from)
	if err != nil {
		return nil, fmt.Errorf("the saved position in %q %w", in.req.URI, err)
	}
	files, err := in.sequence(partition)
	if err != nil {
		return nil, err
	}
	r := &reader{files: files, in: in, wanted: wanted, at: at}
	if err := r.resume(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (in *input) sequence(partition string) (sequence, error) {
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
		return nil, fmt.Errorf("%q is not among the files of %q", partition, in.req.URI)
	}
	if in.follow {
		if in.begun == nil {
			in.begun = map[string]entry{}
		}
		in.begun[partition] = files[0]
	}
	return listed{in, in.listing.guard, files}, nil
}

func (in *input) Close() error { return in.dir.Close() }

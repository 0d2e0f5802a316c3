package spark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
)

// This file is the host's share of the files that Spark reads and writes itself. It grows with the files, and not their rows.

// list has Spark read a source's own files. It may return a [direct.Refusal].
func (a *attempt) list(ctx context.Context, s *source.Source) error {
	listing, err := s.List(ctx)
	if err != nil {
		return err
	}
	in := sqlgen.SparkInput{Files: listing.Files, Columns: listing.Columns, Keyed: listing.Keyed}
	if err := in.Check(); err != nil {
		return err
	}
	a.files.Inputs[s.Task.Step], a.listings[s.Task.Step] = in, listing
	return nil
}

// stage has Spark write an output's own parts. It may return a [direct.Refusal].
func (a *attempt) stage(out *enginehost.Output) error {
	staging, err := out.Stage()
	if err != nil {
		return err
	}
	target := sqlgen.SparkOutput{Folder: staging.Folder, Encoding: staging.Encoding, Tag: staging.Tag}
	if err := target.Check(a.job.Steps[out.Step]); err != nil {
		return err
	}
	a.files.Outputs[out.Step], a.stagings[out.Step] = target, staging
	return nil
}

// verify fails if a file that Spark has read may not be the one whose label was checked.
func (a *attempt) verify(ctx context.Context) error {
	for s, step := range a.job.Steps {
		if listing := a.listings[s]; listing != nil {
			if err := listing.Verify(ctx); err != nil {
				return fault.Blame(step, err)
			}
		}
	}
	return nil
}

// account counts the rows of a source that Spark has read, and fails if they belie its key.
func (a *attempt) account(ctx context.Context, s int) error {
	listing := a.listings[s]
	var rows map[string]int64
	if a.files.Inputs[s].NeedsCensus() {
		paths := make([]string, len(listing.Files))
		for i, f := range listing.Files {
			paths[i] = f.Path
		}
		var err error
		if rows, err = a.census(ctx, s, paths, listing.CheckPlace); err != nil {
			return err
		}
	}
	for _, f := range listing.Files {
		a.run.Count(a.job.Steps[s], counted(f, rows).Rows)
	}
	return nil
}

// counted returns a file with its count from a census, unless it shows its own.
func counted(f direct.File, census map[string]int64) direct.File {
	if f.Rows == direct.UnknownRows {
		f.Rows = census[f.Path]
	}
	return f
}

// placeCheck is told that a file has rows whose keys belong in some partition. One of those keys is a row of keys.
type placeCheck func(path string, place int, keys *vec.Vector, row int) error

// census returns the rows that Spark counted in each of a step's files, by its path.
func (a *attempt) census(ctx context.Context, s int, paths []string, check placeCheck) (map[string]int64, error) {
	rows := map[string]int64{}
	for _, name := range paths {
		rows[name] = 0
	}
	root := strings.TrimSuffix(path.Join("/", a.files.Root), "/") + "/"
	err := a.readBack(ctx, sqlgen.Census(s), sqlgen.CensusColumns(), func(b *vec.Batch) error {
		files, places, counts, keys := b.Cols[0], b.Cols[1], b.Cols[2], b.Cols[3]
		for i := range b.N {
			uri, err := url.Parse(string(files.Text(i)))
			if err != nil {
				return err
			}
			name := strings.TrimPrefix(uri.Path, root)
			if _, known := rows[name]; !known {
				return fmt.Errorf("the engine read %q, which is not one of its files", uri.Path)
			}
			rows[name] += counts.Ints[i]
			if err := check(name, int(places.Ints[i]), keys, i); err != nil {
				return err
			}
		}
		return nil
	})
	return rows, err
}

// adopt stages the parts that Spark wrote for an output, but for those with no rows.
func (a *attempt) adopt(ctx context.Context, s int) error {
	staging := a.stagings[s]
	partitions := max(a.job.Steps[s].Dataset.Source.Partitions, 1)
	paths, err := a.parts(staging.Folder)
	if err == nil && len(paths) == 0 && partitions == 1 { // Spark then writes one even for no rows.
		err = errors.New("there are no parts")
	}
	if err != nil {
		return notShared(err)
	}
	var rows map[string]int64
	if a.files.Outputs[s].NeedsCensus() {
		anywhere := func(string, int, *vec.Vector, int) error { return nil }
		if rows, err = a.census(ctx, s, paths, anywhere); err != nil {
			return err
		}
	}
	for i, name := range paths {
		f, err := staging.Describe(name)
		if err != nil {
			return err
		}
		f = counted(f, rows)
		partition, placed := partitionOf(path.Dir(strings.TrimPrefix(name, staging.Folder)))
		if !placed {
			partition = i * partitions / len(paths)
		}
		if f.Rows > 0 {
			err = staging.Adopt(partition, f)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// partitionOf reads the name of a subfolder such as "writer=3".
func partitionOf(folder string) (partition int, ok bool) {
	_, number, _ := strings.Cut(folder, "=")
	partition, err := strconv.Atoi(number)
	return partition, err == nil
}

// parts returns the paths of those in a folder and its partitions' subfolders, each folder's in the order of their rows.
func (a *attempt) parts(folder string) (paths []string, err error) {
	names, err := a.run.Dir.List(folder)
	slices.SortFunc(names, func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) })
	for _, name := range names {
		if _, isPartition := partitionOf(name); isPartition {
			inner, errInner := a.parts(path.Join(folder, name))
			paths, err = append(paths, inner...), errors.Join(err, errInner)
		} else if strings.HasPrefix(name, "part-") {
			paths = append(paths, path.Join(folder, name))
		}
	}
	return paths, err
}

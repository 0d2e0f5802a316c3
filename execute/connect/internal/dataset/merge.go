package dataset

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// This file lets one part take the place of several. A reader passes over any part that a merged one beside it stands for, so the
// merged one's arrival is the commit. The others are then retired: kept out of sight, for those who have begun on them.

const (
	mergeLock = "merge"   // held for all of a compaction
	mergeFile = "merging" // the part that is being written
)

// Compaction is sole charge of merging an output's parts. Its writer and its readers go on meanwhile.
type Compaction struct {
	dir    *disk.Dir
	output Place
	lock   *disk.Lock
}

// BeginCompaction fails at once if another has the output in a folder.
func BeginCompaction(dir *disk.Dir, folder string) (*Compaction, error) {
	c := &Compaction{dir: dir, output: Place{Folder: folder}}
	var err error
	if c.lock, err = dir.TryLock(c.output.side(mergeLock)); errors.Is(err, disk.ErrHeld) {
		return nil, errors.New("another compaction of it is running: wait for that to end")
	}
	return c, err
}

// End gives up the output.
func (c *Compaction) End() {
	_ = c.dir.Remove(c.output.side(mergeFile)) // or else the next one does
	c.lock.Release()
}

// Merge adds to one of the output's folders the part that write makes. Its time is to be that of the newest
// which it stands for, so that it shows whether any has changed. It fails with [ErrChanged] if those have been replaced.
func (c *Compaction) Merge(ctx context.Context, folder string, merged Part, modified time.Time, write func(io.Writer) error) error {
	temp := c.output.side(mergeFile)
	if err := c.dir.Remove(temp); err != nil {
		return err
	}
	f, err := c.dir.Create(temp)
	if err != nil {
		return err
	}
	if err := errors.Join(write(f), f.SetTime(modified), f.Finish()); err != nil {
		return err
	}
	return c.change(ctx, folder, func(s State) error {
		if s.Generation != merged.Generation {
			return Changed(folder)
		}
		if err := c.dir.Rename(temp, path.Join(folder, s.NameOf(merged))); err != nil {
			return err
		}
		return c.retire(folder, s)
	})
}

// Tidy retires the parts that an interrupted compaction has left in one of the folders, and removes those that were retired before a time.
func (c *Compaction) Tidy(ctx context.Context, folder string, before time.Time) error {
	return c.change(ctx, folder, func(s State) error {
		if err := c.retire(folder, s); err != nil {
			return err
		}
		batches, err := retiredBatches(c.dir, folder)
		for _, batch := range batches {
			if at, _ := strconv.ParseInt(path.Base(batch), 10, 64); err == nil && time.Unix(at, 0).Before(before) {
				err = c.dir.RemoveAll(batch)
			}
		}
		return err
	})
}

// change calls do with the state of one of the folders, while no commit is running or half done.
func (c *Compaction) change(ctx context.Context, folder string, do func(State) error) error {
	gate, err := c.dir.Lock(ctx, c.output.side(commitLock))
	if err != nil {
		return err
	}
	defer gate.Release()
	if _, err := settle(c.dir, c.output); err != nil {
		return err
	}
	s, err := Load(c.dir, Place{Folder: folder})
	if err != nil {
		return err
	}
	if !s.Exists() {
		return Changed(folder)
	}
	return do(s)
}

// retire moves away the parts that a merged one stands for. The state changes first: a listing that is under
// way may have missed the merged part, and must not miss the others too.
func (c *Compaction) retire(folder string, s State) error {
	names, err := c.dir.List(folder)
	if err != nil {
		return err
	}
	_, covered := Outermost(s.PartsAmong(names))
	if len(covered) == 0 {
		return nil
	}
	place := Place{Folder: folder}
	batch := path.Join(place.side(retiredSide), strconv.FormatInt(time.Now().Unix(), 10))
	s.Merges++
	if err := errors.Join(c.dir.Sync(folder), s.store(c.dir, place), c.dir.MkdirAll(batch)); err != nil {
		return err
	}
	for _, p := range covered {
		if err := c.dir.Rename(path.Join(folder, s.NameOf(p)), path.Join(batch, s.NameOf(p))); err != nil {
			return err
		}
	}
	return c.dir.Sync(folder)
}

// PartsAmong returns those that some names stand for.
func (s State) PartsAmong(names []string) (parts []Part) {
	for _, name := range names {
		if p, ours := s.Part(name); ours {
			parts = append(parts, p)
		}
	}
	return parts
}

// Outermost sorts the parts of a generation, and tells those that another of them stands for from the rest.
func Outermost(parts []Part) (outer, covered []Part) {
	slices.SortFunc(parts, Part.Compare)
	for _, p := range slices.Compact(parts) {
		if len(outer) > 0 && p.Within(outer[len(outer)-1]) {
			covered = append(covered, p)
		} else {
			outer = append(outer, p)
		}
	}
	return outer, covered
}

func retiredBatches(dir *disk.Dir, folder string) ([]string, error) {
	side := Place{Folder: folder}.side(retiredSide)
	names, err := dir.List(side)
	if disk.Missing(err) {
		return nil, nil
	}
	for i, name := range names {
		names[i] = path.Join(side, name)
	}
	return names, err
}

// Retired returns the names of a folder's parts that are.
func Retired(dir *disk.Dir, folder string) (names []string, err error) {
	batches, err := retiredBatches(dir, folder)
	if err != nil {
		return nil, err
	}
	for _, batch := range batches {
		some, err := dir.List(batch)
		if err != nil && !disk.Missing(err) {
			return nil, err
		}
		names = append(names, some...)
	}
	return names, nil
}

// isRetired reports whether a path is where the part of some name lies once it is.
func isRetired(at, name string) bool {
	return path.Base(at) == path.Base(name) && path.Dir(path.Dir(at)) == Place{Folder: path.Dir(name)}.side(retiredSide)
}

// orRetired looks for a file under its name, and then among the retired parts of its folder.
func orRetired[T any](dir *disk.Dir, name string, look func(name string) (T, error)) (T, error) {
	found, err := look(name)
	if !disk.Missing(err) {
		return found, err
	}
	batches, errList := retiredBatches(dir, path.Dir(name))
	if errList != nil {
		return found, errList
	}
	for i := 0; i < len(batches) && disk.Missing(err); i++ {
		found, err = look(path.Join(batches[i], path.Base(name)))
	}
	return found, err
}

// Stat describes a file, which may be a part that has been retired.
func Stat(dir *disk.Dir, name string) (fs.FileInfo, error) { return orRetired(dir, name, dir.Lstat) }

package dataset

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// This file lets one part take the place of several. A reader passes over any part that a merged one beside it stands for, so the
// merged one's arrival is the commit. The others are then retired: kept out of sight, for those who have begun on them.

const (
	mergeLock  = "merge"   // held for all of a compaction
	mergeStage = "merging" // a folder of the merged parts that are not yet visible
	// retiredSuffix keeps a retired part from the globs of programs that look into hidden folders.
	retiredSuffix = ".retired"
)

// Compaction is sole charge of merging an output's parts. Its writer and its readers go on meanwhile.
type Compaction struct {
	dir    *disk.Dir
	output Place
	lock   *disk.Lock
	staged []Part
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
	_ = c.dir.RemoveAll(c.output.side(mergeStage)) // or else the next one does
	c.lock.Release()
}

func (c *Compaction) stagedName(i int) string {
	return path.Join(c.output.side(mergeStage), strconv.Itoa(i))
}

// Stage keeps the part that write makes, for the next Publish. Its time is to be that of
// the newest part which it stands for, so that it shows whether any of those has changed.
func (c *Compaction) Stage(merged Part, modified time.Time, write func(io.Writer) error) error {
	name := c.stagedName(len(c.staged))
	if err := errors.Join(c.dir.MkdirAll(path.Dir(name)), c.dir.Remove(name)); err != nil {
		return err
	}
	f, err := c.dir.Create(name)
	if err != nil {
		return err
	}
	c.staged = append(c.staged, merged)
	return errors.Join(write(f), f.SetTime(modified), f.Finish())
}

// Publish moves the staged parts to one of the output's folders, and retires all those there that a merged one stands
// for. It removes those that were retired before a time. It fails with [ErrChanged] if the folder has been replaced.
func (c *Compaction) Publish(ctx context.Context, folder string, expired time.Time) error {
	staged := c.staged
	c.staged = nil
	return c.change(ctx, folder, func(s State) error {
		for i, merged := range staged {
			if s.Generation != merged.Generation {
				return Changed(folder)
			}
			if err := c.dir.Rename(c.stagedName(i), path.Join(folder, s.NameOf(merged))); err != nil {
				return err
			}
		}
		if err := c.retire(folder, s); err != nil {
			return err
		}
		batches, err := retiredBatches(c.dir, folder)
		for _, batch := range batches {
			retiredAt, _ := strconv.ParseInt(path.Base(batch), 10, 64)
			if err == nil && time.Unix(retiredAt, 0).Before(expired) {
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
	return do(s)
}

// retire moves away the parts that a merged one stands for. The state changes first, for [BetweenMerges].
func (c *Compaction) retire(folder string, s State) error {
	names, err := c.dir.List(folder)
	if err != nil && !disk.Missing(err) { // A commit may have removed a subfolder.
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
		if err := c.dir.Rename(path.Join(folder, s.NameOf(p)), path.Join(batch, s.NameOf(p)+retiredSuffix)); err != nil {
			return err
		}
	}
	return c.dir.Sync(folder)
}

// BetweenMerges calls look, which lists a folder, until no compaction has begun to retire
// its parts meanwhile. Otherwise it might miss both a merged part and those that it stands for.
func BetweenMerges(dir *disk.Dir, folder string, look func() error) error {
	before, err := Load(dir, Place{Folder: folder})
	if err != nil {
		return err
	}
	for {
		if err := look(); err != nil {
			return err
		}
		after, err := Load(dir, Place{Folder: folder})
		if err != nil || after.Merges == before.Merges {
			return err
		}
		before = after
	}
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

// Retired returns the names that a folder's retired parts had.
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
		for _, name := range some {
			names = append(names, strings.TrimSuffix(name, retiredSuffix))
		}
	}
	return names, nil
}

// isRetired reports whether a path is that of the retired part which had some name.
func isRetired(at, name string) bool {
	return path.Base(at) == path.Base(name)+retiredSuffix && path.Dir(path.Dir(at)) == Place{Folder: path.Dir(name)}.side(retiredSide)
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
		found, err = look(path.Join(batches[i], path.Base(name)+retiredSuffix))
	}
	return found, err
}

// Stat describes a file, which may be a part that has been retired.
func Stat(dir *disk.Dir, name string) (fs.FileInfo, error) { return orRetired(dir, name, dir.Lstat) }

package dataset

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// Claim is sole charge of a place.
type Claim struct {
	dir   *disk.Dir
	place Place
	lock  *disk.Lock
}

// Take claims the place that a URI names: a folder if it ends in a slash. It makes
// the folders on the way, and fails at once if another writer has the place. The
// claim uses dir until it is released.
func Take(dir *disk.Dir, uri string) (*Claim, error) {
	name, err := Clean(uri)
	if err != nil {
		return nil, err
	}
	name, info, err := Resolve(dir, ".", name)
	if err != nil {
		return nil, err
	}
	c := &Claim{dir: dir, place: FileAt(name)}
	if strings.HasSuffix(uri, "/") {
		c.place = Place{Folder: name}
	}
	if c.place.File == "" && info != nil && !info.IsDir() {
		return nil, fmt.Errorf("%q is a file, not a folder: remove it, or write elsewhere", name)
	}
	if err := dir.MkdirAll(c.place.Folder); err != nil {
		return nil, err
	}
	if c.lock, err = dir.TryLock(c.place.side(writerLock)); errors.Is(err, disk.ErrHeld) {
		return nil, busy(c.place)
	} else if err != nil {
		return nil, err
	}
	if err := c.checkNeighbours(); err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

func busy(p Place) error { return fmt.Errorf("another job is writing %q: wait for it to end", p) }

// checkNeighbours keeps a folder of parts and a single file in it from being written
// at once. Each writer takes its own lock first, so at least one sees the other's.
func (c *Claim) checkNeighbours() error {
	rivals := []Place{{Folder: c.place.Folder}}
	if c.place.File == "" {
		names, err := c.dir.List(c.place.Folder)
		if err != nil {
			return err
		}
		rivals = nil
		for _, name := range names {
			if file, kind, ok := parseSide(name); ok && file != "" && kind == writerLock {
				rivals = append(rivals, Place{c.place.Folder, file})
			}
		}
	}
	for _, p := range rivals {
		if held, err := c.dir.Held(p.side(writerLock)); err != nil {
			return err
		} else if held {
			return busy(p)
		}
	}
	return nil
}

// Check fails if a commit could not be made to the place as it is now.
func (c *Claim) Check(commit Commit) error {
	s, err := Load(c.dir, c.place)
	switch {
	case err != nil:
		return err
	case c.place.File != "":
		return c.checkFile()
	case !s.Settled():
		return nil // it is checked again when that commit is finished
	}
	if err := s.accepts(c.place, commit); err != nil {
		return err
	}
	newlyDivided := commit.Partitioned && !s.Last.Partitioned || commit.IsTree() && !s.Last.IsTree()
	if !commit.Clear && !newlyDivided {
		return nil
	}
	found, err := survey(c.dir, c.place.Folder, s)
	if err != nil || len(found.strangers) == 0 {
		return err
	}
	if now, err := Load(c.dir, c.place); err != nil || !now.Settled() || now.Generation != s.Generation {
		return err // someone is finishing an earlier commit
	}
	return errStranger(c.place, found.strangers[0])
}

func errStranger(p Place, name string) error {
	const cause = "%q holds %q, which is not a part of this output and will not be deleted or mixed with it"
	return fmt.Errorf(cause+": move it away, or write elsewhere", p, name)
}

func (c *Claim) checkFile() error {
	folder := Place{Folder: c.place.Folder}
	if s, err := Load(c.dir, folder); err != nil {
		return err
	} else if s.Exists() {
		return fmt.Errorf("%q is inside the output %q: append to that folder, or write elsewhere", c.place, folder)
	}
	info, err := c.dir.Lstat(c.place.String())
	if disk.Missing(err) {
		return nil
	} else if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a plain file: end the URI with / to write a folder of parts", c.place)
	}
	return err
}

// Abort discards all that is staged for the place. It first finishes a commit that
// has begun, since that one was decided.
func (c *Claim) Abort(ctx context.Context) error {
	gate, err := c.dir.Lock(ctx, c.place.side(commitLock))
	if err != nil {
		return err
	}
	defer gate.Release()
	if _, err := settle(c.dir, c.place); err != nil {
		return err
	}
	names, err := c.dir.List(c.place.Folder)
	faults := []error{err}
	for _, name := range names {
		if file, kind, ok := parseSide(name); ok && file == c.place.File && (kind == nextState || strings.HasPrefix(kind, stagePrefix)) {
			faults = append(faults, c.dir.RemoveAll(path.Join(c.place.Folder, name)))
		}
	}
	return errors.Join(faults...)
}

// Release gives up the place, and leaves what is staged.
func (c *Claim) Release() { c.lock.Release() }

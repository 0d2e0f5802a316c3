package dataset

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// Publish makes the files of a token visible, or finishes doing so. For one of the
// place's latest tokens it does nothing more. It needs no [Claim].
func Publish(ctx context.Context, dir *disk.Dir, token []byte) error {
	m := new(manifest)
	err := tokenFormat().Decode(token, m)
	if err == nil && !m.valid() {
		err = disk.ErrDamaged
	}
	if err != nil {
		return fmt.Errorf("the token of the staged files %w", err)
	}
	if _, _, err := Resolve(dir, ".", m.Place.Folder); err != nil {
		return err
	}
	gate, err := dir.Lock(ctx, m.Place.side(commitLock))
	if disk.Missing(err) {
		return m.lost()
	} else if err != nil {
		return err
	}
	defer gate.Release()
	return m.publish(dir)
}

// publish is called with the commit lock of the whole output.
func (m *manifest) publish(dir *disk.Dir) error {
	s, err := settle(dir, m.Place)
	if err != nil {
		return err
	}
	if slices.Contains(s.Commits, m.ID) {
		// Whoever stored that state may have died before it was durable.
		if err := dir.Sync(m.Place.Folder); err != nil {
			return err
		}
		return m.removeStage(dir)
	}
	if err := s.accepts(m.Place, m.Commit); err != nil {
		return err
	}
	if err := m.checkStaged(dir); err != nil {
		return err
	}
	s.Label, s.Pending = markings.Combine(s.Label, m.Label), m
	if err := s.store(dir, m.Place); err != nil {
		return err
	}
	_, err = finish(dir, s)
	return err
}

func (m *manifest) removeStage(dir *disk.Dir) error {
	if m.Leaf { // It has the files of the other subfolders too.
		return nil
	}
	return dir.RemoveAll(m.stage())
}

func (m *manifest) lost() error {
	return fmt.Errorf("the files staged for %q, in %s, were lost before they were committed", m.Place, m.stage())
}

func (m *manifest) checkStaged(dir *disk.Dir) error {
	_, err := dir.Lstat(m.stage())
	for i := 0; err == nil && i < len(m.Files); i++ {
		info, fault := dir.Lstat(path.Join(m.stage(), m.Files[i].Name))
		if err = fault; err == nil && (!info.Mode().IsRegular() || info.Size() != m.Files[i].Size) {
			return m.lost()
		}
	}
	if disk.Missing(err) {
		return m.lost()
	}
	return err
}

// settle returns a place's state, after finishing a commit that had begun. The
// caller holds the commit lock.
func settle(dir *disk.Dir, p Place) (State, error) {
	s, err := Load(dir, p)
	if err != nil || s.Pending == nil {
		return s, err
	}
	if err := dir.Sync(p.Folder); err != nil { // the stricter label must be durable first
		return s, err
	}
	return finish(dir, s)
}

// finish carries out s.Pending. Each step can be repeated. The stored label covers
// both old and new until the last of the old is durably gone.
func finish(dir *disk.Dir, s State) (State, error) {
	m := s.Pending
	next, targets := s.after(m)
	if m.Clear && m.Place.File == "" {
		emptied, err := m.clear(dir, s)
		if err != nil {
			return s, err
		}
		if !emptied {
			next.Label = s.Label
		}
	}
	if err := m.place(dir, targets); err != nil {
		return s, err
	}
	if err := next.store(dir, m.Place); err != nil {
		return s, err
	}
	return next, m.removeStage(dir)
}

// clear removes the old generation, and reports whether no visible file of
// someone else's has come in since the commit was prepared.
func (m *manifest) clear(dir *disk.Dir, old State) (emptied bool, err error) {
	folder := m.Place.Folder
	found, err := survey(dir, folder, old)
	if err != nil {
		return false, err
	}
	filled := m.byLeaf()
	for _, leaf := range found.leaves {
		if filled[leaf] != nil { // Its own commit clears it.
			continue
		}
		if err := removeLeaf(dir, folder, leaf); err != nil {
			return false, err
		}
	}
	return len(found.strangers) == 0, removeParts(dir, folder, found.parts)
}

// removeParts durably removes some of a folder's files, and the rows that compaction has put out of sight.
func removeParts(dir *disk.Dir, folder string, names []string) error {
	for _, name := range names {
		if err := dir.Remove(path.Join(folder, name)); err != nil {
			return err
		}
	}
	for _, kind := range []string{retiredSide, mergeStage} {
		if err := dir.RemoveAll(Place{Folder: folder}.side(kind)); err != nil {
			return err
		}
	}
	return dir.Sync(folder)
}

// place durably moves the files to their targets, or to their subfolders.
func (m *manifest) place(dir *disk.Dir, targets []string) error {
	if m.IsTree() {
		return m.publishLeaves(dir)
	}
	for i, f := range m.Files {
		if err := m.move(dir, f, targets[i]); err != nil {
			return err
		}
	}
	if len(m.Files) == 0 {
		return nil
	}
	return dir.Sync(m.Place.Folder)
}

// move publishes one file, unless an earlier attempt did.
func (m *manifest) move(dir *disk.Dir, f sealedFile, target string) error {
	err := dir.Rename(path.Join(m.stage(), f.Name), target)
	if !disk.Missing(err) {
		return err
	}
	info, err := dir.Lstat(target)
	if err != nil && !disk.Missing(err) {
		return err
	}
	// A part's name is its own, but a single file might still be the old one.
	if err != nil || info.Size() != f.Size || m.Place.File != "" && info.ModTime().UnixNano() != f.Modified {
		return fmt.Errorf("%w: delete the output and %s, and build it again", m.lost(), m.Place.side(stateFile))
	}
	return nil
}

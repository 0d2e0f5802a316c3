package dataset

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// This file is the outputs whose parts lie in subfolders named key=value. The innermost of those, the leaves, are each a folder of
// parts with a state of its own, which guards it wherever it is read from. They change only within a commit to the whole tree.

// output returns the place of the whole output, given that of a commit which may be a leaf's.
func (p Place) output(c Commit) Place {
	for i := 0; c.Leaf && i < len(c.PartitionBy); i++ {
		p.Folder = path.Dir(p.Folder)
	}
	return p
}

// OutputFolder returns the folder of the whole output, given that of s.
func (s State) OutputFolder(folder string) string {
	return Place{Folder: folder}.output(s.latest()).Folder
}

// latest returns the commit that has begun, or else the last.
func (s State) latest() Commit {
	if s.Pending != nil {
		return s.Pending.Commit
	}
	return s.Last
}

// contents is what is visible in an output's folder, by names that are relative to it.
type contents struct {
	parts     []string // of the last commit's generation, in the folder itself
	leaves    []string
	strangers []string // sorted
}

func survey(dir *disk.Dir, folder string, s State) (c contents, err error) {
	err = c.walk(dir, folder, ".", s)
	slices.Sort(c.strangers)
	return c, err
}

// walk adds what is in a subfolder, whose state is s.
func (c *contents) walk(dir *disk.Dir, output, sub string, s State) error {
	names, err := dir.List(path.Join(output, sub))
	if err != nil {
		return err
	}
	for _, base := range names {
		name := path.Join(sub, base)
		_, isPart := s.Part(base)
		switch {
		case isPart && sub == ".":
			c.parts = append(c.parts, name)
		case isPart || Hidden(base) || s.Pending != nil && s.Pending.wrote(base):
		default:
			if err := c.descend(dir, output, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// descend adds a name that is not a part's.
func (c *contents) descend(dir *disk.Dir, output, name string) error {
	place := Place{Folder: path.Join(output, name)}
	info, err := dir.Lstat(place.Folder)
	if disk.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	if !info.IsDir() || !strings.Contains(path.Base(name), "=") {
		c.strangers = append(c.strangers, name)
		return nil
	}
	s, err := Load(dir, place)
	switch {
	case err != nil:
		return err
	case s.Exists() && s.OutputFolder(place.Folder) != output:
		c.strangers = append(c.strangers, name)
		return nil
	case s.Exists():
		c.leaves = append(c.leaves, name)
	}
	return c.walk(dir, output, name, s)
}

// wrote reports whether a name is that of a part of the generation that m begins.
func (m *manifest) wrote(name string) bool {
	p, ok := parsePart(name, m.Extension)
	return ok && p.Generation == m.ID
}

// byLeaf returns the files that each leaf gets.
func (m *manifest) byLeaf() map[string][]sealedFile {
	files := map[string][]sealedFile{}
	for _, f := range m.Files {
		if leaf := f.Leaf; leaf != "" {
			f.Leaf = ""
			files[leaf] = append(files[leaf], f)
		}
	}
	return files
}

// makeLeaves makes the folders that the files go to, so that whatever the file system has against their names is known before the
// commit is decided. It fails unless each is this output's own.
func (m *manifest) makeLeaves(dir *disk.Dir) error {
	leaves := slices.Sorted(maps.Keys(m.byLeaf()))
	for _, leaf := range leaves {
		if err := dir.MkdirAll(path.Join(m.Place.Folder, leaf)); err != nil {
			return err
		}
		var found contents
		if err := found.descend(dir, m.Place.Folder, leaf); err != nil {
			return err
		}
		if len(found.strangers) > 0 {
			return errStranger(m.Place, found.strangers[0])
		}
	}
	return m.checkNames(dir, leaves)
}

// checkNames fails if the file system has taken a folder for one with a like name, whose value its rows would then come back with.
func (m *manifest) checkNames(dir *disk.Dir, leaves []string) error {
	listed := map[string]bool{} // folders whose names are known
	exists := map[string]bool{}
	for _, leaf := range leaves {
		for name := leaf; name != "."; name = path.Dir(name) {
			if parent := path.Dir(name); !listed[parent] {
				names, err := dir.List(path.Join(m.Place.Folder, parent))
				if err != nil {
					return err
				}
				listed[parent] = true
				for _, base := range names {
					exists[path.Join(parent, base)] = true
				}
			}
			if !exists[name] {
				const cause = "this file system cannot tell %q from another folder of %q: if they differ in case, partition by lower()"
				return fmt.Errorf(cause, name, m.Place)
			}
		}
	}
	return nil
}

// publishLeaves gives each leaf its share of a commit, unless an earlier attempt did.
func (m *manifest) publishLeaves(dir *disk.Dir) error {
	files := m.byLeaf()
	for _, leaf := range m.Emptied {
		if files[leaf] != nil {
			continue
		}
		if err := removeLeaf(dir, m.Place.Folder, leaf); err != nil {
			return err
		}
	}
	for _, leaf := range slices.Sorted(maps.Keys(files)) {
		share := m.share(leaf, files[leaf])
		if err := dir.MkdirAll(share.Place.Folder); err != nil {
			return err
		}
		if err := share.publish(dir); err != nil {
			return err
		}
	}
	return nil
}

func (m *manifest) share(leaf string, files []sealedFile) *manifest {
	share := &manifest{ID: m.ID, Place: Place{Folder: path.Join(m.Place.Folder, leaf)}, Label: m.Label, Files: files, Commit: m.Commit}
	share.Leaf, share.Clear = true, m.Clear || m.ReplacePartitions
	if m.Record != nil {
		share.Record = new(*m.Record)
		share.Record.History.Builds = nil // The tree's state has them.
	}
	return share
}

// removeLeaf durably removes one, and the folders above it that are left empty. Its state stays while anything else is there.
func removeLeaf(dir *disk.Dir, output, leaf string) error {
	place := Place{Folder: path.Join(output, leaf)}
	s, err := Load(dir, place)
	if err != nil {
		return err
	}
	found, err := survey(dir, place.Folder, s)
	if err == nil {
		err = removeParts(dir, place.Folder, found.parts)
	}
	if err == nil && len(found.strangers)+len(found.leaves) == 0 {
		err = dir.Remove(place.side(stateFile))
	}
	if err != nil && !disk.Missing(err) {
		return err
	}
	for folder := place.Folder; folder != output; folder = path.Dir(folder) {
		names, err := dir.List(folder)
		switch {
		case err != nil && !disk.Missing(err):
			return err
		case len(names) > 0:
			return dir.Sync(folder)
		}
		if err := dir.Remove(folder); err != nil {
			return err
		}
	}
	return dir.Sync(output)
}

package dataset

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/internal/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// Guard opens files together with their stored labels. It is safe for concurrent
// use. It searches the root for hard links only once, so use a new one for files
// that appeared after it was made.
type Guard struct {
	dir    *disk.Dir
	bySize func() (map[int64][]found, error)
}

type found struct {
	name string
	info fs.FileInfo
}

// NewGuard returns a guard that uses dir.
func NewGuard(dir *disk.Dir) *Guard {
	return &Guard{dir, sync.OnceValues(func() (map[int64][]found, error) {
		files := map[int64][]found{}
		return files, indexGuarded(dir, ".", false, files)
	})}
}

// Labelled is an open file.
type Labelled struct {
	*os.File
	Info  fs.FileInfo
	Label markings.Label
}

// Changed returns the error for a file that is not what it was when it was listed.
func Changed(name string) error {
	return fmt.Errorf("%q was changed, replaced or removed while it was being read: run the job again", name)
}

// Admit fails unless a job that assumed one label may read data stored with another.
func Admit(name string, stored, assumed markings.Label) error {
	if assumed.Covers(stored) {
		return nil
	}
	return fmt.Errorf("%q is stored with the label %q, but the plan assumed %q: declare that label on the input", name, stored, assumed)
}

// Open opens a plain file whose path has no symbolic link in it. Its label combines
// those stored for each of its names under the root, and for their folders.
func (g *Guard) Open(name string) (Labelled, error) {
	f, err := g.dir.Open(name)
	if disk.Missing(err) {
		return Labelled{}, Changed(name)
	} else if err != nil {
		return Labelled{}, err
	}
	l := Labelled{File: f}
	if l.Info, err = f.Stat(); err == nil {
		l.Label, err = g.label(name, l)
	}
	if err != nil {
		f.Close()
		return Labelled{}, err
	}
	return l, nil
}

func (g *Guard) label(name string, f Labelled) (label markings.Label, err error) {
	links, err := disk.Links(f.File)
	if err != nil {
		return label, err
	}
	names := []string{name}
	if links > 1 {
		index, err := g.bySize()
		if err != nil {
			return label, fmt.Errorf("%q has several hard links, and the search for their labels failed: %w; read a copy instead", name, err)
		}
		for _, twin := range index[f.Info.Size()] {
			if twin.name != name && os.SameFile(twin.info, f.Info) {
				names = append(names, twin.name)
			}
		}
	}
	for _, twin := range names {
		if slices.ContainsFunc(strings.Split(twin, "/"), Reserved) {
			return label, fmt.Errorf("%q %w", name, errReserved)
		}
		for _, p := range []Place{FileAt(twin), {Folder: path.Dir(twin)}} {
			s, err := Load(g.dir, p)
			if err != nil {
				return label, err
			}
			label = markings.Combine(label, s.Label)
		}
		// A label covers what is visible. The file had this name before the label
		// was read, and if it has it still, then that label was this file's.
		now, err := g.dir.Lstat(twin)
		if err != nil && !disk.Missing(err) {
			return label, err
		} else if err != nil || !os.SameFile(now, f.Info) {
			return label, Changed(name)
		}
	}
	return label, nil
}

// indexGuarded finds, under a folder, the files that are ours or lie beside ours.
func indexGuarded(dir *disk.Dir, folder string, ours bool, files map[int64][]found) error {
	names, err := dir.List(folder)
	if disk.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	guarded := ours || slices.ContainsFunc(names, Reserved)
	for _, base := range names {
		name := path.Join(folder, base)
		info, err := dir.Lstat(name)
		switch {
		case disk.Missing(err):
		case err != nil:
			return err
		case info.IsDir():
			if err := indexGuarded(dir, name, ours || Reserved(base), files); err != nil {
				return err
			}
		case guarded:
			files[info.Size()] = append(files[info.Size()], found{name, info})
		}
	}
	return nil
}

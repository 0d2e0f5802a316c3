package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/markings"
)

// Guard opens files together with their stored labels. It is safe for concurrent
// use. It searches the root for hard links only once, so use a new one for files
// that appeared after it was made.
type Guard struct {
	dir    *disk.Dir
	around func(name string) (markings.Label, error)
	bySize func() (map[int64][]found, error)
	states sync.Map // by Place: the last decodedState, since a folder's is read for each of its files
}

type decodedState struct {
	record []byte
	state  State
}

func (g *Guard) load(p Place) (State, error) {
	return load(g.dir, p, func(p Place, record []byte) (State, error) {
		if last, known := g.states.Load(p); known && bytes.Equal(last.(decodedState).record, record) {
			return last.(decodedState).state, nil
		}
		s, err := decodeState(p, record)
		if err == nil {
			g.states.Store(p, decodedState{record: record, state: s})
		}
		return s, err
	})
}

type found struct {
	name string
	info fs.FileInfo
}

// NewGuard returns a guard that uses dir. Around gives the label of the tables that a file lies in.
func NewGuard(dir *disk.Dir, around func(name string) (markings.Label, error)) *Guard {
	return &Guard{dir: dir, around: around, bySize: sync.OnceValues(func() (map[int64][]found, error) {
		files := map[int64][]found{}
		return files, indexGuarded(dir, ".", false, files)
	})}
}

// Labelled is an open file.
type Labelled struct {
	*os.File
	Info fs.FileInfo
	// History has its label. It is Unrecorded unless the file is an output, or a part of one.
	connect.History
	// Folder is the state of the folder that it lies in. Output is the same, unless that is a subfolder of an output.
	Folder, Output State
}

// ErrChanged is the fault of a file that is not what it was when it was listed.
var ErrChanged = errors.New("was changed, replaced or removed while it was being read: run the job again")

// Changed returns [ErrChanged] for a file.
func Changed(name string) error { return fmt.Errorf("%q %w", name, ErrChanged) }

// Admit fails unless a job that assumed one label may read data stored with another.
func Admit(name string, stored, assumed markings.Label) error {
	if assumed.Covers(stored) {
		return nil
	}
	const cause = "%q is stored with the label %q, but the plan assumed %q: declare that label on the input"
	return fmt.Errorf(cause, uri.Redact(name), stored, assumed)
}

// Open opens a plain file whose path has no symbolic link in it. Its history combines
// those stored for each of its names under the root, and for their folders. A part may have been retired.
func (g *Guard) Open(name string) (Labelled, error) {
	f, err := orRetired(g.dir, name, g.dir.Open)
	if disk.Missing(err) {
		return Labelled{}, Changed(name)
	} else if err != nil {
		return Labelled{}, err
	}
	l := Labelled{File: f}
	if l.Info, err = f.Stat(); err == nil {
		err = g.describe(name, &l)
	}
	if err != nil {
		f.Close()
		return Labelled{}, err
	}
	return l, nil
}

// names returns the name by which a file was opened, and then its other hard links.
func (g *Guard) names(name string, f *Labelled) ([]string, error) {
	names := []string{name}
	links, err := disk.Links(f.File)
	if err != nil || links <= 1 {
		return names, err
	}
	index, err := g.bySize()
	if err != nil {
		return nil, fmt.Errorf("%q has several hard links, and the search for their labels failed: %w; read a copy instead", name, err)
	}
	for _, twin := range index[f.Info.Size()] {
		if twin.name != name && !isRetired(twin.name, name) && os.SameFile(twin.info, f.Info) {
			names = append(names, twin.name)
		}
	}
	return names, nil
}

func (g *Guard) describe(name string, f *Labelled) error {
	names, err := g.names(name, f)
	if err != nil {
		return err
	}
	written := false
	for _, twin := range names {
		if slices.ContainsFunc(strings.Split(twin, "/"), Reserved) {
			return fmt.Errorf("%q %w", name, errReserved)
		}
		place := Place{Folder: path.Dir(twin)}
		own, errOwn := g.load(FileAt(twin))
		folder, errFolder := g.load(place)
		tables, errTables := g.around(twin)
		if err := cmp.Or(errOwn, errFolder, errTables); err != nil {
			return err
		}
		f.Label = markings.Combine(f.Label, tables)
		output := folder
		if folder.Last.Leaf {
			if output, err = g.load(place.output(folder.Last)); err != nil {
				return err
			}
			f.History = f.Append(folder.History())
		}
		if twin == name {
			f.Folder, f.Output = folder, output
		}
		_, isPart := folder.Part(path.Base(twin))
		written = written || isPart || own.Exists()
		f.History = f.Append(output.History()).Append(own.History())

		// A label covers what is visible. The file had this name before the label
		// was read, and if it has it still, then that label was this file's.
		now, err := Stat(g.dir, twin)
		if err != nil && !disk.Missing(err) {
			return err
		} else if err != nil || !os.SameFile(now, f.Info) {
			return Changed(name)
		}
	}
	f.Unrecorded = f.Unrecorded || !written
	return nil
}

// indexGuarded finds, under a folder, the files that are ours or lie beside ours, or in a Delta table.
func indexGuarded(dir *disk.Dir, folder string, ours bool, files map[int64][]found) error {
	names, err := dir.List(folder)
	if disk.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	ours = ours || slices.Contains(names, DeltaLog)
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

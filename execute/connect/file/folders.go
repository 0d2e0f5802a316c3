package file

import (
	"fmt"
	"path"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// folders is those under a root, for one listing. It follows the links that stay inside.
type folders struct {
	dir  *disk.Dir
	took effort
}

func (t *folders) Match(folder datafile.Entry, pattern string) (found []datafile.Entry, err error) {
	err = dataset.BetweenMerges(t.dir, folder.Real, func() (err error) {
		found, err = t.match(folder, pattern)
		return err
	})
	return found, err
}

func (t *folders) match(folder datafile.Entry, pattern string) (found []datafile.Entry, _ error) {
	names, err := t.dir.List(folder.Real)
	if err != nil && !disk.Missing(err) {
		return nil, err
	}
	t.took.names += len(names)
	t.took.folders = append(t.took.folders, folder.Real)
	for _, name := range names {
		if !datafile.Matches(pattern, name) {
			continue
		}
		e, err := t.resolve(folder, name)
		switch {
		case err != nil:
			return nil, err
		case e.Info != nil:
			found = append(found, e)
		case e.Real != path.Join(folder.Real, name):
			return nil, fmt.Errorf("%q is a link to %q, which is not there", e.Name, e.Real)
		}
	}
	return found, nil
}

func (t *folders) Find(folder datafile.Entry, name string) ([]datafile.Entry, error) {
	e, err := t.resolve(folder, name)
	if err != nil || e.Info == nil {
		t.took.folders = append(t.took.folders, folder.Real)
		return nil, err
	}
	return []datafile.Entry{e}, nil
}

func (t *folders) resolve(folder datafile.Entry, name string) (e datafile.Entry, err error) {
	t.took.files++
	e.Name = path.Join(folder.Name, name)
	e.Real, e.Info, err = dataset.Resolve(t.dir, folder.Real, name)
	return e, err
}

// Has takes what cannot be seen for nothing, and so does Names.
func (t *folders) Has(name string) (bool, error) {
	t.took.files++
	info, _ := t.dir.Lstat(name)
	return info != nil, nil
}

func (t *folders) Names(folder string) ([]string, error) {
	names, _ := t.dir.List(folder)
	return names, nil
}

package local

import (
	"errors"
	"os"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
)

// ownFolder is a name that the file connector keeps every pipeline away from, wherever under the root it is.
const ownFolder = ".pipeplan"

// scratch returns a file under the root, or else the system's temporary folder. It has
// no name from the start where the system allows that, so no crash can leave it behind.
func (a *attempt) scratch() (spill.Scratch, error) {
	folder, name := os.TempDir(), "pipeplan-"+disk.NewID()
	if a.config.Root != "" {
		folder, name = a.config.Root, ownFolder+"/"+name
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	if a.config.Root != "" {
		err = root.MkdirAll(ownFolder, 0o777)
	}
	var f *os.File
	if err == nil {
		f, err = root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	if root.Remove(name) == nil {
		name = ""
	}
	return scratchFile{f, root, name}, nil
}

type scratchFile struct {
	*os.File
	root *os.Root
	name string // if it still has one
}

func (s scratchFile) Close() error {
	err := s.File.Close()
	if s.name != "" {
		err = errors.Join(err, s.root.Remove(s.name))
	}
	return errors.Join(err, s.root.Close())
}

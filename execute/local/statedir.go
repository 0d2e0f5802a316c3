package local

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// stateDir is one pipeline's part of Config.State.
type stateDir struct {
	*disk.Dir
	folder string
}

func (a *attempt) openState() (stateDir, error) {
	dir, err := disk.Root{Path: a.config.State}.Open()
	if err != nil {
		return stateDir{}, fmt.Errorf("the folder for state: %w", err)
	}
	s := stateDir{dir, ownFolder + "." + fileName(a.Job.Pipeline)} // Snapshots hold rows, and State may be under the root.
	if err := dir.MkdirAll(s.folder); err != nil {
		dir.Close()
		return stateDir{}, fmt.Errorf("the folder for state: %w", err)
	}
	return s, nil
}

// fileName returns a name that is safe on any file system, unique to the text, and recognisable.
func fileName(text string) string {
	readable := strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' {
			return r
		}
		return '_'
	}, text)
	sum := sha256.Sum256([]byte(text))
	return readable[:min(len(readable), 40)] + "_" + hex.EncodeToString(sum[:8])
}

// path returns the file for the record of some kind about a job or a place.
func (s stateDir) path(format disk.Format, about string) string {
	return s.folder + "/" + fileName(about) + "." + format.Kind
}

// read reads a record into body, and reports whether there is one.
func (s stateDir) read(format disk.Format, about string, body any) (bool, error) {
	return s.readWith(format, about, func(data []byte) error { return format.Decode(data, body) })
}

func (s stateDir) readWith(format disk.Format, about string, decode func([]byte) error) (bool, error) {
	name := s.path(format, about)
	data, err := s.ReadFile(name)
	if disk.Missing(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err := decode(data); err != nil {
		return false, fmt.Errorf("%s, in the folder for state, %w", name, err)
	}
	return true, nil
}

// write durably replaces a record. The caller has sole use of it.
func (s stateDir) write(format disk.Format, about string, body any) error {
	data, err := format.Encode(body)
	if err != nil {
		return err
	}
	name := s.path(format, about)
	return s.Replace(name, name+".new", data)
}

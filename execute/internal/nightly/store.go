package nightly

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// record is what an output's last build took.
type record struct {
	// ID names the folder of the tables that it saved. Label guards them, and the names in its cursors.
	ID    string         `json:"id"`
	Label markings.Label `json:"label,omitzero"`
	Build string         `json:"build"`

	Method  plan.Method `json:"method"`
	Logic   string      `json:"logic,omitempty"` // the plan's
	Cursors []cursor    `json:"cursors,omitempty"`
	// Versions are those of the other sources of a replaced output, by ID. Provenance is a hash of that of its rows.
	Versions   map[string]string `json:"versions,omitempty"`
	Provenance string            `json:"provenance,omitempty"`
	// Deleted means that an upsert has saved its deleted keys.
	Deleted bool `json:"deleted,omitempty"`
}

// cursor is what has been taken of one input.
type cursor struct {
	Input  string `json:"input"`
	URI    string `json:"uri"`
	Cursor []byte `json:"cursor"`
	// Former means that the last build no longer had the input, which may come back.
	Former bool `json:"former,omitempty"`
}

func recordFormat() disk.Format { return disk.Format{Kind: "nightly", Version: 1} }

// store keeps the record of one output, and its saved tables. The job that has claimed the output has sole use of it.
//
//	.pipeplan/nightly/<hash of the URI>/record
//	                                    <id>/<table>/  a folder output of Parquet, with its label
//	                                    <id>/version   of the output, just after the commit
type store struct {
	dir    *disk.Dir
	folder string
	tables *file.Connector
}

const recordFile, versionFile = "record", "version"

func openStore(root disk.Root, location string) (*store, error) {
	folder := fmt.Sprintf(".pipeplan/nightly/%.16x", sha256.Sum256([]byte(uri.Clean(location))))
	if err := os.MkdirAll(root.Path, 0o777); err != nil {
		return nil, err
	}
	dir, err := root.Open()
	if err != nil {
		return nil, err
	}
	s := &store{dir: dir, folder: folder, tables: file.New(filepath.Join(root.Path, filepath.FromSlash(folder)))}
	return s, dir.MkdirAll(folder)
}

func (s *store) close() {
	if s != nil {
		s.dir.Close()
	}
}

// load returns nil if there is no record.
func (s *store) load() (*record, error) {
	name := path.Join(s.folder, recordFile)
	data, err := s.dir.ReadFile(name)
	if disk.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r := new(record)
	if err = recordFormat().Decode(data, r); err == nil && !disk.IsID(r.ID) {
		err = disk.ErrDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("the record of what it has taken, %s, %w", name, err)
	}
	return r, nil
}

// sweep removes the tables of every build but a record's, which may be nil.
func (s *store) sweep(keep *record) error {
	names, err := s.dir.List(s.folder)
	for _, name := range names {
		if disk.IsID(name) && (keep == nil || name != keep.ID) {
			err = errors.Join(err, s.dir.RemoveAll(path.Join(s.folder, name)))
		}
	}
	return err
}

// prepare makes a record durable, and returns the entry that makes it the output's.
func (s *store) prepare(r record) (commit.Entry, error) {
	data, err := recordFormat().Encode(r)
	if err == nil {
		err = s.write(r, recordFile, data)
	}
	return commit.Promotion(path.Join(s.folder, r.ID, recordFile), path.Join(s.folder, recordFile)), err
}

func (s *store) write(r record, name string, data []byte) error {
	name = path.Join(s.folder, r.ID, name)
	if err := s.dir.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	return s.dir.Replace(name, name+".new", data)
}

// seal stores the version that a committed record's build has left the output at.
func (s *store) seal(r record, version string) error { return s.write(r, versionFile, []byte(version)) }

// sealed returns that, or "" if it is not known.
func (s *store) sealed(r record) string {
	version, _ := s.dir.ReadFile(path.Join(s.folder, r.ID, versionFile))
	return string(version)
}

func (s *store) removeTable(r record, name string) error {
	return s.dir.RemoveAll(path.Join(s.folder, r.ID, name))
}

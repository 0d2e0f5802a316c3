package dataset

import (
	"fmt"
	"path"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// Stage is a hidden folder in which the files of one commit are written.
type Stage struct {
	claim *Claim
	id    string
	label markings.Label
}

// Stage starts a commit of rows that have a label.
func (c *Claim) Stage(label markings.Label) (*Stage, error) {
	s := &Stage{c, disk.NewID(), markings.Combine(label)}
	err := c.dir.MkdirAll(s.Folder())
	if err == nil && !label.IsZero() {
		err = s.writeLabel()
	}
	if err != nil {
		_ = s.Discard() // or else the next Abort does
		return nil, err
	}
	return s, nil
}

// writeLabel is for whoever finds the files after a crash: nothing of ours reads them.
func (s *Stage) writeLabel() error {
	record, err := disk.Format{Kind: "label", Version: 1}.Encode(s.label)
	if err != nil {
		return err
	}
	in := Place{Folder: s.Folder()}
	return s.claim.dir.Replace(in.side("label"), in.side(nextState), record)
}

// Folder returns where the files go.
func (s *Stage) Folder() string { return s.claim.place.side(stagePrefix + s.id) }

// Discard removes the folder.
func (s *Stage) Discard() error { return s.claim.dir.RemoveAll(s.Folder()) }

// Seal returns the token that [Publish] takes. A writer's files keep the order given. The emptied subfolders are cleared.
func (s *Stage) Seal(commit Commit, record Record, files []Staged, emptied ...string) ([]byte, error) {
	dir := s.claim.dir
	m := &manifest{ID: s.id, Place: s.claim.place, Commit: commit, Emptied: emptied, Record: &record}
	m.Label = markings.Combine(s.label, record.History.Label)
	record.History.Label = markings.Label{}
	for _, f := range files {
		info, err := dir.Lstat(path.Join(s.Folder(), f.Name))
		if err != nil {
			return nil, err
		}
		m.Files = append(m.Files, sealedFile{f, info.Size(), info.ModTime().UnixNano()})
	}
	if !m.valid() {
		return nil, fmt.Errorf("the staged files do not fit the output %q", m.Place)
	}
	if err := s.claim.Check(commit); err != nil {
		return nil, err
	}
	if err := m.makeLeaves(dir); err != nil {
		return nil, err
	}
	if err := dir.Sync(s.Folder()); err != nil {
		return nil, err
	}
	return tokenFormat().Encode(m)
}

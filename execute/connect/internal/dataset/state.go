package dataset

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// State is what is stored beside an output. The zero State is that of a place
// to which nothing was ever committed.
type State struct {
	// Label covers every file that can be seen.
	Label markings.Label `json:"label"`
	// Commits is the IDs of the latest ones, oldest first.
	Commits []string `json:"commits,omitempty"`
	// Pending is a commit that has begun. The other fields, but Label, precede it.
	Pending *manifest `json:"pending,omitempty"`

	// Generation is the ID of the first commit whose rows the place still holds.
	Generation string `json:"generation,omitempty"`
	// Streamed means that a stream made that commit.
	Streamed bool `json:"streamed,omitempty"`
	// Parts counts the files that each writer has committed in this generation, in all subfolders.
	Parts []int `json:"parts,omitempty"`

	// Last describes the latest commit.
	Last Commit `json:"last,omitzero"`

	// Recorded is the history of this generation, less the label. It is nil in version 1.
	Recorded *connect.History `json:"history,omitempty"`
	// Layouts are those of a folder's parts, oldest first.
	Layouts []Layout `json:"layouts,omitempty"`
	// Merges counts the times that parts have been about to give way to merged ones.
	Merges int `json:"merges,omitempty"`
}

// rememberedCommits is how many tokens of a place can be committed again.
const rememberedCommits = 16

func stateFormat() disk.Format { return disk.Format{Kind: "state", Version: 2} }

// Load reads the state of a place.
func Load(dir *disk.Dir, p Place) (State, error) {
	return load(dir, p, decodeState)
}

func load(dir *disk.Dir, p Place, decode func(Place, []byte) (State, error)) (State, error) {
	record, err := dir.ReadFile(p.side(stateFile))
	if disk.Missing(err) || errors.Is(err, syscall.ENAMETOOLONG) { // no output has such a name
		return State{}, nil
	} else if err != nil {
		return State{}, fmt.Errorf("reading the stored label of %q: %w", p, err)
	}
	return decode(p, record)
}

func decodeState(p Place, record []byte) (s State, err error) {
	if err = stateFormat().Decode(record, &s); err == nil && !s.valid(p) {
		err = disk.ErrDamaged
	}
	if err != nil {
		return State{}, fmt.Errorf("the stored label of %q, in %s, %w: restore it, or delete it together with the data and build that again",
			p, p.side(stateFile), err)
	}
	if s.Pending != nil {
		s.Pending.Place = p // the folder may have been moved
	}
	return s, nil
}

func (s State) valid(p Place) bool {
	if s.Pending != nil && (!s.Pending.valid() || (s.Pending.Place.File == "") != (p.File == "")) {
		return false
	}
	return s.Generation == "" && s.Pending != nil ||
		disk.IsID(s.Generation) && s.Last.valid() && len(s.Parts) >= s.Last.Writers && slices.Min(s.Parts) >= 0
}

func (s State) store(dir *disk.Dir, p Place) error {
	record, err := stateFormat().Encode(s)
	if err != nil {
		return err
	}
	return dir.Replace(p.side(stateFile), p.side(nextState), record)
}

// Exists reports whether a commit to the place has ever begun.
func (s State) Exists() bool { return s.Generation != "" || s.Pending != nil }

// Settled reports whether the files that s counts are all in place. They are
// during an append, but not while a new generation is being published, nor any commit to subfolders.
func (s State) Settled() bool {
	return s.Pending == nil || s.Generation != "" && !s.Pending.Clear && !s.Pending.IsTree()
}

// SameFiles reports whether no commit between two states has removed a file, or changed a subfolder.
func (s State) SameFiles(later State) bool {
	return s.Generation == later.Generation && (!s.Last.IsTree() || slices.Equal(s.Commits, later.Commits))
}

// Part recognizes the name of a file of this generation.
func (s State) Part(name string) (Part, bool) {
	p, ok := parsePart(name, s.Last.Extension)
	return p, ok && p.Generation == s.Generation
}

// Count returns how many parts a writer has committed.
func (s State) Count(writer int) int {
	if writer >= len(s.Parts) {
		return 0
	}
	return s.Parts[writer]
}

// PartName returns the name of a writer's part, in the folder.
func (s State) PartName(writer, number int) string {
	return s.NameOf(Part{Writer: writer, Number: number, Last: number, Generation: s.Generation})
}

// NameOf undoes [State.Part].
func (s State) NameOf(p Part) string { return p.name(s.Last.Extension) }

// StrangersAmong returns, sorted, those of a folder's names that are visible and not its parts. It uses their memory.
func (s State) StrangersAmong(names []string) []string {
	names = slices.DeleteFunc(names, func(name string) bool {
		_, ours := s.Part(name)
		return ours || Hidden(name)
	})
	slices.Sort(names)
	return names
}

// after returns the state that follows a commit, and where each of its files goes.
func (s State) after(m *manifest) (next State, targets []string) {
	next = s
	if m.Clear || s.Generation == "" {
		next = State{Generation: m.ID, Streamed: m.Stream, Recorded: &connect.History{}}
	}
	next.Recorded = new(next.committed().Append(m.history()))
	next.Layouts = next.layoutsAfter(m)
	next.Label = m.Label
	if !m.Clear {
		next.Label = markings.Combine(s.Label, m.Label)
	}
	next.Commits = append(slices.Clone(s.Commits[max(0, len(s.Commits)+1-rememberedCommits):]), m.ID)
	next.Pending, next.Last = nil, m.Commit
	next.Parts = slices.Concat(next.Parts, make([]int, max(0, m.Writers-len(next.Parts))))
	if m.Partitioned {
		next.Parts = next.Parts[:m.Writers] // any others have no part: see accepts
	}
	for _, f := range m.Files {
		name := m.Place.File
		if name == "" {
			name = next.PartName(f.Writer, next.Parts[f.Writer])
		}
		targets = append(targets, path.Join(m.Place.Folder, name))
		next.Parts[f.Writer]++
	}
	return next, targets
}

// accepts fails if a commit's files cannot be put beside those that will stay.
func (s State) accepts(p Place, c Commit) error {
	switch {
	case s.Last.Leaf && !c.Leaf:
		return fmt.Errorf("%q is a subfolder of the output %q: write to that, or elsewhere", p, p.output(s.Last))
	case c.Clear || s.Generation == "" || slices.Max(s.Parts) == 0:
		return nil
	case c.Extension != s.Last.Extension:
		return fmt.Errorf("%q holds %s files, so %s files cannot be appended: keep the format, or replace the output", p, s.Last.Extension, c.Extension)
	case c.Partitioned != s.Last.Partitioned, c.Partitioned && c.Writers != s.Last.Writers,
		!slices.Equal(c.PartitionBy, s.Last.PartitionBy):
		const cause = "%q has %s, so rows with %s cannot be appended: partition them as it is, or replace or replay the output"
		return fmt.Errorf(cause, p, s.Last.spread(), c.spread())
	}
	return nil
}

// LoadSettled is [Load], after waiting for a running commit that has unsettled the
// place. It fails if that commit was interrupted.
func LoadSettled(ctx context.Context, dir *disk.Dir, p Place) (State, error) {
	orphan := ""
	for tries := 0; ; tries++ {
		s, err := Load(dir, p)
		if err != nil || s.Settled() {
			return s, err
		}
		output := p.output(s.Pending.Commit)
		if s.Pending.ID == orphan {
			return s, fmt.Errorf("a commit to %q was interrupted: run the job that writes it again, which finishes that commit", output)
		}
		running, err := dir.Held(output.side(commitLock))
		if running {
			err = disk.Pause(ctx, tries)
		} else {
			orphan = s.Pending.ID // unless it has just ended
		}
		if err != nil {
			return s, err
		}
	}
}

package dataset

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// MostWriters limits the writers of one output.
const MostWriters = 1 << 16

// Commit says how staged files are to be published.
type Commit struct {
	Clear       bool   `json:"clear,omitempty"`     // they replace what is there; always so for a single file
	Extension   string `json:"extension,omitempty"` // of parts, as in ".csv.gz"
	Writers     int    `json:"writers"`             // 1 for a single file
	Partitioned bool   `json:"partitioned,omitempty"`
	Stream      bool   `json:"stream,omitempty"`
	Final       bool   `json:"final,omitempty"`
	Build       string `json:"build,omitempty"`
}

func (c Commit) valid() bool {
	return c.Writers >= 1 && c.Writers <= MostWriters &&
		(c.Extension == "" || c.Extension[0] == '.' && strings.Trim(c.Extension, ".abcdefghijklmnopqrstuvwxyz") == "")
}

func (c Commit) spread() string {
	if c.Partitioned {
		return fmt.Sprintf("%d partitions", c.Writers)
	}
	return "no declared partitions"
}

// Staged is a finished, durable file in the folder of a [Stage].
type Staged struct {
	Name   string `json:"name"`
	Writer int    `json:"writer"`
}

// manifest is what a token holds.
type manifest struct {
	ID    string         `json:"id"`
	Place Place          `json:"place"`
	Label markings.Label `json:"label"`
	Files []sealedFile   `json:"files"`
	Commit
	// Record is nil in a token of version 1.
	Record *Record `json:"record,omitempty"`
}

type sealedFile struct {
	Staged
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"` // nanoseconds since 1970
}

func tokenFormat() disk.Format { return disk.Format{Kind: "files", Version: 2} }

func (m *manifest) stage() string { return m.Place.side(stagePrefix + m.ID) }

// valid checks all that becomes a path or an index.
func (m *manifest) valid() bool {
	clean := func(name string) bool {
		short, err := Clean(name)
		return err == nil && short == name
	}
	plain := func(name string) bool {
		return clean(name) && name != "." && path.Base(name) == name && !strings.Contains(name, `\`)
	}
	return disk.IsID(m.ID) && m.Commit.valid() && clean(m.Place.Folder) &&
		(m.Place.File == "" || plain(m.Place.File) && m.Clear && len(m.Files) == 1) &&
		!slices.ContainsFunc(m.Files, func(f sealedFile) bool { return !plain(f.Name) || f.Writer < 0 || f.Writer >= m.Writers })
}

package dataset

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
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

	// Extends means that the files are added to an output that is replaced as a rule, and so must stay whole.
	Extends bool `json:"extends,omitempty"`
	// Upsert means that they hold rows of earlier commits too, and may be read with other columns than they have.
	Upsert bool `json:"upsert,omitempty"`
	// PartitionBy are the columns whose values name the subfolders that the files go to. With ReplacePartitions, those are cleared.
	PartitionBy       graph.Schema `json:"partition_by,omitempty"`
	ReplacePartitions bool         `json:"replace_partitions,omitempty"`
	// Expirable means that the output keeps old rows in such subfolders, which its owner may delete.
	Expirable bool `json:"expirable,omitempty"`
	// Leaf means that the place is one of those subfolders, and this its share of the commit.
	Leaf bool `json:"leaf,omitempty"`
}

// IsTree reports whether the place is a folder whose parts lie in subfolders.
func (c Commit) IsTree() bool { return len(c.PartitionBy) > 0 && !c.Leaf }

// Whole reports whether the place holds all the parts that its state counts, and no other file.
func (c Commit) Whole() bool { return (c.Clear || c.Extends) && !c.Expirable }

func (c Commit) valid() bool {
	return c.Writers >= 1 && c.Writers <= MostWriters &&
		(c.Extension == "" || c.Extension[0] == '.' && strings.Trim(c.Extension, ".abcdefghijklmnopqrstuvwxyz") == "")
}

func (c Commit) spread() string {
	if len(c.PartitionBy) > 0 {
		return fmt.Sprintf("subfolders by (%s)", c.PartitionBy)
	}
	if c.Partitioned {
		return fmt.Sprintf("%d partitions", c.Writers)
	}
	return "no declared partitions"
}

// Staged is a finished, durable file in the folder of a [Stage].
type Staged struct {
	Name   string `json:"name"`
	Writer int    `json:"writer"`
	// Leaf is the subfolder that it goes to, if the commit has PartitionBy.
	Leaf string `json:"leaf,omitempty"`
}

// manifest is what a token holds.
type manifest struct {
	ID    string         `json:"id"`
	Place Place          `json:"place"`
	Label markings.Label `json:"label"`
	Files []sealedFile   `json:"files"`
	Commit
	// Emptied are subfolders that are cleared even if they get no file.
	Emptied []string `json:"emptied,omitempty"`
	// Record is nil in a token of version 1.
	Record *Record `json:"record,omitempty"`
}

type sealedFile struct {
	Staged
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"` // nanoseconds since 1970
}

func tokenFormat() disk.Format { return disk.Format{Kind: "files", Version: 2} }

func (m *manifest) stage() string { return m.Place.output(m.Commit).side(stagePrefix + m.ID) }

// valid checks all that becomes a path or an index.
func (m *manifest) valid() bool {
	clean := func(name string) bool {
		short, err := Clean(name)
		return err == nil && short == name
	}
	plain := func(name string) bool {
		return clean(name) && name != "." && path.Base(name) == name && !strings.Contains(name, `\`)
	}
	isLeaf := func(name string) bool {
		return clean(name) && strings.Count(name, "/") == len(m.PartitionBy)-1 && name != "."
	}
	fits := func(f sealedFile) bool {
		return plain(f.Name) && f.Writer >= 0 && f.Writer < m.Writers && (m.IsTree() && isLeaf(f.Leaf) || !m.IsTree() && f.Leaf == "")
	}
	return disk.IsID(m.ID) && m.Commit.valid() && clean(m.Place.Folder) &&
		(m.Place.File == "" || plain(m.Place.File) && m.Clear && len(m.Files) == 1) &&
		!slices.ContainsFunc(m.Files, func(f sealedFile) bool { return !fits(f) }) &&
		!slices.ContainsFunc(m.Emptied, func(name string) bool { return !isLeaf(name) })
}

// Package dataset keeps an output's files: who may write them, what is staged, how
// it is published, and the label that is stored beside them. It knows nothing of
// what the files hold, so they may be staged by any process.
//
// docs/commits.md describes the side files and the order of a commit's steps.
package dataset

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// Place is where an output goes. Its path has no link in it: see [Resolve].
type Place struct {
	Folder string `json:"folder"`
	File   string `json:"file,omitempty"` // "" for a folder of parts
}

// FileAt returns the place of a single file.
func FileAt(name string) Place { return Place{path.Dir(name), path.Base(name)} }

func (p Place) String() string {
	if p.File == "" {
		return p.Folder + "/"
	}
	return path.Join(p.Folder, p.File)
}

// SidePrefix begins the name of each file that is ours, and not data.
const SidePrefix = ".pipeplan."

// The kinds of side file.
const (
	stateFile   = "state"
	nextState   = "new"
	writerLock  = "lock"    // held from Take to Close
	commitLock  = "commit"  // held while the state or the visible files change
	stagePrefix = "staged-" // a folder; its ID follows
	retiredSide = "retired" // a folder of the parts that merged ones stand for, in a subfolder for each time
)

func (p Place) side(kind string) string {
	if p.File != "" {
		kind = p.File + "." + kind
	}
	return path.Join(p.Folder, SidePrefix+kind)
}

// parseSide undoes side, for a name in a folder.
func parseSide(name string) (file, kind string, ok bool) {
	rest, ok := strings.CutPrefix(name, SidePrefix)
	dot := strings.LastIndexByte(rest, '.')
	return rest[:max(dot, 0)], rest[dot+1:], ok
}

// Part identifies a file in a folder of parts.
type Part struct {
	Writer int
	// Number counts the writer's parts, from 0. Last is greater for one that was merged from those in between, and otherwise the same.
	Number, Last int
	Generation   string
}

// Count returns how many of the parts that were committed it stands for.
func (p Part) Count() int { return p.Last - p.Number + 1 }

// Within reports whether p is one of the parts that another was merged from.
func (p Part) Within(merged Part) bool {
	related := p.Writer == merged.Writer && p.Generation == merged.Generation
	return related && p != merged && merged.Number <= p.Number && p.Last <= merged.Last
}

// Compare orders parts by writer and number, and a merged one before those that it stands for.
func (p Part) Compare(other Part) int {
	return cmp.Or(p.Writer-other.Writer, p.Number-other.Number, other.Last-p.Last)
}

func (p Part) name(extension string) string {
	numbers := fmt.Sprintf("%06d", p.Number)
	if p.Last > p.Number {
		numbers += fmt.Sprintf("_%06d", p.Last)
	}
	return fmt.Sprintf("part-%05d-%s-%s%s", p.Writer, numbers, p.Generation, extension)
}

func parsePart(name, extension string) (p Part, ok bool) {
	fields := strings.Split(strings.TrimSuffix(name, extension), "-")
	if len(fields) != 4 || !disk.IsID(fields[3]) {
		return p, false
	}
	first, last, _ := strings.Cut(fields[2], "_")
	p.Writer, _ = strconv.Atoi(fields[1])
	p.Number, _ = strconv.Atoi(first)
	p.Last, _ = strconv.Atoi(cmp.Or(last, first))
	p.Generation = fields[3]
	return p, p.Last >= p.Number && p.name(extension) == name
}

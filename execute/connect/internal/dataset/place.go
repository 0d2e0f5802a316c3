// Package dataset keeps an output's files: who may write them, what is staged, how
// it is published, and the label that is stored beside them. It knows nothing of
// what the files hold, so they may be staged by any process.
//
// docs/commits.md describes the side files and the order of a commit's steps.
package dataset

import (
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

const sidePrefix = ".pipeplan."

// The kinds of side file.
const (
	stateFile   = "state"
	nextState   = "new"
	writerLock  = "lock"    // held from Take to Close
	commitLock  = "commit"  // held while the state or the visible files change
	stagePrefix = "staged-" // a folder; its ID follows
)

func (p Place) side(kind string) string {
	if p.File != "" {
		kind = p.File + "." + kind
	}
	return path.Join(p.Folder, sidePrefix+kind)
}

// parseSide undoes side, for a name in a folder.
func parseSide(name string) (file, kind string, ok bool) {
	rest, ok := strings.CutPrefix(name, sidePrefix)
	dot := strings.LastIndexByte(rest, '.')
	return rest[:max(dot, 0)], rest[dot+1:], ok
}

// Part identifies a file in a folder of parts.
type Part struct {
	Writer     int
	Number     int // counts the writer's parts, from 0
	Generation string
}

func (p Part) name(extension string) string {
	return fmt.Sprintf("part-%05d-%06d-%s%s", p.Writer, p.Number, p.Generation, extension)
}

func parsePart(name, extension string) (p Part, ok bool) {
	fields := strings.Split(strings.TrimSuffix(name, extension), "-")
	if len(fields) != 4 || !disk.IsID(fields[3]) {
		return p, false
	}
	p.Writer, _ = strconv.Atoi(fields[1])
	p.Number, _ = strconv.Atoi(fields[2])
	p.Generation = fields[3]
	return p, p.name(extension) == name
}

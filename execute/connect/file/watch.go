package file

import (
	"io/fs"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// The work of a listing is counted in files that are looked at, each of which takes some 10 µs.
const (
	namesPerFile   = 8 // that are only read from a folder
	filesPerFolder = 4 // to open one, and to read its stored state
	// smallListing is the most work that is done whenever it is asked for.
	smallListing = 128

	// A larger listing is repeated after so long for each file: if its folders have changed, and if they have not.
	busyPause = 100 * time.Microsecond
	idlePause = time.Millisecond
)

// effort is what a listing took.
type effort struct {
	folders      []string // those in which a new name could change it
	names, files int
}

func (e effort) work() int { return e.files + e.names/namesPerFile + len(e.folders)*filesPerFolder }

// watch says when a followed input is to be listed again, so that listing takes a small share of the time at any size.
// A folder's own time shows most new files soon. It does not show a file that is written over, and is not exact on every
// system, so it only ever brings a listing forward. The zero value asks for one.
type watch struct {
	last   effort
	listed time.Time // when the last listing ended, if it succeeded

	stamps  []fs.FileInfo // of last.folders, from before that listing; nil for one that was not there
	stamped time.Time     // when they were last compared
	// steady means that the stamps were the same before the last two listings. Until then, a file
	// may have come just after a listing, and within the tick of the clock that its folder has already.
	steady bool
}

// refresh calls list if it is due.
func (w *watch) refresh(dir *disk.Dir, list func() (effort, error)) error {
	if !w.due(dir) {
		return nil
	}
	var stamps []fs.FileInfo
	if w.last.work() > smallListing {
		stamps = stampsOf(dir, w.last.folders)
	}
	took, err := list()
	if err != nil {
		*w = watch{}
		return err
	}
	steady := slices.Equal(took.folders, w.last.folders) && slices.EqualFunc(stamps, w.stamps, sameStamp)
	now := time.Now()
	*w = watch{last: took, listed: now, stamps: stamps, stamped: now, steady: steady}
	return nil
}

func (w *watch) due(dir *disk.Dir) bool {
	work, waited := w.last.work(), time.Since(w.listed)
	switch {
	case work <= smallListing || waited >= time.Duration(work)*idlePause:
		return true
	case waited < time.Duration(work)*busyPause:
		return false
	case !w.steady:
		return true
	case time.Since(w.stamped) < time.Duration(len(w.stamps))*idlePause:
		return false
	}
	w.stamped = time.Now()
	return !slices.EqualFunc(stampsOf(dir, w.last.folders), w.stamps, sameStamp)
}

func stampsOf(dir *disk.Dir, folders []string) []fs.FileInfo {
	stamps := make([]fs.FileInfo, len(folders))
	for i, folder := range folders {
		info, err := dir.Lstat(folder)
		if err == nil { // If it cannot be seen, the listing says why.
			stamps[i] = info
		}
	}
	return stamps
}

func sameStamp(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return unchanged(a, b)
}

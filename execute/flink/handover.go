package flink

import (
	"errors"
	"path"
	"slices"
	"strconv"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

var errRestarted = errors.New("the cluster restarted the job's tasks, as Flink does to rescale or to recover a JobManager, " +
	"so the job must resume from its last commit")

// handover is the folder through which one source passes to Flink, as the files 0, 1, 2 and so on.
// A stream's task reads them in order, and deletes each to say so.
//
// A task that Flink restarts has lost the rows that it had read, and starts again at file 0. So a stream's
// file 0 is empty, which makes a restart harmless until it is deleted. The host then puts it back, and if it goes again, the
// task has restarted. And a task that deletes a later file while file 0 stays has been running since the first.
//
// This asks nothing of the jar but what the first release's does, and nothing of the REST API, whose counts of restarts are cached.
type handover struct {
	dir    *disk.Dir
	folder string

	sent, read int // files
}

func (h *handover) write(file int, frames []byte) error {
	return h.dir.Replace(path.Join(h.folder, strconv.Itoa(file)), path.Join(h.folder, "next"), frames)
}

// put adds the next file.
func (h *handover) put(frames []byte) error {
	h.sent++
	return h.write(h.sent-1, frames)
}

// backlog returns how many files Flink had yet to read at the last refresh, with those that were put since.
func (h *handover) backlog() int { return h.sent - h.read }

// refresh finds how far Flink has read a stream, and fails if its task has restarted. It lists
// the folder, since an NFS client answers from its cache for up to a minute whether a name exists.
func (h *handover) refresh() error {
	names, err := h.dir.List(h.folder)
	if err != nil {
		return err
	}
	there := func(file int) bool { return slices.Contains(names, strconv.Itoa(file)) }
	started := h.read > 0
	if started && !there(0) {
		return errRestarted
	}
	for h.read < h.sent && !there(h.read) {
		h.read++
	}
	if !started && h.read > 0 {
		return h.write(0, nil)
	}
	return nil
}

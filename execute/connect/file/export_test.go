package file

import (
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// On returns a connector whose file operations pass the root's hook.
func On(root disk.Root) *Connector { return on(root) }

// MostOpen is how many files of an input a stream keeps open.
const MostOpen = datafile.MostOpen

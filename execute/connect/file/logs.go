package file

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// logSearch looks for other systems' tables. Their logs say which files count, and the
// others hold rows that were replaced or never committed.
type logSearch struct {
	dir      *disk.Dir
	searched map[string]bool
	took     *effort
}

// refuse fails if a folder lies in such a table. A hidden one, such as the log itself, is no part of the table around it.
func (s *logSearch) refuse(uri, folder string) error {
	for ; !s.searched[folder]; folder = path.Dir(folder) {
		s.searched[folder] = true
		if log, system := s.logOf(folder); log != "" {
			const cause = "%q takes in files of %s, and its log, %q, says which of them count: read as plain files, they " +
				"would give replaced and uncommitted rows too; have that system export the table to a plain folder"
			return fmt.Errorf(cause, uri, system, log)
		}
		if name := path.Base(folder); dataset.Hidden(name) && !isPartitionFolder(name) {
			break
		}
	}
	return nil
}

// logOf returns the log that governs a folder, and whose it is, or nothing.
func (s *logSearch) logOf(folder string) (log, system string) {
	for _, known := range [...]struct{ name, system string }{
		{"_delta_log", "a Delta table"}, {"_spark_metadata", "a Spark stream's output"}, {".hoodie", "a Hudi table"},
	} {
		s.took.files++
		log = path.Join(folder, known.name)
		if _, err := s.dir.Lstat(log); err == nil {
			return log, known.system
		}
	}
	if path.Base(folder) != "data" {
		return "", ""
	}
	log = path.Join(path.Dir(folder), "metadata")
	names, _ := s.dir.List(log) // If it cannot be listed, it is none.
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ".metadata.json") }) {
		return log, "an Iceberg table"
	}
	return "", ""
}

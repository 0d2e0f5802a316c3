package datafile

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
)

// logSearch looks for tables that have logs. Those say which files count, and the others hold rows that were replaced or never committed.
type logSearch struct {
	tree     Folders
	searched map[string]bool
}

// refuse fails if a folder lies in such a table. A hidden one, such as the log itself, is no part of the table around it.
func (s *logSearch) refuse(uri, folder string) error {
	for ; !s.searched[folder]; folder = path.Dir(folder) {
		s.searched[folder] = true
		log, system, err := s.logOf(folder)
		if err != nil {
			return err
		}
		if log != "" {
			fix := "have that system export the table to a plain folder"
			if path.Base(log) == dataset.DeltaLog {
				fix = `name the table's folder, and set the option format to "delta"`
			}
			const cause = "%q takes in files of %s, and its log, %q, says which of them count: read as plain files, they " +
				"would give replaced and uncommitted rows too; %s"
			return fmt.Errorf(cause, uri, system, log, fix)
		}
		if name := path.Base(folder); dataset.Hidden(name) && !IsPartitionFolder(name) {
			break
		}
	}
	return nil
}

// logOf returns the log that governs a folder, and whose it is, or nothing.
func (s *logSearch) logOf(folder string) (log, system string, err error) {
	for _, known := range [...]struct{ name, system string }{
		{dataset.DeltaLog, "a Delta table"}, {"_spark_metadata", "a Spark stream's output"}, {".hoodie", "a Hudi table"},
	} {
		log = path.Join(folder, known.name)
		if has, err := s.tree.Has(log); has || err != nil {
			return log, known.system, err
		}
	}
	if path.Base(folder) != "data" {
		return "", "", nil
	}
	log = path.Join(path.Dir(folder), "metadata")
	names, err := s.tree.Names(log)
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, ".metadata.json") }) {
		return log, "an Iceberg table", nil
	}
	return "", "", err
}

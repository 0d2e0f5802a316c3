package datafile

import (
	"fmt"
	"strconv"
	"strings"
)

// Partition is one of an input's, whose files are all known.
type Partition struct {
	Name  string
	Files Items
}

// OneEach gives each file a partition of its name.
func (l Items) OneEach() []Partition {
	partitions := make([]Partition, len(l))
	for i, file := range l {
		partitions[i] = Partition{Name: file.Name, Files: l[i : i+1]}
	}
	return partitions
}

// WriterNames returns those of the partitions of an output that has some writers.
func WriterNames(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = "writer-" + strconv.Itoa(i)
	}
	return names
}

// WriterOf undoes [WriterNames].
func WriterOf(partition string) (writer int, ok bool) {
	number, ours := strings.CutPrefix(partition, "writer-")
	writer, err := strconv.Atoi(number)
	return writer, ours && err == nil && writer >= 0
}

// CheckCount fails if an input whose partitions are its files declares another count of them.
func CheckCount(uri string, files, declared int) error {
	if declared > 0 && declared != files {
		return fmt.Errorf("%q has %d files, but %d partitions are declared: each file is one partition", uri, files, declared)
	}
	return nil
}

// ErrFollowedPartitions is the error of such an input that is followed, too.
func ErrFollowedPartitions(uri string) error {
	return fmt.Errorf(`%q cannot both have declared partitions and gain files: drop the option "follow", or the partitions`, uri)
}

// Package unique keeps lists of names free of repeats, and makes up names that are not taken.
package unique

import (
	"fmt"
	"slices"
)

// Names has each that is taken, with the last number that was put after it to make another.
type Names map[string]int

// Fresh takes a name, or one like it.
func (taken Names) Fresh(name string) string {
	free := name
	for taken[free] > 0 {
		taken[name]++
		free = fmt.Sprint(name, "_", taken[name])
	}
	taken[free] = 1
	return free
}

// United returns the names that are in either list, sorted and each once. If b is empty, it returns a as it is.
func United(a, b []string) []string {
	if len(b) == 0 {
		return a
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

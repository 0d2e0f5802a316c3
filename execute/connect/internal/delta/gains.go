package delta

import "slices"

// gains is the files of the rows that some commits have added, and not removed again.
type gains struct {
	files []*added
	// compacted means that some of those rows have been moved to other files.
	compacted bool
}

// apply takes in the next commit. It reports whether that removes older rows, and whether the new ones can no longer be told from the old.
func (g *gains) apply(actions []action) (removesOld, changes bool) {
	adds, removes := dataChanges(actions)
	if g.compacted && len(removes) > 0 { // They may be among those.
		return true, true
	}
	moved := map[string]bool{}
	for _, a := range actions {
		if a.Remove != nil && !a.Remove.DataChange {
			moved[nameOf(a.Remove.Path)] = true
		}
		if a.Info != nil && (*a.Info)["operation"] == "RESTORE" && len(adds) > 0 { // Its rows may have been taken before.
			return true, true
		}
	}
	if len(removes)+len(moved) > 0 {
		g.files = slices.DeleteFunc(g.files, func(file *added) bool {
			name := nameOf(file.Path)
			gone := removes[name]
			delete(removes, name)
			g.compacted = g.compacted || moved[name]
			return gone
		})
	}
	g.files = append(g.files, adds...)
	return len(removes) > 0, len(removes) > 0 && len(adds) > 0
}

// dataChanges returns the files by which a commit adds rows, and the names of those by which it removes some.
func dataChanges(actions []action) (adds []*added, removes map[string]bool) {
	removes = map[string]bool{}
	for _, a := range actions {
		if a.Add != nil && a.Add.DataChange {
			adds = append(adds, a.Add)
		} else if a.Remove != nil && a.Remove.DataChange {
			removes[nameOf(a.Remove.Path)] = true
		}
	}
	return adds, removes
}

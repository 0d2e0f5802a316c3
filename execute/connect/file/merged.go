package file

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// This file is what readers do about the parts that compaction has merged, so that each row is taken once.

// mergeable returns the first of some files, as far as they are parts that follow each other in one writer's
// order and were written alike. A folder that was last replaced has none.
func (l listing) mergeable(files []entry) []entry {
	folder := path.Dir(files[0].real)
	s := l.outputs[folder]
	last, isPart := l.part(files[0])
	layout, recorded := s.Layout(last)
	if !isPart || !recorded || s.Last.Clear {
		return nil
	}
	n := 1
	for ; n < len(files) && path.Dir(files[n].real) == folder; n++ {
		p, isPart := l.part(files[n])
		next, _ := s.Layout(p)
		alike := slices.Equal(next.Schema, layout.Schema) && maps.Equal(next.Options, layout.Options)
		if !isPart || !alike || p.Writer != last.Writer || p.Number != last.Last+1 {
			break
		}
		last = p
	}
	return files[:n]
}

// merged returns the part that some mergeable ones make.
func (l listing) merged(run []entry) dataset.Part {
	p, _ := l.part(run[0])
	last, _ := l.part(run[len(run)-1])
	p.Last = last.Last
	return p
}

func newest(files []entry) time.Time {
	return slices.MaxFunc(files, func(a, b entry) int { return a.info.ModTime().Compare(b.info.ModTime()) }).info.ModTime()
}

func (l listing) isMerged(e entry) bool {
	p, isPart := l.part(e)
	return isPart && p.Count() > 1
}

// dropCovered leaves out the parts that a merged one stands for, and that are not yet retired.
func (l *listing) dropCovered() {
	if !slices.ContainsFunc(l.files, l.isMerged) {
		return
	}
	parts := map[string][]dataset.Part{} // by folder
	for _, e := range l.files {
		if p, isPart := l.part(e); isPart {
			parts[path.Dir(e.real)] = append(parts[path.Dir(e.real)], p)
		}
	}
	dropped := map[string]bool{}
	for folder := range parts {
		_, covered := dataset.Outermost(parts[folder])
		for _, p := range covered {
			dropped[path.Join(folder, l.outputs[folder].NameOf(p))] = true
		}
	}
	l.files = slices.DeleteFunc(l.files, func(e entry) bool { return dropped[e.real] })
}

// partsWithRetired returns all that can be read of a folder. One that is being retired just now may come twice.
func partsWithRetired(dir *disk.Dir, folder string, s dataset.State) ([]dataset.Part, error) {
	names, err := dir.List(folder)
	if err != nil {
		return nil, err
	}
	retired, err := dataset.Retired(dir, folder)
	return s.PartsAmong(append(names, retired...)), err
}

// unmerged is a listing's files, for a reader that has taken some by their names before.
type unmerged struct {
	// files has, in place of each merged part that stands for a taken one, those that it was merged from.
	files []entry
	// gone names the taken ones among those that are no longer kept, and lost the merged parts for which others are not.
	gone, lost []string
}

func (l listing) unmerge(dir *disk.Dir, taken []string) (u unmerged, err error) {
	takenIn := map[string][]string{} // by folder
	for _, name := range taken {
		takenIn[path.Dir(name)] = append(takenIn[path.Dir(name)], path.Base(name))
	}
	for _, e := range l.files {
		if !l.isMerged(e) {
			u.files = append(u.files, e)
			continue
		}
		merged, _ := l.part(e)
		w := unmerger{unmerged: &u, dir: dir, merged: e, state: l.outputs[path.Dir(e.real)]}
		w.taken = slices.DeleteFunc(w.state.PartsAmong(takenIn[path.Dir(e.name)]), outside(merged))
		if len(w.taken) == 0 {
			u.files = append(u.files, e)
			continue
		}
		if w.kept, err = partsWithRetired(dir, path.Dir(e.real), w.state); err != nil {
			return u, err
		}
		if err := w.divide(merged); err != nil {
			return u, err
		}
	}
	return u, nil
}

func outside(merged dataset.Part) func(dataset.Part) bool {
	return func(p dataset.Part) bool { return !p.Within(merged) }
}

// unmerger takes one listed part apart.
type unmerger struct {
	*unmerged
	dir         *disk.Dir
	merged      entry
	state       dataset.State
	taken, kept []dataset.Part
}

// divide adds the parts that a merged one was made of, which may be merged ones too.
func (w unmerger) divide(merged dataset.Part) error {
	pieces, _ := dataset.Outermost(slices.DeleteFunc(slices.Concat(w.taken, w.kept), outside(merged)))
	count := 0
	for _, p := range pieces {
		count += p.Count()
		add := w.add
		if p.Count() > 1 && slices.ContainsFunc(w.taken, func(t dataset.Part) bool { return t.Within(p) }) {
			add = w.divide
		}
		if err := add(p); err != nil {
			return err
		}
	}
	if count < merged.Count() {
		w.lost = append(w.lost, w.merged.name)
	}
	return nil
}

func (w unmerger) add(p dataset.Part) (err error) {
	base := w.state.NameOf(p)
	e := entry{name: path.Join(path.Dir(w.merged.name), base), real: path.Join(path.Dir(w.merged.real), base)}
	e.info, err = dataset.Stat(w.dir, e.real)
	switch {
	case err == nil:
		w.files = append(w.files, e)
	case !disk.Missing(err):
		return err
	case slices.Contains(w.taken, p):
		w.gone = append(w.gone, e.name)
	default:
		w.lost = append(w.lost, w.merged.name)
	}
	return nil
}

// avoidRepeats keeps a stream whose partitions are files from a merged part with rows that it has had.
func (in *input) avoidRepeats() error {
	if !slices.ContainsFunc(in.listing.files, in.listing.isMerged) {
		return nil
	}
	u, err := in.listing.unmerge(in.dir, slices.AppendSeq(slices.Collect(maps.Keys(in.req.Saved)), maps.Keys(in.begun)))
	if err != nil {
		return err
	}
	for _, name := range u.gone {
		at, _ := decodePosition(in.req.Saved[name])
		if _, begun := in.begun[name]; !begun && at.File == 0 {
			u.lost = append(u.lost, name)
		}
	}
	if len(u.lost) > 0 {
		const cause = "%q was compacted too long ago, when the stream had read only some of its rows: replay the job"
		return execute.Permanent(fmt.Errorf(cause, u.lost[0]))
	}
	in.listing.files = u.files
	return nil
}

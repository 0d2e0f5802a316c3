package file

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// This file is what readers do about the parts that compaction has merged, so that each row is taken once.

// mergeable returns the first of some files, as far as they are parts that follow each other in one writer's
// order and were written alike. A folder that was last replaced has none.
func (l listing) mergeable(files []datafile.Entry) []datafile.Entry {
	folder := path.Dir(files[0].Real)
	s := l.outputs[folder]
	last, isPart := l.part(files[0])
	layout, recorded := s.Layout(last)
	if !isPart || !recorded || s.Last.Clear {
		return nil
	}
	n := 1
	for ; n < len(files) && path.Dir(files[n].Real) == folder; n++ {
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
func (l listing) merged(run []datafile.Entry) dataset.Part {
	p, _ := l.part(run[0])
	last, _ := l.part(run[len(run)-1])
	p.Last = last.Last
	return p
}

func newest(files []datafile.Entry) time.Time {
	return slices.MaxFunc(files, func(a, b datafile.Entry) int { return a.Info.ModTime().Compare(b.Info.ModTime()) }).Info.ModTime()
}

func (l listing) isMerged(e datafile.Entry) bool {
	p, isPart := l.part(e)
	return isPart && p.Count() > 1
}

// dropCovered leaves out the parts that a merged one stands for, and that are not yet retired.
func (l *listing) dropCovered() {
	if !slices.ContainsFunc(l.Files, l.isMerged) {
		return
	}
	parts := map[string][]dataset.Part{} // by folder
	for _, e := range l.Files {
		if p, isPart := l.part(e); isPart {
			parts[path.Dir(e.Real)] = append(parts[path.Dir(e.Real)], p)
		}
	}
	dropped := map[string]bool{}
	for folder := range parts {
		_, covered := dataset.Outermost(parts[folder])
		for _, p := range covered {
			dropped[path.Join(folder, l.outputs[folder].NameOf(p))] = true
		}
	}
	l.Files = slices.DeleteFunc(l.Files, func(e datafile.Entry) bool { return dropped[e.Real] })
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
	// files has, in place of each merged part that stands for a taken one, the parts that it was merged from.
	files []datafile.Entry
	// Some of those may have been removed since they were retired. removedTaken names the ones that had
	// been taken. inseparable names the merged parts whose new rows can no longer be told from the old.
	removedTaken, inseparable []string
}

func (l listing) unmerge(dir *disk.Dir, taken []string) (u unmerged, err error) {
	takenIn := map[string][]string{} // by folder
	for _, name := range taken {
		takenIn[path.Dir(name)] = append(takenIn[path.Dir(name)], path.Base(name))
	}
	folders := map[string]*mergedFolder{} // by name
	for _, e := range l.Files {
		if !l.isMerged(e) {
			u.files = append(u.files, e)
			continue
		}
		name := path.Dir(e.Name)
		if folders[name] == nil {
			if folders[name], err = l.mergedFolderOf(dir, e, takenIn[name]); err != nil {
				return u, err
			}
		}
		merged, _ := l.part(e)
		if err := folders[name].add(&u, merged); err != nil {
			return u, err
		}
	}
	return u, nil
}

// mergedFolder is one with merged parts. Its lists are sorted.
type mergedFolder struct {
	dir        *disk.Dir
	name, real string
	state      dataset.State
	taken      []dataset.Part
	known      []dataset.Part // those, and all that can be read
}

func (l listing) mergedFolderOf(dir *disk.Dir, e datafile.Entry, taken []string) (*mergedFolder, error) {
	f := &mergedFolder{dir: dir, name: path.Dir(e.Name), real: path.Dir(e.Real), state: l.outputs[path.Dir(e.Real)]}
	f.taken = f.state.PartsAmong(taken)
	readable, err := partsWithRetired(dir, f.real, f.state)
	f.known = slices.Concat(f.taken, readable)
	slices.SortFunc(f.taken, dataset.Part.Compare)
	slices.SortFunc(f.known, dataset.Part.Compare)
	return f, err
}

// partsWithin returns those of some sorted parts that a merged one stands for.
func partsWithin(sorted []dataset.Part, merged dataset.Part) (parts []dataset.Part) {
	first, _ := slices.BinarySearchFunc(sorted, merged, dataset.Part.Compare)
	for _, p := range sorted[first:] {
		if p.Within(merged) {
			parts = append(parts, p)
		} else if p != merged {
			break
		}
	}
	return parts
}

// add adds a part or, if it stands for a taken one, the parts that it was merged from.
func (f *mergedFolder) add(u *unmerged, p dataset.Part) (err error) {
	base := f.state.NameOf(p)
	e := datafile.Entry{Name: path.Join(f.name, base), Real: path.Join(f.real, base)}
	if len(partsWithin(f.taken, p)) > 0 {
		pieces, _ := dataset.Outermost(partsWithin(f.known, p))
		count := 0
		for i := 0; err == nil && i < len(pieces); i++ {
			count += pieces[i].Count()
			err = f.add(u, pieces[i])
		}
		if count < p.Count() {
			u.inseparable = append(u.inseparable, e.Name)
		}
		return err
	}
	_, isTaken := slices.BinarySearchFunc(f.taken, p, dataset.Part.Compare)
	e.Info, err = dataset.Stat(f.dir, e.Real)
	switch {
	case err == nil:
		u.files = append(u.files, e)
	case !disk.Missing(err):
		return err
	case isTaken:
		u.removedTaken = append(u.removedTaken, e.Name)
	default:
		return dataset.Changed(e.Name)
	}
	return nil
}

// avoidRepeats keeps a stream whose partitions are files from a merged part with rows that it has had.
func (in *input) avoidRepeats() error {
	if !slices.ContainsFunc(in.listing.Files, in.listing.isMerged) {
		return nil
	}
	u, err := in.listing.unmerge(in.dir, slices.AppendSeq(slices.Collect(maps.Keys(in.Req.Saved)), maps.Keys(in.begun)))
	if err != nil {
		return err
	}
	for _, name := range u.removedTaken {
		at, _ := datafile.DecodePosition(in.Req.Saved[name])
		if _, begun := in.begun[name]; !begun && at.File == 0 {
			u.inseparable = append(u.inseparable, name)
		}
	}
	if len(u.inseparable) > 0 {
		const cause = "%q was compacted too long ago, when the stream had read only some of its rows: replay the job"
		return execute.Permanent(fmt.Errorf(cause, u.inseparable[0]))
	}
	in.listing.Files = u.files
	return nil
}

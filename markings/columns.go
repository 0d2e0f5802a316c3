package markings

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// This file finds which labelled columns can affect an output. It asks the operators what they read, as
// pruning does, so a column that is left out here is one that a job of just that output never has.

// stepColumn is a column of one of a job's steps.
type stepColumn struct {
	step int
	name string
}

// needs has, by step, the columns that an output needs of it. A step of which only the rows are needed has none.
type needs map[int]graph.Schema

// needsOf goes upstream from the output at step s of job j, as far as inputs and other outputs.
func (r *Result) needsOf(j, s int, m *meter.Meter) needs {
	steps := r.jobs[j].Steps
	all := needs{}
	wanted := map[int]map[string]bool{s: nil}
	for at := s; len(wanted) > 0 && m.Add(meter.Work, meter.Lookup); at-- {
		names, reached := wanted[at]
		if !reached {
			continue
		}
		delete(wanted, at)
		node := steps[at].Node
		all[at] = logic.Only(r.g.Schema(node), func(name string) bool { return names[name] })
		m.Add(meter.Work, graph.Operators().Cost(r.g, node).Work+meter.Insert)
		for k, p := range steps[at].From {
			if logic.IsOutput(r.g.Node(steps[p].Node).Op) {
				continue // Its label is of all its columns.
			}
			if wanted[p] == nil {
				wanted[p] = map[string]bool{}
			}
			for _, c := range r.reads(node, k, all[at]) {
				wanted[p][c.Name] = true
			}
		}
	}
	return all
}

// reads returns the columns of its k'th parent that a node needs to give some of its own.
func (r *Result) reads(node, k int, gives graph.Schema) graph.Schema {
	parent := r.g.Schema(r.g.Parents(node)[k])
	if r.g.Schema(node) == nil {
		return parent
	}
	return logic.Needs(logic.Of(r.g, node), k, parent, gives)
}

// labelledAbove returns the labelled columns that can affect the output at step s of job j through no other output.
func (w *walk) labelledAbove(j, s int) (found []stepColumn) {
	for step, needed := range w.needsOf(j, s, w.meter) {
		node := w.jobs[j].Steps[step].Node
		if w.columns[node] == nil {
			continue
		}
		for _, c := range slices.Concat(needed, w.choosing(node)) {
			if !w.columns[node][c.Name].IsZero() {
				found = append(found, stepColumn{step: step, name: c.Name})
			}
		}
	}
	w.meter.Add(meter.Bytes, len(found)*entryBytes)
	return sortedColumns(found)
}

func sortedColumns(columns []stepColumn) []stepColumn {
	slices.SortFunc(columns, func(a, b stepColumn) int { return cmp.Or(a.step-b.step, cmp.Compare(a.name, b.name)) })
	return slices.Compact(columns)
}

// choosing returns the columns of an input that decide which rows it gives, whatever else is needed of it.
func (r *Result) choosing(input int) graph.Schema {
	n := r.g.Node(input)
	op := n.Op.(graph.Input)
	if logic.DropsRows(op) {
		return op.Schema
	}
	chosen := map[string]bool{} // by their letters
	for _, name := range r.chosenBy[n.ID] {
		chosen[lettersOf(name)] = true
	}
	if op.Time != nil { // It decides which are late.
		chosen[lettersOf(op.Time.Column)] = true
	}
	var prefixes []string
	for part := range strings.SplitSeq(op.URI, "/") {
		switch key, whole := folderKey(part); {
		case whole:
			chosen[lettersOf(key)] = true
		case key != part:
			prefixes = append(prefixes, lettersOf(key))
		}
	}
	return logic.Only(op.Schema, func(name string) bool {
		letters := lettersOf(name)
		return chosen[letters] || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(letters, prefix) })
	})
}

// folderKey returns the key of the folders named key=value that a part of a URI may pick among, or else as much of
// its start as is known. It returns the part itself, and false, if that picks among none.
func folderKey(part string) (key string, whole bool) {
	end := strings.IndexAny(part, "=*?[%")
	fileEndings := []string{".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".gz", ".zst"}
	switch {
	case end < 0, part == "*", part[end:] == "=*":
		return part, false
	case part[end] != '=' && !strings.Contains(part, "=") && slices.Contains(fileEndings, path.Ext(part)):
		return part, false
	}
	return part[:end], part[end] == '='
}

// labelOf returns that of a column of a step of job j.
func (r *Result) labelOf(j int, c stepColumn) Label {
	return r.columns[r.jobs[j].Steps[c.step].Node][c.name]
}

// carriedBy returns what some labelled columns of job j bring to an output. Like all origins, theirs name no node.
func (w *walk) carriedBy(j int, columns []stepColumn) carried {
	if len(columns) == 0 {
		return carried{}
	}
	h := &w.hasher
	var hashes [][]byte
	for _, c := range columns {
		input := w.g.Logic(w.jobs[j].Steps[c.step].Node)
		h.text = append(append(h.text[:0], 'n'), input[:]...)
		h.names([]string{c.name})
		h.label(w.labelOf(j, c))
		w.meter.Add(meter.Work, meter.Column+len(h.text))
		hash := sha256.Sum256(h.text)
		hashes = append(hashes, hash[:])
		h.labels.add(w.labelOf(j, c))
	}
	slices.SortFunc(hashes, bytes.Compare)
	label := h.labels.take()
	w.meter.Add(meter.Bytes, cost.Label(label).Bytes())
	return carried{label: label, origins: sha256.Sum256(slices.Concat(hashes...))}
}

package markings

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// declare resolves the declared labels, and shares them among inputs whose URIs overlap.
func (w *walk) declare() {
	w.policy.Levels.check(w.faults.In("markings", "levels"))
	for _, id := range diag.Keys(w.policy.Labels) {
		setting := w.faults.In("markings", "labels", id)
		label := w.resolve(w.policy.Labels[id], id, setting)
		if i, ok := setting.Node(w.g, id, "a label"); ok && !label.IsZero() {
			w.own[i], w.declared[i] = label, label
		}
	}
	for _, id := range diag.Keys(w.policy.Columns) {
		w.declareColumns(id, w.policy.Columns[id])
	}
	if len(w.own)+len(w.ownColumns) > 0 {
		w.share()
	}
}

// resolve checks a declared label, and returns it in normal form and with its lower levels.
func (w *walk) resolve(l Label, id string, setting diag.Field) Label {
	w.meter.At(id)
	if !afford(w.meter, l, Label{}) {
		return Label{}
	}
	checkLabel(l, id, "label", setting)
	return w.ladder.complete(l)
}

func (w *walk) declareColumns(id string, labels map[string]Label) {
	setting := w.faults.In("markings", "columns", id)
	i, ok := setting.Node(w.g, id, "a column's label")
	if !ok {
		return
	}
	op, isInput := w.g.Node(i).Op.(graph.Input)
	if !isInput {
		setting.Errorf("bad-label", []string{id}, "label the column of the input that it comes from, or the whole node",
			"%s %q has labels by column, which only an input can have", w.g.Node(i).Op.Name(), id)
		return
	}
	own := map[string]Label{}
	for _, name := range diag.Keys(labels) {
		setting := w.faults.In("markings", "columns", id, name)
		label := w.resolve(labels[name], id, setting)
		switch {
		case !w.meter.Add(meter.Work, len(op.Schema)+len(id)):
			return
		case op.Schema != nil && op.Schema.Index(name) < 0:
			w.meter.Add(meter.Work, cost.Schema(op.Schema)*meter.Lookup)
			setting.Errorf("unknown-column", []string{id}, suggest.Fix(name, "columns", op.Schema.Names()),
				"a label names the column %q, which input %q does not declare", name, id)
		case label.IsZero():
		case op.Schema == nil: // Nothing tells what is done with the column.
			w.own[i] = w.hasher.labels.join(w.own[i], label)
		default:
			own[name] = label
		}
	}
	if len(own) > 0 {
		w.ownColumns[i] = own
	}
}

// share gives each input the labels of those that it overlaps. Inputs with the same twins share one list and one label.
func (w *walk) share() {
	labelled := uri.Index{Meter: w.meter}
	for i := range w.g.Len() {
		if op, isInput := w.g.Node(i).Op.(graph.Input); isInput && op.URI != "" && w.hasOwn(i) {
			labelled.Add(op.URI, i)
		}
	}
	first := map[string]int{} // by a list of twins: the first input that has it
	for i := 0; i < w.g.Len() && !w.meter.Stopped(); i++ {
		op, isInput := w.g.Node(i).Op.(graph.Input)
		w.meter.At(w.g.Node(i).ID)
		var twins []int // A labelled input is among its own.
		if isInput && op.URI != "" {
			twins = labelled.Overlapping(op.URI)
		} else if isInput && w.hasOwn(i) {
			twins = []int{i}
		}
		if len(twins) == 0 {
			continue
		}
		key := w.twinsKey(i, twins)
		if same, ok := first[key]; ok {
			w.twins[i], w.declared[i], w.columns[i] = w.twins[same], w.declared[same], w.columns[same]
		} else {
			first[key] = i
			w.takeFrom(i, twins)
		}
	}
}

func (r *Result) hasOwn(node int) bool { return !r.own[node].IsZero() || r.ownColumns[node] != nil }

// twinsKey is equal for two inputs that have the same labels from the same twins.
func (w *walk) twinsKey(input int, twins []int) string {
	var key []byte
	for _, twin := range twins {
		key = binary.AppendUvarint(key, uint64(twin))
		byColumn := w.ownColumns[twin] != nil && w.meter.Add(meter.Work, len(w.g.Schema(twin))*meter.Lookup) && w.readAlike(input, twin)
		if byColumn {
			key = append(key, 1)
		} else {
			key = append(key, 0)
		}
	}
	return string(key)
}

// readAlike reports whether a name means the same column in two inputs on the same data.
func (r *Result) readAlike(input, twin int) bool {
	a, b := r.g.Node(input).Op.(graph.Input), r.g.Node(twin).Op.(graph.Input)
	return slices.Equal(a.Schema, b.Schema) && maps.Equal(a.Options, b.Options)
}

// takeFrom gives an input the labels of its twins: those of their columns by column if it reads them alike, and otherwise whole.
func (w *walk) takeFrom(input int, twins []int) {
	const twinBytes = 12
	whole := joiner{meter: w.meter}
	byColumn := map[string]Label{}
	for _, twin := range twins {
		whole.add(w.own[twin])
		alike := w.ownColumns[twin] != nil && w.readAlike(input, twin)
		for _, name := range diag.Keys(w.ownColumns[twin]) {
			if label := w.ownColumns[twin][name]; alike {
				byColumn[name] = w.hasher.labels.join(byColumn[name], label)
			} else {
				whole.add(label)
			}
		}
	}
	w.twins[input] = twins
	w.declared[input] = whole.take()
	w.columns[input] = w.withAliases(w.g.Node(input).Op.(graph.Input), byColumn)
	w.meter.Add(meter.Bytes, len(twins)*twinBytes+cost.Label(w.declared[input]).Bytes())
}

// withAliases returns the labels of some columns, and of the others that may hold their values. It is nil if there are none.
func (w *walk) withAliases(op graph.Input, labels map[string]Label) map[string]Label {
	if len(labels) == 0 {
		return nil
	}
	var labelled []spelling
	for _, name := range diag.Keys(labels) {
		labelled = append(labelled, spell(op, name))
	}
	all := map[string]Label{}
	for _, c := range op.Schema {
		if !w.meter.Add(meter.Work, len(c.Name)*meter.Lookup+2*len(labelled)) {
			break
		}
		own := spell(op, c.Name)
		for _, other := range labelled {
			if own.overlaps(other) {
				w.hasher.labels.add(labels[other.name])
			}
		}
		if label := w.hasher.labels.take(); !label.IsZero() {
			all[c.Name] = label
			w.meter.Add(meter.Bytes, len(c.Name)+cost.Label(label).Bytes())
		}
	}
	return all
}

// spelling is a column's name in the forms by which the formats may find it.
type spelling struct {
	name    string
	letters string // and digits, in lower case, by which a header is matched
	path    string // into nested objects, with a dot at its end
	isFile  bool   // it holds the path of the file, whose folders may give any other column
}

func spell(op graph.Input, name string) spelling {
	file, named := op.Options["file_column"]
	return spelling{name: name, letters: lettersOf(name), path: strings.ToLower(name) + ".", isFile: named && file == name}
}

func lettersOf(name string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name)
}

// overlaps reports whether one of two columns of an input may hold values of the other.
func (s spelling) overlaps(other spelling) bool {
	nested := strings.HasPrefix(s.path, other.path) || strings.HasPrefix(other.path, s.path)
	return nested || s.letters == other.letters || s.isFile || other.isFile
}

// Package labels is the oracle for markings. It follows the definitions word for
// word, carries each marking with its origin, and shares no logic with package markings.
package labels

import (
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// Model holds the labels of a pipeline.
type Model struct {
	// Declared is by node. An input has those of the inputs that it overlaps.
	Declared map[string]Set
	// Columns has the marks of an input's columns, by the input.
	Columns map[string]Set
	// Job is by the job's name.
	Job map[string]Set
	// Flow and Label are by output.
	Flow, Label map[string]Set
	// Holding lists the removals that hold, by output.
	Holding map[string][]markings.Removal

	g      *graph.Graph
	owner  map[string]string
	policy markings.Policy
	seals  map[string]string
	given  map[[2]string]Set // by job and node
}

// Jobs returns the name of each output's job.
func Jobs(g *graph.Graph, mode graph.Mode, groups map[string][]string) map[string]string {
	owner := map[string]string{}
	for i := range g.Len() {
		if n := g.Node(i); logic.IsOutput(n.Op) && mode == graph.Stream {
			owner[n.ID] = "default"
		} else if logic.IsOutput(n.Op) {
			owner[n.ID] = n.ID
		}
	}
	for name, outputs := range groups {
		for _, id := range outputs {
			owner[id] = name
		}
	}
	return owner
}

// Compute labels a bound graph whose jobs, by output, have no cycle. The seals are
// the outputs' present ones.
func Compute(g *graph.Graph, owner map[string]string, policy markings.Policy, seals map[string]string) *Model {
	m := &Model{
		Declared: map[string]Set{}, Columns: map[string]Set{}, Job: map[string]Set{}, Flow: map[string]Set{}, Label: map[string]Set{},
		Holding: map[string][]markings.Removal{},
		g:       g, owner: owner, policy: policy, seals: seals, given: map[[2]string]Set{},
	}
	for i := range g.Len() {
		n := g.Node(i)
		m.Declared[n.ID] = Set{}
		for id, label := range policy.Labels {
			if id == n.ID || overlap(n.Op, m.node(id).Op) {
				for _, part := range m.parts(label) {
					m.Declared[n.ID][Mark{Part: part, Origin: n.ID, DeclaredOn: id}] = true
				}
			}
		}
		m.declareColumns(n)
	}
	for _, id := range slices.Sorted(maps.Keys(owner)) {
		m.label(id)
	}
	return m
}

func (m *Model) node(id string) graph.Node {
	i, _ := m.g.Index(id)
	return m.g.Node(i)
}

func overlap(a, b graph.Op) bool {
	x, _ := a.(graph.Input)
	y, _ := b.(graph.Input)
	var index uri.Index
	if x.URI == "" || y.URI == "" {
		return false
	}
	index.Add(x.URI, 0)
	return len(index.Overlapping(y.URI)) > 0
}

func (m *Model) foreign(job, id string) bool { return m.owner[id] != "" && m.owner[id] != job }

// Reads returns the IDs of the nodes that a job reads from.
func (m *Model) Reads(job string) map[string]bool {
	read := map[string]bool{}
	for i := m.g.Len() - 1; i >= 0; i-- {
		if n := m.g.Node(i); m.owner[n.ID] == job || read[n.ID] && !m.foreign(job, n.ID) {
			for _, parent := range n.From {
				read[parent] = true
			}
		}
	}
	return read
}

func (m *Model) job(name string) Set {
	if m.Job[name] == nil {
		all := Set{}
		for id := range m.Reads(name) {
			held := m.Declared[id]
			if m.foreign(name, id) {
				held = m.label(id)
			}
			for mark := range held {
				mark.Shared = true
				all[mark] = true
			}
		}
		for output, job := range m.owner {
			for mark := range m.byColumn(output) {
				if job == name {
					mark.Shared = true
					all[mark] = true
				}
			}
		}
		m.Job[name] = all
	}
	return m.Job[name]
}

// gives returns what a node passes to its readers in a job.
func (m *Model) gives(job, id string) Set {
	key := [2]string{job, id}
	switch {
	case m.given[key] != nil:
	case m.foreign(job, id):
		m.given[key] = m.label(id)
	case m.owner[id] == job:
		m.given[key] = union(m.Declared[id], m.less(m.flow(id), id, markings.Data))
	default:
		all := m.Declared[id]
		for _, parent := range m.node(id).From {
			all = union(all, m.gives(job, parent))
		}
		m.given[key] = all
	}
	return m.given[key]
}

func (m *Model) flow(output string) Set {
	if m.Flow[output] == nil {
		m.Flow[output] = union(m.gives(m.owner[output], m.node(output).From[0]), m.byColumn(output))
		for _, r := range m.policy.Removals {
			if r.Output == output && m.holds(r) {
				m.Holding[output] = append(m.Holding[output], r)
			}
		}
		m.keepLevels(output)
	}
	return m.Flow[output]
}

func (m *Model) holds(r markings.Removal) bool {
	if r.Scope == markings.Group {
		return !slices.ContainsFunc(Parts(m.Flow[r.Output].Label()), func(p Part) bool { return p.LiftedBy(r) })
	}
	if r.Approval.By == "" || !strings.EqualFold(r.Approval.Seal, m.seals[r.Output]) {
		return false
	}
	r.Approval.Seal = m.seals[r.Output]
	return m.policy.Authorizer == nil || m.policy.Authorizer(r) == nil
}

// less applies an output's removals of some scopes.
func (m *Model) less(s Set, output string, scopes ...markings.Scope) Set {
	s = maps.Clone(s)
	for _, r := range m.Holding[output] {
		maps.DeleteFunc(s, func(mark Mark, _ bool) bool { return slices.Contains(scopes, r.Scope) && mark.LiftedBy(r) })
	}
	return s
}

func (m *Model) label(output string) Set {
	if m.Label[output] == nil {
		carried := union(m.flow(output), m.job(m.owner[output]))
		m.Label[output] = union(m.Declared[output], m.less(carried, output, markings.Data, markings.Group))
	}
	return m.Label[output]
}

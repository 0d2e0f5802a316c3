package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/rgb"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
	"github.com/pipeplan/pipeplan/profiles"
)

// Assign returns the spec with an output in a group, or in the job of that name. If there is none, it makes the group,
// on the profile that the output had. A group that is left empty goes, with its profile and its colour.
//
// Like every edit, it changes nothing that s refers to, and works on a spec that does not compile yet. It refuses to
// break one that can be cut into jobs. To see what an edit does, give [Diff] the plans of both specs.
func (s Spec) Assign(output, group string) (Spec, error) {
	return s.edit(func(e *editor) {
		if group == "" {
			e.faults.Errorf("bad-group", []string{output}, "name it, or ungroup the output",
				"output %q cannot join a group with no name", output)
		} else if e.isOutput(output) {
			e.assign(output, group)
		}
	})
}

// Ungroup returns the spec with an output in no group: in a batch it is then a job of its own, and in a stream it is in the default job.
func (s Spec) Ungroup(output string) (Spec, error) {
	return s.edit(func(e *editor) {
		switch {
		case !e.isOutput(output) || e.groupOf(output) == "":
		case e.Mode == graph.Stream && hasKey(e.Groups, grouping.DefaultJob):
			e.assign(output, grouping.DefaultJob)
		default:
			e.leave(output)
			if e.Mode != graph.Stream {
				e.freeName(output)
			}
		}
	})
}

// SetProfile returns the spec with a profile chosen for a group, or for any other job by its name. With "", it has the default.
func (s Spec) SetProfile(job, profile string) (Spec, error) {
	return s.edit(func(e *editor) {
		setOrDelete(e.Profiles.Groups, job, profile)
		if profile == "" {
			return
		}
		var jobs []grouping.Job
		for name := range e.jobs() {
			jobs = append(jobs, grouping.Job{Name: name})
		}
		_, err := profiles.Assign(jobs, profiles.Settings{Groups: map[string]string{job: profile}, Define: e.Profiles.Define})
		e.faults.AddAll(err)
	})
}

// SetColor returns the spec with a group's colour chosen, as "#rrggbb". With "", the planner picks one.
func (s Spec) SetColor(group, color string) (Spec, error) {
	return s.edit(func(e *editor) {
		setOrDelete(e.Colors, group, color)
		if color != "" && (!hasKey(e.Groups, group) || !rgb.Valid(strings.ToLower(color))) {
			e.faults.Errorf("bad-group", nil, `name a group, and write its colour as "#rrggbb"`,
				"%q cannot have the colour %q", group, color)
		}
	})
}

func setOrDelete(m map[string]string, key, value string) {
	if value == "" {
		delete(m, key)
	} else {
		m[key] = value
	}
}

// editor is a spec that is being edited. Its maps are its own, and their values are replaced and never changed.
type editor struct {
	Spec
	faults diag.List
}

func (s Spec) edit(change func(*editor)) (Spec, error) {
	e := &editor{Spec: s}
	if !e.faults.Given(s.Graph) {
		return Spec{}, e.faults.Err()
	}
	e.Groups, e.Colors, e.Profiles.Groups = cloneMap(s.Groups), cloneMap(s.Colors), cloneMap(s.Profiles.Groups)
	change(e)
	if err := e.faults.Err(); err != nil {
		return Spec{}, err
	}
	if err := e.checkJobs(); err != nil && s.checkJobs() == nil {
		return Spec{}, err
	}
	return e.Spec, nil
}

// checkJobs says why the spec cannot be cut into jobs. One with no output yet has nothing to cut.
func (s Spec) checkJobs() error {
	if len(s.jobs()) == 0 {
		return nil
	}
	g := graph.Operators().Metered(s.Graph, newMeter(context.Background(), s.Limits))
	_, err := grouping.Cut(g, s.grouping())
	return err
}

func (e *editor) isOutput(id string) bool {
	_, ok := e.faults.In().Output(e.Graph, id, "the edit")
	return ok
}

// groupOf returns "" for an output that is in none.
func (s Spec) groupOf(output string) string {
	for _, name := range diag.Keys(s.Groups) {
		if slices.Contains(s.Groups[name], output) {
			return name
		}
	}
	return ""
}

// defaultJob returns the name of the job that an output has if it is in no group.
func (s Spec) defaultJob(output string) string {
	if s.Mode == graph.Stream {
		return grouping.DefaultJob
	}
	return output
}

func (s Spec) jobOf(output string) string { return cmp.Or(s.groupOf(output), s.defaultJob(output)) }

// jobs returns the outputs of each job, by its name.
func (s Spec) jobs() map[string][]string {
	jobs, grouped := cloneMap(s.Groups), map[string]bool{}
	for _, outputs := range s.Groups {
		for _, id := range outputs {
			grouped[id] = true
		}
	}
	for i := range s.Graph.Len() {
		if n := s.Graph.Node(i); logic.IsOutput(n.Op) && !grouped[n.ID] {
			name := s.defaultJob(n.ID)
			jobs[name] = append(slices.Clip(jobs[name]), n.ID)
		}
	}
	return jobs
}

func (e *editor) assign(output, group string) {
	if e.groupOf(output) == group {
		return
	}
	members, exists := e.jobs()[group]
	profile := e.Profiles.Groups[e.jobOf(output)]
	if slices.Contains(members, output) { // Its own job becomes a group.
		e.Groups[group] = members
		return
	}
	e.leave(output)
	switch {
	case !exists:
		e.Groups[group] = []string{output}
		setOrDelete(e.Profiles.Groups, group, profile)
	case e.Mode != graph.Stream || hasKey(e.Groups, group):
		e.Groups[group] = append(slices.Clip(members), output)
	}
}

// leave takes an output out of its job, and drops the settings of a job that is left with none.
func (e *editor) leave(output string) {
	job := e.jobOf(output)
	others := slices.DeleteFunc(slices.Clone(e.jobs()[job]), func(id string) bool { return id == output })
	if hasKey(e.Groups, job) {
		e.Groups[job] = others
	}
	if len(others) == 0 {
		e.moveJob(job, "")
	}
}

// freeName gives another name to the group, if any, that has the one which an ungrouped output's job needs.
func (e *editor) freeName(output string) {
	if !hasKey(e.Groups, output) {
		return
	}
	taken := unique.Names{}
	for name := range e.jobs() {
		taken[name] = 1
	}
	e.moveJob(output, taken.Fresh(output))
}

// moveJob gives all settings that are by a job's name to another name. With "", it deletes them. The maps must be the spec's own.
func (s *Spec) moveJob(name, to string) {
	moveEntry(s.Groups, name, to)
	moveEntry(s.Colors, name, to)
	moveEntry(s.Profiles.Groups, name, to)
}

// moveEntry gives an entry, if there is one, another key. With "", it deletes it.
func moveEntry[V any](m map[string]V, from, to string) {
	value, found := m[from]
	delete(m, from)
	if found && to != "" {
		m[to] = value
	}
}

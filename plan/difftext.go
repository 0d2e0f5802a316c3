package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// String returns the changes as text that is safe to print, with the totals last.
func (c *Changes) String() string {
	var out page
	var added, removed, widened, voided int
	lost := map[string]bool{} // by job
	for _, o := range c.Outputs {
		switch {
		case o.ID.Old == "":
			added++
			out.line("+ output %s, in job %s (%s)", o.ID.New, o.Job.New, o.Narrowed)
			o.describeGranted(&out)
		case o.ID.New == "":
			removed++
			out.line("- output %s; what it has stored stays", o.ID.Old)
		default:
			o.describe(&out)
		}
		voided += len(o.Voided)
		if o.MustReplay != "" {
			lost[o.Job.New] = true
		}
		if o.widens() {
			widened++
		}
		out.line("")
	}
	inputs := map[string]bool{}
	for _, in := range c.Inputs {
		out.line("~ input %s", in.ID)
		what := "its data"
		if in.Column != "" {
			what = fmt.Sprintf("its column %q", in.Column)
		}
		out.entry("access", "WIDENS: %s was marked %s, and is now read without that", what, in.Widened)
		inputs[in.ID] = true
		out.line("")
	}
	for _, s := range c.Streams {
		s.describe(&out)
		if len(s.Replay) > 0 {
			lost[s.Job] = true
		}
		out.line("")
	}
	if r := c.Reserved; r.differs() {
		out.line("Reserved compute goes from %s to %s.", r.Old, r.New)
	} else if len(c.Outputs)+len(c.Inputs)+len(c.Streams) == 0 {
		return "No changes.\n"
	}
	widensOn := phrase.Count(widened, "output")
	if len(c.Inputs) > 0 {
		widensOn += " and " + phrase.Count(len(inputs), "input")
	}
	out.line("Total: %d added, %d changed, %d removed. Access widens on %s, %s voided, and state is lost in %s.", added,
		len(c.Outputs)-added-removed, removed, widensOn, phrase.Count(voided, "removal"), phrase.Count(len(lost), "job"))
	return out.String()
}

// String returns text such as "2 clusters (parallelism 6, 12 GiB)".
func (c Compute) String() string {
	return fmt.Sprintf("%s (parallelism %d, %s)", phrase.Count(c.Clusters, "cluster"), c.Parallelism, phrase.Bytes(int64(c.Memory)))
}

func (o OutputChange) describe(out *page) {
	out.line("~ output %s", o.ID.New)
	for i, change := range []Change[string]{o.ID, o.URI, o.Job, o.Profile} {
		if change.differs() {
			out.entry([]string{"ID", "URI", "job", "profile"}[i], "%s -> %s", cmp.Or(change.Old, "none"), cmp.Or(change.New, "none"))
		}
	}
	if old, next := o.Compute.Old, o.Compute.New; o.Compute.differs() {
		out.entry("compute", "up to %s in %s -> %s in %s", phrase.Count(old.Parallelism, "shard"), phrase.Bytes(int64(old.Memory)),
			phrase.Count(next.Parallelism, "shard"), phrase.Bytes(int64(next.Memory)))
	}
	for _, setting := range o.Settings {
		out.entry("setting", "%s", setting)
	}
	if o.Logic {
		out.entry("logic", "its own steps have changed")
	}
	if len(o.Through) > 0 {
		out.entry("logic", "it reads %s, whose rows may change", phrase.List(o.Through, 6))
	}
	if o.FullBuild != "" {
		out.entry("build", "the next one is in full, since %s", o.FullBuild)
	}
	if o.MustReplay != "" {
		out.entry("build", "it fails until job %s is replayed, since %s", o.Job.New, o.MustReplay)
	}
	describeSchemas(out, o.OldSchema, o.NewSchema)
	if len(o.Retyped) > 0 {
		out.entry("warning", "its stored rows keep the old type of %s, and a reader fails on a value that the new type cannot hold",
			phrase.List(o.Retyped, 6))
	}
	if !o.Narrowed.IsZero() {
		out.entry("access", "narrows: readers now need %s", o.Narrowed)
	}
	if !o.Widened.IsZero() {
		out.entry("access", "WIDENS: readers no longer need %s", o.Widened)
	}
	for _, v := range o.Voided {
		out.entry("voided", "the %s removal of %s: %s", v.Removal.Scope, v.Removal.Marking+v.Removal.Organization, v.Reason)
	}
	o.describeGranted(out)
}

func (o OutputChange) describeGranted(out *page) {
	for _, v := range o.Granted {
		r := v.Removal
		out.entry("access", "WIDENS: the %s removal of %s newly holds: %s", r.Scope, r.Marking+r.Organization, v.Reason)
	}
}

func describeSchemas(out *page, old, next graph.Schema) {
	before := out.Len()
	oldTypes, nextTypes := logic.Types(old), logic.Types(next)
	for _, c := range old {
		if t, kept := nextTypes[c.Name]; !kept {
			out.entry("schema", "- %s %s", c.Name, c.Type)
		} else if t != c.Type {
			out.entry("schema", "~ %s %s -> %s", c.Name, c.Type, t)
		}
	}
	for _, c := range next {
		if !hasKey(oldTypes, c.Name) {
			out.entry("schema", "+ %s %s", c.Name, c.Type)
		}
	}
	if out.Len() == before && !slices.Equal(old, next) {
		out.entry("schema", "its columns are in another order")
	}
}

func (s StreamChange) describe(out *page) {
	out.line("~ stream job %s", s.Job)
	for _, c := range s.State {
		state := cmp.Or(c.Next, c.Saved)
		what := map[StateKind]string{SourceState: "the position in", StepState: "the state of", OutputState: "the output"}[state.Kind]
		out.entry(string(c.Fate), "%s %s: %s", what, state.Nodes[0], c.Reason)
	}
	switch {
	case slices.ContainsFunc(s.State, func(c StateChange) bool { return c.MustReplay }):
		out.entry("choose", "a replay of the nodes and the merge, with a new round: a reset will not do")
	case len(s.ReadOnce) > 0:
		out.entry("choose", "a reset: a replay cannot recover the rows of %s, which cannot be rewound", phrase.List(s.ReadOnce, 6))
	case len(s.Replay) > 0:
		out.entry("choose", "a reset, or a replay of %s, which the sources allow", phrase.List(s.Replay, 6))
	}
}

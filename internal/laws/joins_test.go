package laws

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

// joiner generates what rewriting lives on, and plantest seldom gives: many joins, with filters, renamings and
// aggregates between and after them. Its columns are int64s, and now and then a float or a text.
type joiner struct {
	t      *rapid.T
	b      graph.Builder
	count  int
	tables []table
}

type table struct {
	id      string
	columns graph.Schema
	joins   int
}

func joinsAndFilters(t *rapid.T) plan.Spec {
	j := &joiner{t: t}
	last := j.input()
	for range 2 + draw.Below(t, 9) {
		last = draw.From(t, j.join, j.join, j.join, j.join, j.join, j.filter, j.filter, j.filter, j.selection, j.selection, j.aggregate, j.union, j.sort)(last)
	}
	for range draw.Below(t, 3) {
		last = j.filter(last)
	}
	outputs := []string{j.b.Add("x", graph.Output{URI: "memory://x"}, last.id)}
	if draw.OneIn(t, 4) {
		outputs = append(outputs, j.b.Add("y", graph.Output{URI: "memory://y"}, j.filter(draw.From(t, j.tables...)).id))
	}
	spec := plan.Spec{Graph: j.build(), Groups: map[string][]string{"all": outputs}}
	spec.Profiles = profiles.Settings{Default: "p", Define: map[string]profiles.Profile{"p": {Parallelism: 1 + draw.Below(t, 3), Memory: profiles.GiB}}}
	if draw.OneIn(t, 6) {
		spec.Checkpoints = map[string]checkpoint.Storage{draw.From(t, j.tables...).id: draw.From(t, checkpoint.Never, checkpoint.Memory)}
	}
	return spec
}

func (j *joiner) build() *graph.Graph {
	g, err := j.b.Build()
	must(j.t, err)
	return g
}

func (j *joiner) fresh(stem string) string {
	j.count++
	return fmt.Sprint(stem, j.count)
}

func (j *joiner) add(op graph.Op, from ...table) table {
	n, added := graph.Node{ID: j.fresh(op.Name()), Op: op}, table{}
	for _, parent := range from {
		n.From, added.joins = append(n.From, parent.id), added.joins+parent.joins
	}
	if draw.OneIn(j.t, 8) {
		n.Estimate.Rows = draw.From[int64](j.t, 1, 1e3, 1e9)
	}
	added.id = j.b.AddNode(n)
	g := j.build()
	i, _ := g.Index(added.id)
	added.columns = g.Schema(i)
	j.tables = append(j.tables, added)
	return added
}

// input gives every table a column k, so that names clash.
func (j *joiner) input() table {
	schema := graph.Schema{{Name: "k", Type: graph.Int64()}, {Name: j.fresh("a"), Type: graph.Int64()}}
	schema = append(schema, graph.Column{Name: j.fresh("b"), Type: draw.From(j.t, graph.Int64(), graph.String(), graph.Float64())})
	return j.add(graph.Input{URI: "memory://" + j.fresh("in"), Schema: schema})
}

func (j *joiner) join(l table) table {
	const mostJoins = 5
	r := draw.From(j.t, j.tables...)
	if !draw.OneIn(j.t, 3) || l.joins+r.joins >= mostJoins {
		r = j.input()
	}
	if draw.OneIn(j.t, 4) {
		l, r = r, l
	}
	const inner = graph.InnerJoin
	op := graph.Join{Type: draw.From(j.t, inner, inner, inner, inner, inner, graph.LeftJoin, graph.LeftJoin, graph.FullJoin, graph.SemiJoin, graph.AntiJoin)}
	var keys []string
	for _, key := range draw.Some(j.t, draw.From(j.t, 1, 1, 1, 2), l.columns) {
		partners := slices.DeleteFunc(slices.Clone(r.columns), func(c graph.Column) bool { return c.Type != key.Type })
		if len(partners) > 0 {
			keys = append(keys, draw.From(j.t, partners...).Name)
			op.On = append(op.On, [2]string{key.Name, keys[len(keys)-1]})
		}
	}
	if op.On == nil || l.joins+r.joins >= mostJoins {
		return j.filter(l)
	}
	var items []string
	renames := false
	for _, c := range r.columns {
		if l.columns.Index(c.Name) >= 0 && !slices.Contains(keys, c.Name) {
			c.Name, renames = c.Name+" AS "+j.fresh("c"), true
		}
		items = append(items, c.Name)
	}
	if renames {
		r = j.add(graph.Select{Columns: items}, r)
	}
	l.joins++
	return j.add(op, l, r)
}

// condition keeps most rows. About one test in six can fail.
func (j *joiner) condition(over table, depth int) string {
	if depth > 0 && draw.OneIn(j.t, 2) {
		form := draw.From(j.t, "(%s AND %s)", "(%s OR %s)", "(%s OR %s)", "NOT (NOT %s OR NOT %s)", "(%[1]s AND %[2]s OR %[1]s AND NOT %[2]s)")
		return fmt.Sprintf(form, j.condition(over, depth-1), j.condition(over, depth-1))
	}
	c := draw.From(j.t, over.columns...)
	forms := []string{"? IS NOT NULL", "? <> 1", "? <= 2", "? > 0", "(? IS NULL OR ? >= 1)", "coalesce(?, 1) >= 1", "? IN (0, 1, 2)", "? IS NULL",
		"CAST(? AS string) <> '0'", "6 / ? > 1", "(? = 0 OR 6 % ? = 0)"}
	if c.Type == graph.String() {
		forms = []string{"? <> 'a'", "? LIKE '%a%'", "? >= 'a'", "length(?) < 3", "coalesce(?, '') < 'b'", "CAST(? AS int64) > 0"}
	}
	if other := draw.From(j.t, over.columns...); other.Type == c.Type {
		forms = append(forms, "? <= "+other.Name, "? <> "+other.Name)
	}
	return strings.ReplaceAll(draw.From(j.t, forms...), "?", c.Name)
}

func (j *joiner) filter(in table) table { return j.add(graph.Filter{Where: j.condition(in, 2)}, in) }

func (j *joiner) selection(in table) table {
	c := draw.From(j.t, draw.From(j.t, in.columns...), in.columns[len(in.columns)-1])
	forms := []string{"?", "?", "coalesce(?, ?)", "CASE WHEN ? IS NULL THEN 1.5 ELSE 2.5 END", "1"}
	if c.Type != graph.String() {
		forms = append(forms, "? % 2", "coalesce(?, 0)", "6 % ?", "6 % coalesce(?, 0)", "6 % (? - 1)")
	}
	name := draw.From(j.t, j.fresh("c"), j.fresh("c"), draw.From(j.t, in.columns...).Name)
	return j.add(graph.Select{Columns: []string{"*", strings.ReplaceAll(draw.From(j.t, forms...), "?", c.Name) + " AS " + name}}, in)
}

func (j *joiner) aggregate(in table) table {
	c := draw.From(j.t, in.columns...).Name
	return j.add(graph.Aggregate{
		By:      draw.Some(j.t, draw.Below(j.t, 3), in.columns.Names()),
		Columns: []string{draw.From(j.t, "count(*)", "count(DISTINCT "+c+")", "min("+c+")") + " AS " + j.fresh("n")},
	}, in)
}

func (j *joiner) union(in table) table {
	joins := in.joins
	both := j.add(graph.Union{}, in, j.filter(in))
	both.joins = joins + 1
	return both
}

func (j *joiner) sort(in table) table {
	names := in.columns.Names()
	return j.add(graph.Sort{Order: draw.Some(j.t, 1, names), Limit: draw.From(j.t, 0, 2, 8), Per: draw.Some(j.t, draw.Below(j.t, 2), names)}, in)
}

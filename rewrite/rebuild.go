package rewrite

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// rebuilder makes the nodes of a region's new order.
type rebuilder struct {
	*region
	name   []string // by column. Two share one only if they are of one class, so that a join drops one of them.
	taken  unique.Names
	unused []merge
	placed map[int]bool // by filter
}

// branch is the node of a tree, with the names that its columns of each class have. There are several
// only if one leaf has them and no join has yet made them equal.
type branch struct {
	*node
	members map[int][]string
}

// rebuild makes root a select that gives its declared columns from the joins of a tree.
func (g *region) rebuild(root *node, columns scope, t *tree) {
	b := &rebuilder{region: g, unused: slices.Clone(g.merges), placed: map[int]bool{}, taken: unique.Names{}}
	b.chooseNames()
	top := b.branch(t)
	holders := map[string]string{} // by declared name
	for name, is := range columns {
		if is.computed == nil {
			holders[name] = top.members[g.classOf(is.column)][0]
		}
	}
	var dissolved []string
	for _, n := range g.selects {
		items, schema := []string{"*"}, slices.Clone(top.columns)
		for _, c := range root.columns {
			if is := columns[c.Name]; is.by == n {
				holders[c.Name] = b.taken.Fresh(c.Name)
				items = append(items, expr.Item{Expr: b.write(*is.computed, top), Name: holders[c.Name]}.String())
				schema = append(schema, graph.Column{Name: holders[c.Name], Type: c.Type})
			}
		}
		if len(items) == 1 {
			dissolved = append(dissolved, n.names()...)
			continue
		}
		top.node = b.moved(n, graph.Select{Columns: items}, schema, top.node) // It keeps its ID, for the sake of its errors.
		b.estimate(top.node)
	}
	g.restore(root, top.node, dissolved, func(column string) string { return holders[column] })
}

// restore makes root a select of its own columns from the node that now does its work. Holder gives the name of each there.
func (r *rewriter) restore(root, top *node, dissolved []string, holder func(column string) string) {
	declared := *root
	var items []string
	for _, c := range declared.columns {
		items = append(items, expr.Item{Expr: expr.Reference(holder(c.Name)), Name: c.Name}.String())
	}
	work := slices.Concat(declared.declared(), dissolved)
	*root = *r.added(declared.ID+".columns", work, graph.Select{Columns: items}, declared.columns, top)
	root.Merged, root.readers = declared.Merged, declared.readers
	root.rows, root.needed, root.avoidable = top.rows, declared.needed, declared.avoidable
	if declared.stated() > 0 {
		root.rows = declared.rows
	}
}

func (b *rebuilder) chooseNames() {
	taken, classes := b.taken, map[string]int{}
	for _, c := range b.columns {
		taken[c.Name] = 1
	}
	for column, c := range b.columns {
		name := c.Name
		if class, used := classes[name]; used && class != b.classOf(column) {
			name = taken.Fresh(name)
		}
		classes[name] = b.classOf(column)
		b.name = append(b.name, name)
	}
}

func (b *rebuilder) branch(t *tree) (made branch) {
	if t.sides[left] == nil {
		made = b.leafBranch(b.leafOf(t))
	} else {
		made = b.joinBranch(t)
		made.rows = t.paired
	}
	for _, f := range t.filters {
		declared := b.filters[f]
		op := graph.Filter{Where: b.write(declared.where, made).String()}
		if b.placed[f] { // It reads only keys, which several leaves have.
			made.node = b.added(made.ID+".filter", declared.declared(), op, made.columns, made.node)
		} else {
			made.node = b.moved(declared.node, op, made.columns, made.node)
		}
		b.placed[f] = true
		b.estimate(made.node)
	}
	return made
}

// moved returns a copy of one of the region's nodes, in another place.
func (b *rebuilder) moved(n *node, op graph.Op, columns graph.Schema, from ...*node) *node {
	copied := n.over(columns, from...)
	copied.become(op)
	copied.ordered = true
	if n == b.inside[0] {
		copied.Merged = nil // They name the rows of the whole region.
	}
	return copied
}

// over returns a copy of n that has other parents. The user's estimate of it does not hold there.
func (n *node) over(columns graph.Schema, from ...*node) *node {
	copied := *n
	copied.columns, copied.from, copied.readers = columns, from, 1
	copied.Estimate, copied.estimate = graph.Estimate{}, estimate{}
	return &copied
}

func (g *region) leafOf(t *tree) leaf { return g.leaves[bits.TrailingZeros64(t.leaves)] }

func (b *rebuilder) leafBranch(l leaf) branch {
	made := branch{node: l.node, members: map[int][]string{}}
	columns := slices.Clone(l.columns)
	for c := range columns {
		class := b.classOf(l.first + c)
		columns[c].Name = b.name[l.first+c]
		made.members[class] = append(made.members[class], columns[c].Name)
	}
	if slices.Equal(columns, l.columns) {
		return made
	}
	var items []string
	for c := range columns {
		items = append(items, expr.Item{Expr: expr.Reference(l.columns[c].Name), Name: columns[c].Name}.String())
	}
	made.node = b.added(l.ID+".renamed", l.declared(), graph.Select{Columns: items}, columns, l.node)
	b.estimate(made.node)
	return made
}

// joinBranch joins on every class that both sides have, and makes all the columns of each such class equal.
func (b *rebuilder) joinBranch(t *tree) branch {
	x, y := b.branch(t.sides[left]), b.branch(t.sides[right])
	var join graph.Join
	dropped := map[string]bool{}
	for _, class := range slices.Sorted(maps.Keys(y.members)) {
		mine, theirs := x.members[class], y.members[class]
		if mine == nil {
			x.members[class] = theirs
			continue
		}
		for _, name := range theirs {
			join.On = append(join.On, [2]string{mine[0], name})
			dropped[name] = true
		}
		for _, name := range mine[1:] {
			join.On = append(join.On, [2]string{name, theirs[0]})
		}
	}
	columns := slices.Concat(x.columns, slices.DeleteFunc(slices.Clone(y.columns), func(c graph.Column) bool { return dropped[c.Name] }))
	// It takes the ID of the declared join whose keys it applies, or else of any that is left.
	at := slices.IndexFunc(b.unused, func(m merge) bool { return m.appliesTo(t.sides[left].leaves, t.sides[right].leaves) })
	at = max(at, 0)
	x.node = b.moved(b.unused[at].node, join, columns, x.node, y.node)
	b.unused = slices.Delete(b.unused, at, at+1)
	b.estimate(x.node)
	return x
}

// write returns an expression over the columns of a branch.
func (b *rebuilder) write(e binding, over branch) *expr.Expr {
	return e.parsed.Replace(func(name string) *expr.Expr { return expr.Reference(over.members[b.classOf(e.columns[name])][0]) })
}

func (g *region) joinIDs() (ids []string) {
	for _, m := range g.merges {
		ids = append(ids, m.ID)
	}
	return ids
}

// describe writes a tree with each join in parentheses, and its table last.
func (g *region) describe(t *tree) string {
	if t.sides[left] == nil {
		return g.leafOf(t).ID
	}
	return "(" + g.describe(t.sides[left]) + ", " + g.describe(t.sides[right]) + ")"
}

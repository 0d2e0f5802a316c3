package rewrite

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// rebuilder makes the nodes of a region's new order.
type rebuilder struct {
	*region
	name   []string // by column. Two share one only if they are of one class, so that a join drops one of them.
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
	b := &rebuilder{region: g, unused: slices.Clone(g.merges), placed: map[int]bool{}}
	b.chooseNames()
	declared := *root
	top := b.branch(t)
	var items []string
	for _, c := range declared.columns {
		item := expr.Item{Name: c.Name}
		if is := columns[c.Name]; is.computed != nil {
			item.Expr = b.write(*is.computed, top)
		} else {
			item.Expr = expr.Reference(top.members[g.classOf(is.column)][0])
		}
		items = append(items, item.String())
	}
	work := []string{declared.ID}
	for _, n := range g.selects {
		work = append(work, n.names()...)
	}
	*root = *g.added(declared.ID+".columns", work, graph.Select{Columns: items}, declared.columns, top.node)
	root.Merged, root.readers = declared.Merged, declared.readers
	root.rows, root.needed, root.avoidable = top.rows, declared.needed, declared.avoidable
	if declared.stated() > 0 {
		root.rows = declared.rows
	}
}

func (b *rebuilder) chooseNames() {
	taken, classes := names{}, map[string]int{}
	for _, c := range b.columns {
		taken[c.Name] = true
	}
	for column, c := range b.columns {
		name := c.Name
		if class, used := classes[name]; used && class != b.classOf(column) {
			name = taken.fresh(name)
		}
		classes[name] = b.classOf(column)
		b.name = append(b.name, name)
	}
}

func (b *rebuilder) branch(t *tree) (made branch) {
	if t.sides[left] == nil {
		made = b.leafBranch(b.leafOf(t))
	} else {
		made = b.joinBranch(b.branch(t.sides[left]), b.branch(t.sides[right]))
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

// moved returns a copy of one of the region's nodes, in another place. The user's estimate of it does not hold there.
func (b *rebuilder) moved(n *node, op graph.Op, columns graph.Schema, from ...*node) *node {
	copied := *n
	copied.become(op)
	copied.columns, copied.from, copied.readers = columns, from, 1
	copied.Estimate, copied.estimate, copied.ordered = graph.Estimate{}, estimate{}, true
	if n == b.inside[0] {
		copied.Merged = nil // They name the rows of the whole region.
	}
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
func (b *rebuilder) joinBranch(x, y branch) branch {
	var join graph.Join
	var shared []int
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
		shared = append(shared, class)
	}
	columns := slices.Concat(x.columns, slices.DeleteFunc(slices.Clone(y.columns), func(c graph.Column) bool { return dropped[c.Name] }))
	// It takes the ID of a declared join by one of the same keys, if one is left.
	at := max(slices.IndexFunc(b.unused, func(m merge) bool { return slices.Contains(shared, b.classOf(m.key)) }), 0)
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

package rewrite

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// These bound a region. What lies beyond them is another.
const (
	mostLeaves = 64
	mostDepth  = 256
)

// region is inner joins that may run in any order, with the filters and selects between them. The nodes that it reads are
// its leaves. Their columns are numbered, since a name may mean several, and those that keys make equal are in one class.
type region struct {
	*rewriter
	leaves  []leaf
	columns []graph.Column
	owner   []int // by column: its leaf
	class   []int // by column: another of its class, and in the end itself

	merges  []merge // as declared, parents first
	filters []regionFilter
	selects []*node
	inside  []*node
	// compared has the names that keys and expressions read. No select that computes one can wait until after the joins.
	compared map[string]bool
	claimed  int // leaves, once all that has been entered is flattened
}

type leaf struct {
	*node
	first int // the number of its first column
}

// merge is a declared join, of two sets of leaves.
type merge struct {
	*node
	sides [2]uint64
	keyed [2]uint64 // those of them that have its keys
}

// appliesTo reports whether a join of two sets of leaves is by all the keys of this one.
func (m merge) appliesTo(a, b uint64) bool {
	has := func(leaves uint64, side int) bool { return m.keyed[side]&^leaves == 0 }
	return has(a, left) && has(b, right) || has(b, left) && has(a, right)
}

type regionFilter struct {
	*node
	where binding
	kept  float64
}

// binding is an expression, with the number of each column that it reads.
type binding struct {
	parsed  *expr.Expr
	columns map[string]int
}

// scope says what each column of a node in a region is.
type scope map[string]meaning

type meaning struct {
	column   int
	computed *binding // in its place, if not nil
	by       *node    // the select that computes it
}

// reorderable reports whether n is a join whose sides could change places with others.
func (n *node) reorderable() bool {
	join, isJoin := n.join()
	differs := func(pair [2]string) bool { return !n.identical(pair) }
	return isJoin && !n.fixed && join.Type == graph.InnerJoin && join.Within == nil && !slices.ContainsFunc(join.On, differs)
}

// leadsToJoin reports whether n is a reorderable join, or a filter or a select that could move up from one.
func (g *region) leadsToJoin(n *node, depth int) bool {
	for ; !n.reorderable(); n = n.from[0] {
		depth++
		if depth > mostDepth || n.fixed || !g.movable(n) || !n.from[0].private() {
			return false
		}
	}
	return depth <= mostDepth && g.claimed < mostLeaves
}

func (g *region) movable(n *node) bool {
	switch n.Op.(type) {
	case graph.Filter:
		c, ok := g.restate(condition{}, n.op.Parsed().Conditions[0].Expr, n.columns)
		return ok && !c.checked.CanFail()
	case graph.Select:
		return !n.isCostly() // After the joins it may meet each row many times.
	}
	return false
}

// computesCompared reports whether a select computes a column that a later step of the region reads.
func (g *region) computesCompared(n *node) bool {
	return slices.ContainsFunc(n.op.Parsed().Columns, func(item expr.Item) bool {
		return !item.IsStar() && item.Expr.Op != expr.Column && g.compared[item.Name]
	})
}

// flatten takes n into the region, as a leaf if it cannot be more. It returns its columns, and the set of its leaves.
// Leads means that n is known to lead to a join.
func (g *region) flatten(n *node, depth int, leads bool) (scope, uint64) {
	owned := depth == 0 || n.private()
	joins := owned && (leads || g.leadsToJoin(n, depth))
	if !joins || g.computesCompared(n) {
		return g.addLeaf(n)
	}
	g.inside = append(g.inside, n)
	switch n.Op.(type) {
	case graph.Join:
		return g.flattenJoin(n, depth)
	case graph.Select:
		return g.flattenSelect(n, depth)
	}
	where := n.op.Parsed().Conditions[0].Expr
	g.compare(where)
	columns, leaves := g.flatten(n.from[0], depth+1, true)
	g.filters = append(g.filters, regionFilter{node: n, where: columns.bind(where), kept: n.rows / n.from[0].rows})
	return columns, leaves
}

func (g *region) compare(e *expr.Expr) {
	for _, name := range e.Columns(nil) {
		g.compared[name] = true
	}
}

func (g *region) addLeaf(n *node) (scope, uint64) {
	g.leaves = append(g.leaves, leaf{node: n, first: len(g.columns)})
	columns := make(scope, len(n.columns))
	for _, c := range n.columns {
		columns[c.Name] = meaning{column: len(g.columns)}
		g.owner = append(g.owner, len(g.leaves)-1)
		g.class = append(g.class, len(g.columns))
		g.columns = append(g.columns, c)
	}
	return columns, 1 << (len(g.leaves) - 1)
}

func (g *region) flattenJoin(n *node, depth int) (scope, uint64) {
	join, _ := n.join()
	g.claimed++
	for _, pair := range join.On {
		g.compared[pair[left]], g.compared[pair[right]] = true, true
	}
	columns, onLeft := g.flatten(n.from[left], depth+1, false)
	others, onRight := g.flatten(n.from[right], depth+1, false)
	m := merge{node: n, sides: [2]uint64{onLeft, onRight}}
	for _, pair := range join.On {
		a, b := columns[pair[left]].column, others[pair[right]].column
		g.class[g.classOf(b)] = g.classOf(a)
		m.keyed[left] |= 1 << g.owner[a]
		m.keyed[right] |= 1 << g.owner[b]
	}
	g.merges = append(g.merges, m)
	for _, c := range n.columns[len(n.from[left].columns):] {
		columns[c.Name] = others[c.Name]
	}
	return columns, onLeft | onRight
}

// flattenSelect leaves what a select computes until after the joins. Only rows that it would have met are left by then.
func (g *region) flattenSelect(n *node, depth int) (scope, uint64) {
	for _, item := range n.op.Parsed().Columns {
		if !item.IsStar() && (item.Expr.Op != expr.Column || g.compared[item.Name]) {
			g.compare(item.Expr)
		}
	}
	before, leaves := g.flatten(n.from[0], depth+1, true)
	columns := make(scope, len(n.columns))
	for _, item := range expr.Expand(n.op.Parsed().Columns, n.from[0].columns.Names()) {
		if item.Expr.Op == expr.Column {
			columns[item.Name] = before[item.Expr.Name]
		} else {
			columns[item.Name] = meaning{computed: new(before.bind(item.Expr)), by: n}
		}
	}
	g.selects = append(g.selects, n)
	return columns, leaves
}

func (s scope) bind(e *expr.Expr) binding {
	b := binding{parsed: e, columns: map[string]int{}}
	for _, name := range e.Columns(nil) {
		b.columns[name] = s[name].column
	}
	return b
}

func (g *region) classOf(column int) int {
	for g.class[column] != column {
		g.class[column] = g.class[g.class[column]]
		column = g.class[column]
	}
	return column
}

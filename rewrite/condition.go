package rewrite

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// mostTerms bounds a condition that is derived from others, which could otherwise double at each step.
const mostTerms = 500

// condition is true of each row of some node that an output needs.
type condition struct {
	parsed, checked *expr.Expr
	columns         graph.Schema // those that it reads
	// nodes are the IDs of the filters that it comes from.
	nodes []string
	// home is the term of a filter that it is. Without one it only follows from others, which are tested anyway.
	home *term
	// hint means that it is never tested, and only shows which unmatched rows no output needs.
	hint bool
	// gains means that it has passed a step that it would save work.
	gains  bool
	costly bool
}

// term is one of the conditions that a filter is the AND of.
type term struct {
	parsed *expr.Expr
	moved  bool
	// correction is its share of that which the user's estimate makes to the filter's.
	correction float64
}

// restate returns c with another expression, over the columns of a schema. It reports false if that is not a condition there.
func (r *rewriter) restate(c condition, e *expr.Expr, schema graph.Schema) (_ condition, ok bool) {
	var err error
	c.parsed, c.columns = e, logic.Pick(schema, e.Columns(nil))
	c.checked, err = logic.Scope(c.columns, r.job.Functions).CheckCondition(e)
	c.costly = e.IsCostly()
	return c, err == nil
}

// wasteful reports whether c is costly, and may meet many more rows of a parent than of n.
func (c condition) wasteful(n, parent *node) bool {
	const manyMore = 2
	if parent.rows > 0 && n.rows > 0 {
		return c.costly && parent.rows > manyMore*n.rows
	}
	_, isFilter := n.Op.(graph.Filter)
	return c.costly && (isFilter || n.op.Stateful())
}

// isCostly reports whether one of a node's expressions is.
func (n *node) isCostly() bool {
	x := n.op.Parsed()
	costly := func(item expr.Item) bool { return !item.IsStar() && item.Expr.IsCostly() }
	return slices.ContainsFunc(slices.Concat(x.Columns, x.Conditions), costly)
}

// implied returns a copy of c whose filter must still test it.
func (c condition) implied() condition {
	c.home = nil
	return c
}

// translate returns c in the terms of a parent, given each of its columns there, or nil for one that has none.
func (r *rewriter) translate(c condition, parent *node, before func(column string) *expr.Expr) (_ condition, ok bool) {
	same, computed := true, false
	for _, column := range c.columns {
		e := before(column.Name)
		if e == nil || e.Op != expr.Column && !r.inlines(e, parent) {
			return c, false
		}
		same = same && e.Op == expr.Column && e.Name == column.Name
		computed = computed || e.Op != expr.Column
	}
	if same {
		return c, true
	}
	replaced := c.parsed.Replace(before)
	if computed && replaced.Size() > mostTerms {
		return c, false
	}
	return r.restate(c, replaced, parent.columns)
}

// inlines reports whether a computed column may be written out in a condition, which may then meet other rows.
func (r *rewriter) inlines(e *expr.Expr, parent *node) bool {
	checked, err := logic.Scope(logic.Pick(parent.columns, e.Columns(nil)), r.job.Functions).Check(e)
	return err == nil && checked.ActsAsColumn() && !checked.CanFail() && !e.IsCostly()
}

// weaken returns what follows from an unchecked condition by its ANDs and ORs, and uses only the parts that keep allows.
// It returns nil if nothing does.
//
//	(a AND x) OR (b AND y)   =>   a OR b
func weaken(e *expr.Expr, keep func(part *expr.Expr) bool) *expr.Expr {
	if e.Op != expr.And && e.Op != expr.Or {
		if keep(e) {
			return e
		}
		return nil
	}
	var kept []*expr.Expr
	for _, a := range e.Args {
		if weaker := weaken(a, keep); weaker != nil {
			kept = append(kept, weaker)
		} else if e.Op == expr.Or {
			return nil
		}
	}
	if kept == nil {
		return nil
	}
	return expr.Connect(e.Op, kept)
}

// factor returns terms whose AND is a condition, with what all the branches of an OR share taken out of it.
// That changes the order in which its parts are tested, so none may be able to fail.
//
//	(a AND b) OR (a AND c)   =>   a, b OR c
func factor(e *expr.Expr) []*expr.Expr {
	branches := e.Terms(expr.Or)
	if len(branches) == 1 {
		return branches
	}
	shared := map[string]int{} // by text: how many branches, from the first on, have the term
	for i, branch := range branches {
		for _, t := range branch.Terms(expr.And) {
			if text := t.String(); shared[text] == i {
				shared[text]++
			}
		}
	}
	isOwn := func(t *expr.Expr) bool { return shared[t.String()] < len(branches) }
	terms := slices.DeleteFunc(branches[0].Terms(expr.And), isOwn)
	var rest []*expr.Expr
	for _, branch := range branches {
		own := slices.DeleteFunc(branch.Terms(expr.And), func(t *expr.Expr) bool { return !isOwn(t) })
		if len(own) == 0 { // The shared terms alone make this branch true.
			return terms
		}
		rest = append(rest, expr.Connect(expr.And, own))
	}
	return append(terms, expr.Connect(expr.Or, rest))
}

// conjunction returns the AND of some conditions.
func conjunction(conditions []condition) *expr.Expr {
	terms := make([]*expr.Expr, len(conditions))
	for i, c := range conditions {
		terms[i] = c.parsed
	}
	return expr.Connect(expr.And, terms)
}

// tested returns the conditions that are not hints, each once, and those of filters first.
func tested(conditions []condition) (kept []condition) {
	seen := map[string]bool{}
	for _, c := range conditions {
		if c.home != nil {
			seen[c.parsed.String()] = true
			kept = append(kept, c)
		}
	}
	for _, c := range conditions {
		if c.home == nil && !c.hint && !seen[c.parsed.String()] {
			seen[c.parsed.String()] = true
			kept = append(kept, c)
		}
	}
	return kept
}

func origins(conditions []condition) (ids []string) {
	for _, c := range conditions {
		ids = unique.United(ids, c.nodes)
	}
	return ids
}

package eval

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// mostEntryBytes bounds what is remembered of one dictionary.
const mostEntryBytes = 1 << 20

// soleText returns the one column that an expression reads, if that is text and it calls nothing of the host's.
// It says no to one that has an operand which is computed already.
func (c Compiler) soleText(e *expr.Expr) (column string, ok bool) {
	var only func(e *expr.Expr) bool
	only = func(e *expr.Expr) bool {
		if e.Op == expr.Column && column == "" && graph.Type(e.Type) == graph.String() {
			column = e.Name
		}
		if e.Op == expr.Host || e.Op == expr.Column && e.Name != column || c.operand != nil && e == c.operand.expr {
			return false
		}
		for _, a := range e.Args {
			if !only(a) {
				return false
			}
		}
		return true
	}
	ok = only(e)
	return column, ok && column != ""
}

// memo computes an expression of one text column once for each entry of its dictionary, and not for each row.
type memo struct {
	at    int
	inner Func // over a batch of that column alone
	view  vec.Batch

	dict     *vec.Vector
	credit   int         // the rows that have come with it, which pay for going through it
	tried    bool        // to go through it
	results  *vec.Vector // by entry, and last for NULL; or nil
	texts    *vec.Vector // those as a dictionary, if they are text
	nullable bool        // some entry gives NULL

	codes []uint32
	out   *register
}

func (c Compiler) byDictionary(e *expr.Expr, column string) (Func, error) {
	at := c.Schema.Index(column)
	if at < 0 {
		return nil, fmt.Errorf("there is no column %q", column)
	}
	c.scratch.memos++
	c.Schema, c.ofEntries = c.Schema[at:at+1], true
	inner, err := c.compileStep(e)
	m := &memo{at: at, inner: inner, view: vec.Batch{Cols: make([]*vec.Vector, 1)}, out: c.register(e.Type)}
	return m.compute, err
}

func (m *memo) compute(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
	col := b.Cols[m.at]
	if col.Dict != m.dict {
		m.forget()
		m.dict, m.credit, m.tried = col.Dict, 0, false
	}
	m.credit += count(b, sel)
	if m.dict != nil && !m.tried && m.dict.Len() <= m.credit {
		m.tried = true
		m.learn()
		if err := m.out.scratch.account(); err != nil {
			return nil, err
		}
	}
	if m.results == nil {
		return m.over(col, sel)
	}
	results := *m.results
	if !m.nullable && len(col.Nulls) == 0 {
		results.Nulls = nil
	}
	m.out.GatherCoded(&results, m.texts, m.codesOf(col, sel))
	return m.out.Vector, nil
}

func (m *memo) over(col *vec.Vector, sel []uint32) (*vec.Vector, error) {
	m.view.Cols[0], m.view.N = col, col.Len()
	return m.inner(&m.view, sel)
}

// learn gives up if an entry fails, since no row need have that one.
func (m *memo) learn() {
	const atOnce = 1024
	results, null := vec.New(m.out.Type), vec.New(m.dict.Type)
	for first, n := 0, m.dict.Len(); first < n; first += atOnce {
		m.codes = vec.Span(m.codes, first, min(first+atOnce, n))
		some, err := m.over(m.dict, m.codes)
		if err != nil || results.Size()+some.TextSize() > m.out.scratch.memoRoom() {
			return
		}
		results.Append(some, nil)
	}
	null.AppendNull()
	ofNull, err := m.over(null, nil)
	if err != nil {
		return
	}
	m.nullable = len(results.Nulls) > 0
	results.Append(ofNull, nil)
	m.results, m.texts = results, results.AsDictionary()
	m.out.scratch.memoBytes += results.Size()
}

func (m *memo) forget() {
	if m.results != nil {
		m.out.scratch.memoBytes -= m.results.Size()
	}
	m.results, m.texts = nil, nil
}

// codesOf returns the entry of each of some rows.
func (m *memo) codesOf(col *vec.Vector, sel []uint32) []uint32 {
	if sel == nil && len(col.Nulls) == 0 {
		return col.Codes
	}
	m.codes = append(m.codes[:0], col.Codes...)
	for i, null := range col.Nulls {
		if null {
			m.codes[i] = uint32(m.dict.Len())
		}
	}
	if sel != nil {
		return vec.Keep(m.codes, sel)
	}
	return m.codes
}

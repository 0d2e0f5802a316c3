package main

import (
	"bufio"
	"bytes"

	"github.com/pipeplan/pipeplan/plan"
)

// printPlan prints what printJSON would, a job at a time. encoding/json would hold the whole text several times over.
func (c *call) printPlan(p *plan.Plan) error {
	frame := *p
	frame.Jobs = nil
	text, err := frame.MarshalJSON()
	if err != nil {
		return err
	}
	const opening = `"jobs":[`
	split := bytes.Index(text, []byte(opening)) + len(opening) // Inside a string its quotes would be escaped.
	out := indenter{Writer: bufio.NewWriter(c.out)}
	out.indent(text[:split])
	for j, job := range p.Jobs {
		if j > 0 {
			out.indent([]byte(","))
		}
		compact, err := job.MarshalJSON()
		if err != nil {
			return err
		}
		out.indent(compact)
	}
	out.indent(text[split:])
	out.put('\n')
	return out.Flush()
}

// indenter does what json.Indent does, to compact JSON that comes in pieces.
type indenter struct {
	*bufio.Writer
	depth                   int
	opened, quoted, escaped bool // what the last byte has left it in
}

func (w *indenter) indent(compact []byte) {
	for _, b := range compact {
		if w.quoted {
			w.put(b)
			w.quoted = w.escaped || b != '"'
			w.escaped = !w.escaped && b == '\\'
			continue
		}
		closes := b == '}' || b == ']'
		if closes {
			w.depth--
		}
		if closes != w.opened { // What is empty stays on one line.
			w.newline()
		}
		w.put(b)
		w.opened = b == '{' || b == '['
		switch {
		case w.opened:
			w.depth++
		case b == ',':
			w.newline()
		case b == ':':
			w.put(' ')
		case b == '"':
			w.quoted = true
		}
	}
}

func (w *indenter) newline() {
	w.put('\n')
	for range 2 * w.depth {
		w.put(' ')
	}
}

func (w *indenter) put(b byte) { _ = w.WriteByte(b) } // Flush reports a failure.

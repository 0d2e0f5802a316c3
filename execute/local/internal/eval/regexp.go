package eval

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"regexp/syntax"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/halt"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// mostSteps is how long a search may go on, in instructions times bytes, without looking whether the job has stopped.
const mostSteps = 1 << 23

// pattern is a regular expression, with the length of text above which a search must be one that can be stopped.
type pattern struct {
	*regexp.Regexp
	long int
}

func compilePattern(text string) (p pattern, err error) {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return p, err
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return p, err
	}
	p.long = mostSteps / len(program.Inst)
	p.Regexp, err = regexp.Compile(text)
	return p, err
}

// haltingReader is a text that ends early if the job stops.
type haltingReader struct {
	*bytes.Reader
	halt *halt.Signal
}

func (r haltingReader) ReadRune() (rune, int, error) {
	if r.halt.Raised() {
		return 0, 0, io.EOF
	}
	return r.Reader.ReadRune()
}

func (p pattern) match(text []byte, stop *halt.Signal) bool {
	if len(text) > p.long {
		return p.MatchReader(haltingReader{Reader: bytes.NewReader(text), halt: stop})
	}
	return p.Match(text)
}

func (p pattern) find(text []byte, stop *halt.Signal) []int {
	if len(text) > p.long {
		return p.FindReaderSubmatchIndex(haltingReader{Reader: bytes.NewReader(text), halt: stop})
	}
	return p.FindSubmatchIndex(text)
}

func regexpLike(_ *scratch, e *expr.Expr) (kernel, error) {
	p, err := compilePattern(e.Args[1].Value.Text)
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		out.AppendInt(bit(p.match(in[0].Text(i), out.scratch.Halt)))
		return nil
	}), err
}

func regexpExtract(_ *scratch, e *expr.Expr) (kernel, error) {
	p, err := compilePattern(e.Args[1].Value.Text)
	group := 0
	if len(e.Args) == 3 {
		group = int(e.Args[2].Value.Int)
	}
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		text := in[0].Text(i)
		if at := p.find(text, out.scratch.Halt); at != nil && at[2*group] >= 0 {
			out.Bytes = append(out.Bytes, text[at[2*group]:at[2*group+1]]...)
		}
		out.EndText()
		return nil
	}), err
}

// findAll returns the matches to replace. Package regexp cannot go on from a place in a reader, so a long text is searched
// first in a way that can be stopped.
func (p pattern) findAll(text []byte, every bool, stop *halt.Signal) [][]int {
	first := p.find(text, stop)
	switch {
	case first == nil || stop.Raised():
		return nil
	case every:
		return p.FindAllSubmatchIndex(text, -1)
	}
	return [][]int{first}
}

func regexpReplace(_ *scratch, e *expr.Expr) (kernel, error) {
	p, errPattern := compilePattern(e.Args[1].Value.Text)
	pieces, errReplacement := expr.ParseReplacement(e.Args[2].Value.Text)
	every := len(e.Args) > 3 && e.Args[3].Value.Text == "g"
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		text, start, done := in[0].Text(i), len(out.Bytes), 0
		for _, at := range p.findAll(text, every, out.scratch.Halt) {
			out.Bytes, done = append(out.Bytes, text[done:at[0]]...), at[1]
			for _, piece := range pieces {
				out.Bytes = append(out.Bytes, piece.Text...)
				if g := 2 * piece.Group; g >= 0 && at[g] >= 0 {
					out.Bytes = append(out.Bytes, text[at[g]:at[g+1]]...)
				}
				if err := out.fits(e.Name, len(out.Bytes)-start, max(len(text), len(piece.Text))); err != nil {
					return err
				}
			}
		}
		out.AppendText(text[done:])
		return nil
	}), cmp.Or(errPattern, errReplacement)
}

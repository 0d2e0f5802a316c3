package eval

import (
	"bytes"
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

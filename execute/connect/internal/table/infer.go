package table

import (
	"context"
	"errors"
	"io"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// Strings returns a schema in which every column is a string.
func Strings(names []string) graph.Schema {
	schema := make(graph.Schema, len(names))
	for i, name := range names {
		schema[i] = graph.Column{Name: name, Type: graph.String()}
	}
	return schema
}

// Walk shows every row of the file to visit, and fails at the first bad record.
// The schema is all strings. Walk takes charge of the Source.
func (l Layout) Walk(schema graph.Schema, visit func(*Table) error) error {
	return l.walk(connect.ReadRequest{Schema: schema}, visit)
}

var errEnough = errors.New("enough has been read")

// Skim is Walk for as long as visit returns true, and reports whether it came to the end. It leaves bad records to
// whoever reads the file next: it passes over those that can be set aside, and stops at any other.
func (l Layout) Skim(schema graph.Schema, visit func(*Table) bool) (whole bool, err error) {
	req := connect.ReadRequest{Schema: schema, Reject: func(*connect.RowError) error { return nil }}
	err = l.walk(req, func(t *Table) error {
		if !visit(t) {
			return errEnough
		}
		return nil
	})
	if _, bad := errors.AsType[*connect.RowError](err); bad || errors.Is(err, errEnough) {
		return false, nil
	}
	return err == nil, err
}

func (l Layout) walk(req connect.ReadRequest, visit func(*Table) error) error {
	defer l.Source.Close()
	req.BatchRows = 1024
	r, err := l.open(req, nil)
	ctx, none := context.Background(), vec.NewBatch(nil)
	for err == nil {
		var next connect.Split
		if next, err = r.Next(ctx); errors.Is(err, io.EOF) {
			return nil
		}
		for s, _ := next.(*split); err == nil; {
			if err = s.advance(ctx, none); err == nil {
				err = visit(&s.w.Table)
			}
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
	}
	return err
}

// AllowedKinds returns the kinds that a format lets a cell be.
type AllowedKinds func(text []byte, quoted bool) cell.Kinds

// Infer gives each column the narrowest type that all its cells fit, in the
// whole file. open gives the file's layout for a schema.
//
// The types decide which cells are evidence of the spelling, and the spelling
// decides which types fit. So the file is read again until the two agree, which
// is nearly always after one pass.
func Infer(names []string, open func(graph.Schema) (Layout, error), allowed AllowedKinds) (format.Inferred, error) {
	texts, schema := Strings(names), Strings(names)
	guesses := make([]cell.Guess, len(names))
	narrow := func(t *Table, spelling cell.Spelling, hopeful bool) {
		for c := range guesses {
			for row := range t.Rows {
				text, quoted := t.Cell(row, c)
				spelling.Narrow(&guesses[c], text, allowed(text, quoted), hopeful)
			}
			schema[c].Type = graph.Type(guesses[c].Type())
		}
	}
	var tried cell.Spelling
	for pass := 0; ; pass++ {
		l, err := open(texts)
		if err != nil {
			return format.Inferred{}, err
		}
		if pass == 0 {
			l.Sample(func(t *Table) bool { narrow(t, l.Spelling, true); return true })
		}
		spelling := l.Spelling.Settle(cell.Evidence{}.Add(l.evidence(schema)...), l.PointUsual)
		if pass > 0 && spelling == tried {
			l.Source.Close()
			return inferredFrom(schema, guesses), nil
		}
		tried = spelling
		if err := l.Walk(texts, func(t *Table) error { narrow(t, spelling, false); return nil }); err != nil {
			return format.Inferred{}, err
		}
	}
}

func inferredFrom(schema graph.Schema, guesses []cell.Guess) format.Inferred {
	inferred := format.Inferred{Schema: schema}
	for c, guess := range guesses {
		if guess.Empty() {
			inferred.Empty = append(inferred.Empty, schema[c].Name)
		}
	}
	return inferred
}

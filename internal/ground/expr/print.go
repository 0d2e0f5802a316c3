package expr

import (
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Quote returns a name as an expression writes it.
func Quote(name string) string {
	// Only ASCII goes bare, so that the text does not change with Unicode's version.
	if IsName(name) && !strings.ContainsFunc(name, func(r rune) bool { return r > 127 }) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// String returns the canonical text of an unchecked expression: the same for
// any spacing, case of keywords and needless parentheses, and parsed back to an
// equal expression. Fingerprints hash it, so it must never change.
func (e *Expr) String() string {
	var w printer
	w.bare(e)
	return w.String()
}

type printer struct{ strings.Builder }

// put writes strings as they are, and expressions in parentheses unless they are atoms.
func (w *printer) put(parts ...any) {
	for _, part := range parts {
		e, isExpr := part.(*Expr)
		if !isExpr {
			w.WriteString(part.(string))
			continue
		}
		switch e.Op {
		case Column, Literal, Param, number, interval, star, Case, caseOf, Cast, TryCast, Call, Host:
			w.bare(e)
		default:
			w.WriteString("(")
			w.bare(e)
			w.WriteString(")")
		}
	}
}

func (w *printer) list(args []*Expr) {
	for i, a := range args {
		if i > 0 {
			w.put(", ")
		}
		w.bare(a)
	}
	w.put(")")
}

func (w *printer) bare(e *Expr) {
	switch e.Op {
	case Column:
		w.put(Quote(e.Name))
	case Literal:
		w.literal(e)
	case Param:
		w.put(":", e.Name)
	case number:
		w.put(e.Name)
	case interval:
		w.put("INTERVAL '", value.FormatDuration(time.Duration(e.Value.Int)*time.Microsecond), "'")
	case star:
		w.put("*")
	case Neg:
		w.put("-(")
		w.list(e.Args)
	case Not:
		w.put("NOT ", e.Args[0])
	case IsNull:
		w.put(e.Args[0], " IS NULL")
	case filtered:
		w.put(e.Args[0], " FILTER (WHERE ")
		w.list(e.Args[1:])
	case Like, iLike:
		w.put(e.Args[0], " ", string(e.Op), " ", e.Args[1])
		if len(e.Args) > 2 {
			w.put(" ESCAPE ", e.Args[2])
		}
	case between:
		w.put(e.Args[0], " BETWEEN ", e.Args[1], " AND ", e.Args[2])
	case In:
		w.put(e.Args[0], " IN (")
		w.list(e.Args[1:])
	case Cast, TryCast:
		w.put(string(e.Op), "(", e.Args[0], " AS ", e.Type.String(), ")")
	case Case, caseOf:
		w.put("CASE")
		args := e.Args
		if e.Op == caseOf {
			w.put(" ", args[0])
			args = args[1:]
		}
		for ; len(args) > 1; args = args[2:] {
			w.put(" WHEN ", args[0], " THEN ", args[1])
		}
		w.put(" ELSE ", args[0], " END")
	case Call, Host:
		w.put(e.Name, "(")
		if e.distinct {
			w.put("DISTINCT ")
		}
		w.list(e.Args)
	default:
		w.put(e.Args[0])
		for _, a := range e.Args[1:] {
			w.put(" ", string(e.Op), " ", a)
		}
	}
}

func (w *printer) literal(e *Expr) {
	text := value.Format(e.Value, e.Type)
	switch {
	case e.Value.Null:
		w.put("NULL")
	case e.Type.Kind() == value.String:
		w.put("'", strings.ReplaceAll(text, "'", "''"), "'")
	case e.Type.Temporal():
		w.put(strings.ToUpper(e.Type.String()), " '", text, "'")
	default:
		w.put(strings.ToUpper(text))
	}
}

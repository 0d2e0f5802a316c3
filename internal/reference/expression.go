package reference

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// env is the row in which an expression is evaluated.
type env struct {
	schema graph.Schema
	row    []cell
	host   Host
}

func null() value.Scalar           { return value.Scalar{Null: true} }
func isNull(v value.Scalar) bool   { return v.Null }
func isTrue(v value.Scalar) bool   { return !v.Null && v.Int != 0 }
func integer(n int) value.Scalar   { return value.Scalar{Int: int64(n)} }
func float(f float64) value.Scalar { return value.Scalar{Float: f} }
func text(s string) value.Scalar   { return value.Scalar{Text: s} }

func boolean(b bool) value.Scalar {
	if b {
		return integer(1)
	}
	return integer(0)
}

// eval handles the operations that need only some operands, or that can see a NULL.
func (n env) eval(x *expr.Expr) (value.Scalar, error) {
	switch {
	case x.Op == expr.Literal:
		return x.Value, nil
	case x.Op == expr.Column:
		c := n.row[n.schema.Index(x.Name)]
		if c.slack > 0 {
			return null(), ErrUndecided
		}
		return c.Scalar, nil
	case x.Op == expr.And, x.Op == expr.Or:
		return n.connective(x.Args, x.Op == expr.Or)
	case x.Op == expr.Case:
		return n.choice(x.Args)
	case x.Op == expr.Call && x.Name == "coalesce":
		for _, a := range x.Args {
			if v, err := n.eval(a); err != nil || !v.Null {
				return v, err
			}
		}
		return null(), nil
	}
	args := make(Row, len(x.Args))
	for i, a := range x.Args {
		var err error
		if args[i], err = n.eval(a); err != nil {
			return null(), err
		}
	}
	switch {
	case x.Op == expr.IsNull:
		return boolean(args[0].Null), nil
	case x.Op == expr.Host && n.host.Functions[x.Name] != nil:
		return n.host.Functions[x.Name](args)
	case x.Op != expr.Host && !x.SeesNulls() && slices.ContainsFunc(args, isNull):
		return null(), nil
	}
	return operate(x, args)
}

// connective is AND, which false settles, or OR, which true does.
func (n env) connective(operands []*expr.Expr, settledBy bool) (value.Scalar, error) {
	result := boolean(!settledBy)
	for _, a := range operands {
		switch v, err := n.eval(a); {
		case err != nil:
			return null(), err
		case v.Null:
			result = null()
		case isTrue(v) == settledBy:
			return boolean(settledBy), nil
		}
	}
	return result, nil
}

func (n env) choice(args []*expr.Expr) (value.Scalar, error) {
	for ; len(args) > 1; args = args[2:] {
		if v, err := n.eval(args[0]); err != nil {
			return null(), err
		} else if isTrue(v) {
			return n.eval(args[1])
		}
	}
	return n.eval(args[0])
}

// operate applies an operation to values that are not NULL.
func operate(x *expr.Expr, args Row) (value.Scalar, error) {
	against := func(i int) int { return order(args[0], x.Args[0].Type, args[i], x.Args[i].Type) }
	switch x.Op {
	case expr.Neg, expr.Add, expr.Sub, expr.Mul, expr.Div, expr.Mod:
		return arithmetic(x, args)
	case expr.Shift:
		return instant(args[0].Int + x.Value.Int)
	case expr.Concat:
		return text(args[0].Text + args[1].Text), nil
	case expr.Eq:
		return boolean(against(1) == 0), nil
	case expr.Ne:
		return boolean(against(1) != 0), nil
	case expr.Lt:
		return boolean(against(1) < 0), nil
	case expr.Le:
		return boolean(against(1) <= 0), nil
	case expr.Gt:
		return boolean(against(1) > 0), nil
	case expr.Ge:
		return boolean(against(1) >= 0), nil
	case expr.Not:
		return boolean(!isTrue(args[0])), nil
	case expr.In:
		found := false
		for i := 1; i < len(args); i++ {
			found = found || against(i) == 0
		}
		return boolean(found), nil
	case expr.Like:
		return boolean(like([]rune(args[0].Text), []rune(args[1].Text))), nil
	case expr.Cast, expr.TryCast:
		v, err := cast(args[0], x.Args[0].Type, x.Type)
		if err != nil && x.Op == expr.TryCast {
			v, err = null(), nil
		}
		return v, err
	case expr.Call:
		if f := functions[x.Name]; f != nil {
			return f(x, args)
		}
	}
	return null(), fmt.Errorf("%s %q is not implemented", x.Op, x.Name)
}

// function is given arguments that are not NULL, unless it sees those.
type function func(x *expr.Expr, args Row) (value.Scalar, error)

// functions has each of the catalogue's but coalesce, which needs only some of its arguments.
var functions = map[string]function{
	"abs": numberFunction, "floor": numberFunction, "ceil": numberFunction, "round": numberFunction, "sqrt": numberFunction,
	"trunc": numberFunction, "sign": sign, "divide": divide, "greatest": choose, "least": choose,
	"power": transcendental, "exp": transcendental, "ln": transcendental, "log10": transcendental,

	"length":    func(_ *expr.Expr, args Row) (value.Scalar, error) { return integer(len([]rune(args[0].Text))), nil },
	"lower":     ofText(strings.ToLower),
	"upper":     ofText(strings.ToUpper),
	"trim":      ofText(func(s string) string { return strings.Trim(s, " ") }),
	"sha256":    ofText(func(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }),
	"substring": substring, "replace": replace, "split_part": splitPart, "regexp_like": search, "regexp_extract": search,
	"concat_ws": concatWith, "strpos": position, "starts_with": ofTwoTexts(strings.HasPrefix), "ends_with": ofTwoTexts(strings.HasSuffix),
	"left": ends, "right": ends, "lpad": pad, "rpad": pad, "ltrim": trimEnd, "rtrim": trimEnd,
	"regexp_replace": regexpReplace, "like_escape": likeEscape, "json_extract_string": jsonExtract,

	"year": calendarFunction, "month": calendarFunction, "day": calendarFunction, "hour": calendarFunction,
	"date": calendarFunction, "date_trunc": calendarFunction, "date_diff": calendarFunction,
	"minute": calendarFunction, "second": calendarFunction, "quarter": calendarFunction, "week": calendarFunction, "isodow": calendarFunction,
	"date_add": dateAdd, "strftime": strftime, "strptime": strptime, "try_strptime": strptime, "from_epoch": epoch, "to_epoch": epoch,
}

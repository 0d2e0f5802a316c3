package expr

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func arithmetic(op Op, args ...*Expr) (*Expr, error) {
	beside(args)
	floats := op == Div
	for i, a := range args {
		args[i] = settle(a, value.Of(value.Int64))
		if t := args[i].Type; !t.Numeric() {
			fix := "convert it with CAST, or join text with ||"
			if t.Temporal() {
				fix = "move a time with + INTERVAL '1d', and compare two with date_diff"
			}
			return nil, fault(Mismatch, fix, "arithmetic needs numbers, not %s", t)
		}
		floats = floats || a.Type.Kind() == value.Float64
	}
	if floats {
		for i, a := range args {
			args[i] = cast(a, value.Of(value.Float64))
		}
		e := node(op, value.Of(value.Float64), args...)
		e.soft = op != Div && allSoft(args)
		return e, nil
	}
	a, b := args[0], args[len(args)-1]
	if op == Neg || a.Type.Kind() == value.Int64 && b.Type.Kind() == value.Int64 {
		return node(op, a.Type, args...), nil
	}
	whole, scale := max(wholeDigits(a), wholeDigits(b))+1, max(a.Type.Scale(), b.Type.Scale())
	if op == Mul {
		whole, scale = wholeDigits(a)+wholeDigits(b), a.Type.Scale()+b.Type.Scale()
	}
	most := mostDigits(args)
	if scale > most {
		return nil, fault(Mismatch, "round one of them first", "the product of %s and %s has more than %d digits after the point",
			a.Type, b.Type, most)
	}
	return node(op, decimal(whole, scale, most), args...), nil
}

func allSoft(args []*Expr) bool {
	return !slices.ContainsFunc(args, func(a *Expr) bool { return !canBeExact(a) })
}

func compare(op Op, a, b *Expr) (*Expr, error) {
	args := []*Expr{a, b}
	beside(args)
	if args[0].Type.Exact() && args[1].Type.Exact() {
		// A literal takes the other side's scale if it can, which makes the comparison plain.
		if widened, ok := widen(args[1], args[0].Type); ok && widened.Op == Literal {
			args[1] = widened
		}
		return node(op, value.Of(value.Bool), args...), nil
	}
	t, err := unify("the comparison", args)
	if t.Kind() == value.Unknown {
		return null(value.Of(value.Bool)), err
	}
	return node(op, value.Of(value.Bool), args...), err
}

// distinctFrom is <>, to which NULL is a value like any other.
func distinctFrom(a, b *Expr) (*Expr, error) {
	unequal, err := compare(Ne, a, b)
	if err := cmp.Or(err, repeatable(a), repeatable(b)); err != nil {
		return nil, err
	}
	boolean := unequal.Type
	isNull := func(e *Expr) *Expr { return node(IsNull, boolean, settle(e, boolean)) }
	return named(Call, "coalesce", boolean, unequal, node(Ne, boolean, isNull(a), isNull(b))), nil
}

// compareEach compares x with each of others, by the ops in turn, and joins the results.
func compareEach(join Op, x *Expr, ops []Op, others []*Expr) (_ *Expr, err error) {
	if err := repeatable(x); err != nil {
		return nil, err
	}
	terms := make([]*Expr, len(others))
	for i, other := range others {
		if terms[i], err = compare(ops[i%len(ops)], x, other); err != nil {
			return nil, err
		}
	}
	if len(terms) == 1 {
		return terms[0], nil
	}
	joined := node(join, value.Of(value.Bool), terms...)
	joined.Operand = x
	return joined, nil
}

// repeatable refuses an operand that would give another value each time that it is used.
func repeatable(e *Expr) error {
	if e.volatile {
		return fault(Mismatch, "compute it in an earlier select", "a volatile value is compared more than once")
	}
	return nil
}

func membership(x *Expr, list []*Expr) (*Expr, error) {
	chain, err := compareEach(Or, x, []Op{Eq}, list)
	if err != nil || len(list) == 1 {
		return chain, err
	}
	args := []*Expr{x}
	for _, term := range chain.Args {
		if term.Op != Eq || term.Args[0] != x || term.Args[1].Op != Literal || term.Args[1].Type != x.Type || term.Args[1].Value.Null {
			return chain, nil
		}
		args = append(args, term.Args[1])
	}
	return node(In, chain.Type, args...), nil
}

// choice checks condition, result, ..., otherwise.
func choice(args []*Expr) (_ *Expr, err error) {
	var results []*Expr
	for i := 0; i+1 < len(args); i += 2 {
		if args[i], err = as(args[i], value.Bool, "a WHEN"); err != nil {
			return nil, err
		}
		results = append(results, args[i+1])
	}
	results = append(results, args[len(args)-1])
	t, err := unify("the CASE", results)
	if err != nil || t.Kind() == value.Unknown {
		return null(t), err
	}
	for i, r := range results {
		args[min(2*i+1, len(args)-1)] = r
	}
	e := node(Case, t, args...)
	e.soft = t.Kind() == value.Float64 && allSoft(results) && slices.ContainsFunc(results, func(r *Expr) bool { return r.soft })
	return e, nil
}

func choiceOf(x *Expr, args []*Expr) (_ *Expr, err error) {
	for i := 0; i+1 < len(args); i += 2 {
		if args[i], err = compareEach(Or, x, []Op{Eq}, args[i:i+1]); err != nil {
			return nil, err
		}
	}
	e, err := choice(args)
	if err == nil && e.Op == Case {
		e.Operand = x
	}
	return e, err
}

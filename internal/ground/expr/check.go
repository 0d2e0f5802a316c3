package expr

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// maxSize bounds an expression once BETWEEN, IN and the like have repeated their operands.
const maxSize = 200_000

// Scope is what the names in an expression may refer to.
type Scope struct {
	Columns   []value.Field
	Params    map[string]value.Type
	Functions map[string]Function
	// Positions, unless nil, gives each column's position in Columns, which spares a wide table the search.
	Positions map[string]int
	// Patterns, unless nil, counts the size of each pattern before it is parsed.
	Patterns *Patterns
}

// Function is the declaration of one of the host's functions.
type Function struct {
	Args                           []value.Type
	Result                         value.Type
	Aggregate, Mergeable, Volatile bool
}

// Check returns a parsed expression with its types resolved, conversions made
// explicit and shorthands written out.
func (s Scope) Check(e *Expr) (*Expr, error) {
	checked, err := s.check(e)
	if err == nil && checked.Type.Kind() == value.Unknown {
		return nil, e.blame(fault(Mismatch, "write CAST(NULL AS type)", "NULL alone has no type"))
	}
	return checked, err
}

// CheckCondition is Check for an expression that must be a bool.
func (s Scope) CheckCondition(e *Expr) (*Expr, error) {
	checked, err := s.check(e)
	if err != nil {
		return nil, err
	}
	checked, err = as(checked, value.Bool, "a condition")
	return checked, e.blame(err)
}

func (s Scope) check(e *Expr) (*Expr, error) {
	checked, err := s.resolve(e)
	return checked, e.blame(err)
}

func (s Scope) resolve(e *Expr) (*Expr, error) {
	switch e.Op {
	case Literal:
		return e, nil
	case number:
		f, _ := value.ParseFloat([]byte(e.Name))
		soft := literal(value.Of(value.Float64), value.Scalar{Float: f})
		soft.Name, soft.soft = e.Name, true
		return soft, nil
	case Column:
		return s.column(e.Name)
	case Param:
		if t, ok := s.Params[e.Name]; ok {
			return named(Param, e.Name, t), nil
		}
		fix := "declare it; " + suggest.Fix(e.Name, "parameters", slices.Sorted(maps.Keys(s.Params)))
		return nil, fault(UnknownName, fix, "unknown parameter %q", e.Name)
	case interval:
		return nil, fault(Mismatch, "add it to a time, or subtract it from one", "an interval is not a value")
	case star:
		return nil, fault(Syntax, "name a column", "only count takes *")
	case filtered:
		return nil, fault(Mismatch, "make it a whole column of an aggregate or an over node", "only an aggregate function has a FILTER")
	case Add, Sub:
		if e.Args[1].Op == interval || e.Op == Add && e.Args[0].Op == interval {
			return s.shift(e)
		}
	case Call:
		if _, ok := s.aggregate(e.Name); ok {
			return nil, fault(Mismatch, "make it a whole column of an aggregate, and compute with its result in a select after that",
				"the aggregate function %s cannot be used here", e.Name)
		}
	}
	args, err := s.checkAll(e.Args)
	if err != nil {
		return nil, err
	}
	checked, err := s.apply(e, args)
	if err == nil && checked.size > maxSize {
		return nil, fault(Syntax, "compute part of it in an earlier select", "the expression has more than %d terms", maxSize)
	}
	return checked, err
}

func (s Scope) checkAll(es []*Expr) (args []*Expr, err error) {
	args = make([]*Expr, len(es))
	for i, e := range es {
		if args[i], err = s.check(e); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func (s Scope) column(name string) (*Expr, error) {
	if i, ok := s.Positions[name]; ok {
		return named(Column, name, s.Columns[i].Type), nil
	}
	if i := slices.IndexFunc(s.Columns, func(f value.Field) bool { return f.Name == name }); i >= 0 {
		return named(Column, name, s.Columns[i].Type), nil
	}
	if s.Columns == nil {
		return nil, fault(UnknownColumn, "give a schema to the input or custom step upstream", "the type of column %q is not known", name)
	}
	var known []string
	for _, f := range s.Columns {
		known = append(known, f.Name)
	}
	return nil, fault(UnknownColumn, cmp.Or(clockAdvice(name), suggest.Fix(name, "columns", known)), "unknown column %q", name)
}

func (s Scope) shift(e *Expr) (*Expr, error) {
	operand, by := e.Args[0], e.Args[1]
	if by.Op != interval {
		operand, by = by, operand
	}
	t, err := s.check(operand)
	if err == nil {
		t, err = as(t, value.Timestamp, "what an interval moves")
	}
	if err != nil {
		return nil, err
	}
	shifted := node(Shift, t.Type, t)
	shifted.Value.Int = by.Value.Int
	if e.Op == Sub {
		shifted.Value.Int = -by.Value.Int
	}
	return shifted, nil
}

func (s Scope) apply(e *Expr, args []*Expr) (*Expr, error) {
	boolean := value.Of(value.Bool)
	switch e.Op {
	case Neg, Add, Sub, Mul, Div, Mod:
		return arithmetic(e.Op, args...)
	case Eq, Ne, Lt, Le, Gt, Ge:
		return compare(e.Op, args[0], args[1])
	case And, Or, Not:
		return uniform(e.Op, boolean, value.Bool, args)
	case Concat:
		return uniform(e.Op, value.Of(value.String), value.String, args)
	case Like, iLike:
		return like(e.Op, args)
	case differs:
		return distinctFrom(args[0], args[1])
	case IsNull:
		return node(IsNull, boolean, settle(args[0], boolean)), nil
	case between:
		return compareEach(And, args[0], []Op{Ge, Le}, args[1:])
	case In:
		return membership(args[0], args[1:])
	case Case:
		return choice(args)
	case caseOf:
		return choiceOf(args[0], args[1:])
	case Cast, TryCast:
		return explicitCast(e.Op, args[0], e.Type)
	}
	if e.distinct {
		return nil, fault(Syntax, "remove it", "%s does not take DISTINCT", e.Name)
	}
	return s.call(e.Name, args)
}

// uniform applies an operator whose operands all have one kind.
func uniform(op Op, result value.Type, operand value.Kind, args []*Expr) (_ *Expr, err error) {
	for i := range args {
		if args[i], err = as(args[i], operand, "an operand of "+string(op)); err != nil {
			return nil, err
		}
	}
	return node(op, result, args...), nil
}

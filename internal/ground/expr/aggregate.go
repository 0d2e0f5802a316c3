package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Aggregate is a checked call of an aggregate function.
type Aggregate struct {
	Func     string
	Distinct bool
	Host     bool         // Func is the host's
	Args     []*Expr      // none for count(*)
	Constant value.Scalar // the last argument, if it is one value for all rows, and so is not among Args
	Type     value.Type
	// Mergeable means that states made from different rows can be combined, and
	// are worth shipping in their place.
	Mergeable bool
	// TypedByArgument is as in [Builtin].
	TypedByArgument bool
	// State has the columns in which its state crosses between shards and is stored.
	// Their names are suffixes for the aggregate's own.
	State []value.Field
}

// StateVersion starts the text of a partial state.
const StateVersion = "v1:"

// Signature says what made a state: "avg(int64)", "count(distinct string)".
func (a *Aggregate) Signature() string {
	var words []string
	if a.Distinct {
		words = append(words, "distinct")
	}
	for _, arg := range a.Args {
		words = append(words, arg.Type.String())
	}
	return a.Func + "(" + strings.Join(words, " ") + ")"
}

// aggregate finds the aggregate function with a name. One of the host's hides any that is built in.
func (s Scope) aggregate(name string) (Builtin, bool) {
	f, declared := s.Functions[name]
	if !declared {
		return find(aggregates(), name)
	}
	check := func(c *call) (*Expr, error) { return c.host(f) }
	return Builtin{Name: name, check: check, state: encoded("state"), holistic: !f.Mergeable}, f.Aggregate
}

// unfiltered returns a parsed call without its FILTER, and the condition of that or nil.
func unfiltered(e *Expr) (call, condition *Expr) {
	if e != nil && e.Op == filtered {
		return e.Args[0], e.Args[1]
	}
	return e, nil
}

// CallColumns returns those that a parsed call reads in its arguments, and in its FILTER.
func (e *Expr) CallColumns() (arguments, filter []string) {
	call, condition := unfiltered(e)
	if condition != nil {
		filter = condition.Columns(nil)
	}
	return call.Columns(nil), filter
}

// CheckAggregate checks a parsed call of an aggregate function.
func (s Scope) CheckAggregate(e *Expr) (*Aggregate, error) {
	a, err := s.checkAggregate(e)
	return a, e.blame(err)
}

func (s Scope) checkAggregate(e *Expr) (*Aggregate, error) {
	e, condition := unfiltered(e)
	b, err := s.calledAggregate(e)
	if err != nil {
		return nil, err
	}
	a := &Aggregate{Func: e.Name, Distinct: e.distinct, Mergeable: !b.holistic, TypedByArgument: b.TypedByArgument}
	_, a.Host = s.Functions[e.Name]
	if a.Host && condition != nil {
		return nil, fault(Mismatch, "filter the rows before, or pass it a CASE", "the host's aggregates see NULLs, and so take no FILTER")
	}
	if e.Name == "count" && len(e.Args) == 1 && e.Args[0].Op == star {
		a.Type = value.Of(value.Int64)
	} else if err := s.checkArguments(a, b, e.Args); err != nil {
		return nil, err
	}
	if condition != nil {
		if err := s.filter(a, condition); err != nil {
			return nil, err
		}
	}
	if a.Distinct {
		b.state = encoded("values")
	}
	a.State = b.state(a)
	return a, nil
}

func (s Scope) calledAggregate(e *Expr) (Builtin, error) {
	const notACall = "this is not a call of an aggregate function"
	fix := `write "function(expression) AS name"; keys go in "by" or "per", and arithmetic on results in a select after it`
	if e == nil || e.Op != Call {
		return Builtin{}, fault(Mismatch, fix, notACall)
	}
	b, ok := s.aggregate(e.Name)
	if !ok {
		if _, scalar := find(scalars(), e.Name); !scalar {
			fix = cmp.Or(instead(e.Name), suggest.Fix(e.Name, "aggregate functions", slices.Sorted(slices.Values(names(aggregates())))))
		}
		return b, fault(Mismatch, fix, notACall)
	}
	if e.distinct && !b.distinct {
		return b, fault(Syntax, "only count, sum and string_agg do", "%s does not take DISTINCT", e.Name)
	}
	return b, nil
}

// checkArguments gives a call its arguments and its type, and the function that it is a shorthand for.
func (s Scope) checkArguments(a *Aggregate, b Builtin, parsed []*Expr) error {
	args, err := s.checkAll(parsed)
	if err != nil {
		return err
	}
	for i := 0; !a.Host && i < len(args); i++ {
		args[i] = settle(args[i], b.standInType())
	}
	checked, err := b.check(&call{name: a.Func, args: args})
	if err != nil {
		return err
	}
	a.Func, a.Type, a.Args = checked.Name, checked.Type, checked.Args
	if last := len(a.Args) - 1; b.constant {
		a.Args, a.Constant = a.Args[:last], a.Args[last].Value
	}
	return nil
}

func (b Builtin) standInType() value.Type { return value.Of(cmp.Or(b.standIn, value.Int64)) }

// filter makes a call's arguments NULL, which it skips, in the rows that do not meet a condition.
func (s Scope) filter(a *Aggregate, parsed *Expr) error {
	condition, err := s.CheckCondition(parsed)
	switch {
	case err != nil:
		return err
	case len(a.Args) == 0:
		a.Args = []*Expr{literal(value.Of(value.Int64), value.Scalar{Int: 1})}
	case len(a.Args) > 1:
		err = repeatable(condition)
	}
	for i, arg := range a.Args {
		a.Args[i] = node(Case, arg.Type, condition, arg, null(arg.Type))
	}
	return err
}

// CheckMerge checks a call that finishes states made elsewhere, where the columns
// that it names are not at hand. The types stand for its arguments; those that
// are missing are the declared ones of the host's aggregate, or else the function's usual one.
func (s Scope) CheckMerge(e *Expr, types []value.Type) (*Aggregate, error) {
	e, condition := unfiltered(e)
	if e == nil || e.Op != Call {
		return s.CheckAggregate(e)
	}
	if len(types) == 0 {
		types = s.Functions[e.Name].Args
	}
	b, _ := s.aggregate(e.Name) // If there is none, the check says so.
	standIn := *e
	standIn.Args = slices.Clone(e.Args)
	for i, a := range standIn.Args {
		switch {
		case a.Op == star && condition == nil, b.constant && i == len(e.Args)-1:
		case i < len(types):
			standIn.Args[i] = null(types[i])
		default:
			standIn.Args[i] = null(b.standInType())
		}
	}
	return s.CheckAggregate(&standIn)
}

func counting(c *call) (*Expr, error) {
	c.count(1, 1)
	return c.result(value.Of(value.Int64))
}

// picking checks an aggregate of n arguments that gives one of the first one's values.
func picking(n int) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		if !c.count(n, n) {
			return nil, c.err
		}
		return c.result(c.args[0].Type)
	}
}

func sum(c *call) (*Expr, error) {
	e, err := sameNumber(c)
	if err == nil && e.Type.Kind() == value.Decimal {
		e.Type = value.DecimalOf(mostDigits(e.Args), e.Type.Scale())
	}
	return e, err
}

func mean(c *call) (*Expr, error) {
	_, _ = sameNumber(c) // The call keeps the fault.
	return c.result(value.Of(value.Float64))
}

func quantile(c *call) (*Expr, error) {
	c.takes(0, value.Float64, value.Float64)
	if q, known := c.constant(1, "quantile"); known && !(q.Float >= 0 && q.Float <= 1) {
		c.fail("write 0.5 for the median", "the quantile must be from 0 to 1")
	}
	return c.result(value.Of(value.Float64))
}

// ofConditions checks an aggregate of bools that is another one's shorthand.
func ofConditions(function string) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		c.takes(0, value.Bool)
		c.name = function
		return c.result(value.Of(value.Bool))
	}
}

func listing(c *call) (*Expr, error) {
	c.takes(0, value.String, value.String)
	c.constant(1, "separator")
	return c.result(value.Of(value.String))
}

// counted is a state of a count, and of some more numbers of one kind.
func counted(k value.Kind, names ...string) func(*Aggregate) []value.Field {
	return func(*Aggregate) []value.Field {
		fields := []value.Field{{Name: "count", Type: value.Of(value.Int64)}}
		for _, name := range names {
			fields = append(fields, value.Field{Name: name, Type: value.Of(k)})
		}
		return fields
	}
}

// encoded is a state that is one string.
func encoded(name string) func(*Aggregate) []value.Field {
	return func(*Aggregate) []value.Field { return []value.Field{{Name: name, Type: value.Of(value.String)}} }
}

func totalState(a *Aggregate) []value.Field {
	if a.Args[0].Type.Wide() { // A sum with a word to spare, so that only the total can overflow.
		return counted(value.Int64, "top", "high", "low")(a)
	}
	if a.Args[0].Type.Exact() {
		return counted(value.Int64, "high", "low")(a)
	}
	return counted(value.Float64, "sum", "error")(a)
}

func pickedState(a *Aggregate) []value.Field {
	picked := value.Field{Name: "value", Type: a.Type}
	if len(a.Args) == 1 {
		return []value.Field{picked}
	}
	return []value.Field{{Name: "by", Type: a.Args[1].Type}, picked}
}

package expr

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// maxTokens bounds the tree that is built before its terms can be counted.
const maxTokens = 10 * maxSize

// Parse reads an expression.
func Parse(text string) (*Expr, error) {
	p := newParser(text)
	e := p.expression()
	return e, p.finish()
}

// parser descends recursively. After a fault it sees only the end of the text, so
// every loop stops and only the first fault is kept.
type parser struct {
	text  string
	token token
	after int // the offset that follows token
	taken int // the offset that follows the token before it
	depth int
	count int // of tokens
	err   error
}

func newParser(text string) *parser {
	p := &parser{text: text}
	p.next()
	return p
}

func (p *parser) next() token {
	taken := p.token
	p.taken = p.after
	if p.err == nil {
		p.token, p.after, p.err = scan(p.text, p.after)
	}
	p.count++
	if p.count == maxTokens {
		p.fail(taken.at, "compute part of it in an earlier select", "the expression has more than %d words and signs", maxTokens)
	}
	return taken
}

func (p *parser) fail(at int, fix, format string, args ...any) *Expr {
	if p.err == nil {
		p.err = syntax(p.text, at, fix, format, args...)
	}
	p.token = token{}
	return null(value.Type{})
}

func (p *parser) unexpected(wanted string) *Expr {
	if form, found := foreignForm(p.text, p.token.at); found && p.token.kind != tokenEnd {
		return p.fail(p.token.at, form.fix, "%s", form.cause)
	}
	fix := "write " + wanted + " there"
	switch p.token.kind {
	case tokenEnd:
		return p.fail(len(p.text), fix, "the text ends")
	case tokenWord:
		fix += `; a name with a space, or one that is a keyword, goes in "double quotes"`
	}
	return p.fail(p.token.at, fix, "unexpected %.40q", p.token.text)
}

func (p *parser) finish() error {
	if p.token.kind != tokenEnd {
		p.unexpected("an operator, or nothing,")
	}
	return p.err
}

func (p *parser) sees(word string) bool {
	return (p.token.kind == tokenWord || p.token.kind == tokenSymbol) && strings.EqualFold(p.token.text, word)
}

func (p *parser) accept(word string) bool {
	seen := p.sees(word)
	if seen {
		p.next()
	}
	return seen
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.unexpected(word)
	}
}

func (p *parser) tooDeep() *Expr {
	return p.fail(p.token.at, "compute part of it in an earlier select", "the expression nests deeper than %d", MaxDepth)
}

func (p *parser) node(op Op, args ...*Expr) *Expr {
	e := node(op, value.Type{}, args...)
	if e.depth > MaxDepth {
		return p.tooDeep()
	}
	if len(args) == 0 {
		return e
	}
	return p.since(int(args[0].start), e)
}

// since gives e the text from an offset through the last token that was taken.
func (p *parser) since(start int, e *Expr) *Expr {
	e.start, e.end = int32(start), int32(p.taken)
	return e
}

// nested bounds the recursion. It allows more than MaxDepth, so that the canonical
// text of any expression, with all its parentheses, can be read again.
func (p *parser) nested(parse func() *Expr) *Expr {
	p.depth++
	if p.depth > 3*MaxDepth {
		return p.tooDeep()
	}
	defer func() { p.depth-- }()
	return parse()
}

func (p *parser) expression() *Expr {
	return p.nested(func() *Expr { return p.chain(Or, func() *Expr { return p.chain(And, p.negation) }) })
}

func (p *parser) chain(op Op, operand func() *Expr) *Expr {
	args := []*Expr{operand()}
	for p.accept(string(op)) {
		args = append(args, operand())
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.node(op, args...)
}

func (p *parser) negation() *Expr {
	start := p.token.at
	if p.accept("NOT") {
		return p.since(start, p.node(Not, p.nested(p.negation)))
	}
	e := p.comparison()
	for p.accept("IS") {
		negated := p.accept("NOT")
		if p.accept("DISTINCT") {
			p.expect("FROM")
			e = p.negate(p.node(differs, e, p.comparison()), negated)
			continue
		}
		p.expect("NULL")
		e = p.negate(p.node(IsNull, e), negated)
	}
	return e
}

func (p *parser) negate(e *Expr, negated bool) *Expr {
	if negated {
		return p.node(Not, e)
	}
	return e
}

func (p *parser) comparison() *Expr {
	left := p.concatenation()
	if p.accept("!=") {
		return p.node(Ne, left, p.concatenation())
	}
	for _, op := range [...]Op{Eq, Ne, Lt, Le, Gt, Ge} {
		if p.accept(string(op)) {
			return p.node(op, left, p.concatenation())
		}
	}
	switch negated := p.accept("NOT"); {
	case p.accept("LIKE"):
		return p.negate(p.like(Like, left), negated)
	case p.accept("ILIKE"):
		return p.negate(p.like(iLike, left), negated)
	case p.accept("BETWEEN"):
		low := p.concatenation()
		p.expect("AND")
		return p.negate(p.node(between, left, low, p.concatenation()), negated)
	case p.accept("IN"):
		p.expect("(")
		return p.negate(p.node(In, p.list(left)...), negated)
	case negated:
		return p.unexpected("IN, LIKE, ILIKE or BETWEEN")
	}
	return left
}

func (p *parser) like(op Op, left *Expr) *Expr {
	pattern := p.concatenation()
	if p.accept("ESCAPE") {
		return p.node(op, left, pattern, p.concatenation())
	}
	return p.node(op, left, pattern)
}

// list appends one or more expressions to args, up to a closing parenthesis.
func (p *parser) list(args ...*Expr) []*Expr {
	for more := true; more; more = p.accept(",") {
		args = append(args, p.expression())
	}
	p.expect(")")
	return args
}

func (p *parser) concatenation() *Expr { return p.leftToRight(p.sum, Concat) }
func (p *parser) sum() *Expr           { return p.leftToRight(p.product, Add, Sub) }
func (p *parser) product() *Expr       { return p.leftToRight(p.signed, Mul, Div, Mod) }

func (p *parser) leftToRight(operand func() *Expr, ops ...Op) *Expr {
	e := operand()
	for i := 0; i < len(ops); i++ {
		if p.accept(string(ops[i])) {
			e, i = p.node(ops[i], e, operand()), -1
		}
	}
	return e
}

func (p *parser) signed() *Expr {
	start := p.token.at
	return p.since(start, p.afterSign())
}

func (p *parser) afterSign() *Expr {
	switch {
	case p.accept("+"):
		return p.nested(p.signed)
	case !p.accept("-"):
		return p.primary()
	case p.token.kind == tokenNumber: // Read as one, so that the least int64 can be written.
		return p.number("-")
	}
	return p.node(Neg, p.nested(p.signed))
}

func (p *parser) number(sign string) *Expr {
	t := p.next()
	text := sign + strings.ToLower(t.text)
	if strings.ContainsAny(text, ".e") {
		if _, err := value.ParseFloat([]byte(text)); err != nil {
			return p.fail(t.at, "write a smaller one", "the number is too large")
		}
		return named(number, text, value.Type{})
	}
	n, err := value.ParseInt([]byte(text))
	if err != nil {
		return p.fail(t.at, "add .0 for a float64, or write CAST('...' AS decimal(38,0))", "the number is too large for an int64")
	}
	return literal(value.Of(value.Int64), value.Scalar{Int: n})
}

func (p *parser) primary() *Expr {
	switch t := p.token; {
	case t.kind == tokenNumber:
		return p.number("")
	case t.kind == tokenString:
		return literal(value.Of(value.String), value.Scalar{Text: p.next().text})
	case t.kind == tokenQuoted && t.text == "":
		return p.fail(t.at, "write '' for empty text", "a name is empty")
	case t.kind == tokenQuoted:
		return named(Column, p.next().text, value.Type{})
	case t.kind == tokenParam:
		return named(Param, p.next().text, value.Type{})
	case p.accept("("):
		defer p.expect(")")
		return p.expression()
	case p.accept("NULL"):
		return null(value.Type{})
	case p.accept("TRUE"):
		return literal(value.Of(value.Bool), value.Scalar{Int: 1})
	case p.accept("FALSE"):
		return literal(value.Of(value.Bool), value.Scalar{})
	case p.accept("CASE"):
		return p.choice()
	case t.kind != tokenWord || isReserved(strings.ToLower(t.text)):
		return p.unexpected("a value")
	}
	word := p.next()
	switch lower := strings.ToLower(word.text); {
	case p.token.kind == tokenString && (lower == "date" || lower == "timestamp" || lower == "interval"):
		return p.typedLiteral(lower, p.next())
	case !p.accept("("):
		return named(Column, word.text, value.Type{})
	case lower == "cast" || lower == "try_cast":
		return p.cast(Op(strings.ToUpper(lower)))
	default:
		return p.call(lower)
	}
}

func (p *parser) typedLiteral(kind string, t token) *Expr {
	if kind == "interval" {
		d, err := value.ParseDuration(t.text)
		if err != nil || d%1000 != 0 {
			return p.fail(t.at, "write whole microseconds, like '90s', '1h30m' or '7d'; for months, use date_add",
				"%.40q is not an interval", t.text)
		}
		e := node(interval, value.Type{})
		e.Value.Int = d.Microseconds()
		return e
	}
	typ, _ := value.ParseType(kind)
	v, err := value.Parse([]byte(t.text), typ)
	if err != nil {
		return p.fail(t.at, "write it like '2026-01-31' or '2026-01-31T09:30:00Z'", "%.40q is not a %s", t.text, kind)
	}
	return literal(typ, v)
}

func (p *parser) choice() *Expr {
	op := Case
	var args []*Expr
	if !p.sees("WHEN") {
		op, args = caseOf, append(args, p.expression())
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		args = append(args, p.expression())
		p.expect("THEN")
		args = append(args, p.expression())
	}
	otherwise := null(value.Type{})
	if p.accept("ELSE") {
		otherwise = p.expression()
	}
	p.expect("END")
	return p.node(op, append(args, otherwise)...)
}

func (p *parser) cast(op Op) *Expr {
	operand := p.expression()
	p.expect("AS")
	name := p.next()
	if p.accept("(") {
		precision := p.next().text
		p.expect(",")
		name.text = fmt.Sprintf("%s(%s,%s)", name.text, precision, p.next().text)
		p.expect(")")
	}
	t, err := value.ParseType(name.text)
	if err != nil {
		return p.fail(name.at, "use bool, int64, float64, decimal(p,s) with p up to 38, string, date or timestamp", "%.40q is not a type",
			name.text)
	}
	p.expect(")")
	e := p.node(op, operand)
	e.Type = t
	return e
}

func (p *parser) call(name string) *Expr {
	var args []*Expr
	distinct := p.accept("DISTINCT")
	switch {
	case !distinct && p.accept("*"):
		args = append(args, node(star, value.Type{}))
		p.expect(")")
	case distinct || !p.accept(")"):
		args = p.list()
	}
	e := p.node(Call, args...)
	e.Name, e.distinct = name, distinct
	if !p.accept("FILTER") {
		return e
	}
	p.expect("(")
	p.expect("WHERE")
	defer p.expect(")")
	return p.node(filtered, e, p.expression())
}

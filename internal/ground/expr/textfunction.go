package expr

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// This file checks the functions of text that need more than fixed kinds of argument.

func textLiteral(text string) *Expr { return literal(value.Of(value.String), value.Scalar{Text: text}) }

// concat is concat_ws with no separator.
func concat(c *call) (*Expr, error) {
	if !c.count(1, max(len(c.args), 2)) {
		return nil, c.err
	}
	c.args = append([]*Expr{textLiteral("")}, c.args...)
	e, err := concatWith(c)
	if err == nil {
		e.Name = "concat_ws"
	}
	return e, err
}

// concatWith makes text of the types that have only one usual form.
func concatWith(c *call) (*Expr, error) {
	text := value.Of(value.String)
	if !c.count(2, max(len(c.args), 3)) {
		return nil, c.err
	}
	c.args[0], c.err = as(c.args[0], value.String, "the separator of "+c.name)
	for i := 1; i < len(c.args); i++ {
		if k := c.args[i].Type.Kind(); k == value.Float64 || k == value.Timestamp {
			c.fail("write it with CAST(... AS string), or with strftime", "a %s has more than one form as text", k)
		}
		c.args[i] = cast(settle(c.args[i], text), text)
	}
	return c.result(text)
}

// Replacement is a piece of what regexp_replace puts in: some text, and then a group of the match unless that is negative.
type Replacement struct {
	Text  string
	Group int
}

// ParseReplacement reads text in which \1 is the first group, \0 the whole match and \\ a backslash.
func ParseReplacement(text string) (pieces []Replacement, err error) {
	for {
		before, after, found := strings.Cut(text, `\`)
		switch {
		case !found:
			return append(pieces, Replacement{Text: before, Group: -1}), nil
		case strings.HasPrefix(after, `\`):
			pieces = append(pieces, Replacement{Text: before + `\`, Group: -1})
		case after != "" && isDigit(rune(after[0])):
			pieces = append(pieces, Replacement{Text: before, Group: int(after[0] - '0')})
		default:
			return nil, errors.New("a backslash in the replacement is followed by neither a digit nor another")
		}
		text = after[1:]
	}
}

func regexpReplace(c *call) (*Expr, error) {
	c.takes(1, value.String, value.String, value.String, value.String)
	size, groups, known := c.pattern()
	replacement, _ := c.constant(2, "replacement")
	pieces, err := ParseReplacement(replacement.Text)
	if err != nil {
		c.fail(`write \1 for a group, and \\ for a backslash`, "%v", err)
	}
	for _, piece := range pieces {
		if known && piece.Group > groups {
			c.fail(`use \0 for the whole match`, "the pattern has no group %d", piece.Group)
		}
	}
	if options, _ := c.constant(3, "options"); options.Text != "" && options.Text != "g" {
		c.fail("write 'g' to replace every match; to ignore case, start the pattern with (?i)", "unknown options %q", options.Text)
	}
	e, err := c.result(value.Of(value.String))
	if err == nil {
		e.patternSize = size
	}
	return e, err
}

func jsonExtract(c *call) (*Expr, error) {
	c.takes(0, value.String, value.String)
	if path, known := c.constant(1, "path"); known {
		if _, err := ParsePath(path.Text); err != nil {
			c.fail(`write it like '$.items[0]."unit price"'; for every element of an array, use an explode`, "%q is not a path", path.Text)
		}
	}
	return c.result(value.Of(value.String))
}

// likeEscape checks LIKE with an ESCAPE.
func likeEscape(c *call) (*Expr, error) {
	c.takes(0, value.String, value.String, value.String)
	if escape, known := c.constant(2, "escape"); known && (len(escape.Text) != 1 || escape.Text[0] >= utf8.RuneSelf) {
		c.fail(`write one ASCII character, such as '\'`, "%q cannot be an escape", escape.Text)
	}
	return c.result(value.Of(value.Bool))
}

// hasWholePattern reports whether the pattern of a checked like_escape cannot end in its escape.
func hasWholePattern(e *Expr) bool {
	pattern, escape := e.Args[1], e.Args[2]
	trailing := len(pattern.Value.Text) - len(strings.TrimRight(pattern.Value.Text, escape.Value.Text))
	return pattern.Op == Literal && escape.Op == Literal && trailing%2 == 0
}

// like checks LIKE and ILIKE, which lowers all its operands, with or without an ESCAPE.
func like(op Op, args []*Expr) (*Expr, error) {
	e, err := uniform(op, value.Of(value.Bool), value.String, args)
	if err != nil {
		return nil, err
	}
	for i, a := range args {
		switch {
		case op != iLike:
		case a.Op == Literal:
			args[i] = literal(a.Type, value.Scalar{Null: a.Value.Null, Text: strings.ToLower(a.Value.Text)})
		case i < 2:
			args[i] = named(Call, "lower", a.Type, a)
		}
	}
	if len(args) == 3 {
		return likeEscape(&call{name: "like_escape", args: args})
	}
	return node(Like, e.Type, args...), nil
}

package reference

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func concatWith(_ *expr.Expr, args Row) (value.Scalar, error) {
	if args[0].Null {
		return null(), nil
	}
	var parts []string
	for _, v := range args[1:] {
		if !v.Null {
			parts = append(parts, v.Text)
		}
	}
	return text(strings.Join(parts, args[0].Text)), nil
}

func position(_ *expr.Expr, args Row) (value.Scalar, error) {
	before, _, found := strings.Cut(args[0].Text, args[1].Text)
	if !found {
		return integer(0), nil
	}
	return integer(len([]rune(before)) + 1), nil
}

func ofTwoTexts(test func(s, part string) bool) function {
	return func(_ *expr.Expr, args Row) (value.Scalar, error) {
		return boolean(test(args[0].Text, args[1].Text)), nil
	}
}

// ends is left and right.
func ends(x *expr.Expr, args Row) (value.Scalar, error) {
	s, n := []rune(args[0].Text), args[1].Int
	if n < 0 {
		n = max(n+int64(len(s)), 0)
	}
	n = min(n, int64(len(s)))
	if x.Name == "left" {
		return text(string(s[:n])), nil
	}
	return text(string(s[int64(len(s))-n:])), nil
}

func pad(x *expr.Expr, args Row) (value.Scalar, error) {
	s, n, fill := []rune(args[0].Text), max(args[1].Int, 0), []rune(args[2].Text)
	switch {
	case n <= int64(len(s)):
		return text(string(s[:n])), nil
	case len(fill) == 0:
		return null(), errors.New("nothing to pad with")
	case n > 1<<20:
		return null(), ErrUndecided // Executors have limits of their own.
	}
	padding := string(slices.Repeat(fill, int(n))[:int(n)-len(s)])
	if x.Name == "lpad" {
		return text(padding + string(s)), nil
	}
	return text(string(s) + padding), nil
}

func trimEnd(x *expr.Expr, args Row) (value.Scalar, error) {
	goes := func(r rune) bool { return unicode.Is(unicode.Zs, r) }
	if len(args) > 1 {
		goes = func(r rune) bool { return slices.Contains([]rune(args[1].Text), r) }
	}
	if x.Name == "ltrim" {
		return text(strings.TrimLeftFunc(args[0].Text, goes)), nil
	}
	return text(strings.TrimRightFunc(args[0].Text, goes)), nil
}

func regexpReplace(_ *expr.Expr, args Row) (value.Scalar, error) {
	re, errPattern := regexp.Compile(args[1].Text)
	pieces, errReplacement := expr.ParseReplacement(args[2].Text)
	if err := errors.Join(errPattern, errReplacement); err != nil {
		return null(), err
	}
	most := 1
	if len(args) > 3 && args[3].Text == "g" {
		most = -1
	}
	s, result, done := args[0].Text, "", 0
	for _, match := range re.FindAllStringSubmatchIndex(s, most) {
		result += s[done:match[0]]
		for _, piece := range pieces {
			result += piece.Text
			if piece.Group >= 0 && match[2*piece.Group] >= 0 {
				result += s[match[2*piece.Group]:match[2*piece.Group+1]]
			}
		}
		done = match[1]
	}
	return text(result + s[done:]), nil
}

func likeEscape(_ *expr.Expr, args Row) (value.Scalar, error) {
	form, escaped := `(?s)\A`, false
	for _, r := range args[1].Text {
		switch {
		case escaped:
			form, escaped = form+regexp.QuoteMeta(string(r)), false
		case string(r) == args[2].Text:
			escaped = true
		case r == '%':
			form += ".*"
		case r == '_':
			form += "."
		default:
			form += regexp.QuoteMeta(string(r))
		}
	}
	if escaped {
		return null(), errors.New("a pattern ends in its escape")
	}
	matches, err := regexp.MatchString(form+`\z`, args[0].Text)
	return boolean(matches), err
}

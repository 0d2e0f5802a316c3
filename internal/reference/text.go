package reference

import (
	"errors"
	"math/big"
	"regexp"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func ofText(f func(string) string) function {
	return func(_ *expr.Expr, args Row) (value.Scalar, error) { return text(f(args[0].Text)), nil }
}

func replace(_ *expr.Expr, args Row) (value.Scalar, error) {
	if args[1].Text == "" {
		return args[0], nil
	}
	return text(strings.ReplaceAll(args[0].Text, args[1].Text, args[2].Text)), nil
}

func search(x *expr.Expr, args Row) (value.Scalar, error) {
	re, err := regexp.Compile(args[1].Text)
	if err != nil {
		return null(), err
	}
	switch match := re.FindStringSubmatch(args[0].Text); {
	case x.Name == "regexp_like":
		return boolean(match != nil), nil
	case match == nil:
		return text(""), nil
	case len(args) == 2:
		return text(match[0]), nil
	default:
		return text(match[args[2].Int]), nil
	}
}

// substring keeps the characters whose positions, from 1, are in [start, start+length).
func substring(_ *expr.Expr, args Row) (value.Scalar, error) {
	s, bounds := args[0].Text, args[1:]
	start := big.NewInt(bounds[0].Int)
	var end *big.Int
	if len(bounds) > 1 {
		if bounds[1].Int < 0 {
			return null(), errors.New("a substring of negative length")
		}
		end = new(big.Int).Add(start, big.NewInt(bounds[1].Int))
	}
	var kept []rune
	for i, r := range []rune(s) {
		if at := big.NewInt(int64(i + 1)); at.Cmp(start) >= 0 && (end == nil || at.Cmp(end) < 0) {
			kept = append(kept, r)
		}
	}
	return text(string(kept)), nil
}

func splitPart(_ *expr.Expr, args Row) (value.Scalar, error) {
	s, separator, n := args[0].Text, args[1].Text, args[2].Int
	parts := []string{s}
	if separator != "" {
		parts = strings.Split(s, separator)
	}
	switch count := int64(len(parts)); {
	case n == 0:
		return null(), errors.New("there is no part 0")
	case n > count || n < -count:
		return text(""), nil
	case n < 0:
		return text(parts[count+n]), nil
	}
	return text(parts[n-1]), nil
}

// like keeps, for each prefix of s, whether the pattern so far matches it.
func like(s, pattern []rune) bool {
	matches := make([]bool, len(s)+1)
	matches[0] = true
	for _, p := range pattern {
		next := make([]bool, len(s)+1)
		for i := range next {
			if p == '%' {
				next[i] = matches[i] || i > 0 && next[i-1]
			} else {
				next[i] = i > 0 && matches[i-1] && (p == '_' || p == s[i-1])
			}
		}
		matches = next
	}
	return matches[len(s)]
}

package reference

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func textFunction(name string, args Row) (value.Scalar, error) {
	s := args[0].Text
	switch name {
	case "length":
		return integer(len([]rune(s))), nil
	case "lower":
		return text(strings.ToLower(s)), nil
	case "upper":
		return text(strings.ToUpper(s)), nil
	case "trim":
		return text(strings.Trim(s, " ")), nil
	case "sha256":
		return text(fmt.Sprintf("%x", sha256.Sum256([]byte(s)))), nil
	case "substring":
		return substring(s, args[1:])
	case "replace":
		if args[1].Text == "" {
			return text(s), nil
		}
		return text(strings.ReplaceAll(s, args[1].Text, args[2].Text)), nil
	case "split_part":
		return splitPart(s, args[1].Text, args[2].Int)
	case "regexp_like", "regexp_extract":
		re, err := regexp.Compile(args[1].Text)
		if err != nil {
			return null(), err
		}
		switch match := re.FindStringSubmatch(s); {
		case name == "regexp_like":
			return boolean(match != nil), nil
		case match == nil:
			return text(""), nil
		case len(args) == 2:
			return text(match[0]), nil
		default:
			return text(match[args[2].Int]), nil
		}
	}
	return null(), fmt.Errorf("the function %q is not implemented", name)
}

// substring keeps the characters whose positions, from 1, are in [start, start+length).
func substring(s string, bounds Row) (value.Scalar, error) {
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

func splitPart(s, separator string, n int64) (value.Scalar, error) {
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

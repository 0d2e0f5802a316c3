package sqlgen

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// pattern rewrites a call's RE2 pattern for Java, where the same text can mean something else.
func (g *generator) pattern(e *expr.Expr) string {
	re, err := syntax.Parse(constantText(e, 1), syntax.Perl)
	if err != nil {
		return g.fail(err)
	}
	if repeatsNothing(re) && e.Name != "regexp_like" {
		g.refuse("extract or replace with a pattern that repeats a part which may be empty")
	}
	// Java would also try to match in the middle of a surrogate pair, unless the pattern holds one.
	return javaPattern(re) + "\U00010000{0}"
}

func javaPattern(re *syntax.Regexp) string {
	const word = `[0-9A-Za-z_]`
	subs := each(re.Sub, javaPattern)
	switch re.Op {
	case syntax.OpLiteral:
		return strings.Join(each(re.Rune, func(r rune) string {
			ranges := []rune{r, r}
			for other := unicode.SimpleFold(r); other != r && re.Flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
				ranges = append(ranges, other, other)
			}
			return class(ranges)
		}), "")
	case syntax.OpCharClass:
		return class(re.Rune)
	case syntax.OpCapture:
		return "(" + subs[0] + ")"
	case syntax.OpConcat:
		return strings.Join(subs, "")
	case syntax.OpAlternate:
		return "(?:" + strings.Join(subs, "|") + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		times := map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
		if re.Op == syntax.OpRepeat {
			times = strings.Replace(fmt.Sprintf("{%d,%d}", re.Min, re.Max), "-1", "", 1)
		}
		if re.Flags&syntax.NonGreedy != 0 {
			times += "?"
		}
		return "(?:" + subs[0] + ")" + times
	}
	return map[syntax.Op]string{
		syntax.OpNoMatch: `(?!)`, syntax.OpEmptyMatch: `(?:)`, syntax.OpAnyChar: `(?s:.)`, syntax.OpAnyCharNotNL: `[^\n]`,
		syntax.OpBeginLine: `(?<![^\n])`, syntax.OpEndLine: `(?![^\n])`, syntax.OpBeginText: `\A`, syntax.OpEndText: `\z`,
		syntax.OpWordBoundary:   `(?:(?<=` + word + `)(?!` + word + `)|(?<!` + word + `)(?=` + word + `))`,
		syntax.OpNoWordBoundary: `(?:(?<=` + word + `)(?=` + word + `)|(?<!` + word + `)(?!` + word + `))`,
	}[re.Op]
}

// class writes pairs of a first and a last character.
func class(ranges []rune) string {
	if len(ranges) == 0 {
		return `(?!)`
	}
	var s strings.Builder
	for pair := range slices.Chunk(ranges, 2) {
		fmt.Fprintf(&s, `\x{%x}`, pair[0])
		if pair[1] > pair[0] {
			fmt.Fprintf(&s, `-\x{%x}`, pair[1])
		}
	}
	return "[" + s.String() + "]"
}

// repeatsNothing finds the loops on whose matches a backtracking matcher and RE2 disagree.
func repeatsNothing(re *syntax.Regexp) bool {
	loops := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat
	return loops && mayBeEmpty(re.Sub[0]) || slices.ContainsFunc(re.Sub, repeatsNothing)
}

func mayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, mayBeEmpty)
	case syntax.OpRepeat:
		return re.Min == 0 || mayBeEmpty(re.Sub[0])
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
	}
	return true
}

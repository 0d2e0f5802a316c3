package sqlgen

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// small narrows a count of characters or parts to Spark's 32 bits. No text is as long as that.
func small(n string) string {
	return "CAST(least(greatest(" + n + ", -1073741824), 1073741824) AS INT)"
}

// like doubles the backslashes, since ours has no escape character.
func (g *spark) like(e *expr.Expr, args []string) string {
	if pattern := e.Args[1]; pattern.Op == expr.Literal && !pattern.Value.Null {
		return "(" + args[0] + " LIKE " + sparkText(strings.ReplaceAll(pattern.Value.Text, `\`, `\\`)) + ")"
	}
	return fmt.Sprintf("(%s LIKE replace(%s, %s, %s))", args[0], args[1], sparkText(`\`), sparkText(`\\`))
}

func (g *spark) regexpLike(e *expr.Expr, args []string) string {
	return "(" + args[0] + " RLIKE " + sparkText(g.pattern(e)) + ")"
}

func (g *spark) regexpExtract(e *expr.Expr, args []string) string {
	return fmt.Sprintf("regexp_extract(%s, %s, CAST(%s AS INT))", args[0], sparkText(g.pattern(e)), append(args, "0")[2])
}

func (g *spark) splitPart(_ *expr.Expr, args []string) string {
	return g.let(args, func(a []string) string {
		return g.unless(a, a[2]+" = 0", "there is no part 0", fmt.Sprintf("split_part(%s, %s, %s)", a[0], a[1], small(a[2])))
	})
}

// substring keeps the start positive, since Spark counts a negative one from the end.
func (g *spark) substring(_ *expr.Expr, args []string) string {
	return g.let(args, func(a []string) string {
		start := small("greatest(" + a[1] + ", 1)")
		if len(a) == 2 {
			return fmt.Sprintf("IF(%s, NULL, substring(%s, %s))", anyNull(a), a[0], start)
		}
		length := small(fmt.Sprintf("greatest(CAST(%s AS DECIMAL(19, 0)) + least(%s, 1) - 1, 0)", a[2], a[1]))
		return g.unless(a, a[2]+" < 0", "a substring of negative length", fmt.Sprintf("substring(%s, %s, %s)", a[0], start, length))
	})
}

func anyNull(args []string) string { return strings.Join(args, " IS NULL OR ") + " IS NULL" }

// recase maps each character to one other, where Spark looks at its neighbours and may
// give several. Special lists the characters that have both kinds of mapping.
func recase(special string, simple func(rune) rune) sparkFunction {
	const format = "IF(length(%[1]s) = octet_length(%[1]s), %[2]s(%[1]s), array_join(transform(regexp_extract_all(%[1]s, '(?s).', 0), " +
		"ch -> IF(length(%[2]s(ch)) = 1, %[2]s(ch), translate(ch, %[3]s, %[4]s))), ''))"
	return func(g *spark, e *expr.Expr, args []string) string {
		return g.with(args, format, e.Name, sparkText(special), sparkText(strings.Map(simple, special)))
	}
}

// end is left or right.
func (g *spark) end(e *expr.Expr, args []string) string {
	return g.let(args, func(a []string) string {
		count := small(fmt.Sprintf("IF(%[2]s < 0, length(%[1]s) + %[2]s, %[2]s)", a[0], a[1]))
		return fmt.Sprintf("IF(%s, NULL, %s(%s, %s))", anyNull(a), e.Name, a[0], count)
	})
}

func (g *spark) pad(e *expr.Expr, args []string) string {
	const longest = 64 << 20 // as in the local runner
	return g.let(args, func(a []string) string {
		padded := fmt.Sprintf("%s(%s, %s, %s)", e.Name, a[0], small(a[1]), a[2])
		padded = fmt.Sprintf("IF(%s > %d, %s, %s)", a[1], longest, g.raise("text that is too long"), padded)
		return g.unless(a, fmt.Sprintf("%s > length(%s) AND %s = ''", a[1], a[0], a[2]), "nothing to pad with", padded)
	})
}

// trimEnd is ltrim or rtrim, which by default remove every kind of space.
func trimEnd(side string) sparkFunction {
	return func(_ *spark, _ *expr.Expr, args []string) string {
		const spaces = " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
		return fmt.Sprintf("trim(%s %s FROM %s)", side, append(args, sparkText(spaces))[1], args[0])
	}
}

// likeEscape drops the escapes that are before ordinary characters, at which Spark would fail.
func (g *spark) likeEscape(e *expr.Expr, args []string) string {
	escape := args[2]
	needless := fmt.Sprintf(`(\x%[1]x[_%%\x%[1]x])|\x%[1]x(?s:(.))`, constantText(e, 2))
	return g.let(args[:2], func(a []string) string {
		matches := fmt.Sprintf("(%s LIKE regexp_replace(%s, %s, %s) ESCAPE %s)", a[0], a[1], sparkText(needless), sparkText("$1$2"), escape)
		if !e.FailsItself() {
			return matches
		}
		unfinished := fmt.Sprintf("(length(%[1]s) - length(trim(TRAILING %s FROM %[1]s))) %% 2 = 1", a[1], escape)
		return g.unless(a, unfinished, "a pattern ends in its escape", matches)
	})
}

// regexpReplace makes the first match the only one, if need be, by having it take the rest of the text.
func (g *spark) regexpReplace(e *expr.Expr, args []string) string {
	// Java would also find an empty match just after another match, and one between the halves of a surrogate pair.
	pattern := `(?![\x{dc00}-\x{dfff}])(?>(` + g.pattern(e) + `))(?:\A|(?!\G))`
	pieces, err := expr.ParseReplacement(constantText(e, 2))
	if err != nil {
		return g.fail(err)
	}
	replacement := strings.Join(each(pieces, func(piece expr.Replacement) string {
		text := regexp.MustCompile(`[\\$0-9]`).ReplaceAllString(piece.Text, `\$0`)
		if piece.Group < 0 {
			return text
		}
		return fmt.Sprintf("%s$%d", text, piece.Group+1)
	}), "")
	if len(args) < 4 || constantText(e, 3) != "g" {
		pattern += `(?<rest>(?s:.*))`
		replacement += "${rest}"
	}
	return fmt.Sprintf("regexp_replace(%s, %s, %s)", args[0], sparkText(pattern), sparkText(replacement))
}

package sqlgen

import (
	"fmt"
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
		return fmt.Sprintf("(CASE WHEN %s THEN NULL WHEN %s = 0 THEN %s ELSE split_part(%s, %s, %s) END)",
			anyNull(a), a[2], g.raise("there is no part 0"), a[0], a[1], small(a[2]))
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
		return fmt.Sprintf("(CASE WHEN %s THEN NULL WHEN %s < 0 THEN %s ELSE substring(%s, %s, %s) END)",
			anyNull(a), a[2], g.raise("a substring of negative length"), a[0], start, length)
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

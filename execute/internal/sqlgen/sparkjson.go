package sqlgen

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/plan"
)

// Spark's readers of JSON write numbers with Java's digits, take null for the text "null", and escape the characters past
// U+FFFF in what they copy. So each of those is marked first, and is turned back afterwards.

// mark returns text that is in no value, since the folder's name is drawn for this attempt.
func (g *spark) mark(purpose string) string {
	return fmt.Sprintf("x%.12x", sha256.Sum256([]byte(purpose+g.folder)))
}

const astral = `[\x{10000}-\x{10ffff}]`

// marked makes each number and null a string between two marks, and puts another before each astral character.
// It also replaces half of a surrogate pair, for which Spark would give NULL.
func (g *spark) marked(x string) string {
	replace := func(passed, found, replacement string) {
		x = fmt.Sprintf("regexp_replace(%s, %s, %s)", x, sparkText(`\G((?:`+passed+`)*+)`+found), sparkText("$1"+replacement))
	}
	const scalar = `((?>null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?))(?!\s*:)`
	const half, pair = `\\u[dD][89a-fA-F]\p{XDigit}{2}`, `\\u[dD][89abAB]..\\u[dD][c-fC-F]..`
	const otherEscape = `(?!` + half + `)\\.`
	replace(`[^"0-9n-]++|"(?:[^"\\]++|\\.)*+"`, scalar, `"`+g.mark("scalar")+"$2"+g.mark("scalar")+`"`)
	replace(`[^\\]++|`+pair+"|"+otherEscape, half, `\\ufffd`)
	replace(`[^\\\x{10000}-\x{10ffff}]++|`+otherEscape, "("+pair+"|"+astral+")", g.mark("astral")+"$2")
	return x
}

// withJSON gives body some JSON with its marks, and fails at other text.
func (g *spark) withJSON(x string, body func(marked string) string) string {
	return g.bind([]string{g.marked(x)}, func(a []string) string {
		// Spark ignores what follows a value, so the text must be seen to be one element, and no more.
		followed := elements(fmt.Sprintf("'[' || %s || %s", a[0], sparkText(`,"`+g.mark("end")+`"]`)))
		return fmt.Sprintf("(CASE WHEN %s IS NULL THEN NULL WHEN get(%s, 1) = '%s' THEN %s ELSE %s END)",
			a[0], followed, g.mark("end"), body(a[0]), g.raise("text that is not json"))
	})
}

func elements(array string) string {
	return "from_json(" + array + ", 'array<string>', map('allowSingleQuotes', 'false', 'allowNonNumericNumbers', 'false'))"
}

// unmarked returns the text of a value that Spark found.
func (g *spark) unmarked(found string) string {
	mend := func(text, mark, piece string) string {
		return fmt.Sprintf("array_join(transform(split(%s, %s), (p, i) -> %s), '')", text, sparkText(mark), piece)
	}
	scalar, quote := g.mark("scalar"), sparkText(`"`)
	found = mend(fmt.Sprintf("nullif(%s, '%[2]snull%[2]s')", found, scalar), `"?`+scalar+`"?`, "IF(i % 2 = 0, p, "+jsonNumber("p")+")")
	unescaped := fmt.Sprintf("get_json_object(%[1]s || left(p, 12) || %[1]s, '$') || substring(p, 13)", quote)
	return mend(found, g.mark("astral"), fmt.Sprintf("IF(i > 0 AND startswith(p, %s), %s, p)", sparkText(`\u`), unescaped))
}

// jsonNumber writes one as a float if it has a point or an exponent, at most 15 digits, and an ordinary size.
func jsonNumber(written string) string {
	digits := fmt.Sprintf("trim(BOTH '0' FROM regexp_replace(%s, '[eE].*|[-.]', ''))", written)
	size := "abs(TRY_CAST(" + written + " AS DOUBLE))"
	unsigned := "trim(LEADING '-' FROM " + written + ")"
	plain := fmt.Sprintf("IF(%s < 1D, CAST(CAST(%[2]s AS DECIMAL(21, 20)) AS STRING), CAST(CAST(%[2]s AS DECIMAL(35, 14)) AS STRING))",
		size, unsigned)
	plain = fmt.Sprintf("IF(%s = '', '0.0', regexp_replace(%s, '(?<=[0-9])0+$', ''))", digits, plain)
	ordinary := fmt.Sprintf("%[1]s = '' OR length(%[1]s) <= 15 AND %[2]s >= 1E-6D AND %[2]s < 1E21D", digits, size)
	return fmt.Sprintf("IF(%[1]s RLIKE '[.eE]' AND (%s), IF(startswith(%[1]s, '-'), '-', '') || %[3]s, %[1]s)", written, ordinary, plain)
}

func (g *spark) jsonExtract(e *expr.Expr, args []string) string {
	steps, err := expr.ParsePath(constantText(e, 1))
	if err != nil {
		return g.fail(err)
	}
	path := "$"
	for _, step := range steps {
		switch {
		case step.InArray:
			path += fmt.Sprintf("[%d]", step.Index)
		case strings.ContainsAny(step.Key, "'?") || step.Key == "*" || strings.TrimLeft(step.Key, " \t\n\v\f\r") != step.Key:
			return g.refuse("find a JSON key that is *, starts with a space, or has ' or ? in it")
		default:
			path += "['" + regexp.MustCompile(astral).ReplaceAllString(step.Key, g.mark("astral")+"$0") + "']"
		}
	}
	return g.withJSON(args[0], func(marked string) string {
		return g.unmarked("get_json_object(" + marked + ", " + sparkText(path) + ")")
	})
}

func (g *spark) explode(step plan.Step) string {
	op, in := step.Op.(graph.Explode), g.parent(0)
	array := g.withJSON(in.column(op.Column), func(marked string) string {
		return fmt.Sprintf("IF(%s RLIKE %s, %s, %s)", marked, sparkText(`\A\s*\[`), elements(marked), g.raise("text that is not a json array"))
	})
	values := each(step.Schema.Names(), func(name string) string {
		if name == op.As {
			return g.unmarked("element")
		}
		return in.column(name)
	})
	return selectList(values) + " FROM (SELECT *, explode(" + array + ") AS element FROM " + in.view + ")"
}

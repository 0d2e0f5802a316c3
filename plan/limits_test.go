package plan_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// numbered returns a format's text for each number below n, which is its argument 1. Argument 2 is the next number.
func numbered(n int, format string) (texts []string) {
	for i := range n {
		texts = append(texts, fmt.Sprintf(format+"%.0[3]s", i, i+1, ""))
	}
	return texts
}

func listed(n int, format string) string { return strings.Join(numbered(n, format), ", ") }

func planWithin(ctx context.Context, document []byte, limits graph.Limits) (*plan.Plan, error) {
	spec, err := plan.ParseDocumentContext(ctx, document, limits)
	if err != nil {
		return nil, err
	}
	return plan.CompileContext(ctx, spec)
}

func wantOverLimit(t *testing.T, err error, field string) {
	t.Helper()
	all := graph.Diagnostics(err)
	if len(all) != 1 || all[0].Code != "over-limit" || !strings.Contains(all[0].Message, "Limits."+field) {
		t.Fatalf("want only a refusal by %s, got %.500v", field, err)
	}
}

func TestEachLimitIsExactOrClose(t *testing.T) {
	document := documentOf(`"params": {"p": {"type": "string", "value": "[a-z]{100}"}}`,
		"in input", `f filter in "where": "v BETWEEN 1 AND 2 OR regexp_like(k, :p)"`, "a output f", "b output f")
	for _, c := range []struct {
		field, value, node string
		enough, short      graph.Limits
	}{
		{"Steps", "5", "in", graph.Limits{Steps: 6}, graph.Limits{Steps: 5}},
		{"Terms", "21", "f", graph.Limits{Terms: 22}, graph.Limits{Terms: 21}},
		{"PatternSize", "100", "f", graph.Limits{PatternSize: 101}, graph.Limits{PatternSize: 100}},
		{"Bytes", "800", "f", graph.Limits{Bytes: 8000}, graph.Limits{Bytes: 800}},
		{"Work", "1,000", "f", graph.Limits{Work: 10_000}, graph.Limits{Work: 1000}},
	} {
		t.Run(c.field, func(t *testing.T) {
			if _, err := planWithin(t.Context(), document, c.enough); err != nil {
				t.Error(err)
			}
			_, err := planWithin(t.Context(), document, c.short)
			wantOverLimit(t, err, c.field)
			d := graph.Diagnostics(err)[0]
			if !strings.Contains(d.Message, " "+c.value+" ") || !slices.Equal(d.Nodes, []string{c.node}) {
				t.Errorf("%v, on %q", d, d.Nodes)
			}
		})
	}
}

// Each document is small and within the defaults, and multiplies something past a limit that its own size is far below.
func TestEachWayToMultiplyIsCounted(t *testing.T) {
	long := fmt.Sprintf(`"params": {"p": {"type": "string", "value": %q}}`, strings.Repeat("a", 2000))
	wide := `n0 select in "columns": [` + listed(100, `"t AS c%[1]d"`) + "]"
	chain := numbered(100, `n%[2]d union n%[1]d`)
	outputs := numbered(100, "o%[1]d output n0")
	globs := numbered(100, `i%[1]d input - "uri": "*x%[1]d*"`)
	between := strings.Repeat("(", 8) + "v > 0" + strings.Repeat(") BETWEEN FALSE AND TRUE", 8)
	bytes, work := graph.Limits{Bytes: 200_000}, graph.Limits{Work: 100_000}
	of := func(settings string, nodes ...[]string) []byte {
		return documentOf(settings, append(slices.Concat(nodes...), "in input")...)
	}
	one := func(nodes ...string) []string { return nodes }
	for name, c := range map[string]struct {
		document []byte
		limits   graph.Limits
		field    string
	}{
		"a parameter in a URI": {of(long, one(`o output in "uri": "`+strings.Repeat("${p}", 200)+`"`)), bytes, "Bytes"},
		"a parameter in an expression": {
			of(long, one(`f filter in "where": "k IN (k`+strings.Repeat(", :p", 200)+`)"`, "o output f")), bytes, "Bytes"},
		"parameters in each job": {of(long, one("n0 union in"), outputs), bytes, "Bytes"},
		"columns in each node":   {of("", one(wide, "o output n100"), chain), work, "Work"},
		"columns in each job":    {of("", one(wide), outputs), bytes, "Bytes"},
		"steps in each job": {
			of("", one("n0 union in"), chain, numbered(20, "o%[1]d output n100")), graph.Limits{Steps: 1000}, "Steps"},
		"copies that are never kept": {
			of(`"checkpoints": {"in": "never"}`, one("u union in"+strings.Repeat(",in", 99), "o output u")),
			graph.Limits{Steps: 50}, "Steps"},
		"terms in each job": {of("", one(`n0 filter in "where": "`+between+`"`), outputs), graph.Limits{Terms: 10_000}, "Terms"},
		"a pattern that is repeated": {
			of("", one(`f filter in "where": "regexp_like(k, 'a{600}') BETWEEN FALSE AND TRUE"`, "o output f")),
			graph.Limits{PatternSize: 1000}, "PatternSize"},
		"a range that is folded": {
			of("", one(`f filter in "where": "regexp_like(k, '(?i)[B-я]')"`, "o output f")),
			graph.Limits{PatternSize: 1000}, "PatternSize"},
		"pairs of globs": {of("", globs, numbered(100, `o%[1]d output in "uri": "y%[1]d"`)), graph.Limits{Work: 200_000}, "Work"},
		"long globs": {
			of("", one(`i input - "uri": "*`+strings.Repeat("a", 500)+`b*"`, `o output i "uri": "`+strings.Repeat("a", 500)+`"`)),
			work, "Work"},
		"markings in each node": {
			of(`"markings": {"labels": {"in": {"markings": [`+listed(200, `"m%[1]d"`)+`]}}}`, one("n0 union in", "o output n100"), chain),
			bytes, "Bytes"},
		"shards in each job": {
			of(`"sources": {"in": {"partitions": 4096}}, "profiles": {"default": "x", "define": {"x": {"parallelism": 4096}}}`,
				numbered(2, "o%[1]d output in")), bytes, "Bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			mustCompile(t, c.document)
			_, err := planWithin(t.Context(), c.document, c.limits)
			wantOverLimit(t, err, c.field)
		})
	}
}

func TestALimitMayBeRaised(t *testing.T) {
	pattern := strings.Repeat("a{1000}", 300)
	document := documentOf("", "in input", `f filter in "where": "regexp_like(k, '`+pattern+`')"`, "o output f")
	_, err := tryDocument(document)
	wantOverLimit(t, err, "PatternSize")
	p, err := planWithin(t.Context(), document, graph.Limits{PatternSize: 400_000})
	if err != nil {
		t.Fatal(err)
	}
	if changes := plan.Diff(p, p); len(changes.Outputs) > 0 {
		t.Error(changes)
	}
}

func TestWhateverCompilesObeysTheSpec(t *testing.T) {
	document := documentOf(`"mode": "stream"`, "in input", `f filter in "where": "regexp_like(k, 'a{9}')"`, "o output f")
	spec, err := plan.ParseDocument(document)
	if err != nil {
		t.Fatal(err)
	}
	spec.Limits.PatternSize = 5
	_, err = plan.Compile(spec)
	wantOverLimit(t, err, "PatternSize")
	_, err = plan.Labels(spec)
	wantOverLimit(t, err, "PatternSize")
	_, err = plan.Advise(spec, plan.AdviceOptions{})
	wantOverLimit(t, err, "PatternSize")
	_, err = spec.Buffer(plan.Buffer{Node: "f"})
	wantOverLimit(t, err, "PatternSize")
}

func TestTheSearchForAdviceIsLimited(t *testing.T) {
	document := documentOf("", append(numbered(100, "o%[1]d output in"), "in input")...)
	spec, err := plan.ParseDocumentContext(t.Context(), document, graph.Limits{Work: 200_000})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := plan.Compile(spec); err != nil {
		t.Fatal(err)
	}
	_, err = plan.Advise(spec, plan.AdviceOptions{})
	wantOverLimit(t, err, "Work")
}

func TestLimitsAreNoPartOfADocument(t *testing.T) {
	limits := graph.Limits{Steps: 7654}
	spec, err := plan.ParseDocumentContext(t.Context(), documentOf("", "in input", "o output in"), limits)
	if err != nil || spec.Limits != limits {
		t.Fatal(spec.Limits, err)
	}
	if text, err := spec.Document(); err != nil || strings.Contains(string(text), "7654") {
		t.Error(string(text), err)
	}
	if _, err := plan.ParseDocument(documentOf(`"limits": {"steps": 1}`, "in input", "o output in")); err == nil {
		t.Error("a document has set limits")
	}
}

// countdown is a context that is cancelled once it has been asked so many times.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestPlanningCanBeCancelledAtAnyPoint(t *testing.T) {
	for _, name := range sampleNames() {
		document := readTestdata(t, name+".json")
		for polls := 0; ; polls += 1 + polls/200 {
			ctx := &countdown{Context: t.Context(), left: polls}
			p, err := planWithin(ctx, document, graph.Limits{})
			if ctx.left >= 0 && err == nil {
				break
			}
			if p != nil || !errors.Is(err, context.Canceled) {
				t.Fatalf("%s, after %d polls: %v", name, polls, err)
			}
		}
	}
}

// A meter that stops in the middle of a pass must give neither another fault nor another plan.
func TestALimitGivesARefusalOrTheWholePlan(t *testing.T) {
	for _, name := range sampleNames() {
		document := readTestdata(t, name+".json")
		want := string(mustJSON(t, mustCompile(t, document)))
		spec, err := plan.ParseDocument(document)
		if err != nil {
			t.Fatal(err)
		}
		for field, limit := range map[string]*int{"Bytes": &spec.Limits.Bytes, "Work": &spec.Limits.Work} {
			spec.Limits = graph.Limits{}
			for *limit = 1; ; *limit += 1 + *limit/50 {
				p, err := plan.Compile(spec)
				if err != nil {
					wantOverLimit(t, err, field)
					continue
				}
				if string(mustJSON(t, p)) != want {
					t.Errorf("%s has another plan within %+v", name, spec.Limits)
				}
				break
			}
		}
	}
}

func TestAdviceIsRefusedIfItsSplitsPassALimit(t *testing.T) {
	settings := `"markings": {"labels": {"secret": {"markings": ["pii"]}}}, "groups": {"g": ["s", ` + listed(10, `"o%[1]d"`) + `]}`
	nodes := []string{"secret input", "s output secret", "n0 input"}
	nodes = slices.Concat(nodes, numbered(10, "n%[2]d union n%[1]d"), numbered(10, "o%[1]d output n10"))
	spec, err := plan.ParseDocumentContext(t.Context(), documentOf(settings, nodes...), graph.Limits{Steps: 50})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := plan.Compile(spec); err != nil {
		t.Fatal(err)
	}
	_, err = plan.Advise(spec, plan.AdviceOptions{})
	wantOverLimit(t, err, "Steps")
}

func TestWhyEntersASharedJobOnce(t *testing.T) {
	const n = 200
	marked := listed(n, `"i%[1]d": {"markings": ["pii"]}`)
	settings := `"markings": {"labels": {` + marked + `}}, "groups": {"g": [` + listed(n, `"o%[1]d"`) + `]}`
	nodes := []string{"u union " + strings.Join(numbered(n, "o%[1]d"), ","), "z output u"}
	nodes = slices.Concat(nodes, numbered(n, "i%[1]d input"), numbered(n, "o%[1]d output i%[1]d"))
	spec, err := plan.ParseDocumentContext(t.Context(), documentOf(settings, nodes...), graph.Limits{Bytes: 1 << 20})
	if err != nil {
		t.Fatal(err)
	}
	labels, err := plan.Labels(spec)
	if err != nil {
		t.Fatal(err)
	}
	why, err := labels.Why("z", "")
	if err != nil || len(why[0].Origins) != n {
		t.Fatal(err)
	}
}

func TestALongListOfOrganizationsIsNotQuadratic(t *testing.T) {
	settings := `"markings": {"labels": {"in": {"organizations": [[` + listed(2000, `"t%[1]d"`) + `]]}}}`
	document := documentOf(settings, append(numbered(10, "o%[1]d output in"), "in input")...)
	if _, err := planWithin(t.Context(), document, graph.Limits{Work: 10_000_000}); err != nil {
		t.Error(err)
	}
}

func TestARefusalIsSmallAndKeepsAnError(t *testing.T) {
	unprintable := strings.Repeat("\x7f", 20_000)
	clashing := append(numbered(500, `o%[1]d output in "uri": "x.csv"`), "in input")
	for name, c := range map[string]struct {
		nodes []string
		code  string
	}{
		"in the graph":  {[]string{unprintable + " union " + strings.Join(numbered(2000, "x%[1]d"), ",")}, "unknown-node"},
		"one too large": {[]string{strings.Repeat("a", 3<<20) + " union x,y"}, "unknown-node"},
		"in a pass":     {append(clashing, strings.Repeat("a", 100_000)+` output in "uri": "x.csv"`), ""},
	} {
		document := strings.ReplaceAll(string(documentOf("", c.nodes...)), `\x7f`, `\u007f`)
		_, err := tryDocument([]byte(document))
		all := graph.Diagnostics(err)
		if len(all) == 0 || all[0].Severity != graph.Error || all[0].Code == "over-limit" || c.code != "" && all[0].Code != c.code {
			t.Fatalf("%s: %.300v", name, err)
		}
		if size := len(mustJSON(t, all)); size > 4<<20 || len(all[0].Message) > 20_000 {
			t.Errorf("%s: %d bytes, and %d in the first message", name, size, len(all[0].Message))
		}
	}
}

func TestSharedColumnsCountOnlyWithinAJob(t *testing.T) {
	nodes := append(numbered(50, "n%[2]d filter n%[1]d \"where\": \"c0 IS NULL\""), "in input")
	nodes = append(nodes, `n0 select in "columns": [`+listed(200, `"t AS c%[1]d"`)+"]")
	document := documentOf("", append(nodes, numbered(20, "o%[1]d output n50")...)...)
	if _, err := planWithin(t.Context(), document, graph.Limits{Bytes: 2 << 20}); err != nil {
		t.Error(err)
	}
	_, err := planWithin(t.Context(), documentOf("", append(nodes, "o output n50")...), graph.Limits{Bytes: 300_000})
	wantOverLimit(t, err, "Bytes")
}

func TestAPatternCountsOnceInTheGraphAndForEachUseInAJob(t *testing.T) {
	nodes := numbered(10, `f%[1]d filter in "where": "v > %[1]d AND regexp_like(k, 'a{600}')"`)
	nodes = slices.Concat(nodes, numbered(10, "o%[1]d output f%[1]d"), []string{"in input"})
	limits := graph.Limits{PatternSize: 1000}
	if _, err := planWithin(t.Context(), documentOf("", nodes...), limits); err != nil {
		t.Error(err)
	}
	_, err := planWithin(t.Context(), documentOf(`"groups": {"g": ["o0", "o1"]}`, nodes...), limits)
	wantOverLimit(t, err, "PatternSize")
}

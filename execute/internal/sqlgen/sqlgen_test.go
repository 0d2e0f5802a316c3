package sqlgen_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

const hostile = "a`b'; --"

// generate writes a job whose one step, "culprit", reads an input.
func generate(t *testing.T, mode graph.Mode, op graph.Op) (string, error) {
	t.Helper()
	var b graph.Builder
	b.Function(graph.Function{Name: "mine", Args: []graph.Type{graph.String()}, Result: graph.String()})
	in := b.Add(hostile, graph.Input{URI: hostile + ".csv", Time: &graph.EventTime{Column: "t"}, Schema: graph.Schema{
		{Name: hostile, Type: graph.String()}, {Name: "s", Type: graph.String()}, {Name: "t", Type: graph.Timestamp()},
	}})
	b.Add("out", graph.Output{URI: "out.csv/"}, b.Add("culprit", op, in))
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Compile(plan.Spec{Graph: g, Mode: mode})
	if err != nil {
		t.Fatal(err)
	}
	if mode == graph.Stream {
		script, err := sqlgen.Flink(p.Jobs[0], "/"+hostile)
		return strings.Join(script.Statements, "\n"), err
	}
	script, err := sqlgen.Spark(p.Jobs[0], sqlgen.SparkFiles{Root: "/" + hostile})
	return fmt.Sprint(script.Commands), err
}

func selecting(expression string) graph.Op {
	return graph.Select{Columns: []string{expression + " AS e"}}
}

func TestNothingFromAPipelineIsCode(t *testing.T) {
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		sql, err := generate(t, mode, selecting(`"`+hostile+`" || '`+strings.ReplaceAll(hostile, "'", "''")+`${x}'`))
		if err != nil || !strings.Contains(sql, "0060b") || strings.ContainsAny(sql, "`$") || strings.Contains(sql, "b'") {
			t.Errorf("%s: got %v and\n%s", mode, err, sql)
		}
	}
}

func TestRefusalsNameTheNode(t *testing.T) {
	for _, c := range []struct {
		mode graph.Mode
		op   graph.Op
		says string
	}{
		{graph.Batch, graph.Custom{Kind: "go", Schema: graph.Schema{{Name: "n", Type: graph.Int64()}}}, "host's own code"},
		{graph.Batch, selecting("mine(s)"), `function "mine"`},
		{graph.Stream, selecting("mine(s)"), `function "mine"`},
		{graph.Batch, graph.Aggregate{Columns: []string{"approx_count_distinct(s) AS n"}, Phase: graph.Partial},
			"state of approx_count_distinct"},
		{graph.Stream, graph.Aggregate{Window: &graph.Window{Column: "t", Size: time.Hour}, Phase: graph.Partial}, "partial states"},
		{graph.Batch, selecting("regexp_extract(s, '(a*)*', 1)"), "may be empty"},
		{graph.Batch, selecting("hour(t, 'Mars/Olympus')"), "Mars/Olympus"},
		{graph.Stream, graph.Aggregate{Window: &graph.Window{Column: "t", Size: 24 * time.Hour, Zone: "Europe/Berlin"}}, "days of a zone"},
		{graph.Stream, graph.Aggregate{Window: &graph.Window{Column: "t", Gap: 48 * time.Hour}}, "12h or more"},
	} {
		_, err := generate(t, c.mode, c.op)
		if err == nil || !strings.Contains(err.Error(), c.op.Name()+` "culprit"`) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v, want a refusal that says %q", c.op, err, c.says)
		}
	}
}

func TestNestingStaysSmall(t *testing.T) {
	const depth = 100
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		sql, err := generate(t, mode, selecting(strings.Repeat("round(1.5 + ", depth)+"length(s)"+strings.Repeat(")", depth)))
		if err != nil || len(sql) > 2000*depth {
			t.Errorf("%s: got %d bytes and the error %v", mode, len(sql), err)
		}
	}
}

func TestDataCannotPassForARaisedFailure(t *testing.T) {
	if step, reason, ok := sqlgen.Raised("[USER_RAISED_EXCEPTION] pipeplan step 3: overflow. SQLSTATE: P0001"); !ok || step != 3 || reason != "overflow" {
		t.Errorf("got step %d, %q, %v", step, reason, ok)
	}
	if _, reason, ok := sqlgen.Raised("The value 'pipeplan step 3: a secret.' is bad"); ok {
		t.Errorf("quoted data gave the reason %q", reason)
	}
}

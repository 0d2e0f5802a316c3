package sqlgen_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// onFlink writes a job whose step "culprit" reads some of the inputs "left", "right" and "table".
func onFlink(t *testing.T, op graph.Op, from ...string) error {
	t.Helper()
	var b graph.Builder
	for _, id := range from {
		key, at := "k", "u"
		if id == "left" {
			key, at = "s", "t"
		}
		in := graph.Input{URI: id + ".csv", Schema: graph.Schema{{Name: key, Type: graph.String()}, {Name: at, Type: graph.Timestamp()}}}
		in.Static = id == "table"
		if !in.Static {
			in.Time = &graph.EventTime{Column: at}
		}
		b.Add(id, in)
	}
	b.Add("out", graph.Output{URI: "out.csv/"}, b.Add("culprit", op, from...))
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Compile(plan.Spec{Graph: g, Mode: graph.Stream})
	if err != nil {
		t.Fatal(err)
	}
	_, err = sqlgen.Flink(p.Jobs[0], "/job")
	return err
}

func TestFlinkRefusesByName(t *testing.T) {
	on, latest := [][2]string{{"s", "k"}}, &graph.AsOf{Left: "t", Right: "u", Span: time.Minute}
	over := func(frame graph.Frame, gap time.Duration, call string) graph.Op {
		return graph.Over{Order: []string{"t"}, Columns: []string{"count(*) AS n", call + " AS m"}, Frame: &frame, Gap: gap}
	}
	for _, c := range []struct {
		op         graph.Op
		from, says string
	}{
		{graph.Join{Type: graph.CrossJoin}, "left table", "cross"},
		{graph.Join{Where: "t > u"}, "left table", "no keys"},
		{graph.Join{On: on, AsOf: latest}, "left right", "asof"},
		{graph.Join{On: on, AsOf: latest}, "left table", "asof"},
		{graph.Join{On: on, Type: graph.SemiJoin, Where: "t > u"}, "left table", "semi join with a where"},
		{graph.Aggregate{Window: &graph.Window{Column: "t", Unit: "month"}}, "left", `unit "month"`},
		{graph.Aggregate{Window: &graph.Window{Column: "t", Unit: "hour", Zone: "Asia/Kolkata"}}, "left", "hours of a zone"},
		{over(graph.Frame{Rows: 1}, time.Minute, "max(s)"), "left", "not a span"},
		{over(graph.Frame{Span: time.Hour}, time.Minute, "max(s)"), "left", "gap is shorter"},
		{over(graph.Frame{Span: time.Hour}, time.Hour, "row_number()"), "left", "row_number"},
		{over(graph.Frame{Span: 24 * time.Hour}, 0, "max(s)"), "left", "1d or more"},
		{selecting("regexp_replace(s, '(a*)*', '')"), "left", "may be empty"},
		{over(graph.Frame{Span: time.Hour}, 0, "sum(DISTINCT CAST(s AS decimal(30,2)))"), "left", "wide decimal"},
	} {
		err := onFlink(t, c.op, strings.Fields(c.from)...)
		if err == nil || !strings.Contains(err.Error(), c.op.Name()+` "culprit"`) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v, want a refusal that says %q", c.op, err, c.says)
		}
	}
}

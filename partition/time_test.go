package partition_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/partition"
)

func hourly(column string) graph.Aggregate {
	op := total("k")
	op.Window = &graph.Window{Column: column, Size: time.Hour}
	return op
}

func TestWhatAStreamCanRun(t *testing.T) {
	timed := func(kind graph.JoinType) graph.Join {
		op := join(kind, "k=x")
		op.Within = &graph.Within{Left: "t", Right: "u", Span: time.Minute}
		return op
	}
	one := func(op graph.Op, from string) trial { return nodes(node("n", op, from)) }
	after := func(op graph.Op, from string, last graph.Op) trial {
		return nodes(node("a", op, from), node("n", last, "a"))
	}
	lookUp := func(kind graph.JoinType, id string, table graph.Input) trial {
		return nodes(node(id, static(table), ""), node("n", join(kind, "k=x"), "l r"))
	}
	over := func(order, call string, frame *graph.Frame, gap time.Duration) graph.Over {
		return graph.Over{Per: words("k"), Order: []string{order}, Columns: []string{call + " AS w"}, Frame: frame, Gap: gap}
	}
	asOf := func(span time.Duration) graph.Join {
		op := join("", "k=x")
		op.AsOf = &graph.AsOf{Left: "t", Right: "u", Span: span}
		return op
	}
	lastHour := &graph.Frame{Span: time.Hour}
	untimed := left()
	untimed.Time = nil
	for want, cases := range map[string]map[string]trial{
		"": {
			"a renamed time":         after(pick("k", "v", "t AS at"), "l", hourly("at")),
			"a preserved time":       after(custom(graph.Stateless, "", "t"), "l", hourly("t")),
			"windows of windows":     after(hourly("t"), "l", hourly("window_start")),
			"the top of a window":    after(hourly("t"), "l", graph.Sort{Order: []string{"v DESC"}, Limit: 3, Per: words("window_end")}),
			"a sort by time":         one(graph.Sort{Order: words("t k")}, "l"),
			"a window after a join":  after(timed(graph.LeftJoin), "l r", hourly("u")),
			"a window after an over": after(over("t", "sum(v)", lastHour, 0), "l", hourly("t")),
			"a lag within a gap":     one(over("t", "lag(v)", nil, time.Hour), "l"),
			"a window after an asof": after(asOf(time.Hour), "l r", hourly("t")),
			"a static right side":    lookUp(graph.AntiJoin, "r", right()),
			"a static left side":     lookUp("", "l", left()),
			"static totals":          nodes(node("l", static(left()), ""), node("n", median(""), "l")),
		},
		"endless-state n": {
			"no window":             one(total("k"), "l"),
			"no within":             one(join("", "k=x"), "l r"),
			"unmatched static rows": lookUp(graph.FullJoin, "r", right()),
			"unmatched left rows":   lookUp(graph.LeftJoin, "l", left()),
			"the newest first":      one(graph.Sort{Order: []string{"t DESC"}}, "l"),
			"the first few":         one(graph.Sort{Order: words("t"), Limit: 3}, "l"),
			"a running total":       one(over("t", "sum(v)", nil, 0), "l"),
			"a frame of rows":       one(over("t", "sum(v)", &graph.Frame{Rows: 3}, 0), "l"),
			"a lead":                one(over("t", "lead(v)", nil, time.Hour), "l"),
			"an asof with no span":  one(asOf(0), "l r"),
			"uniqueness":            one(graph.Output{Expect: &graph.Expect{Unique: words("k")}}, "l"),
		},
		"no-bound n": {
			"a computed time":      after(pick("*", "t - INTERVAL '1h' AS t"), "l", hourly("t")),
			"a stateful step":      after(custom(graph.Keyed, "k", "t"), "l", hourly("t")),
			"an asof's right time": after(asOf(time.Hour), "l r", hourly("u")),
			"a sort by value":      one(graph.Sort{Order: words("v t")}, "l"),
			"one side of a union":  nodes(node("r", untimed, ""), node("a", graph.Union{}, "l r"), node("n", hourly("t"), "a")),
			"one side of a join":   nodes(node("l", untimed, ""), node("n", timed(""), "l r")),
			"a static side's time": nodes(node("r", static(right()), ""), node("a", join("", "k=x"), "l r"), node("n", hourly("u"), "a")),
		},
	} {
		for name, c := range cases {
			c.Mode = graph.Stream
			if got := c.faults(t); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestAnOutputThatIsReadByTimeIsOrderedThroughEveryJob(t *testing.T) {
	var b graph.Builder
	b.Add("first", graph.Output{}, b.Add("in", left()))
	b.Add("second", graph.Output{}, b.Add("renamed", pick("k", "v", "t AS at"), "first"))
	b.Add("third", graph.Output{}, b.Add("sums", hourly("at"), "second"))
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	jobs, err := grouping.Cut(g, grouping.Settings{Mode: graph.Stream, Groups: map[string][]string{"a": {"first"}, "b": {"second"}}})
	if err != nil {
		t.Fatal(err)
	}
	r, err := partition.Cut(g, jobs, []int{2, 2, 2}, partition.Settings{Mode: graph.Stream})
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, l := range r.Layouts {
		got = append(got, strings.Join(stages(l), "; ")+" by "+l.Steps[len(l.Steps)-1].OrderedBy)
	}
	want := []string{"2: in; 1: first/order(in to-one [k j v t]) first by t", "1: first renamed second/order second by at", "1: second sums third by "}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

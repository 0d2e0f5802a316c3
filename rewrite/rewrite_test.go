package rewrite_test

import (
	"flag"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func skipping() map[string]rewrite.Statistics {
	all := sizes()
	for id, s := range all {
		s.Skips, s.Rereads = true, true
		all[id] = s
	}
	return all
}

func snowflake() []graph.Node {
	return []graph.Node{
		join("j1", "", "sales", "items", "item=item_id"), pick("s", "j1", "*", "amount - price AS margin"),
		join("j2", "", "s", "shops", "shop=shop_id"), join("j3", "", "j2", "cities", "city=city_id"),
		filter("f", "j3", "country = 'NO'"), node("a", graph.Aggregate{By: []string{"kind"}, Columns: []string{"sum(margin) AS margin"}}, "f"),
	}
}

func TestGoldenPlans(t *testing.T) {
	for name, nodes := range map[string][]graph.Node{
		"snowflake": snowflake(),
		"above-average": {
			node("usual", graph.Aggregate{By: []string{"shop"}, Columns: []string{"avg(amount) AS usual"}}, "sales"),
			join("j1", "", "sales", "shops", "shop=shop_id"), join("j2", "", "j1", "usual", "shop=shop"), filter("f", "j2", "amount > usual AND name = 'a'"),
		},
		"never-sold": {join("j", graph.AntiJoin, "shops", "sales", "shop_id=shop")},
		"distinct": {
			filter("f", "sales", "note = 'a'"),
			node("a", graph.Aggregate{By: []string{"item"}, Columns: []string{"count(DISTINCT shop) AS shops"}}, "f"),
		},
	} {
		got, path := rewrite.Job(jobOf(t, specOf(t, nodes...)), skipping()).Explain(), "testdata/"+name+".txt"
		if *update {
			must(t, os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		must(t, err)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
}

func TestTheDeclaredOrderDecidesNothing(t *testing.T) {
	const want = "select(join(items, join(sales, join(shops, cities[country = 'NO']))))"
	for _, nodes := range [][]graph.Node{
		{join("j1", "", "sales", "items", "item=item_id"), join("j2", "", "j1", "shops", "shop=shop_id"), join("j3", "", "j2", "cities", "city=city_id")},
		{join("j1", "", "items", "sales", "item_id=item"), join("j2", "", "cities", "shops", "city_id=city"), join("j3", "", "j2", "j1", "shop_id=shop")},
	} {
		job := jobOf(t, specOf(t, append(nodes, filter("f", "j3", "country = 'NO'"))...))
		if got := outline(rewrite.Job(job, sizes()).Job); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func rules(r rewrite.Result) (all []rewrite.Rule) {
	for _, c := range r.Changes {
		all = append(all, c.Rule)
	}
	return all
}

func TestSidesGoByStatisticsOrTheUsersEstimates(t *testing.T) {
	estimated := func(n graph.Node, rows int64) graph.Node {
		n.Estimate.Rows = rows
		return n
	}
	for _, how := range []graph.JoinType{graph.InnerJoin, graph.LeftJoin, graph.FullJoin, graph.SemiJoin, graph.AntiJoin} {
		joined, rare := join("j", how, "shops", "f", "shop_id=shop"), filter("f", "sales", "valid(item)")
		for name, c := range map[string]struct {
			nodes []graph.Node
			known map[string]rewrite.Statistics
			left  bool
		}{
			"nothing known": {nodes: []graph.Node{joined, rare}},
			"statistics":    {nodes: []graph.Node{joined, rare}, known: sizes(), left: true},
			"bytes alone":   {nodes: []graph.Node{joined, rare}, known: map[string]rewrite.Statistics{"shops": {Bytes: 1e3}, "sales": {Bytes: 1e9}}, left: true},
			"corrected":     {nodes: []graph.Node{joined, estimated(rare, 10)}, known: sizes()},
			"estimates":     {nodes: []graph.Node{joined, estimated(rare, 1e6), estimated(node("shops", input(t, "shops")), 10)}, left: true},
		} {
			job := rewrite.Job(jobOf(t, specOf(t, c.nodes...)), c.known).Job
			if got := job.Placements[0].BuildLeft; got != c.left {
				t.Errorf("%s join, %s: BuildLeft is %t", how, name, got)
			}
		}
	}
}

func TestSourcesThatMustShowEveryRowGetNoScan(t *testing.T) {
	lenient := input(t, "sales")
	lenient.MaxBadRows = 1
	steps := []graph.Node{filter("f", "sales", "item = 1"), node("a", graph.Aggregate{By: []string{"shop"}}, "f")}
	keyed := specOf(t, steps...)
	keyed.Sources = map[string]partition.Source{"sales": {Partitions: 2, Key: []string{"shop"}, Partitioner: "murmur2"}}
	for name, c := range map[string]struct {
		spec plan.Spec
		want map[int]rewrite.Scan
	}{
		"plain":        {specOf(t, steps...), map[int]rewrite.Scan{0: {Where: []string{"item = 1"}}}},
		"max_bad_rows": {spec: specOf(t, append(steps, node("sales", lenient))...)},
		"a key":        {spec: keyed},
	} {
		if diff := cmp.Diff(c.want, rewrite.Job(jobOf(t, c.spec), skipping()).Scans); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

// Were the key false, the declared job would still be right, since its full join shuffles.
func TestARewriteRestsOnNoNewKey(t *testing.T) {
	spec := specOf(t, pick("s", "shops", "shop_id", "city"), join("j", graph.FullJoin, "sales", "s", "item=shop_id"),
		filter("f", "j", "note = 'a'"), node("a", graph.Aggregate{By: []string{"shop"}}, "f"))
	spec.Sources = map[string]partition.Source{"sales": {Partitions: 2, Key: []string{"shop"}, Partitioner: "murmur2"}}
	result := rewrite.Job(jobOf(t, spec), nil)
	if !slices.Contains(rules(result), rewrite.OuterJoin) {
		t.Fatalf("the join is still full:\n%s", result.Explain())
	}
	for _, p := range result.Job.Placements {
		if p.Strategy == partition.Local {
			t.Errorf("%q is local: %s", p.Node, p.Reason)
		}
	}
}

func TestAMarkedJobQuotesNoStatistic(t *testing.T) {
	spec := specOf(t, append(snowflake(), join("none", graph.AntiJoin, "cities", "items", "city_id=item_id"))...)
	figure := regexp.MustCompile(`about|\d\d`)
	if text := rewrite.Job(jobOf(t, spec), skipping()).Explain(); !figure.MatchString(text) {
		t.Fatalf("an unmarked job has no figure:\n%s", text)
	}
	spec.Markings.Labels = map[string]markings.Label{"sales": {Markings: []string{"pii"}}}
	result := rewrite.Job(jobOf(t, spec), skipping())
	text, _, _ := strings.Cut(result.Explain(), "Total:")
	if figure.MatchString(text) || !slices.Contains(rules(result), rewrite.JoinSide) {
		t.Errorf("got:\n%s", text)
	}
	for _, step := range result.Job.Steps {
		if step.Estimate != (graph.Estimate{}) {
			t.Errorf("%q has the estimate %v", step.ID, step.Estimate)
		}
	}
}

func TestWhatCannotBeRewrittenComesBackAsItIs(t *testing.T) {
	rewritten := rewrite.Job(jobOf(t, specOf(t, snowflake()...)), skipping()).Job
	damaged := jobOf(t, specOf(t, snowflake()...))
	damaged.Steps[len(damaged.Steps)-1].From = []int{99}
	for name, job := range map[string]plan.Job{
		"zero": {}, "damaged": damaged, "rewritten": rewritten,
		"no schema": jobOf(t, specOf(t, node("c", graph.Custom{Kind: "c"}), join("j", "", "c", "sales", "k=shop"))),
	} {
		if diff := cmp.Diff(rewrite.Result{Job: job}, rewrite.Job(job, skipping())); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestJoinOrders(t *testing.T) {
	for name, c := range map[string]struct {
		nodes []graph.Node
		want  string
	}{
		"a left join waits for one that drops most rows": {
			nodes: []graph.Node{
				join("j1", graph.LeftJoin, "sales", "items", "item=item_id"), join("j2", "", "j1", "shops", "shop=shop_id"), filter("f", "j2", "name = 'a'"),
			},
			want: "select(left join(join(sales, shops[name = 'a']), items))",
		},
		"but not for one that needs its columns": {
			nodes: []graph.Node{
				join("j1", graph.LeftJoin, "sales", "shops", "shop=shop_id"), join("j2", graph.AntiJoin, "j1", "cities", "city=city_id"),
			},
			want: "anti join(left join(sales, shops), cities)",
		},
		"a costly select does not wait": {
			nodes: []graph.Node{
				join("j1", "", "shops", "cities", "city=city_id"), pick("s", "j1", "shop_id", "sha256(name) AS hash"),
				join("j2", "", "sales", "items", "item=item_id"), join("j3", "", "j2", "s", "shop=shop_id"),
			},
			want: "select(join(shops, cities))",
		},
		"a costly test goes to few rows": {
			nodes: []graph.Node{join("j", "", "sales", "shops", "shop=shop_id"), filter("f", "j", "regexp_like(name, 'a')")},
			want:  "join(sales, shops[regexp_like(name, 'a')])",
		},
	} {
		if got := outline(rewrite.Job(jobOf(t, specOf(t, c.nodes...)), sizes()).Job); !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

// Buyers and shops each have a city. Joined by that alone, they would give a pair for each two that share one.
func TestPartOfAKeyIsNotTakenToBeUnique(t *testing.T) {
	buyers := node("buyers", graph.Input{URI: "buyers.csv", Schema: graph.Schema{{Name: "buyer", Type: graph.Int64()}, {Name: "home", Type: graph.Int64()}}})
	known := sizes()
	known["buyers"] = rewrite.Statistics{Rows: 150_000}
	job := jobOf(t, specOf(t, buyers, join("j1", "", "sales", "buyers", "item=buyer"), join("j2", "", "j1", "shops", "shop=shop_id", "home=city")))
	if got := outline(rewrite.Job(job, known).Job); strings.Contains(got, "join(buyers, shops)") || strings.Contains(got, "join(shops, buyers)") {
		t.Errorf("got %s", got)
	}
}

package partition

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// need is what a stateful step requires of its parents, and what it allows.
type need struct {
	// keys has a list for each parent: rows that are equal in them must meet. With
	// no keys, all rows must.
	keys [][]string
	operator.Strategies[graph.Schema]
}

func (n need) keyed() bool { return len(n.keys) > 0 && len(n.keys[0]) > 0 }

func newNeed(op logic.Operator, step logic.Step) need {
	n := need{keys: make([][]string, len(step.In)), Strategies: op.Strategies(step)}
	for k := range n.keys {
		n.keys[k] = op.Key(k)
	}
	return n
}

// scopeOf returns that of a node's expressions over some columns, with the parameters that are not bound.
func scopeOf(g *graph.Graph, node int, columns graph.Schema) expr.Scope {
	scope := logic.Scope(columns, g.Calls(node))
	scope.Params = map[string]value.Type{}
	for name, t := range g.Params() {
		scope.Params[name] = value.Type(t)
	}
	return scope
}

func (c *cutter) needOf(s int) need {
	node, from := c.job.Steps[s].Node, c.job.Steps[s].From
	step := logic.Step{Out: c.layout.Steps[s].Schema, Unknown: c.g.Schema(node) == nil}
	step.In, step.Ends = make([]graph.Schema, len(from)), make([]bool, len(from))
	for k, p := range from {
		step.In[k] = c.read(s, k)
		step.Ends[k] = !c.stream || c.layout.Steps[p].Static
	}
	step.Scope = scopeOf(c.g, node, step.In[0])
	return newNeed(c.operator(s), step)
}

// paired returns the columns by which the keyings keep the step's keys together, or nil.
func (n need) paired(keyings []*keying) [][]string {
	if !n.keyed() {
		return nil
	}
	return meets(keyings, n.keys)
}

// choice is the work of choosing a strategy for one step.
type choice struct {
	*cutter
	need
	s       int
	in      []spread
	table   int        // the side of a join that a broadcast would copy
	single  bool       // every parent is on one shard
	columns [][]string // what proves that its keys are together, if anything does
}

func (c *cutter) placeStateful(s int, in []spread) spread {
	ch := choice{cutter: c, need: c.needOf(s), s: s, in: in}
	ch.single = !slices.ContainsFunc(in, func(p spread) bool { return p.shards > 1 })
	if ch.keyed() {
		ch.columns = ch.paired(shardKeys(in))
	}
	p := Placement{Node: c.node(s).ID, Step: s, BuildLeft: !c.stream && c.BuildLeft[c.node(s).ID] && !isAsOf(c.node(s).Op)}
	if !p.BuildLeft {
		ch.table = len(in) - 1
	}
	p.Strategy, p.Reason = ch.choose()
	out := ch.apply(&p)
	out.duplication = ch.amongDuplicates()
	c.layout.Placements = append(c.layout.Placements, p)
	if ch.Mixes && p.Strategy == Local { // Only the columns that were paired up hold the key for every parent.
		out.key = out.key.heldBy(ch.columns)
	}
	return out.rename(c.copies(s))
}

// isAsOf reports whether op is a join that picks among its right rows, which must therefore be its table.
func isAsOf(op graph.Op) bool {
	join, _ := op.(graph.Join)
	return join.AsOf != nil
}

// unsafe says why a strategy could give wrong rows, or "" if it cannot.
func (ch *choice) unsafe(strategy Strategy) string {
	switch {
	case strategy == Local && !ch.single && ch.columns == nil:
		return ch.whyApart()
	case strategy == Rollup && !ch.Rollup.Safe:
		return cmp.Or(ch.Rollup.Why, "only an aggregate or a sort with a limit can be rolled up")
	case strategy == Broadcast && !ch.Broadcast.Safe:
		return cmp.Or(ch.Broadcast.Why, "only a join can broadcast")
	case strategy == Shuffle && !ch.keyed():
		return "it has no key to shuffle by"
	}
	return ""
}

// whyApart says why rows that must meet may be on different shards.
func (ch *choice) whyApart() string {
	if !ch.keyed() {
		return cmp.Or(ch.Whole, "it needs all rows on one shard")
	}
	first, last := ch.in[0].key, ch.in[len(ch.in)-1].key
	switch {
	case first == nil || last == nil:
		return fmt.Sprintf("rows with the same %s may be on any shard", phrase.Names(ch.keys[0]))
	case len(ch.in) == 1:
		var key []string
		for _, holders := range first.columns {
			key = append(key, holders[0])
		}
		return fmt.Sprintf("its rows are spread by %s, which its keys do not cover", phrase.Names(key))
	case first.partitioner != last.partitioner:
		return fmt.Sprintf("its sides are partitioned by different functions, %q and %q", cmp.Or(first.partitioner, "a shuffle"), cmp.Or(last.partitioner, "a shuffle"))
	case first.partitions != last.partitions:
		return fmt.Sprintf("its sides have %d and %d partitions", first.partitions, last.partitions)
	case !first.like(last):
		return "the partition keys of its sides are not known to have the same types and assignment"
	}
	return "the partition keys of its sides do not pair up through its own keys"
}

func (ch *choice) choose() (Strategy, string) {
	id := ch.node(ch.s).ID
	if forced, ok := ch.Settings.Strategies[id]; ok {
		if why := ch.unsafe(forced); why != "" {
			var safe []string
			for _, strategy := range strategies() {
				if ch.unsafe(strategy) == "" {
					safe = append(safe, string(strategy))
				}
			}
			ch.faults.In("strategies", id).Errorf("unsafe-strategy", []string{id},
				"remove the setting, or force one that is safe: "+phrase.List(safe, len(safe)),
				"%q cannot be %s: %s", id, forced, why)
			return Gather, ""
		}
		return forced, logic.ForcedReason
	}
	apart := ch.unsafe(Local)
	switch {
	case ch.single:
		return Local, "its rows are on one shard already"
	case apart == "":
		return Local, ch.whyTogether()
	case ch.Rollup.Safe && ch.barelyReduces():
		return Shuffle, apart + "; by the estimates nearly every row is a group of its own, so a roll-up would save nothing"
	case ch.Rollup.Safe:
		return Rollup, apart + ", so each shard does its part and only partial results cross"
	case ch.Broadcast.Safe && ch.keyed() && ch.tableIsLarge():
		return Shuffle, apart + "; by the estimates the " + ch.tableSide() + " side is too large to broadcast"
	case ch.Broadcast.Safe:
		return Broadcast, apart + ", so every shard gets the whole " + ch.tableSide() + " side"
	case ch.Broadcast.Why != "":
		apart += "; it cannot broadcast, since " + ch.Broadcast.Why
	case ch.Rollup.Why != "":
		apart += ", and " + ch.Rollup.Why
	}
	if ch.keyed() {
		return Shuffle, apart
	}
	return Gather, apart
}

func (ch *choice) whyTogether() string {
	key := phrase.Names(ch.columns[0])
	if sources := ch.sources(); sources != nil {
		return fmt.Sprintf("rows with the same %s are on one shard already, by the declared key of %s", key, phrase.Names(sources))
	}
	return fmt.Sprintf("rows with the same %s are on one shard already, after an earlier exchange", key)
}

func (ch *choice) sources() (sources []string) {
	for _, p := range ch.in {
		sources = unique.United(sources, p.key.sources)
	}
	return sources
}

func (ch *choice) estimate(k int) graph.Estimate { return ch.node(ch.job.Steps[ch.s].From[k]).Estimate }

func (ch *choice) barelyReduces() bool {
	in, out := ch.estimate(0).Rows, ch.node(ch.s).Estimate.Rows
	return ch.keyed() && in > 0 && float64(out) > 0.8*float64(in)
}

func (ch *choice) tableSide() string { return [...]string{"left", "right"}[ch.table] }

// tableIsLarge reports whether copying a join's table would move more than shuffling both sides.
func (ch *choice) tableIsLarge() bool {
	other := 1 - ch.table
	stays, copied := ch.estimate(other).Bytes, ch.estimate(ch.table).Bytes
	if stays == 0 || copied == 0 {
		stays, copied = ch.estimate(other).Rows, ch.estimate(ch.table).Rows
	}
	return stays > 0 && float64(copied)*float64(ch.in[other].shards-1) > float64(stays)
}

// apply adds the tasks of a strategy, and returns the spread of its rows as they enter the step.
func (ch *choice) apply(p *Placement) spread {
	s, out := ch.s, spread{shards: ch.in[0].shards, key: ch.in[0].key}
	switch p.Strategy {
	case Local:
		ch.add(s, "", out.shards, ch.links(s, direct))
		if !ch.single {
			p.Spread = &Spread{Keys: ch.columns, Partitioner: out.key.partitioner, Partitions: out.key.partitions, Sources: ch.sources()}
			if out.key.partitions > 0 {
				p.Spread.Assignment = out.key.taken.divide(out.shards)
			}
			ch.relyOn(&keying{sources: p.Spread.Sources})
		}
		return out
	case Broadcast:
		if p.BuildLeft {
			out = spread{shards: ch.in[1].shards}
		}
		ch.add(s, "", out.shards, ch.links(s, func(k int) *Exchange {
			if k != ch.table {
				return nil
			}
			return &Exchange{Route: ToAll, Schema: ch.read(s, k)}
		}))
		return out
	}
	out = spread{shards: 1}
	exchange := func(k int) *Exchange { return &Exchange{Route: ToOne, Schema: ch.read(s, k)} }
	if ch.keyed() && p.Strategy != Gather {
		parent := ch.job.Steps[ch.job.Steps[s].From[0]].Node
		out = spread{shards: ch.parallelism, key: newKeying(ch.g.Schema(parent), ch.keys[0])}
		exchange = func(k int) *Exchange { return &Exchange{Route: ByKey, Key: ch.keys[k], Schema: ch.read(s, k)} }
		p.Spread = &Spread{Keys: ch.keys}
	}
	if p.Strategy != Rollup {
		ch.add(s, "", out.shards, ch.links(s, exchange))
		return out
	}
	states := exchange(0)
	if ch.States != nil {
		states.Schema = *ch.States
	}
	ch.add(s, PartialPart, ch.in[0].shards, ch.links(s, direct))
	ch.add(s, MergePart, out.shards, []Link{{Task: len(ch.tasks) - 1, Exchange: states}})
	return out
}

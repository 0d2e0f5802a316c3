package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// pairFilter tests a join's where on pairs of rows.
type pairFilter struct {
	Env
	where eval.Predicate
	pairs *vec.Batch // the columns that it names
	from  [2][]int   // by side, and then by such a column: its place in that side's projection, or -1
	kept  []uint32
}

// newPairFilter returns nil for a join with no where.
func newPairFilter(e Env, declared graph.Join, left, right graph.Schema) (*pairFilter, error) {
	if declared.Where == "" {
		return nil, nil
	}
	named := operator.Among(e.Op.Parsed().Conditions[0].Expr.Columns(nil))
	e.In = []graph.Schema{logic.Only(logic.Paired(declared, left, right), named)}
	conditions, err := e.conditions()
	if err != nil {
		return nil, err
	}
	f := &pairFilter{Env: e, pairs: vec.NewBatch(e.In[0])}
	for _, c := range e.In[0] {
		l, r := left.Index(c.Name), -1
		if l < 0 {
			r = right.Index(logic.RightColumn(declared, c.Name))
		}
		f.from[0], f.from[1] = append(f.from[0], l), append(f.from[1], r)
	}
	f.where, err = e.compiler().Predicate(conditions[0])
	return f, err
}

// keep returns the positions of the pairs that meet the condition. Each side has its rows, and one of them for each pair.
// With no filter, all do. The result lasts until the next call.
func (f *pairFilter) keep(sides [2]*vec.Batch, rows [2][]uint32) ([]uint32, error) {
	if f == nil {
		return vec.Span(nil, 0, len(rows[0])), nil
	}
	f.kept = f.kept[:0]
	for first := 0; first < len(rows[0]); first += f.pairs.N {
		n := min(len(rows[0])-first, f.BatchRows)
		for k, side := range sides {
			n = side.Fitting(rows[k][first:][:n], f.BatchBytes/2)
		}
		for k, side := range sides {
			for c, from := range f.from[k] {
				if from >= 0 {
					f.pairs.Cols[c].Gather(side.Cols[from], rows[k][first:][:n])
				}
			}
		}
		f.pairs.N = n
		if err := f.test(first); err != nil {
			return nil, err
		}
	}
	return f.kept, f.Halt.Err()
}

// test adds to kept those of the gathered pairs that meet the condition, given how many came before them.
func (f *pairFilter) test(before int) error {
	return eval.InParts(f.pairs, nil, func(_ int, sel []uint32) error {
		sel, err := f.where(f.pairs, sel)
		for _, i := range sel {
			f.kept = append(f.kept, uint32(before)+i)
		}
		return err
	})
}

// candidates is pairs of a hash join that are yet to be tested.
type candidates struct {
	places        []uint32 // among the probing rows that count
	rows, partner []uint32
}

func (c *candidates) add(place, row int, partner uint32) {
	c.places, c.rows, c.partner = append(c.places, uint32(place)), append(c.rows, uint32(row)), append(c.partner, partner)
}

// choosy reports whether not every row of the table with the key and a near time is a partner.
func (j *joinShape) choosy() bool { return j.where != nil || j.asOf }

// pairChosen pairs the rows of b with their partners in a join that is choosy, and sets j.paired for each that counts.
func (j *HashJoin) pairChosen(b *vec.Batch, firsts []uint32) error {
	j.paired = vec.Extend(j.paired[:0], len(firsts))
	if j.asOf {
		return j.pairLatest(b, firsts)
	}
	for i, first := range firsts {
		for partner := range j.partnersOf(b, b.Row(i), first) {
			if j.paired[i] && j.filters() && !j.marks() {
				break
			}
			if err := j.offer(b, i, partner); err != nil {
				return err
			}
		}
	}
	return j.settle(b)
}

// pairLatest goes back through each row's candidates, twice as many in each round, until one meets the condition.
func (j *HashJoin) pairLatest(b *vec.Batch, firsts []uint32) error {
	type search struct{ place, at, end int }
	var open []search
	for i, first := range firsts {
		at, end := j.inSpan(b, b.Row(i), first)
		open = append(open, search{place: i, at: at, end: end})
	}
	for count := 1; len(open) > 0; count = min(2*count, j.BatchRows) {
		unfinished := open[:0]
		for _, s := range open {
			for stop := max(s.end-count, s.at); s.end > stop && !j.paired[s.place]; s.end-- {
				if err := j.offer(b, s.place, j.Table.byTime.rows[s.end-1]); err != nil {
					return err
				}
			}
			if s.end > s.at && !j.paired[s.place] && j.where != nil {
				unfinished = append(unfinished, s)
			}
		}
		open = unfinished
		if err := j.settle(b); err != nil {
			return err
		}
	}
	return nil
}

// offer notes a candidate, and settles those so far once they fill a batch.
func (j *HashJoin) offer(b *vec.Batch, place int, partner uint32) error {
	j.offered.add(place, b.Row(place), partner)
	if len(j.offered.rows) < j.BatchRows {
		return nil
	}
	return j.settle(b)
}

// settle tests the candidates so far, in their order.
func (j *HashJoin) settle(b *vec.Batch) error {
	c := j.offered
	j.offered = candidates{places: c.places[:0], rows: c.rows[:0], partner: c.partner[:0]}
	var sides [2]*vec.Batch
	var rows [2][]uint32
	sides[j.probe], rows[j.probe] = b, c.rows
	sides[1-j.probe], rows[1-j.probe] = j.Table.rows, c.partner
	kept, err := j.where.keep(sides, rows)
	for k := 0; err == nil && k < len(kept); k++ {
		i := kept[k]
		switch {
		case j.marks():
			j.matched[c.partner[i]] = true
		case j.filters(), j.asOf && j.paired[c.places[i]]:
		default:
			err = j.pair(b, int(c.rows[i]), c.partner[i])
		}
		j.paired[c.places[i]] = true
	}
	return err
}

// dueAlone returns the rows of b that pairChosen has shown to be due with no partner:
// the paired ones of a semi join, and the others of any other.
func (j *HashJoin) dueAlone(b *vec.Batch) []uint32 {
	for i := 0; j.givesProbeRows() && i < len(j.paired); i++ {
		if j.paired[i] == (j.kind == graph.SemiJoin) {
			j.unmatched = append(j.unmatched, uint32(b.Row(i)))
		}
	}
	return j.unmatched
}

package nightly

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
	"github.com/pipeplan/pipeplan/plan"
)

// The tables of an upsert: the night's rows, and the key and latest_by of each row that has deleted its key.
const changesTable, deletedTable = "changes", "deleted"

// Where a row comes from. On a tie the greater wins.
const (
	fromStored = iota
	fromDeleted
	fromChanges
)

// upsert merges the night's changes into an output. The job's first pass saves them. If the output
// has partitions, a second finds those that they touch. The last writes those again, or the whole output, or to
// a [connect.Upserter] just the rows that change.
type upsert struct {
	*target
	schema graph.Schema
	names  unique.Names // of columns
	// origin and dead are columns of the winners, quoted: where a row comes from, and whether it deletes its key.
	origin, dead string
	// conflict is the ID of the latest check that no two rows of a key differ, and conflicting says which rows those are.
	conflict, conflicting string
	touched               *vec.Batch // the values of those partitions, or nil for all
}

func newUpsert(t *target) *upsert {
	u := &upsert{target: t, schema: t.step.Dataset.Schema, names: unique.Names{}}
	for _, c := range u.schema {
		u.names[c.Name] = 1
	}
	u.origin, u.dead = expr.Quote(u.names.Fresh("origin")), expr.Quote(u.names.Fresh("deleted"))
	return u
}

func (u *upsert) addChanges(d *draft) {
	rows := d.addSteps(u.target)
	d.writeTable(u.target, changesTable, u.schema, rows)
	u.refuseConflicts(d, rows, "new")
}

// refuseConflicts checks that no two of some rows of a key differ, unless latest_by decides between them.
func (u *upsert) refuseConflicts(d *draft, rows, which string) {
	if len(u.op.LatestBy) == 0 {
		distinct := d.add(u.step, "distinct rows", graph.Aggregate{By: u.schema.Names()}, rows)
		u.conflict = d.check(u.step, "one row for each key", graph.Expect{Unique: u.op.Key}, u.schema, distinct)
		u.conflicting = which
	}
}

// explain words the error of a pass, if it is that check's.
func (u *upsert) explain(err error) error {
	node, blamed := errors.AsType[*fault.NodeError](err)
	if !blamed || node.Node != u.conflict || !errors.Is(err, fault.ErrBroken) {
		return err
	}
	const cause = "two %s rows have the same %s and differ, and nothing says which is the later: give the output a latest_by"
	return fault.Blame(u.step, execute.Permanent(fmt.Errorf(cause, u.conflicting, phrase.Names(u.op.Key))))
}

func (u *upsert) merge(ctx context.Context, run Runner) error {
	if u.last != nil && u.last.Deleted && !u.hasTable(ctx, *u.last, deletedTable) {
		return fault.Blame(u.step, u.mustReplay("its deleted keys, under %s, cannot be read", u.store.folder))
	}
	if len(u.op.PartitionBy) > 0 && u.stored != nil {
		if err := u.findTouched(ctx, run); err != nil {
			return err
		}
		u.request.Emptied = (*column.Batch)(vec.Seal(u.touched))
		u.night.note("the changes to %q touch %s", u.step.ID, phrase.Count(u.touched.N, "partition"))
	}
	d := u.newDraft()
	defer d.close()
	if out, byKey := u.night.outputs.ByStep[u.s].(connect.Upserter); byKey {
		u.addMergeByKey(d, out)
	} else {
		u.addMerge(d)
	}
	if err := d.run(ctx, run); err != nil {
		return u.explain(err)
	}
	return fault.Blame(u.step, u.store.removeTable(u.next, changesTable))
}

func (u *upsert) newDraft() *draft {
	d := u.night.newDraft()
	d.spec.NoRewrite = true // Its joins hold the changes, which are the small side.
	return d
}

func (u *upsert) readChanges(d *draft) string {
	return d.readTable(u.target, u.next, changesTable, u.schema)
}

// readStored reads the output's rows. It may leave out those of the partitions that are not among some.
func (u *upsert) readStored(d *draft, among *vec.Batch) string {
	var source connect.Source = heldRows{}
	if u.stored != nil {
		source, _ = u.night.places.Source(u.op.URI) // It has been checked.
	}
	if among != nil {
		source = newPartitionScan(source, among)
	}
	return d.read(u.step, "stored rows", source, u.storedStep())
}

// findTouched finds the partitions of the changes, and those that their keys are in now.
func (u *upsert) findTouched(ctx context.Context, run Runner) error {
	d := u.newDraft()
	rows := u.readChanges(d)
	inKey := operator.Among(u.op.Key)
	if u.adopts || slices.ContainsFunc(u.op.PartitionBy, func(name string) bool { return !inKey(name) }) {
		stored, _ := u.contested(d, u.readStored(d, nil), rows)
		rows = d.add(u.step, "changes and their stored rows", graph.Union{}, rows, stored)
	}
	columns := logic.Pick(u.schema, u.op.PartitionBy)
	found := &collector{rows: vec.NewBatch(columns)}
	partitions := d.add(u.step, "partitions", graph.Aggregate{By: u.op.PartitionBy}, rows)
	d.write(u.step, "touched partitions", writing{output: found, dataset: &plan.Dataset{Schema: columns}}, partitions)
	u.touched = found.rows
	return d.run(ctx, run)
}

func (u *upsert) addMerge(d *draft) {
	changes, stored := u.readChanges(d), u.readStored(d, u.touched)
	kept := ""
	if u.touched != nil {
		touched := d.read(u.step, "touched partitions", heldRows{rows: u.touched}, heldStep(u.touched.Schema))
		stored, _ = u.split(d, stored, touched, u.op.PartitionBy)
		if u.hasTableExpectations() {
			_, kept = u.split(d, u.readStored(d, nil), touched, u.op.PartitionBy)
		}
	}
	if u.adopts {
		u.refuseConflicts(d, stored, "stored")
	}
	contested, others := u.contested(d, stored, changes)
	live := u.where(d, u.addWinners(d, contested, changes), "NOT "+u.dead, u.schema)
	d.writeOutput(u.target, d.add(u.step, "merged rows", graph.Union{}, others, live), kept)
}

// addMergeByKey writes the changes that win, and deletes the keys that have died tonight.
// If it adopts the stored rows, it also leaves one for each key, and none for a key that died before.
func (u *upsert) addMergeByKey(d *draft, out connect.Upserter) {
	changes := u.readChanges(d)
	var stored string
	if len(u.op.LatestBy) > 0 || u.hasTableExpectations() || u.adopts {
		stored = u.readStored(d, nil)
	} else { // Every change wins.
		stored = u.readNoRows(d)
	}
	contested, others := u.contested(d, stored, changes)
	winners := u.addWinners(d, contested, changes)
	live := func(from int) string {
		return u.where(d, winners, fmt.Sprintf("NOT %s AND %s = %d", u.dead, u.origin, from), u.schema)
	}
	written, unchanged := live(fromChanges), live(fromStored)
	dead := fmt.Sprintf("%s AND %s <> %d", u.dead, u.origin, fromDeleted)
	if u.adopts {
		u.refuseConflicts(d, stored, "stored")
		var repeated string
		repeated, unchanged = u.split(d, unchanged, u.repeatedKeys(d, stored), u.op.Key)
		written = d.add(u.step, "changes and repeated rows", graph.Union{}, written, repeated)
		dead = u.dead
	}
	kept := ""
	if u.hasTableExpectations() {
		kept = d.add(u.step, "kept rows", graph.Union{}, others, unchanged)
	}
	d.writeOutput(u.target, written, kept)

	key := logic.Pick(u.schema, u.op.Key)
	died := u.where(d, winners, dead, key)
	d.write(u.step, "deleted keys", writing{output: deletions{to: out}, dataset: &plan.Dataset{Schema: key}}, died)
}

// repeatedKeys returns the keys that several of some rows have.
func (u *upsert) repeatedKeys(d *draft, rows string) string {
	count := expr.Quote(u.names.Fresh("copies"))
	keys := d.add(u.step, "rows of each key", graph.Aggregate{By: u.op.Key, Columns: []string{"count(*) AS " + count}}, rows)
	return d.add(u.step, "repeated keys", graph.Filter{Where: count + " > 1"}, keys)
}

func (u *upsert) readNoRows(d *draft) string {
	return d.read(u.step, "no rows", heldRows{}, heldStep(u.schema))
}

// contested tells the stored rows that may give way from those that surely stay.
func (u *upsert) contested(d *draft, stored, changes string) (contested, others string) {
	if u.adopts {
		return stored, u.readNoRows(d)
	}
	return u.split(d, stored, changes, u.op.Key)
}

// addWinners returns the latest row of each key, with its origin and whether it is dead. It saves the keys of those that are.
func (u *upsert) addWinners(d *draft, stored, changes string) string {
	origin, dead := u.origin, u.dead
	all := references(u.schema.Names())
	tagged := func(rows string, columns []string, from int) string {
		return d.add(u.step, "origins", graph.Select{Columns: append(slices.Clip(columns), fmt.Sprintf("%d AS %s", from, origin))}, rows)
	}
	candidates := []string{tagged(stored, all, fromStored), tagged(changes, all, fromChanges)}
	remembered := logic.Pick(u.schema, unique.United(u.op.Key, u.op.LatestBy))
	if u.last != nil && u.last.Deleted {
		padded := references(remembered.Names())
		for _, c := range logic.Without(u.schema, remembered.Names()) {
			padded = append(padded, nullAs(c))
		}
		candidates = append(candidates, tagged(d.readTable(u.target, *u.last, deletedTable, remembered), padded, fromDeleted))
	}
	latest := graph.Sort{Per: u.op.Key, Limit: 1}
	for _, name := range append(references(u.op.LatestBy), origin) {
		latest.Order = append(latest.Order, name+" DESC")
	}
	winners := d.add(u.step, "latest rows", latest, d.add(u.step, "candidates", graph.Union{}, candidates...))
	verdict := fmt.Sprintf("CASE WHEN %s = %d THEN TRUE WHEN %s THEN TRUE ELSE FALSE END AS %s",
		origin, fromDeleted, cmp.Or(u.op.DeleteWhere, "FALSE"), dead)
	winners = d.add(u.step, "delete_where", graph.Select{Columns: []string{"*", verdict}}, winners)
	u.next.Deleted = len(u.op.LatestBy) > 0 && (u.op.DeleteWhere != "" || u.last != nil && u.last.Deleted)
	if u.next.Deleted {
		d.writeTable(u.target, deletedTable, remembered, u.where(d, winners, dead, remembered))
	}
	return winners
}

// where returns some columns of the rows that meet a condition.
func (u *upsert) where(d *draft, rows, condition string, columns graph.Schema) string {
	rows = d.add(u.step, "filter", graph.Filter{Where: condition}, rows)
	return d.add(u.step, "columns", graph.Select{Columns: references(columns.Names())}, rows)
}

// split divides some of the output's rows by whether one of some others is equal to them in a key. Unlike in a join, NULLs are equal.
func (u *upsert) split(d *draft, rows, others string, key []string) (matched, unmatched string) {
	var items, names []string
	var on [][2]string
	for _, c := range logic.Pick(u.schema, key) {
		column := expr.Quote(c.Name)
		for _, part := range []string{column + " IS NULL", fmt.Sprintf("coalesce(%s, CAST('%s' AS %s))", column, anyValue(c.Type), c.Type)} {
			name := u.names.Fresh("key")
			items, names, on = append(items, part+" AS "+expr.Quote(name)), append(names, name), append(on, [2]string{name, name})
		}
	}
	count := expr.Quote(u.names.Fresh("matches"))
	others = d.add(u.step, "keys", graph.Select{Columns: items}, others)
	others = d.add(u.step, "distinct keys", graph.Aggregate{By: names, Columns: []string{"count(*) AS " + count}}, others)
	rows = d.add(u.step, "keys", graph.Select{Columns: append([]string{"*"}, items...)}, rows)
	rows = d.add(u.step, "match", graph.Join{Type: graph.LeftJoin, On: on}, rows, others)
	return u.where(d, rows, count+" IS NOT NULL", u.schema), u.where(d, rows, count+" IS NULL", u.schema)
}

// anyValue returns the text of some value of a type.
func anyValue(t graph.Type) string {
	switch t {
	case graph.Bool():
		return "false"
	case graph.Date(), graph.Timestamp():
		return value.Format(value.Scalar{}, value.Type(t))
	}
	return "0"
}

package op_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

const plenty = 1 << 30

// testCase is an operator, what its parents send, and what it must give.
type testCase struct {
	name string
	op   graph.Op
	in   []string // the columns of each parent

	// script has a line for each event. After the last, each parent that has not ended does.
	//
	//	0: a,1; b,2           parent 0 sends rows
	//	0: watermark 00:10    it promises that for all its timestamps
	//	0: end                it ends
	//	gives: a,1            the operator has given just these rows since the last such line
	script []string
	// want is the rows that it gives after the last "gives", and fails part of its error instead.
	want, fails string

	ordered   bool // the order of the rows counts
	stream    bool
	tableLeft bool               // a hash join makes its table of the left side
	shared    bool               // two hash joins share that table, and take turns at the other side's batches
	storage   checkpoint.Storage // where a hash join keeps the rows that wait for its table
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runCases runs each case in each form. An operator that can be saved is also run with a restart after every batch and watermark,
// and one of a batch job with no memory.
func runCases(t *testing.T, cases []testCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			env := newEnv(t, c.op, c.in...)
			vectest.Run(t, func(t *testing.T, form vectest.Form) {
				r := newRig(t, c, env, form, plenty)
				r.run()
				if !c.stream && c.storage != checkpoint.Memory {
					t.Run("spilled", func(t *testing.T) { newRig(t, c, env, form, 0).run() })
				}
				if _, ok := r.operator.(op.Stateful); !ok {
					return
				}
				t.Run("restarted", func(t *testing.T) {
					r := newRig(t, c, env, form, plenty)
					r.restarts = true
					r.run()
				})
			})
		})
	}
}

// newEnv has the parts of an Env that follow from an operator's declaration and its parents' columns.
func newEnv(t *testing.T, declared graph.Op, parents ...string) op.Env {
	var env op.Env
	var b graph.Builder
	var from []string
	for k, columns := range parents {
		id := "in" + strconv.Itoa(k)
		env.In = append(env.In, vectest.Schema(t, columns))
		from = append(from, b.Add(id, graph.Input{URI: "memory://" + id, Schema: env.In[k]}))
	}
	b.Add("subject", declared, from...)
	b.Add("out", graph.Output{URI: "memory://out"}, "subject")
	g, err := b.Build()
	must(t, err)
	node, _ := g.Index("subject")
	env.Op = logic.Of(g, node)
	env.Out = g.Schema(node)
	return env
}

// equip gives an environment what its job would. With no memory, all that can spill does.
func equip(env op.Env, memory int64) op.Env {
	kind := budget.Spillable
	if env.Stream {
		kind = budget.Resident
	}
	env.Memory, env.BatchBytes = (&budget.Budget{Limit: memory}).Open("step", "", kind), 1<<20
	env.Disk = &spill.Disk{Create: func() (spill.Scratch, error) { return new(memoryFile), nil }}
	return env
}

type memoryFile struct{ data []byte }

func (f *memoryFile) ReadAt(p []byte, at int64) (int, error) { return copy(p, f.data[at:]), nil }
func (f *memoryFile) Close() error                           { return nil }

func (f *memoryFile) WriteAt(p []byte, at int64) (int, error) {
	f.data = append(f.data[:at], p...)
	return len(p), nil
}

// rig is one run of a case. It is also the operator's receiver, and holds it to that contract.
type rig struct {
	testCase
	t        *testing.T
	env      op.Env
	form     vectest.Form
	restarts bool
	memory   int64

	operator op.Operator
	sent     []op.Watermarks // the last of each parent
	promised op.Watermarks   // the operator's last
	got      []vectest.Row
}

func newRig(t *testing.T, c testCase, env op.Env, form vectest.Form, memory int64) *rig {
	r := &rig{testCase: c, memory: memory, t: t, env: env, form: form, sent: make([]op.Watermarks, len(c.in))}
	r.env.Next = r
	r.env.Stream = c.stream
	r.env.BatchRows = form.BatchRows
	r.operator = r.create()
	return r
}

func (r *rig) create() (operator op.Operator) {
	env := equip(r.env, r.memory)
	var err error
	switch declared := r.op.(type) {
	case graph.Filter:
		operator, err = op.NewFilter(env)
	case graph.Select:
		operator, err = op.NewSelect(env)
	case graph.Union:
		operator, err = op.NewUnion(env)
	case graph.Aggregate:
		operator, err = op.NewAggregate(env, declared, "", env.In[0], env.Out)
	case graph.Sort:
		operator, err = op.NewSort(env, declared, env.Op.Parsed().Order, "")
	case graph.Over:
		operator, err = op.NewOver(env, declared)
	case graph.Join:
		operator, err = r.createJoin(env, declared)
	default:
		r.t.Fatalf("the rig cannot create the operator %s", declared.Name())
	}
	must(r.t, err)
	return operator
}

func (r *rig) createJoin(env op.Env, declared graph.Join) (op.Operator, error) {
	if r.stream {
		return op.NewStreamJoin(env, declared)
	}
	side := 1
	if r.tableLeft {
		side = 0
	}
	if !r.shared {
		return op.NewHashJoin(env, declared, side, r.storage)
	}
	pair := &sharingJoins{tableSide: side}
	ended := 0
	env.Next = op.Funcs{OnPush: r.Push, OnAdvance: func(t op.Watermarks) error {
		if t.End {
			ended++
		}
		if ended < len(pair.joins) {
			return nil
		}
		return r.Advance(t)
	}}
	for i := range pair.joins {
		var err error
		pair.joins[i], err = op.NewHashJoin(env, declared, side, r.storage)
		must(r.t, err)
	}
	pair.joins[1].Share(pair.joins[0].Table)
	return pair, nil
}

// sharingJoins is the two shards of a broadcast join.
type sharingJoins struct {
	joins           [2]*op.HashJoin
	tableSide, turn int
}

func (s *sharingJoins) Port(k int) op.Receiver {
	first, second := s.joins[0].Port(k), s.joins[1].Port(k)
	if k == s.tableSide {
		return op.Funcs{OnPush: first.Push, OnAdvance: func(t op.Watermarks) error {
			if err := first.Advance(t); err != nil || !t.End {
				return err
			}
			return s.joins[1].Ready()
		}}
	}
	push := func(b *vec.Batch) error {
		s.turn++
		return s.joins[s.turn%2].Port(k).Push(b)
	}
	return op.Funcs{OnPush: push, OnAdvance: func(t op.Watermarks) error { return errors.Join(first.Advance(t), second.Advance(t)) }}
}

func (r *rig) Push(b *vec.Batch) error {
	if b.Rows() == 0 {
		r.t.Error("it gives a batch with no rows")
	}
	if r.promised.End {
		r.t.Error("it gives rows after its end")
	}
	rows := vectest.Read(r.t, b)
	for i, row := range rows {
		for c, v := range row {
			if !v.Null && v.Int < r.promised.Of(c) {
				r.t.Errorf("the row %q is behind the watermark of %s", vectest.Lines(r.env.Out, rows)[i], r.env.Out[c].Name)
			}
		}
	}
	r.got = append(r.got, rows...)
	return nil
}

func (r *rig) Advance(t op.Watermarks) error {
	if r.promised.End {
		r.t.Error("it gives a watermark after its end")
	}
	r.promised = t
	return nil
}

func (r *rig) run() {
	err := r.play()
	if r.fails != "" {
		if err == nil || !strings.Contains(err.Error(), r.fails) {
			r.t.Errorf("got %v, want an error that says %q", err, r.fails)
		}
		return
	}
	must(r.t, err)
	r.gives("at the end", r.want)
	if !r.promised.End {
		r.t.Error("it does not pass on the end")
	}
}

func (r *rig) play() error {
	for i, line := range r.script {
		who, event, _ := strings.Cut(line, ":")
		event = strings.TrimPrefix(event, " ")
		if who == "gives" {
			r.gives("at line "+strconv.Itoa(i+1), event)
			continue
		}
		k, err := strconv.Atoi(who)
		must(r.t, err)
		if err := r.send(k, event); err != nil {
			return err
		}
	}
	for k := range r.sent {
		if r.sent[k].End {
			continue
		}
		if err := r.send(k, "end"); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) send(k int, event string) error {
	if event == "end" {
		return r.advance(k, op.Watermarks{End: true})
	}
	if text, ok := strings.CutPrefix(event, "watermark "); ok {
		time := vectest.Rows(r.t, vectest.Schema(r.t, "t timestamp"), text)[0][0].Int
		at := slices.Repeat([]int64{op.NoWatermark}, len(r.env.In[k]))
		for c, column := range r.env.In[k] {
			if column.Type == graph.Timestamp() {
				at[c] = time
			}
		}
		return r.advance(k, op.Watermarks{At: at})
	}
	for b := range r.form.Batches(r.env.In[k], vectest.Rows(r.t, r.env.In[k], event)) {
		if err := r.operator.Port(k).Push(b); err != nil {
			return err
		}
		r.restart()
		if r.stream {
			continue
		}
		// An exchange says this when one of its senders ends before the others.
		if err := r.advance(k, op.Watermarks{}); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) advance(k int, t op.Watermarks) error {
	r.sent[k] = t
	if err := r.operator.Port(k).Advance(t); err != nil {
		return err
	}
	r.restart()
	return nil
}

// restart moves the state, in the run's form, to a new operator, which then hears the last watermarks again.
func (r *rig) restart() {
	if !r.restarts || r.promised.End {
		return
	}
	old := r.operator.(op.Stateful)
	r.operator = r.create()
	for table := range old.Tables() {
		var rows []vectest.Row
		must(r.t, old.Export(table, func(b *vec.Batch) error {
			rows = append(rows, vectest.Read(r.t, b)...)
			return nil
		}))
		for b := range r.form.Batches(old.StateSchema(table), rows) {
			must(r.t, r.operator.(op.Stateful).Import(table, b))
		}
	}
	promised := r.promised // What the old operator promised binds the new one.
	for k, t := range r.sent {
		must(r.t, r.operator.Port(k).Advance(t))
	}
	r.promised = promised
}

func (r *rig) gives(when, text string) {
	got := vectest.Lines(r.env.Out, r.got)
	want := vectest.Lines(r.env.Out, vectest.Rows(r.t, r.env.Out, text))
	if !r.ordered {
		slices.Sort(got)
		slices.Sort(want)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("the rows of (%s) %s (-want +got):\n%s", r.env.Out, when, diff)
	}
	r.got = nil
}

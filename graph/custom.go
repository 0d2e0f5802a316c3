package graph

import (
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Custom is a step of the host's own, which its executor implements. It may have
// any number of parents.
type Custom struct {
	Kind string `json:"kind"`
	// Version names the implementation. Change it when the step's results change.
	Version string `json:"version,omitempty" doc:"scalars"`
	// Config is any JSON, for the implementation.
	Config json.RawMessage `json:"config,omitempty"`
	// Schema is what the step gives. A pipeline that is only planned may leave it out.
	Schema Schema       `json:"schema,omitempty"`
	State  Statefulness `json:"state,omitempty"`
	// Key lists the columns by which a Keyed step keeps state. Each parent has them.
	Key []string `json:"key,omitempty"`
	// Preserves lists the columns that each row it gives copies from the rows that it came from.
	Preserves []string `json:"preserves,omitempty"`
	// Volatile means that the same rows may give other results on another run.
	Volatile bool `json:"volatile,omitempty"`
}

// Statefulness says which rows a [Custom] step must see together. The zero value is Global.
type Statefulness string

// The kinds of state.
const (
	Stateless Statefulness = "none"   // each row on its own
	Keyed     Statefulness = "keyed"  // all the rows of one key
	Global    Statefulness = "global" // all rows
)

// Name returns "custom".
func (Custom) Name() string { return "custom" }

func (op Custom) mapText(textMap) Op { return op }

func (op Custom) canonical() Op {
	if op.State == Global {
		op.State = ""
	}
	op.Config = docjson.Canonical(op.Config)
	return op
}

type customOp struct {
	declared Custom
	expressions
	firstRelease
}

func (op Custom) with(x expressions) parsed { return customOp{declared: op, expressions: x} }

func (customOp) Parents() (least, most int) { return 0, math.MaxInt }

func (c customOp) check(n *nodeCheck) Schema {
	op := c.declared
	n.placeless, n.facts[n.at].volatile = len(n.in) == 0, op.Volatile
	if strings.TrimSpace(op.Kind) == "" {
		n.fail(field("kind"), "bad-field", "name the host's function that it runs", "it has no kind")
	}
	if op.Config != nil {
		if !isJSON(op.Config) {
			n.fail(field("config"), "bad-field", "encode it with encoding/json", "its config is not JSON")
		} else if key, twice := docjson.RepeatedKey(op.Config); twice {
			n.fail(field("config"), "bad-field", "keep only one", "its config gives %q twice", key)
		}
	}
	oneOf(n, op.State, "state", Stateless, Keyed, Global)
	if (op.State == Keyed) != (len(op.Key) > 0) {
		n.fail(field("key"), "bad-field", `set state to "keyed" and list the key's columns, or neither`, "a key goes with keyed state")
	}
	n.sameInEach(n.in, op.Key, "key")
	n.sameInEach(append(slices.Clip(n.in), op.Schema), op.Preserves, "preserves")
	return n.declare(op.Schema)
}

// sameInEach checks that each schema has the named columns, with the same types.
func (n *nodeCheck) sameInEach(schemas []Schema, names []string, path string) {
	var first Schema
	for _, schema := range schemas {
		switch found := n.columns(schema, names, path); {
		case len(found) < len(names):
		case first == nil:
			first = found
		case !slices.Equal(found, first):
			n.fail(field(path), "type-mismatch", "give them one type first, with CAST", "%s is both (%s) and (%s)", path, first, found)
		}
	}
}

func (customOp) GivesAll() bool                                       { return true }
func (customOp) Reads(int, Schema, Schema) (names []string, all bool) { return nil, true }
func (c customOp) Copies(column string) []string                      { return keeping(c.declared.Preserves, column) }
func (customOp) Sorts() []expr.Order                                  { return nil }
func (c customOp) Stateful() bool                                     { return c.declared.State != Stateless }
func (c customOp) Key(int) []string                                   { return c.declared.Key }

func (c customOp) Origins(_ int, parent, gives Schema) (direct, indirect []string) {
	if len(gives.only(c.declared.Preserves)) == len(gives) {
		return gives.Names(), everyColumn(parent)
	}
	return everyColumn(parent), everyColumn(parent)
}

func (customOp) Before(int, Schema, string) *expr.Expr { return nil }

func (customOp) Strategies(s step) strategies {
	return strategies{Whole: "a step with global state needs all rows on one shard", Mixes: len(s.In) > 1}
}

func (c customOp) Watermarks(t operator.Timeline) {
	if !c.Stateful() {
		t.Pass(c.Copies)
	}
}

func (c customOp) Retention(step) operator.Retention { return operator.Retention{Saved: c.Stateful()} }

func (c customOp) Digest(s step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	op, held := c.declared.canonical().(Custom), columnsOf(in)
	return opaque(t, t.Hash("custom", op.Kind, op.Version, op.Config, op.Key, rowsOf(in), held), s.Out), held
}

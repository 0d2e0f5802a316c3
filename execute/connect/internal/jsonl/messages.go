package jsonl

import (
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// Dialect is how to read objects that come one to a message.
type Dialect struct {
	strict   bool
	sparse   bool
	spelling cell.Spelling
}

// DialectOf takes the options that apply to a message. In a stream that has resumed, any key may have been in the earlier ones.
func DialectOf(in *option.Parser, resumed bool) Dialect {
	strict, sparse := in.Bool("strict", false), in.Bool("sparse", false)
	return Dialect{strict: strict, sparse: sparse || resumed, spelling: cell.FromOptions(in, strict)}
}

// Exact returns the dialect that reads back what [Encoder] writes.
func Exact() Dialect { return Dialect{strict: true, sparse: true, spelling: cell.Exact()} }

// Objects is the JSON of one topic or feed. It is safe for concurrent use.
type Objects struct {
	Dialect
	columns *columns
	decoded atomic.Int64 // messages
}

// Objects returns those with these keys.
func (d Dialect) Objects(schema graph.Schema) *Objects {
	return &Objects{Dialect: d, columns: newColumns(schema, d.strict)}
}

// Decoder returns a new one.
func (o *Objects) Decoder() *table.Messages {
	return table.NewMessages(o.columns.schema, o.spelling, newScanner(o.columns, inMessages))
}

// Check is given each run of messages once it has been decoded. If it is among the first, and has inside
// an object a declared key that no message has had, it returns that fault and the message with it.
func (o *Objects) Check(messages [][]byte) (int, *connect.RowError) {
	const mostChecked = 10_000
	before := o.decoded.Add(int64(len(messages))) - int64(len(messages))
	if o.sparse || before >= mostChecked {
		return 0, nil
	}
	lacked := o.columns.unseen()
	if len(lacked) == 0 {
		return 0, nil
	}
	var keys keySet
	decoder, none := table.NewMessages(nil, o.spelling, keys.scanner(inMessages)), vec.NewBatch(nil)
	for i := range messages {
		known := len(keys.paths)
		decoder.Decode(messages[i:i+1], none, func(int, table.Fault) {})
		if len(keys.paths) == known {
			continue
		}
		if bad := keys.nested(lacked, o.columns); bad != nil {
			o.decoded.Add(-int64(len(messages))) // A feed refuses them, and must refuse the next ones too.
			return i, bad
		}
	}
	return 0, nil
}

// Report notes the declared keys that no message had.
func (o *Objects) Report(req connect.ReadRequest) {
	if o.decoded.Load() > 0 {
		format.Note(req, req.URI, o.columns.notes()...)
	}
}

package jsonl

import (
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/graph"
)

// Dialect is how to read objects that come one to a message.
type Dialect struct {
	strict   bool
	spelling cell.Spelling
}

// DialectOf takes the options that apply to a message.
func DialectOf(in *option.Parser) Dialect {
	strict := in.Bool("strict", false)
	return Dialect{strict, cell.FromOptions(in, strict)}
}

// Exact returns the dialect that reads back what [Encoder] writes.
func Exact() Dialect { return Dialect{true, cell.Exact()} }

// Decoder returns a new decoder of objects with these keys.
func (d Dialect) Decoder(schema graph.Schema) *table.Messages {
	return table.NewMessages(schema, d.spelling, &scanner{columns: newColumns(schema, d.strict)})
}

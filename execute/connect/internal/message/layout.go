// Package message turns messages, such as a topic's records or a feed's lines, into rows.
package message

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/jsonl"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/graph"
)

// Message is a value and its envelope.
type Message struct {
	Key, Value              []byte // nil if there is none
	Time, Partition, Offset int64  // Time is in microseconds, and negative if there is none
}

// Field is a part of the envelope that an option can make a column of.
type Field uint8

// The fields.
const (
	Key Field = iota + 1
	Time
	Partition
	Offset
)

// Func is the host's decoder. It gives a value for each column, or nil for no row.
type Func func(value []byte, columns graph.Schema) ([]any, error)

// Rules are what differs from one connector to another.
type Rules struct {
	Fields  map[string]Field // by the option that names the column
	Formats map[string]Func  // beside "json" and "text"
	Place   func(Message) string
	// Registry, unless nil, adds the RegistryFormat.
	Registry Registry
}

// RegistryFormat is the name of the format in which each message names its schema.
const RegistryFormat = "registry"

// Layout says where each column of an input comes from. It is safe for concurrent use.
type Layout struct {
	req      connect.ReadRequest
	place    func(Message) string
	fields   map[string]Field // by column
	body     graph.Schema     // the columns that the value holds
	key      *graph.Column
	format   func() parser
	objects  *jsonl.Objects // if the format is JSON
	decoders sync.Pool

	// These are set if the messages name their schemas.
	valueSchemas, keySchemas *schemas
	sparse                   bool
}

// NewLayout takes its options from in, whose Err the caller must then ask. A stored
// input has none.
func NewLayout(req connect.ReadRequest, in *option.Parser, rules Rules) *Layout {
	l := &Layout{req: req, place: rules.Place, fields: map[string]Field{}, body: req.Schema}
	if req.Stored {
		l.readJSON(jsonl.Exact())
		return l
	}
	for _, name := range slices.Sorted(maps.Keys(rules.Fields)) {
		l.takeField(in, name, rules.Fields[name])
	}
	l.body = slices.DeleteFunc(slices.Clone(req.Schema), func(c graph.Column) bool { return l.fields[c.Name] != 0 })
	formats := append([]string{"json", "text"}, slices.Sorted(maps.Keys(rules.Formats))...)
	if rules.Registry != nil {
		formats = append(formats, RegistryFormat)
	}
	name := in.Choice("format", formats...)
	switch custom := rules.Formats[name]; {
	case custom != nil:
		l.format = func() parser { return customParser(custom) }
	case name == "text":
		if len(l.body) != 1 || l.body[0].Type != graph.String() {
			in.Refuse("format", "another, unless the value is one string column")
		}
		l.format = func() parser { return parseText }
	case name == RegistryFormat:
		l.readFramed(in, rules.Registry)
	default:
		l.readJSON(jsonl.DialectOf(in, req.Resumed))
	}
	return l
}

func (l *Layout) readJSON(dialect jsonl.Dialect) {
	l.objects = dialect.Objects(l.body)
	l.format = func() parser { return jsonParser(l.objects) }
}

func (l *Layout) readFramed(in *option.Parser, registry Registry) {
	l.readJSON(jsonl.DialectOf(in, l.req.Resumed))
	l.sparse = in.Bool("sparse", false) || l.req.Resumed
	l.valueSchemas = newSchemas(registry, l.body)
	if l.key != nil {
		l.keySchemas = newSchemas(registry, graph.Schema{*l.key})
	}
}

// Report gives the request its notes on all that has been read. Call it as the input is closed.
func (l *Layout) Report() {
	if l.valueSchemas != nil {
		if notes, structured := l.valueSchemas.notes(); structured {
			format.Note(l.req, l.req.URI, notes...)
			return
		}
	}
	if l.objects != nil && !l.req.Stored {
		l.objects.Report(l.req)
	}
}

func (l *Layout) takeField(in *option.Parser, optionName string, field Field) {
	name, given := in.Text(optionName)
	if !given {
		return
	}
	want := graph.Int64()
	if field == Time {
		want = graph.Timestamp()
	}
	switch i := l.req.Schema.Index(name); {
	case i < 0 || l.fields[name] != 0:
		in.Refuse(optionName, "a declared column that no other option names")
	case field == Key:
		l.key = &l.req.Schema[i]
	case l.req.Schema[i].Type != want:
		in.Refuse(optionName, fmt.Sprintf("a column of the type %s", want))
	}
	l.fields[name] = field
}

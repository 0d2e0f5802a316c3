package registry

import (
	"github.com/twmb/avro"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/graph"
)

// avroSchema is a writer's schema.
type avroSchema struct {
	codec *avro.Schema
	root  *avro.SchemaNode
}

// bind finds some columns in the schema. If that has no fields, its one value is the only column.
func (s *avroSchema) bind(columns graph.Schema) (kafka.WriterSchema, error) {
	b := &binding{avroSchema: s, paths: make([][]path, len(columns))}
	bound := kafka.WriterSchema{Decode: b.decode, Absent: map[string]string{}}
	b.byName = hasFields(s.root)
	if !b.byName {
		if len(columns) > 1 {
			return bound, &connect.RowError{Cause: "its schema is of one value, and not of a record", Fix: "declare one column for it"}
		}
		for i := range columns {
			b.paths[i] = []path{nil}
		}
		return bound, nil
	}
	for i, c := range columns {
		b.paths[i] = find(s.root, c.Name)
		if len(b.paths[i]) == 0 {
			bound.Absent[c.Name] = resembling(s.root, c.Name, columns)
		}
	}
	return bound, nil
}

// binding reads the records of one schema into some columns.
type binding struct {
	*avroSchema
	byName bool
	paths  [][]path // by column: where its value may be, since a union can hold several kinds of record
}

func (b *binding) decode(data []byte, columns graph.Schema) ([]any, error) {
	record, err := b.datum(data)
	if err != nil {
		return nil, err
	}
	if _, isRecord := record.(map[string]any); b.byName && !isRecord && record != nil {
		return nil, &connect.RowError{Cause: "the data is " + describe(record) + ", and not a record"}
	}
	row := make([]any, len(columns))
	for i, c := range columns {
		found := follow(record, b.paths[i])
		if found == nil {
			continue
		}
		var bad *misfit
		if row[i], bad = convert(found, c.Type); bad != nil {
			text, _ := textOf(found)
			return nil, &connect.RowError{Column: c.Name, Cause: bad.cause, Value: text, Fix: bad.fix}
		}
	}
	return row, nil
}

// datum decodes all of a record's data.
func (s *avroSchema) datum(data []byte) (datum any, err error) {
	if s.root.Type == "bytes" { // Confluent's serializers write these with no length.
		if s.root.LogicalType == "decimal" {
			return decimalOf(data, s.root)
		}
		return data, nil
	}
	rest, err := s.codec.Decode(data, &datum, avro.AliasInput())
	if err != nil { // Its text may quote the data.
		return nil, &connect.RowError{Cause: "the data is not Avro of its schema", Value: err.Error()}
	} else if len(rest) > 0 {
		return nil, &connect.RowError{Cause: "the data goes on after all that its schema has"}
	}
	return datum, nil
}

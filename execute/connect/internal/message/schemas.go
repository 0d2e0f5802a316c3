package message

import (
	"context"
	"fmt"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
)

// WriterSchema says how to read what was written with one schema of a registry.
type WriterSchema struct {
	Decode Func // nil for JSON
	// Absent has the columns that the schema lacks, each with the field that may have been meant, or "".
	Absent map[string]string
}

// Registry looks up a schema for some columns. A [*connect.RowError] makes bad rows of the messages that name it.
type Registry func(ctx context.Context, id int, columns graph.Schema) (WriterSchema, error)

// schemas are those that an input's values, or its keys, have named. It is safe for concurrent use.
type schemas struct {
	registry Registry
	columns  graph.Schema

	mu               sync.Mutex
	byID             map[int]WriterSchema
	present          map[string]bool // the columns that one has had
	json, structured bool            // one has been of JSON; one has had a decoder
}

func newSchemas(registry Registry, columns graph.Schema) *schemas {
	return &schemas{registry: registry, columns: columns, byID: map[int]WriterSchema{}, present: map[string]bool{}}
}

func (s *schemas) lookUp(ctx context.Context, id int) (WriterSchema, error) {
	s.mu.Lock()
	schema, known := s.byID[id]
	s.mu.Unlock()
	if known {
		return schema, nil
	}
	schema, err := s.registry(ctx, id, s.columns)
	if err != nil {
		return schema, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byID[id] = schema
	if schema.Decode == nil {
		s.json = true
		return schema, nil
	}
	s.structured = true
	for _, c := range s.columns {
		if _, absent := schema.Absent[c.Name]; !absent {
			s.present[c.Name] = true
		}
	}
	return schema, nil
}

// misnamed returns the fault of a column that no schema has had, if one of them has a field that may have been meant.
func (s *schemas) misnamed(schema WriterSchema) *connect.RowError {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.columns {
		if meant := schema.Absent[c.Name]; meant != "" && !s.present[c.Name] {
			return &connect.RowError{
				Column: c.Name, Cause: "no record's schema has this field, but this one has one like it", Value: meant,
				Fix: `declare it by that name, and rename it in a select; or set the option sparse to "true"`,
			}
		}
	}
	return nil
}

// notes names the columns that no schema has had. It also reports whether any had a decoder, so that JSON's keys do not tell all.
func (s *schemas) notes() (notes []string, structured bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.columns {
		if s.structured && !s.json && !s.present[c.Name] {
			notes = append(notes, fmt.Sprintf("no record's schema has the field %q, so that is NULL throughout", c.Name))
		}
	}
	return notes, s.structured
}

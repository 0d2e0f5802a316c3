package kafka

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/connect/internal/message"
	"github.com/pipeplan/pipeplan/graph"
)

// Registry has the schemas of records in Confluent's framing: a zero byte, a schema's ID in
// four more, and the data. Package registry, under this one, has one for Avro and JSON.
type Registry interface {
	// Schema says how to read into some columns the data that was written with a schema. It is called from many goroutines.
	// A *connect.RowError makes bad rows of the records that name the schema. Any other error
	// fails the job's attempt, and is shown as it is, so it must hold no address, secret or ID.
	Schema(ctx context.Context, id int, columns graph.Schema) (WriterSchema, error)
}

// WriterSchema is a schema of a [Registry], as it applies to some columns.
type WriterSchema struct {
	// Decode is given the data after the ID. If it is nil, the data is read as the format "json" is.
	Decode Decoder
	// Absent has the columns for which the schema has no field, each with the name of one that may have been meant, or "".
	Absent map[string]string
}

// registry returns the host's, or nil.
func (c *Cluster) registry() message.Registry {
	if c.config.Registry == nil {
		return nil
	}
	return func(ctx context.Context, id int, columns graph.Schema) (message.WriterSchema, error) {
		s, err := c.config.Registry.Schema(ctx, id, columns)
		return message.WriterSchema{Decode: message.Func(s.Decode), Absent: s.Absent}, err
	}
}

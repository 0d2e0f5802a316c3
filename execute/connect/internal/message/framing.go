package message

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// frameSize is that of a schema registry's header: a zero byte, and a schema's ID in four.
const frameSize = 5

func isFramed(data []byte) bool { return len(data) >= frameSize && data[0] == 0 }

func schemaID(framed []byte) int { return int(int32(binary.BigEndian.Uint32(framed[1:]))) }

// frame is what a message's headers say: how to read it, or why it is bad.
type frame struct {
	decode Func // nil for JSON
	fault  *connect.RowError
}

// lookups remembers a registry's answers for one batch, so that an ID which it lacks is asked for once.
type lookups map[int]lookup

type lookup struct {
	schema WriterSchema
	fault  *connect.RowError
}

func (l lookups) find(ctx context.Context, among *schemas, id int) (found lookup, first bool, err error) {
	found, known := l[id]
	if known {
		return found, false, nil
	}
	found.schema, err = among.lookUp(ctx, id)
	if fault, bad := errors.AsType[*connect.RowError](err); bad {
		found.fault, err = fault, nil
	}
	l[id] = found
	return found, true, err
}

// unframe returns some messages without their headers and with their keys as text, and sets d.frames.
// An error is no row's fault: the registry has failed, or a column is misnamed.
func (d *decoder) unframe(ctx context.Context, messages []Message) ([]Message, error) {
	bare := make([]Message, len(messages))
	d.frames = vec.Resize(d.frames, len(messages))
	values, keys := lookups{}, lookups{}
	for i, m := range messages {
		f, err := d.unframeValue(ctx, &m, values)
		if err == nil && f.fault == nil && d.key != nil && isFramed(m.Key) {
			f.fault, err = d.unframeKey(ctx, &m, keys)
		}
		if misnamed, ok := errors.AsType[*connect.RowError](err); ok {
			misnamed.Place = d.place(m)
			return nil, misnamed
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", d.place(m), err)
		}
		if f.fault != nil {
			f.fault = new(*f.fault) // Each is given its own place.
		}
		bare[i], d.frames[i] = m, f
	}
	return bare, nil
}

func (d *decoder) unframeValue(ctx context.Context, m *Message, known lookups) (frame, error) {
	switch {
	case m.Value == nil:
		return frame{fault: &connect.RowError{Cause: "the record is a tombstone, with no value"}}, nil
	case !isFramed(m.Value):
		const cause = "the value does not start with a zero byte and a schema's ID"
		return frame{fault: &connect.RowError{Cause: cause, Fix: "if the topic's writers use no registry, choose another format"}}, nil
	}
	found, first, err := known.find(ctx, d.valueSchemas, schemaID(m.Value))
	if err != nil {
		return frame{}, err
	}
	if first && !d.sparse {
		if fault := d.valueSchemas.misnamed(found.schema); fault != nil {
			return frame{}, fault
		}
	}
	m.Value = m.Value[frameSize:]
	return frame{decode: found.schema.Decode, fault: found.fault}, nil
}

// unframeKey replaces a key by the text of the value that it holds for the key's column.
func (d *decoder) unframeKey(ctx context.Context, m *Message, known lookups) (*connect.RowError, error) {
	found, _, err := known.find(ctx, d.keySchemas, schemaID(m.Key))
	switch {
	case err != nil || found.fault != nil:
		return found.fault, err
	case found.schema.Decode == nil:
		return &connect.RowError{Column: d.key.Name, Cause: "the key has a JSON schema, which is not read", Fix: "remove key_column"}, nil
	case len(found.schema.Absent) > 0:
		const fix = "give the column the name of one of its fields"
		return &connect.RowError{Column: d.key.Name, Cause: "the key is a record with no such field", Fix: fix}, nil
	}
	var fault *connect.RowError
	key := column.NewBatch(d.keySchemas.columns)
	customParser(found.schema.Decode)([][]byte{m.Key[frameSize:]}, key, func(_ int, f *connect.RowError) { fault = f })
	m.Key = nil
	if key.Len() > 0 && !key.Column(0).IsNull(0) {
		m.Key = []byte(key.Column(0).Text(0))
	}
	return fault, nil
}

// parseFramed is the parser of the messages that d.kept lists, each of which has its own schema.
func (d *decoder) parseFramed(values [][]byte, b *column.Batch, drop func(int, *connect.RowError)) {
	decodeOf := func(i int) Func { return d.frames[d.kept[i]].decode }
	for end := 0; end < len(values); {
		start := end
		end++
		dropFromRun := func(i int, fault *connect.RowError) { drop(start+i, fault) }
		if decode := decodeOf(start); decode != nil {
			customParser(decode)(values[start:end], b, dropFromRun)
			continue
		}
		for end < len(values) && decodeOf(end) == nil {
			end++
		}
		run := column.NewBatch(d.body)
		d.parse(values[start:end], run, dropFromRun)
		(*vec.Sealed)(b).Open().Append((*vec.Sealed)(run).Open())
	}
}

package message

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// decoder is the memory that decoding one batch takes.
type decoder struct {
	*Layout
	parse  parser
	rows   *column.Batch
	values [][]byte
	kept   []int
	keys   []value.Scalar
	frames []frame // by message, if they name their schemas
}

// decode fills b, and returns the messages that gave no row, with their faults.
func (d *decoder) decode(messages []Message, b *vec.Batch) map[int]*connect.RowError {
	dropped := map[int]*connect.RowError{}
	d.values, d.kept, d.keys = d.values[:0], d.kept[:0], vec.Resize(d.keys, len(messages))
	for i, m := range messages {
		var fault *connect.RowError
		if d.frames != nil {
			fault = d.frames[i].fault
		}
		if fault == nil {
			d.keys[i], fault = d.open(m)
		}
		if fault != nil {
			dropped[i] = fault
		} else {
			d.values, d.kept = append(d.values, m.Value), append(d.kept, i)
		}
	}
	d.rows.Reset()
	parse := d.parse
	if d.frames != nil {
		parse = d.parseFramed
	}
	parse(d.values, d.rows, func(i int, fault *connect.RowError) { dropped[d.kept[i]] = fault })
	d.kept = slices.DeleteFunc(d.kept, func(i int) bool {
		_, gone := dropped[i]
		return gone
	})

	b.Reset()
	b.N = len(d.kept)
	for c, v := range b.Cols {
		name := b.Schema[c].Name
		if field := d.fields[name]; field != 0 {
			d.fill(v, field, messages)
		} else {
			v.Append((*vec.Sealed)(d.rows).Open().Cols[d.body.Index(name)], nil)
		}
	}
	return dropped
}

// checkKeys fails if the messages that were just decoded show a declared key to be wrong. That is no row's fault, so it is not set aside.
func (d *decoder) checkKeys(messages []Message) error {
	if d.objects == nil {
		return nil
	}
	d.values = d.values[:0]
	d.kept = slices.DeleteFunc(d.kept, func(i int) bool { return d.frames != nil && d.frames[i].decode != nil }) // no JSON
	for _, i := range d.kept {
		d.values = append(d.values, messages[i].Value)
	}
	i, bad := d.objects.Check(d.values)
	if bad == nil {
		return nil
	}
	bad.Place = d.place(messages[d.kept[i]])
	return bad
}

// open checks a message's size, and reads its key if that is a column.
func (d *decoder) open(m Message) (value.Scalar, *connect.RowError) {
	if len(m.Value) > textfile.MaxRecord {
		cause := fmt.Sprintf("the value is longer than the limit of %d MiB", textfile.MaxRecord>>20)
		return value.Scalar{}, &connect.RowError{Cause: cause}
	}
	if d.key == nil || m.Key == nil || len(m.Key) == 0 && value.Type(d.key.Type).Kind() != value.String {
		return value.Scalar{Null: true}, nil
	}
	key, err := value.Parse(m.Key, value.Type(d.key.Type))
	if err != nil {
		const fix = "declare the column as string"
		return key, &connect.RowError{Column: d.key.Name, Cause: "the key is " + err.Error(), Value: string(m.Key), Fix: fix}
	}
	return key, nil
}

func (d *decoder) fill(v *vec.Vector, field Field, messages []Message) {
	for _, i := range d.kept {
		switch m := &messages[i]; {
		case field == Key:
			v.AppendScalar(d.keys[i])
		case field == Partition:
			v.AppendInt(m.Partition)
		case field == Offset:
			v.AppendInt(m.Offset)
		case m.Time < 0 || m.Time > value.MaxTimestamp:
			v.AppendNull()
		default:
			v.AppendInt(m.Time)
		}
	}
}

package spark

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// message is an encoded protocol buffer. The few requests that a job needs are built
// by field number, as Spark's spark/connect/*.proto gives them, and no reply is read.
type message []byte

func (m message) with(field protowire.Number, inner message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), inner)
}

func (m message) withText(field protowire.Number, text string) message {
	return m.with(field, message(text))
}

func (m message) withNumber(field protowire.Number, n uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), n)
}

// header starts every request: session_id, and user_context.user_id.
func header(session string) message {
	return message{}.withText(1, session).with(2, message{}.withText(1, "pipeplan"))
}

// sqlRequest is an ExecutePlanRequest with plan.command.sql_command.input.sql.query.
func sqlRequest(session, query string) message {
	m := message(query)
	for _, field := range []protowire.Number{1, 10, 6, 5, 2} {
		m = message{}.with(field, m)
	}
	return header(session).with(3, m)
}

// configRequest is a ConfigRequest with operation.set.pairs.
func configRequest(session string, settings map[string]string) message {
	var pairs message
	for key, text := range settings {
		pairs = pairs.with(1, message{}.withText(1, key).withText(2, text))
	}
	return header(session).with(3, message{}.with(1, pairs))
}

// interruptRequest is an InterruptRequest with the interrupt_type INTERRUPT_TYPE_ALL.
func interruptRequest(session string) message { return header(session).withNumber(4, 1) }

// codec passes messages through.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) ([]byte, error) {
	if m, ok := v.(*message); ok {
		return *m, nil
	}
	return nil, errors.ErrUnsupported
}

// Unmarshal drops replies, and reads the status of a call that failed.
func (codec) Unmarshal(data []byte, v any) error {
	if status, ok := v.(proto.Message); ok {
		return proto.Unmarshal(data, status)
	}
	return nil
}

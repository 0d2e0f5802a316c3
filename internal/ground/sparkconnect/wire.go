package sparkconnect

import (
	"errors"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// message is an encoded protocol buffer. The few requests that a job needs are built
// by field number, as Spark's spark/connect/*.proto gives them, and no reply is read.
type message []byte

func (m message) with(field protowire.Number, inner message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), inner)
}

// withText adds a string, or each of a repeated field's.
func (m message) withText(field protowire.Number, texts ...string) message {
	for _, text := range texts {
		m = m.with(field, message(text))
	}
	return m
}

func (m message) withNumber(field protowire.Number, n uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), n)
}

// withPairs adds a map, or a repeated field of keys and values.
func (m message) withPairs(field protowire.Number, pairs map[string]string) message {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		m = m.with(field, message{}.withText(1, key).withText(2, pairs[key]))
	}
	return m
}

// header starts every request: session_id, and user_context.user_id.
func header(session string) message {
	return message{}.withText(1, session).with(2, message{}.withText(1, "pipeplan"))
}

// executeRequest is an ExecutePlanRequest with plan.command.
func executeRequest(session string, c Command) message {
	return header(session).with(3, message{}.with(2, c.encode()))
}

// configRequest is a ConfigRequest with operation.set.pairs.
func configRequest(session string, settings map[string]string) message {
	return header(session).with(3, message{}.with(1, message{}.withPairs(1, settings)))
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

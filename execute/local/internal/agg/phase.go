package agg

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// The text of a partial state is "v1:", the signature of its call, ":" and, in
// base64, its columns as [vec.Vector.EncodeRow] writes them and a CRC-32 of them. Spark's SQL makes it too.

// signature is the call's, with the version of a host's aggregate: "mode(int64)@2".
func signature(call *expr.Aggregate, hosts map[string]Host) string {
	if call.Host {
		return call.Signature() + "@" + url.QueryEscape(hosts[call.Func].Version)
	}
	return call.Signature()
}

// partial finishes a function as the text of its state.
type partial struct {
	Accumulator
	header string
	state  []*vec.Vector
	row    []byte
}

// NewPartial returns the Accumulator of a call in a partial phase.
func NewPartial(call *expr.Aggregate, hosts map[string]Host) (Accumulator, error) {
	return newPartial(call, hosts)
}

func newPartial(call *expr.Aggregate, hosts map[string]Host) (*partial, error) {
	inner, err := New(call, hosts)
	p := &partial{Accumulator: inner, header: expr.StateVersion + signature(call, hosts) + ":"}
	for _, field := range call.State {
		p.state = append(p.state, vec.New(field.Type))
	}
	return p, err
}

func (p *partial) clear() {
	for _, v := range p.state {
		v.Reset()
	}
}

func (p *partial) Finish(groups []uint32, out *vec.Vector) error {
	p.clear()
	if err := p.Export(groups, p.state); err != nil {
		return err
	}
	for i := range groups {
		p.row = p.row[:0]
		for _, v := range p.state {
			p.row = v.EncodeRow(p.row, i)
		}
		p.row = binary.LittleEndian.AppendUint32(p.row, crc32.ChecksumIEEE(p.row))
		out.Bytes = base64.RawURLEncoding.AppendEncode(append(out.Bytes, p.header...), p.row)
		out.EndText()
	}
	return nil
}

// decode adds a state to p.state, and reports whether its text was whole.
func (p *partial) decode(body []byte) bool {
	row, err := base64.RawURLEncoding.AppendDecode(p.row[:0], body)
	p.row = row
	if err != nil || len(row) < 4 {
		return false
	}
	row, sum := row[:len(row)-4], row[len(row)-4:]
	if binary.LittleEndian.Uint32(sum) != crc32.ChecksumIEEE(row) {
		return false
	}
	for _, v := range p.state {
		if row, err = v.DecodeRow(row); err != nil {
			return false
		}
	}
	return len(row) == 0
}

// merger finishes the texts of states. It learns their types from the first that it sees.
type merger struct {
	check  func(types []value.Type) (*expr.Aggregate, error)
	hosts  map[string]Host
	result *value.Type // nil if it gives states again
	inner  *partial
	groups int
	owners []uint32
}

// NewMerge returns the Accumulator of a call in a merge phase, which gives the type
// result. Check returns the call for the types of its arguments.
func NewMerge(check func([]value.Type) (*expr.Aggregate, error), result value.Type, hosts map[string]Host) Accumulator {
	return &merger{check: check, hosts: hosts, result: &result}
}

// NewCombine is [NewMerge] for a combine phase, which gives the text of one state for each group.
func NewCombine(check func([]value.Type) (*expr.Aggregate, error), hosts map[string]Host) Accumulator {
	return &merger{check: check, hosts: hosts}
}

func (m *merger) Grow(n int) {
	m.groups = max(m.groups, n)
	if m.inner != nil {
		m.inner.Grow(n)
	}
}

func (m *merger) Reset() {
	m.groups = 0
	if m.inner != nil {
		m.inner.Reset()
	}
}

func (m *merger) Size() int {
	if m.inner == nil {
		return 0
	}
	return m.inner.Size()
}

func badState(text []byte, cause string) error {
	return &connect.RowError{Cause: cause, Value: string(text), Fix: "merge only what a partial phase with the same columns wrote"}
}

func (m *merger) start(text []byte) error {
	rest, ours := strings.CutPrefix(string(text), expr.StateVersion)
	if !ours {
		return badState(text, "this is not a partial state, or it is from a newer release")
	}
	_, rest, _ = strings.Cut(rest, "(")
	var types []value.Type
	for name := range strings.FieldsSeq(rest[:max(strings.LastIndex(rest, ")"), 0)]) {
		if t, err := value.ParseType(name); err == nil {
			types = append(types, t)
		}
	}
	call, err := m.check(types)
	if err != nil || !bytes.HasPrefix(text, []byte(expr.StateVersion+signature(call, m.hosts)+":")) {
		return badState(text, "this is the state of another function, or of another version of it")
	}
	if m.result != nil && call.Type != *m.result {
		return &connect.RowError{
			Cause: fmt.Sprintf("the states of %s give %s, and the plan expects %s", call.Func, call.Type, *m.result),
			Fix:   `list the columns that the partial phase read, with their types, in the merge's "of"`,
		}
	}
	if m.inner, err = newPartial(call, m.hosts); err == nil {
		m.inner.Grow(m.groups)
	}
	return err
}

func (m *merger) Update(groups []uint32, args []*vec.Vector) error {
	if slices.Contains(args[0].Nulls, true) {
		return badState(nil, "a partial state is NULL")
	}
	return m.Merge(groups, args)
}

// Merge takes NULL for the state of a shard that saw none.
func (m *merger) Merge(groups []uint32, state []*vec.Vector) error {
	m.owners = m.owners[:0]
	for i, g := range groups {
		if state[0].IsNull(i) {
			continue
		}
		text := state[0].Text(i)
		if m.inner == nil {
			if err := m.start(text); err != nil {
				return err
			}
		}
		if len(m.owners) == 0 {
			m.inner.clear()
		}
		body, alike := bytes.CutPrefix(text, []byte(m.inner.header))
		if !alike {
			return badState(text, "this is not a state of "+strings.Trim(m.inner.header[len(expr.StateVersion):], ":")+", as the others are")
		}
		if !m.inner.decode(body) {
			return badState(text, "this partial state is damaged")
		}
		m.owners = append(m.owners, g)
	}
	if len(m.owners) == 0 {
		return nil
	}
	return m.inner.Merge(m.owners, m.inner.state)
}

func (m *merger) Export(groups []uint32, state []*vec.Vector) error {
	if m.inner != nil {
		return m.inner.Finish(groups, state[0])
	}
	for range groups {
		state[0].AppendNull()
	}
	return nil
}

func (m *merger) Finish(groups []uint32, out *vec.Vector) error {
	if m.result == nil {
		return m.Export(groups, []*vec.Vector{out})
	}
	if m.inner != nil {
		return m.inner.Accumulator.Finish(groups, out)
	}
	call, err := m.check(nil)
	if err != nil {
		return err
	}
	empty, err := New(call, m.hosts) // It gives 0 or NULL, whatever the types.
	if err != nil {
		return err
	}
	empty.Grow(m.groups)
	return empty.Finish(groups, out)
}

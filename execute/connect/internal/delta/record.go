package delta

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

// recordProperty is the table property that holds a record. Every program's checkpoints and compactions keep a table's properties.
const recordProperty = "pipeplan.record"

// record is what we know of a table beyond its rows. It is zero for a table that we have never written.
type record struct {
	// History has the label of the rows that are in the table.
	History connect.History `json:"history"`
	// Guard covers all that has ever been in it, since replaced files and the statistics in old commits stay in its folder.
	Guard markings.Label `json:"guard,omitzero"`

	// Generation names the last commit that replaced the rows, or else our first. Streamed means that a stream made it.
	Generation string `json:"generation"`
	Streamed   bool   `json:"streamed,omitempty"`
	// MostWriters is the most that any commit since has had.
	MostWriters int `json:"most_writers"`
	// Last describes our latest commit.
	Last origin `json:"last"`
}

// origin is the job that made a commit.
type origin struct {
	Build       string `json:"build,omitempty"`
	Writers     int    `json:"writers"`
	Partitioned bool   `json:"partitioned,omitempty"`
	Final       bool   `json:"final,omitempty"`
}

func recordFormat() disk.Format { return disk.Format{Kind: "delta-table", Version: 1} }

func recordOf(m *metadata) (r record, err error) {
	if m == nil || m.Configuration[recordProperty] == "" {
		return r, nil
	}
	err = recordFormat().Decode([]byte(m.Configuration[recordProperty]+"\n"), &r)
	if err == nil && (r.MostWriters < r.Last.Writers || r.MostWriters > dataset.MostWriters) {
		err = disk.ErrDamaged
	}
	if err != nil {
		return r, refusal("its stored label, in the property %s, %w: restore that, or delete the table and build it again", recordProperty, err)
	}
	return r, nil
}

func (r record) encode() (string, error) {
	line, err := recordFormat().Encode(r)
	return strings.TrimSuffix(string(line), "\n"), err
}

// part is the place of one of our files among those of its writer. They are numbered from 0, through all generations.
type part struct{ writer, number int }

const partTag = "pipeplan.part"

func (p part) tag() *string { return new(fmt.Sprintf("%d-%d", p.writer, p.number)) }

// partOf returns false for a file that another program wrote.
func partOf(file *added) (p part, ours bool) {
	tag := file.Tags[partTag]
	if tag == nil {
		return p, false
	}
	_, err := fmt.Sscanf(*tag, "%d-%d", &p.writer, &p.number)
	return p, err == nil && p.writer >= 0 && p.number >= 0
}

// partsApp is the transaction that counts a writer's parts. A count in the record would change the
// metadata with every commit of a stream, and that fails the commits which other programs are making.
func partsApp(writer int) string { return "pipeplan-parts-" + strconv.Itoa(writer) }

// hasStrangers reports whether another program has written some of the table's files.
func (s *snapshot) hasStrangers() bool {
	for _, file := range s.files {
		if _, ours := partOf(file); !ours {
			return true
		}
	}
	return false
}

// history has all the table's columns, even those that only other programs have written or can read.
func (s *snapshot) history() connect.History {
	h := s.record.History
	h.Foreign = s.hasStrangers()
	h.Unrecorded = h.Unrecorded || h.Foreign
	if s.metadata == nil {
		return h
	}
	fields, _ := s.metadata.fields() // If they are damaged, reading or writing says so.
	h.Schema = nil
	for _, f := range fields {
		t, _ := f.natural()
		h.Schema = append(h.Schema, graph.Column{Name: f.Name, Type: t})
	}
	return h
}

// History implements [connect.Historian].
func (ts *Tables) History(ctx context.Context, uri string) (h connect.History, found bool, err error) {
	s, err := ts.snapshot(ctx, uri)
	if err != nil {
		return h, false, err
	}
	return s.history(), s.exists(), nil
}

// Version implements [connect.Versioner]. It gives "" for a table that is missing or cannot be read, and leaves it to the job to say why.
func (ts *Tables) Version(ctx context.Context, req connect.ReadRequest) (string, error) {
	if s, err := ts.snapshot(ctx, req.URI); err == nil && s.exists() {
		return fmt.Sprintf("delta %s %d", s.id(), s.version), nil
	}
	return "", context.Cause(ctx)
}

package memory

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
)

// table is a table or a stream. The store's lock guards it, and all that it holds.
type table struct {
	name     string
	stream   *StreamConfig // nil unless the host declared it
	schema   graph.Schema
	feeds    []*feed
	version  int64 // the store's clock at the last change; 0 before the first
	closed   bool
	appended bool          // its latest writer appends
	changed  chan struct{} // nil unless someone waits
}

// feed is the partitions that have one writer: the host, or an output.
type feed struct {
	writer  string
	epoch   string // changes when positions in it lose their meaning
	history connect.History
	parts   []*partition
	active  int // how many of parts the latest writer uses; 0 until one has come
	spread  spread

	busy  bool   // an Output is open
	ended bool   // the latest writer has finished
	build string // the latest writer's
}

// spread is who chose the partitions of a feed's rows.
type spread int

const (
	byChance spread = iota
	byHost
	byKey
)

func (t *table) exists() bool { return t.stream != nil || t.version > 0 }

func (t *table) partitions() (all []*partition) {
	for _, f := range t.feeds {
		all = append(all, f.parts...)
	}
	return all
}

// add appends rows[i] to partition i of f.
func (t *table) add(f *feed, schema graph.Schema, rows []pile, now int64) {
	f.use(len(rows))
	if len(t.feeds) == 1 && f.empty() {
		t.schema = nil
	}
	t.schema = connect.History{Schema: t.schema}.Append(connect.History{Schema: schema}).Schema
	for i, p := range rows {
		f.parts[i].add(p, now)
	}
	t.version = now
}

func (t *table) history() (h connect.History) {
	for _, f := range t.feeds {
		h = h.Append(f.history)
	}
	h.Schema = slices.Clone(t.schema)
	return h
}

// admit fails unless a job may read the table as it asks to, and tells it the rows' history.
func (t *table) admit(req connect.ReadRequest) error {
	for i, f := range t.feeds {
		if err := dataset.Admit(t.name, f.history.Label, req.Label); err != nil {
			return err
		}
		if req.Witness != nil {
			req.Witness(fmt.Sprintf("%s, writer %d", t.name, i), f.history)
		}
	}
	// The plan's own output may be about to be appended to with other columns.
	if t.version == 0 || req.Stored && t.appended {
		return nil
	}
	for _, c := range req.Schema {
		if i := t.schema.Index(c.Name); i < 0 {
			return fmt.Errorf("%q has no column %q: it has (%s)", t.name, c.Name, t.schema)
		} else if t.schema[i].Type != c.Type {
			return fmt.Errorf("column %q of %q is %s, but is declared as %s: declare it as it is, and cast it", c.Name, t.name, t.schema[i].Type, c.Type)
		}
	}
	return nil
}

func (t *table) signal() {
	if t.changed != nil {
		close(t.changed)
		t.changed = nil
	}
}

// await unlocks the store until t changes or one of its readers moves.
func (s *Store) await(ctx context.Context, t *table) error {
	if t.changed == nil {
		t.changed = make(chan struct{})
	}
	changed := t.changed
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// use makes the first n partitions the active ones.
func (f *feed) use(n int) {
	if f.epoch == "" {
		f.epoch = disk.NewID()
	}
	for len(f.parts) < n {
		f.parts = append(f.parts, &partition{name: f.partitionName(len(f.parts))})
	}
	f.active = n
}

func (f *feed) partitionName(i int) string {
	if f.writer == "" {
		return strconv.Itoa(i)
	}
	return f.writer + "/" + strconv.Itoa(i)
}

func (f *feed) clear() { f.epoch, f.history, f.parts = "", connect.History{}, nil }

func (f *feed) empty() bool {
	for _, p := range f.parts {
		if p.end > 0 {
			return false
		}
	}
	return true
}

// Package memory is a connector for rows that the host supplies and receives as
// Go values.
//
// Register a [Store] with the runner under a scheme such as "memory". The URI
// "memory://orders" then means its table or stream "orders". Fill a table with
// [Put] and read one with [Get]. A [Stream] is fed by the host or written by
// pipelines, and is read by pipelines or followed by the host.
//
// Columns are found by name, and must have exactly the declared types. What a
// pipeline writes keeps its history, and its label, which binds other pipelines but not the host.
// The one option is an output's "writer": see [StreamConfig].
package memory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Store holds tables and streams by name. The zero Store is empty and ready. It
// is safe for concurrent use, and must not be copied.
type Store struct {
	mu       sync.Mutex
	id       string // tells this store's tokens and versions from another's
	clock    int64  // counts changes
	tables   map[string]*table
	prepared map[int64]*prepared
	aborted  map[int64]struct{} // keys of prepared rows that were discarded
	watchers map[*watcher]struct{}
}

// watcher wants to know of changes to one table.
type watcher struct {
	table *table
	wake  func()
}

// Claims implements execute.Claimer: a dataset may have wide decimals, be upserted, and be built by parts.
func (*Store) Claims(feature string) bool {
	return feature == logic.WideFeature || feature == operator.UpsertFeature || feature == operator.IncrementalFeature
}

func (s *Store) lock() {
	s.mu.Lock()
	if s.id == "" {
		s.id = disk.NewID()
		s.tables = map[string]*table{}
		s.prepared = map[int64]*prepared{}
		s.aborted = map[int64]struct{}{}
		s.watchers = map[*watcher]struct{}{}
	}
}

// announce unlocks the store and wakes those who wait for t.
func (s *Store) announce(t *table) {
	var wake []func()
	for w := range s.watchers {
		if w.table == t {
			wake = append(wake, w.wake)
		}
	}
	t.signal()
	s.mu.Unlock()
	for _, f := range wake {
		f()
	}
}

func (s *Store) tick() int64 {
	s.clock++
	return s.clock
}

// table returns the named table, which may not exist yet.
func (s *Store) table(name string) *table {
	if s.tables[name] == nil {
		s.tables[name] = &table{name: name, feeds: []*feed{{}}}
	}
	return s.tables[name]
}

func (s *Store) existing(name string) (*table, error) {
	if t := s.tables[name]; t != nil && t.exists() {
		return t, nil
	}
	return nil, fmt.Errorf("there is no table or stream %q in memory: put it in the store first, under its name with no scheme", name)
}

func nameOf(uri string) (string, error) {
	if _, name, _ := strings.Cut(uri, "://"); name != "" {
		return name, nil
	}
	return "", fmt.Errorf("%q names no table: write it as memory://orders", uri)
}

func inner(b *column.Batch) *vec.Batch { return (*vec.Sealed)(b).Open() }

// PutBatches replaces a table with a copy of some rows, one batch for each
// partition. The table then has no label.
func (s *Store) PutBatches(name string, partitions ...*column.Batch) error {
	if len(partitions) == 0 || slices.Contains(partitions, nil) {
		return fmt.Errorf("table %q needs a batch for each partition, and at least one; a batch may be empty", name)
	}
	schema := slices.Clone(partitions[0].Schema())
	if err := checkSchema(schema); err != nil {
		return fmt.Errorf("table %q: %w", name, err)
	}
	rows := make([]pile, len(partitions))
	for i, b := range partitions {
		if !sameColumns(schema, b.Schema()) {
			return fmt.Errorf("table %q: partition %d has the columns (%s), and the first has (%s)", name, i, b.Schema(), schema)
		}
		rows[i].add(inner(b))
	}
	s.lock()
	t := s.table(name)
	defer s.announce(t)
	if t.stream != nil {
		return fmt.Errorf("%q is a stream: send rows to it instead", name)
	}
	f := t.feeds[0]
	if f.busy {
		return fmt.Errorf("a job is writing table %q: wait for it to end", name)
	}
	f.clear()
	t.add(f, schema, rows, s.tick())
	t.appended, f.history.Unrecorded = false, true
	f.spread, f.ended, f.build = byHost, true, ""
	return nil
}

// GetBatch returns a copy of all that a table holds, or that a stream retains: commit
// after commit, and within each, partition after partition.
func (s *Store) GetBatch(name string) (*column.Batch, error) {
	s.lock()
	t, err := s.existing(name)
	if err != nil {
		s.mu.Unlock()
		return nil, err
	}
	var chunks []chunk
	for _, p := range t.partitions() {
		chunks = append(chunks, p.chunks...)
	}
	all := column.NewBatch(slices.Clone(t.schema))
	s.mu.Unlock()
	slices.SortStableFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.commit, b.commit) })
	for _, c := range chunks {
		if err := history.Conform(inner(all), c.rows, nil, name); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Delete frees a table or a stream, and its name. Jobs that are reading it go on
// to its present end. It fails if a job is writing there.
func (s *Store) Delete(name string) error {
	s.lock()
	t := s.table(name)
	defer s.announce(t)
	if slices.ContainsFunc(t.feeds, func(f *feed) bool { return f.busy }) {
		return fmt.Errorf("a job is writing %q: wait for it to end", name)
	}
	t.closed = true
	delete(s.tables, name)
	s.discard(func(p *prepared) bool { return p.table == t })
	return nil
}

func checkSchema(schema graph.Schema) error {
	for i, c := range schema {
		if schema.Index(c.Name) != i {
			return fmt.Errorf("two columns are named %q", c.Name)
		}
	}
	return nil
}

// sameColumns reports whether two schemas differ at most in order.
func sameColumns(a, b graph.Schema) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(c graph.Column) bool { return !slices.Contains(b, c) })
}

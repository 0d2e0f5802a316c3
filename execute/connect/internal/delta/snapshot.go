package delta

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
)

// snapshot is a table at one version. Once it has been loaded, it never changes.
type snapshot struct {
	version int64  // -1 if there is no table
	stamp   string // the version of that commit's file

	protocol     *protocol
	metadata     *metadata
	files        map[string]*added   // by name
	tombstones   map[string]*removed // likewise
	transactions map[string]*transaction

	record record // of the metadata
}

func emptySnapshot() *snapshot {
	return &snapshot{version: -1, files: map[string]*added{}, tombstones: map[string]*removed{}, transactions: map[string]*transaction{}}
}

func (s *snapshot) exists() bool { return s.version >= 0 }

func (s *snapshot) clone() *snapshot {
	c := *s
	c.files, c.tombstones, c.transactions = maps.Clone(s.files), maps.Clone(s.tombstones), maps.Clone(s.transactions)
	return &c
}

// apply takes in a commit or a checkpoint. A file that is both removed and added has gained a deletion vector, and stays.
func (s *snapshot) apply(version int64, actions []action) {
	s.version = version
	for _, a := range actions {
		if a.Remove != nil {
			name := nameOf(a.Remove.Path)
			delete(s.files, name)
			s.tombstones[name] = a.Remove
		}
	}
	for _, a := range actions {
		switch {
		case a.Add != nil:
			name := nameOf(a.Add.Path)
			delete(s.tombstones, name)
			s.files[name] = a.Add
		case a.Protocol != nil:
			s.protocol = a.Protocol
		case a.Metadata != nil:
			s.metadata = a.Metadata
		case a.Txn != nil:
			s.transactions[a.Txn.App] = a.Txn
		}
	}
}

// id tells the table from others that have been in its folder. It is "" if there is none.
func (s *snapshot) id() string {
	if s.metadata == nil {
		return ""
	}
	return s.metadata.ID
}

// progress returns how far a writer has come, or 0.
func (s *snapshot) progress(app string) int64 {
	if t := s.transactions[app]; t != nil {
		return t.Version
	}
	return 0
}

// ordered returns the table's files, oldest first.
func (s *snapshot) ordered() []*added {
	return slices.SortedFunc(maps.Values(s.files), func(a, b *added) int {
		return cmp.Or(cmp.Compare(a.Modified, b.Modified), datafile.CompareNaturally(a.Path, b.Path))
	})
}

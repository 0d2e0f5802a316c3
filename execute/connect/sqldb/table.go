package sqldb

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
)

// The sink's own tables, which are in the schema of those that it writes.
const (
	recordsTable  = "_pipeplan_outputs"
	stagingPrefix = "_pipeplan_stage_"
)

func mentionsOwnTable(text string) bool {
	lower := strings.ToLower(text)
	return strings.Contains(lower, recordsTable) || strings.Contains(lower, stagingPrefix)
}

// table is the same for all the names of one table.
type table struct {
	schema, name string
	kind         tableKind
}

type tableKind int

const (
	missingTable tableKind = iota
	ordinaryTable
	otherRelation // such as a view
)

// tableColumn is a column as the catalogue has it.
type tableColumn struct {
	name     string
	declared string // its type, as SQL
	notNull  bool
	// In PostgreSQL, base and category are the name and the category of its type, or of the one under its domain.
	base, category string
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// splitName divides one of the host's names. Its schema may be "".
func splitName(name string) (schema, table string) {
	parts := strings.Split(strings.ToLower(name), ".")
	if len(parts) > 1 {
		schema = parts[len(parts)-2]
	}
	return schema, parts[len(parts)-1]
}

func (t table) sql() string { return t.sibling(t.name) }

// sibling returns the SQL for another table in the same schema.
func (t table) sibling(name string) string { return quote(t.schema) + "." + quote(name) }

// stagingPrefix starts the names of its staging tables, and no other's.
func (t table) stagingPrefix() string {
	sum := sha256.Sum256([]byte(t.name))
	return fmt.Sprintf("%s%x_", stagingPrefix, sum[:8])
}

// lockKey returns the key of one of its locks. Every release must use the same.
func (t table) lockKey(purpose string) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "pipeplan %s %s", purpose, t.sql()))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

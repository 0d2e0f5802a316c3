package jsonl

import (
	"fmt"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/graph"
)

// columns is what the scanners of one file or topic share: the declared keys, and which of them they have met.
type columns struct {
	grammar
	schema  graph.Schema
	index   map[string]int
	parents map[string]bool // what comes before any dot of a name
	paired  []int
	seen    []atomic.Bool
	// supplied are the keys that the first rows lacked, so that the values of the folders stand for them in all.
	supplied []string
}

func newColumns(schema graph.Schema, strict bool) *columns {
	c := &columns{
		grammar: grammar{strict}, schema: schema, index: map[string]int{}, parents: map[string]bool{},
		paired: table.Paired(len(schema)), seen: make([]atomic.Bool, len(schema)),
	}
	for i, column := range schema {
		c.index[column.Name] = i
		for at, r := range column.Name {
			if r == '.' {
				c.parents[column.Name[:at]] = true
			}
		}
	}
	return c
}

func (c *columns) see(column int) {
	if !c.seen[column].Load() { // Storing would take the memory from the other cores.
		c.seen[column].Store(true)
	}
}

// unseen returns the declared keys that no row has had so far.
func (c *columns) unseen() (names []string) {
	for i, column := range c.schema {
		if !c.seen[i].Load() {
			names = append(names, column.Name)
		}
	}
	return names
}

// notes tell of those keys.
func (c *columns) notes() (notes []string) {
	for _, name := range c.unseen() {
		notes = append(notes, fmt.Sprintf("no row has the key %q, so that is NULL throughout", name))
	}
	return notes
}

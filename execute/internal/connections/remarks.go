package connections

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// remarks gathers what sources note of their data, so that a thousand files which are alike take one line
// of a report. It is safe for concurrent use.
type remarks struct {
	mu     sync.Mutex
	places map[remark]map[string]bool
}

type remark struct{ node, text string }

func (r *remarks) add(node, place, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := remark{node: node, text: text}
	if r.places == nil {
		r.places = map[remark]map[string]bool{}
	}
	if r.places[key] == nil {
		r.places[key] = map[string]bool{}
	}
	r.places[key][place] = true
}

// notes returns one for each node and text, in a fixed order.
func (r *remarks) notes() (notes []string) {
	const mostPlaces = 3
	r.mu.Lock()
	defer r.mu.Unlock()
	byNode := func(a, b remark) int { return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.text, b.text)) }
	for _, key := range slices.SortedFunc(maps.Keys(r.places), byNode) {
		places := phrase.List(slices.Sorted(maps.Keys(r.places[key])), mostPlaces)
		notes = append(notes, fmt.Sprintf("input %q: %s: %s", key.node, places, key.text))
	}
	return notes
}

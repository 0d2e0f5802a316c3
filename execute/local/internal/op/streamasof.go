package op

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// This file is what a join of two streams does to choose among a row's partners.

// meeting keeps those of the partners of a row of side k that meet the join's where.
func (j *streamJoin) meeting(k, row int, partners []uint32) ([]uint32, error) {
	if j.where == nil {
		return partners, nil
	}
	var rows [2][]uint32
	rows[k], rows[1-k] = slices.Repeat([]uint32{uint32(row)}, len(partners)), partners
	kept, err := j.where.keep([2]*vec.Batch{j.stores[0].rows, j.stores[1].rows}, rows)
	if err != nil {
		return nil, err
	}
	return vec.Keep(partners, kept), nil
}

// pairLatest pairs a left row of an asof join, once no right row at or before its time can still come. It reports whether it has a partner.
func (j *streamJoin) pairLatest(row int) (found bool, err error) {
	left, right := &j.stores[0], &j.stores[1]
	key := left.keys[row]
	if key == noKey {
		return false, nil
	}
	for near := j.near(0, left.byKey.times.Ints[row]); ; {
		latest, exists := right.byKey.last(key, near)
		if !exists {
			return false, nil
		}
		j.partners = right.byKey.find(j.partners[:0], key, timeRange{from: latest, to: latest})
		tied, err := j.meeting(0, row, j.partners)
		switch {
		case err != nil:
			return false, err
		case len(tied) == 0:
			near.to = latest - 1
			continue
		case latest <= j.Missed.Time(): // A later one may have been missed.
			return true, nil
		}
		best := slices.MaxFunc(tied, func(a, b uint32) int { return j.sides[1].ties.compare(right.rows, int(a), right.rows, int(b)) })
		return true, j.pair(0, uint32(row), best)
	}
}

package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// span is the records of a topic from some offsets up to others, by partition. The cursor
// of a [connect.Increment] has, by URI, those that have been taken.
type span struct {
	TopicID string  `json:"topic_id"`
	Starts  []int64 `json:"starts"`
	Ends    []int64 `json:"ends"`
}

func takenFormat() disk.Format { return disk.Format{Kind: "kafka-taken", Version: 1} }

// Since implements [connect.Incrementer]. Records that have expired count as removed, and so does a compacted topic.
func (c *Cluster) Since(ctx context.Context, req connect.ReadRequest, cursor []byte) (inc connect.Increment, err error) {
	taken := map[string]span{}
	if cursor != nil {
		if err := takenFormat().Decode(cursor, &taken); err != nil {
			return inc, refuse("the record of the offsets that were taken %w", err)
		}
	}
	in, err := c.open(ctx, req)
	if err != nil {
		return inc, err
	}
	defer in.Close()
	before, known := taken[req.URI]
	fresh := in.following(before, known)
	if known {
		if inc.Changed, inc.Removed, err = in.compare(ctx, before, fresh); err != nil || len(inc.Changed) > 0 {
			return inc, err
		}
	}
	for _, uri := range slices.Sorted(maps.Keys(taken)) {
		if uri != req.URI {
			inc.Removed = append(inc.Removed, uri)
		}
	}
	if !slices.Equal(fresh.Starts, fresh.Ends) {
		inc.Source = newRecords{cluster: c, span: fresh}
	}
	starts := slices.Clone(fresh.Starts)
	copy(starts, before.Starts)
	taken[req.URI] = span{TopicID: fresh.TopicID, Starts: starts, Ends: fresh.Ends}
	inc.Cursor, err = takenFormat().Encode(taken)
	return inc, err
}

// following returns the records after those of an earlier span. A partition has none while
// an open transaction keeps its stable offset below where they would start.
func (in *input) following(before span, known bool) span {
	next := span{TopicID: in.first.id, Starts: make([]int64, in.count), Ends: slices.Clone(in.ends)}
	switch {
	case in.starts != nil:
		copy(next.Starts, in.starts)
	case !in.whole && !known:
		copy(next.Starts, in.earliest)
	}
	copy(next.Starts, before.Ends)
	for p, start := range next.Starts {
		next.Ends[p] = max(next.Ends[p], start)
	}
	return next
}

func (in *input) compare(ctx context.Context, before, fresh span) (changed, removed []string, err error) {
	if before.TopicID != fresh.TopicID || len(before.Ends) > in.count || len(before.Starts) != len(before.Ends) {
		return []string{in.URI + " (deleted and made again)"}, nil, nil
	}
	written, err := in.topic.offsets(ctx, (*kadm.Client).ListEndOffsets, in.count)
	if err != nil {
		return nil, nil, err
	}
	for p, start := range fresh.Starts {
		place := fmt.Sprintf("%s, partition %d", in.URI, p)
		switch {
		case start > written[p]:
			changed = append(changed, place+" (the broker has lost records)")
		case start < in.earliest[p]:
			changed = append(changed, place+" (records expired before they were read)")
		case p < len(before.Starts) && before.Starts[p] < in.earliest[p]:
			removed = append(removed, place+" (records have expired)")
		}
	}
	s, err := in.topic.settings(ctx)
	if s.compacted {
		removed = append(removed, in.URI+" (it is compacted)")
	}
	return changed, removed, err
}

// newRecords is the source of an increment.
type newRecords struct {
	cluster *Cluster
	span    span
}

func (n newRecords) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	in, err := n.cluster.open(ctx, req)
	if err != nil {
		return nil, err
	}
	if in.first.id != n.span.TopicID {
		in.Close()
		return nil, in.recreated()
	}
	in.count, in.starts, in.ends = len(n.span.Ends), n.span.Starts, n.span.Ends
	return in, nil
}

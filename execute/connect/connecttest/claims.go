package connecttest

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

func (b *bench) takesWideDecimals() error {
	switch {
	case claims(b.sink, logic.WideFeature):
		return b.stores(wideRows())
	case claims(b.source, logic.WideFeature) && b.Add != nil:
		return b.givesBack(wideRows())
	}
	return skip("it does not claim them")
}

func (b *bench) keepsWhenAsked() error {
	if !claims(b.sink, operator.IncrementalFeature) {
		return skip("the sink does not claim it")
	}
	return all(
		func() error { return b.checkWrite(b.appendRequest()) },
		func() error { return b.job(b.writeRequest(), connect.PrepareRequest{}, numbered(1, 2)) },
		func() error { return b.job(b.writeRequest(), connect.PrepareRequest{Keep: true}, numbered(3, 4)) },
		func() error { return b.holds("after Keep", numbered(1, 4)) },
		func() error {
			replay := b.appendRequest()
			replay.Replay = true
			return b.job(replay, connect.PrepareRequest{Clear: true}, numbered(5, 6))
		},
		func() error { return b.holds("after Clear", numbered(5, 6)) },
	)
}

func (b *bench) replacesPartitions() error {
	if !claims(b.sink, operator.PartitionByFeature) || !claims(b.sink, operator.ReplacePartitionsFeature) {
		return skip("the sink does not claim it")
	}
	odd := []row{{3, "a/b=c %41"}, {4, nil}, {5, "NULL"}}
	for _, rows := range [][]row{slices.Concat(numbered(1, 2), odd), numbered(7, 7)} {
		req := b.writeRequest()
		req.PartitionBy, req.ReplacePartitions = []string{"kind"}, true
		if err := b.job(req, connect.PrepareRequest{}, rows); err != nil {
			return err
		}
	}
	return b.holds("after one partition was replaced", numbered(2, 2), odd, numbered(7, 7))
}

// upserts gives an Upserter the changes, and any other output the merged rows.
func (b *bench) upserts() error {
	if !claims(b.sink, operator.UpsertFeature) {
		return skip("the sink does not claim it")
	}
	request := func() connect.WriteRequest {
		req := b.writeRequest()
		req.UpsertKey = []string{"id"}
		return req
	}
	if err := b.job(request(), connect.PrepareRequest{}, append(numbered(1, 3), row{nil, "old"})); err != nil {
		return err
	}
	out, err := b.begin(request())
	if err != nil {
		return err
	}
	changed := []row{{2, "new"}, {nil, "new"}, {4, "new"}}
	merged := slices.Concat(numbered(1, 1), changed)
	written := merged
	if upserter, ok := out.(connect.Upserter); ok {
		written = changed
		if err := upserter.Delete(b.ctx, batchOf(b.schema[:1], []row{{3}, {9}})); err != nil {
			return failed("Delete", err)
		}
	}
	return all(
		func() error { return b.publish(out, connect.PrepareRequest{Final: true}, written) },
		b.close,
		func() error { return b.holds("after an upsert", merged) },
	)
}

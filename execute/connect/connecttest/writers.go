package connecttest

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/connect"
)

// writesAtOnce has two writers write many batches each. If they are partitions, each must come back as one, in order.
func (b *bench) writesAtOnce(partitioned bool) error {
	req := b.anyRequest()
	req.Writers, req.Partitioned = 2, partitioned
	out, err := b.begin(req)
	if err != nil {
		return err
	}
	rows := [][]row{numbered(1, 500), numbered(501, 1000)}
	var writers errgroup.Group
	for writer, own := range rows {
		writers.Go(func() error {
			for some := range slices.Chunk(own, 25) {
				if err := b.write(out, writer, some); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err = all(
		writers.Wait,
		func() error { return b.publish(out, connect.PrepareRequest{Final: true}, nil) },
		b.close,
		func() error { return b.holds("after two writers", rows...) },
	)
	if err != nil || !partitioned || b.source == nil {
		return err
	}
	read := b.readRequest()
	read.Stored, read.Partitions = true, len(rows)
	got, err := b.read(b.source, read, 1000)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(got, rows, func(lines []string, own []row) bool { return slices.Equal(lines, b.lines(own)) }) {
		return errors.New("the partitions that are read do not each have their writer's rows, in order")
	}
	return nil
}

// losesNothingToASecondWriter allows a sink to refuse the second, to fence the first, or to take both.
// But a commit that succeeds must show.
func (b *bench) losesNothingToASecondWriter() error {
	req := b.anyRequest()
	first, err := b.begin(req)
	if err != nil {
		return err
	}
	if err := b.write(first, 0, numbered(1, 2)); err != nil {
		return err
	}
	other := &bench{Place: b.Place, ctx: b.ctx, schema: b.schema, builds: b.builds}
	other.restart()
	defer other.closeOutputs()
	var want []row
	errSecond := other.job(other.anyRequest(), connect.PrepareRequest{}, numbered(3, 4))
	if errSecond == nil {
		want = numbered(3, 4)
	}
	errFirst := b.publish(first, connect.PrepareRequest{Final: true}, nil)
	if errFirst == nil {
		want = kept(req, want, numbered(1, 2))
	}
	if errFirst != nil && errSecond != nil {
		return fmt.Errorf("of two writers, neither could commit: %w", errors.Join(errFirst, errSecond))
	}
	return b.holds("after two jobs wrote at once", want)
}

package flow

import (
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/partition"
)

// landing is where an exchange comes into one shard. Its watermarks are the least of its senders'.
type landing struct {
	*inlet
	width      int
	watermarks []op.Watermarks
}

func (l *landing) advance(sender int, t op.Watermarks) error {
	l.watermarks[sender] = t
	least := op.Least(l.watermarks, l.width)
	if least.End {
		l.pool.post(l.ending)
		return nil
	}
	return l.receiver.Advance(least)
}

// ending ends the inlet. A step may do most of its work then, so this is posted to
// the pool, and one worker does not end one shard after another.
func (in *inlet) ending() error {
	return in.do(func() error {
		in.over = true
		return in.receiver.Advance(op.Watermarks{End: true})
	})
}

// sender is where an exchange leaves one shard.
type sender struct {
	number  int // among the senders of each of its landings
	first   int // the landing to serve first, so that senders start apart
	columns *vec.Projection
	to      []*landing
	crossed *atomic.Int64

	key    *vec.Projection // or nil, if there is only one landing
	hasher *keys.Hasher
	hashes []uint64
	shares []uint32
	sels   [][]uint32
}

func (s *sender) Push(b *vec.Batch) error {
	s.crossed.Add(int64(b.Rows()))
	b = s.columns.View(b)
	if s.key == nil {
		return s.to[0].send(b)
	}
	s.hashes = s.hasher.Hash(s.hashes, s.key.Dense(b).Cols, b.Rows())
	s.shares = keys.Shares(s.shares, s.hashes, len(s.to))
	s.sels = b.Split(s.sels, len(s.to), s.shares)
	for i := range s.to {
		if to := (s.first + i) % len(s.to); len(s.sels[to]) > 0 {
			b.Sel = s.sels[to]
			if err := s.to[to].send(b); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sender) Advance(t op.Watermarks) error {
	t = t.Pick(s.columns.Columns)
	for _, l := range s.to {
		if err := l.do(func() error { return l.advance(s.number, t) }); err != nil {
			return err
		}
	}
	return nil
}

// exchange joins the shards of a task to the ports of a task in a later stage.
func (f *Flow) exchange(from, to *task, e *partition.Exchange, ports []op.Receiver) error {
	landings := make([]*landing, len(ports))
	for i, receiver := range ports {
		senders := len(from.outlets)
		if e.Route == partition.Straight {
			senders = 1
		}
		landings[i] = &landing{&inlet{shard: to.shards[i], receiver: receiver}, len(e.Schema), make([]op.Watermarks, senders)}
		if e.Route == partition.Straight && i >= len(from.outlets) { // No shard sends to this one.
			f.orphans = append(f.orphans, landings[i].inlet)
		}
	}
	for i, out := range from.outlets {
		s := &sender{number: i, first: i, to: landings, crossed: &to.crossed, hasher: &f.hasher}
		var err error
		if s.columns, err = vec.Project(from.schema, e.Schema); err != nil {
			return err
		}
		if e.Route == partition.Straight {
			s.number, s.to, s.crossed = 0, landings[i:i+1], new(atomic.Int64)
		} else if len(landings) > 1 {
			if s.key, err = vec.Pick(e.Schema, e.Key); err != nil {
				return err
			}
		}
		out.readers = append(out.readers, s)
	}
	return nil
}

// broadcast has the shards of a task fill one table, which all the shards of a join share.
func (f *Flow) broadcast(from, to *task, e *partition.Exchange) error {
	joins := make([]*op.HashJoin, len(to.operators))
	for i, operator := range to.operators {
		joins[i] = operator.(*op.HashJoin)
		if i > 0 {
			joins[i].Share(joins[0].Table)
		}
	}
	table := joins[0].Table
	seal := func() error {
		if err := to.timed(func() error { return table.Seal(f.job.Profile.Parallelism, f.pool.parallel) }); err != nil {
			return err
		}
		for i, join := range joins {
			f.pool.post(func() error { return to.shards[i].do(func() error { return to.timed(join.Ready) }) })
		}
		return nil
	}
	var ended atomic.Int64
	for _, out := range from.outlets {
		columns, err := vec.Project(from.schema, e.Schema)
		if err != nil {
			return err
		}
		out.readers = append(out.readers, port{to.tally, op.Funcs{
			OnPush: func(b *vec.Batch) error {
				to.crossed.Add(int64(b.Rows()))
				return table.Add(columns.View(b))
			},
			OnAdvance: func(t op.Watermarks) error {
				if t.End && int(ended.Add(1)) == len(from.outlets) {
					f.pool.post(seal)
				}
				return nil
			},
		}})
	}
	return nil
}

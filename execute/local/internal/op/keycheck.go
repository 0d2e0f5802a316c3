package op

import (
	"math"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/graph"
)

// Owners checks an opaque partitioner: that no key of a step's live state comes to
// two shards. All the shards and parents of the step share one.
type Owners struct {
	Sources []string
	// Forgets means that the step, in a stream, keeps a key no longer than Reach past a row's time.
	Forgets bool
	Reach   int64

	mu         sync.Mutex
	memory     *budget.Account
	table      *keys.Table
	owners     []owner // by key
	watermarks []int64 // by guard
	sweep      int     // the size at which to look for keys to forget

	shards  *ledger // by key; in a batch job it takes the place of the table
	running int     // guards that have not ended
}

type owner struct {
	shard int
	time  int64
}

// Guard checks the rows of one parent on one shard.
type Guard struct {
	*Owners
	Next Receiver
	// Passing means that the step keeps nothing of these rows, as in a lookup.
	Passing bool

	shard, id int
	key       *vec.Projection
	time      int         // a column, or -1 if keys are never forgotten
	seen      *keys.Table // in that case: the keys that need not be checked again
	seenBytes *budget.Account
	fresh     []uint32
}

// Guard returns a check of the named columns. The time column may be "".
func (o *Owners) Guard(e Env, in graph.Schema, key []string, time string, shard int) (_ *Guard, err error) {
	g := &Guard{Owners: o, shard: shard, id: len(o.watermarks), time: in.Index(time), seenBytes: e.Memory.Another(budget.Spillable)}
	if g.key, err = vec.Pick(in, key); err != nil {
		return nil, err
	}
	o.watermarks, g.seen = append(o.watermarks, NoWatermark), keys.NewTable(keys.Types(g.key.Schema))
	if o.table == nil {
		o.table, o.memory = keys.NewTable(keys.Types(g.key.Schema)), e.Memory
	}
	if o.shards == nil && !e.Stream {
		o.shards = newLedger(e, g.key.Schema, o.sameShard)
	}
	o.running++
	return g, nil
}

func (o *Owners) sameShard(old, now int32, keyCols []*vec.Vector, row int) (int32, error) {
	if old != now {
		return old, source.FalseKey(o.Sources, "this key is in more than one partition", keyCols, row)
	}
	return old, nil
}

// Push checks a batch and passes it on.
func (g *Guard) Push(b *vec.Batch) error {
	rows, until := b, func(int) int64 { return math.MaxInt64 }
	switch {
	case g.Passing:
		until = func(int) int64 { return NoWatermark }
		g.forget(-1, NoWatermark, g.key.Schema)
	case g.time >= 0:
		until = func(i int) int64 { return b.Cols[g.time].Ints[b.Row(i)] }
	default:
		if !g.seenBytes.Reserve(2 * g.seenBytes.Held()) { // It only saves work.
			g.seen = keys.NewTable(keys.Types(g.key.Schema))
			g.seenBytes.Release()
		}
		known := g.seen.Len()
		g.fresh = g.fresh[:0]
		for i, key := range g.seen.Find(g.key.Dense(b).Cols, b.Rows()) {
			if int(key) == known+len(g.fresh) {
				g.fresh = append(g.fresh, uint32(b.Row(i)))
			}
		}
		if err := g.seenBytes.Hold(g.seen.Size()); err != nil {
			return err
		}
		rows = b.Only(g.fresh)
	}
	if rows.Rows() > 0 {
		if err := g.Claim(g.shard, g.key.Dense(rows), until); err != nil {
			return err
		}
	}
	return g.Next.Push(b)
}

// Claim notes that a shard has the keys in a dense batch, for rows of the given times.
func (o *Owners) Claim(shard int, b *vec.Batch, time func(i int) int64) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.shards != nil {
		return o.shards.note(b, shard)
	}
	for i, key := range o.table.Find(b.Cols, b.N) {
		if int(key) == len(o.owners) {
			o.owners = append(o.owners, owner{shard, NoWatermark})
		}
		if _, err := o.sameShard(int32(o.owners[key].shard), int32(shard), b.Cols, i); err != nil {
			return err
		}
		o.owners[key].time = max(o.owners[key].time, time(i))
	}
	return o.memory.Hold(o.table.Size() + 16*cap(o.owners))
}

// Advance passes watermarks on, and now and then forgets the keys that the step no longer has.
func (g *Guard) Advance(t Watermarks) error {
	if g.time >= 0 || t.End {
		g.forget(g.id, t.Of(g.time), g.key.Schema)
	}
	if t.End {
		g.seen = nil
		g.seenBytes.Release()
		if err := g.end(); err != nil {
			return err
		}
	}
	return g.Next.Advance(t)
}

// end has the last guard check the keys that went to disk.
func (o *Owners) end() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.running--
	if o.running > 0 || o.shards == nil {
		return nil
	}
	return o.shards.finish()
}

func (o *Owners) forget(guard int, watermark int64, schema graph.Schema) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if guard >= 0 {
		o.watermarks[guard] = watermark
	}
	if len(o.owners) < o.sweep || !o.Forgets {
		return
	}
	watermark = slices.Min(o.watermarks)
	var live []uint32
	kept := o.owners[:0]
	for key, own := range o.owners {
		if own.time != NoWatermark && (watermark == NoWatermark || own.time >= watermark-o.Reach) {
			live, kept = append(live, uint32(key)), append(kept, own)
		}
	}
	b := vec.NewBatch(schema)
	o.table.Keys(b.Cols, live)
	o.table.Reset()
	o.table.Find(b.Cols, len(live))
	o.owners, o.sweep = kept, 2*len(kept)+1024
}

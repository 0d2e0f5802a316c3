package kafka

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/jsonl"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// output gathers records in memory until they are prepared.
type output struct {
	req      connect.WriteRequest
	options  writeOptions
	seat     *seat
	producer *producer
	encode   textfile.Encode
	key      []int // columns

	partitions int // how many are written, from options.first on
	buffers    []recordBuffer
	pending    atomic.Int64
	maxPending int64
	after      string // the ID of the latest token, or "" if the cluster's receipt says
	renewal    *time.Timer
}

// recordBuffer is one writer's own memory.
type recordBuffer struct {
	blocks, open []byte
	key, value   []byte
	turn         int
}

const (
	blockSize  = 256 << 10
	renewEvery = time.Hour
)

func newOutput(req connect.WriteRequest, options writeOptions, s *seat, maxPending int) *output {
	o := &output{
		req: req, options: options, seat: s, encode: jsonl.Encoder(req.Schema),
		buffers: make([]recordBuffer, max(req.Writers, 1)), maxPending: int64(maxPending),
	}
	for _, name := range req.Key {
		o.key = append(o.key, req.Schema.Index(name))
	}
	return o
}

// fit chooses the partitions to write, or refuses the topic.
func (o *output) fit(now shape, s settings) error {
	switch {
	case slices.Contains(o.key, -1):
		return refuse("the key %s is not among the columns of %q", phrase.Names(o.req.Key), o.req.URI)
	case o.req.Partitioned && now.partitions != len(o.buffers):
		const fix = "correct the count under sources"
		return refuse("%q has %d partitions, but %d are declared: "+fix, o.req.URI, now.partitions, len(o.buffers))
	case o.options.first+o.options.many > now.partitions:
		return refuse("%q has only %d partitions: correct the option partitions", o.req.URI, now.partitions)
	case s.compacted && o.key == nil:
		return refuse("%q is compacted, so its records need a key: declare one under sources", o.req.URI)
	}
	o.partitions = cmp.Or(o.options.many, now.partitions)
	return nil
}

// partition returns where a writer's next row goes. Each writer has its own partitions
// if there are enough, and takes them in turn: one that stayed quiet would hold back
// its reader's time.
func (o *output) partition(writer int) int {
	writers, l := len(o.buffers), &o.buffers[writer]
	if writers >= o.partitions {
		return o.options.first + writer%o.partitions
	}
	own := (o.partitions - writer + writers - 1) / writers
	l.turn = (l.turn + 1) % own
	return o.options.first + writer + l.turn*writers
}

func (o *output) Write(_ context.Context, writer int, batch *column.Batch) error {
	if writer < 0 || writer >= len(o.buffers) {
		return fmt.Errorf("no writer %d among the output's %d", writer, len(o.buffers))
	}
	b, l := (*vec.Sealed)(batch).Open(), &o.buffers[writer]
	var keyColumns []*vec.Vector
	for _, c := range o.key {
		keyColumns = append(keyColumns, b.Cols[c])
	}
	for row := range b.N {
		var key []byte
		if o.key != nil {
			l.key = vec.KeyText(slices.Grow(l.key[:0], 1), keyColumns, row)
			key = l.key
		}
		l.value = o.encode(l.value[:0], b, row)
		text := l.value[:len(l.value)-1]
		if err := o.check(key, text); err != nil {
			return err
		}
		l.open = appendRecord(l.open, o.partition(writer), key, text)
		if len(l.open) >= blockSize {
			if err := o.seal(l); err != nil {
				return err
			}
		}
	}
	return nil
}

// check refuses now what the broker would refuse at the commit, or a reader later.
func (o *output) check(key, text []byte) error {
	most := min(o.producer.batchSize-batchOverhead, textfile.MaxCell)
	var fault connect.RowError
	switch {
	case len(key)+len(text) > most:
		fault.Cause = "a row is longer than the limit of " + phrase.Bytes(int64(most))
		fault.Fix = "shorten it, or raise the topic's max.message.bytes and the client's ProducerBatchMaxBytes"
	case !utf8.Valid(text):
		fault.Cause, fault.Value = "a row has text that is not valid UTF-8", string(text)
	default:
		return nil
	}
	place := fmt.Sprintf("writing the topic %q", o.producer.name)
	return &connect.RowError{Place: place, Cause: fault.Cause, Value: fault.Value, Fix: fault.Fix}
}

// seal compresses a recordBuffer's open block.
func (o *output) seal(l *recordBuffer) error {
	if len(l.open) == 0 {
		return nil
	}
	block := s2.Encode(nil, l.open)
	l.blocks, l.open = appendField(l.blocks, block), l.open[:0]
	if o.pending.Add(int64(len(block))) > o.maxPending {
		const fix = "take snapshots more often, write fewer rows in a job, or raise the connection's MaxPending"
		return refuse("more than %s of rows wait for one commit to the topic %q: "+fix, phrase.Bytes(o.maxPending), o.producer.name)
	}
	return nil
}

func (o *output) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	o.seat.mu.Lock()
	defer o.seat.mu.Unlock()
	p := o.producer
	if err := o.review(ctx, req.Clear); err != nil {
		return nil, err
	}
	// With a receipt before the first rows, one that is missing has always been lost.
	if o.after == "" && p.last.ID == "" {
		if err := p.send(ctx, token{receipt: receipt{ID: disk.NewID()}}); err != nil {
			return nil, err
		}
	}
	t := token{
		receipt: receipt{ID: disk.NewID(), Final: req.Final, Build: digest(o.req.Build)},
		After:   cmp.Or(o.after, p.last.ID), Topic: p.name, Writer: o.options.writer,
	}
	blocks := make([][]byte, len(o.buffers))
	for i := range o.buffers {
		if err := o.seal(&o.buffers[i]); err != nil {
			return nil, err
		}
		blocks[i] = o.buffers[i].blocks
	}
	o.discard()
	o.after = t.ID
	return t.encode(blocks)
}

// review looks at the topic again, which may have gained partitions.
func (o *output) review(ctx context.Context, wantEmpty bool) error {
	p := o.producer
	now, err := p.shape(ctx)
	if err != nil {
		return err
	} else if err := o.fit(now, p.settings); err != nil {
		return err
	}
	p.leaders = now.leaders
	if !wantEmpty {
		return nil
	}
	starts, errStarts := p.offsets(ctx, (*kadm.Client).ListStartOffsets, now.partitions)
	ends, errEnds := p.offsets(ctx, (*kadm.Client).ListEndOffsets, now.partitions)
	if err := cmp.Or(errStarts, errEnds); err != nil {
		return err
	}
	if first, end := o.options.first, o.options.first+o.partitions; !slices.Equal(starts[first:end], ends[first:end]) {
		const fix = "delete its records first, or write to a new topic"
		return refuse("a replay would repeat the rows of the topic %q, which a commit cannot take back: "+fix, p.name)
	}
	return nil
}

func (o *output) discard() {
	for i := range o.buffers {
		o.buffers[i].blocks, o.buffers[i].open = nil, o.buffers[i].open[:0]
	}
	o.pending.Store(0)
}

// Abort has nothing to ask of the cluster, since only Commit sends rows.
func (o *output) Abort(context.Context) error {
	o.discard()
	o.after = ""
	return nil
}

// renew stores the last receipt again, since the cluster forgets those of a writer that has long been quiet.
func (o *output) renew() {
	o.seat.mu.Lock()
	defer o.seat.mu.Unlock()
	if p := o.producer; o.seat.output == o {
		o.renewal.Reset(renewEvery)
		if p.last.ID != "" {
			_ = p.send(context.Background(), token{receipt: p.last}) // The next commit fails in the same way.
		}
	}
}

func (o *output) Close() error {
	o.seat.mu.Lock()
	defer o.seat.mu.Unlock()
	if o.seat.output == o {
		o.seat.output, o.seat.known = nil, nil
		if o.req.Stream {
			o.seat.build, o.seat.known = o.req.Build, []string{o.producer.last.ID, o.producer.tried}
		}
		o.renewal.Stop()
		o.producer.client.Close()
	}
	return nil
}

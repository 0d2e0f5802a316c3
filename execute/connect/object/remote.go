package object

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
)

// tailBytes is how much of an object's end is fetched at once. That is all of a small one, and the footer of most others.
const tailBytes = 64 << 10

// remote is one version of an object, read by ranges. It is a [format.Remote].
type remote struct {
	client  *client
	info    Info
	changed error // what reading gives once the object is another

	ctx    context.Context // of its requests, which outlive the call that opened it
	cancel context.CancelFunc
	ahead  sync.WaitGroup

	tailMu sync.Mutex
	tail   []byte

	mu    sync.Mutex
	spans map[*span]bool
}

func (c *client) open(ctx context.Context, info Info, changed error) *remote {
	r := &remote{client: c, info: info, changed: changed, spans: map[*span]bool{}}
	r.ctx, r.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return r
}

func (r *remote) Interrupt() { r.cancel() }

func (r *remote) Close() error {
	r.cancel()
	r.mu.Lock()
	spans := slices.Collect(maps.Keys(r.spans))
	r.mu.Unlock()
	for _, s := range spans {
		s.Release()
	}
	r.ahead.Wait()
	r.tail = nil
	return nil
}

// readWithin reads at an offset, by a function that fills what it is given, no further than an end.
func readWithin(p []byte, offset, end int64, fill func(p []byte) error) (int, error) {
	n := int(max(min(int64(len(p)), end-offset), 0))
	if n > 0 {
		if err := fill(p[:n]); err != nil {
			return 0, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *remote) ReadAt(p []byte, offset int64) (int, error) {
	return readWithin(p, offset, r.info.Size, func(p []byte) error {
		if offset+int64(len(p)) > r.info.Size-tailBytes {
			return r.readTail(p, offset)
		}
		return r.fetch(p, offset)
	})
}

// readTail keeps all from an offset on, since a footer is read several times.
func (r *remote) readTail(p []byte, offset int64) error {
	r.tailMu.Lock()
	defer r.tailMu.Unlock()
	if start := r.info.Size - int64(len(r.tail)); offset < start {
		from := max(min(offset, r.info.Size-tailBytes), 0)
		more := make([]byte, start-from, r.info.Size-from)
		if err := r.fetch(more, from); err != nil {
			return err
		}
		r.tail = append(more, r.tail...)
	}
	copy(p, r.tail[int64(len(r.tail))-(r.info.Size-offset):])
	return nil
}

func (r *remote) fetch(p []byte, offset int64) error {
	changed, err := r.client.readAt(r.ctx, r.info, p, offset)
	if changed {
		return r.changed
	}
	return err
}

package object

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
)

// span fetches a run of bytes in blocks, several at once. It starts with few, since only the head may be wanted.
type span struct {
	remote      *remote
	next, end   int64 // what has not been asked of the store
	blockBytes  int64
	ahead, most int // blocks
	blocks      []*block
	memory      *budget.Account
}

type block struct {
	offset int64
	data   []byte
	err    error
	done   chan struct{}
}

func (r *remote) Span(offset, length int64, held int) format.Span {
	const smallest, largest, first = 64 << 10, 1 << 20, 2
	s := &span{remote: r, next: offset, end: min(offset+length, r.info.Size), ahead: first, memory: budget.From(r.ctx)}
	held = s.memory.Gathering(held)
	s.blockBytes = int64(min(max(held/first, smallest), largest))
	s.most = max(held/int(s.blockBytes), first)
	r.mu.Lock()
	r.spans[s] = true
	r.mu.Unlock()
	_ = s.fill() // If there is no memory for that, the first read says so.
	return s
}

// fill starts fetching the blocks that are to come.
func (s *span) fill() error {
	for len(s.blocks) < s.ahead && s.next < s.end {
		size := min(s.blockBytes, s.end-s.next)
		if err := s.memory.Hold(len(s.blocks)*int(s.blockBytes) + int(size)); err != nil {
			return err
		}
		b := &block{offset: s.next, data: make([]byte, size), done: make(chan struct{})}
		s.blocks, s.next = append(s.blocks, b), s.next+size
		s.remote.ahead.Go(func() {
			defer close(b.done)
			b.err = s.remote.fetchBlock(b)
		})
	}
	return nil
}

func (r *remote) fetchBlock(b *block) (err error) {
	defer func() {
		if p := recover(); p != nil { // Nothing above this goroutine would catch it.
			err = fmt.Errorf("the store panicked: %v", p)
		}
	}()
	if b.offset >= r.info.Size-tailBytes {
		return r.readTail(b.data, b.offset)
	}
	return r.fetch(b.data, b.offset)
}

func (s *span) ReadAt(p []byte, offset int64) (int, error) {
	return readWithin(p, offset, s.end, func(p []byte) error {
		for len(p) > 0 {
			b, err := s.blockAt(offset)
			if err != nil {
				return err
			}
			n := copy(p, b.data[offset-b.offset:])
			p, offset = p[n:], offset+int64(n)
		}
		return nil
	})
}

// blockAt waits for the block that has an offset, and drops those before.
func (s *span) blockAt(offset int64) (*block, error) {
	for len(s.blocks) > 0 && s.blocks[0].offset+int64(len(s.blocks[0].data)) <= offset {
		s.blocks = slices.Delete(s.blocks, 0, 1)
		s.ahead = min(s.ahead+1, s.most)
	}
	if len(s.blocks) == 0 || offset < s.blocks[0].offset {
		s.blocks, s.next = nil, offset
	}
	if err := s.fill(); err != nil {
		return nil, err
	}
	b := s.blocks[0]
	<-b.done
	return b, b.err
}

func (s *span) Release() {
	s.remote.mu.Lock()
	defer s.remote.mu.Unlock()
	delete(s.remote.spans, s)
	s.blocks = nil
	s.memory.Release()
}

package commit

import (
	"context"
	"io/fs"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// memoryShelf is a shelf that lasts as long as its process.
type memoryShelf struct {
	records sync.Map // key to []byte
	holders sync.Map // key to a channel that is closed on release
}

func (s *memoryShelf) where(key string) string { return key + " in memory" }

func (s *memoryShelf) list() (keys []string, err error) {
	for key := range s.records.Range {
		keys = append(keys, key.(string))
	}
	slices.Sort(keys)
	return keys, nil
}

func (s *memoryShelf) hold(ctx context.Context, key string, wait bool) (func(), error) {
	released := make(chan struct{})
	for {
		other, held := s.holders.LoadOrStore(key, released)
		if !held {
			return func() {
				s.holders.Delete(key)
				close(released)
			}, nil
		}
		if !wait {
			return nil, disk.ErrHeld
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (s *memoryShelf) read(key string) ([]byte, error) {
	if record, ok := s.records.Load(key); ok {
		return record.([]byte), nil
	}
	return nil, fs.ErrNotExist
}

func (s *memoryShelf) write(key string, record []byte) error {
	s.records.Store(key, record)
	return nil
}

func (s *memoryShelf) remove(key string) error {
	s.records.Delete(key)
	return nil
}

func (s *memoryShelf) sync() error { return nil }

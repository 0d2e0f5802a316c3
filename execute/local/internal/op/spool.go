package op

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// Spill says where a Spool keeps rows.
type Spill struct {
	Storage checkpoint.Storage
	// Create returns an empty file, of which nothing is left once it is closed.
	Create func() (Scratch, error)
}

// Scratch is a temporary file.
type Scratch interface {
	io.ReadWriteSeeker
	io.Closer
}

// Spool is where a checkpoint holds rows for its slower reader. It keeps their order.
type Spool struct {
	Spill
	schema  graph.Schema
	memory  *Account
	batches []*vec.Batch
	bytes   int

	file    Scratch // has the rows that came after those in memory
	spilled int
	buffer  []byte
}

func newSpool(schema graph.Schema, memory *Account, spill Spill) *Spool {
	return &Spool{Spill: spill, schema: schema, memory: memory}
}

func (s *Spool) add(b *vec.Batch) (err error) {
	short := s.memory.Budget.Used() > s.memory.Budget.Limit/4
	if s.file == nil && (s.Storage == checkpoint.Memory || s.Storage != checkpoint.Disk && !short) {
		kept := vec.NewBatch(s.schema)
		kept.Gather(b)
		s.batches, s.bytes = append(s.batches, kept), s.bytes+kept.Size()
		return s.memory.Hold(s.bytes)
	}
	if s.file == nil {
		s.file, err = s.Create()
	}
	if err == nil {
		s.buffer = b.Encode(vec.Resize(s.buffer, 8))
		binary.LittleEndian.PutUint64(s.buffer, uint64(len(s.buffer)-8))
		_, err = s.file.Write(s.buffer)
	}
	s.spilled++
	if err != nil {
		return fmt.Errorf("keeping a checkpoint on disk: %w", err)
	}
	return nil
}

// drain passes on all the rows, and frees them.
func (s *Spool) drain(to func(*vec.Batch) error) error {
	for i, b := range s.batches {
		s.batches[i], s.bytes = nil, s.bytes-b.Size()
		_ = s.memory.Hold(s.bytes) // Only growing can fail.
		if err := to(b); err != nil {
			return err
		}
	}
	s.batches = nil
	if s.file == nil {
		return nil
	}
	_, err := s.file.Seek(0, io.SeekStart)
	b, file := vec.NewBatch(s.schema), bufio.NewReader(s.file)
	for ; s.spilled > 0; s.spilled-- {
		if err == nil {
			err = s.read(file, b)
		}
		if err != nil {
			return fmt.Errorf("reading a checkpoint from disk: %w", err)
		}
		if err := to(b); err != nil {
			return err
		}
	}
	return s.close()
}

func (s *Spool) read(file io.Reader, b *vec.Batch) error {
	var size uint64
	if err := binary.Read(file, binary.LittleEndian, &size); err != nil {
		return err
	}
	s.buffer = vec.Resize(s.buffer, int(size))
	if _, err := io.ReadFull(file, s.buffer); err != nil {
		return err
	}
	_, err := b.Decode(s.buffer)
	return err
}

func (s *Spool) close() error {
	file := s.file
	s.file = nil
	if file == nil {
		return nil
	}
	return file.Close()
}

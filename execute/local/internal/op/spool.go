package op

import (
	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
)

// spool is where a checkpoint holds rows for its slower reader. It keeps their order.
type spool struct {
	Env
	storage checkpoint.Storage
	schema  graph.Schema
	held    heldBatches

	file    *spill.File
	spilled *spill.Run // unless nil, has the rows that came after those in memory
}

func newSpool(e Env, schema graph.Schema, storage checkpoint.Storage) *spool {
	kind := budget.Spillable
	if storage == checkpoint.Memory {
		kind = budget.Resident
	}
	e.Memory = e.Memory.Another(kind)
	return &spool{Env: e, storage: storage, schema: schema}
}

func (s *spool) add(b *vec.Batch) error {
	if s.spilled == nil && s.hasRoom(b) {
		s.held.add(copyOf(b, s.schema))
		return s.Memory.Hold(s.held.bytes)
	}
	if s.spilled == nil {
		s.file = s.Disk.NewFile()
		s.spilled = s.file.NewRun(s.schema, s.blocks())
	}
	return s.spilled.Append(b)
}

// hasRoom leaves most of the memory to the steps, since these rows are only written once and read once.
func (s *spool) hasRoom(b *vec.Batch) bool {
	if s.storage == checkpoint.Memory || s.storage == checkpoint.Disk {
		return s.storage == checkpoint.Memory
	}
	job := s.Memory.Budget
	return job.State() <= job.Limit/4 && s.Memory.Reserve(s.held.bytes+s.held.extraBytes+b.FlatBound())
}

// drain passes on all the rows, and frees them. It may then take more.
func (s *spool) drain(to func(*vec.Batch) error) error {
	err := s.held.drain(func(b *vec.Batch) error {
		_ = s.Memory.Hold(s.Memory.Held() - b.Size()) // Only growing can fail.
		return to(b)
	})
	s.Memory.Release()
	if err != nil || s.spilled == nil {
		return err
	}
	if err := s.spilled.Flush(); err != nil {
		return err
	}
	if err := s.replay(s.spilled, to); err != nil {
		return err
	}
	s.spilled = nil
	return s.file.Close()
}

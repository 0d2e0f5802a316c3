package source

import (
	"errors"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
)

// Saved is how far a source has been read. It is stored, with its times in microseconds.
type Saved struct {
	Partitions map[string]SavedPartition `json:"partitions"`
	Watermark  int64                     `json:"bound"`
	Newest     int64                     `json:"newest"`
	Ended      bool                      `json:"ended,omitempty"`
	// Received is set for a contribution.
	Received *contribution.Received `json:"received,omitempty"`
}

// SavedPartition is how far a partition has been read.
type SavedPartition struct {
	Position  []byte `json:"position"`
	Watermark int64  `json:"bound"`
}

var errNoPosition = execute.Permanent(errors.New("its reader has no position, so a restart would repeat its rows; " +
	"give it one, or declare that the source cannot be rewound"))

func (s *Source) resume(saved Saved) {
	s.saved, s.Watermark, s.newest = saved.Partitions, saved.Watermark, saved.Newest
	s.spent = saved.Ended && len(s.peers) > 0
	if s.receiver != nil && saved.Received != nil {
		s.receiver.Resume(*saved.Received)
	}
}

// Save returns how far each stream has been read, by step. No partition is claimed.
func (d *Driver) Save() (map[int]Saved, error) {
	all := map[int]Saved{}
	for _, s := range d.Streams() {
		saved := Saved{Partitions: map[string]SavedPartition{}, Watermark: s.Watermark, Newest: s.newest, Ended: s.Ended || s.spent}
		maps.Copy(saved.Partitions, s.saved) // Those that are not listed now may be again.
		for name, p := range s.byName {
			if p.reader != nil {
				p.position = slices.Clone(p.reader.Position())
			}
			if p.begun && p.position == nil && !s.Step.Dataset.Source.ReadOnce() {
				return nil, fault.Blame(s.Step, errNoPosition)
			}
			saved.Partitions[name] = SavedPartition{Position: p.position, Watermark: p.watermark}
		}
		if s.receiver != nil {
			saved.Received = s.receiver.Save()
		}
		all[s.Task.Step] = saved
	}
	return all, nil
}

// Acknowledge tells the readers, finished ones too, that all that they have given is committed. No partition is claimed.
func (d *Driver) Acknowledge() error {
	for _, s := range d.Streams() {
		err := s.call(func() error {
			for _, p := range s.byName {
				if reader, ok := p.reader.(connect.Acknowledger); ok {
					reader.Acknowledge(p.reader.Position())
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

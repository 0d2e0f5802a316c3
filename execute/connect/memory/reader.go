package memory

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
)

// position is the number of the next row to read, within an epoch of a feed.
type position struct {
	Version int    `json:"version"`
	Epoch   string `json:"epoch"`
	Row     int64  `json:"row"`
}

type reader struct {
	*input
	feed  *feed
	index int
	part  *partition // the one that tracks this reader, if any
	at    position
}

func (in *input) Read(_ context.Context, name string, from []byte) (connect.Reader, error) {
	r := &reader{input: in, at: position{Version: 1}}
	if from != nil && (json.Unmarshal(from, &r.at) != nil || r.at.Version != 1 || r.at.Row < 0) {
		return nil, fmt.Errorf("the saved position in %q is damaged, or of a newer version", in.table.name)
	}
	in.store.lock()
	defer in.store.mu.Unlock()
	r.index, _ = strconv.Atoi(name[strings.LastIndexByte(name, '/')+1:])
	i := slices.IndexFunc(in.table.feeds, func(f *feed) bool { return f.partitionName(r.index) == name })
	if i < 0 || r.index < 0 {
		return nil, fmt.Errorf("%q has no partition %q", in.table.name, name)
	}
	r.feed = in.table.feeds[i]
	if err := r.attach(); err != nil {
		return nil, err
	}
	return r, nil
}

// attach finds the reader's partition, if it is there yet, and checks the position.
func (r *reader) attach() error {
	if r.at.Row > 0 && r.at.Epoch != r.feed.epoch {
		return fmt.Errorf("%q has been replaced or made anew since it was last read, so its position means nothing: replay the job from the start", r.table.name)
	}
	r.at.Epoch = r.feed.epoch
	if r.index >= len(r.feed.parts) {
		r.part = nil
		return nil
	}
	p := r.feed.parts[r.index]
	if r.at.Row < p.first {
		return fmt.Errorf("partition %s of %q was trimmed up to row %d, and row %d is wanted: raise the stream's Retain", p.name, r.table.name, p.first, r.at.Row)
	}
	if p != r.part {
		r.part = p
		p.track(&r.at.Row, r.table.stream)
		r.table.signal()
	}
	return nil
}

func (r *reader) Next(context.Context) (connect.Split, error) {
	r.store.lock()
	defer r.store.mu.Unlock()
	if err := r.attach(); err != nil {
		return nil, err
	}
	if r.part == nil || r.at.Row >= r.part.end {
		// A later writer may use fewer partitions, and the others must not hold time back.
		retired := r.feed.active > 0 && r.index >= r.feed.active && r.req.Stored && r.current(r.feed)
		switch {
		case !r.ended(r.feed) && !retired:
			return nil, nil
		case r.part != nil && r.at.Row > r.part.end:
			return nil, fmt.Errorf("partition %s of %q ended at row %d, but had been read to row %d", r.part.name, r.table.name, r.part.end, r.at.Row)
		}
		return nil, io.EOF
	}
	if err := r.table.admit(r.req); err != nil {
		return nil, err
	}
	if err := r.checkCount(); err != nil {
		return nil, err
	}
	c := r.part.at(r.at.Row)
	next := &split{table: r.table.name, rows: c.rows, from: int(r.at.Row - c.start), batchRows: r.req.BatchRows}
	r.at.Row = c.end()
	r.part.track(&r.at.Row, r.table.stream)
	r.table.signal()
	return next, nil
}

func (r *reader) Position() []byte {
	text, _ := json.Marshal(r.at) // cannot fail
	return text
}

func (r *reader) Close() error {
	r.store.lock()
	defer r.store.mu.Unlock()
	if r.part != nil {
		r.part.forget(&r.at.Row, r.table.stream)
		r.table.signal()
	}
	return nil
}

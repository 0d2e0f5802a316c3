package memory_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
)

func newStream(t *testing.T, config memory.StreamConfig, req connect.ReadRequest) (*memory.Store, *memory.Stream, connect.Input) {
	t.Helper()
	store := new(memory.Store)
	stream, err := store.NewStream("t", config)
	harness.OK(t, err)
	req.URI, req.Stream = uri, true
	in, err := harness.Open(store, req)
	harness.OK(t, err)
	return store, stream, in
}

func TestHostFedStream(t *testing.T) {
	woken := 0
	store, stream, in := newStream(t, memory.StreamConfig{Partitions: 2}, connect.ReadRequest{Wake: func() { woken++ }})
	harness.Lists(t, in, false, "0", "1")
	var at []byte
	harness.Gives(t, in, "1", &at, false)
	harness.OK(t, memory.Send(t.Context(), stream, 1, row{1}, row{2}))
	harness.Equal(t, woken, 1)
	harness.Gives(t, in, "1", &at, false, 1, 2)
	harness.Refused(t, memory.Send(t.Context(), stream, 2, row{3}), "no partition 2")
	harness.Refused(t, memory.Send(t.Context(), stream, 1, Audit{}), "cannot be added")
	harness.Refused(t, harness.Write(store, connect.WriteRequest{URI: uri}), "fed by the host")
	harness.OK(t, memory.Send(t.Context(), stream, 1, row{3}))
	stream.Close()
	harness.Equal(t, woken > 2, true)
	harness.Gives(t, in, "1", &at, true, 3)
	harness.Refused(t, memory.Send(t.Context(), stream, 1, row{4}), "closed")
	_, err := store.NewStream("t", memory.StreamConfig{})
	harness.Refused(t, err, "in use")
}

func TestPositionsInAnotherStore(t *testing.T) {
	for _, epoch := range []string{"", "monday"} {
		config := memory.StreamConfig{Partitions: 1, Epoch: epoch}
		_, stream, in := newStream(t, config, connect.ReadRequest{})
		harness.OK(t, stream.SendBatch(t.Context(), 0, harness.Batch(1, 2)))
		var at []byte
		harness.Gives(t, in, "0", &at, false, 1, 2)

		_, stream, in = newStream(t, config, connect.ReadRequest{})
		harness.OK(t, stream.SendBatch(t.Context(), 0, harness.Batch(1)))
		if epoch == "" {
			_, _, err := harness.Resume(in, "0", &at)
			harness.Refused(t, err, "made anew", "replay")
			continue
		}
		harness.Gives(t, in, "0", &at, false)
		harness.OK(t, stream.SendBatch(t.Context(), 0, harness.Batch(2, 3)))
		harness.Gives(t, in, "0", &at, false, 3)
	}
}

func TestBacklogAndRetain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, stream, in := newStream(t, memory.StreamConfig{Partitions: 1, Backlog: 2, Retain: 2}, connect.ReadRequest{})
		ctx, cancel := context.WithCancel(t.Context())
		stopped := make(chan error)
		go func() {
			var err error
			for n := int64(0); err == nil; n++ {
				err = memory.Send(ctx, stream, 0, row{n})
			}
			stopped <- err
		}()
		r, err := in.Read(ctx, "0", nil)
		harness.OK(t, err)
		var positions [][]byte
		for n := range int64(5) {
			synctest.Wait()
			s, err := r.Next(ctx)
			harness.OK(t, err)
			rows, err := harness.Rows(s)
			harness.OK(t, err)
			harness.Equal(t, rows, []int64{n})
			positions = append(positions, r.Position())
		}
		synctest.Wait()
		holds(t, store, 3, 4, 5, 6) // two behind the reader, and two ahead
		cancel()
		harness.Equal(t, errors.Is(<-stopped, context.Canceled), true)
		_, _, err = harness.Resume(in, "0", &positions[1])
		harness.Refused(t, err, "trimmed up to row 3", "row 2 is wanted")
		harness.Gives(t, in, "0", &positions[2], false, 3, 4, 5, 6)
	})
}

func TestOutputWaitsForItsReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, _, in := newStream(t, memory.StreamConfig{Backlog: 1}, connect.ReadRequest{})
		out, err := harness.Create(store, connect.WriteRequest{URI: uri, Append: true, Stream: true, Writers: 2})
		harness.OK(t, err)
		harness.OK(t, harness.Commit(store, out, connect.PrepareRequest{}, []int64{1}, []int64{2}))
		done := make(chan error, 1)
		go func() { done <- out.Write(t.Context(), 0, harness.Batch(3)) }()
		synctest.Wait()
		harness.Equal(t, len(done), 0)
		harness.Gives(t, in, "1", new([]byte), false, 2) // and now the reader may need more of this one
		harness.OK(t, <-done)
	})
}

func TestShardsIntoOneStream(t *testing.T) {
	store, stream, in := newStream(t, memory.StreamConfig{Writers: []string{"east", "west"}}, connect.ReadRequest{})
	followed := make(chan []row)
	go func() {
		var all []row
		for b, err := range stream.Follow(t.Context()) {
			if err != nil {
				break
			}
			rows, _ := memory.Rows[row](b)
			all = append(all, rows...)
		}
		followed <- all
	}()
	shard := func(name string, writers int, label ...string) (connect.Output, error) {
		return harness.Create(store, connect.WriteRequest{URI: uri, Options: map[string]string{"writer": name},
			Append: true, Stream: true, Writers: writers, Label: harness.Label(label...)})
	}
	_, err := shard("north", 1)
	harness.Refused(t, err, `["east" "west"]`)
	east, err := shard("east", 1)
	harness.OK(t, err)
	west, err := shard("west", 2)
	harness.OK(t, err)

	harness.OK(t, harness.Commit(store, west, connect.PrepareRequest{Final: true}, []int64{1}, []int64{2}))
	harness.Lists(t, in, true)
	harness.OK(t, harness.Commit(store, east, connect.PrepareRequest{}, []int64{3}))
	harness.Lists(t, in, true, "east/0", "west/0", "west/1")
	var at []byte
	harness.Gives(t, in, "west/1", new([]byte), true, 2)
	harness.Gives(t, in, "east/0", &at, false, 3)

	harness.OK(t, east.Close())
	east, err = shard("east", 1, "pii")
	harness.OK(t, err)
	harness.OK(t, harness.Commit(store, east, connect.PrepareRequest{Final: true}, []int64{4}))
	harness.Lists(t, in, false, "east/0", "west/0", "west/1")
	_, _, err = harness.Resume(in, "east/0", &at)
	harness.Refused(t, err, `label "pii"`)
	harness.Equal(t, <-followed, []row{{1}, {2}, {3}, {4}})
}

func TestStoredStreamEndsWithItsBuild(t *testing.T) {
	var store memory.Store
	in, err := harness.Open(&store, connect.ReadRequest{URI: uri, Stream: true, Stored: true, Build: "second"})
	harness.OK(t, err)
	harness.Lists(t, in, true)
	req := connect.WriteRequest{URI: uri, Append: true, Stream: true, Build: "first"}
	harness.OK(t, harness.Write(&store, req, []int64{1}, []int64{2}))
	harness.Lists(t, in, true, "0", "1")
	var first, second []byte
	harness.Gives(t, in, "0", &first, false, 1)
	harness.Gives(t, in, "1", &second, false, 2)

	req.Build = "second"
	out, err := harness.Create(&store, req)
	harness.OK(t, err)
	harness.OK(t, harness.Commit(&store, out, connect.PrepareRequest{}, []int64{3}))
	harness.Gives(t, in, "0", &first, false, 3)
	harness.Gives(t, in, "1", &second, true) // it has no writer any more
	harness.OK(t, harness.Commit(&store, out, connect.PrepareRequest{Final: true}))
	harness.Gives(t, in, "0", &first, true)
	harness.OK(t, harness.Commit(&store, out, connect.PrepareRequest{Clear: true}, []int64{4, 5, 6}))
	_, _, err = harness.Resume(in, "0", &first)
	harness.Refused(t, err, "replaced")
}

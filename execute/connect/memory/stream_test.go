package memory_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/drive"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
)

func newStream(t *testing.T, config memory.StreamConfig, req connect.ReadRequest) (*memory.Store, *memory.Stream, connect.Input) {
	t.Helper()
	store := new(memory.Store)
	stream, err := store.NewStream("t", config)
	drive.OK(t, err)
	req.URI, req.Stream = uri, true
	in, err := drive.Open(store, req)
	drive.OK(t, err)
	return store, stream, in
}

func TestHostFedStream(t *testing.T) {
	woken := 0
	store, stream, in := newStream(t, memory.StreamConfig{Partitions: 2}, connect.ReadRequest{Wake: func() { woken++ }})
	drive.Lists(t, in, false, "0", "1")
	var at []byte
	drive.Gives(t, in, "1", &at, false)
	drive.OK(t, memory.Send(t.Context(), stream, 1, row{1}, row{2}))
	drive.Equal(t, woken, 1)
	drive.Gives(t, in, "1", &at, false, 1, 2)
	drive.Refused(t, memory.Send(t.Context(), stream, 2, row{3}), "no partition 2")
	drive.Refused(t, memory.Send(t.Context(), stream, 1, Audit{}), "cannot be added")
	drive.Refused(t, drive.Write(store, connect.WriteRequest{URI: uri}), "fed by the host")
	drive.OK(t, memory.Send(t.Context(), stream, 1, row{3}))
	stream.Close()
	drive.Equal(t, woken > 2, true)
	drive.Gives(t, in, "1", &at, true, 3)
	drive.Refused(t, memory.Send(t.Context(), stream, 1, row{4}), "closed")
	_, err := store.NewStream("t", memory.StreamConfig{})
	drive.Refused(t, err, "in use")
}

func TestPositionsInAnotherStore(t *testing.T) {
	for _, epoch := range []string{"", "monday"} {
		config := memory.StreamConfig{Partitions: 1, Epoch: epoch}
		_, stream, in := newStream(t, config, connect.ReadRequest{})
		drive.OK(t, stream.SendBatch(t.Context(), 0, drive.Batch(1, 2)))
		var at []byte
		drive.Gives(t, in, "0", &at, false, 1, 2)

		_, stream, in = newStream(t, config, connect.ReadRequest{})
		drive.OK(t, stream.SendBatch(t.Context(), 0, drive.Batch(1)))
		if epoch == "" {
			_, _, err := drive.Resume(in, "0", &at)
			drive.Refused(t, err, "made anew", "replay")
			continue
		}
		drive.Gives(t, in, "0", &at, false)
		drive.OK(t, stream.SendBatch(t.Context(), 0, drive.Batch(2, 3)))
		drive.Gives(t, in, "0", &at, false, 3)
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
		drive.OK(t, err)
		var positions [][]byte
		for n := range int64(5) {
			synctest.Wait()
			s, err := r.Next(ctx)
			drive.OK(t, err)
			rows, err := drive.Rows(s)
			drive.OK(t, err)
			drive.Equal(t, rows, []int64{n})
			positions = append(positions, r.Position())
		}
		synctest.Wait()
		holds(t, store, 3, 4, 5, 6) // two behind the reader, and two ahead
		cancel()
		drive.Equal(t, errors.Is(<-stopped, context.Canceled), true)
		_, _, err = drive.Resume(in, "0", &positions[1])
		drive.Refused(t, err, "trimmed up to row 3", "row 2 is wanted")
		drive.Gives(t, in, "0", &positions[2], false, 3, 4, 5, 6)
	})
}

func TestOutputWaitsForItsReaders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, _, in := newStream(t, memory.StreamConfig{Backlog: 1}, connect.ReadRequest{})
		out, err := drive.Create(store, connect.WriteRequest{URI: uri, Append: true, Stream: true, Writers: 2})
		drive.OK(t, err)
		drive.OK(t, drive.Commit(store, out, connect.PrepareRequest{}, []int64{1}, []int64{2}))
		done := make(chan error, 1)
		go func() { done <- out.Write(t.Context(), 0, drive.Batch(3)) }()
		synctest.Wait()
		drive.Equal(t, len(done), 0)
		drive.Gives(t, in, "1", new([]byte), false, 2) // and now the reader may need more of this one
		drive.OK(t, <-done)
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
		return drive.Create(store, connect.WriteRequest{URI: uri, Options: map[string]string{"writer": name},
			Append: true, Stream: true, Writers: writers, Label: drive.Label(label...)})
	}
	_, err := shard("north", 1)
	drive.Refused(t, err, `["east" "west"]`)
	east, err := shard("east", 1)
	drive.OK(t, err)
	west, err := shard("west", 2)
	drive.OK(t, err)

	drive.OK(t, drive.Commit(store, west, connect.PrepareRequest{Final: true}, []int64{1}, []int64{2}))
	drive.Lists(t, in, true)
	drive.OK(t, drive.Commit(store, east, connect.PrepareRequest{}, []int64{3}))
	drive.Lists(t, in, true, "east/0", "west/0", "west/1")
	var at []byte
	drive.Gives(t, in, "west/1", new([]byte), true, 2)
	drive.Gives(t, in, "east/0", &at, false, 3)

	drive.OK(t, east.Close())
	east, err = shard("east", 1, "pii")
	drive.OK(t, err)
	drive.OK(t, drive.Commit(store, east, connect.PrepareRequest{Final: true}, []int64{4}))
	drive.Lists(t, in, false, "east/0", "west/0", "west/1")
	_, _, err = drive.Resume(in, "east/0", &at)
	drive.Refused(t, err, `label "pii"`)
	drive.Equal(t, <-followed, []row{{1}, {2}, {3}, {4}})
}

func TestStoredStreamEndsWithItsBuild(t *testing.T) {
	var store memory.Store
	in, err := drive.Open(&store, connect.ReadRequest{URI: uri, Stream: true, Stored: true, Build: "second"})
	drive.OK(t, err)
	drive.Lists(t, in, true)
	req := connect.WriteRequest{URI: uri, Append: true, Stream: true, Build: "first"}
	drive.OK(t, drive.Write(&store, req, []int64{1}, []int64{2}))
	drive.Lists(t, in, true, "0", "1")
	var first, second []byte
	drive.Gives(t, in, "0", &first, false, 1)
	drive.Gives(t, in, "1", &second, false, 2)

	req.Build = "second"
	out, err := drive.Create(&store, req)
	drive.OK(t, err)
	drive.OK(t, drive.Commit(&store, out, connect.PrepareRequest{}, []int64{3}))
	drive.Gives(t, in, "0", &first, false, 3)
	drive.Gives(t, in, "1", &second, true) // it has no writer any more
	drive.OK(t, drive.Commit(&store, out, connect.PrepareRequest{Final: true}))
	drive.Gives(t, in, "0", &first, true)
	drive.OK(t, drive.Commit(&store, out, connect.PrepareRequest{Clear: true}, []int64{4, 5, 6}))
	_, _, err = drive.Resume(in, "0", &first)
	drive.Refused(t, err, "replaced")
}

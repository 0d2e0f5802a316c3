package connections

import (
	"context"
	"errors"
	"io"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
)

// isEnd takes only io.EOF itself. An error that wraps it is most likely a connection or a file that was cut short.
func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // as said

// NextSplit returns a reader's next split. There is none at the end, or if a stream has nothing now.
func NextSplit(ctx context.Context, reader connect.Reader, stream bool) (split connect.Split, ended bool, err error) {
	switch split, err = reader.Next(ctx); {
	case isEnd(err):
		return nil, true, nil
	case err != nil:
		return nil, false, err
	case split == nil && !stream:
		return nil, false, execute.Permanent(errors.New("its reader gave no split and no error, which only a stream's may; return io.EOF at the end"))
	}
	return split, false, nil
}

// ReadSplit makes b a split's next rows, which may be none, and reports whether they are its last.
func ReadSplit(ctx context.Context, split connect.Split, b *column.Batch) (last bool, err error) {
	b.Reset()
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	if err = split.Read(ctx, b); isEnd(err) {
		return true, nil
	}
	return false, err
}

// ReadPartition passes on all the rows of a partition that ends, in order. It reads them into b.
func ReadPartition(ctx context.Context, in connect.Input, partition string, b *column.Batch, emit func(*column.Batch) error) error {
	reader, err := in.Read(ctx, partition, nil)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		split, ended, err := NextSplit(ctx, reader, false)
		for last := ended; err == nil && !last; {
			if last, err = ReadSplit(ctx, split, b); err == nil && b.Len() > 0 {
				err = emit(b)
			}
		}
		if ended || err != nil {
			return err
		}
	}
}

package object

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
)

const (
	// mostRequests is how many a connector has running at once.
	mostRequests = 32
	mostAttempts = 6
	firstPause   = 50 * time.Millisecond
	// An attempt has a minute, and more for what it carries. A connection that has gone silent would otherwise hold a commit for ever.
	leastTime          = time.Minute
	leastBytesInSecond = 100 << 10
)

// client calls a store, with retries.
type client struct {
	store   Store
	running chan struct{}
}

// call makes attempts at something that concerns so many bytes of an object.
func (c *client) call(ctx context.Context, op, name string, bytes int64, attempt func(context.Context) error) error {
	limit := leastTime + time.Duration(bytes/leastBytesInSecond)*time.Second
	for tries := 1; ; tries++ {
		err := c.attempt(ctx, limit, attempt)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case tries == mostAttempts || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) || execute.IsPermanent(err):
			return &fs.PathError{Op: op, Path: name, Err: redact.As(err.Error(), err)}
		}
		pause := firstPause << (tries - 1)
		select {
		case <-ctx.Done():
		case <-time.After(pause/2 + rand.N(pause)):
		}
	}
}

func (c *client) attempt(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	select {
	case c.running <- struct{}{}:
		defer func() { <-c.running }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, stop := context.WithTimeout(ctx, limit)
	defer stop()
	return do(ctx)
}

// list yields the objects of a query, page by page, and then any error.
func (c *client) list(ctx context.Context, q Query) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		for more := true; more; more = q.Page != "" {
			var page []Info
			var next string
			err := c.call(ctx, "list", cmp.Or(q.Prefix, "."), 0, func(ctx context.Context) (err error) {
				page, next, err = c.store.List(ctx, q)
				return err
			})
			if err != nil {
				yield(Info{}, err)
				return
			}
			for _, info := range page {
				isFolder := strings.HasSuffix(info.Name, "/") || strings.HasSuffix(info.Name, "_$folder$") // as consoles and Hadoop mark one
				if info.Name > q.After && strings.HasPrefix(info.Name, q.Prefix) && !isFolder && !yield(info, nil) {
					return
				}
			}
			q.Page = next
		}
	}
}

// has reports whether there is an object of a name, or any under it.
func (c *client) has(ctx context.Context, name string) (bool, error) {
	for info, err := range c.list(ctx, Query{Prefix: name}) {
		if err != nil || info.Name == name || strings.HasPrefix(info.Name, name+"/") {
			return err == nil, err
		}
	}
	return false, nil
}

func (c *client) stat(ctx context.Context, name string) (info Info, err error) {
	err = c.call(ctx, "stat", name, 0, func(ctx context.Context) (err error) {
		info, err = c.store.Stat(ctx, name)
		return err
	})
	info.Name = name
	return info, err
}

// readAt fills p from one version of an object, and reports whether that is no longer there.
func (c *client) readAt(ctx context.Context, of Info, p []byte, offset int64) (changed bool, err error) {
	err = c.call(ctx, "read", of.Name, int64(len(p)), func(ctx context.Context) error {
		body, version, err := c.store.Get(ctx, of.Name, offset, int64(len(p)))
		if err != nil {
			return err
		}
		defer body.Close()
		if version != of.Version {
			return fs.ErrNotExist
		}
		if _, err := io.ReadFull(body, p); err != nil {
			return redact.Error(err)
		}
		return nil
	})
	return errors.Is(err, fs.ErrNotExist), err
}

func (c *client) readAll(ctx context.Context, name string) (data []byte, err error) {
	const guess = 8 << 20 // of its size, for the time that it may take
	err = c.call(ctx, "read", name, guess, func(ctx context.Context) error {
		body, _, err := c.store.Get(ctx, name, 0, -1)
		if err != nil {
			return err
		}
		defer body.Close()
		if data, err = io.ReadAll(body); err != nil {
			return redact.Error(err)
		}
		return nil
	})
	return data, err
}

func (c *client) put(ctx context.Context, name string, body io.ReaderAt, size int64, opts PutOptions) error {
	return c.call(ctx, "write", name, size, func(ctx context.Context) error {
		return c.store.Put(ctx, name, io.NewSectionReader(body, 0, size), opts)
	})
}

func (c *client) putBytes(ctx context.Context, name string, data []byte, opts PutOptions) error {
	return c.put(ctx, name, bytes.NewReader(data), int64(len(data)), opts)
}

func (c *client) copy(ctx context.Context, from Info, to string) error {
	return c.call(ctx, "write", to, from.Size, func(ctx context.Context) error { return c.store.Copy(ctx, from.Name, to) })
}

func (c *client) remove(ctx context.Context, name string) error {
	err := c.call(ctx, "remove", name, 0, func(ctx context.Context) error { return c.store.Delete(ctx, name) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

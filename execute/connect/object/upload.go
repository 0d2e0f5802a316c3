package object

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
)

// upload gathers an object in a temporary file, so that it takes no memory and can be sent again after a failure.
type upload struct {
	client *client
	name   string
	opts   PutOptions
	file   *os.File
	size   int64
	named  bool // the file could not be removed while it was open
}

func (c *client) upload(name string, opts PutOptions) (datafile.Upload, error) {
	file, err := os.CreateTemp("", "pipeplan-upload-")
	if err != nil {
		return nil, fmt.Errorf("making a temporary file for an object: %w", err)
	}
	named := os.Remove(file.Name()) != nil // With no name, no crash leaves its rows behind.
	return &upload{client: c, name: name, opts: opts, file: file, named: named}, nil
}

func (u *upload) Write(p []byte) (int, error) {
	n, err := u.file.Write(p)
	u.size += int64(n)
	return n, err
}

func (u *upload) Finish(ctx context.Context) error {
	return errors.Join(u.client.put(ctx, u.name, u.file, u.size, u.opts), u.Close())
}

func (u *upload) Close() error {
	err := u.file.Close()
	if u.named {
		err = errors.Join(err, os.Remove(u.file.Name()))
	}
	return err
}

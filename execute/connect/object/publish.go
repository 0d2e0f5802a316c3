package object

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// committed returns the ID of the commit that an object is of, or "".
func (c *client) committed(ctx context.Context, name string) (string, error) {
	info, err := c.stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	h, _ := headerOf(info) // One that is damaged is replaced like any other.
	return h.ID, err
}

// publish carries out a commit, unless that has been done: then its history is there, and its staged rows are not.
func (c *client) publish(ctx context.Context, encoded connect.Token) error {
	var t token
	err := tokenFormat().Decode(encoded, &t)
	if name, _ := dataset.Clean(t.Name); err == nil && (name == "" || name != t.Name || !disk.IsID(t.ID)) {
		err = disk.ErrDamaged
	}
	if err != nil {
		return fmt.Errorf("the token of a staged object %w", err)
	}
	staged, err := c.stat(ctx, sideName(t.Name, stagedSide, t.ID))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = c.stat(ctx, sideName(t.Name, historySide, t.ID))
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the rows staged for %q, in %s, were lost before they were committed", t.Name, staged.Name)
		}
		return err
	} else if err != nil {
		return err
	}
	present, err := c.committed(ctx, t.Name)
	if err == nil && present != t.ID {
		err = c.place(ctx, t, staged)
	}
	if err != nil {
		return err
	}
	return c.remove(ctx, staged.Name)
}

func (c *client) place(ctx context.Context, t token, staged Info) error {
	record, err := historyFormat().Encode(t.History)
	if err != nil {
		return err
	}
	if err := c.putBytes(ctx, sideName(t.Name, historySide, t.ID), record, PutOptions{}); err != nil {
		return err
	}
	return c.copy(ctx, staged, t.Name)
}

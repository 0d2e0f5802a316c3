package object

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// header is the Metadata of an object that is an output. It comes and goes with the bytes, and a copy has it too.
type header struct {
	// ID is that of its commit, and names the record of its history.
	ID    string         `json:"id"`
	Label markings.Label `json:"label,omitzero"`
}

const mostMetadata = 1500

func headerFormat() disk.Format  { return disk.Format{Kind: "object-label", Version: 1} }
func historyFormat() disk.Format { return disk.Format{Kind: "object-history", Version: 1} }

func (h header) encode() (string, error) {
	record, err := headerFormat().Encode(h)
	text := base64.StdEncoding.EncodeToString(record)
	if err == nil && len(text) > mostMetadata {
		err = errors.New("its label is too long for an object's metadata: write a Delta table")
	}
	return text, err
}

// headerOf returns the zero header for an object that no output wrote.
func headerOf(info Info) (h header, err error) {
	if info.Metadata == "" {
		return h, nil
	}
	record, _ := base64.StdEncoding.DecodeString(info.Metadata) // Its checksum will tell.
	if err = headerFormat().Decode(record, &h); err == nil && !disk.IsID(h.ID) {
		err = disk.ErrDamaged
	}
	if err != nil {
		return header{}, fmt.Errorf("the stored label of %q, in its metadata, %w: build it again", info.Name, err)
	}
	return h, nil
}

// sidePrefix is how the names of an output's side objects begin. Readers pass over them, as other programs do.
func sidePrefix(name string) string {
	return within(path.Dir(name)) + dataset.SidePrefix + path.Base(name) + "."
}

// The kinds of side object, of which each commit has one.
const (
	historySide = "history-"
	stagedSide  = "staged-"
)

func sideName(name, kind, id string) string { return sidePrefix(name) + kind + id }

// history returns that of an object with a header. One that has been copied without its record is unrecorded.
func (c *client) history(ctx context.Context, name string, of header) (connect.History, error) {
	h := connect.History{Unrecorded: true, Label: of.Label}
	if of.ID == "" {
		return h, nil
	}
	side := sideName(name, historySide, of.ID)
	record, err := c.readAll(ctx, side)
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	} else if err != nil {
		return h, err
	}
	h = connect.History{}
	if err := historyFormat().Decode(record, &h); err != nil {
		return h, fmt.Errorf("the history of %q, in %s, %w: build it again", name, side, err)
	}
	h.Label = of.Label
	return h, nil
}

// Package object reads and writes CSV, JSON Lines, Parquet and Delta tables in an object store. Package s3 has
// one for Amazon S3 and its like. For another cloud, implement [Store].
//
// Register a [Connector] with the runner under a name such as "s3://lake". The URI "s3://lake/orders/*.csv" then
// means what the path would in a folder. An output is one object, or a Delta table.
//
// docs/object-stores.md is the manual.
package object

import (
	"context"
	"io"
	"time"
)

// Store holds objects under names, which are slash paths with no empty segment, "." or "..". What it has been
// told to write must show at once in all that it reads and lists. It is used by many goroutines at once.
//
// A call that fails is made again a few times, unless its error is [io/fs.ErrNotExist] or [io/fs.ErrExist], or is marked
// by execute.Permanent. Errors are shown to a pipeline's author, so their text must hold no address and no secret.
type Store interface {
	// List returns a page of objects, in any order and without their Metadata. Next is "" if that is the last page.
	List(ctx context.Context, q Query) (page []Info, next string, err error)
	// Stat describes an object, or fails with ErrNotExist.
	Stat(ctx context.Context, name string) (Info, error)
	// Get returns length bytes of an object from an offset on, or all of it if length is negative, and the Version that
	// they are of. It fails with ErrNotExist if the object is not there, or ends before the offset.
	Get(ctx context.Context, name string, offset, length int64) (body io.ReadCloser, version string, err error)
	// Put makes an object appear whole, in place of any of that name.
	Put(ctx context.Context, name string, body *io.SectionReader, opts PutOptions) error
	// Copy is a Put of another object's bytes and Metadata.
	Copy(ctx context.Context, from, to string) error
	// Delete removes an object. If there is none it may succeed, or fail with ErrNotExist.
	Delete(ctx context.Context, name string) error
}

// Query says which objects to list.
type Query struct {
	// Prefix is how their names begin. It may end within a segment.
	Prefix string
	// After, unless empty, lets the store leave out the names that are not greater. That keeps a long Delta log quick.
	After string
	// Page is "" for the first, and otherwise what the one before gave as next.
	Page string
}

// Info describes an object.
type Info struct {
	Name     string
	Size     int64
	Modified time.Time
	// Version changes whenever its bytes do, as an ETag or a generation does.
	Version string
	// Metadata is what it was put with.
	Metadata string
}

// PutOptions are those of one object.
type PutOptions struct {
	// IfAbsent makes Put fail with ErrExist if there is an object of that name. Of several
	// such calls at once, from any machines, at most one may succeed: Delta tables rest on that.
	IfAbsent bool
	// Metadata is at most 1,500 bytes of printable ASCII, kept with the object.
	Metadata string
}

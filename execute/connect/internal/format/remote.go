package format

import "io"

// Remote is the data of a [File] that is far away, so that each read takes long however small it is.
type Remote interface {
	// Span returns a reader of some bytes that will be read in order, perhaps with gaps. It fetches them before
	// they are asked for, and holds up to about so many at once. One goroutine at a time may use it.
	Span(offset, length int64, held int) Span
	// Interrupt makes all reads fail, both those that are waiting and later ones.
	Interrupt()
}

// Span is a run of a file's bytes, at their offsets in the file.
type Span interface {
	io.ReaderAt
	// Release frees what it holds. Closing the file does too.
	Release()
}

// Span is [Remote.Span], or for a file that is near, just its data.
func (f File) Span(offset, length int64, held int) Span {
	if remote, ok := f.Data.(Remote); ok {
		return remote.Span(offset, length, held)
	}
	return near{f.Data}
}

type near struct{ io.ReaderAt }

func (near) Release() {}

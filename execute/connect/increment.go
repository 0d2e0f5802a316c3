package connect

import "context"

// Incrementer is a [Source] that can give just the data that it has gained, so that an input may be incremental.
type Incrementer interface {
	// Since compares the data with the Cursor of an earlier [Increment]. With a nil cursor, all of it is new. The cursor may have been made
	// for another URI, whose data then counts as removed. The request has no Columns and no callbacks.
	Since(ctx context.Context, req ReadRequest, cursor []byte) (Increment, error)
}

// Increment is how some data differs from what a cursor stands for.
type Increment struct {
	// Source gives the new rows, and is nil if there are none. It is opened with requests
	// for the same URI, perhaps several times, and must give the same rows each time. It may be an [Estimator].
	Source Source
	// Cursor stands for what the earlier one did, even if that has been removed, and for the new rows. It is
	// stored with the job's outputs, so later versions of the source must understand it.
	Cursor []byte
	// Changed and Removed name the files, or the like, that the earlier cursor stands for and that are no longer what they were. If any
	// has changed, Source and Cursor are not used. The names are shown to people, and must not quote data.
	Changed, Removed []string
}

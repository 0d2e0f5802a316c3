package flink

import (
	"fmt"
	"math"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
)

// finished is the watermark of a source after its last row.
const finished = math.MaxInt64

// feed sends one source to Flink, as files of rows and watermarks. The driver of sources decides which
// rows are late and what the watermark is, since Flink's own rules depend on speed and on the order of files.
type feed struct {
	*source.Source
	handover
	clock sqlgen.Clock

	frames []byte // not yet sent
	told   int64  // the watermark that was last sent
}

// add encodes some rows, each with its rowtime if it has one.
func (f *feed) add(b *vec.Batch) error {
	at := b.Schema.Index(f.Time.Column)
	for n := range b.Rows() {
		row := b.Row(n)
		f.frames = appendRow(f.frames, b, row)
		if at < 0 {
			continue
		}
		if b.Cols[at].IsNull(row) {
			return execute.Permanent(fmt.Errorf("a row has no time: its %q is NULL", f.Time.Column))
		}
		f.frames = appendWord(f.frames, 1, f.clock.Rowtime(b.Cols[at].Ints[row]))
	}
	return nil
}

func (f *feed) watermark() int64 {
	if f.Ended && f.Timed() {
		return finished
	}
	return f.Watermark
}

// send adds a file of the rows that have been added and then the watermark, if either is new.
func (f *feed) send() error {
	watermark := f.watermark()
	if len(f.frames) == 0 && watermark == f.told {
		return nil
	}
	frames := f.frames
	switch watermark {
	case source.NoWatermark:
	case finished:
		frames = appendWord(frames, watermarkFrame, finished)
	default:
		frames = appendWord(frames, watermarkFrame, f.clock.Watermark(watermark))
	}
	f.frames, f.told = frames[:0], watermark
	return f.put(frames)
}

package spill_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m) }

// fakeFile is on a disk that has room for so many bytes.
type fakeFile struct {
	data   []byte
	room   int
	closed bool
}

func (f *fakeFile) ReadAt(p []byte, at int64) (int, error) { return copy(p, f.data[at:]), nil }

func (f *fakeFile) WriteAt(p []byte, at int64) (int, error) {
	if int(at)+len(p) > f.room {
		return 0, syscall.ENOSPC
	}
	f.data = append(f.data[:at], p...)
	return len(p), nil
}

func (f *fakeFile) Close() error {
	f.closed = true
	return nil
}

func diskOf(f *fakeFile) *spill.Disk {
	return &spill.Disk{Create: func() (spill.Scratch, error) { return f, nil }}
}

func TestARunGivesBackItsRowsInOrder(outer *testing.T) {
	schema := vectest.Schema(outer, "i int64, f float64, s string")
	ints := rapid.OneOf(rapid.Int64(), rapid.Int64Range(-300, 300), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64}))
	row := rapid.Custom(func(t *rapid.T) vectest.Row {
		row := vectest.Row{{Int: ints.Draw(t, "i")}, {Float: rapid.Float64().Draw(t, "f")}, {Text: rapid.String().Draw(t, "s")}}
		if null := rapid.IntRange(0, 9).Draw(t, "null"); null < len(row) {
			row[null] = value.Scalar{Null: true}
		}
		return row
	})
	rapid.Check(outer, func(t *rapid.T) {
		size := spill.Blocks{Rows: rapid.IntRange(1, 20).Draw(t, "rows"), Bytes: rapid.IntRange(1, 1000).Draw(t, "bytes")}
		run := diskOf(&fakeFile{room: math.MaxInt}).NewFile().NewRun(schema, size)
		batches := rapid.SliceOf(rapid.SliceOfN(row, 1, 30)).Draw(t, "batches")
		var err error
		for _, rows := range batches {
			b := vec.NewBatch(schema)
			for _, row := range rows {
				for c, v := range row {
					b.Cols[c].AppendScalar(v)
				}
			}
			b.N = len(rows)
			err = errors.Join(err, run.Append(b))
		}
		if err = errors.Join(err, run.Flush()); err != nil {
			t.Fatal(err)
		}
		var got []vectest.Row
		for reader := run.Read(); ; {
			b, err := reader.Next()
			if b == nil && err == nil {
				break
			}
			if err != nil || b.N == 0 || b.N > size.Rows {
				t.Fatalf("got the block %v: %v", b, err)
			}
			got = append(got, vectest.Read(outer, b)...)
		}
		if diff := cmp.Diff(slices.Concat(batches...), got, cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}

func written(t *testing.T, d *spill.Disk) (*spill.File, *spill.Run, error) {
	schema, file := vectest.Schema(t, "s string"), d.NewFile()
	b, run := vec.NewBatch(schema), file.NewRun(schema, spill.Blocks{Rows: 1, Bytes: 1})
	b.Cols[0].AppendText([]byte(strings.Repeat("x", 100)))
	b.N = 1
	return file, run, run.Append(b)
}

func TestAFullDiskIsAnErrorThatMayPass(t *testing.T) {
	file := &fakeFile{room: 50}
	d := diskOf(file)
	_, _, err := written(t, d)
	if !errors.Is(err, syscall.ENOSPC) || execute.IsPermanent(err) || !strings.Contains(err.Error(), "make room there") {
		t.Errorf("got %v", err)
	}
	if err := d.Close(); err != nil || !file.closed {
		t.Errorf("the file is left open: %v", err)
	}
}

func TestTheLimitIsOnWhatIsHeldAtOnce(t *testing.T) {
	d := diskOf(&fakeFile{room: math.MaxInt})
	d.Limit = 200
	first, _, err := written(t, d)
	if err = errors.Join(err, first.Close()); err != nil {
		t.Fatal(err)
	}
	if _, _, err = written(t, d); err != nil || d.Written() <= d.Limit {
		t.Fatalf("after %d bytes in all: %v", d.Written(), err)
	}
	if _, _, err = written(t, d); !execute.IsPermanent(err) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestADamagedBlockGivesNoRow(t *testing.T) {
	file := &fakeFile{room: math.MaxInt}
	_, run, err := written(t, diskOf(file))
	if err != nil {
		t.Fatal(err)
	}
	for i := range file.data {
		file.data[i] ^= 1
		if b, err := run.Read().Next(); b != nil || !errors.Is(err, vec.ErrDamaged) {
			t.Fatalf("with byte %d changed: %v", i, err)
		}
		file.data[i] ^= 1
	}
}

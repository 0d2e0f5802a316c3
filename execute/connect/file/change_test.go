package file_test

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
)

func TestAFileThatChangesUnderItsReaderFails(t *testing.T) {
	const count = 400_000 // It takes several splits.
	values := make(rows, count)
	for i := range values {
		values[i] = int64(i) * 1_000_003
	}
	changes := map[string]func(name string, size int64) error{
		"cut": func(name string, size int64) error { return os.Truncate(name, size-size/4) },
		"written over": func(name string, size int64) error {
			f, err := os.OpenFile(name, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			_, err = f.WriteAt([]byte("77"), size-size/4)
			return errors.Join(err, f.Close())
		},
	}
	for _, name := range []string{"x.csv", "x.jsonl", "x.csv.gz", "x.parquet"} {
		r := newRoot(t)
		r.write(writing{URI: name}, values)
		whole, err := os.ReadFile(r.path(name))
		harness.OK(t, err)
		for how, change := range changes {
			for _, stream := range []bool{false, true} {
				t.Run(fmt.Sprint(name, " ", how, " ", stream), func(t *testing.T) {
					harness.OK(t, os.WriteFile(r.path(name), whole, 0o666))
					harness.OK(t, os.Chtimes(r.path(name), time.Time{}, time.Now().Add(-time.Hour)))
					in, err := harness.Open(r, reading{URI: name, Stream: stream})
					harness.OK(t, err)
					defer in.Close()
					reader, err := in.Read(t.Context(), name, nil)
					harness.OK(t, err)
					defer reader.Close()

					harness.OK(t, change(r.path(name), int64(len(whole))))
					got, _, err := harness.Drain(reader)
					harness.Refused(t, err, name, "changed")
					harness.Equal(t, execute.IsPermanent(err), stream)
					harness.Equal(t, slices.Equal(got, values[:len(got)]), true)
				})
			}
		}
	}
}

func TestAFileThatIsReplacedIsReadAsItWas(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be replaced")
	}
	r := newRoot(t)
	r.write(writing{URI: "x.parquet"}, rows{1})
	in, err := harness.Open(r, reading{URI: "x.parquet"})
	harness.OK(t, err)
	defer in.Close()
	reader, err := in.Read(t.Context(), "x.parquet", nil)
	harness.OK(t, err)
	defer reader.Close()
	r.write(writing{URI: "x.parquet"}, rows{2})
	got, _, err := harness.Drain(reader)
	harness.OK(t, err)
	harness.Equal(t, got, rows{1})
}

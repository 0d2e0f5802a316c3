package disk_test

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

func TestRecordNoticesAnyChange(t *testing.T) {
	format := disk.Format{Kind: "test", Version: 1}
	record, err := format.Encode([]string{"pii"})
	if want := "pipeplan test 1 [\"pii\"] 01c89fb1\n"; err != nil || string(record) != want {
		t.Fatalf("got %q, %v; want %q", record, err, want)
	}
	var body []string
	if err := format.Decode(record, &body); err != nil || !slices.Equal(body, []string{"pii"}) {
		t.Fatalf("got %q, %v", body, err)
	}
	for i := range record {
		flipped := slices.Clone(record)
		flipped[i] ^= 2
		for _, bad := range [][]byte{record[:i], flipped} {
			if err := format.Decode(bad, &body); !errors.Is(err, disk.ErrDamaged) {
				t.Errorf("%q gave %v", bad, err)
			}
		}
	}
	if err := (disk.Format{Kind: "other", Version: 1}).Decode(record, &body); !errors.Is(err, disk.ErrDamaged) {
		t.Errorf("another kind gave %v", err)
	}
}

func TestLockExcludesGoroutines(t *testing.T) {
	dir, err := disk.Root{Path: t.TempDir()}.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	var holders atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 200 {
				lock, err := dir.Lock(t.Context(), "lock")
				if err != nil {
					t.Error(err)
					return
				}
				n := holders.Add(1)
				if held, err := dir.Held("lock"); n != 1 || !held {
					t.Errorf("%d holders; Held gives %v, %v", n, held, err)
				}
				holders.Add(-1)
				lock.Release()
			}
		})
	}
	group.Wait()
	if names, err := dir.List("."); len(names) > 0 || err != nil {
		t.Errorf("left behind: %q, %v", names, err)
	}
}

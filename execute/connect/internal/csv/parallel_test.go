package csv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// Splits share pooled memory, and are read while the next is being cut.
func TestSplitsAreReadAtOnce(t *testing.T) {
	const n = 20_000
	var file strings.Builder
	file.WriteString("k,v\n")
	for i := range n {
		fmt.Fprintf(&file, "\"\"\"\n%d\",%[1]d\n", i)
	}
	req := texttest.WithChunks(texttest.Request(texttest.Schema(kv), nil), 1000)
	r, err := Format{}.Read(texttest.File(file.String()), req, nil)
	if err != nil {
		t.Fatal(err)
	}
	ctx, splits := context.Background(), make(chan connect.Split)
	var seen [n]atomic.Int32
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			b := column.NewBatch(req.Columns)
			for split := range splits {
				for b.Reset(); split.Read(ctx, b) == nil; b.Reset() {
					cols := (*vec.Sealed)(b).Open().Cols
					for row, v := range cols[1].Ints {
						if string(cols[0].Text(row)) == fmt.Sprintf("\"\n%d", v) {
							seen[v].Add(1)
						}
					}
				}
			}
		})
	}
	split, err := r.Next(ctx)
	for ; err == nil; split, err = r.Next(ctx) {
		splits <- split
	}
	close(splits)
	wg.Wait()
	if !errors.Is(err, io.EOF) || r.Close() != nil {
		t.Fatal(err)
	}
	for i := range seen {
		if got := seen[i].Load(); got != 1 {
			t.Fatalf("row %d came whole %d times", i, got)
		}
	}
}

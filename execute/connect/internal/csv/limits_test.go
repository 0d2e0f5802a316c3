package csv

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
)

func TestLimits(t *testing.T) {
	long := strings.Repeat("x", textfile.MaxCell)
	for _, c := range []struct{ name, file, fails string }{
		{"the longest cell", "k,v\n" + long + ",1\n", ""},
		{"cell", "k,v\n" + long + "x,1\n", `line 2, column "k": the cell is longer than the limit of 16 MiB`},
		{"row", "k,v\na,1\n\"" + long + "\n" + long + "x,1\nb,2\n", "line 3: the row is longer than the limit of 32 MiB"},
		{"header", long, "no header ends within the limit of 1 MiB"},
		{"columns", "k,v" + strings.Repeat(",", textfile.MaxColumns) + "\n", "more columns than the limit of 32768"},
	} {
		t.Run(c.name, func(t *testing.T) {
			req := texttest.Request(texttest.Schema(kv), nil)
			req.Columns = nil
			got := texttest.Read(Format{}, texttest.File(c.file), req, texttest.Plan{})
			if len(got.Aside) > 0 {
				got.Err = got.Aside[0].Error()
			}
			if !strings.Contains(got.Err, c.fails) || (c.fails == "") != (len(got.Rows) == 1) {
				t.Errorf("got %d rows and the error %q, want %q", len(got.Rows), got.Err, c.fails)
			}
		})
	}
}

func TestFirstBadRowFails(t *testing.T) {
	tooMany := errors.New("too many bad rows")
	want := &connect.RowError{Place: "src, line 2", Column: "v", Cause: "not an int64", Value: `x"`, Row: `a,"x"""`}
	for _, reject := range []func(*connect.RowError) error{nil, func(e *connect.RowError) error { return errors.Join(tooMany, e) }} {
		req := texttest.Request(texttest.Schema(kv), nil)
		req.Reject = reject
		r, err := Format{}.Read(texttest.File("k,v\na,\"x\"\"\"\nb\n"), req, nil)
		if err != nil {
			t.Fatal(err)
		}
		split, err := r.Next(context.Background())
		if err != nil {
			t.Fatal(err)
		}
		b := column.NewBatch(req.Columns)
		var got *connect.RowError
		if err = split.Read(context.Background(), b); !errors.As(err, &got) || errors.Is(err, tooMany) != (reject != nil) || b.Len() > 0 {
			t.Fatalf("got %d rows and %v", b.Len(), err)
		}
		got.Fix = ""
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadPositions(t *testing.T) {
	for _, position := range []string{"", "x", `{"offset":1,"line":2}`, `{"offset":99,"line":2}`} {
		if _, err := (Format{}).Read(texttest.File("k,v\na,1\n"), texttest.Request(texttest.Schema(kv), nil), []byte(position)); err == nil {
			t.Errorf("resumed at %q", position)
		}
	}
}

func TestUnwantedColumnIsCheckedOnlyWhereRowsAreSetAside(t *testing.T) {
	for want, reject := range map[int]func(*connect.RowError) error{6: nil, 5: func(*connect.RowError) error { return nil }} {
		req := texttest.Request(texttest.Schema(kv), nil)
		req.Columns, req.Reject = req.Schema[:1], reject
		r, err := Format{}.Read(texttest.File("k,v\na,x\n"+strings.Repeat("b,2\n", 5)), req, nil)
		if err != nil {
			t.Fatal(err)
		}
		split, err := r.Next(t.Context())
		b := column.NewBatch(req.Columns)
		if err == nil {
			err = split.Read(t.Context(), b)
		}
		if err = errors.Join(err, r.Close()); err != nil || b.Len() != want {
			t.Errorf("got %d rows and the error %v, want %d rows", b.Len(), err, want)
		}
	}
}

package main

import (
	"bytes"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAPlanIsPrintedAsEncodingJSONWould(t *testing.T) {
	for _, name := range []string{"shop", "clicks", "odd-names"} {
		var got, want bytes.Buffer
		c := &call{out: &got}
		p, err := c.compile(t.Context(), "../../plan/testdata/"+name+".json")
		if err != nil {
			t.Fatal(err)
		}
		p.Name = `"jobs":[ \`
		if err := c.printPlan(p); err != nil {
			t.Fatal(err)
		}
		c.out = &want
		if err := c.printJSON(p); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.String(), got.String()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

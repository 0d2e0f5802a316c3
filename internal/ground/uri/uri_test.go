package uri

import (
	"path"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m) }

func TestOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"out/x.csv", "./out//x.csv", true},
		{"sales[1].csv", `sales\[1].csv`, true},
		{"sales[1].csv", "sales???.csv", true},
		{"sales[1].csv", "sales12.csv", false},
		{"out/x.csv", "OUT/X.csv", true},
		{"out/x.csv", "out/y.csv", false},
		{"out/", "out/x.csv", true},
		{"out", "out/deep/x.csv", true},
		{".", "out/x.csv", true},
		{"out/*.csv", "out/x.csv", true},
		{"out/*.csv", "out/x.parquet", false},
		{"*.csv", "out/x.csv", false},
		{"*/x.csv", "out/", true},
		{"a*.csv", "*b.csv", true},
		{"a*.csv", "b*.csv", false},
		{"p[0-3].csv", "p2.csv", true},
		{"kafka://main/a", "kafka://main/a", true},
		{"kafka://main/a", "kafka://main/ab", false},
		{"s3://lake/a/", "s3://lake/a/*.csv", true},
		{"s3://lake/*/x.csv", "s3://lake/a/x.csv", true},
		{"s3://lake/a/", "s3://other/a/x.csv", false},
		{"s3://lake/a/", "s3://lake/A/", false},
		{"s3://lake/a/", "lake/a/", false},
		{"memory://a*", "memory://ab", false},
		{"memory://a", "a", false},
		{"*", "memory://a", false},
	} {
		if Overlap(c.a, c.b) != c.want || Overlap(c.b, c.a) != c.want {
			t.Errorf("Overlap(%q, %q) is not %v both ways", c.a, c.b, c.want)
		}
	}
}

func meet(a, b string) bool { return newGlob(a).meets(newGlob(b), nil) }

func TestMeetAgreesWithMatch(t *testing.T) {
	pattern := rapid.StringMatching(`[ab*?]{1,5}`)
	rapid.Check(t, func(t *rapid.T) {
		p, q, name := pattern.Draw(t, "p"), pattern.Draw(t, "q"), rapid.StringMatching(`[ab]{1,5}`).Draw(t, "name")
		inP, _ := path.Match(p, name)
		inQ, _ := path.Match(q, name)
		if meet(p, name) != inP || meet(name, p) != inP {
			t.Errorf("meet(%q, %q) is not %v", p, name, inP)
		}
		if meet(p, q) != align(tokens(p), tokens(q), nil) {
			t.Errorf("the short way is wrong for %q and %q", p, q)
		}
		if inP && inQ && !meet(p, q) {
			t.Errorf("%q and %q both match %q, but do not meet", p, q, name)
		}
	})
}

func TestRedact(t *testing.T) {
	for message, want := range map[string]string{
		`t/ssn=1/city=New York/a.csv, line 2: no`: `t/ssn=…/city=…/a.csv, line 2: no`,
		`input "a": ssn=1/a.csv and ssn=2/b.csv`:  `input "a": ssn=…/a.csv and ssn=…/b.csv`,
		`mkdir t/ssn=1: denied, as is "t/ssn=2"`:  `mkdir t/ssn=…: denied, as is "t/ssn=…"`,
		"the check `a = b / 2` is not true":       "the check `a = b / 2` is not true",
	} {
		if got := Redact(message); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

package expr

import (
	resyntax "regexp/syntax"
	"testing"
)

func TestAPatternIsMeasuredAtAboutItsCompiledSize(t *testing.T) {
	for _, pattern := range []string{`[a-z]{1000}`, `(ab|c*){5,90}`, `((a+b?){10}x){30,}`, `^(?:foo|ba[rz]){0,200}$`} {
		re, err := resyntax.Parse(pattern, resyntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		program, err := resyntax.Compile(re.Simplify())
		if err != nil {
			t.Fatal(err)
		}
		want := len(program.Inst) - 2 // Each program has one to fail and one to match.
		got, _, err := measure(pattern, nil)
		if err != nil || got < want || got > 2*want {
			t.Errorf("%s is measured at %d and has %d instructions, %v", pattern, got, want, err)
		}
	}
}

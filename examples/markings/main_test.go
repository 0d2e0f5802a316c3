package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestInheritanceAndRemoval(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`As declared:\n  catalogue is unmarked.*\n  contacts is pii.*\n  countries is pii; open to all: false\n`,
		`~ output catalogue\n.*catalogue -> nightly\n.*readers now need pii`,
		`customers declares it\s+-> catalogue \(shared job "nightly"\)`,
		`With a group removal:\n  catalogue is unmarked; open to all: true\n  contacts is pii.*\n  countries is pii`,
		`With only the email labelled:\n  catalogue is unmarked.*\n  contacts is pii.*\n  countries is unmarked; open to all: true\n`,
		`customers declares it on the column "email"\s+-> contacts \(data flow\)`,
		`copy_catalogue.*succeeded`,
		`copy_contacts.*failed.*\n.*pii`,
	} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("nothing matches %s in:\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), "ada@") {
		t.Errorf("marked data was printed:\n%s", &out)
	}
}

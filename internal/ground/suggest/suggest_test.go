package suggest_test

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

func TestFix(t *testing.T) {
	for _, c := range []struct{ name, known, want string }{
		{"amuont", "count amount", `did you mean "amount"?`},
		{"AMOUNT", "amounts amount", `did you mean "amount"?`},
		{"grösse", "größe", `did you mean "größe"?`},
		{"cat", "hat bat", `did you mean "bat"?`},
		{"nope", "zone", `the columns are "zone"`},
		{"price", "id day", `the columns are "id" "day"`},
		{"price", "", "there are no columns"},
		{"price", "a b c d e f g h i j k l m", `use one of the columns, such as "a" "b" "c" "d" "e" "f" "g" "h" "i" "j" "k" "l"`},
	} {
		if got := suggest.Fix(c.name, "columns", strings.Fields(c.known)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

package phrase_test

import (
	"math"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

func TestPhrases(t *testing.T) {
	letters := strings.Fields("a b c d e")
	for _, c := range [][2]string{
		{phrase.Count(1, "job"), "1 job"},
		{phrase.Count(0, "job"), "0 jobs"},
		{phrase.Count(1234567, "row"), "1,234,567 rows"},
		{phrase.Number(-123456), "-123,456"},
		{phrase.Bytes(1023), "1023 B"},
		{phrase.Bytes(3 << 29), "1.5 GiB"},
		{phrase.Bytes(math.MaxInt64), "8192 PiB"},
		{phrase.Names(nil), ""},
		{phrase.Names(letters[:3]), `"a", "b" and "c"`},
		{phrase.List(letters, 4), "a, b, c, d and e"},
		{phrase.List(letters, 2), "a, b and 3 more"},
		{phrase.Printable(`größe 'x' \`), `größe 'x' \`},
		{phrase.Printable("a\n\x1b[2J\u202e\u009b\xff"), `a\n\x1b[2J\u202e\u009b\ufffd`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

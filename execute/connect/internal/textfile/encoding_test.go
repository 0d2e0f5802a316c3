package textfile

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/transform"
)

// Stored positions are offsets in decoded text, so the number of invalid bytes matters too.
func TestDecoding(t *testing.T) {
	var (
		little  = Encoding{name: "utf-16le"}
		big     = Encoding{name: "utf-16be"}
		western = Encoding{name: "windows-1252"}
		guess   = Encoding{guess: true}
	)
	for _, c := range []struct {
		name             string
		encoding         Encoding
		head, data, want string // head is what a guess is made from
	}{
		{name: "real U+FFFD", encoding: little, data: "\xfd\xffa\x00", want: "\ufffda"},
		{name: "real U+FFFD, big-endian", encoding: big, data: "\xff\xfd\x00a", want: "\ufffda"},
		{name: "pair", encoding: little, data: "\x3d\xd8\x00\xde", want: "😀"},
		{name: "pair, big-endian", encoding: big, data: "\xd8\x3d\xde\x00", want: "😀"},
		{name: "first half", encoding: little, data: "\x3d\xd8\n\x00", want: "\xff\n"},
		{name: "first half and a pair", encoding: little, data: "\x3d\xd8\x3d\xd8\x00\xde", want: "\xff😀"},
		{name: "two second halves", encoding: big, data: "\xde\x00\xde\x00", want: "\xff\xff"},
		{name: "odd final byte", encoding: little, data: "a\x00b", want: "a\xff"},
		{name: "half and an odd byte", encoding: little, data: "\x3d\xd8b", want: "\xff\xff"},
		{name: "later marks are text", encoding: little, data: "\xff\xfe\xfe\xffa\x00", want: "\ufeff\ufffea"},
		{name: "undefined byte", encoding: western, data: "\x80\x81\xe9", want: "€\xffé"},
		{name: "UTF-8 in named Windows-1252", encoding: western, data: "é", want: "Ã©"},
		{name: "UTF-8 in guessed Windows-1252", encoding: guess, head: "\xe9", data: "é\x81\xe9", want: "\xff©\xffé"},
		{name: "long UTF-8 in guessed Windows-1252", encoding: guess, head: "\xe9", data: "😀", want: "\xffŸ˜€"},
		{name: "cut Shift JIS", encoding: Encoding{name: "shift_jis"}, data: "\x93\xfa\x93", want: "日\xff"},
	} {
		// Each case falls on both sides of the end of x/text's buffers.
		for _, spaces := range []int{0, 1, 2045, 2046, 2047, 2048, 4092, 4093, 4094, 4095, 4096} {
			space := " "
			switch c.encoding {
			case little:
				space = " \x00"
			case big:
				space = "\x00 "
			}
			data, want := strings.Repeat(space, spaces)+c.data, strings.Repeat(" ", spaces)+c.want
			for _, r := range []io.Reader{strings.NewReader(data), iotest.OneByteReader(strings.NewReader(data))} {
				name, _, errName := c.encoding.choose([]byte(c.head), true)
				decoder, err := c.encoding.decoder(name)
				err = errors.Join(errName, err)
				if err != nil {
					t.Fatal(err)
				}
				if got, err := io.ReadAll(transform.NewReader(r, decoder)); err != nil || string(got) != want {
					t.Errorf("%s after %d spaces: got %q and %v, want %q", c.name, spaces, strings.TrimLeft(string(got), " "), err, c.want)
				}
			}
		}
	}
}

func TestGuessEncoding(t *testing.T) {
	for head, want := range map[string]string{
		"":                   "utf-8",
		"Zoë":                "utf-8",
		"k\x00,\x00":         "utf-16le",
		"\x00k\x00,":         "utf-16be",
		"Zo\xeb":             "windows-1252",
		"\xe9\xe9\xe9 \xe9":  "windows-1252",
		"\xe9\xe9\xe9\xe9":   "utf-8",
		"Zo\xeb and Zoë":     "utf-8",
		"Zo\xeb and \x81 is": "utf-8",
	} {
		if got := guessEncoding([]byte(head), true); got != want {
			t.Errorf("%q: got %s, want %s", head, got, want)
		}
	}
	if got := guessEncoding([]byte("Zoë 日本"), false); got != "utf-8" {
		t.Errorf("a head that is cut within a character: got %s", got)
	}
}

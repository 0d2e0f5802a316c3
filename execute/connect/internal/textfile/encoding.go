package textfile

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// Encoding says how to find a file's encoding. A byte-order mark comes before
// all else. The zero Encoding is UTF-8.
type Encoding struct {
	name  string // as the WHATWG spells it
	guess bool
}

// What to say of text that is not valid UTF-8 once decoded.
const (
	EncodingCause = "bytes that are not text in the file's encoding"
	EncodingFix   = `set the option encoding, such as "windows-1252"`
)

// Encoding takes the option of that name.
func (o *Options) Encoding(guess bool) Encoding {
	label, ok := o.Text("encoding")
	if !ok {
		return Encoding{guess: guess}
	}
	var name string
	enc, err := htmlindex.Get(label)
	if err == nil {
		name, err = htmlindex.Name(enc)
	}
	if err != nil || name == "replacement" {
		o.Refuse("encoding", `an encoding's name, such as "utf-8", "utf-16le", "windows-1252" or "shift_jis"`)
	}
	return Encoding{name: name}
}

type decoder func(io.Reader) io.Reader

func decodeWith(t transform.Transformer) decoder {
	return func(r io.Reader) io.Reader { return transform.NewReader(r, t) }
}

// choose returns the decoder, which is nil for UTF-8, and the length of the byte-order mark.
func (e Encoding) choose(head []byte, whole bool) (d decoder, mark int, err error) {
	name := e.name
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return nil, 0, errors.New("UTF-32 is not read: save the file as UTF-8")
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		name, mark = "utf-8", 3
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		name, mark = "utf-16le", 2
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		name, mark = "utf-16be", 2
	case e.guess:
		name = unmarkedUTF16(head)
		if name == "" && looksWestern(head, whole) {
			return decodeWith(western{}), 0, nil
		}
	}
	switch name {
	case "", "utf-8":
		return nil, mark, nil
	case "utf-16le", "utf-16be":
		return decodeWith(utf16Decoder{bigEndian: name == "utf-16be"}), mark, nil
	}
	enc, err := htmlindex.Get(name)
	if err != nil {
		return nil, 0, err
	}
	return decodeWith(transform.Chain(enc.NewDecoder(), unreplace{})), 0, nil
}

// unmarkedUTF16 knows UTF-16 by the zero halves of its ASCII characters.
func unmarkedUTF16(head []byte) string {
	head = head[:min(len(head), 64)&^1]
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch most := len(head) / 4; {
	case zeros[1] > most && zeros[0] == 0:
		return "utf-16le"
	case zeros[0] > most && zeros[1] == 0:
		return "utf-16be"
	}
	return ""
}

// looksWestern reports whether head is not UTF-8 and could well be Windows-1252,
// where letters beyond ASCII are scattered. In other scripts they come in runs.
func looksWestern(head []byte, whole bool) bool {
	if !whole { // The last character may be cut.
		head = head[:len(head)-utf8.UTFMax]
		for len(head) > 0 && head[len(head)-1] >= utf8.RuneSelf {
			head = head[:len(head)-1]
		}
	}
	if utf8.Valid(head) {
		return false
	}
	run := 0
	for i, c := range head {
		if c < utf8.RuneSelf {
			run = 0
		} else if run++; run >= 4 || westernRune(head[i:]) == utf8.RuneError {
			return false
		}
	}
	return true
}

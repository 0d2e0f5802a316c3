package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"

	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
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

// TakeEncoding takes the option encoding. guess says whether to guess if it is not given.
func TakeEncoding(in *option.Parser, guess bool) Encoding {
	label, ok := in.Text("encoding")
	if !ok {
		return Encoding{guess: guess}
	}
	var name string
	enc, err := htmlindex.Get(label)
	if err == nil {
		name, err = htmlindex.Name(enc)
	}
	if err != nil || name == "replacement" {
		in.Refuse("encoding", `an encoding's name, such as "utf-8", "utf-16le", "windows-1252" or "shift_jis"`)
	}
	return Encoding{name: name}
}

// choose returns the name of a file's encoding, and the length of its byte-order mark.
func (e Encoding) choose(head []byte, whole bool) (name string, mark int, err error) {
	name = e.name
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")), bytes.HasPrefix(head, []byte("\x00\x00\xfe\xff")):
		return "", 0, errors.New("UTF-32 is not read: save the file as UTF-8")
	case bytes.HasPrefix(head, []byte("\xef\xbb\xbf")):
		name, mark = "utf-8", 3
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		name, mark = "utf-16le", 2
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		name, mark = "utf-16be", 2
	case e.guess:
		name = guessEncoding(head, whole)
	}
	return name, mark, nil
}

// decoder returns that of the encoding which was chosen, or nil for UTF-8.
func (e Encoding) decoder(name string) (transform.Transformer, error) {
	if name == "" || name == "utf-8" {
		return nil, nil
	}
	enc, err := htmlindex.Get(name)
	if err != nil {
		return nil, err
	}
	strict := strictDecoder{Transformer: enc.NewDecoder()}
	switch {
	case name == "utf-16le":
		strict.findFault = func(src []byte) (int, int) { return findUTF16Fault(src, binary.LittleEndian) }
	case name == "utf-16be":
		strict.findFault = func(src []byte) (int, int) { return findUTF16Fault(src, binary.BigEndian) }
	case e.guess:
		strict.findFault = findWesternFault
	default:
		return transform.Chain(enc.NewDecoder(), strictDecoder{Transformer: transform.Nop, findFault: findReplacement}), nil
	}
	return strict, nil
}

func guessedEncoding(name string) string {
	note := "the text is not UTF-8, and was taken to be " + name
	if name == "windows-1252" {
		return note + `; if letters come out wrong, set the option encoding, such as "windows-1250" for Central Europe`
	}
	return note + "; the option encoding settles it"
}

// guessEncoding makes the two guesses that the first release promised, and never grows: any other
// encoding needs the option. UTF-16 is known by the zero halves of its ASCII characters. Windows-1252
// is not valid UTF-8, and its letters beyond ASCII are scattered, where other scripts have runs of them.
func guessEncoding(head []byte, whole bool) string {
	start := head[:min(len(head), 64)&^1]
	var zeros [2]int
	for i, c := range start {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch most := len(start) / 4; {
	case zeros[1] > most && zeros[0] == 0:
		return "utf-16le"
	case zeros[0] > most && zeros[1] == 0:
		return "utf-16be"
	}

	if !whole { // The last character may be cut.
		head = bytes.TrimRightFunc(head[:len(head)-utf8.UTFMax], func(r rune) bool { return r >= utf8.RuneSelf })
	}
	if utf8.Valid(head) {
		return "utf-8"
	}
	for run := range bytes.FieldsFuncSeq(head, func(r rune) bool { return r < utf8.RuneSelf }) {
		if fault, _ := findWesternFault(run); len(run) >= 4 || fault < len(run) {
			return "utf-8"
		}
	}
	return "windows-1252"
}

package disk

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
)

// The ways in which a record cannot be read. Each completes a sentence that names it.
var (
	ErrDamaged = errors.New("is damaged")
	ErrNewer   = errors.New("was written by a newer version of pipeplan")
)

// Format is a kind of record, at its present version. A record is one line:
//
//	pipeplan <kind> <version> <JSON> <CRC-32 of all before this space, in hex>
type Format struct {
	Kind    string
	Version int
}

// Encode returns the record of body.
func (f Format) Encode(body any) ([]byte, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	line := fmt.Appendf(nil, "pipeplan %s %d %s", f.Kind, f.Version, text)
	return append(line, ending(crc32.ChecksumIEEE(line))...), nil
}

// Decode reads a record into body, or returns [ErrDamaged] or [ErrNewer].
func (f Format) Decode(record []byte, body any) error {
	line, whole := cutChecksum(record)
	rest, ours := bytes.CutPrefix(line, []byte("pipeplan "+f.Kind+" "))
	number, text, _ := bytes.Cut(rest, []byte(" "))
	version, err := strconv.Atoi(string(number))
	switch {
	case !ours || err != nil || !whole:
		return ErrDamaged
	case version > f.Version:
		return ErrNewer
	case version < 1 || json.Unmarshal(text, body) != nil:
		return ErrDamaged
	}
	return nil
}

// KindOf returns the kind that a record claims to be of, or "".
func KindOf(record []byte) string {
	rest, ours := bytes.CutPrefix(record, []byte("pipeplan "))
	kind, _, found := bytes.Cut(rest, []byte(" "))
	if !ours || !found {
		return ""
	}
	return string(kind)
}

// EncodeWith writes the record of body, then what attach writes, and then the CRC-32 of that, as a record ends.
// Attach need not check its writes.
func (f Format) EncodeWith(w io.Writer, body any, attach func(io.Writer) error) error {
	record, err := f.Encode(body)
	if err != nil {
		return err
	}
	buffered, sum := bufio.NewWriterSize(w, 64<<10), crc32.NewIEEE()
	_, _ = buffered.Write(record) // Flush returns the first error.
	if err := attach(io.MultiWriter(buffered, sum)); err != nil {
		return err
	}
	_, _ = buffered.WriteString(ending(sum.Sum32()))
	return buffered.Flush()
}

// DecodeWith reads what [Format.EncodeWith] wrote, and returns the part of it that was attached.
func (f Format) DecodeWith(data []byte, body any) (attached []byte, err error) {
	end := bytes.IndexByte(data, '\n') + 1
	if err := f.Decode(data[:end], body); err != nil {
		return nil, err
	}
	attached, whole := cutChecksum(data[end:])
	if !whole {
		return nil, ErrDamaged
	}
	return attached, nil
}

func ending(sum uint32) string { return fmt.Sprintf(" %08x\n", sum) }

func cutChecksum(data []byte) (before []byte, whole bool) {
	before = data[:max(0, len(data)-len(ending(0)))]
	return before, string(data[len(before):]) == ending(crc32.ChecksumIEEE(before))
}

const idBytes = 8

// NewID returns random text that is fit for a file's name.
func NewID() string {
	var id [idBytes]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// IsID reports whether [NewID] could have given s.
func IsID(s string) bool { return len(s) == 2*idBytes && strings.Trim(s, "0123456789abcdef") == "" }

package disk

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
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
	return append(line, checksum(line)...), nil
}

// Decode reads a record into body, or returns [ErrDamaged] or [ErrNewer].
func (f Format) Decode(record []byte, body any) error {
	line := record[:max(0, len(record)-len(checksum(nil)))]
	rest, ours := bytes.CutPrefix(line, []byte("pipeplan "+f.Kind+" "))
	number, text, _ := bytes.Cut(rest, []byte(" "))
	version, err := strconv.Atoi(string(number))
	switch {
	case !ours || err != nil || string(record[len(line):]) != checksum(line):
		return ErrDamaged
	case version > f.Version:
		return ErrNewer
	case version < 1 || json.Unmarshal(text, body) != nil:
		return ErrDamaged
	}
	return nil
}

func checksum(line []byte) string { return fmt.Sprintf(" %08x\n", crc32.ChecksumIEEE(line)) }

const idBytes = 8

// NewID returns random text that is fit for a file's name.
func NewID() string {
	var id [idBytes]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// IsID reports whether [NewID] could have given s.
func IsID(s string) bool { return len(s) == 2*idBytes && strings.Trim(s, "0123456789abcdef") == "" }

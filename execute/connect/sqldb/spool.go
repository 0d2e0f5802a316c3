package sqldb

import (
	"bufio"
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// spoolBytes is about the most that a spool keeps in memory.
const spoolBytes = 4 << 20

// spool holds an output's encoded batches until they are staged. Each follows a byte that is 1 for deleted
// keys, and its length. The older ones go to a temporary file, which has no label, and so is encrypted
// with a key that only this process has. The zero spool is empty.
type spool struct {
	recent []byte
	err    error // of a write that may have left half a batch

	file    *os.File
	size    int64
	key     cipher.Block
	encrypt cipher.Stream
}

const spoolHeader = 1 + 8

func (p *spool) add(encoded []byte, deleted bool) error {
	if p.err != nil {
		return p.err
	}
	var header [spoolHeader]byte
	if deleted {
		header[0] = 1
	}
	binary.BigEndian.PutUint64(header[1:], uint64(len(encoded)))
	p.recent = append(p.recent, header[:]...)
	p.recent = append(p.recent, encoded...)
	if len(p.recent) < spoolBytes {
		return nil
	}
	if err := p.spill(); err != nil {
		p.err = fmt.Errorf("its rows cannot wait in a temporary file: %w; make room there, or set TMPDIR", err)
	}
	return p.err
}

func (p *spool) spill() error {
	if p.file == nil {
		if err := p.create(); err != nil {
			return err
		}
	}
	p.encrypt.XORKeyStream(p.recent, p.recent)
	n, err := p.file.Write(p.recent)
	p.size += int64(n)
	p.recent = p.recent[:0]
	return err
}

func (p *spool) create() (err error) {
	var key [32]byte
	rand.Read(key[:])
	if p.key, err = aes.NewCipher(key[:]); err != nil {
		return err
	}
	if p.file, err = os.CreateTemp("", "pipeplan-sql-"); err != nil {
		return err
	}
	_ = os.Remove(p.file.Name()) // so that a kill leaves nothing. Windows refuses, and reset tries again.
	p.encrypt = p.keyStream()
	return nil
}

// keyStream needs no nonce, since each file has a key of its own.
func (p *spool) keyStream() cipher.Stream { return cipher.NewCTR(p.key, make([]byte, aes.BlockSize)) }

// each calls f with the batches, in order. It leaves them in the spool.
func (p *spool) each(schema graph.Schema, f func(b *vec.Batch, deleted bool) error) error {
	if p.err != nil {
		return p.err
	}
	var all io.Reader = bytes.NewReader(p.recent)
	if p.file != nil {
		older := cipher.StreamReader{S: p.keyStream(), R: io.NewSectionReader(p.file, 0, p.size)}
		all = io.MultiReader(bufio.NewReaderSize(older, 64<<10), all)
	}
	b := vec.NewBatch(schema)
	var encoded bytes.Buffer
	for left := p.size + int64(len(p.recent)); left > 0; left -= spoolHeader + int64(encoded.Len()) {
		deleted, err := readBatch(all, &encoded, b)
		if err != nil {
			return fmt.Errorf("the rows that waited in a temporary file cannot be read: %w", err)
		}
		if err := f(b, deleted); err != nil {
			return err
		}
	}
	return nil
}

func readBatch(from io.Reader, encoded *bytes.Buffer, b *vec.Batch) (deleted bool, err error) {
	var header [spoolHeader]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return false, err
	}
	encoded.Reset()
	if _, err := io.CopyN(encoded, from, int64(binary.BigEndian.Uint64(header[1:]))); err != nil {
		return false, err
	}
	_, err = b.Decode(encoded.Bytes())
	return header[0] == 1, err
}

func (p *spool) reset() {
	if p.file != nil {
		p.file.Close()
		_ = os.Remove(p.file.Name())
	}
	*p = spool{}
}

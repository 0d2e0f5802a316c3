package feed

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

// ListenTCP takes lines from the connections to an address, until Close. An address
// with no host, such as ":9000", means the loopback interface alone.
func (f *Feed) ListenTCP(address string) (net.Addr, error) { return f.listen(address, f.accept) }

func (f *Feed) accept(l net.Listener) {
	context.AfterFunc(f.alive, func() { l.Close() })
	defer l.Close()
	for f.alive.Err() == nil {
		conn, err := l.Accept()
		if err != nil { // The process may be out of descriptors for now.
			select {
			case <-f.alive.Done():
			case <-time.After(100 * time.Millisecond):
			}
		} else if f.spawn(func() { f.serveTCP(conn) }) != nil {
			conn.Close()
		}
	}
}

func (f *Feed) serveTCP(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(f.alive, func() { conn.Close() })()
	sender := Sender{Addr: conn.RemoteAddr().String()}
	lines := &lineReader{from: conn, most: f.config.MaxMessage}
	err := f.greet(conn, lines, &sender)
	told := errForbidden
	if err == nil {
		err = f.pump(lines)
		told = err
	}
	if err != nil && f.alive.Err() == nil {
		f.refused(sender, err)
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		fmt.Fprintf(conn, "error: %v\n", told)
	}
}

var (
	errForbidden = errors.New("not allowed")
	errNotLines  = errors.New("this port takes lines, not HTTP")
	errCutShort  = errors.New("the connection ended within a line, which is left out")
)

// greet finds out who is sending, and asks the host.
func (f *Feed) greet(conn net.Conn, lines *lineReader, sender *Sender) error {
	if err := conn.SetDeadline(time.Now().Add(f.config.Timeout)); err != nil {
		return err
	}
	if secure, ok := conn.(*tls.Conn); ok {
		if err := secure.HandshakeContext(f.alive); err != nil {
			return err
		}
		sender.TLS = new(secure.ConnectionState())
	}
	if f.config.Authorize != nil {
		line, err := lines.next(bytes.IndexByte)
		if err != nil {
			return err
		}
		sender.Credential = string(bytes.TrimRight(line, "\r\n"))
	}
	if err := f.authorize(f.alive, *sender); err != nil {
		return err
	}
	return conn.SetDeadline(time.Time{})
}

// pump stops reading while the backlog is full, and so TCP makes the sender wait.
func (f *Feed) pump(lines *lineReader) error {
	for first := true; ; first = false {
		text, err := lines.next(bytes.LastIndexByte)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// Any web page can make a browser post to a port of the loopback interface.
		line, _, _ := bytes.Cut(text, []byte{'\n'})
		if first && bytes.HasPrefix(line, []byte("POST /")) && bytes.HasSuffix(line, []byte(" HTTP/1.1\r")) {
			return errNotLines
		}
		if _, err := f.queue.put(f.alive, text); err != nil {
			return err
		}
	}
}

// lineReader returns whole lines as soon as they have come.
type lineReader struct {
	from io.Reader
	most int // bytes in a line, less its line feed
	held []byte
	err  error
}

// next returns a copy of the text up to the line feed that find picks.
func (r *lineReader) next(find func([]byte, byte) int) ([]byte, error) {
	for searched := 0; ; {
		if i := find(r.held[searched:], '\n'); i >= 0 {
			text := bytes.Clone(r.held[:searched+i+1])
			r.held = r.held[:copy(r.held, r.held[len(text):])]
			return text, nil
		}
		searched = len(r.held)
		switch {
		case searched > r.most:
			return nil, fmt.Errorf("a line is longer than the limit of %d bytes", r.most)
		case r.err != nil && searched > 0:
			return nil, errCutShort
		case r.err != nil:
			return nil, r.err
		}
		// Reading no further than the limit means that every line that ends here is within it.
		r.held = slices.Grow(r.held, 32<<10)
		var n int
		n, r.err = r.from.Read(r.held[searched : searched+1+min(cap(r.held)-searched-1, r.most-searched)])
		r.held = r.held[:searched+n]
	}
}

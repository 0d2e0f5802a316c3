package feed_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/feed"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/graph"
)

// rig is a feed that listens on the loopback interface, and the runner's side of it.
type rig struct {
	*feed.Feed
	t         *testing.T
	tcp, http string
	news      chan struct{}
	refusals  chan error
	reader    connect.Reader
}

func newRig(t *testing.T, config feed.Config) *rig {
	t.Helper()
	r := &rig{t: t, news: make(chan struct{}, 1), refusals: make(chan error, 100)}
	config.Refused = func(_ feed.Sender, why error) { r.refusals <- why }
	var err error
	r.Feed, err = feed.New(config)
	harness.OK(t, err)
	t.Cleanup(func() { r.Close() })
	tcp, err := r.ListenTCP(":0")
	harness.OK(t, err)
	web, err := r.ListenHTTP("127.0.0.1:0")
	harness.OK(t, err)
	if !tcp.(*net.TCPAddr).IP.IsLoopback() {
		t.Fatalf("with no host, the feed listens on %s", tcp)
	}
	r.tcp, r.http = tcp.String(), "http://"+web.String()
	harness.OK(t, r.open(nil))
	return r
}

func (r *rig) request() connect.ReadRequest {
	return connect.ReadRequest{URI: "feed://f", Stream: true, ReadOnce: true, Wake: func() {
		select {
		case r.news <- struct{}{}:
		default:
		}
	}}
}

func (r *rig) open(position []byte) error {
	in, err := harness.Open(r.Feed, r.request())
	harness.OK(r.t, err)
	reader, err := in.Read(r.t.Context(), "0", position)
	if err == nil {
		r.reader = reader
	}
	return err
}

func (r *rig) gives(want ...int64) {
	r.t.Helper()
	var got []int64
	for {
		more, _, err := harness.Drain(r.reader)
		harness.OK(r.t, err)
		if got = append(got, more...); len(got) >= len(want) {
			break
		}
		receive(r.t, r.news)
	}
	harness.Equal(r.t, got, want)
}

func (r *rig) snapshot() { r.reader.(connect.Acknowledger).Acknowledge(r.reader.Position()) }

func receive[T any](t *testing.T, from <-chan T) T {
	t.Helper()
	select {
	case v := <-from:
		return v
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// post gives the answer's status and body, when it comes. Headers are names and values in turn.
func (r *rig) post(body string, headers ...string) <-chan string {
	answer := make(chan string, 1)
	req, err := http.NewRequest(http.MethodPost, r.http, strings.NewReader(body))
	harness.OK(r.t, err)
	for req.Close = true; len(headers) > 0; headers = headers[2:] {
		req.Header.Set(headers[0], headers[1])
	}
	go func() {
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			answer <- err.Error()
			return
		}
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		answer <- strings.TrimSpace(fmt.Sprint(resp.StatusCode, " ", string(text)))
	}()
	return answer
}

// send writes to a TCP connection, and returns what the feed says before it hangs up.
func (r *rig) send(pieces ...string) string {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.tcp)
	harness.OK(r.t, err)
	defer conn.Close()
	for _, piece := range pieces {
		_, err := io.WriteString(conn, piece)
		harness.OK(r.t, err)
	}
	_ = conn.(*net.TCPConn).CloseWrite()
	said, _ := io.ReadAll(conn)
	return string(said)
}

func (r *rig) socket(header http.Header) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(r.t.Context(), r.http, &websocket.DialOptions{HTTPHeader: header})
	if err == nil {
		r.t.Cleanup(func() { _ = conn.CloseNow() })
	}
	return conn, err
}

func line(n int) string { return fmt.Sprintf("{\"n\": %d}\n", n) }

func TestPostIsAnsweredOnceItIsSafe(t *testing.T) {
	r := newRig(t, feed.Config{})
	safe := r.post(line(1) + "\r\n" + `{"n": 2}`)
	r.gives(1, 2)
	position := r.reader.Position()
	unsafe := r.post(line(3))
	r.gives(3)
	r.reader.(connect.Acknowledger).Acknowledge(position)
	harness.Equal(t, receive(t, safe), "204")
	r.Close()
	harness.Equal(t, receive(t, unsafe), "504 the feed is closed; the rows were taken, but may or may not be kept")
	_, _, err := harness.Drain(r.reader)
	harness.Refused(t, err, "the feed is closed")
}

func TestPostsThatAreRefused(t *testing.T) {
	r := newRig(t, feed.Config{MaxMessage: 40})
	for want, answer := range map[string]<-chan string{
		`400 line 2, column "n": not an int64: "x"`:         r.post(line(1) + `{"n": "x"}`),
		"413 the body is longer than the limit of 40 bytes": r.post(strings.Repeat(line(1), 5)),
		"415 send the body without a Content-Encoding":      r.post(line(1), "Content-Encoding", "gzip"),
		"403 not allowed": r.post(line(1), "Origin", "https://elsewhere.example"),
		"204":             r.post("\n"),
	} {
		harness.Equal(t, receive(t, answer), want)
	}
	got := httptest.NewRecorder()
	r.ServeHTTP(got, httptest.NewRequest(http.MethodGet, "/", nil))
	harness.Equal(t, got.Code, http.StatusMethodNotAllowed)
	r.gives()
}

func TestRestartedJobGetsWhatNoSnapshotHolds(t *testing.T) {
	r := newRig(t, feed.Config{})
	first := r.post(line(1))
	r.gives(1)
	saved := r.reader.Position() // The job fails before it can acknowledge this.
	second := r.post(line(2))
	r.gives(2)
	if err := r.open(saved); !execute.IsPermanent(err) || !strings.Contains(err.Error(), "another job is reading") {
		t.Errorf("a second reader got the error %v", err)
	}
	r.reader.Close()
	harness.OK(t, r.open(saved))
	harness.Equal(t, receive(t, first), "204")
	r.gives(2)
	r.snapshot()
	harness.Equal(t, receive(t, second), "204")

	// The same position says nothing of the rows of another process.
	next := newRig(t, feed.Config{})
	next.reader.Close()
	next.send(line(3))
	harness.OK(t, next.open(saved))
	next.gives(3)
}

func TestLinesOverTCP(t *testing.T) {
	r := newRig(t, feed.Config{MaxMessage: 20})
	harness.Equal(t, r.send(`{"n"`, ": 1}\r", "\n\n"+line(2)+fmt.Sprintf("%20s\n", `{"n": 3}`)), "")
	r.gives(1, 2, 3)
	for says, text := range map[string]string{
		"longer than the limit of 20 bytes": line(4) + fmt.Sprintf("%21s\n", `{"n": 5}`),
		"ended within a line":               line(4) + `{"n": 5`,
	} {
		r.send(text)
		harness.Refused(t, receive(t, r.refusals), says)
		r.gives(4)
	}
	r.send("POST / HTTP/1.1\r\n\r\n" + line(6))
	harness.Refused(t, receive(t, r.refusals), "not HTTP")
	r.gives()

	r.send(line(7) + "nonsense\n")
	_, _, err := harness.Drain(r.reader)
	harness.Refused(t, err, `feed "f", line 8: not a valid JSON object`)
}

func TestWebSocket(t *testing.T) {
	r := newRig(t, feed.Config{MaxMessage: 30, MaxConnections: 1, Origins: []string{"friend.example"}})
	if _, err := r.socket(http.Header{"Origin": {"https://elsewhere.example"}}); err == nil {
		t.Error("another origin's page opened a socket")
	}
	http.DefaultClient.CloseIdleConnections()
	conn, err := r.socket(http.Header{"Origin": {"https://friend.example"}})
	harness.OK(t, err)
	harness.OK(t, conn.Write(t.Context(), websocket.MessageText, []byte(`{"n": 1}`)))
	harness.OK(t, conn.Write(t.Context(), websocket.MessageBinary, []byte(line(2)+line(3))))
	r.gives(1, 2, 3)

	busy := httptest.NewRecorder()
	r.ServeHTTP(busy, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(line(4))))
	harness.Equal(t, busy.Code, http.StatusServiceUnavailable)

	harness.OK(t, conn.Write(t.Context(), websocket.MessageText, []byte(strings.Repeat(line(5), 4))))
	_, _, err = conn.Read(t.Context())
	harness.Equal(t, websocket.CloseStatus(err), websocket.StatusMessageTooBig)
	r.gives()
}

func TestSendersWaitForRoom(t *testing.T) {
	r := newRig(t, feed.Config{Backlog: 1, MaxConnections: 1, Timeout: 300 * time.Millisecond})
	r.send(line(1))
	r.gives(1)
	held, err := net.Dial("tcp", r.tcp)
	harness.OK(t, err)
	defer held.Close()
	_, err = io.WriteString(held, line(2))
	harness.OK(t, err)
	beyond, err := net.Dial("tcp", r.tcp)
	harness.OK(t, err)
	defer beyond.Close()
	_, err = io.WriteString(beyond, line(3))
	harness.OK(t, err)

	harness.Equal(t, receive(t, r.post(line(-1))), "503 the job did not get to it in time; no row was taken")
	r.gives()
	r.snapshot()
	r.gives(2)
	r.snapshot()
	// There is room now, but the second connection waits for the first to close.
	harness.Equal(t, receive(t, r.post(line(4))), "504 the job did not get to it in time; the rows were taken, but may or may not be kept")
	r.gives(4)
	r.snapshot()
	held.Close()
	r.gives(3)
}

func TestAuthorize(t *testing.T) {
	r := newRig(t, feed.Config{Authorize: func(_ context.Context, s feed.Sender) error {
		if s.Request != nil {
			s.Credential = s.Request.Header.Get("Authorization")
		}
		if s.Credential == "panic" {
			panic("at the host")
		} else if s.Credential != "sesame" {
			return errors.New("the password is sesame")
		}
		return nil
	}})
	for _, wrong := range []string{"guess", "panic"} {
		harness.Equal(t, r.send(wrong+"\n"), "error: not allowed\n")
		r.send(wrong + "\n" + line(-1))
		harness.Equal(t, receive(t, r.post(line(-1), "Authorization", wrong)), "403 not allowed")
		if _, err := r.socket(http.Header{"Authorization": {wrong}}); err == nil {
			t.Error("a stranger opened a socket")
		}
	}
	r.send("sesame\r\n" + line(1))
	r.gives(1)
	r.post(line(2), "Authorization", "sesame")
	r.gives(2)
}

func TestTLS(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	secure := make(chan bool, 2)
	r := newRig(t, feed.Config{TLS: issuer.TLS, Authorize: func(_ context.Context, s feed.Sender) error {
		secure <- s.TLS != nil
		return nil
	}})
	conn, err := tls.Dial("tcp", r.tcp, issuer.Client().Transport.(*http.Transport).TLSClientConfig)
	harness.OK(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "\n"+line(1))
	harness.OK(t, err)
	r.gives(1)
	resp, err := issuer.Client().Post(strings.Replace(r.http, "http", "https", 1), "", nil)
	harness.OK(t, err)
	resp.Body.Close()
	harness.Equal(t, []bool{receive(t, secure), receive(t, secure)}, []bool{true, true})
}

func TestEnd(t *testing.T) {
	r := newRig(t, feed.Config{})
	r.send(line(1))
	r.End()
	harness.Equal(t, receive(t, r.post(line(2))), "503 the feed has ended; no row was taken")
	harness.Equal(t, r.send(line(3)), "error: the feed has ended\n")
	got, ended, err := harness.Drain(r.reader)
	harness.Equal(t, []any{got, ended, err}, []any{[]int64{1}, true, nil})
}

func TestTextAndArrival(t *testing.T) {
	r := newRig(t, feed.Config{})
	r.reader.Close()
	req := r.request()
	req.Options = map[string]string{"format": "text", "arrival_column": "at"}
	req.Schema = graph.Schema{{Name: "at", Type: graph.Timestamp()}, {Name: "line", Type: graph.String()}}
	req.Columns, req.BatchRows = req.Schema, 10
	before := time.Now().Truncate(time.Microsecond)
	r.send(" a b \r\n")
	after := time.Now()

	b := firstBatch(t, r, req)
	if at := b.Column(0).Time(0); at.Before(before) || at.After(after) || b.Column(1).Text(0) != " a b " {
		t.Errorf("got %v, sent between %v and %v", b.Row(0), before, after)
	}
}

func TestWideDecimalsKeepTheirDigits(t *testing.T) {
	const number = "-123456789012345678901234567890123456.78"
	r := newRig(t, feed.Config{})
	r.reader.Close()
	req := r.request()
	req.Schema = graph.Schema{{Name: "n", Type: graph.Decimal(38, 2)}}
	req.Columns, req.BatchRows = req.Schema, 10
	r.send(`{"n": ` + number + "}\n")

	b := firstBatch(t, r, req)
	harness.Equal(t, b.Column(0).Text(0), number)
	harness.Equal(t, r.Claims("type wide decimal"), true)
}

func TestReadsThatAreRefused(t *testing.T) {
	f, err := feed.New(feed.Config{})
	harness.OK(t, err)
	for says, req := range map[string]connect.ReadRequest{
		`"rewindable": false`: {URI: "feed://f", Stream: true},
		"has no end":          {URI: "feed://f", ReadOnce: true},
		"has a path":          {URI: "feed://f/g", Stream: true, ReadOnce: true},
		"is one partition":    {URI: "feed://f", Stream: true, ReadOnce: true, Partitions: 2},
		"not an option":       {URI: "feed://f", Stream: true, ReadOnce: true, Options: map[string]string{"listen": "0.0.0.0:80"}},
	} {
		harness.Refused(t, f.CheckRead(req), says)
	}
}

// firstBatch returns what a feed gives from its start.
func firstBatch(t *testing.T, source connect.Source, req connect.ReadRequest) *column.Batch {
	t.Helper()
	in, err := source.Open(t.Context(), req)
	harness.OK(t, err)
	reader, err := in.Read(t.Context(), "0", nil)
	harness.OK(t, err)
	split, err := reader.Next(t.Context())
	harness.OK(t, err)
	b := column.NewBatch(req.Columns)
	harness.OK(t, split.Read(t.Context(), b))
	return b
}

func TestKeysThatNoLineHas(t *testing.T) {
	const event = `{"op":"c","after":{"id":1}}`
	for _, c := range []struct{ key, sparse, fails, note string }{
		{key: "after.id", sparse: "false"},
		{key: "id", sparse: "false", fails: `line 1, column "id": no row has this key, but an object inside one does: "after.id"`},
		{key: "id", sparse: "true", note: `no row has the key "id"`},
		{key: "amount", sparse: "false", note: `no row has the key "amount"`},
	} {
		r := newRig(t, feed.Config{})
		harness.OK(t, r.reader.Close())
		var notes string
		req := r.request()
		req.Schema, req.Options = graph.Schema{{Name: c.key, Type: graph.Int64()}}, map[string]string{"sparse": c.sparse}
		req.Columns, req.BatchRows, req.Note = req.Schema, 10, func(_, text string) { notes += text }
		in, err := r.Open(t.Context(), req)
		harness.OK(t, err)
		reader, err := in.Read(t.Context(), "0", nil)
		harness.OK(t, err)
		sender, err := net.Dial("tcp", r.tcp)
		harness.OK(t, err)
		_, err = fmt.Fprintln(sender, event)
		harness.OK(t, errors.Join(err, sender.Close()))
		receive(t, r.news)
		split, err := reader.Next(t.Context())
		harness.OK(t, err)

		b := column.NewBatch(req.Schema)
		err = split.Read(t.Context(), b)
		harness.OK(t, errors.Join(reader.Close(), in.Close()))
		if c.fails != "" {
			harness.Refused(t, err, c.fails)
			continue
		}
		harness.OK(t, err)
		harness.Equal(t, b.Column(0).IsNull(0), c.note != "")
		if !strings.HasPrefix(notes, c.note) || (notes == "") != (c.note == "") {
			t.Errorf("%s: the notes are %q, want %q", c.key, notes, c.note)
		}
	}
}

// Package feed takes rows that are pushed to the host: as lines over TCP, in HTTP
// POST requests, or in WebSocket messages.
//
// Register a [Feed] with the runner under a name such as "feed://clicks", which is
// then also its URI. A feed cannot be rewound, so its input must be declared with
// "rewindable": false, and only one job may read it. An HTTP request is answered
// once its rows are safe; what came over TCP or a WebSocket since the last snapshot
// dies with the process.
//
// docs/connectors.md lists the options, the answers and the guarantees.
package feed

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

// Config sets a feed's limits, and who may send to it. The zero value is ready.
type Config struct {
	// Authorize, unless nil, is asked about each TCP connection, request and WebSocket
	// before any of its rows is taken. The sender is not told its error.
	Authorize func(ctx context.Context, sender Sender) error
	// TLS, unless nil, secures the feed's own listeners.
	TLS *tls.Config
	// Origins are the other hosts, as patterns for path.Match, whose web pages may open
	// a WebSocket. A POST from another origin's page is always refused.
	Origins []string
	// Refused, unless nil, is told why a sender was turned away or cut off. It may be
	// called from many goroutines, and the error may quote the sender's data.
	Refused func(sender Sender, why error)

	// MaxMessage is the most bytes in a TCP line, a request's body or a WebSocket
	// message. Zero means 1 MiB.
	MaxMessage int
	// MaxConnections is the most that each listener holds open, and the most requests
	// and WebSockets that are served at once. Zero means 256.
	MaxConnections int
	// Backlog is the most bytes that are kept until a snapshot holds them. Senders wait
	// for room, so it also bounds what is taken between snapshots. Zero means 64 MiB.
	Backlog int
	// Timeout is how long a sender has to send its credential or its request, and how
	// long a request waits for its rows to be safe. It must be well over the runner's
	// time between snapshots. Zero means a minute.
	Timeout time.Duration
}

// Sender is who is sending.
type Sender struct {
	Addr string
	// TLS is nil if the connection is plain.
	TLS *tls.ConnectionState
	// Request is that of a POST or a WebSocket, and nil for TCP. Leave its body alone.
	Request *http.Request
	// Credential is the first line of a TCP connection, which is not a row if the
	// feed has an Authorize.
	Credential string
}

// Feed is a connect.Source and an [http.Handler]. It is safe for concurrent use.
type Feed struct {
	config  Config
	queue   *queue
	serving chan struct{} // holds a value for each request or WebSocket

	alive context.Context // until Close
	stop  context.CancelFunc

	mu      sync.Mutex // keeps workers from growing once Close has begun
	workers sync.WaitGroup
}

var errClosed = errors.New("the feed is closed")

// New returns a feed that listens nowhere yet.
func New(config Config) (*Feed, error) {
	if min(config.MaxMessage, config.MaxConnections, config.Backlog) < 0 || config.Timeout < 0 {
		return nil, errors.New("feed: a limit cannot be negative")
	}
	config.Origins = slices.Clone(config.Origins)
	config.MaxMessage = cmp.Or(config.MaxMessage, 1<<20)
	config.MaxConnections = cmp.Or(config.MaxConnections, 256)
	config.Backlog = cmp.Or(config.Backlog, 64<<20)
	config.Timeout = cmp.Or(config.Timeout, time.Minute)
	f := &Feed{config: config, queue: newQueue(config.Backlog), serving: make(chan struct{}, config.MaxConnections)}
	f.alive, f.stop = context.WithCancel(context.Background())
	return f, nil
}

// End takes no more rows. The job reads those that it has taken, and then its input
// ends, which closes its open windows. Call Close when the job has finished.
func (f *Feed) End() { f.queue.end() }

// Close stops listening, answers the requests that wait, and drops the connections
// and the rows that are not safe. A job that is still reading fails.
func (f *Feed) Close() error {
	f.queue.close()
	f.mu.Lock()
	f.stop()
	f.mu.Unlock()
	f.workers.Wait()
	return nil
}

// spawn starts work that Close waits for.
func (f *Feed) spawn(work func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.alive.Err() != nil {
		return errClosed
	}
	f.workers.Go(work)
	return nil
}

// listen starts serve on a new listener, and returns its address.
func (f *Feed) listen(address string, serve func(net.Listener)) (net.Addr, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("feed: %w", err)
	}
	l, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("feed: %w", err)
	}
	l = netutil.LimitListener(l, f.config.MaxConnections)
	if f.config.TLS != nil {
		l = tls.NewListener(l, f.config.TLS)
	}
	if err := f.spawn(func() { serve(l) }); err != nil {
		l.Close()
		return nil, err
	}
	return l.Addr(), nil
}

// authorize asks the host, whose panic must not end the process.
func (f *Feed) authorize(ctx context.Context, sender Sender) (err error) {
	if f.config.Authorize == nil {
		return nil
	}
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the host's Authorize panicked: %v", p)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, f.config.Timeout)
	defer cancel()
	return f.config.Authorize(ctx, sender)
}

func (f *Feed) refused(sender Sender, why error) {
	if f.config.Refused != nil {
		defer func() { _ = recover() }() // There is nobody left to tell.
		f.config.Refused(sender, why)
	}
}

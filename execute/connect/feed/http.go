package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect"
)

// ListenHTTP serves the feed at every path of an address, until Close. An address
// with no host, such as ":8080", means the loopback interface alone.
func (f *Feed) ListenHTTP(address string) (net.Addr, error) {
	return f.listen(address, func(l net.Listener) {
		server := &http.Server{
			Handler: f, ErrorLog: log.New(io.Discard, "", 0), MaxHeaderBytes: 64 << 10,
			ReadTimeout: f.config.Timeout, IdleTimeout: f.config.Timeout,
		}
		stopped := make(chan struct{})
		context.AfterFunc(f.alive, func() {
			defer close(stopped)
			// The requests that waited are being answered.
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_ = server.Shutdown(ctx)
			server.Close()
		})
		_ = server.Serve(l)
		<-stopped
	})
}

// ServeHTTP takes the lines of a POST's body, or of a WebSocket's messages. A POST
// is taken whole or not at all, and is answered with 204 once its rows are safe.
func (f *Feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	sender := Sender{Addr: r.RemoteAddr, TLS: r.TLS, Request: r}
	status, err := f.serve(w, r, sender)
	if err == nil {
		return
	}
	f.refused(sender, err)
	switch status {
	case 0: // The WebSocket has been told.
		return
	case http.StatusForbidden:
		err = errForbidden
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", http.MethodPost)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	http.Error(w, err.Error(), status)
}

func (f *Feed) serve(w http.ResponseWriter, r *http.Request, sender Sender) (status int, err error) {
	select {
	case f.serving <- struct{}{}:
		defer func() { <-f.serving }()
	default:
		return http.StatusServiceUnavailable, errors.New("too many connections; no row was taken")
	}
	if err := new(http.CrossOriginProtection).Check(r); err != nil {
		return http.StatusForbidden, err
	} else if err := f.authorize(r.Context(), sender); err != nil {
		return http.StatusForbidden, err
	}
	switch {
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		return 0, f.serveWebSocket(w, r)
	case r.Method != http.MethodPost:
		return http.StatusMethodNotAllowed, errors.New("send rows with POST, or open a WebSocket")
	case r.Header.Get("Content-Encoding") != "":
		return http.StatusUnsupportedMediaType, errors.New("send the body without a Content-Encoding")
	}
	return f.servePost(w, r)
}

func (f *Feed) servePost(w http.ResponseWriter, r *http.Request) (status int, err error) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(f.config.MaxMessage)))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the body is longer than the limit of %d bytes", f.config.MaxMessage)
	} else if err != nil {
		return http.StatusBadRequest, errors.New("the body did not arrive whole")
	}
	ctx, cancel := context.WithTimeoutCause(r.Context(), f.config.Timeout, errors.New("the job did not get to it in time"))
	defer cancel()
	count, err := f.admit(ctx, text)
	if fault, bad := errors.AsType[*connect.RowError](err); bad {
		_, fault.Place, _ = strings.Cut(fault.Place, `", `)
		fault.Fix = "" // It is advice for the pipeline's author.
		return http.StatusBadRequest, fault
	} else if err != nil {
		return http.StatusServiceUnavailable, fmt.Errorf("%w; no row was taken", err)
	}
	if err := f.queue.awaitSafe(ctx, count); err != nil {
		return http.StatusGatewayTimeout, fmt.Errorf("%w; the rows were taken, but may or may not be kept", err)
	}
	w.WriteHeader(http.StatusNoContent)
	return 0, nil
}

// admit takes text if the job can read all of it, so that a bad row is its sender's fault and not the job's.
func (f *Feed) admit(ctx context.Context, text []byte) (count int64, err error) {
	r, err := f.queue.awaitReader(ctx)
	if err != nil {
		return 0, err
	}
	messages := appendLines(nil, text, 1, 0)
	if err := r.layout.Check(ctx, messages); err != nil || len(messages) == 0 {
		return 0, err
	}
	return f.queue.put(ctx, text)
}

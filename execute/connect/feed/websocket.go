package feed

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/coder/websocket"
)

// serveWebSocket stops reading while the backlog is full, and so the sender waits.
func (f *Feed) serveWebSocket(w http.ResponseWriter, r *http.Request) error {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: f.config.Origins})
	if err != nil {
		return err
	}
	defer conn.CloseNow() //nolint:errcheck // Nothing is left to say or to do.
	conn.SetReadLimit(int64(f.config.MaxMessage))
	for {
		_, text, err := conn.Read(f.alive)
		switch status := websocket.CloseStatus(err); {
		case status >= 0, errors.Is(err, io.EOF), errors.Is(err, context.Canceled):
			return nil
		case err != nil:
			return err
		}
		if _, err := f.queue.put(f.alive, text); err != nil {
			_ = conn.Close(websocket.StatusGoingAway, err.Error())
			return err
		}
	}
}

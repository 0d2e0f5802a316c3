// Package sparkconnect runs scripts on a Spark Connect server. It reads no rows: a script writes its results to files.
package sparkconnect

import (
	"context"
	"crypto/tls"
	"net/http"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/google/uuid"
)

const (
	// keepAliveEvery is how often a session makes a call while a command runs. Spark drops one that has had no
	// new call for spark.connect.session.manager.defaultSessionTimeout, whatever it is doing.
	keepAliveEvery = 10 * time.Second
	// releaseWait is how long a script that is over waits for Spark to let go of its session.
	releaseWait = 30 * time.Second
	// pingAfter is long, since Spark closes a connection that pings more often than every five minutes.
	pingAfter = 6 * time.Minute
)

// Server says how to reach one.
type Server struct {
	// URL is like "http://host:15002", or has https for TLS.
	URL   string
	TLS   *tls.Config
	Token string
}

// Script is the work of one session.
type Script struct {
	Settings map[string]string
	Commands []Command
	// Release frees what the commands have cached, however they ended.
	Release []Command
}

// session has a connection of its own.
type session struct {
	Server
	id     string
	client *http.Client
}

// Run executes a script in a new session. However that ends, it stops what is running and frees the session.
func (s Server) Run(ctx context.Context, script Script) error {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	transport := &http.Transport{TLSClientConfig: s.TLS.Clone(), Protocols: &protocols, HTTP2: &http.HTTP2Config{SendPingTimeout: pingAfter}}
	defer transport.CloseIdleConnections()
	one := session{Server: s, id: uuid.NewString(), client: &http.Client{Transport: transport}}
	err := one.execute(ctx, script)
	one.release(ctx, script, err != nil)
	return err
}

func (s session) execute(ctx context.Context, script Script) error {
	if err := s.call(ctx, "Config", configRequest(s.id, script.Settings)); err != nil {
		return err
	}
	var keeper sync.WaitGroup
	defer keeper.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	keeper.Go(func() { s.keepAlive(ctx) })
	for _, c := range script.Commands {
		if err := s.call(ctx, "ExecutePlan", executeRequest(s.id, c)); err != nil {
			return err
		}
	}
	return nil
}

func (s session) keepAlive(ctx context.Context) {
	ticks := time.NewTicker(keepAliveEvery)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			_ = s.call(ctx, "Config", configRequest(s.id, nil)) // If the session is lost, its command says so.
		}
	}
}

// release reports nothing: if it fails, Spark drops the session once that has been idle for long enough.
func (s session) release(ctx context.Context, script Script, interrupt bool) {
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), releaseWait)
	defer done()
	if interrupt {
		_ = s.call(ctx, "Interrupt", interruptRequest(s.id))
	}
	for _, c := range script.Release {
		_ = s.call(ctx, "ExecutePlan", executeRequest(s.id, c))
	}
	_ = s.call(ctx, "ReleaseSession", header(s.id))
}

// call sends a request, and waits for the last of its replies.
func (s session) call(ctx context.Context, method string, m message) error {
	procedure := s.URL + "/spark.connect.SparkConnectService/" + method
	client := connect.NewClient[message, message](s.client, procedure, connect.WithGRPC(), connect.WithCodec(codec{}))
	req := connect.NewRequest(&m)
	if s.Token != "" {
		req.Header().Set("Authorization", "Bearer "+s.Token)
	}
	replies, err := client.CallServerStream(ctx, req)
	if err != nil {
		return err
	}
	defer replies.Close()
	for replies.Receive() {
	}
	return replies.Err()
}

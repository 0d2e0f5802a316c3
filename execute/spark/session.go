package spark

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/google/uuid"

	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
)

// releaseWait is how long a job that is over waits for Spark to let go of its session.
const releaseWait = 30 * time.Second

// session is one job's Spark Connect session, on a connection of its own.
type session struct {
	id, address, token string
	client             *http.Client
}

// address returns the base URL of the calls. Its errors do not repeat the endpoint, which may hold a secret.
func (c Config) address(profile string) (*url.URL, error) {
	endpoint, chosen := c.Endpoints[profile]
	if !chosen {
		endpoint = c.Endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || strings.Trim(u.Path, "/") != "" {
		return nil, errors.New(`the Spark endpoint must be like "sc://host:15002", or "https://host" for TLS; a token goes in the configuration`)
	}
	host := u.Host
	switch {
	case u.Scheme == "sc" && u.Port() == "":
		host += ":15002"
	case u.Scheme != "sc" && u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("the Spark endpoint's scheme must be sc, http or https")
	}
	if u.Scheme == "https" || c.TLS != nil {
		return &url.URL{Scheme: "https", Host: host}, nil
	}
	if c.Token != "" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
		return nil, errors.New("a token is sent to another machine only over TLS: use an https endpoint")
	}
	return &url.URL{Scheme: "http", Host: host}, nil
}

func (c Config) session(address *url.URL) *session {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	// Spark closes a connection that pings more often than every five minutes.
	transport := &http.Transport{TLSClientConfig: c.TLS.Clone(), Protocols: &protocols, HTTP2: &http.HTTP2Config{SendPingTimeout: 6 * time.Minute}}
	return &session{uuid.NewString(), address.String(), c.Token, &http.Client{Transport: transport}}
}

// call sends a request, and waits for the last of its replies.
func (s *session) call(ctx context.Context, method string, m message) error {
	client := connect.NewClient[message, message](s.client, s.address+"/spark.connect.SparkConnectService/"+method,
		connect.WithGRPC(), connect.WithCodec(codec{}))
	req := connect.NewRequest(&m)
	if s.token != "" {
		req.Header().Set("Authorization", "Bearer "+s.token)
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

// run executes a script. However that ends, it stops what is running and frees the session.
func (s *session) run(ctx context.Context, settings map[string]string, script sqlgen.SparkScript) error {
	defer s.client.CloseIdleConnections()
	err := s.call(ctx, "Config", configRequest(s.id, settings))
	for i := 0; err == nil && i < len(script.Statements); i++ {
		err = s.call(ctx, "ExecutePlan", sqlRequest(s.id, script.Statements[i]))
	}
	// If these fail, Spark drops the session once it has been idle for long enough.
	after, done := context.WithTimeout(context.WithoutCancel(ctx), releaseWait)
	defer done()
	if err != nil {
		_ = s.call(after, "Interrupt", interruptRequest(s.id))
	}
	for _, statement := range script.Release {
		_ = s.call(after, "ExecutePlan", sqlRequest(s.id, statement))
	}
	_ = s.call(after, "ReleaseSession", header(s.id))
	return err
}

// fault finds the root cause in the error of a call.
func fault(err error) enginehost.Fault {
	f := enginehost.Fault{Engine: "Spark", Step: -1, Kind: "the call failed", Detail: err.Error()}
	failure, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return f
	}
	text := failure.Message()
	if !connect.IsWireError(err) { // It is not from Spark, so it holds no data.
		f.Kind, f.Detail = failure.Error(), ""
		return f
	}
	if step, reason, raised := sqlgen.Raised(text); raised {
		return enginehost.Fault{Engine: f.Engine, Step: step, Kind: reason, Permanent: true}
	}
	f.Kind, f.Detail = failure.Code().String(), text
	f.Permanent = failure.Code() == connect.CodeUnauthenticated || failure.Code() == connect.CodePermissionDenied
	if class := regexp.MustCompile(`^\[([A-Z_0-9.]+)\] `).FindStringSubmatch(text); class != nil {
		f.Kind, f.Detail = class[1], text[len(class[0]):]
	}
	if i := strings.LastIndex(text, "Caused by: "); i >= 0 {
		f.Detail = text[i+len("Caused by: "):]
	}
	if state := regexp.MustCompile(`SQLSTATE: (22|42|0A)`).FindString(text); state != "" { // bad data, or SQL that cannot run
		f.Permanent = true
	}
	return f
}

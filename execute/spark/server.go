package spark

import (
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"

	"connectrpc.com/connect"

	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/internal/ground/sparkconnect"
)

// server returns that of a profile's jobs.
func (c Config) server(profile string) (sparkconnect.Server, error) {
	address, err := c.address(profile)
	if err != nil {
		return sparkconnect.Server{}, err
	}
	return sparkconnect.Server{URL: address.String(), TLS: c.TLS, Token: c.Token}, nil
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

// faultOf finds the root cause in the error of a script.
func faultOf(err error, script sqlgen.SparkScript) enginehost.Fault {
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
	if step, reason, raised := script.Raised(text); raised {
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

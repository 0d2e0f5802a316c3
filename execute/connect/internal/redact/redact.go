// Package redact words a client's errors without their text, which may hold an
// address, a user's name or data, and would reach a pipeline's author.
package redact

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
)

// As returns an error that says only text. The host can still unwrap the cause.
func As(text string, cause error) error {
	if errors.Is(cause, io.EOF) { // A connection that was cut must not pass for the end of the data.
		cause = fmt.Errorf("%w: %s", io.ErrUnexpectedEOF, cause.Error())
	}
	return redacted{text, cause}
}

// Error returns an error that says only what kind of failure cause is.
func Error(cause error) error { return As(kind(cause), cause) }

type redacted struct {
	text  string
	cause error
}

func (r redacted) Error() string { return r.text }
func (r redacted) Unwrap() error { return r.cause }

func kind(err error) string {
	op, isNet := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "the server did not answer in time"
	case is[*tls.CertificateVerificationError](err):
		return "the server's certificate was not accepted"
	case is[*net.DNSError](err), isNet && op.Op == "dial":
		return "the server cannot be reached"
	case isNet, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, net.ErrClosed):
		return "the connection was lost"
	}
	return fmt.Sprintf("the client failed with a %T, whose text only the host can see", err)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

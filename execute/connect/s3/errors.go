package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"unicode"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
)

// explain words an error by its status and its code alone, since the client's own text has the endpoint,
// the bucket and at times a key's ID. The host can still reach that with errors.As.
func explain(err error) error {
	if err == nil {
		return nil
	}
	answer, answered := errors.AsType[*smithyhttp.ResponseError](err)
	refusal, refused := errors.AsType[smithy.APIError](err)
	if !answered || !refused || answer.Response == nil || answer.Response.Response == nil {
		if errors.Is(err, fs.ErrNotExist) { // as a file of credentials may not, which says nothing of the object
			return errors.New("the client could not be set up: a file that it needs is missing")
		}
		return redact.Error(err)
	}
	status, code := answer.HTTPStatusCode(), refusal.ErrorCode()
	if strings.ContainsFunc(code, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) }) {
		code = http.StatusText(status)
	}
	text := fmt.Sprintf("the server answered %d (%s)", status, code)
	switch {
	case code == "NoSuchBucket":
		return execute.Permanent(redact.As(text+": have the host check its bucket", err))
	case status == http.StatusNotFound && code != "NoSuchUpload", status == http.StatusRequestedRangeNotSatisfiable:
		return redact.As("there is no such object", errors.Join(fs.ErrNotExist, err))
	case status == http.StatusPreconditionFailed:
		return redact.As("the object exists", errors.Join(fs.ErrExist, err))
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return redact.As(text+": have the host check its keys, and what they allow", err)
	}
	return redact.As(text, err)
}

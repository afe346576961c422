package web

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

var (
	// ErrNotFound matches the StatusError of a 404.
	ErrNotFound = errors.New("404 Not Found")
	// ErrSilent is wrapped by the error for a server that took too long to answer, or to go on.
	ErrSilent = errors.New("no answer")
)

// A StatusError is an answer that is no success.
type StatusError struct {
	// Address is the one that was asked for, before any redirect.
	Address *url.URL
	Code    int
	Status  string
	Header  http.Header
	// Body is the start of the answer's body.
	Body []byte
	// RetryAfter is how long the server asked to be left alone, or 0.
	RetryAfter time.Duration
}

func newStatusError(address *url.URL, response *http.Response) *StatusError {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4<<10))
	return &StatusError{address, response.StatusCode, response.Status, response.Header, body, retryAfter(response)}
}

func (e *StatusError) Error() string { return e.Address.Redacted() + ": " + e.Status }

// Is makes a 404 match ErrNotFound.
func (e *StatusError) Is(target error) bool {
	return target == ErrNotFound && e.Code == http.StatusNotFound
}

// retryAfter has the library read the header, which it does only for a 429. GitHub also sends it with a 403.
func retryAfter(response *http.Response) time.Duration {
	if response == nil {
		return 0
	}
	return retryablehttp.DefaultBackoff(0, 0, 0, &http.Response{StatusCode: http.StatusTooManyRequests, Header: response.Header})
}

// A lineError is a failure of the connection, before or in the middle of an answer.
type lineError struct{ error }

func (e lineError) Unwrap() error { return e.error }

// IsPassing reports whether a failure is the connection's, or a status after which another attempt may succeed.
func IsPassing(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok {
		asksToWait := status.Code == http.StatusTooManyRequests || status.RetryAfter > 0
		return asksToWait || status.Code >= http.StatusInternalServerError || status.Code == http.StatusRequestTimeout
	}
	return errors.As(err, new(lineError))
}

// IsGone reports whether a connection failed in a way that waiting seldom cures: no such host, no
// network, a refusal or a bad certificate.
func IsGone(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return !op.Timeout()
	}
	return errors.As(err, new(*tls.CertificateVerificationError))
}

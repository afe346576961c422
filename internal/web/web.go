// Package web is the one HTTP client, for downloads, registries and GitHub.
//
// go-retryablehttp makes the attempts. This package adds what a download of any size needs: a limit on
// silence in place of one on the whole transfer, and another attempt for a body that is cut.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	// Attempts is the most that a request is given.
	Attempts = 5
	// SilentAttempts is how often a server that says nothing is waited for.
	SilentAttempts = 3
	// StallLimit is how long an answer that has begun may pause. It also bounds the wait between attempts.
	StallLimit = time.Minute

	maxRedirects = 10
)

// A Client says how to ask. Its zero value is ready, and all clients share their connections.
type Client struct {
	// Header is sent with the request.
	Header http.Header
	// SameOrigin refuses a redirect to another scheme, host or port. Set it if Header has credentials,
	// which net/http would pass on to a subdomain, and to another port.
	SameOrigin bool
	// FirstAnswer is how long the server has to begin its answer. The default is StallLimit.
	FirstAnswer time.Duration
	// Pause is the wait before the second attempt, and doubles after each. The default is 300 ms.
	Pause time.Duration
	// Answered, if set, is called each time that a server begins an answer, of whatever status.
	Answered func()
	// Retry says whether a failure for which IsPassing holds gets another attempt. The default is WorthRetrying.
	Retry func(err error, attempt int) bool
}

// WorthRetrying gives up at once on a server that is gone, and soon on one that is silent.
func WorthRetrying(err error, attempt int) bool {
	return !IsGone(err) && (attempt < SilentAttempts || !errors.Is(err, ErrSilent))
}

// Get hands a successful answer to read, and then closes its body. Any other status gives a *StatusError.
// If the body is cut, read is called again with a new answer, so it must start afresh each time.
func (c Client) Get(ctx context.Context, address string, read func(*http.Response) error) error {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	maps.Copy(request.Header, c.Header)
	request.Header.Set("User-Agent", "tfrepro")
	retry := c.Retry
	if retry == nil {
		retry = WorthRetrying
	}
	attempt := 0
	client := retryablehttp.Client{
		HTTPClient: &http.Client{Transport: watchdog{cmp.Or(c.FirstAnswer, StallLimit), c.Answered}, CheckRedirect: c.checkRedirect},
		RetryMax:   Attempts - 1, RetryWaitMin: cmp.Or(c.Pause, 300*time.Millisecond), RetryWaitMax: StallLimit,
		Backoff: func(least, most time.Duration, n int, response *http.Response) time.Duration {
			return min(most, max(retryablehttp.DefaultBackoff(least, most, n, nil), retryAfter(response)))
		},
		// Reading here, and not afterwards, makes the body part of the attempt.
		CheckRetry: func(ctx context.Context, response *http.Response, err error) (bool, error) {
			attempt++
			if err == nil {
				err = consume(request.URL, response, read)
			} else if wrapped, ok := errors.AsType[*url.Error](err); ok {
				err = wrapped.Err
			}
			if err != nil && ctx.Err() != nil {
				return false, ctx.Err()
			}
			return IsPassing(err) && retry(err, attempt), err
		},
		ErrorHandler: func(_ *http.Response, err error, attempts int) (*http.Response, error) {
			if attempts == Attempts && IsPassing(err) {
				err = fmt.Errorf("%w, in %d attempts", err, attempts)
			}
			return nil, err
		},
	}
	_, err = client.Do(request) //nolint:bodyclose // consume has closed it
	return err
}

func consume(address *url.URL, response *http.Response, read func(*http.Response) error) error {
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNoContent {
		return newStatusError(address, response)
	}
	return read(response)
}

func (c Client) checkRedirect(next *http.Request, via []*http.Request) error {
	switch from := via[len(via)-1].URL; {
	case c.SameOrigin && !SameOrigin(next.URL, from):
		return fmt.Errorf("not following a redirect away from %s", from.Host)
	case next.URL.Scheme != "https" && next.URL.Scheme != from.Scheme:
		return fmt.Errorf("not following a redirect from %s to an address that is not https", from.Host)
	case len(via) > maxRedirects:
		return fmt.Errorf("%s redirects more than %d times", via[0].URL.Host, maxRedirects)
	}
	return nil
}

// SameOrigin reports whether two addresses have one scheme, host and port.
func SameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// IsAddress reports whether a URL is an http or https address with a host.
func IsAddress(u *url.URL) bool { return u.Host != "" && (u.Scheme == "https" || u.Scheme == "http") }

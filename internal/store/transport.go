package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tfrepro/tfrepro/internal/registry"
)

const (
	hurriedAttempts, patientAttempts = 3, 5
	// silentAttempts is how often a server that says nothing is waited for.
	silentAttempts = 3
	stallLimit     = time.Minute
	maxSmallFile   = 64 << 20
	maxArchive     = 2 << 30
)

var errSilent = errors.New("no answer")

// A network is the way to one maker's servers. It remembers whether they answer.
type network struct {
	config    Config
	transport http.RoundTripper
	answered  atomic.Bool
	outage    outage
}

func newNetwork(config Config) *network {
	return &network{
		config:    config,
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second},
	}
}

// A transfer is the HTTP transport of one listing or download. hc-install swallows or disguises
// errors, so it fetches each file whole before handing it over, and keeps what went wrong.
type transfer struct {
	*network
	// dir takes archives, with progress reported; it is "" for a call that fetches none.
	dir      string
	progress func(done, total int64)
	// wantsArchive says that the next file is the archive, whatever its name.
	wantsArchive bool
	// edit, if set, may change a file other than the archive before it is handed over.
	edit func(name string, data []byte) ([]byte, error)

	err     error
	archive string
}

func (t *transfer) client() *http.Client { return &http.Client{Transport: t} }

// A passingError is a failure after which another attempt may succeed.
type passingError struct {
	error
	// after is how long the server asked to be left alone, or 0.
	after time.Duration
}

func (e passingError) Unwrap() error { return e.error }

func (t *transfer) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.retry(req)
	if err != nil {
		t.err = err
	}
	return resp, err
}

func (t *transfer) retry(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if err := t.outage.current(ctx); err != nil {
		return nil, err
	}
	patient := isPatient(ctx)
	for attempt, pause := 1, t.config.patience/100; ; attempt, pause = attempt+1, 2*pause {
		resp, err := t.try(req)
		passing, isPassing := errors.AsType[passingError](err)
		isLast := attempt == patientAttempts || (!patient && (attempt == hurriedAttempts || passing.after > 0 || !t.answered.Load()))
		isSilent := errors.Is(err, errSilent)
		switch {
		case !isPassing:
			return resp, err
		case isGone(err) && !t.answered.Load():
			return nil, t.outage.begin(ctx, fmt.Errorf("unreachable: %w", err), false)
		case isLast && !patient, isSilent && (!patient || attempt >= silentAttempts):
			return nil, t.outage.begin(ctx, fmt.Errorf("unreachable: %w", err), true)
		case isLast: // a server that fails on one file may well have the next
			return nil, fmt.Errorf("%w, in %d attempts", err, attempt)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(max(pause, min(passing.after, stallLimit))):
		}
	}
}

// isGone reports whether a connection failed in a way that waiting does not cure: no such host, no
// network, a refusal or a bad certificate.
func isGone(err error) bool {
	op, isOp := errors.AsType[*net.OpError](err)
	return (isOp && (op.Op == "dial" || op.Op == "proxyconnect") && !op.Timeout()) || errors.As(err, new(*tls.CertificateVerificationError))
}

func (t *transfer) try(req *http.Request) (*http.Response, error) {
	limit := t.config.firstAnswerLimit(req.Context())
	if t.answered.Load() {
		limit = max(limit, stallLimit)
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	watchdog := time.AfterFunc(limit, func() {
		cancel(fmt.Errorf("%w from %s in time; TFREPRO_CONNECT_TIMEOUT allows longer", errSilent, req.URL.Host))
	})
	defer watchdog.Stop()
	// A client, to follow redirects.
	resp, err := (&http.Client{Transport: t.transport}).Do(req.Clone(ctx))
	if err != nil {
		err = errors.Unwrap(err)
	} else {
		defer resp.Body.Close()
		t.answered.Store(true)
		t.outage.end()
		watchdog.Reset(stallLimit)
		if err := statusError(req, resp); err != nil {
			return nil, err
		}
		if resp, err = t.spool(req, resp, func() { watchdog.Reset(stallLimit) }); err == nil || errors.As(err, new(contentError)) {
			return resp, err
		}
		err = fmt.Errorf("the transfer of %s was cut: %w", path.Base(req.URL.Path), err)
	}
	pathErr, isOurs := errors.AsType[*fs.PathError](err)
	switch {
	case req.Context().Err() != nil:
		return nil, req.Context().Err()
	case isOurs:
		return nil, stopError{pathErr}
	}
	return nil, passingError{error: cmp.Or(context.Cause(ctx), err)}
}

// errNotFound is the registry's, so that its client can tell a 404 that this transport has seen.
var errNotFound = registry.ErrNotFound

func statusError(req *http.Request, resp *http.Response) error {
	err := fmt.Errorf("%s: %s", req.URL.Redacted(), resp.Status)
	switch code := resp.StatusCode; {
	case code == http.StatusOK, code == http.StatusNoContent:
		return nil
	case code == http.StatusNotFound:
		return fmt.Errorf("%s: %w", req.URL.Redacted(), errNotFound)
	case code >= 500, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		seconds, _ := strconv.Atoi(resp.Header.Get("Retry-After"))
		return passingError{err, time.Duration(seconds) * time.Second}
	}
	return err
}

// A contentError is about a file that arrived whole, so another attempt would give the same.
type contentError struct{ error }

func (e contentError) Unwrap() error { return e.error }

// spool reads a whole response. It sets the length and the type, about which hc-install is
// stricter than file servers are.
func (t *transfer) spool(req *http.Request, from *http.Response, alive func()) (*http.Response, error) {
	resp := &http.Response{Status: from.Status, StatusCode: from.StatusCode, Header: from.Header.Clone(), Request: from.Request}
	body := &watchedReader{r: from.Body, seen: func(int64) { alive() }}
	name := path.Base(req.URL.Path)
	if t.dir == "" || (!t.wantsArchive && !strings.HasSuffix(name, ".zip") && !strings.HasSuffix(name, ".tar.gz")) {
		data, err := io.ReadAll(io.LimitReader(body, maxSmallFile+1))
		if len(data) > maxSmallFile {
			return nil, contentError{fmt.Errorf("%s is larger than %d MiB, which is the limit", name, maxSmallFile>>20)}
		}
		if err == nil && t.edit != nil {
			if data, err = t.edit(name, data); err != nil {
				return nil, contentError{err}
			}
		}
		resp.Header.Set("Content-Type", "application/json")
		resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(data)), int64(len(data))
		return resp, err
	}
	t.archive = filepath.Join(t.dir, "archive")
	f, err := os.Create(t.archive)
	if err != nil {
		return nil, err
	}
	body.seen = func(n int64) { alive(); t.progress(n, from.ContentLength) }
	if resp.ContentLength, err = io.Copy(f, io.LimitReader(body, maxArchive)); err == nil {
		_, err = f.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	resp.Header.Set("Content-Type", "application/zip")
	resp.Body = &closingFile{f}
	return resp, nil
}

// get returns a file other than the archive.
func (t *transfer) get(ctx context.Context, address string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := t.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

// A closingFile closes itself at its end. tofudl closes no body, and Windows cannot remove a file that is open.
type closingFile struct{ f *os.File }

func (c *closingFile) Read(p []byte) (int, error) {
	if c.f == nil {
		return 0, io.EOF
	}
	n, err := c.f.Read(p)
	if err != nil {
		_ = c.Close()
	}
	return n, err
}

func (c *closingFile) Close() (err error) {
	if c.f != nil {
		err, c.f = c.f.Close(), nil
	}
	return err
}

type watchedReader struct {
	r     io.Reader
	total int64
	seen  func(total int64)
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.r.Read(p)
	w.total += int64(n)
	w.seen(w.total)
	return n, err
}

package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	attempts     = 3
	stallLimit   = time.Minute
	maxSmallFile = 64 << 20
	maxArchive   = 2 << 30
)

var errNotFound = errors.New("404 Not Found")

// A network remembers whether a maker's server answers. It has little time for its first answer, so that
// an unreachable one costs little, and is then not tried again.
type network struct {
	transport      http.RoundTripper
	connectTimeout time.Duration

	mu       sync.Mutex
	answered bool
	down     error
}

// A transfer is the HTTP transport of one call to hc-install or tofudl. Both swallow or disguise
// the errors of a download, so it fetches each file whole before handing it over, and keeps what
// went wrong. They still do the verifying.
type transfer struct {
	*network
	// dir takes archives, with progress reported; it is "" for a call that fetches none.
	dir      string
	progress func(done, total int64)

	err     error
	archive string
}

func (t *transfer) client() *http.Client { return &http.Client{Transport: t} }

func (t *transfer) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	for attempt := 1; ; attempt++ {
		var retry bool
		resp, retry, err = t.try(req)
		if !retry || attempt == attempts {
			if retry {
				err = t.markDown(err)
			}
			break
		}
		select {
		case <-req.Context().Done():
		case <-time.After(time.Duration(attempt) * 100 * time.Millisecond):
		}
	}
	if err != nil {
		t.err = err
	}
	return resp, err
}

func (n *network) markDown(err error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.down == nil {
		n.down = fmt.Errorf("unreachable: %w", err)
	}
	return n.down
}

func (t *transfer) try(req *http.Request) (resp *http.Response, retry bool, err error) {
	t.mu.Lock()
	answered, down := t.answered, t.down
	t.mu.Unlock()
	if down != nil {
		return nil, false, down
	}
	limit := t.connectTimeout
	if answered {
		limit = stallLimit
	}
	ctx, cancel := context.WithCancelCause(req.Context())
	defer cancel(nil)
	watchdog := time.AfterFunc(limit, func() {
		cancel(fmt.Errorf("no answer from %s in time; TFREPRO_CONNECT_TIMEOUT allows longer", req.URL.Host))
	})
	defer watchdog.Stop()
	// A client, to follow redirects.
	resp, err = (&http.Client{Transport: t.transport}).Do(req.Clone(ctx))
	if err == nil {
		defer resp.Body.Close()
		t.mu.Lock()
		t.answered, answered = true, true
		t.mu.Unlock()
		watchdog.Reset(stallLimit)
		switch code := resp.StatusCode; {
		case code == http.StatusNotFound:
			return nil, false, fmt.Errorf("%s: %w", req.URL.Redacted(), errNotFound)
		case code != http.StatusOK:
			return nil, code >= 500 || code == http.StatusTooManyRequests, fmt.Errorf("%s: %s", req.URL.Redacted(), resp.Status)
		}
		if resp, err = t.spool(req, resp, func() { watchdog.Reset(stallLimit) }); err == nil {
			return resp, false, nil
		}
		err = fmt.Errorf("the transfer of %s was cut: %w", path.Base(req.URL.Path), err)
	}
	var pathErr *fs.PathError
	switch {
	case req.Context().Err() != nil:
		return nil, false, req.Context().Err()
	case errors.As(err, &pathErr):
		return nil, false, stopError{pathErr}
	case ctx.Err() != nil:
		return nil, false, t.markDown(context.Cause(ctx))
	case !answered:
		return nil, false, t.markDown(errors.Unwrap(err))
	}
	return nil, true, err
}

// spool reads a whole response. It sets the length and the type, about which hc-install is
// stricter than file servers are.
func (t *transfer) spool(req *http.Request, from *http.Response, alive func()) (*http.Response, error) {
	resp := &http.Response{Status: from.Status, StatusCode: from.StatusCode, Header: http.Header{}, Request: req}
	body := &watchedReader{r: from.Body, seen: func(int64) { alive() }}
	name := path.Base(req.URL.Path)
	if t.dir == "" || (!strings.HasSuffix(name, ".zip") && !strings.HasSuffix(name, ".tar.gz")) {
		data, err := io.ReadAll(io.LimitReader(body, maxSmallFile))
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
	resp.Body = f
	return resp, nil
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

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
	"sync/atomic"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/web"
)

const (
	hurriedAttempts = 3
	maxSmallFile    = 64 << 20
	maxArchive      = 2 << 30
)

// A network is the way to one maker's servers. It remembers whether they answer.
type network struct {
	config   Config
	answered atomic.Bool
	outage   outage
}

func newNetwork(config Config) *network { return &network{config: config} }

// ask gets a file, in a hurry or with patience as ctx says. A server that cannot be reached begins an outage.
func (n *network) ask(ctx context.Context, address string, read func(*http.Response) error) error {
	if err := n.outage.current(ctx); err != nil {
		return err
	}
	client := web.Client{
		FirstAnswer: n.config.firstAnswerLimit(ctx), Pause: n.config.patience / 100,
		Answered: func() { n.answered.Store(true); n.outage.end() },
		Retry:    func(err error, attempt int) bool { return n.isWorthRetrying(ctx, err, attempt) },
	}
	if n.answered.Load() {
		client.FirstAnswer = max(client.FirstAnswer, web.StallLimit)
	}
	switch err := client.Get(ctx, address, read); {
	case !web.IsPassing(err):
		return err
	case web.IsGone(err) && !n.answered.Load():
		return n.outage.begin(ctx, fmt.Errorf("unreachable: %w", err), false)
	case errors.Is(err, web.ErrSilent):
		return n.outage.begin(ctx, fmt.Errorf("unreachable: %w; TFREPRO_CONNECT_TIMEOUT allows longer", err), true)
	case !isPatient(ctx):
		return n.outage.begin(ctx, fmt.Errorf("unreachable: %w", err), true)
	default: // a server that fails on one file may well have the next
		return err
	}
}

func (n *network) isWorthRetrying(ctx context.Context, err error, attempt int) bool {
	if isPatient(ctx) {
		return web.WorthRetrying(err, attempt) || (web.IsGone(err) && n.answered.Load())
	}
	if status, ok := errors.AsType[*web.StatusError](err); ok && status.RetryAfter > 0 {
		return false
	}
	return attempt < hurriedAttempts && n.answered.Load() && !errors.Is(err, web.ErrSilent)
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

func (t *transfer) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	err = t.ask(req.Context(), req.URL.String(), func(from *http.Response) (err error) {
		resp, err = t.spool(path.Base(req.URL.Path), from) //nolint:bodyclose // it is the caller's
		return err
	})
	if ours, ok := errors.AsType[*fs.PathError](err); ok {
		err = stopError{ours}
	}
	if err != nil {
		t.err = err
		return nil, err
	}
	return resp, nil
}

// spool reads a whole response. It sets the length and the type, about which hc-install is
// stricter than file servers are.
func (t *transfer) spool(name string, from *http.Response) (*http.Response, error) {
	resp := &http.Response{Status: from.Status, StatusCode: from.StatusCode, Header: from.Header.Clone(), Request: from.Request}
	if t.dir == "" || (!t.wantsArchive && !strings.HasSuffix(name, ".zip") && !strings.HasSuffix(name, ".tar.gz")) {
		data, err := text.ReadLimited(from.Body, maxSmallFile, name)
		if err == nil && t.edit != nil {
			data, err = t.edit(name, data)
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
	body := &watchedReader{r: from.Body, seen: func(n int64) { t.progress(n, from.ContentLength) }}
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

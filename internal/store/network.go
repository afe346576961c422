package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/tfrepro/tfrepro/internal/signed"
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

// get asks for a file, in a hurry or with patience as ctx says. A server that cannot be reached begins an outage.
func (n *network) get(ctx context.Context, address string, read func(*http.Response) error) error {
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

// patientGet is get for a caller that has no other source.
func (n *network) patientGet(ctx context.Context, address string, read func(*http.Response) error) error {
	return n.get(patiently(ctx), address, read)
}

// file returns a file other than an archive.
func (n *network) file(ctx context.Context, address string) (data []byte, err error) {
	err = n.get(ctx, address, func(response *http.Response) (err error) {
		data, err = text.ReadLimited(response.Body, maxSmallFile, "a list of versions or checksums")
		return err
	})
	return data, err
}

// A download is an archive, with the SHA-256 that its publisher gives for it.
type download struct{ address, sha256 string }

// archive writes a download into dir, and returns its path if it has the right checksum.
func (n *network) archive(ctx context.Context, d download, dir string, progress func(done, total int64)) (string, error) {
	path, sum := filepath.Join(dir, "archive"), sha256.New()
	err := n.get(ctx, d.address, func(response *http.Response) error {
		f, err := os.Create(path)
		if err != nil {
			return err
		}
		sum.Reset()
		body := &watchedReader{r: response.Body, seen: func(done int64) { progress(done, response.ContentLength) }}
		_, err = io.Copy(io.MultiWriter(f, sum), io.LimitReader(body, maxArchive))
		return cmp.Or(err, f.Close())
	})
	if ours, ok := errors.AsType[*fs.PathError](err); ok {
		return "", stopError{ours}
	} else if err == nil && hex.EncodeToString(sum.Sum(nil)) != d.sha256 {
		err = fmt.Errorf("%w: the archive does not have the published checksum", signed.ErrUnverified)
	}
	return path, err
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

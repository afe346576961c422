package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"time"
)

// A watchdog is a transport that ends a request whose server falls silent.
type watchdog struct {
	firstAnswer time.Duration
	answered    func()
}

func (w watchdog) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	limit := w.firstAnswer
	if request.Response != nil { // the redirect was the first answer
		limit = max(limit, StallLimit)
	}
	timer := time.AfterFunc(limit, func() { cancel(fmt.Errorf("%w from %s in time", ErrSilent, request.URL.Host)) })
	stop := func() { timer.Stop(); cancel(nil) }
	response, err := http.DefaultTransport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		defer stop()
		return nil, lineError{cmp.Or(context.Cause(ctx), err)}
	}
	timer.Reset(StallLimit)
	if w.answered != nil {
		w.answered()
	}
	response.Body = &watchedBody{body: response.Body, timer: timer, stop: stop, explain: func(err error) error {
		return lineError{fmt.Errorf("the transfer of %s was cut: %w", path.Base(request.URL.Path), cmp.Or(context.Cause(ctx), err))}
	}}
	return response, nil
}

type watchedBody struct {
	body    io.ReadCloser
	timer   *time.Timer
	stop    func()
	explain func(error) error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if err == nil {
		b.timer.Reset(StallLimit)
	} else if !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.stop()
	return b.body.Close()
}

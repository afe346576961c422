package store

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A source is first asked in a hurry if another could take its place: it has ConnectTimeout to answer.
// If no other has what is wanted, it is asked again with patience, which waits and retries as a
// download tool does. The choice travels in the context, past the lists and the locks.

const (
	// defaultPatience is how long each attempt waits for a first answer when there is no hurry.
	defaultPatience = 30 * time.Second
	// downFor is how long a failure to reach a source is believed.
	downFor = time.Minute
)

type patienceKey struct{}

func patiently(ctx context.Context) context.Context {
	return context.WithValue(ctx, patienceKey{}, true)
}

func isPatient(ctx context.Context) bool { return ctx.Value(patienceKey{}) != nil }

// firstAnswerLimit returns how long a source has for its first answer.
func (c Config) firstAnswerLimit(ctx context.Context) time.Duration {
	if isPatient(ctx) {
		return max(c.patience, c.ConnectTimeout)
	}
	return c.ConnectTimeout
}

// A hurriedError is a failure that patience might cure.
type hurriedError struct{ error }

func (e hurriedError) Unwrap() error { return e.error }

// An outage remembers that a server could not be reached, so that each release does not wait for it again.
type outage struct {
	mu    sync.Mutex
	err   error
	since time.Time
}

// begin records a failure, and returns it. mayBeSlow says that the server was not seen to be gone.
func (o *outage) begin(ctx context.Context, err error, mayBeSlow bool) error {
	if mayBeSlow && !isPatient(ctx) {
		err = hurriedError{err}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.err, o.since = err, time.Now()
	return err
}

func (o *outage) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.err = nil
}

// current returns the failure that makes it pointless to ask now, or nil. One that came of a hurry
// holds for all that is asked in a hurry, and for nothing else.
func (o *outage) current(ctx context.Context) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if isHurried(o.err) && isPatient(ctx) || !isHurried(o.err) && time.Since(o.since) > downFor {
		return nil
	}
	return o.err
}

func isHurried(err error) bool { return errors.As(err, new(hurriedError)) }

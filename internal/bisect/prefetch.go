package bisect

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A prefetcher fetches the releases that a search may want next, while its probes run.
type prefetcher struct {
	fetch func(ctx context.Context, item int)

	running sync.WaitGroup
	// cancels holds the fetches that are waiting or under way. Only the search's goroutine uses it.
	cancels map[int]context.CancelFunc
	waits   []context.CancelFunc
}

// round drops the fetches that are no longer wanted, and plans those of next. They wait for the
// fetches of now, which the search is waiting for, and then go two at a time.
func (p *prefetcher) round(ctx context.Context, now, next []int) {
	// A guess that the probes outrun only takes a core from them. With several probes at once, most
	// guesses are wrong, so they wait for probes that are really slow.
	headStart := 200 * time.Millisecond
	if len(next) > 2 {
		headStart = 2 * time.Second
	}
	if p.cancels == nil {
		p.cancels = map[int]context.CancelFunc{}
	}
	for item, cancel := range p.cancels {
		if !slices.Contains(now, item) && !slices.Contains(next, item) {
			cancel()
			delete(p.cancels, item)
		}
	}
	if len(next) == 0 {
		return
	}
	waiting := p.untilStop(ctx)
	ready, turns := make(chan struct{}), make(chan struct{}, 2)
	p.running.Go(func() {
		for _, item := range now {
			p.fetch(waiting, item)
		}
		time.AfterFunc(headStart, func() { close(ready) })
	})
	for _, item := range next {
		if p.cancels[item] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		p.cancels[item] = cancel
		p.running.Go(func() {
			select {
			case <-ready:
				turns <- struct{}{}
				p.fetch(ctx, item)
				<-turns
			case <-ctx.Done():
			}
		})
	}
}

// start fetches an item that is sure to be wanted, and then calls done.
func (p *prefetcher) start(ctx context.Context, item int, done func()) {
	ctx = p.untilStop(ctx)
	p.running.Go(func() {
		p.fetch(ctx, item)
		done()
	})
}

func (p *prefetcher) untilStop(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	p.waits = append(p.waits, cancel)
	return ctx
}

func (p *prefetcher) stop() {
	for _, cancel := range p.cancels {
		cancel()
	}
	for _, cancel := range p.waits {
		cancel()
	}
	p.running.Wait()
}

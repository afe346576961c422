package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/tfrepro/tfrepro/internal/render"
)

// A progress shows what is going on: with bars on a terminal, and as plain lines elsewhere.
// It is safe for concurrent use.
type progress struct {
	w        io.Writer
	terminal bool

	mu   sync.Mutex
	bars *mpb.Progress // nil while there are none
	live map[*mpb.Bar]bool
}

func newProgress(w io.Writer) *progress {
	return &progress{w: w, terminal: render.IsTerminal(w), live: map[*mpb.Bar]bool{}}
}

// printf writes a line, above the bars if there are any.
func (p *progress) printf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.w
	if p.bars != nil {
		w = p.bars
	}
	fmt.Fprintf(w, format+"\n", args...)
}

// Warn writes a warning.
func (p *progress) Warn(message string) { p.printf("warning: %s", render.Plain(message)) }

// stop removes the bars, so that results can be written.
func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars == nil {
		return
	}
	for bar := range p.live {
		bar.Abort(true)
	}
	clear(p.live)
	p.bars.Wait()
	p.bars = nil
}

// A bar is one line of the display. Off a terminal it shows nothing.
type bar struct {
	progress *progress
	bar      *mpb.Bar
	state    atomic.Pointer[barState]
}

type barState struct {
	done, total int64
	detail      string
}

// bar adds a line. It has a bar once a total is set, and until then a spinner.
func (p *progress) bar(label string) *bar {
	b := &bar{progress: p}
	b.set(0, 0, "")
	if !p.terminal {
		return b
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars == nil {
		p.bars = mpb.New(mpb.WithOutput(p.w), mpb.WithRefreshRate(120*time.Millisecond))
	}
	started := time.Now()
	b.bar = p.bars.New(0, mpb.NopStyle(), mpb.PrependDecorators(decor.Any(func(decor.Statistics) string {
		const width = 24
		s, elapsed := b.state.Load(), time.Since(started)
		gauge := string(`|/-\`[elapsed/(120*time.Millisecond)%4])
		if s.total > 0 {
			n := int(min(s.done, s.total) * width / s.total)
			gauge = "[" + strings.Repeat("=", n) + strings.Repeat(" ", width-n) + "]"
		}
		return fmt.Sprintf("%s %s %s %s", label, gauge, elapsed.Round(time.Second), s.detail)
	})))
	p.live[b.bar] = true
	return b
}

func (b *bar) set(done, total int64, detail string) { b.state.Store(&barState{done, total, detail}) }

func (b *bar) remove() {
	b.progress.mu.Lock()
	defer b.progress.mu.Unlock()
	if b.progress.live[b.bar] {
		b.bar.Abort(true)
		delete(b.progress.live, b.bar)
	}
}

// Download shows one download.
func (p *progress) Download(name, source string) (progress func(done, total int64), finish func(error)) {
	label := fmt.Sprintf("fetching %s (%s)", name, source)
	if !p.terminal {
		p.printf("%s", label)
	}
	b := p.bar(label)
	progress = func(done, total int64) { b.set(done, total, megabytes(done)) }
	return progress, func(err error) {
		b.remove()
		if err != nil && !errors.Is(err, context.Canceled) {
			p.Warn(fmt.Sprintf("%s from %s: %v", name, source, err))
		}
	}
}

func megabytes(n int64) string { return fmt.Sprintf("%.1f MB", float64(n)/1e6) }

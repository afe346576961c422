// Package progress is how every package tells the user what is going on. Results are not its
// business: they go to standard output, and a Display to standard error.
package progress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Display shows lines of text and, on a terminal, bars under them. It is safe for concurrent use.
type Display struct {
	// Verdict words a result. The default is its label, and it may be replaced before the display is used.
	Verdict func(result.Result) string
	// Live says that bars are shown. Without them, whoever would update one may print a line.
	Live bool

	w    io.Writer
	mu   sync.Mutex
	bars *mpb.Progress // nil while there are none
	open map[*mpb.Bar]bool
}

// New returns a display that writes to w.
func New(w io.Writer) *Display {
	f, isFile := w.(*os.File)
	live := isFile && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	return &Display{Verdict: result.Result.Label, Live: live, w: w, open: map[*mpb.Bar]bool{}}
}

// Printf writes a line, above the bars if there are any.
func (p *Display) Printf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.w
	if p.bars != nil {
		w = p.bars
	}
	fmt.Fprintf(w, format+"\n", args...)
}

// say writes a sentence, wrapped on a terminal. The lines after its first may be for copying, and stay whole.
func (p *Display) say(message string) {
	first, rest, _ := strings.Cut(message, "\n")
	p.Printf("%s", strings.TrimSuffix(text.Wrap(first, text.TerminalWidth(p.w))+"\n"+rest, "\n"))
}

// Note writes something that the user should know about a result.
func (p *Display) Note(format string, args ...any) {
	p.say("note: " + strings.ReplaceAll(text.Plain(fmt.Sprintf(format, args...)), "\n", "\n  "))
}

// Warn writes warnings.
func (p *Display) Warn(messages ...string) {
	for _, message := range messages {
		p.say("warning: " + text.Plain(message))
	}
}

// Stop removes the bars, so that results can be written.
func (p *Display) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars == nil {
		return
	}
	for bar := range p.open {
		bar.Abort(true)
	}
	clear(p.open)
	p.bars.Wait()
	p.bars = nil
}

// A Bar is one line of the display. Off a terminal it shows nothing.
type Bar struct {
	display *Display
	bar     *mpb.Bar
	state   atomic.Pointer[barState]
}

type barState struct {
	done, total int64
	detail      string
}

// Bar adds a line. It has a bar once a total is set, and until then a spinner.
func (p *Display) Bar(label string) *Bar {
	b := &Bar{display: p}
	b.Set(0, 0, "")
	if !p.Live {
		return b
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars == nil {
		p.bars = mpb.New(mpb.WithOutput(p.w), mpb.WithRefreshRate(120*time.Millisecond))
	}
	started := time.Now()
	b.bar = p.bars.New(0, mpb.NopStyle(), mpb.PrependDecorators(decor.Any(func(decor.Statistics) string {
		const width = 12
		s, elapsed := b.state.Load(), time.Since(started)
		gauge := string(`|/-\`[elapsed/(120*time.Millisecond)%4])
		if s.total > 0 {
			n := int(min(s.done, s.total) * width / s.total)
			gauge = "[" + strings.Repeat("=", n) + strings.Repeat(" ", width-n) + "]"
		}
		return fmt.Sprintf("%s %s %s %s", label, gauge, elapsed.Round(time.Second), s.detail)
	})))
	p.open[b.bar] = true
	return b
}

// Set updates the bar. A total of 0 or less is not known.
func (b *Bar) Set(done, total int64, detail string) { b.state.Store(&barState{done, total, detail}) }

// Remove takes the bar off the display.
func (b *Bar) Remove() {
	b.display.mu.Lock()
	defer b.display.mu.Unlock()
	if b.display.open[b.bar] {
		b.bar.Abort(true)
		delete(b.display.open, b.bar)
	}
}

// Download shows one download. progress may never be called.
func (p *Display) Download(name, source string) (progress func(done, total int64), finish func(error)) {
	label := fmt.Sprintf("fetching %s (%s)", name, source)
	if !p.Live {
		p.Printf("%s", label)
	}
	b := p.Bar(label)
	progress = func(done, total int64) { b.Set(done, total, text.Size(done)) }
	return progress, func(err error) {
		b.Remove()
		if err != nil && !errors.Is(err, context.Canceled) {
			p.Warn(fmt.Sprintf("%s from %s: %v", name, source, err))
		}
	}
}

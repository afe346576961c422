package tap

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/text"
)

// capture has a command's output pass through this process. It returns what to call for that output once the command has
// ended. With dropsWarning, the warning about overridden providers does not get through.
func capture(cmd *exec.Cmd, dropsWarning bool) func() observe.Output {
	var copies sync.WaitGroup
	var writers []*os.File
	tee := func(to *os.File) (*os.File, *stream) {
		s := &stream{to: to, dropsWarning: dropsWarning}
		r, w, err := openLike(to)
		if err != nil {
			return to, s
		}
		writers = append(writers, w)
		copies.Go(func() { s.copy(r) })
		return w, s
	}
	w, stdout := tee(os.Stdout)
	stderr := &stream{}
	// Two streams into one place would no longer keep their order.
	if cmd.Stdout, cmd.Stderr = w, w; !isSame(os.Stdout, os.Stderr) {
		cmd.Stderr, stderr = tee(os.Stderr)
	}
	return func() (out observe.Output) {
		for _, w := range writers {
			_ = w.Close()
		}
		stdout.await(&copies, stderr)
		out.Stdout, out.StdoutCut = stdout.text()
		out.Stderr, out.StderrCut = stderr.text()
		if isSame(os.Stdout, os.Stderr) {
			out.Stderr, out.StderrCut = out.Stdout, out.StdoutCut
		}
		return out
	}
}

func isSame(a, b *os.File) bool {
	x, errA := a.Stat()
	y, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// openLike returns a pipe, or if to is a terminal another of its size, so that Terraform wraps its lines as it would have.
func openLike(to *os.File) (r, w *os.File, err error) {
	if term.IsTerminal(int(to.Fd())) {
		if r, w, err = pty.Open(); err == nil {
			_ = pty.InheritSize(to, w)
			_, _ = term.MakeRaw(int(w.Fd())) // the real terminal changes the line ends
			return r, w, nil
		}
	}
	return os.Pipe()
}

// A stream is one output of the user's command.
type stream struct {
	to           io.Writer
	dropsWarning bool

	mu   sync.Mutex
	kept proc.Capped
	// isBusy says that what was read is being written, which takes as long as a pager likes.
	isBusy atomic.Bool
}

// await waits until all that the command printed has got through, and not for a child that it has left behind.
func (s *stream) await(copies *sync.WaitGroup, other *stream) {
	done := make(chan struct{})
	go func() {
		copies.Wait()
		close(done)
	}()
	for idle := 0; idle < 10; idle++ {
		select {
		case <-done:
			return
		case <-time.After(100 * time.Millisecond):
			if s.isBusy.Load() || other.isBusy.Load() {
				idle = 0
			}
		}
	}
}

func (s *stream) text() (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kept.Text()
}

func (s *stream) copy(r io.ReadCloser) {
	defer func() { _ = r.Close() }() // if the reader of the output has gone, the command learns of it as it would have
	buffer := make([]byte, 64<<10)
	var held []byte
	for {
		n, err := r.Read(buffer)
		s.isBusy.Store(true)
		chunk := slices.Concat(held, buffer[:n])
		if held = nil; s.dropsWarning {
			chunk, held = dropWarning(chunk, err != nil)
		}
		s.mu.Lock()
		_, _ = s.kept.Write(chunk)
		s.mu.Unlock()
		_, errWrite := s.to.Write(chunk)
		if s.isBusy.Store(false); err != nil || errWrite != nil {
			return
		}
	}
}

const (
	overridesWarning = "Provider development overrides are in effect"
	colour           = `(?:\x1b\[[\d;]*m)*`
)

// The forms of the warning: in a box, as JSON, alone or among others under -compact-warnings, and plain.
var (
	warningRE = text.Regexp(colour + `╷` + colour + `\n.*` + overridesWarning + `(?s:.*?)╵` + colour + `\n` + colour +
		`|(?m:^\{"@level".*` + overridesWarning + `.*\n)` +
		`|` + colour + `\n?` + colour + `Warnings:` + colour + `\n\n` + colour + `- ` + overridesWarning + `\n\nTo see the full warning.*\n` +
		`|(?m:^- ` + overridesWarning + `\n)` +
		`|\n?` + colour + `Warning: ` + colour + overridesWarning + `(?s:.*?)(?:releases\.|affected\s+by\s+them)` + colour + `\n`)
	warningStartRE = text.Regexp(`(?:` + colour + `╷` + colour + `\n|\n|^).*` + overridesWarning)
)

// dropWarning returns a piece of output without the warning. If it ends inside the warning, that part is held back.
func dropWarning(chunk []byte, isLast bool) (rest, held []byte) {
	const longest = 32 << 10
	if !bytes.Contains(chunk, []byte(overridesWarning)) {
		return chunk, nil
	}
	chunk = warningRE().ReplaceAll(chunk, nil)
	if at := warningStartRE().FindIndex(chunk); at != nil && !isLast && len(chunk)-at[0] < longest && !bytes.Contains(chunk, []byte("Enter a value")) {
		return chunk[:at[0]:at[0]], chunk[at[0]:]
	}
	return chunk, nil
}

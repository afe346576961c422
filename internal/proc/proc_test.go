//go:build unix

package proc

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

func newGroup(t *testing.T) *Group {
	t.Helper()
	var s Session
	g, _, err := s.NewGroup()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		g.Close()
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return g
}

func shell(command string) Spec {
	path, args := Shell(command)
	return Spec{Path: path, Args: args, Env: []string{"PATH=" + os.Getenv("PATH")}}
}

// awaitDeath fails if the process whose pid is in text goes on running. A zombie has ended.
func awaitDeath(t *testing.T, text string) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		t.Fatalf("no pid in %q", text)
	}
	for range 1000 {
		out, err := newGroup(t).Run(t.Context(), shell("ps -o stat= -p "+strconv.Itoa(pid)))
		if state := strings.TrimSpace(out.Stdout); err == nil && out.Stderr == "" && (state == "" || state[0] == 'Z') {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Errorf("process %d still runs", pid)
}

func TestOutcome(t *testing.T) {
	spec := shell("cat; echo err >&2; exit 3")
	spec.Stdin = "in"
	if o, err := newGroup(t).Run(t.Context(), spec); err != nil || o.Exit != 3 || o.Stdout != "in" || o.Stderr != "err\n" {
		t.Errorf("%+v, %v", o, err)
	}
	if o, _ := newGroup(t).Run(t.Context(), shell("kill -SEGV $$")); o.Exit != -1 || !o.Faulted || o.Signal != "SIGSEGV" {
		t.Errorf("%+v", o)
	}
}

func TestProgramsDoNotInheritAnIgnoredInterrupt(t *testing.T) {
	signal.Ignore(os.Interrupt)
	defer signal.Reset(os.Interrupt)
	if o, err := newGroup(t).Run(t.Context(), shell("kill -INT $$")); o.Signal != "SIGINT" {
		t.Errorf("%+v, %v", o, err)
	}
}

func TestTimeoutEndsTheTree(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	o, err := newGroup(t).Run(ctx, shell("sleep 600 & echo $!; wait"))
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("%+v, %v", o, err)
	}
	awaitDeath(t, o.Stdout)
}

func TestCancelIsAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	p, err := newGroup(t).Start(ctx, shell("sleep 600"))
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := p.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestCloseEndsWhatWasLeftBehind(t *testing.T) {
	commands := []string{"sleep 600 & echo $!"} // it holds the pipes, too
	if runtime.GOOS == "linux" {
		commands = append(commands, "setsid sh -c 'echo $$; exec sleep 600 >&- 2>&-' &")
	}
	for _, command := range commands {
		g := newGroup(t)
		o, err := g.Run(t.Context(), shell(command))
		g.Close()
		if err != nil || o.Exit != 0 {
			t.Fatalf("%+v, %v", o, err)
		}
		awaitDeath(t, o.Stdout)
	}
}

func TestOutputIsCapped(t *testing.T) {
	o, err := newGroup(t).Run(t.Context(), shell("echo first; head -c 40000000 /dev/zero; echo last"))
	if err != nil || !o.StdoutCut || len(o.Stdout) > MaxOutput+100 ||
		!strings.HasPrefix(o.Stdout, "first") || !strings.HasSuffix(o.Stdout, "\x00last\n") {
		t.Errorf("%d bytes, cut %v, %v", len(o.Stdout), o.StdoutCut, err)
	}
	var c Capped
	whole := strings.Repeat("0123456789abcdef", MaxOutput/16)
	if _, err := c.Write([]byte(whole)); err != nil {
		t.Fatal(err)
	}
	if got, cut := c.Text(); cut || got != whole {
		t.Error("output of exactly the limit was changed")
	}
}

func TestSweepRemovesOnlyDeadSessions(t *testing.T) {
	base := t.TempDir()
	for _, name := range []string{"dead", "live"} {
		path := filepath.Join(base, sessionPrefix+name, lockName)
		if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600),
			os.Chtimes(path, time.Time{}, time.Unix(1, 0))); err != nil {
			t.Fatal(err)
		}
	}
	lock := flock.New(filepath.Join(base, sessionPrefix+"live", lockName))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	sweep(base)
	if left, _ := os.ReadDir(base); len(left) != 1 || left[0].Name() != sessionPrefix+"live" {
		t.Errorf("left %v", left)
	}
}

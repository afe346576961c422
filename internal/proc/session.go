package proc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

const (
	markerVariable = "TFREPRO_RUN"
	reaperVariable = "TFREPRO_REAPER"
	sessionPrefix  = "tfrepro-s"
	lockName       = "session.lock"
)

// A Session owns a temporary folder and groups of programs. If this process is killed, a second
// one, the reaper, ends the programs and removes the folder. If both are, the next session does.
// The zero Session is ready; it costs nothing until it is used.
type Session struct {
	mu     sync.Mutex
	dir    string
	count  int
	lock   *flock.Flock
	reaper *exec.Cmd
	pipe   io.WriteCloser
}

// TempBase returns the folder for temporary folders. It is short, because providers put a socket
// under TMPDIR, and the path of a socket is limited to about 100 bytes.
func TempBase() string {
	base := os.TempDir()
	if abs, err := filepath.Abs(base); err == nil {
		base = abs
	}
	if info, err := os.Stat("/tmp"); len(base) > 40 && err == nil && info.IsDir() {
		base = "/tmp"
	}
	if resolved, err := filepath.EvalSymlinks(base); err == nil && len(resolved) <= 40 {
		base = resolved
	}
	return base
}

// NewGroup returns an empty group, and the name of a folder that it may create and must remove.
func (s *Session) NewGroup() (g *Group, dir string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		if err := s.open(); err != nil {
			return nil, "", fmt.Errorf("making a temporary folder: %w", err)
		}
	}
	s.count++
	dir = filepath.Join(s.dir, strconv.FormatInt(int64(s.count), 36))
	return &Group{session: s, marker: markerVariable + "=" + dir, live: map[*Process]struct{}{}}, dir, nil
}

func (s *Session) open() error {
	// A shell starts a background job with interrupts ignored, and children would inherit that.
	// Catching and dropping them is the same for this process, and gives children the default.
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	base := TempBase()
	sweep(base)
	dir, err := os.MkdirTemp(base, sessionPrefix)
	if err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, lockName))
	if err := lock.Lock(); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	s.dir, s.lock = dir, lock
	s.startReaper()
	return nil
}

// startReaper does its best: without a reaper, the next session cleans up.
func (s *Session) startReaper() {
	self, err := os.Executable()
	if err != nil {
		return
	}
	cmd := exec.Command(self)
	cmd.Env = []string{reaperVariable + "=" + s.dir, "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "GOCOVERDIR=" + s.dir}
	detach(cmd)
	if pipe, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		s.reaper, s.pipe = cmd, pipe
	}
}

// tell informs the reaper that a process group has begun ('+') or ended ('-').
func (s *Session) tell(change rune, pid int) {
	if s.pipe != nil {
		fmt.Fprintf(s.pipe, "%c%d\n", change, pid)
	}
}

// Close removes the session's folder. Its groups must have been closed.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		return nil
	}
	err := errors.Join(s.lock.Close(), fsx.RemoveAll(s.dir))
	if s.reaper != nil {
		_ = s.reaper.Process.Kill()
		_ = s.reaper.Wait()
	}
	s.dir, s.reaper, s.pipe = "", nil, nil
	return err
}

// sweep cleans up after sessions that died together with their reapers.
func sweep(base string) {
	locks, _ := filepath.Glob(filepath.Join(base, sessionPrefix+"*", lockName))
	for _, name := range locks {
		// A session that has only just made its lock file may not hold it yet.
		if info, err := os.Stat(name); err != nil || time.Since(info.ModTime()) < 2*time.Second {
			continue
		}
		lock := flock.New(name, flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			_ = lock.Close()
			cleanUp(filepath.Dir(name))
		}
	}
}

func cleanUp(dir string) {
	killMarked(markerVariable+"="+dir+string(filepath.Separator), 0)
	// A dying program may still be writing.
	for try := 0; try < 20 && fsx.RemoveAll(dir) != nil; try++ {
		time.Sleep(50 * time.Millisecond)
	}
}

// Any program that links this package can be its own reaper, a test binary too, so it turns
// into one before its main function starts.
func init() {
	dir := os.Getenv(reaperVariable)
	if matched, _ := filepath.Match(sessionPrefix+"*", filepath.Base(dir)); !matched {
		return
	}
	groups := map[int]bool{}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if pid, err := strconv.Atoi(lines.Text()); err == nil {
			groups[max(pid, -pid)] = pid > 0
		}
	}
	for pid, running := range groups {
		if running && pid > 1 {
			killOrphan(pid)
		}
	}
	cleanUp(dir)
	os.Exit(0)
}

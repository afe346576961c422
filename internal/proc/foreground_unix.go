//go:build unix

package proc

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

func endingSignals() []os.Signal {
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}
}

// A witness is an idle process in our group. Go does not tell who sent a signal, but one that was sent to the
// whole group, as a terminal's are, ends the witness too.
type witness struct {
	input io.Closer
	ended chan struct{}
}

func newWitness() witness {
	cmd := exec.Command("/bin/sh", "-c", "ulimit -c 0; read line")
	cmd.Env = []string{}
	w := witness{ended: make(chan struct{})}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		close(w.ended) // it is safer to lose a signal than to double it
		return w
	}
	go func() {
		_ = cmd.Wait()
		close(w.ended)
	}()
	w.input = input
	return w
}

func (w witness) sawIt() bool {
	select {
	case <-w.ended:
		return true
	case <-time.After(300 * time.Millisecond):
		return false
	}
}

func (w witness) close() {
	if w.input != nil {
		_ = w.input.Close()
	}
}

func shellStatus(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

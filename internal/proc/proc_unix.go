//go:build unix

package proc

import (
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// A tree is a process group. Each program leads a session of its own, so it has no terminal to
// prompt on, and a Ctrl-C reaches it only through us.
type tree int

func (t tree) kill()       { _ = syscall.Kill(-int(t), syscall.SIGKILL) }
func (t tree) alive() bool { return syscall.Kill(-int(t), 0) == nil }
func (t tree) release()    {}

func start(cmd *exec.Cmd, spec Spec) (t tree, readTTY func() string, err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	readTTY = func() string { return "" }
	if spec.TTY != "" {
		if readTTY, err = attachTTY(cmd, spec); err != nil {
			return 0, nil, err
		}
	}
	if err := cmd.Start(); err != nil {
		readTTY()
		return 0, nil, err
	}
	return tree(cmd.Process.Pid), readTTY, nil
}

func attachTTY(cmd *exec.Cmd, spec Spec) (readTTY func() string, err error) {
	control, tty, err := pty.Open()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{tty}
	cmd.SysProcAttr.Setctty, cmd.SysProcAttr.Ctty = true, 3
	if spec.TTYStdin {
		cmd.Stdin = tty
	}
	shown := make(chan string, 1)
	go func() { _, _ = io.WriteString(control, spec.TTY+"\x04") }()
	go func() {
		var out Capped
		_, _ = io.Copy(&out, control)
		text, _ := out.Text()
		shown <- text
	}()
	return func() string {
		defer control.Close()
		_ = tty.Close()
		select {
		case text := <-shown:
			return text
		case <-time.After(pipeGrace):
			return ""
		}
	}, nil
}

// signalOf names the signal that ended a program. A supervisor reports one as 128 plus its number.
func signalOf(state *os.ProcessState, supervised bool) (name string, faulted bool) {
	status, ok := state.Sys().(syscall.WaitStatus)
	var sig syscall.Signal
	switch {
	case ok && status.Signaled():
		sig = status.Signal()
	case supervised && state.ExitCode() > 128 && state.ExitCode() < 160:
		sig = syscall.Signal(state.ExitCode() - 128)
	default:
		return "", false
	}
	switch sig {
	case syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL, syscall.SIGFPE, syscall.SIGABRT:
		faulted = true
	default:
	}
	name = unix.SignalName(sig)
	if name == "" {
		name = sig.String()
	}
	return name, faulted
}

// endedByKill tells a program that we killed from one that ended by itself just before.
func endedByKill(o Outcome) bool { return o.Signal == "SIGKILL" }

func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func killOrphan(pid int) { tree(pid).kill() }

// Shell returns the program and arguments that run a command line in the system's shell.
func Shell(command string) (path string, args []string) { return "/bin/sh", []string{"-c", command} }

func fileSystem(dir string) Machine {
	var stats unix.Statfs_t
	if unix.Statfs(dir, &stats) != nil {
		return Machine{Mount: dir, Free: math.MaxInt64}
	}
	noExec := map[string]uint64{"linux": 8, "darwin": 4}[runtime.GOOS] // ST_NOEXEC and MNT_NOEXEC
	m := Machine{Mount: dir, Free: int64(stats.Bavail * uint64(stats.Bsize)), NoExec: uint64(stats.Flags)&noExec != 0}
	if stats.Files > 0 && stats.Ffree == 0 {
		m.Free = 0
	}
	for above := stats; m.Mount != "/" && unix.Statfs(filepath.Dir(m.Mount), &above) == nil; m.Mount = filepath.Dir(m.Mount) {
		if above.Fsid != stats.Fsid || above.Blocks != stats.Blocks || above.Flags != stats.Flags {
			break
		}
	}
	return m
}

// Package proc starts programs, bounds their output, and ends their whole process trees, even if
// this process is killed first.
//
// A Session owns a temporary folder and Groups of programs that end together. A Jail confines a
// program. LookAt and Slowdown say whether the machine is fit to run one.
package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A Spec describes a program to run.
type Spec struct {
	Path  string
	Args  []string
	Dir   string
	Env   []string
	Stdin string
	// TTY, if not empty, is typed on a terminal that the program gets as its controlling one.
	// With TTYStdin that terminal is its standard input too.
	TTY      string
	TTYStdin bool
	// Jail, if set, confines the program.
	Jail *Jail
	// OnUsersTerminal says that someone other than a Group starts it, without a session of its own.
	OnUsersTerminal bool
}

// An Outcome is how a program ended.
type Outcome struct {
	// Exit is the exit status, or -1 if a signal ended the program.
	Exit int
	// Signal names that signal, and Faulted says that it was one of a crash, such as SIGSEGV.
	Signal  string
	Faulted bool
	// Killed says that it was ended as Kill ends it.
	Killed              bool
	Stdout, Stderr, TTY string
	// StdoutCut and StderrCut say that the middle of a stream was dropped.
	StdoutCut, StderrCut bool
	Duration             time.Duration
}

// pipeGrace bounds the wait for output after a program has ended, since a child that it left
// behind may hold its pipes for ever.
const pipeGrace = time.Second

// A Process is a started program.
type Process struct {
	cmd  *exec.Cmd
	tree tree
	// supervised says that cmd is a jail's, and the program a descendant of it.
	supervised bool
	done       chan struct{}
	outcome    Outcome
	err        error
}

// A Group is a number of programs that end together, with all that they started.
type Group struct {
	session *Session
	// marker is an environment entry that descendants inherit, also when they leave their group.
	marker string

	mu       sync.Mutex
	firstPID int
	live     map[*Process]struct{}
	// watch is the next look at the programs' memory, or nil.
	watch      *time.Timer
	overMemory atomic.Bool
}

// Start starts a program. It is ended when ctx is, or by Close.
func (g *Group) Start(ctx context.Context, spec Spec) (*Process, error) {
	spec.Env = append(spec.Env[:len(spec.Env):len(spec.Env)], g.marker)
	p := &Process{done: make(chan struct{}), supervised: spec.Jail != nil && spec.Jail.confiner.supervises()}
	if spec.Jail != nil {
		spec = spec.Jail.wrap(spec, g.marker)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var stdout, stderr Capped
	p.cmd = exec.Command(spec.Path, spec.Args...)
	p.cmd.Dir, p.cmd.Env = spec.Dir, spec.Env
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = &stdout, &stderr, pipeGrace
	if spec.Stdin != "" {
		p.cmd.Stdin = strings.NewReader(spec.Stdin)
	}
	started := time.Now()
	tree, readTTY, err := start(p.cmd, spec)
	if err != nil {
		return nil, err
	}
	p.tree = tree
	g.add(p)
	stop := context.AfterFunc(ctx, p.tree.kill)
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // the state says all that the error does
		killed := !stop()
		o := Outcome{Exit: p.cmd.ProcessState.ExitCode(), Duration: time.Since(started), TTY: readTTY()}
		o.Signal, o.Faulted = signalOf(p.cmd.ProcessState, p.supervised)
		if o.Signal != "" {
			o.Exit = -1
		}
		o.Killed = endedByKill(o)
		o.Stdout, o.StdoutCut = stdout.Text()
		o.Stderr, o.StderrCut = stderr.Text()
		if killed {
			p.err = ctx.Err()
		} else if spec.Jail != nil {
			p.err = spec.Jail.failure(o)
		}
		p.outcome = o
		if !p.tree.alive() {
			g.remove(p)
		}
	}()
	return p, nil
}

// Run starts a program and waits for it.
func (g *Group) Run(ctx context.Context, spec Spec) (Outcome, error) {
	p, err := g.Start(ctx, spec)
	if err != nil {
		return Outcome{}, err
	}
	return p.Wait()
}

// Wait waits for the program. The error is the context's, or says that the jail could not run
// the program; a program that fails is no error.
func (p *Process) Wait() (Outcome, error) {
	<-p.done
	return p.outcome, p.err
}

// Signal sends a signal to the program alone, not to its children.
func (p *Process) Signal(sig os.Signal) error {
	target := p.cmd.Process
	if p.supervised {
		target = jailedProcess(target)
	}
	err := target.Signal(sig)
	if err != nil && !errors.Is(err, os.ErrProcessDone) {
		return target.Kill() // Windows has no other signal
	}
	return nil
}

// Kill ends the program and its children.
func (p *Process) Kill() {
	select {
	case <-p.done:
	default:
		p.tree.kill()
	}
}

func (g *Group) add(p *Process) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.firstPID == 0 {
		g.firstPID = p.cmd.Process.Pid
	}
	g.live[p] = struct{}{}
	g.session.tell('+', p.cmd.Process.Pid)
}

func (g *Group) remove(p *Process) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, ok := g.live[p]; ok {
		delete(g.live, p)
		p.tree.release()
		g.session.tell('-', p.cmd.Process.Pid)
	}
}

// Close ends every program of the group that still runs, and all their descendants.
func (g *Group) Close() {
	g.mu.Lock()
	var live []*Process
	for p := range g.live {
		live = append(live, p)
		p.tree.kill()
	}
	first := g.firstPID
	g.watch = nil
	g.mu.Unlock()
	if first != 0 {
		killMarked(g.marker+"\x00", first)
	}
	for _, p := range live {
		<-p.done
		g.remove(p)
	}
}

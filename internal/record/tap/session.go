// Package tap sees what a user's own commands do with Terraform, and what its providers answer.
//
// A Session puts this program first on PATH under the names terraform and tofu. Started so, it is a shim (shim.go): it
// runs the real command as it was given, and reports it with its files, state and output. For that one command it
// overrides each provider (providers.go, settings.go) with this program again, which is then a proxy (proxy.go).
// Both report to the session over a socket, and nothing of what they see is written to disk.
//
// Whatever goes wrong in a shim or a proxy, the user's command goes on.
package tap

import (
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/script"
)

// Options say what a session sees.
type Options struct {
	// Programs maps each name to intercept to the program that it stands for, or to "" for the next one on PATH.
	Programs map[string]string
	// OnlyCommands leaves providers and state alone.
	OnlyCommands bool
	// Keys and Include take more files, as they do for an import.
	Keys    bool
	Include []string
}

// A Step is one command of Terraform.
type Step struct {
	// Cwd is where it was started, and Dir its root module. Both are absolute, and free of links.
	Cwd, Dir string
	// Args has what TF_CLI_ARGS added too.
	Args []string
	// Variables holds the values of TF_VAR_, by the names of the variables.
	Variables map[string]string
	// Workspace is the selected one, and WorkspaceInEnv says that TF_WORKSPACE selects it.
	Workspace      string
	WorkspaceInEnv bool
	// Program is the path of the real program, and Version the first line of its version.
	Program, Version string
	project.Snapshot
	// FilesAfter holds the files as the command left them. It is only for Options.OnlyCommands.
	FilesAfter map[string][]byte
	// Outside holds the files that Args name by an absolute path.
	Outside map[string][]byte
	// Stdin is what terraform console read from a file or a pipe.
	Stdin string

	// HasState says that State was read. It is the state before the command, or nil if there was none. StateAfter is
	// that after an apply, and Planned the one that a plan would start from, with what terraform_remote_state read.
	HasState                   bool
	State, StateAfter, Planned []byte
	// Unseen is why the providers could not be seen, or "".
	Unseen string
	// Ended is false if the shim was killed. Output is then missing.
	Ended  bool
	Output observe.Output
	// Processes holds each start of a provider.
	Processes []*Process
}

// Invocation returns the step's arguments, taken apart.
func (s *Step) Invocation() script.Invocation { return script.ParseInvocation(s.Args) }

// Environ returns the variables of the step's environment that a scenario sets.
func (s *Step) Environ() map[string]string {
	environ := map[string]string{}
	for name, value := range s.Variables {
		environ["TF_VAR_"+name] = value
	}
	if s.WorkspaceInEnv {
		environ["TF_WORKSPACE"] = s.Workspace
	}
	return environ
}

// A Process is one start of a provider.
type Process struct {
	// Source is its address, with its host.
	Source, Version string
	Calls           []Call
	// Crash is what it printed as it crashed, or "".
	Crash string
	// Ended is false if some of its calls may be missing.
	Ended bool
}

// A Call is one request to a provider, as bytes.
type Call struct {
	// Method is gRPC's name for it, such as /tfplugin5.Provider/ReadResource.
	Method    string
	Request   []byte
	Responses [][]byte
	// Failure is gRPC's own error, or "". Crashed says that the provider ended before it answered.
	Failure string
	Crashed bool
	// Order counts the calls of the session, as they ended.
	Order int
}

// A message is what a shim or a proxy tells the session. A shim starts with Begin, which is answered with a grant, and
// ends with Step. A proxy starts with Process, goes on with calls, and ends with Process again.
type message struct {
	Begin bool
	// State is a key for the state that the command works on, or "" if it works on none.
	State string
	Step  *Step
	// Number is that of the step that a process is part of.
	Number  int
	Process *Process
	Call    *Call
}

type grant struct {
	Number int
	// WantsState says that no earlier step has brought the state.
	WantsState bool
}

// The files of a session's folder.
const settingsFile, socketFile = "tfrepro-tap.json", "socket"

// maxReport bounds what one shim or proxy may send.
const maxReport = 1 << 30

// A Session gathers the steps that are run with its Dir first on PATH.
type Session struct {
	// Dir holds the shims. A sandbox must let it be written, and Self be read.
	Dir, Self string

	listener net.Listener
	readers  sync.WaitGroup
	mu       sync.Mutex
	steps    []*Step
	// states has the keys of the states that a step has brought. schemas has each large response once.
	states  map[string]bool
	schemas map[string][]byte
	calls   int
}

// Open starts a session. It must be closed.
func Open(o Options) (s *Session, err error) {
	s = &Session{states: map[string]bool{}, schemas: map[string][]byte{}}
	if s.Self, err = os.Executable(); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp(proc.TempBase(), "tfrepro-tap"); err != nil {
		return nil, err
	}
	settings, err := json.Marshal(o)
	err = errors.Join(err, os.WriteFile(filepath.Join(s.Dir, settingsFile), settings, 0o600))
	for name := range o.Programs {
		err = errors.Join(err, fsx.LinkProgram(s.Shim(name), s.Self))
	}
	if err == nil {
		s.listener, err = net.Listen("unix", filepath.Join(s.Dir, socketFile))
	}
	if err == nil && proc.LookAt(s.Dir).NoExec {
		err = errors.New("it is mounted noexec; set TMPDIR to another folder")
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("setting up %s: %w", s.Dir, err), os.RemoveAll(s.Dir))
	}
	s.readers.Go(s.accept)
	return s, nil
}

// Shim returns the path of the shim with a name.
func (s *Session) Shim(name string) string { return filepath.Join(s.Dir, name+fsx.Exe) }

func (s *Session) accept() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.readers.Go(func() {
			defer conn.Close()
			s.read(conn)
		})
	}
}

func (s *Session) read(conn net.Conn) {
	decoder := gob.NewDecoder(io.LimitReader(conn, maxReport))
	var from sender
	for {
		var m message
		if decoder.Decode(&m) != nil {
			return
		}
		if g := s.take(&from, m); g != nil && gob.NewEncoder(conn).Encode(g) != nil {
			return
		}
	}
}

// A sender is the shim or the proxy at the other end of a connection.
type sender struct {
	step    *Step
	state   string
	process *Process
}

func (s *Session) take(from *sender, m message) *grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case m.Begin && len(s.steps) < shell.MaxCommands:
		from.step, from.state = &Step{}, m.State
		s.steps = append(s.steps, from.step)
		return &grant{Number: len(s.steps), WantsState: from.state != "" && !s.states[from.state]}
	case m.Begin:
		return &grant{}
	case m.Step != nil && from.step != nil:
		m.Step.Processes = from.step.Processes
		*from.step = *m.Step
		// After a step that cannot be replayed, the state is no longer what a replay would have.
		s.states[from.state] = (s.states[from.state] || m.Step.HasState) && !m.Step.WasInterrupted()
	case m.Process != nil && from.process != nil:
		from.process.Crash, from.process.Ended = m.Process.Crash, true
	case m.Process != nil && m.Number > 0 && m.Number <= len(s.steps):
		from.process = m.Process
		s.steps[m.Number-1].Processes = append(s.steps[m.Number-1].Processes, m.Process)
	case m.Call != nil && from.process != nil:
		if len(m.Call.Request) == 0 && len(m.Call.Responses) == 1 { // a schema, which each start gives again
			key := fsx.Hash(string(m.Call.Responses[0]))
			if s.schemas[key] == nil {
				s.schemas[key] = m.Call.Responses[0]
			}
			m.Call.Responses[0] = s.schemas[key]
		}
		s.calls++
		m.Call.Order = s.calls
		from.process.Calls = append(from.process.Calls, *m.Call)
	}
	return nil
}

// Close ends the session, and returns its steps in the order in which they began. A command that still runs, in
// the background, goes on unseen.
func (s *Session) Close() []*Step {
	_ = s.listener.Close()
	done := make(chan struct{})
	go func() {
		s.readers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
	_ = os.RemoveAll(s.Dir)
	s.mu.Lock()
	defer s.mu.Unlock()
	var steps []*Step
	for _, step := range s.steps {
		if step.Ended {
			step = new(*step)
			step.Processes = slices.Clone(step.Processes)
		} else {
			step = &Step{}
		}
		steps = append(steps, step)
	}
	return steps
}

// patience is how long a shim or a proxy waits for the session, and the session for them.
const patience = 5 * time.Second

// A reporter sends messages to a session, until that fails once. It is safe for concurrent use.
type reporter struct {
	mu      sync.Mutex
	conn    net.Conn
	encoder *gob.Encoder
}

func dial(dir string) *reporter {
	conn, err := net.DialTimeout("unix", filepath.Join(dir, socketFile), patience)
	if err != nil {
		return &reporter{}
	}
	return &reporter{conn: conn, encoder: gob.NewEncoder(conn)}
}

func (r *reporter) send(m message) (ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil {
		return false
	}
	if errors.Join(r.conn.SetDeadline(time.Now().Add(patience)), r.encoder.Encode(m)) != nil {
		_ = r.conn.Close()
		r.conn = nil
	}
	return r.conn != nil
}

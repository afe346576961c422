package script

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Tool is a release that the script can run.
type Tool struct {
	Release release.Release
	// Dir holds the release as both terraform and tofu.
	Dir string
}

// An Env is the world in which a script runs.
type Env struct {
	// Work holds the scenario's files. Scratch is a folder that the script's programs need not see.
	Work, Scratch string
	Vars          []string
	// Tools holds the release under test, then the program's Others.
	Tools []Tool
	// Available gives meaning to "latest" and "minors" in conditions.
	Available []release.Release
	Timeout   time.Duration
	Group     *proc.Group
	// Jail is nil outside the sandbox. Inside it, file commands may touch only the Writable folders.
	Jail     *proc.Jail
	Writable []string
	Remote   *standin.Remote
}

// Output is what the last program did.
type Output struct {
	Stdout, Stderr       string
	StdoutCut, StderrCut bool
	Exit                 int
	Crashed, Hung        bool
}

// An Outcome is how a script ended.
type Outcome struct {
	// Failure is nil if no line failed. Line is the line that failed, or that said skip.
	Failure *Failure
	Line    scenario.Line
	// Skipped is the reason that skip gave, or "".
	Skipped string
	Steps   []result.Step
	Last    Output
	// OnlyOthers says that programs have run, and all with "on" and another release.
	OnlyOthers bool
	// Environ and Dir are the environment and the folder at the end.
	Environ []string
	Dir     string
}

// A machine is the state of one run.
//
// testscript cannot bound a program's time or output, and its commands cannot be replaced. So it
// gets a copy of the script in which the commands that concern programs go by another name.
type machine struct {
	Env
	Outcome
	ctx     context.Context
	program *Program
	ts      *testscript.TestScript
	command *command // that of Line

	stdin, ttyin, ttyout string
	ttyStdin             bool
	background           []*job
	documents
}

// dispatchCommand is no name that a test binary could have given testscript.Main, whose commands come first.
const dispatchCommand = "tfrepro/line"

// Run runs the script. The error is that of ctx, or says that the run could not be set up.
func (p *Program) Run(ctx context.Context, env Env) (Outcome, error) {
	m := &machine{Env: env, ctx: ctx, program: p}
	path := filepath.Join(env.Scratch, "s.txt")
	if err := os.WriteFile(path, []byte(p.translate()), 0o600); err != nil {
		return Outcome{}, err
	}
	t := &reporter{}
	t.run(func() {
		testscript.RunT(t, testscript.Params{
			Files:       []string{path},
			WorkdirRoot: env.Scratch,
			Condition:   m.condition,
			Cmds:        map[string]func(*testscript.TestScript, bool, []string){dispatchCommand: m.dispatch},
			Setup: func(e *testscript.Env) error {
				m.Environ = slices.Clone(env.Vars)
				// These exist for the script's own use.
				e.Vars = append(slices.Clone(env.Vars),
					"devnull="+os.DevNull, "/="+string(os.PathSeparator), ":="+string(os.PathListSeparator), "$=$", "exe="+fsx.Exe)
				e.Cd = env.Work
				return nil
			},
		})
	})
	if ctx.Err() != nil {
		return Outcome{}, ctx.Err()
	}
	m.Dir = m.abs(".")
	switch {
	case t.skipped:
		m.Skipped = strings.TrimSpace("the script says skip " + t.reason)
	case t.failed && m.command == nil:
		return Outcome{}, errors.New(strings.TrimSpace(t.reason + " " + t.log))
	case t.failed && m.Failure == nil:
		m.Failure = &Failure{Kind: m.command.kind, Message: stockMessage(t.log, path)}
	}
	if m.Failure != nil {
		m.Failure.Message = text.Clip(strings.ReplaceAll(m.Failure.Message, env.Work, "$WORK"), 8<<10)
	}
	return m.Outcome, nil
}

// abs resolves a path in the current folder, also before any command has run.
func (m *machine) abs(path string) string {
	switch {
	case m.ts != nil:
		return m.ts.MkAbs(path)
	case filepath.IsAbs(path):
		return path
	}
	return filepath.Join(m.Work, path)
}

// translate returns the script for testscript. Each line first reports its index through a
// condition, and goes to dispatch. One of testscript's own commands then follows as it was written.
func (p *Program) translate() string {
	var b strings.Builder
	for i, l := range p.Lines {
		// A comment makes testscript drop its log, which would hold all output.
		fmt.Fprintf(&b, "#\n[step:%d] %s\n", i, scenario.Line{Conditions: renamed(l.Conditions), Command: dispatchCommand, Args: l.Args})
		if p.commands[i].run == nil {
			l.Conditions = renamed(l.Conditions)
			fmt.Fprintf(&b, "#\n%s\n", l)
		}
	}
	return b.String()
}

// renamed keeps our conditions from testscript, which knows some of the names.
func renamed(conditions []scenario.Condition) []scenario.Condition {
	conditions = slices.Clone(conditions)
	for i, c := range conditions {
		if !stock(c.Name) {
			conditions[i].Name = "is:" + c.Name
		}
	}
	return conditions
}

func (m *machine) condition(name string) (bool, error) {
	if index, ok := strings.CutPrefix(name, "step:"); ok {
		i, err := strconv.Atoi(index)
		m.Line, m.command = m.program.Lines[i], m.program.commands[i]
		return true, err
	}
	underTest := m.Tools[0].Release
	name = strings.TrimPrefix(name, "is:")
	switch name {
	case "symptom":
		return true, nil
	case "short":
		return false, nil
	case "net":
		return m.Jail == nil, nil
	case "tofu", "terraform":
		return underTest.IsTofu() == (name == "tofu"), nil
	}
	if program, ok := strings.CutPrefix(name, "exec:"); ok {
		_, err := m.lookPath(program, m.Tools[0].Environ(m.Environ))
		return err == nil, nil
	}
	return m.program.Sets[strings.TrimPrefix(name, "release:")].Bind(m.Available).Admits(underTest), nil
}

func (m *machine) dispatch(ts *testscript.TestScript, _ bool, words []string) {
	m.ts = ts
	options, args, err := m.command.split(words)
	c := call{prefix: m.Line.Prefix, options: options, args: args}
	switch {
	case m.ctx.Err() != nil:
		err = m.ctx.Err()
	case err != nil:
	case m.command.run == nil:
		err = m.beforeStock(c)
	default:
		err = m.command.run(m, c)
	}
	if err == nil {
		return
	}
	if !errors.As(err, &m.Failure) {
		m.Failure = &Failure{Kind: result.KindSetup, Message: err.Error()}
	}
	ts.Fatalf("failed")
}

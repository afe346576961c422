package script

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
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
	// Temp is a folder outside Work that programs may write to.
	Temp string
	// Survey leaves the assertions out, goes on past a step that fails, and records each step's whole
	// output, its plan and the files that it wrote.
	Survey bool
	// WholeOutput keeps all that a step printed, and not only its ends.
	WholeOutput bool
	Vars        []string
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

// An Outcome is how a script ended.
type Outcome struct {
	// Failure is nil if no line failed. Step is the one that failed, or that said skip.
	Failure *Failure
	Step    Step
	// Skipped is the reason that skip gave, or "".
	Skipped string
	// Steps holds every program that has ended.
	Steps []result.Step
	// Last is the whole output of the last program, and Observed what it did.
	Last     observe.Output
	Observed observe.Observation
	// OnlyOthers says that programs have run, and all with "on" and another release.
	OnlyOthers bool
	// Environ and Dir are the environment and the folder at the end.
	Environ []string
	Dir     string
}

// A machine is the state of one run.
type machine struct {
	Env
	Outcome
	ctx     context.Context
	program *Program
	ts      *testscript.TestScript

	// stdin and ttyin are for the next program, and ttyout is from the last.
	stdin, ttyin, ttyout string
	ttyStdin             bool
	background           []*job
	documents
	survey
}

// Run runs the script. The error is that of ctx, or says that the run could not be set up.
func (p *Program) Run(ctx context.Context, env Env) (Outcome, error) {
	m := &machine{Env: env, ctx: ctx, program: p, documents: documents{planFailed: map[string]bool{}, shown: map[string]shown{}}}
	m.Environ = slices.Clone(env.Vars)
	run := func() error { return m.runTestscript(0) }
	if env.Survey {
		run = m.runSurvey
	}
	if err := cmp.Or(run(), ctx.Err()); err != nil {
		return Outcome{}, err
	}
	m.Dir = m.abs(".")
	if m.Failure != nil {
		m.Failure.Message = text.Clip(strings.ReplaceAll(m.Failure.Message, env.Work, "$WORK"), 8<<10)
	}
	return m.Outcome, nil
}

// holds evaluates one of the conditions that testscript is not left to.
func (m *machine) holds(c Condition) bool {
	switch c.Kind {
	case HasNetwork:
		return (m.Jail == nil) != c.Negated
	case LastFailed:
		return (m.Last.Exit != 0) != c.Negated
	case HasProgram:
		_, err := m.lookPath(c.Name, m.Tools[0].Environ(m.Environ))
		return (err == nil) != c.Negated
	case OnPlatform, OnToolchain:
		return true
	}
	holds, _ := c.Holds(m.Tools[0].Release, m.Available)
	return holds
}

// execute carries out the current step, whose arguments are words. For one of testscript's own
// commands, it only prepares.
func (m *machine) execute(words []string) error {
	c, err := m.Step.With(words)
	if err = cmp.Or(m.ctx.Err(), err); err != nil {
		return err
	}
	if c.command.run == nil {
		return m.beforeStock(c)
	}
	return c.command.run(m, c)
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

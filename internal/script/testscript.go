package script

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// dispatchCommand is no name that a test binary could have given testscript.Main, whose commands come first.
const dispatchCommand = "tfrepro/line"

// runTestscript has testscript expand the variables of each line, and carry out its own file commands.
// It begins with the step that has the index from.
//
// testscript cannot bound a program's time or output, and its commands cannot be replaced. So it
// gets a copy of the script in which every line goes to the machine under another name.
func (m *machine) runTestscript(from int) error {
	path := filepath.Join(m.Scratch, "s.txt")
	if err := os.WriteFile(path, []byte(m.translate(from)), 0o600); err != nil {
		return err
	}
	t := &reporter{}
	t.run(func() {
		testscript.RunT(t, testscript.Params{
			Files: []string{path}, WorkdirRoot: m.Scratch, Condition: m.enter,
			Cmds: map[string]func(*testscript.TestScript, bool, []string){dispatchCommand: m.dispatch},
			Setup: func(e *testscript.Env) error {
				e.Cd, e.Vars = m.abs("."), append(slices.Clone(m.Environ), // these exist for the script's own use
					"devnull="+os.DevNull, "/="+string(os.PathSeparator), ":="+string(os.PathListSeparator), "$=$", "exe="+fsx.Exe)
				return nil
			},
		})
	})
	switch {
	case t.skipped:
		m.Skipped = strings.TrimSpace("the script says skip " + t.reason)
	case !t.failed, m.Failure != nil:
	case m.Step.command == nil:
		return errors.New(strings.TrimSpace(t.reason + " " + t.log))
	case m.Step.Role() == ChecksFiles:
		m.Failure = m.Step.failed(stockMessage(t.log, path))
		m.showFile()
	default:
		m.Failure = &Failure{Kind: observe.KindFile, Message: stockMessage(t.log, path)}
	}
	return nil //nolint:nilerr // a line that failed is the script's outcome, and no error of the run
}

// showFile adds the file that a failed grep has read to its message. That of cmp has the difference already.
func (m *machine) showFile() {
	const most = 2000
	name := m.Failure.Assertion.Subject
	content, err := m.read(m.ts.MkAbs(os.Expand(name, m.ts.Getenv)))
	if m.Failure.Assertion.InFile = err == nil && m.Step.Command != "exists"; m.Failure.Assertion.InFile && m.Step.Command == "grep" {
		m.Failure.Message += "\n" + name + " has:\n" + cmp.Or(text.Clip(strings.TrimRight(content, "\n"), most), "nothing")
	}
}

// translate returns the script for testscript. Each line starts with a condition that tells the
// machine its index, and goes to dispatch. One of testscript's own commands then follows as written.
func (m *machine) translate(from int) string {
	var b strings.Builder
	for i, s := range m.program.Steps {
		if i < from || (m.Survey && s.Role() >= ChecksOutput) {
			continue
		}
		s.Conditions = []scenario.Condition{{Name: fmt.Sprint("step:", i)}}
		for _, c := range s.When {
			if c.Kind == OnPlatform || c.Kind == OnToolchain {
				s.Conditions = append(s.Conditions, scenario.Condition{Name: c.Name, Negated: c.Negated})
			}
		}
		// A comment makes testscript drop its log, which would hold all output.
		fmt.Fprintf(&b, "#\n%s\n", scenario.Line{Conditions: s.Conditions, Command: dispatchCommand, Args: s.Args})
		if s.command.run == nil {
			fmt.Fprintf(&b, "#\n%s\n", s.Line)
		}
	}
	return b.String()
}

// enter makes a step the current one, and reports whether its conditions hold.
func (m *machine) enter(condition string) (bool, error) {
	i, err := strconv.Atoi(strings.TrimPrefix(condition, "step:"))
	m.Step = m.program.Steps[i]
	return !slices.ContainsFunc(m.Step.When, func(c Condition) bool { return !m.holds(c) }), err
}

func (m *machine) dispatch(ts *testscript.TestScript, _ bool, words []string) {
	m.ts = ts
	if err := m.execute(words); err != nil {
		if !errors.As(err, &m.Failure) {
			m.Failure = &Failure{Kind: observe.KindSetup, Message: err.Error()}
		}
		ts.Fatalf("failed")
	}
}

// stockMessage takes the failure of one of testscript's commands from its log, with the
// difference that cmp prints before it.
func stockMessage(log, path string) string {
	before, message, _ := strings.Cut(log[max(0, strings.LastIndex(log, "\n> ")):], "FAIL: "+path+":")
	_, message, _ = strings.Cut(message, ": ")
	if i := strings.Index(before, "\ndiff "); i >= 0 {
		message += before[i+1:]
	}
	return strings.TrimSpace(message)
}

// A reporter is what testscript takes for a test. As in package testing, failing or skipping ends
// the goroutine.
type reporter struct {
	failed, skipped bool
	reason, log     string
}

func (t *reporter) run(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

func (t *reporter) Run(_ string, f func(testscript.T)) { f(t) }

func (t *reporter) Parallel() {}

func (t *reporter) Verbose() bool { return false }

func (t *reporter) Log(args ...any) { t.log += fmt.Sprint(args...) }

func (t *reporter) FailNow() { t.Fatal() }

func (t *reporter) Fatal(args ...any) {
	t.failed, t.reason = true, fmt.Sprint(args...)
	runtime.Goexit()
}

func (t *reporter) Skip(args ...any) {
	t.skipped, t.reason = true, fmt.Sprint(args...)
	runtime.Goexit()
}

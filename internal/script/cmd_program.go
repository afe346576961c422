package script

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
)

func programCommands() group {
	return group{"Running programs", "A program must succeed. After `!` it must fail, and after `?` it may. " +
		"A crash, a time-out or a missing program satisfies neither.", []*command{
		{name: "terraform", usage: "[ARG]... [&]", prefixes: "!?", maxArgs: many, role: RunsProgram, run: runProgram,
			doc: "Runs the release under test, also when that is OpenTofu. Standard input is empty and colour is off."},
		{name: "tofu", usage: "[ARG]... [&]", prefixes: "!?", maxArgs: many, role: RunsProgram, run: runProgram, doc: "The same as `terraform`."},
		{name: "exec", usage: "PROGRAM [ARG]... [& or &NAME&]", prefixes: "!?", minArgs: 1, maxArgs: many, role: RunsProgram, run: runProgram,
			doc: "Runs any program. For it and its children too, `terraform` and `tofu` on `PATH` are the release under test. " +
				"A final `&` starts it in the background; whatever still runs when the script ends is killed."},
		{name: "on", usage: "RELEASE terraform|exec [ARG]...", prefixes: "!?", minArgs: 2, maxArgs: many, role: RunsProgram, run: runProgram,
			doc: "Runs one step with another release, as in `on 0.13.7 terraform apply -auto-approve`, to write the state or " +
				"the plan that the release under test then reads. Each release needs its own `init`. " +
				"A failure before the release under test has run is `error`."},
		{name: "status", usage: "N", minArgs: 1, maxArgs: 1, role: ChecksOutput, want: 1, english: "the exit status {is|is not} $1", run: runStatus,
			check: func(_ *Program, c Call) error { _, err := parseStatus(c.Operands[0]); return err },
			doc:   "The last program ended with exit status N. Put `?` before that program: `? terraform plan -detailed-exitcode`, then `status 2`."},
		{name: "env", usage: "[NAME=VALUE]...", maxArgs: many, run: runEnv, doc: "Sets variables for the script and its programs."},
		{name: "unset", usage: "NAME...", minArgs: 1, maxArgs: many, run: runUnset, doc: "Removes variables."},
		{name: "stdin", usage: "FILE", minArgs: 1, maxArgs: 1, function: "stdin_from",
			run: func(m *machine, c Call) (err error) { m.stdin, err = m.read(c.Operands[0]); return err },
			doc: "Gives the next program FILE as its standard input. FILE may be `stdout` or `stderr`."},
		{name: "ttyin", usage: "[-stdin] FILE", options: []string{"-stdin"}, minArgs: 1, maxArgs: 1,
			run: func(m *machine, c Call) (err error) {
				m.ttyStdin = c.Options["-stdin"] != ""
				m.ttyin, err = m.read(c.Operands[0])
				return err
			},
			doc: "Gives the next program a terminal on which FILE is typed. With `-stdin` that is its standard input too. Not on Windows."},
		{name: "wait", usage: "[NAME]", maxArgs: 1, function: "wait_for", run: runWait,
			doc: "Waits for the background programs, or the one called NAME, and checks how they ended. Their output becomes the last program's."},
		{name: "kill", usage: "[-INT|-KILL] [NAME]", options: []string{"-INT", "-KILL"}, maxArgs: 1, function: "kill_background", run: runKill,
			doc: "Sends a signal, by default KILL, to the background programs or the one called NAME."},
	}}
}

func parseStatus(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > 255 {
		return 0, fmt.Errorf("%q is not an exit status", text)
	}
	return n, nil
}

func runStatus(m *machine, c Call) error {
	want, err := parseStatus(c.Operands[0])
	if err != nil {
		return err
	}
	return c.expectValue(m.Last.Exit == want, "it is", strconv.Itoa(m.Last.Exit))
}

func runEnv(m *machine, c Call) error {
	m.forget() // a variable can select another workspace
	for _, entry := range c.Operands {
		if name, value, ok := strings.Cut(entry, "="); ok {
			m.ts.Setenv(name, value)
			m.Environ = setVar(m.Environ, name, value)
		}
	}
	return nil
}

func runUnset(m *machine, c Call) error {
	m.forget()
	for _, name := range c.Operands {
		m.ts.Setenv(name, "")
		m.Environ = slices.DeleteFunc(slices.Clone(m.Environ), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	}
	return nil
}

func runProgram(m *machine, c Call) error {
	// The program's words are the last of the line, and the variables in them have now been expanded.
	words := append([]string{"terraform"}, c.Operands...)
	name := ""
	if m.Step.Background {
		name, _ = JobName(words[len(words)-1])
		words = words[:len(words)-1]
	}
	if name != "" && len(m.jobs(name)) > 0 {
		return errors.New("a background program needs a name of its own")
	}
	tool, args := m.Tools[1+slices.Index(m.program.Others, m.Step.On)], words[len(words)-len(m.Step.Program):]
	run := func(args []string) error {
		plan := m.noteProgram(tool, args)
		j, err := m.start(tool, args, m.Environ)
		if err != nil {
			return err
		}
		j.prefix, j.name, j.plan = c.prefix, name, plan
		m.Last, m.Observed = observe.Output{}, observe.Observation{}
		if m.Step.Background {
			m.background = append(m.background, j)
			return nil
		}
		m.Last, m.Observed, err = m.finish(j)
		return err
	}
	if m.Survey && !m.Step.Background {
		return m.surveyProgram(tool, args, run)
	} else if m.Survey && len(m.background) == 0 {
		m.lookAtFiles()
	}
	return run(args)
}

func (m *machine) jobs(name string) []*job {
	return slices.DeleteFunc(slices.Clone(m.background), func(j *job) bool { return name != "" && j.name != name })
}

func (m *machine) namedJobs(c Call) ([]*job, error) {
	jobs := m.jobs(strings.Join(c.Operands, ""))
	if len(jobs) == 0 && len(c.Operands) > 0 {
		return nil, fmt.Errorf("no background program is called %q", c.Operands[0])
	}
	return jobs, nil
}

func runWait(m *machine, c Call) error {
	jobs, err := m.namedJobs(c)
	if err != nil {
		return err
	}
	m.forget()
	var all observe.Output
	for _, j := range jobs {
		m.background = slices.DeleteFunc(m.background, func(other *job) bool { return other == j })
		if m.Last, m.Observed, err = m.finish(j); err != nil {
			return err
		}
		all = observe.Output{
			Stdout: all.Stdout + m.Last.Stdout, StdoutCut: all.StdoutCut || m.Last.StdoutCut,
			Stderr: all.Stderr + m.Last.Stderr, StderrCut: all.StderrCut || m.Last.StderrCut, Exit: m.Last.Exit,
		}
	}
	m.Last, m.Observed = all, observe.Read(all)
	if m.Survey && len(jobs) > 0 {
		m.Steps[len(m.Steps)-1].Files = m.writtenFiles()
	}
	return nil
}

func runKill(m *machine, c Call) error {
	jobs, err := m.namedJobs(c)
	signal := os.Kill
	if c.Options["-INT"] != "" {
		signal = os.Interrupt
	}
	for _, j := range jobs {
		j.signalled = true
		err = errors.Join(err, j.process.Signal(signal))
	}
	return err
}

package script

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

func programCommands() group {
	core := func(m *machine, c call) error {
		return m.exec(m.Tools[0], c.prefix, append([]string{"terraform"}, c.args...))
	}
	return group{"Running programs", "A program must succeed. After `!` it must fail, and after `?` it may. " +
		"A crash, a time-out or a missing program satisfies neither.", []*command{
		{name: "terraform", usage: "[ARG]... [&]", prefixes: "!?", maxArgs: many, run: core,
			doc: "Runs the release under test, also when that is OpenTofu. Standard input is empty and colour is off."},
		{name: "tofu", usage: "[ARG]... [&]", prefixes: "!?", maxArgs: many, run: core, doc: "The same as `terraform`."},
		{name: "exec", usage: "PROGRAM [ARG]... [& or &NAME&]", prefixes: "!?", minArgs: 1, maxArgs: many,
			run: func(m *machine, c call) error { return m.exec(m.Tools[0], c.prefix, c.args) },
			doc: "Runs any program. For it and its children too, `terraform` and `tofu` on `PATH` are the release under test. " +
				"A final `&` starts it in the background; whatever still runs when the script ends is killed."},
		{name: "on", usage: "RELEASE terraform|exec [ARG]...", prefixes: "!?", minArgs: 2, maxArgs: many, check: checkOn, run: runOn,
			doc: "Runs one step with another release, as in `on 0.13.7 terraform apply -auto-approve`, to write the state or " +
				"the plan that the release under test then reads. Each release needs its own `init`. " +
				"A failure before the release under test has run is `error`."},
		{name: "status", usage: "N", prefixes: "!", minArgs: 1, maxArgs: 1, readsOutput: true, run: runStatus,
			check: func(_ *checker, c call) error { _, err := parseStatus(c.args[0]); return err },
			doc:   "The last program ended with exit status N. Put `?` before that program: `? terraform plan -detailed-exitcode`, then `status 2`."},
		{name: "env", usage: "[NAME=VALUE]...", maxArgs: many, run: runEnv, doc: "Sets variables for the script and its programs."},
		{name: "stdin", usage: "FILE", minArgs: 1, maxArgs: 1,
			run: func(m *machine, c call) (err error) { m.stdin, err = m.read(c.args[0]); return err },
			doc: "Gives the next program FILE as its standard input. FILE may be `stdout` or `stderr`."},
		{name: "ttyin", usage: "[-stdin] FILE", options: []string{"-stdin"}, minArgs: 1, maxArgs: 1,
			run: func(m *machine, c call) (err error) {
				m.ttyStdin = c.options["-stdin"] != ""
				m.ttyin, err = m.read(c.args[0])
				return err
			},
			doc: "Gives the next program a terminal on which FILE is typed. With `-stdin` that is its standard input too. Not on Windows."},
		{name: "wait", usage: "[NAME]", maxArgs: 1, run: runWait,
			doc: "Waits for the background programs, or the one called NAME, and checks how they ended. Their output becomes the last program's."},
		{name: "kill", usage: "[-INT|-KILL] [NAME]", options: []string{"-INT", "-KILL"}, maxArgs: 1, run: runKill,
			doc: "Sends a signal, by default KILL, to the background programs or the one called NAME."},
	}}
}

func checkOn(ch *checker, c call) error {
	r, err := release.Parse(c.args[0])
	if err != nil {
		return err
	}
	if !slices.Contains([]string{"terraform", "tofu", "exec"}, c.args[1]) || (c.args[1] == "exec" && len(c.args) == 2) {
		return errors.New("terraform or exec PROGRAM must follow the release; ! and ? go before on")
	}
	if !slices.Contains(ch.Others, r) {
		ch.Others = append(ch.Others, r)
	}
	return nil
}

func runOn(m *machine, c call) error {
	r, args := release.MustParse(c.args[0]), c.args[1:]
	if args[0] == "exec" {
		args = args[1:]
	}
	return m.exec(m.Tools[1+slices.Index(m.program.Others, r)], c.prefix, args)
}

func parseStatus(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > 255 {
		return 0, fmt.Errorf("%q is not an exit status", text)
	}
	return n, nil
}

func runStatus(m *machine, c call) error {
	want, err := parseStatus(c.args[0])
	if err != nil {
		return err
	}
	return c.expect(m.Last.Exit == want, fmt.Sprintf("the exit status is %d", want), fmt.Sprintf("it is %d", m.Last.Exit))
}

func runEnv(m *machine, c call) error {
	m.forget() // a variable can select another workspace
	for _, entry := range c.args {
		if name, value, ok := strings.Cut(entry, "="); ok {
			m.ts.Setenv(name, value)
			m.Environ = setVar(m.Environ, name, value)
		}
	}
	return nil
}

func (m *machine) exec(tool Tool, prefix string, args []string) error {
	name, background := scenario.Background(args[len(args)-1])
	if background {
		args = args[:len(args)-1]
	}
	if len(args) == 0 || (name != "" && len(m.jobs(name)) > 0) {
		return errors.New("a background program needs a command, and a name of its own")
	}
	j, err := m.start(tool, args, m.Environ)
	if err != nil {
		return err
	}
	j.prefix, m.Last = prefix, Output{}
	m.noteProgram(tool, args)
	if background {
		j.name = name
		m.background = append(m.background, j)
		return nil
	}
	m.Last, err = m.finish(j)
	return err
}

func (m *machine) jobs(name string) []*job {
	return slices.DeleteFunc(slices.Clone(m.background), func(j *job) bool { return name != "" && j.name != name })
}

func (m *machine) namedJobs(c call) ([]*job, error) {
	jobs := m.jobs(strings.Join(c.args, ""))
	if len(jobs) == 0 && len(c.args) > 0 {
		return nil, fmt.Errorf("no background program is called %q", c.args[0])
	}
	return jobs, nil
}

func runWait(m *machine, c call) error {
	jobs, err := m.namedJobs(c)
	if err != nil {
		return err
	}
	m.Last = Output{}
	m.forget()
	for _, j := range jobs {
		m.background = slices.DeleteFunc(m.background, func(other *job) bool { return other == j })
		out, err := m.finish(j)
		if err != nil {
			m.Last = out
			return err
		}
		m.Last = Output{
			Stdout: m.Last.Stdout + out.Stdout, StdoutCut: m.Last.StdoutCut || out.StdoutCut,
			Stderr: m.Last.Stderr + out.Stderr, StderrCut: m.Last.StderrCut || out.StderrCut, Exit: out.Exit,
		}
	}
	return nil
}

func runKill(m *machine, c call) error {
	jobs, err := m.namedJobs(c)
	signal := os.Kill
	if c.options["-INT"] != "" {
		signal = os.Interrupt
	}
	for _, j := range jobs {
		j.signalled = true
		err = errors.Join(err, j.process.Signal(signal))
	}
	return err
}

package script

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// evidenceSize is how much of each stream a result keeps. Assertions and symptoms see all of it.
const evidenceSize = 64 << 10

// OutOfMemory is the symptom of a program that is ended for taking too much memory: OutOfMemoryLine is
// added to what it printed.
const (
	OutOfMemory     = "out of memory"
	OutOfMemoryLine = "\n[tfrepro ended the program: " + OutOfMemory + ", past the memory limit of a run]\n"
)

func getVar(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func setVar(env []string, name, value string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(env, name+"="+value)
}

// IsLegacy reports whether a release is from before provider addresses and mirrors, which came with 0.13.
func IsLegacy(r release.Release) bool { return r.Before("0.13.0") }

// Environ returns env as a program that runs with this tool gets it, whatever the script has set.
func (t Tool) Environ(env []string) []string {
	if path := getVar(env, "PATH"); !strings.HasPrefix(path, t.Dir+string(os.PathListSeparator)) {
		env = setVar(env, "PATH", t.Dir+string(os.PathListSeparator)+path)
	}
	if IsLegacy(t.Release) { // it would download what it lacks
		env = setVar(env, "TF_CLI_ARGS_init", strings.TrimSpace("-get-plugins=false "+getVar(env, "TF_CLI_ARGS_init")))
	}
	return env
}

// lookPath finds a program on the script's PATH, not on ours.
func (m *machine) lookPath(name string, env []string) (string, error) {
	if strings.ContainsAny(name, `/`+string(filepath.Separator)) {
		return m.abs(name), nil
	}
	endings := []string{""}
	if runtime.GOOS == "windows" {
		endings = []string{".exe", ".cmd", ".bat", ""}
	}
	for _, dir := range filepath.SplitList(getVar(env, "PATH")) {
		for _, ending := range endings {
			path := m.abs(filepath.Join(dir, name+ending))
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && (fsx.Exe != "" || info.Mode()&0o111 != 0) {
				return path, nil
			}
		}
	}
	return "", fmt.Errorf("the program %q is not on PATH", name)
}

func (m *machine) start(tool Tool, args, env []string) (*job, error) {
	dir := m.abs(".")
	env = setVar(tool.Environ(env), "PWD", dir)
	path, err := m.lookPath(args[0], env)
	if err != nil {
		return nil, err
	}
	process, err := m.Group.Start(m.ctx, proc.Spec{
		Path: path, Args: args[1:], Dir: dir, Env: env, Stdin: m.stdin, TTY: m.ttyin, TTYStdin: m.ttyStdin, Jail: m.Jail,
	})
	m.stdin, m.ttyin = "", ""
	if err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", args[0], err)
	}
	m.OnlyOthers = tool.Release != m.Tools[0].Release && (m.OnlyOthers || len(m.Steps)+len(m.background) == 0)
	step := result.Step{Line: m.Step.Number, Command: text.ShellJoin(args...)}
	if isCore(args[0]) {
		step.Subcommand = ParseInvocation(args[1:]).Subcommand
	}
	if tool != m.Tools[0] {
		step.Command += " # on " + tool.Release.String()
	}
	return &job{process: process, step: step}, nil
}

// finish waits for a job within the time limit, and records its step. The error says that it did
// not end as the script demands.
func (m *machine) finish(j *job) (out observe.Output, o observe.Observation, err error) {
	timer := time.AfterFunc(m.Timeout, j.process.Kill)
	got, err := j.process.Wait()
	hung := !timer.Stop() && got.Killed
	if err != nil {
		return out, o, err
	}
	if got.Killed && !hung && m.Group.OverMemory() {
		got.Stderr += OutOfMemoryLine
	}
	out = observe.Output{
		Stdout: got.Stdout, Stderr: got.Stderr, StdoutCut: got.StdoutCut, StderrCut: got.StderrCut,
		Exit: got.Exit, Faulted: got.Faulted, Hung: hung,
	}
	o, m.ttyout = observe.Read(out), got.TTY
	j.step.Observation, j.step.Seconds = o, got.Duration.Seconds()
	j.step.Stdout, j.step.Stderr = text.Clip(got.Stdout, evidenceSize), text.Clip(got.Stderr, evidenceSize)
	if j.step.Implied && got.Exit == 0 {
		j.step.Stdout = text.Clip(got.Stdout, evidenceSize/16)
	} else if (m.Survey || m.WholeOutput) && !o.Hung {
		j.step.Stdout, j.step.Stderr = got.Stdout, got.Stderr
	}
	m.Steps = append(m.Steps, j.step)
	if j.plan != "" {
		m.planFailed[j.plan] = got.Exit == 1 // 2 is -detailed-exitcode's word for changes
	}
	ending := cmp.Or(got.Signal, fmt.Sprint("exit status ", got.Exit))
	switch {
	case o.Hung:
		err = failf(observe.KindHang, "no end after %s, the time limit of a step", m.Timeout)
	case o.Crashed:
		err = failf(observe.KindCrash, "the program crashed (%s)", ending)
	case got.Signal != "" && !j.signalled:
		err = failf(observe.KindKilled, "the program was ended by %s", got.Signal)
	case got.Exit != 0 && j.prefix == "":
		err = failf(observe.KindExit, "the program failed (%s)", ending)
	case got.Exit == 0 && j.prefix == "!":
		err = failf(observe.KindSuccess, "the program succeeded, but it should have failed")
	}
	if m.Survey && !j.step.Implied {
		err = tolerate(err, out)
	}
	return out, o, err
}

// A job is a started program.
type job struct {
	process *proc.Process
	step    result.Step
	// prefix is the "!" or "?" before it, name what wait and kill call it, and plan the path that it saves a plan to.
	prefix, name, plan string
	// signalled says that the script itself sent it a signal.
	signalled bool
}

package script

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/symptom"
	"github.com/tfrepro/tfrepro/internal/text"
)

// evidenceSize is how much of each stream a result keeps. Assertions and symptoms see all of it.
const evidenceSize = 64 << 10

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
func IsLegacy(r release.Release) bool {
	major, minor, _ := r.Numbers()
	return major == 0 && minor < 13
}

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
	step := result.Step{Line: m.Line.Number, Command: text.ShellJoin(args...)}
	if tool != m.Tools[0] {
		step.Command += " # on " + tool.Release.String()
	}
	return &job{process: process, step: step}, nil
}

// finish waits for a job, records its step, and says whether it ended as the script demands.
func (m *machine) finish(j *job) (Output, error) {
	got, hung, err := j.await(m.Timeout)
	if err != nil {
		return Output{}, err
	}
	out := Output{
		Stdout: got.Stdout, Stderr: got.Stderr, StdoutCut: got.StdoutCut, StderrCut: got.StderrCut, Exit: got.Exit, Hung: hung,
		Crashed: got.Faulted || (!hung && symptom.Crashed(got.Exit, got.Stderr)),
	}
	m.ttyout = got.TTY
	j.step.Exit, j.step.Seconds = got.Exit, got.Duration.Seconds()
	j.step.Stdout, j.step.Stderr = text.Clip(got.Stdout, evidenceSize), text.Clip(got.Stderr, evidenceSize)
	if j.step.Implied && got.Exit == 0 {
		j.step.Stdout = text.Clip(got.Stdout, evidenceSize/16)
	}
	m.Steps = append(m.Steps, j.step)
	switch {
	case out.Hung:
		return out, failf(result.KindHang, "no end after %s, the time limit of a step", m.Timeout)
	case out.Crashed:
		return out, failf(result.KindCrash, "the program crashed (%s)", ending(got))
	case got.Signal != "" && !j.signalled:
		return out, failf(result.KindKilled, "the program was ended by %s", got.Signal)
	case got.Exit != 0 && j.prefix == "":
		return out, failf(result.KindExit, "the program failed (%s)", ending(got))
	case got.Exit == 0 && j.prefix == "!":
		return out, failf(result.KindSuccess, "the program succeeded, but it should have failed")
	}
	return out, nil
}

func ending(o proc.Outcome) string {
	if o.Signal != "" {
		return o.Signal
	}
	return fmt.Sprint("exit status ", o.Exit)
}

// A job is a started program.
type job struct {
	process *proc.Process
	step    result.Step
	prefix  string
	name    string
	// signalled says that the script itself sent it a signal.
	signalled bool
}

// await waits for a job, and kills it if it is not done within the time limit.
func (j *job) await(limit time.Duration) (out proc.Outcome, hung bool, err error) {
	timer := time.AfterFunc(limit, j.process.Kill)
	out, err = j.process.Wait()
	return out, !timer.Stop() && out.Killed, err
}

package script

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A survey is the state of a run that judges nothing and records all that it can, for a comparison.
// It leaves the assertions out, and goes on past a step that fails.
type survey struct {
	// files holds the work folder's files as they were last seen, and recorded those that a step has written.
	files    map[string]seenFile
	recorded map[string]bool
}

type seenFile struct{ stamp, content string }

// runSurvey runs the script to its end. A line that could not be run at all still ends it.
func (m *machine) runSurvey() error {
	m.recorded = map[string]bool{}
	for from := 0; ; from = m.program.StepAt(m.Step.Number) + 1 {
		if err := m.runTestscript(from); err != nil || m.Failure == nil {
			return err
		}
		if m.Failure.Kind != observe.KindFile && m.Failure.Kind != observe.KindUnjudged {
			return nil
		}
		m.Steps = append(m.Steps, result.Step{
			Line: m.Step.Number, Command: m.Step.Bare(), Observation: observe.Observation{Exit: 1},
			Stderr: strings.ReplaceAll(m.Failure.Message, m.Work, "$WORK"),
		})
		m.Failure = nil
	}
}

// surveyProgram runs a program in the foreground, and adds its plan and the files that it wrote to its step.
func (m *machine) surveyProgram(tool Tool, args []string, run func(args []string) error) error {
	if len(m.background) == 0 {
		m.lookAtFiles()
	}
	inv := ParseInvocation(args[1:])
	isPlan := isCore(args[0]) && inv.Subcommand == "plan" && !inv.Has("help")
	savesItself := inv.Has("out") || strings.Contains(getVar(m.Environ, "TF_CLI_ARGS_plan"), "-out")
	// A plan can be read as JSON only if it is saved. One that writes configuration cannot be run twice.
	addsOut := isPlan && !savesItself && !inv.Has("generate-config-out")
	if addsOut {
		stdin, ttyin := m.stdin, m.ttyin
		file := filepath.Join(m.Temp, fmt.Sprint("line", m.Step.Number, ".plan"))
		if err := run(slices.Insert(slices.Clone(args), 1+slices.Index(args, "plan"), "-out="+file)); err != nil {
			return err
		}
		step := &m.Steps[len(m.Steps)-1]
		step.Command = strings.Replace(step.Command, " "+text.ShellQuote("-out="+file), "", 1)
		// Saving may be why it failed, so a failure counts only as the step was written.
		if step.Failed() && !step.Hung {
			addsOut, m.Steps, m.stdin, m.ttyin = false, m.Steps[:len(m.Steps)-1], stdin, ttyin
		}
	}
	if !addsOut {
		if err := run(args); err != nil {
			return err
		}
	}
	m.Steps[len(m.Steps)-1].Files = m.writtenFiles()
	if isPlan && (addsOut || inv.Has("out")) && !m.Steps[len(m.Steps)-1].Failed() {
		return m.readSavedPlan(tool)
	}
	return nil
}

// readSavedPlan adds the plan that the last step saved to that step.
func (m *machine) readSavedPlan(tool Tool) error {
	if stamp, err := fsx.Stamp(m.saved.path); err != nil || stamp == m.saved.before {
		return nil //nolint:nilerr // it saved none
	}
	at, last, observed := len(m.Steps)-1, m.Last, m.Observed
	_, d, err := m.ask(tool, m.saved.dir, observe.ReadPlan, "show", "-json", m.saved.path)
	m.Last, m.Observed = last, observed
	failure, failed := errors.AsType[*Failure](err)
	if err != nil && !failed {
		return err
	}
	step, show := &m.Steps[at], m.Steps[len(m.Steps)-1]
	step.Document, step.Signs = d, append(step.Signs, show.Signs...)
	switch {
	case show.Crashed:
		step.Unread = "terraform show -json crashed"
	case show.Hung:
		step.Unread = "terraform show -json did not end"
	case show.Exit != 0:
		step.Unread = "terraform show -json failed"
	case failed:
		step.Unread = failure.Message
	}
	m.Steps = m.Steps[:at+1]
	return nil
}

// isBookkeeping reports whether a file is one that Terraform keeps for itself, and that differs
// between releases with no change in behaviour.
func (m *machine) isBookkeeping(name, content string) bool {
	base, log := path.Base(name), getVar(m.Environ, "TF_LOG_PATH")
	isPlan := strings.HasPrefix(content, "PK") && strings.Contains(content, "tfplan")
	isCrashLog := strings.HasPrefix(base, "crash.") && strings.HasSuffix(base, ".log")
	return isPlan || isCrashLog || strings.HasSuffix(base, ".backup") ||
		strings.HasSuffix(base, ".lock.info") || (log != "" && base == filepath.Base(log))
}

// lookAtFiles reads the files of the work folder that have changed. It follows no link out of it.
func (m *machine) lookAtFiles() {
	root, err := os.OpenRoot(m.Work)
	if err != nil {
		m.files = nil
		return
	}
	defer root.Close()
	seen := map[string]seenFile{}
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".terraform" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return nil //nolint:nilerr // what cannot be read is not there for the comparison
		}
		f := m.files[name]
		if stamp, _ := fsx.Stamp(filepath.Join(m.Work, name)); stamp != f.stamp {
			f = seenFile{stamp, readSmall(root, name)}
			if entry.Name() == observe.LockFile {
				f.content = observe.LockedProviders(f.content)
			}
		}
		if !m.isBookkeeping(name, f.content) {
			seen[name] = f
		}
		return nil
	})
	m.files = seen
}

// readSmall returns the content of a file, or why there is none.
func readSmall(root *os.Root, name string) string {
	f, err := root.Open(name)
	if err != nil {
		return "(it cannot be read)"
	}
	defer f.Close()
	data, err := text.ReadLimited(f, scenario.MaxSize, "a file")
	if err != nil {
		return "(it is too large to compare)"
	}
	return string(data)
}

// writtenFiles returns what has changed in the work folder since it was last looked at.
func (m *machine) writtenFiles() map[string]observe.Write {
	before := m.files
	m.lookAtFiles()
	writes := map[string]observe.Write{}
	for _, files := range []map[string]seenFile{before, m.files} {
		for name := range files {
			old, was := before[name]
			now, is := m.files[name]
			if _, done := writes[name]; done || (was == is && old.content == now.content) {
				continue
			}
			var w observe.Write
			if was && !m.recorded[name] {
				w.Was = observe.ReadFile(old.content, m.Tools[0].Release)
			}
			if is {
				w.Now = observe.ReadFile(now.content, m.Tools[0].Release)
			}
			writes[name], m.recorded[name] = w, true
		}
	}
	return writes
}

// tolerate returns what is left of a program's failure in a survey, where only trouble from outside counts.
func tolerate(err error, out observe.Output) error {
	if failure, ok := errors.AsType[*Failure](err); ok && failure.Kind != observe.KindKilled {
		err = nil
	}
	if out.Cut() && !out.Hung {
		return cmp.Or(err, errors.New("its output is too long to compare"))
	}
	return err
}

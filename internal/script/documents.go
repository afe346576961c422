package script

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
)

// documents is what the assertions on plans and state need to know of earlier steps.
type documents struct {
	// chdir is the folder that the -chdir of the last terraform step named, unless a cd has followed.
	chdir string
	saved savedPlan
	// planFailed says, for each path that a step saved a plan to, whether that step failed.
	planFailed map[string]bool
	// shown holds what was read since the last step that could have changed it, by command line.
	shown map[string]shown
}

type shown struct {
	content  string
	document *observe.Document
}

// A savedPlan is the file that the last terraform plan -out named.
type savedPlan struct {
	tool      Tool
	dir, path string
	// before is the stamp of a file that was there already. If the step fails, that one stays.
	before string
}

func (d *documents) forget() { clear(d.shown) }

// inDir returns the path of a file that terraform is given when it works in dir.
func (m *machine) inDir(dir, file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(m.abs(cmp.Or(dir, ".")), file)
}

// noteProgram watches a program that is about to start, and returns the path that it saves a plan to, or "".
func (m *machine) noteProgram(tool Tool, args []string) string {
	m.forget()
	inv := ParseInvocation(args[1:])
	if !isCore(args[0]) || inv.Subcommand == "version" || inv.Has("version") {
		return ""
	}
	if m.chdir = inv.Chdir; m.chdir != "" {
		m.chdir = m.abs(m.chdir)
	}
	if inv.SavedPlan() == "" {
		return ""
	}
	m.saved = savedPlan{tool: tool, dir: m.inDir(m.chdir, "."), path: m.inDir(m.chdir, inv.SavedPlan())}
	m.saved.before, _ = fsx.Stamp(m.saved.path)
	return m.saved.path
}

// ask runs terraform in dir for an assertion, and reads what it prints. It goes through the same
// process code as a step, so that it has the time limit and the sandbox, and so that its crash is
// evidence. Unless it fails, it does not count as the last program.
func (m *machine) ask(tool Tool, dir string, read func(string, release.Release) (*observe.Document, error), args ...string,
) (string, *observe.Document, error) {
	if dir != "" && dir != m.abs(".") {
		args = slices.Insert(args, 0, "-chdir="+dir)
	}
	key := fmt.Sprint(tool.Dir, m.abs("."), args)
	if s, ok := m.shown[key]; ok {
		return s.content, s.document, nil
	}
	env := slices.DeleteFunc(slices.Clone(m.Environ), func(entry string) bool { return strings.HasPrefix(entry, "TF_CLI_ARGS") })
	stdin, ttyin := m.stdin, m.ttyin
	m.stdin, m.ttyin = "", ""
	j, err := m.start(tool, append([]string{"terraform"}, args...), append(env, "TF_CLI_ARGS=-no-color"))
	m.stdin, m.ttyin = stdin, ttyin
	if err != nil {
		return "", nil, err
	}
	j.step.Implied = true
	out, observed, err := m.finish(j)
	if failure, ok := errors.AsType[*Failure](err); ok {
		m.Last, m.Observed = out, observed
		if failure.Kind != observe.KindHang {
			failure.Kind = observe.KindUnjudged
		}
		failure.Message = fmt.Sprintf("cannot tell, because of %s: %s", j.step.Command, failure.Message)
	}
	if err != nil {
		return "", nil, err
	}
	if out.StdoutCut {
		return "", nil, cannotTell("the output of %s was too long to keep whole", j.step.Command)
	}
	d, err := read(out.Stdout, tool.Release)
	if err != nil {
		return "", nil, cannotTell("the output of %s is not understood: %v", j.step.Command, err)
	}
	m.Steps[len(m.Steps)-1].Document, m.shown[key] = d, shown{out.Stdout, d}
	return out.Stdout, d, nil
}

// plan returns the plan that a call is about, as JSON and as a document. It refuses a plan that
// failed, since that holds only the changes which were planned before the error.
func (m *machine) plan(c Call) (string, *observe.Document, error) {
	saved := m.saved
	if file := c.Options[PlanOption]; file != "" {
		saved = savedPlan{tool: m.Tools[0], dir: m.inDir(m.chdir, "."), path: m.inDir(m.chdir, file)}
	} else if saved.path == "" {
		return "", nil, cannotTell("no step has saved a plan with -out")
	}
	name, _ := filepath.Rel(saved.dir, saved.path)
	if stamp, err := fsx.Stamp(saved.path); err != nil || stamp == saved.before {
		return "", nil, cannotTell("the plan %s was not saved", name)
	}
	content, d, err := m.ask(saved.tool, saved.dir, observe.ReadPlan, "show", "-json", name)
	if err != nil || c.AsksIfErrored() {
		return content, d, err
	}
	failed, watched := m.planFailed[saved.path]
	// Some releases save a failed plan and do not say so in it. If it was not seen being made, any
	// program that failed may have made it.
	if !watched && !d.Lacks(observe.FailedPlansSaved) && d.Lacks(observe.ErroredFlag) {
		failed = slices.ContainsFunc(m.Steps, func(s result.Step) bool { return s.Exit == 1 })
	}
	if failed || d.Errored {
		return "", nil, cannotTell("the plan %s failed, so it holds only part of the changes; to look into it anyway, "+
			"run terraform show -json and use jq on stdout", name)
	}
	return content, d, nil
}

// AsksIfErrored reports whether the call is a jq query about whether a plan failed.
func (c Call) AsksIfErrored() bool {
	return c.Role() == ChecksJSON && strings.Contains(c.Operands[0], ".errored")
}

// state returns the part of the state that holds an address: its outputs, or its resources.
func (m *machine) state(address string) (*observe.Document, error) {
	read, subcommand := observe.ReadState, "show"
	if observe.IsOutput(address) { // unlike show, this starts no provider
		read, subcommand = observe.ReadOutputs, "output"
	}
	_, d, err := m.ask(m.Tools[0], m.chdir, read, subcommand, "-json")
	return d, err
}

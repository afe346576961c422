package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/result"
)

const planOption = "-plan="

var outFlagRE = regexp.MustCompile(`^--?out(?:=(.*))?$`)

// documents is what the assertions on plans and state need to know of earlier steps.
type documents struct {
	// chdir is the -chdir argument of the last terraform step, if it had one and no cd has followed.
	chdir []string
	saved savedPlan
	// shown holds the JSON that was read since the last step that could have changed it.
	shown map[string]string
}

type savedPlan struct {
	tool Tool
	dir  string
	file string
	// before is the stamp of a file that was there already. If the step fails, that one stays.
	before string
}

func (p savedPlan) path() string {
	if filepath.IsAbs(p.file) {
		return p.file
	}
	return filepath.Join(p.dir, p.file)
}

func (d *documents) forget() { d.shown = nil }

// noteProgram watches a step for the plan that it saves.
func (m *machine) noteProgram(tool Tool, args []string) {
	m.forget()
	if (args[0] != "terraform" && args[0] != "tofu") || (len(args) > 1 && strings.TrimLeft(args[1], "-") == "version") {
		return
	}
	m.chdir = nil
	dir := m.ts.MkAbs(".")
	if len(args) > 1 && strings.HasPrefix(args[1], "-chdir=") {
		dir = m.ts.MkAbs(strings.TrimPrefix(args[1], "-chdir="))
		m.chdir = []string{"-chdir=" + dir}
	}
	for i, arg := range args {
		if match := outFlagRE.FindStringSubmatch(arg); match != nil && slices.Contains(args[:i], "plan") {
			m.saved = savedPlan{tool: tool, dir: dir, file: match[1]}
			if match[1] == "" && i+1 < len(args) {
				m.saved.file = args[i+1]
			}
			m.saved.before, _ = fsx.Stamp(m.saved.path())
		}
	}
}

// ask runs terraform for an assertion. It goes through the same process code as a step, and not
// through terraform-exec, so that it has the time limit and the sandbox, and so that its crash is
// evidence. Unless it fails, it does not count as the last program.
func (m *machine) ask(tool Tool, args ...string) (string, error) {
	key := fmt.Sprint(tool.Dir, m.ts.MkAbs("."), args)
	if content, ok := m.shown[key]; ok {
		return content, nil
	}
	env := slices.DeleteFunc(slices.Clone(m.Environ), func(entry string) bool { return strings.HasPrefix(entry, "TF_CLI_ARGS") })
	stdin, ttyin := m.stdin, m.ttyin
	m.stdin, m.ttyin = "", ""
	j, err := m.start(tool, append([]string{"terraform"}, args...), append(env, "TF_CLI_ARGS=-no-color"))
	m.stdin, m.ttyin = stdin, ttyin
	if err != nil {
		return "", err
	}
	j.step.Implied = true
	out, err := m.finish(j)
	if failure, ok := errors.AsType[*Failure](err); ok {
		m.Last = out
		if failure.Kind != result.KindHang {
			failure.Kind = result.KindUnjudged
		}
		failure.Message = fmt.Sprintf("cannot tell, because of %s: %s", j.step.Command, failure.Message)
	}
	if err == nil && out.StdoutCut {
		err = failf(result.KindUnjudged, "the output of %s was too long to keep whole", j.step.Command)
	}
	if err != nil {
		return "", err
	}
	if m.shown == nil {
		m.shown = map[string]string{}
	}
	m.shown[key] = out.Stdout
	return out.Stdout, nil
}

func (m *machine) planJSON(c call) (string, error) {
	if file := c.options[planOption]; file != "" {
		return m.ask(m.Tools[0], slices.Concat(m.chdir, []string{"show", "-json", file})...)
	}
	saved := m.saved
	if saved.file == "" {
		return "", failf(result.KindUnjudged, "no step has saved a plan with -out")
	}
	if stamp, err := fsx.Stamp(saved.path()); err != nil || stamp == saved.before {
		return "", failf(result.KindUnjudged, "the plan %s was not saved", saved.file)
	}
	if saved.dir == m.ts.MkAbs(".") {
		return m.ask(saved.tool, "show", "-json", saved.file)
	}
	return m.ask(saved.tool, "-chdir="+saved.dir, "show", "-json", saved.file)
}

func (m *machine) stateJSON() (string, error) {
	return m.ask(m.Tools[0], slices.Concat(m.chdir, []string{"show", "-json"})...)
}

func (m *machine) plan(c call) (*tfjson.Plan, error) {
	content, err := m.planJSON(c)
	if err != nil {
		return nil, err
	}
	plan := &tfjson.Plan{}
	plan.UseJSONNumber(true)
	return plan, unreadable("plan", json.Unmarshal([]byte(content), plan))
}

func (m *machine) state() (*tfjson.State, error) {
	content, err := m.stateJSON()
	if err != nil {
		return nil, err
	}
	state := &tfjson.State{}
	if strings.TrimSpace(content) == "" || strings.HasPrefix(content, "No state") { // early releases of 0.12
		return state, nil
	}
	state.UseJSONNumber(true)
	return state, unreadable("state", json.Unmarshal([]byte(content), state))
}

func unreadable(what string, err error) error {
	if err != nil {
		return failf(result.KindUnjudged, "cannot read the %s: %v", what, err)
	}
	return nil
}

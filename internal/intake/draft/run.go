package draft

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/shell"
)

func (w *writer) terraform(step shell.Command, last bool) {
	subcommand := step.Subcommand()
	at := slices.Index(step.Args, subcommand)
	var global []string
	dir := w.cwd
	for _, option := range step.Args[:at] {
		if to, ok := strings.CutPrefix(option, "-chdir="); ok && !path.IsAbs(to) && w.modules[path.Join(w.cwd, to)] {
			global, dir = []string{option}, path.Join(w.cwd, to)
		} else {
			w.Notef("%s is dropped", option)
		}
	}
	if global == nil && !w.modules[w.cwd] {
		w.goTo(w.Dir)
		dir = w.Dir
	}
	args, changed := confine(step.Args[at+1:], subcommand, dir)
	for _, change := range changed {
		w.Notef("%s", change)
	}
	w.checkVarFiles(args, dir)
	if (subcommand == "apply" || subcommand == "destroy") && !slices.ContainsFunc(args, isOption("auto-approve")) {
		args = slices.Insert(args, 0, "-auto-approve")
	}
	if !w.ready[dir] && subcommand != "init" && subcommand != "fmt" {
		w.add("terraform", append(slices.Clone(global), "init")...)
	}
	w.ready[dir] = w.ready[dir] || subcommand != "fmt"
	if !w.unset[dir] && slices.Contains([]string{"plan", "apply", "destroy", "refresh", "import"}, subcommand) {
		w.unset[dir] = true
		w.supplyVariables(dir)
	}
	var restore []string
	for _, e := range step.Env {
		if e.Kind != shell.Assign {
			w.Notef("a variable's value is not given, so it is not set: %s", oneLine(e.Text, 200))
			if e.Essential {
				w.gap = "one of the reported variables is not set"
			}
		} else if before := w.env[e.Name]; w.assign(e) {
			restore, w.env[e.Name] = append(restore, e.Name+"="+before), before
		}
	}
	w.input(step)
	w.run(slices.Concat(global, []string{subcommand}, args), step.MayFail && !last, last)
	if !last && len(restore) > 0 {
		w.add("env", restore...)
		w.Notef("a script cannot unset a variable, so one that was set for a single command is empty after it")
	}
	w.ran = w.ran || IsRun(step)
}

func (w *writer) input(step shell.Command) {
	if step.Subcommand() != "console" {
		return
	}
	if step.Stdin == "" {
		w.Notef("what was typed into terraform console is not given; add a file with it, and a stdin line")
		w.gap = cmp.Or(w.gap, "terraform console gets no input")
		return
	}
	name := fmt.Sprintf("console-input-%d.txt", len(w.lines))
	for w.paths[name] || w.paths[name+"/"] {
		name = "_" + name
	}
	w.Files = append(w.Files, &File{Name: name, Data: []byte(step.Stdin)})
	w.lines = append(w.lines, "stdin "+w.inWork(name))
}

// run writes a terraform line and the assertions after it.
func (w *writer) run(args []string, mayFail, last bool) {
	if last && w.Check.MustFail {
		w.add("[symptom] ! terraform", args...)
		w.add("! diag", w.Check.brokenDraft())
		return
	}
	mayFail = mayFail || (last && w.Check.MayFail)
	detailed := slices.ContainsFunc(args, isOption("detailed-exitcode"))
	if !mayFail && !detailed {
		w.add("terraform", args...)
	} else {
		w.add("? terraform", args...)
	}
	if mayFail && w.Check.Absent != "" && (!last || !slices.Contains(w.Check.Asserts, w.Check.Absent)) {
		w.lines = append(w.lines, w.Check.Absent)
	}
	if last {
		w.lines = append(w.lines, w.Check.Asserts...)
	}
	if mayFail {
		w.add("! diag", w.Check.brokenDraft())
	} else if detailed {
		w.add("! status 1")
	}
}

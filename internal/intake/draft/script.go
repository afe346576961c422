package draft

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A writer turns steps into script lines.
type writer struct {
	*Draft
	lines []string
	paths map[string]bool
	// modules are the folders that hold configuration, and ready those in which init has run.
	modules, ready map[string]bool
	// staged holds the version of each file that is in place.
	staged map[string]*File
	// cwd is the script's folder, and moved says that one of the given steps has changed it.
	cwd   string
	moved bool
	env   map[string]string
	// ran says that a step has run Terraform on the configuration.
	ran bool
	// supplied holds the folders whose required variables have been given values.
	supplied map[string]bool
	// selected holds the folders in which the user's workspace has been selected. saved holds the plans and
	// workspaces that steps have made.
	selected, saved map[string]bool
}

func (d *Draft) script() string {
	w := &writer{
		Draft: d, paths: d.paths(), cwd: ".", modules: map[string]bool{}, ready: map[string]bool{},
		staged: map[string]*File{}, env: map[string]string{}, supplied: map[string]bool{},
		selected: map[string]bool{}, saved: map[string]bool{},
	}
	for _, f := range d.configs() {
		w.modules[path.Dir(f.path())], w.staged[f.Name] = true, f
	}
	isGuessed := !slices.ContainsFunc(d.Steps, runs)
	if isGuessed {
		likely := d.LikelySteps()
		d.Guessf("no step is given; guessed %s", shell.Join(likely))
		d.Steps = append(d.Steps, likely...)
	}
	last := len(d.Steps) - 1
	for !runs(d.Steps[last]) {
		last--
	}
	end := last
	for i, step := range slices.Backward(d.Steps) {
		if d.Check.Prints != nil && runs(step) && d.Check.Prints(step) {
			last = i
			break
		}
	}
	for i, step := range d.Steps {
		switch {
		case last < end && last < i:
			w.leaveOut(step, false)
		case runs(step):
			step.MayFail = step.MayFail || (d.Check.Demand != assertion.Succeeds && i+1 == last && previews(step, d.Steps[last]))
			w.terraform(step, i == last)
		case step.Kind == shell.Assign:
			w.assign(step)
		case step.Kind == shell.Chdir:
			w.chdir(step)
		case step.Kind == shell.Remove:
			w.lines = append(w.lines, "rm "+w.inWork(step.Name))
		case step.Kind == shell.Unset:
			w.add("unset", step.Name)
		case step.Kind == shell.Write:
			w.edit(step)
		default:
			mayBeTheRealLastStep := step.MayRunTerraform && i > last
			preparesALaterStep := i < last && (step.SetsUp || (step.HasEffect && w.ran))
			w.leaveOut(step, step.Essential || mayBeTheRealLastStep || preparesALaterStep)
		}
	}
	if isGuessed && d.Purpose == Comparison && d.has("test.hcl") {
		d.Notef("the tests are run too, on the releases that have terraform test")
		w.add("[release:>=1.6.0] terraform test")
	}
	switch {
	case d.Check.Symptoms != nil, d.Check.Lines != nil, d.Check.Demand == assertion.MustFail, d.Check.None:
	case d.incomplete:
		d.Notef("no symptom is given, and what is missing would fail by itself; write the symptom, or use --symptom")
		d.Check.Symptoms = []string{UnknownSymptom}
	default:
		d.Notef("no symptom is given, so any failure counts as the bug; --symptom says what it prints")
	}
	if slices.Contains(d.Check.Symptoms, UnknownSymptom) && !d.Check.None {
		d.gap = "the draft has no symptom yet"
	}
	if d.gap != "" && !d.Check.None {
		d.Notef("the script ends with skip, so that it cannot say ok while %s; delete that line when it is complete", d.gap)
		w.add("skip", d.gap)
	}
	return strings.Join(w.lines, "\n") + "\n"
}

func (d *Draft) has(suffix string) bool {
	return slices.ContainsFunc(d.configs(), func(f *File) bool { return strings.HasSuffix(f.Name, suffix) })
}

// runs reports whether a step becomes a terraform line.
func runs(c shell.Command) bool {
	return c.Kind == shell.Terraform && !slices.Contains([]string{"login", "logout", "version"}, c.Subcommand()) &&
		!slices.ContainsFunc(c.Args, func(a string) bool { return strings.ContainsRune(a, 0) })
}

// previews reports whether plan does the first half of apply, and so fails wherever that half may.
func previews(plan, apply shell.Command) bool {
	rest := func(c shell.Command) []string {
		return slices.DeleteFunc(slices.Clone(c.Args), func(a string) bool {
			return a == c.Subcommand() || strings.HasPrefix(strings.TrimLeft(a, "-"), "auto-approve")
		})
	}
	return plan.Subcommand() == "plan" && apply.Subcommand() == "apply" &&
		len(plan.Env)+len(apply.Env) == 0 && slices.Equal(rest(plan), rest(apply))
}

// IsRun reports whether a step runs Terraform on the configuration, and does not only prepare for that.
func IsRun(c shell.Command) bool { return runs(c) && c.Subcommand() != "init" }

func (w *writer) add(command string, args ...string) {
	for _, a := range args {
		command += " " + string(scenario.Quote(strings.NewReplacer("\n", " ", "\r", "").Replace(a)))
	}
	w.lines = append(w.lines, command)
}

// inWork returns the word for a path from the top.
func (w *writer) inWork(name string) string { return string(scenario.InWork(w.cwd, name)) }

// leaveOut writes a step as a comment. If the bug may need it, the script can no longer say ok.
func (w *writer) leaveOut(step shell.Command, needed bool) {
	if step.Subcommand() == "version" {
		return
	}
	w.lines = append(w.lines, "# not run: "+oneLine(step.Text, 200))
	w.Guessf("this is not run, and is left as a comment: %s", oneLine(step.Text, 200))
	if needed {
		w.gap, w.leftOut = "one of the reported steps is not run", append(w.leftOut, oneLine(step.Text, 200))
	}
}

// Only these variables are set. A list of harmful ones could never be complete, since Terraform,
// the loader, git and the shell each read their own.
var allowedVariableRE = text.Regexp(`^(?:TF_VAR_[\w-]+|TF_WORKSPACE|TF_INPUT|TF_IN_AUTOMATION|TF_WARN_OUTPUT_ERRORS|TF_CLI_ARGS_[a-z]+|TZ|NO_COLOR)$`)

func (w *writer) assign(step shell.Command) bool {
	allowed := allowedVariableRE().MatchString(step.Name) && !strings.ContainsRune(step.Value, 0)
	if strings.HasPrefix(step.Name, "TF_CLI_ARGS_") {
		// Terraform splits this value as a shell would.
		words := strings.Fields(step.Value)
		_, changed := confine(words, "", ".")
		allowed = allowed && len(changed) == 0 && !strings.ContainsAny(step.Value, "\"'\\`$")
	}
	if step.Name == "TF_WORKSPACE" { // the name becomes part of the state's path
		allowed = allowed && !strings.ContainsAny(step.Value, `/\`)
	}
	if !allowed {
		w.lines = append(w.lines, "# not set: "+step.Name)
		w.Notef("%s is not set: only TF_VAR_ and a few other harmless variables are", step.Name)
		if strings.HasPrefix(step.Name, "TF_CLI_ARGS") {
			w.Lacks(result.Unchecked{Input: step.Name, Why: "is not set", Mend: "give its options in a --step"})
		}
		return false
	}
	if strings.Contains(step.Value, "\n") {
		w.Notef("the lines of %s are joined, since a step is one line", step.Name)
	}
	w.add("env", step.Name+"="+step.Value)
	w.env[step.Name] = step.Value
	return true
}

func (w *writer) chdir(step shell.Command) {
	dir := path.Join(w.cwd, strings.ReplaceAll(step.Name, `\`, "/"))
	if !w.paths[dir+"/"] || path.IsAbs(step.Name) {
		w.leaveOut(step, false)
		return
	}
	w.moved = true
	w.goTo(dir)
}

func (w *writer) goTo(dir string) {
	if dir != w.cwd {
		w.lines = append(w.lines, "cd "+w.inWork(dir))
		w.cwd = dir
	}
}

func (w *writer) edit(step shell.Command) {
	if dir := path.Dir(step.Name); dir != "." && !slices.ContainsFunc(w.Files, func(f *File) bool { return path.Dir(f.Name) == dir }) {
		w.lines = append(w.lines, "mkdir "+w.inWork(dir))
	}
	w.lines = append(w.lines, "cp "+w.inWork(step.Value)+" "+w.inWork(step.Name))
	if next := w.staged[step.Value]; next != nil {
		if old := w.staged[step.Name]; old == nil || !slices.Equal(installs(old), installs(next)) {
			clear(w.ready)
		}
		w.staged[step.Name] = next
	}
}

// installs returns what init installs for a file.
func installs(f *File) (all []string) {
	for _, c := range tfconfig.Calls(f.body()) {
		all = append(all, c.Name+" "+c.Source)
	}
	for _, need := range tfconfig.Providers(map[string][]byte{f.path(): f.Data}) {
		all = append(all, need.Source.String()+strings.Join(need.Constraints, ","))
	}
	return all
}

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
	// The top may hold a module that the root module calls, so only a cd of the reporter's leads there.
	if global == nil && (!w.moved || !w.modules[w.cwd]) {
		w.goTo(w.Dir)
		dir = w.Dir
	}
	args, changed := confine(step.Args[at+1:], subcommand, dir)
	for _, change := range changed {
		w.Notef("%s", change)
	}
	w.checkVarFiles(args, dir)
	if (subcommand == "apply" || subcommand == "destroy") && !step.Invocation().Has("auto-approve") {
		args = slices.Insert(args, 0, "-auto-approve")
	}
	args = w.prepareWorkspace(step, dir, args)
	if !w.ready[dir] && subcommand != "init" && subcommand != "fmt" {
		w.add("terraform", append(slices.Clone(global), "init")...)
	}
	w.ready[dir] = w.ready[dir] || subcommand != "fmt"
	if w.ready[dir] && subcommand != "init" {
		w.selectWorkspace(dir, global)
	}
	if !w.supplied[dir] && slices.Contains([]string{"plan", "apply", "destroy", "refresh", "import"}, subcommand) {
		w.supplied[dir] = true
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
	if w.Origin != nil && w.Check.Symptoms == nil && !w.Check.None && !w.hasAllItNeeds(subcommand, args, dir) {
		w.lines = append(w.lines, guess.StepMark)
	}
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
	check := w.Check.Check
	if !last {
		check = assertion.Check{}
	}
	if mayFail {
		check.Demand, check.Lines = assertion.MayFail, w.Check.noSymptom()
	}
	if check.Demand == assertion.Succeeds && len(check.Lines) == 1 && slices.Contains(check.Lines[0].Args, "-error") {
		check.Lines = nil // the step itself fails with it
	}
	// A comparison knows what the status 2 of a plan means, and must see any other.
	if check.Demand != assertion.Succeeds {
		check.Lines = append(slices.Clip(check.Lines), w.Check.guard())
	} else if script.ParseInvocation(args).Has("detailed-exitcode") && w.Purpose == ShowsBug {
		check.Demand, check.Lines = assertion.MayFail, append(slices.Clip(check.Lines), assertion.Line(false, "status", "1"))
	}
	w.add(check.On(scenario.Line{Command: "terraform"}).String(), args...)
	for _, l := range check.Lines {
		w.lines = append(w.lines, l.String())
	}
}

// Leaves reports whether a path, taken from the folder dir, leads out of the work folder.
func Leaves(dir, name string) bool {
	name = strings.ReplaceAll(name, `\`, "/")
	joined := path.Join(dir, name)
	return path.IsAbs(name) || strings.HasPrefix(name, "~") || (len(name) > 1 && name[1] == ':') ||
		joined == ".." || strings.HasPrefix(joined, "../")
}

// confine returns a subcommand's arguments without those that would reach outside the run, when it
// is run in dir, and a sentence for each change.
func confine(args []string, subcommand, dir string) (kept, changes []string) {
	dropped := []string{"backend-config", "from-module", "plugin-dir", "cloud-run", "fs-mirror", "net-mirror"}
	for _, arg := range script.ParseInvocation(args).Args {
		words := slices.Clone(args[arg.Start:arg.End])
		last := &words[len(words)-1] // which ends in the value
		isImportID := arg.Name == "" && subcommand == "import" && arg.End == len(args)
		switch {
		case slices.Contains(dropped, arg.Name):
			changes = append(changes, fmt.Sprintf("-%s is dropped, since the scenario has local state and its own providers", arg.Name))
			continue
		case isImportID, slices.Contains([]string{"var", "target", "replace", "exclude"}, arg.Name): // these only look like paths
		case Leaves(dir, arg.Value):
			*last = strings.TrimSuffix(*last, arg.Value) + localName(arg.Value)
			changes = append(changes, fmt.Sprintf("%s is outside the work folder; it became %s", args[arg.End-1], *last))
		case arg.Name == "var-file":
			*last = strings.ReplaceAll(*last, `\`, "/")
		}
		kept = append(kept, words...)
	}
	return kept, changes
}

func localName(name string) string {
	if base := strings.TrimLeft(path.Base(strings.ReplaceAll(name, `\`, "/")), "~-/"); base != "" && !Leaves(".", base) {
		return base
	}
	return "."
}

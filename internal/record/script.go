package record

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/recording"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A writer turns steps into the lines of a script.
type writer struct {
	*builder
	*Layout
	strings.Builder
	// ran holds the step of each line that runs Terraform, or nil for one that only prepares.
	ran []*step

	// The rest is where a run of the lines so far would stand.
	cwd     string
	environ map[string]string
	folders text.Set
	// ready holds the release that has run init in each root module, and selected its workspace.
	ready    map[string]release.Release
	selected map[string]string
	edits    int
}

func (b *builder) script() *writer {
	var seen []*tap.Step
	for _, s := range b.steps {
		localise(s)
		seen = append(seen, s.Step)
	}
	w := &writer{
		builder: b, Layout: NewLayout(seen), cwd: ".", environ: map[string]string{}, folders: text.Set{".": true},
		ready: map[string]release.Release{}, selected: map[string]string{},
	}
	for _, s := range b.steps {
		w.step(s)
	}
	var initial []*draft.File
	for _, name := range slices.Sorted(maps.Keys(w.Initial)) {
		initial = append(initial, &draft.File{Name: name, Data: w.Initial[name]})
	}
	b.draft.Files, b.draft.Origin = append(initial, b.draft.Files...), w.Origin(b.RunProvisioners)
	return w
}

// localise makes a step one that runs unattended, on local state and on the scenario's own files.
func localise(s *step) {
	ofBackend := []string{
		"backend", "backend-config", "reconfigure", "migrate-state", "force-copy", "lockfile", "plugin-dir", "from-module", "cloud",
		"state", "state-out", "backup", "ignore-remote-version", "chdir",
	}
	isPlan, named := s.Invocation().ReadPlan(), s.NamedFiles()
	s.editArgs(func(arg script.Arg, words []string) []string {
		name, value := arg.Variable()
		isPath := slices.Contains(named, arg.Value) || arg.Name == "out" || arg.Name == "generate-config-out" || (arg.Name == "" && arg.Value == isPlan)
		switch {
		case slices.Contains(ofBackend, arg.Name), s.wasDeclined && arg.Name == "auto-approve":
			return nil
		case arg.Name == "" && arg.Value == s.subcommand && s.wasDeclined:
			return map[string][]string{"apply": {"plan"}, "destroy": {"plan", "-destroy"}}[s.subcommand]
		case arg.Name == "" && arg.Value == s.subcommand && (s.subcommand == "apply" || s.subcommand == "destroy"):
			if isPlan == "" && !s.Invocation().Has("auto-approve") {
				return append(words[:1:1], "-auto-approve")
			}
		case strings.ContainsAny(value, "\r\n"):
			return []string{"-var-file=" + s.asFile(name, value)}
		case isPath && (filepath.IsAbs(arg.Value) || (!slices.Contains(named, arg.Value) && strings.ContainsAny(arg.Value, `/\`))):
			local := fsx.Hash(tap.From(s.Dir, arg.Value))[:4] + "-" + filepath.Base(arg.Value)
			if data, ok := s.Outside[arg.Value]; ok {
				local = strings.Replace(local, ".auto.", ".", 1)
				s.Files[local] = data
			}
			return []string{strings.TrimPrefix("-"+arg.Name+"="+local, "-=")}
		}
		return words
	})
	// A line of a script cannot hold a line break. Any file of values wins over the environment.
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		if value := s.Variables[name]; strings.ContainsAny(value, "\r\n") {
			delete(s.Variables, name)
			if takesValues := slices.Contains([]string{"plan", "apply", "destroy", "refresh", "import", "console", "test"}, s.subcommand); takesValues && isPlan == "" && !s.loads(name) {
				s.Args = slices.Insert(s.Args, 1, "-var-file="+s.asFile(name, value))
			}
		}
	}
}

// asFile puts the value of a variable in a file of the step, and returns its name.
func (s *step) asFile(variable, value string) string {
	if declared := s.original.variable(variable); declared == nil || takesText(declared) {
		value = string(hclwrite.TokensForValue(cty.StringVal(value)).Bytes())
	}
	name := "value-of-" + variable + ".tfvars"
	s.Files[name] = []byte(variable + " = " + value + "\n")
	return name
}

// loads reports whether a file that Terraform loads by itself sets a variable.
func (s *step) loads(variable string) bool {
	for name, data := range s.Files {
		if tfconfig.LoadsItself(name) && !strings.Contains(name, "/") && assignments(name, data)[variable] != nil {
			return true
		}
	}
	return false
}

// word returns an argument as a script has it. A path into the project leads into the work folder.
func (w *writer) word(arg string) string {
	if path.Dir(w.Top) == w.Top || !strings.Contains(arg, w.Top) {
		return string(scenario.Quote(arg))
	}
	parts := strings.Split(arg, w.Top)
	for i, part := range parts {
		if part != "" {
			parts[i] = string(scenario.Quote(part))
		}
	}
	return strings.Join(parts, "${WORK}")
}

func (w *writer) line(command string, args ...string) {
	w.WriteString(command)
	for _, arg := range args {
		w.WriteString(" " + w.word(arg))
	}
	w.WriteString("\n")
}

// inWork returns the word for a file of the scenario.
func (w *writer) inWork(name string) string { return string(scenario.InWork(w.cwd, name)) }

func (w *writer) provide(folder string) {
	hasFile := func(name string) bool { return strings.HasPrefix(name, folder+"/") }
	if !w.folders[folder] && !slices.ContainsFunc(slices.Collect(maps.Keys(w.Initial)), hasFile) {
		w.line("mkdir " + w.inWork(folder))
	}
	w.folders[folder] = true
}

func (w *writer) step(s *step) {
	root, cwd := w.Name(s.Dir, "."), w.Name(s.Dir, ".")
	var global []string
	if keepsChdir(s.Step) {
		cwd, global = w.Name(s.Cwd, "."), []string{"-chdir=" + relative(strings.TrimPrefix(s.Dir, s.Cwd+string(filepath.Separator)))}
	}
	edits, stateFile := w.Next(s.Step), path.Join(root, tfconfig.StatePath(nil, s.Workspace))
	if s.HasState {
		edits = append(edits, w.Put(stateFile, s.State, true)...)
	}
	if tap.UsesState(s.subcommand) {
		w.Forget(stateFile)
	}
	w.edit(edits)
	if cwd != w.cwd {
		w.line("cd " + w.inWork(cwd))
		w.cwd = cwd
	}
	w.setEnviron(s)
	run := func(prefix string, of *step, args ...string) {
		if r := s.Release(); !r.IsZero() && r != w.draft.Reported {
			prefix += "on " + r.String() + " "
		}
		w.line(prefix+"terraform", append(global, args...)...)
		w.ran = append(w.ran, of)
	}
	if s.WorkspaceInEnv {
		w.provideWorkspace(root, s.Workspace)
	}
	if r, isReady := w.ready[root]; (!isReady || r != s.Release()) && s.subcommand != "init" && s.subcommand != "fmt" {
		run("", nil, "init")
	}
	if s.subcommand != "fmt" {
		w.ready[root] = s.Release()
	}
	w.followWorkspace(s, root, func(args ...string) { run("", nil, args...) })
	if s.subcommand == "console" {
		name := fmt.Sprintf("console-input-%d.txt", len(w.ran))
		w.Put(name, []byte(s.Stdin), true)
		w.line("stdin " + w.inWork(name))
	}
	showsChanges := s.Invocation().Has("detailed-exitcode")
	switch {
	case s == w.bug && s.failed() && len(w.draft.Check.Symptoms) == 0:
		run("[symptom] ", s, s.Args...)
	case s.failed() && s != w.bug:
		run("? ", s, s.Args...)
	case showsChanges:
		run("? ", s, s.Args...)
		w.line("! status 1")
	default:
		run("", s, s.Args...)
	}
	if s == w.bug && !s.failed() {
		for _, l := range w.draft.Check.Lines {
			w.line(l.String())
		}
	}
}

func (w *writer) edit(edits []Edit) {
	if len(edits) > 0 {
		w.edits++
	}
	for _, e := range edits {
		if tfconfig.IsConfig(e.Name) {
			clear(w.ready) // it may need another module or provider
		}
		if e.Data == nil {
			w.line("rm " + w.inWork(e.Name))
			continue
		}
		staged := w.stage(w.edits, e.Name)
		w.draft.Stage(staged, e.Name, e.Data)
		w.provide(path.Dir(e.Name))
		w.line("cp " + w.inWork(staged) + " " + w.inWork(e.Name))
	}
}

func (w *writer) setEnviron(s *step) {
	wanted := s.Environ()
	if slices.ContainsFunc(w.steps, func(s *step) bool { return s.number > 1 }) && (s.number > 0 || w.environ[recording.StepVariable] != "") {
		wanted[recording.StepVariable] = cmp.Or(strings.TrimLeft(fmt.Sprint(s.number), "0"), w.environ[recording.StepVariable])
	}
	for _, name := range slices.Sorted(maps.Keys(w.environ)) {
		if _, stays := wanted[name]; !stays {
			w.line("unset", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if now, isSet := w.environ[name]; !isSet || now != wanted[name] {
			w.line("env", name+"="+wanted[name])
		}
	}
	w.environ = wanted
}

// provideWorkspace makes a workspace that the user's backend had.
func (w *writer) provideWorkspace(root, workspace string) {
	if workspace != tfconfig.DefaultWorkspace && draft.IsWorkspace(workspace) {
		w.provide(path.Join(root, path.Dir(tfconfig.StatePath(nil, workspace))))
	}
}

// followWorkspace selects the step's workspace, and sees that the one which it names is there.
func (w *writer) followWorkspace(s *step, root string, run func(args ...string)) {
	if _, isReady := w.ready[root]; !isReady || s.subcommand == "init" {
		return
	}
	if !s.WorkspaceInEnv && s.Workspace != cmp.Or(w.selected[root], tfconfig.DefaultWorkspace) {
		w.provideWorkspace(root, s.Workspace)
		run("workspace", "select", s.Workspace)
		w.selected[root] = s.Workspace
	}
	operands := s.Invocation().Values("")
	if s.subcommand != "workspace" || len(operands) < 3 || s.failed() {
		return
	}
	action, name := operands[1], operands[2]
	if action != "new" {
		w.provideWorkspace(root, name)
	}
	if w.folders[path.Join(root, path.Dir(tfconfig.StatePath(nil, name)))] = action != "delete"; action != "delete" {
		w.selected[root] = name
	}
}

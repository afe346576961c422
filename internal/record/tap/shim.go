package tap

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/term"
	"mvdan.cc/sh/v3/shell"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Any program that links this package can be a shim or a proxy, so it turns into one before its main function or its
// tests start. It knows which by its own name, and by a file beside that.
func init() {
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), fsx.Exe)
	if strings.HasPrefix(name, providerPrefix) {
		var p provider
		if readJSON(filepath.Join(filepath.Dir(os.Args[0]), providerFile), &p) {
			os.Exit(p.proxy())
		}
		return
	}
	dirs := []string{filepath.Dir(os.Args[0])}
	if name == "terraform" || name == "tofu" {
		dirs = append(dirs, filepath.SplitList(os.Getenv("PATH"))...)
	}
	for _, dir := range dirs {
		s := shim{dir: dir}
		if filepath.IsAbs(dir) && readJSON(filepath.Join(dir, settingsFile), &s.Options) {
			if program, ok := s.Programs[name]; ok {
				os.Exit(s.run(name, program))
			}
		}
	}
}

func readJSON[T any](path string, into *T) bool {
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, into) == nil
}

// outerVariable has an outer, in the environment of a recorded command.
const outerVariable = "TFREPRO_TAPPED"

// An outer is a recorded command, as a shim that it starts sees it.
type outer struct {
	// Args stands for its arguments. Settings is the user's own value of settingsVariable, or nil.
	Args     string
	Settings *string
}

// A shim stands in the place of one command.
type shim struct {
	Options
	// dir is the session's folder.
	dir  string
	step Step
}

// run runs the real program, and returns its exit status.
func (s *shim) run(name, program string) int {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed output must not end the shim before the program
	if program == "" {
		program = s.nextOnPath(name)
	}
	if program == "" {
		fmt.Fprintf(os.Stderr, "%s: command not found\n", name)
		return 127
	}
	cmd := exec.Command(program, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdin, os.Stdout, os.Stderr, os.Environ()
	finish := func(int) {}
	if around, isInner := os.LookupEnv(outerVariable); isInner {
		cmd.Env = s.innerEnviron(around)
	} else {
		unfailing(func() { finish = s.watch(cmd) })
	}
	status, err := proc.Foreground(cmd)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 126
	}
	unfailing(func() { finish(status) })
	return status
}

// unfailing keeps a fault of the recording from the user's command.
func unfailing(f func()) {
	defer func() {
		if r := recover(); r != nil {
			say("recording this command failed, and it goes on: %v", r)
		}
	}()
	f()
}

func say(format string, args ...any) { fmt.Fprintf(os.Stderr, "tfrepro: "+format+"\n", args...) }

func (s *shim) otherPath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, settingsFile))
		return err == nil
	})
}

func (s *shim) nextOnPath(name string) string {
	for _, dir := range s.otherPath() {
		if abs, err := filepath.Abs(filepath.Join(dir, name)); err == nil {
			if path, err := exec.LookPath(abs); err == nil {
				return path
			}
		}
	}
	return ""
}

// innerEnviron is for a command that a recorded one has started. With the same arguments and folder it is that one,
// handed on by a version manager. Any other, such as a provisioner's, is not recorded, and gets the user's own settings.
func (s *shim) innerEnviron(around string) []string {
	environ := append(os.Environ(), "PATH="+strings.Join(s.otherPath(), string(os.PathListSeparator)))
	var o outer
	if json.Unmarshal([]byte(around), &o) != nil || o.Args == commandKey() {
		return environ
	}
	return o.restore(environ)
}

// commandKey identifies this process's command. The same arguments in another folder are about another stack.
func commandKey() string {
	dir, _ := os.Getwd() // without one, no command can run
	dir, _ = filepath.EvalSymlinks(dir)
	return fsx.Hash(append([]string{dir}, os.Args[1:]...)...)
}

// restore returns an environment as it would be without the shim.
func (o outer) restore(environ []string) []string {
	environ = without(environ, outerVariable+"=", settingsVariable+"=")
	if o.Settings != nil {
		environ = append(environ, settingsVariable+"="+*o.Settings)
	}
	return environ
}

func without(environ []string, prefixes ...string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// isRecorded reports whether a command does anything that a scenario can do.
func isRecorded(inv script.Invocation) bool {
	operands := append(inv.Values(""), "", "")
	switch {
	case inv.Has("help"), inv.Has("h"), inv.Has("version"), inv.Has("v"):
		return false
	case inv.Subcommand == "console":
		return !term.IsTerminal(int(os.Stdin.Fd()))
	case inv.Subcommand == "providers":
		return operands[1] == "" || operands[1] == "schema"
	}
	return !slices.Contains([]string{"", "version", "login", "logout", "force-unlock", "metadata", "stacks", "rpcapi"}, inv.Subcommand)
}

// Installs reports whether a subcommand installs modules or providers.
func Installs(subcommand string) bool { return subcommand == "init" || subcommand == "get" }

func usesProviders(subcommand string) bool {
	return !Installs(subcommand) && !slices.Contains([]string{"fmt", "workspace", "modules"}, subcommand)
}

// UsesState reports whether a subcommand reads the state.
func UsesState(subcommand string) bool {
	return usesProviders(subcommand) && subcommand != "validate" && subcommand != "test"
}

// watch prepares for a command to be recorded. It returns what to do once it has ended.
func (s *shim) watch(cmd *exec.Cmd) (finish func(status int)) {
	o := outer{Args: commandKey()}
	if own, ok := os.LookupEnv(settingsVariable); ok {
		o.Settings = &own
	}
	around, _ := json.Marshal(o) // strings always encode
	cmd.Env = append(cmd.Env, outerVariable+"="+string(around))
	if !s.describe(cmd.Path) {
		return func(int) {}
	}
	subcommand, b := s.step.Invocation().Subcommand, s.backend()
	session, key := dial(s.dir), ""
	if UsesState(subcommand) && !s.OnlyCommands {
		key = fsx.Hash(s.step.Dir, s.step.Workspace, b.Type, string(b.Config), s.stateOption())
	}
	var g grant
	if !session.send(message{Begin: true, State: key}) || gob.NewDecoder(session.conn).Decode(&g) != nil || g.Number == 0 {
		return func(int) {}
	}
	aside := &aside{shim: s, backend: b, environ: cmd.Env}
	if !Installs(subcommand) {
		s.snapshot()
	}
	tapped := aside.prepare(cmd, g)
	if subcommand == "console" {
		input, _ := text.ReadLimited(os.Stdin, scenario.MaxSize, "a scenario")
		s.step.Stdin, cmd.Stdin = string(input), bytes.NewReader(input)
	}
	output := capture(cmd, tapped.addsWarning)
	return func(status int) {
		defer tapped.remove()
		s.step.Output = output()
		s.step.Output.Exit, s.step.Ended = status, true
		if Installs(subcommand) { // only now are the modules there
			s.snapshot()
		}
		if aside.finish(tapped); s.OnlyCommands {
			after := *s
			after.snapshot()
			s.step.FilesAfter = after.step.Files
		}
		session.send(message{Step: &s.step})
	}
}

// describe fills in what the command line and the environment say, and reports whether the command is recorded.
func (s *shim) describe(program string) bool {
	s.step = Step{Program: program, Args: withEnvironArgs(os.Args[1:]), Variables: map[string]string{}}
	inv := s.step.Invocation()
	cwd, err := os.Getwd()
	if err == nil {
		s.step.Cwd, err = filepath.EvalSymlinks(cwd)
	}
	if err == nil {
		s.step.Dir, err = filepath.EvalSymlinks(From(s.step.Cwd, inv.Chdir))
	}
	if err != nil || !isRecorded(inv) {
		return false
	}
	for _, entry := range os.Environ() {
		if assignment, ok := strings.CutPrefix(entry, "TF_VAR_"); ok {
			name, value, _ := strings.Cut(assignment, "=")
			s.step.Variables[name] = value
		}
	}
	s.step.Workspace, s.step.WorkspaceInEnv = project.Workspace(s.step.Dir, os.Environ()), os.Getenv("TF_WORKSPACE") != ""
	return true
}

// From returns a path as seen from the folder dir.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// withEnvironArgs returns the arguments as Terraform sees them, with those of TF_CLI_ARGS after the subcommand.
func withEnvironArgs(args []string) []string {
	inv := script.ParseInvocation(args)
	at := slices.Index(args, inv.Subcommand) + 1
	name := inv.Subcommand
	if (name == "state" || name == "workspace" || name == "providers") && at < len(args) && !strings.HasPrefix(args[at], "-") {
		name, at = name+"_"+args[at], at+1
	}
	for _, variable := range []string{"TF_CLI_ARGS", "TF_CLI_ARGS_" + strings.ReplaceAll(name, "-", "_")} {
		const dollar = "\ue000" // Terraform splits the value as a shell would, and expands nothing
		words, err := shell.Fields(strings.ReplaceAll(os.Getenv(variable), "$", dollar), func(string) string { return "" })
		if err != nil {
			words = strings.Fields(os.Getenv(variable))
		}
		for i, word := range words {
			words[i] = strings.ReplaceAll(word, dollar, "$")
		}
		args = slices.Insert(slices.Clone(args), at, words...)
	}
	return args
}

// NamedFiles returns the files that the step's arguments have Terraform read, other than a saved plan.
func (s *Step) NamedFiles() []string {
	inv := s.Invocation()
	names := inv.Values("var-file")
	if operands := inv.Values(""); len(operands) == 3 && operands[0] == "state" && operands[1] == "push" {
		names = append(names, operands[2])
	}
	return names
}

// Reading returns what the step reads beside its configuration.
func (s *Step) Reading(include []string) project.Reading {
	r := project.Reading{Options: project.Options{Include: include}, Values: fmt.Sprint(s.Args, " ", s.Variables)}
	for _, name := range s.NamedFiles() {
		if !filepath.IsAbs(name) {
			r.Named = append(r.Named, filepath.ToSlash(filepath.Clean(name)))
		}
	}
	return r
}

func (s *shim) snapshot() {
	r := s.step.Reading(s.Include)
	r.Keys, r.Environ = s.Keys, os.Environ()
	var err error
	if s.step.Snapshot, err = project.Take(s.step.Dir, r); err != nil {
		s.step.Notes = append(s.step.Notes, "some files are left out: "+err.Error())
	}
	s.step.Outside = map[string][]byte{}
	for _, name := range s.step.NamedFiles() {
		// To read a pipe would be to take its content from Terraform.
		if info, err := os.Stat(name); filepath.IsAbs(name) && err == nil && info.Mode().IsRegular() && !strings.HasPrefix(name, "/dev/") {
			s.step.Outside[name], _ = readFile(name)
		}
	}
}

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return text.ReadLimited(f, scenario.MaxSize, "a scenario")
}

func (s *shim) stateOption() string { return cmp.Or(s.step.Invocation().Values("state")...) }

// WasInterrupted reports whether a signal ended the step, so that no replay could end as it did.
func (s *Step) WasInterrupted() bool {
	output := s.Output.Stdout + s.Output.Stderr
	return !s.Ended || s.Output.Exit > 128 || strings.Contains(output, "Interrupt received") || strings.Contains(output, "Error: interrupted")
}

package tap

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A backend is the one that init has set up. Its Type is "" if none is configured.
type backend struct {
	Type   string
	Config json.RawMessage
}

func (s *shim) backend() backend {
	var saved struct{ Backend backend }
	readJSON(filepath.Join(project.DataDir(s.step.Dir, os.Environ()), "terraform.tfstate"), &saved)
	return saved.Backend
}

func (b backend) mayRunRemotely() bool { return b.Type == "remote" || b.Type == "cloud" }

var remoteRunRE = text.Regexp(`Preparing the remote \w+\.\.\.`)

// An aside is the commands that a shim runs beside the user's. None of them writes or locks anything:
// they are version, state pull, validate, and a plan of terraform_remote_state alone.
type aside struct {
	*shim
	backend backend
	environ []string
	// running holds those that go on beside the user's command.
	running sync.WaitGroup
	planned []byte
}

// prepare finds out what must be known before the command, and gives the command its overrides.
func (a *aside) prepare(cmd *exec.Cmd, g grant) (tapped overrides) {
	if a.OnlyCommands {
		return tapped
	}
	inv := a.step.Invocation()
	var before sync.WaitGroup
	before.Go(func() {
		output, _ := a.run(a.environ, "version")
		a.step.Version, _, _ = strings.Cut(string(output), "\n")
	})
	var err error
	if usesProviders(inv.Subcommand) {
		tapped, err = a.override(g.Number)
	}
	// With the overrides, Terraform does not spend seconds on the checksum of a large provider.
	a.environ = append(slices.Clone(a.environ), tapped.environ(asideSettings)...)
	if g.WantsState {
		state, err := a.state()
		if a.step.State, a.step.HasState = state, err == nil; err != nil {
			a.step.Notes = append(a.step.Notes, "the state could not be read: "+err.Error())
		}
	}
	tapped.verify()
	before.Wait()
	if r := a.step.Release(); !r.IsZero() && r.Before("0.14.0") && usesProviders(inv.Subcommand) {
		err = fmt.Errorf("%s cannot be told to start them through tfrepro; that came with 0.14", a.step.Version)
	}
	if err = cmp.Or(err, tapped.refusal); err != nil {
		a.step.Unseen = err.Error()
		say("the providers cannot be seen, so their answers are not recorded: %v", err)
		tapped.remove()
		a.environ = cmd.Env
		return overrides{}
	}
	makesPlan := slices.Contains([]string{"plan", "apply", "destroy", "refresh"}, inv.Subcommand)
	switch {
	case makesPlan && a.backend.mayRunRemotely():
		say("if this workspace runs remotely, its providers cannot be seen, and their answers are not recorded")
	case inv.Subcommand == "plan" && inv.SavedPlan() == "": // after any other, the state or the plan may tell
		a.running.Go(func() { unfailing(func() { a.planned = a.planRemoteStates(tapped) }) })
	case inv.Subcommand == "validate":
		// The warning about overrides would be counted in what validate prints, so a second one is recorded.
		a.running.Go(func() { _, _ = a.run(a.environ, "validate") })
		tapped.addsWarning = false
		return tapped
	}
	cmd.Env = append(cmd.Env, tapped.environ(commandSettings)...)
	return tapped
}

// finish finds out what only the end of the command shows.
func (a *aside) finish(tapped overrides) {
	a.running.Wait()
	inv, failed := a.step.Invocation(), a.step.Output.Exit != 0
	if a.step.Planned = a.planned; a.OnlyCommands || a.step.WasInterrupted() {
		return
	}
	if a.backend.mayRunRemotely() && remoteRunRE().MatchString(a.step.Output.Stdout) {
		a.step.Unseen = "it ran remotely"
	}
	if inv.Subcommand == "apply" || inv.Subcommand == "refresh" {
		a.step.StateAfter, _ = a.state() // without it, the replay may disagree, which is then said
	}
	applies := slices.Contains([]string{"apply", "destroy", "refresh"}, inv.Subcommand) && len(inv.Values("")) == 1
	if saved := inv.SavedPlan(); saved != "" && !failed && len(remoteStates(a.step.Files)) > 0 {
		a.step.Planned = stateIn(From(a.step.Dir, saved))
	}
	if a.step.Planned == nil && (inv.SavedPlan() != "" || (applies && (failed || inv.Subcommand == "destroy"))) && !a.backend.mayRunRemotely() {
		a.step.Planned = a.planRemoteStates(tapped)
	}
}

// Release returns the release that ran the step, or a zero one.
func (s *Step) Release() release.Release {
	product, number, _ := strings.Cut(strings.TrimSpace(s.Version), " v")
	if product == "OpenTofu" {
		number = "tofu@" + number
	}
	r, _ := release.Parse(number)
	return r
}

func (a *aside) run(environ []string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	if chdir := a.step.Invocation().Chdir; chdir != "" {
		args = slices.Insert(args, 0, "-chdir="+chdir)
	}
	cmd := exec.CommandContext(ctx, a.step.Program, args...)
	cmd.Env = append(without(environ, "TF_CLI_ARGS", "TF_LOG", "TF_TEMP_LOG_PATH", outerVariable), "CHECKPOINT_DISABLE=1")
	cmd.Env = append(cmd.Env, "PATH="+strings.Join(a.otherPath(), string(os.PathListSeparator)))
	var stderr bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	output, err := cmd.Output()
	if errs := (observe.Observation{Diagnostics: observe.Diagnostics(stderr.String())}).Errors(); err != nil && len(errs) > 0 {
		summary, _, _ := strings.Cut(errs[0].Summary, ": ") // the rest may have the backend's settings
		err = errors.New(summary)
	}
	return output, err
}

// valueOptions returns the step's options that give variables their values.
func (a *aside) valueOptions() (words []string, readsPipe bool) {
	for _, arg := range a.step.Invocation().Args {
		if arg.Name == "var" || arg.Name == "var-file" {
			words = append(words, "-"+arg.Name+"="+arg.Value)
			info, err := os.Stat(From(a.step.Dir, arg.Value))
			readsPipe = readsPipe || (arg.Name == "var-file" && err == nil && !info.Mode().IsRegular())
		}
	}
	return words, readsPipe
}

// state returns the state of the step's workspace, or nil if it has none.
func (a *aside) state() ([]byte, error) {
	if a.backend.Type == "" || a.stateOption() != "" {
		state, err := readFile(From(a.step.Dir, cmp.Or(a.stateOption(), tfconfig.StatePath(nil, a.step.Workspace))))
		if errors.Is(err, fs.ErrNotExist) || (err == nil && len(bytes.TrimSpace(state)) == 0) {
			return nil, nil
		} else if err != nil || !bytes.Contains(state, []byte(`"encryption_version"`)) {
			return state, err
		}
	}
	output, err := a.run(a.environ, "state", "pull")
	if values, readsPipe := a.valueOptions(); err != nil && len(values) > 0 && !readsPipe { // OpenTofu's backends take variables
		if again, errAgain := a.run(a.environ, append([]string{"state", "pull"}, values...)...); errAgain == nil {
			output, err = again, nil
		}
	}
	_, state, found := bytes.Cut(append([]byte("\n"), output...), []byte("\n{")) // a warning may come first
	if err != nil || !found {
		return nil, err
	}
	return append([]byte("{"), state...), nil
}

// planRemoteStates returns a state that has what each terraform_remote_state reads now, or nil. That provider is
// part of Terraform, so no proxy sees it.
func (a *aside) planRemoteStates(tapped overrides) []byte {
	targets := remoteStates(a.step.Files)
	values, readsPipe := a.valueOptions()
	if len(targets) == 0 || readsPipe || tapped.dir == "" {
		return nil
	}
	file := filepath.Join(tapped.dir, "remote-states.plan")
	args := append([]string{"plan", "-input=false", "-lock=false", "-refresh=false", "-out=" + file}, values...)
	for _, target := range targets {
		args = append(args, "-target="+target)
	}
	_, _ = a.run(append(slices.Clone(a.environ), unseenVariable+"=1"), args...) // one that fails may still be saved
	defer func() { _ = os.Remove(file) }()
	return stateIn(file)
}

// stateIn returns the state that a saved plan starts from, or nil.
func stateIn(file string) []byte {
	plan, err := zip.OpenReader(file)
	if err != nil {
		return nil
	}
	defer plan.Close()
	state, _ := fs.ReadFile(plan, "tfstate")
	return state
}

// remoteStates returns the addresses to target so that each terraform_remote_state is read.
func remoteStates(files map[string][]byte) []string {
	var docs []*tfconfig.Doc
	mentioned := false
	for _, data := range files {
		mentioned = mentioned || bytes.Contains(data, []byte("terraform_remote_state"))
	}
	for name, data := range files {
		if mentioned && tfconfig.KindOf(name) == tfconfig.Config {
			docs = append(docs, tfconfig.ParseDoc(name, name, data))
		}
	}
	model := tfconfig.NewModel(docs...)
	var within func(dir string, depth int) []string
	within = func(dir string, depth int) (targets []string) {
		for _, c := range model.Decls {
			switch {
			case c.Dir != dir || depth > tfconfig.MaxDepth:
			case strings.HasPrefix(c.Addr, "data.terraform_remote_state."):
				targets = append(targets, c.Addr)
			case c.Child != "" && path.Clean(c.Child) != dir:
				for _, inner := range within(c.Child, depth+1) {
					if c.Arg("count") != nil || c.Arg("for_each") != nil { // no address names it in every instance
						inner = ""
					}
					targets = append(targets, strings.TrimSuffix(c.Addr+"."+inner, "."))
				}
			}
		}
		return targets
	}
	return slices.Sorted(maps.Keys(text.SetOf(within(".", 0)...)))
}

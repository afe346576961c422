package cli

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

// runFlags are the flags of every command that runs scenarios.
type runFlags struct {
	jobs, repeat                 int
	sandbox, noSandbox, faithful bool
	memory                       size
	tools                        []string
}

func (f *runFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.IntVarP(&f.jobs, "jobs", "j", 0, "run `N` at a time (default: one for each core)")
	flags.IntVar(&f.repeat, "repeat", 0, "run `N` times on each release; it is bug if any run is (default: the repeat header, or 1)")
	flags.BoolVar(&f.sandbox, "sandbox", false, "confine every scenario, and not only those made from a report or a folder")
	f.registerLimits(cmd)
	flags.StringArrayVar(&f.tools, "tool", nil, "put a program or a folder at `PATH` on each run's PATH, and show it in the sandbox; may be repeated")
	flags.BoolVar(&f.faithful, "faithful", false, "take no shortcuts: keep TLS to providers, and give each run their real files")
	cmd.ValidArgsFunction = completeScenarios
}

// registerLimits adds the flags that loosen the limits of a run.
func (f *runFlags) registerLimits(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noSandbox, "no-sandbox", false, "confine nothing: run it as you, with your files and your network")
	cmd.Flags().Var(&f.memory, "memory", "end a run that takes more memory than `SIZE`, such as 8GB or unlimited (default "+text.Size(proc.DefaultMemory)+")")
}

// A session is a runner whose progress goes to stderr.
type session struct{ *runner.Runner }

// open checks the flags and starts a session for some scenarios. It must be closed.
func (f *runFlags) open(cmd *cobra.Command, programs ...*script.Program) (*session, error) {
	if !cmd.Flags().Changed("jobs") {
		f.jobs = runtime.GOMAXPROCS(0)
	}
	if f.jobs < 1 {
		return nil, fmt.Errorf("--jobs must be at least 1, not %d", f.jobs)
	}
	if cmd.Flags().Changed("repeat") && (f.repeat < 1 || f.repeat > scenario.MaxRepeat) {
		return nil, fmt.Errorf("--repeat must be from 1 to %d, not %d", scenario.MaxRepeat, f.repeat)
	}
	if cmd.Flags().Changed("memory") && f.memory.bytes == 0 {
		return nil, errors.New("--memory must be more than 0; to have no limit, write unlimited")
	}
	if f.sandbox && f.noSandbox {
		return nil, errors.New("--sandbox and --no-sandbox do not go together")
	}
	config, err := store.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	limitMemory()
	config.Unconfined = f.noSandbox
	config.Progress = progress.New(cmd.ErrOrStderr())
	config.Progress.Verdict = render.NewTerminal(cmd.ErrOrStderr()).Verdict
	r, err := runner.New(cmd.Context(), runner.Options{Store: config, Sandbox: f.sandbox, Memory: f.memory.bytes, Faithful: f.faithful, Tools: f.tools})
	if err != nil {
		return nil, err
	}
	s := &session{r}
	if err := s.admit(programs...); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// admit refuses scenarios that need the sandbox, if there is none.
func (s *session) admit(programs ...*script.Program) error {
	if err := s.CheckSandbox(programs...); err != nil {
		return fmt.Errorf("%w\n%s", err, trustAdvice)
	}
	return nil
}

const trustAdvice = "If you have read it and trust it to run as you, give --no-sandbox"

// limitMemory has the collector keep up with programs that print 16 MiB on each stream. The limit
// is on top of what the loaded scenarios take, since above it the collector never rests.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		debug.SetMemoryLimit(120<<20 + 2*int64(stats.HeapAlloc))
	}
}

func (s *session) close() {
	s.Progress.Stop()
	if err := s.Close(); err != nil {
		s.Progress.Warn(err.Error())
	}
}

// target returns the one release that a flag names, or nil if the flag is empty.
func (s *session) target(cmd *cobra.Command, flag, name string) (*runner.Target, error) {
	if name == "" {
		return nil, nil
	}
	t, err := s.Target(cmd.Context(), name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return &t, nil
}

// load reads and checks a scenario, and writes its warnings.
func load(cmd *cobra.Command, path string) (*script.Program, error) {
	p, err := script.Load(path)
	if err == nil {
		progress.New(cmd.ErrOrStderr()).Warn(p.Warnings...)
	}
	return p, err
}

// loadPacked is load for a command that edits the scenario.
func loadPacked(cmd *cobra.Command, path string) (*script.Program, error) {
	p, err := load(cmd, path)
	if err != nil {
		return nil, err
	}
	return p.Packed()
}

// matrixFlags say which releases and which versions of providers run and diff use.
type matrixFlags struct {
	versions  string
	providers []string
	pre       bool
}

func (f *matrixFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.versions, "versions", "", "the release `SET`, such as 1.5.7,1.9 or '>= 1.4, < 1.6' or minors,tofu")
	flags.StringArrayVar(&f.providers, "provider", nil, "also vary a real provider, as in `NAME=SET` or random=3.5.1,3.6.0; may be repeated")
	flags.BoolVar(&f.pre, "pre", false, "let ranges and words include prereleases")
}

// vary returns each target with each choice of the providers' versions.
func (f *matrixFlags) vary(cmd *cobra.Command, s *session, targets []runner.Target, programs ...*script.Program) ([]runner.Target, error) {
	var axes []runner.Axis
	for _, flag := range f.providers {
		axis, err := s.Axis(cmd.Context(), flag, programs, targets, f.pre)
		if err != nil {
			return nil, fmt.Errorf("--provider: %w", err)
		}
		axes = append(axes, axis)
	}
	return runner.Vary(targets, axes)
}

// patterns is a flag that takes a regular expression each time it is given.
type patterns []*regexp.Regexp

func (p *patterns) String() string { return "" }

func (p *patterns) Type() string { return "regexp" }

func (p *patterns) Set(value string) error {
	re, err := regexp.Compile(value)
	if value == "" {
		err = errors.New("an empty pattern would match everything")
	}
	*p = append(*p, re)
	return err
}

// Package harness runs tfrepro scenarios on real Terraform and OpenTofu releases.
//
// A scenario is a testscript file that asserts the correct behaviour, so it fails where the bug
// is. [Test] makes a folder of them a regression suite. [Load] and a [Runner] run one on one release.
//
// Binaries are fetched and cached as the variables TFREPRO_CACHE and TFREPRO_SOURCES say. A program
// that imports this package also serves the scenarios' stand-in providers, and cleans up if it is
// killed: for both it is started again, and never reaches its main function or its tests.
package harness

import (
	"context"
	"errors"
	"time"

	"github.com/tfrepro/tfrepro/harness/release"
	internal "github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
)

// A Scenario is a scenario that has been read and checked. It may be run any number of times at once.
type Scenario struct{ program *script.Program }

// Load reads the scenario at path. An error names the file, the line and the cause.
func Load(path string) (*Scenario, error) { return wrap(script.Load(path)) }

// Parse is Load for a scenario in memory. Its name and its messages are taken from path.
func Parse(path string, data []byte) (*Scenario, error) {
	s, err := scenario.Parse(path, data)
	if err != nil {
		return nil, err
	}
	return wrap(script.Check(s))
}

func wrap(p *script.Program, err error) (*Scenario, error) {
	if err != nil {
		return nil, err
	}
	return &Scenario{p}, nil
}

// Name returns the file's name without its extension.
func (s *Scenario) Name() string { return s.program.Name }

// A Verdict says what a run showed.
type Verdict string

// The verdicts.
const (
	OK    Verdict = "ok"    // every line passed
	Bug   Verdict = "bug"   // a line failed, and the symptom holds
	Skip  Verdict = "skip"  // the release is outside requires, or the script said skip
	Error Verdict = "error" // anything else; it is evidence of nothing
)

// A Cause says why a verdict is Error.
type Cause string

// The causes. More may be added.
const (
	Unavailable  Cause = "unavailable"   // no source has the release or a provider
	Setup        Cause = "setup"         // the run could not be carried out
	Timeout      Cause = "timeout"       // a step ran out of time
	Memory       Cause = "memory"        // the run went past its limit on memory
	OtherFailure Cause = "other-failure" // a line failed, and not with the symptom
)

// A Step is one program that a scenario ran.
type Step struct {
	Line    int
	Command string
	// Exit is the exit status, or -1 if a signal or the time limit ended the program.
	Exit int
	// Stdout and Stderr hold only the start and the end of very long output.
	Stdout, Stderr string
	Duration       time.Duration
}

// A Result is a verdict with its evidence.
type Result struct {
	Verdict Verdict
	Cause   Cause
	// Expected is OK or Bug, as the affected header predicts. It is empty if nothing was run,
	// or if the release is in the verdict-unknown header.
	Expected Verdict
	// Line is the line that failed, or 0. Message says why, or why the verdict is Skip or Error.
	Line    int
	Message string
	// Runs counts the runs that gave OK or Bug, and Bugs those that gave Bug.
	Runs, Bugs int
	Steps      []Step
	// Transcript is the evidence as text for people.
	Transcript string
}

// Options say how scenarios are run. The zero Options are ready to use.
type Options struct {
	// Versions is the release set for Test. The default is TFREPRO_VERSIONS, or else a pinned matrix
	// of old and new releases and each scenario's reported one.
	Versions string
	// Sandbox confines every scenario. By default only those with "# sandbox: required" are confined, which
	// is all that were made from a report or a folder. It is an error if that is not possible.
	Sandbox bool
	// NoSandbox confines none: they all run as the user.
	NoSandbox bool
	// Memory is the most bytes that the programs of one run may take together. The default is 4 GiB.
	Memory int64
	// Faithful turns off the shortcuts that make runs faster.
	Faithful bool
	// Tools are programs and folders that the scenarios test or need. Each run has them first on its PATH, and can
	// read them in the sandbox. A program may be given by its name on PATH.
	Tools []string
}

func (o Options) open(ctx context.Context) (*runner.Runner, error) {
	config, err := store.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	if config.Unconfined = o.NoSandbox; o.Sandbox && o.NoSandbox {
		return nil, errors.New("the options Sandbox and NoSandbox do not go together")
	}
	return runner.New(ctx, runner.Options{Store: config, Sandbox: o.Sandbox, Memory: o.Memory, Faithful: o.Faithful, Tools: o.Tools})
}

// A Runner runs scenarios. It is safe for concurrent use, and never uses a cached result.
type Runner struct{ runner *runner.Runner }

// NewRunner returns a Runner, which must be closed.
func NewRunner(ctx context.Context, options Options) (*Runner, error) {
	r, err := options.open(ctx)
	if err != nil {
		return nil, err
	}
	return &Runner{r}, nil
}

// Close removes the runner's temporary files.
func (r *Runner) Close() error { return r.runner.Close() }

// Run runs a scenario on a release, as often as its repeat header says. Whatever goes wrong in
// the run is in the Result. The error is that of ctx, whose end also ends the scenario's programs.
func (r *Runner) Run(ctx context.Context, s *Scenario, on release.Release) (Result, error) {
	if on.IsZero() {
		return Result{Verdict: Error, Cause: Setup, Message: "the zero Release names nothing to run"}, nil
	}
	target := runner.TargetOf(internal.MustParse(on.String()))
	res, err := r.runner.Run(ctx, s.program, target, runner.Mode{})
	if err != nil {
		return Result{}, err
	}
	return publish(res), nil
}

func publish(res result.Result) Result {
	out := Result{
		Verdict: Verdict(res.Verdict), Cause: Cause(res.Cause), Expected: Verdict(res.Expected),
		Line: res.Line, Message: res.Message, Runs: res.Runs, Bugs: res.Bugs, Transcript: render.Transcript(res),
	}
	for _, s := range res.Steps {
		out.Steps = append(out.Steps, Step{s.Line, s.Command, s.Exit, s.Stdout, s.Stderr, time.Duration(s.Seconds * float64(time.Second))})
	}
	return out
}

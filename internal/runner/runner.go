// Package runner runs a scenario on a release and gives the verdict. It is the one runner that
// go test and every command call.
//
// A Target is something to run on, and a cell is a scenario and a target with all the binaries that
// they need (providers.go). Each run of a cell gets a folder and an environment of its own (folder.go). How the
// script ended becomes a verdict (judge.go), unless the machine was at fault (fault.go, hang.go).
// A scenario that was made from a report or a folder runs in the sandbox (sandbox.go).
// Verdicts other than error are cached under a key of all that they depend on (cache.go).
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Options hold for all runs of a Runner.
type Options struct {
	Store store.Config
	// Sandbox confines every scenario. Without it, those are confined whose header asks for it, unless the
	// store is Unconfined.
	Sandbox bool
	// Memory is the most bytes that the programs of one run may take together. The default is proc.DefaultMemory.
	Memory int64
	// Faithful turns off every shortcut, as the faithful header does for one scenario.
	Faithful bool
	// Tools are programs and folders that every run has on its PATH, and can read in the sandbox.
	Tools []string
}

// A Runner is safe for concurrent use. It must be closed.
type Runner struct {
	Store   *store.Store
	Session *proc.Session
	// Progress is the display that the store was given, or one that shows nothing.
	Progress *progress.Display

	options Options
	// jail sets the sandbox up when it is first needed.
	jail func() (*proc.Jail, error)
	// onWindows says how runs are laid out. It follows the store's platform.
	onWindows bool
	// version identifies this program's code.
	version func() string
	crowd   *crowd
	tools   []tool
}

// New returns a runner. It fails if all scenarios are to be confined, and there is no sandbox.
func New(ctx context.Context, options Options) (*Runner, error) {
	options.Store.Progress = cmp.Or(options.Store.Progress, progress.New(io.Discard))
	options.Memory = cmp.Or(options.Memory, proc.DefaultMemory)
	r := &Runner{Session: &proc.Session{}, Progress: options.Store.Progress, options: options, version: sync.OnceValue(buildID), crowd: &crowd{}}
	for _, given := range options.Tools {
		t, err := findTool(given)
		if err != nil {
			return nil, err
		}
		r.tools = append(r.tools, t)
	}
	r.Store = store.Open(options.Store, r.Session)
	r.onWindows = r.Store.Platforms()[0].OS == "windows"
	r.jail = sync.OnceValues(func() (*proc.Jail, error) { return proc.NewJail(context.WithoutCancel(ctx)) })
	if options.Sandbox {
		if _, err := r.jail(); err != nil {
			return nil, SandboxError{err}
		}
	}
	return r, nil
}

// Showing returns the same runner with another display. Only the first is to be closed.
func (r *Runner) Showing(display *progress.Display) *Runner {
	same := *r
	same.Progress = display
	return &same
}

// Close removes the runner's temporary files.
func (r *Runner) Close() error { return errors.Join(r.Store.Close(), r.Session.Close()) }

// A Cache says what a run does with stored results.
type Cache int

// The ways to use the cache of results.
const (
	NoCache      Cache = iota // always run, and store nothing
	UseCache                  // run only if no result is stored
	RefreshCache              // always run, and store the result
)

// A Mode says how to run one cell. The zero Mode runs it as its header says, with no cache.
type Mode struct {
	Cache Cache
	// Repeat replaces the repeat header.
	Repeat int
	// UntilBug ends the repeats at the first bug, for callers that do not need the rate.
	UntilBug bool
	// NoExpectation says that the caller has no use for the affected header, so progress shows no surprise.
	NoExpectation bool
	// Quiet has RunAll print no line for each result.
	Quiet bool
	// Keep leaves the folder of the run whose evidence is returned.
	Keep bool
	// Fast adds shortcuts that change memory use and timing, and takes a hang at its word, so a
	// result needs confirming without it. Faithful does the opposite, and wins.
	Fast, Faithful bool
	// Survey, if set, makes it one run for a comparison, which judges nothing: ok means that all steps were
	// observed. Surveys with different labels are cached apart, so that each is a run of its own.
	Survey string
	// Unconstrained runs a varied provider that the configuration's constraints rule out, by offering
	// it under a version that they allow.
	Unconstrained bool
	// Timeout replaces the timeout header.
	Timeout time.Duration
	// Vars are added to the environment. $WORK in a value is the work folder.
	Vars []string
	// WholeOutput keeps all that each step printed, and not only its ends. It is for a run that is not cached.
	WholeOutput bool
	// Readable and Writable are more paths that the sandbox shows.
	Readable, Writable []string
	// Inspect, if set, is called with the work folder at the end of each run.
	Inspect func(work string)
}

// Run runs a scenario on a target. Whatever goes wrong is in the result; the error is that of ctx.
func (r *Runner) Run(ctx context.Context, p *script.Program, t Target, mode Mode) (result.Result, error) {
	res, err := r.run(ctx, p, t, mode)
	if ctx.Err() != nil {
		return result.Result{}, ctx.Err()
	}
	if err != nil {
		res = result.Result{Verdict: result.Error, Cause: result.Setup, Message: err.Error()}
		if errors.Is(err, store.ErrUnavailable) {
			res.Cause = result.Unavailable
		}
	}
	if res.FirstError != nil {
		res.FirstError.Scenario, res.FirstError.Build = p.Name, t.Build
	}
	res.Scenario, res.Build, res.Title, res.Issue, res.Unconfirmed = p.Name, t.Build, p.Title, p.Issue, p.Unconfirmed
	return res, nil
}

// available returns the releases that "latest" and "minors" in a set are chosen from.
func (r *Runner) available(ctx context.Context, set release.Set) ([]release.Release, error) {
	if !set.IsRelative() {
		return nil, nil
	}
	return r.Store.Available(ctx, set)
}

// holds reports whether a set in a header holds a target's release.
func (r *Runner) holds(ctx context.Context, set release.Set, t Target) (bool, error) {
	available, err := r.available(ctx, set)
	return set.Bind(available).Contains(t.Release), err
}

// Admits reports whether a target meets the scenario's requires header. The build of a commit always does.
func (r *Runner) Admits(ctx context.Context, p *script.Program, t Target) (bool, error) {
	available, err := r.available(ctx, p.Requires)
	return t.Commit != "" || p.Requires.IsZero() || p.Requires.Bind(available).Admits(t.Release), err
}

// whySkipped returns why a scenario is not for a target, or "". It fetches no binary.
func (r *Runner) whySkipped(ctx context.Context, p *script.Program, t Target, mode Mode) (string, error) {
	if admitted, err := r.Admits(ctx, p, t); err != nil || !admitted {
		return "requires " + p.Requires.String(), err
	}
	for _, rel := range append([]release.Release{t.Release}, p.Others...) {
		if reason, tooOld := p.Standins.TooOld(rel); tooOld && (t.Commit == "" || rel != t.Release) {
			return reason, nil
		}
	}
	return cannotVary(p, t.Build, mode), nil
}

func (r *Runner) run(ctx context.Context, p *script.Program, t Target, mode Mode) (result.Result, error) {
	if reason, err := r.whySkipped(ctx, p, t, mode); err != nil || reason != "" {
		return result.Result{Verdict: result.Skip, Message: reason}, err
	}
	affected, err := r.holds(ctx, p.Affected, t)
	if err != nil {
		return result.Result{}, err
	}
	unknown, err := r.holds(ctx, p.Unknown, t)
	if err != nil {
		return result.Result{}, err
	}
	c, err := r.prepare(ctx, p, t, mode)
	if t.byDefault && errors.Is(err, store.ErrNoBuild) {
		r.Store.Note("skipping what needs it: " + err.Error())
		return result.Result{Verdict: result.Skip, Message: err.Error()}, nil
	}
	if err != nil {
		return result.Result{}, err
	}
	res, found := result.Result{}, false
	if mode.Cache == UseCache {
		res, found = r.lookUp(c)
	}
	if !found {
		res = r.repeat(ctx, c)
		if ctx.Err() == nil {
			r.save(c, res)
		}
	}
	res.Providers, res.Unknown, res.Unpredicted = c.realVersions(), unknown, !p.HasAffected
	switch {
	case unknown:
		res.Expected = ""
	case affected:
		res.Expected = result.Bug
	default:
		res.Expected = result.OK
	}
	return res, nil
}

func (r *Runner) repeat(ctx context.Context, c *cell) (sum result.Result) {
	for range cmp.Or(c.mode.Repeat, c.program.Repeat) {
		started := time.Now()
		one, err := r.attempt(ctx, c)
		if err != nil {
			one = result.Result{Verdict: result.Error, Cause: result.Setup, Message: err.Error(), Kept: one.Kept}
		}
		one.Seconds = time.Since(started).Seconds()
		before := sum.Kept
		sum = sum.Add(one)
		for _, kept := range []string{before, one.Kept} {
			if kept != "" && (kept != sum.Kept || ctx.Err() != nil) {
				_ = fsx.RemoveAll(kept)
			}
		}
		// A flaky bug may still show after some other failure, but not after these.
		hopeless := sum.Verdict == result.Skip || (sum.Runs == 0 && sum.Cause != result.OtherFailure)
		if hopeless || ctx.Err() != nil || (c.mode.UntilBug && sum.Verdict == result.Bug) {
			break
		}
	}
	return sum
}

// once runs the script one time, in a folder of its own, with a time limit for each step.
func (r *Runner) once(ctx context.Context, c *cell, limit time.Duration) (res result.Result, err error) {
	group, dir, err := r.Session.NewGroup()
	if err != nil {
		return res, err
	}
	if c.mode.Keep {
		dir, err = os.MkdirTemp(proc.TempBase(), "tfrepro-kept")
	} else {
		err = os.Mkdir(dir, 0o700)
		defer func() { _ = fsx.RemoveAll(dir) }()
	}
	if err != nil {
		return res, fmt.Errorf("making the run's folder: %w", err)
	}
	if c.mode.Keep {
		defer func() { res.Kept = dir }()
	}
	env, err := r.layOut(c, dir)
	if env.Remote != nil {
		defer env.Remote.Close()
	}
	if err != nil {
		return res, fmt.Errorf("setting up the run's folder: %w", err)
	}
	env.Group, env.Timeout = group, limit
	group.LimitMemory(r.options.Memory)
	machine := proc.LookAt(dir)
	outcome, err := c.program.Run(ctx, env)
	group.Close()
	if err != nil {
		return res, err
	}
	if env.Survey {
		res = surveyed(c.program, outcome)
	} else {
		res = judge(c.program, outcome)
	}
	if env.Remote != nil {
		res = withUnrecorded(c.program, res, env.Remote.Unrecorded())
	}
	if c.mode.Inspect != nil {
		c.mode.Inspect(env.Work)
	}
	void := func(cause result.Cause, message string) {
		res = result.Result{Verdict: result.Error, Cause: cause, Message: message, Line: res.Line, Text: res.Text, Steps: res.Steps}
	}
	if fault := c.fault(env, outcome, machine); fault != "" {
		void(result.Setup, fault)
	}
	if group.OverMemory() && (res.Verdict != result.Bug || !isAboutMemory(c.program)) {
		void(result.Memory, "the run took more than "+text.Size(r.options.Memory)+" of memory, and was ended; "+
			`--memory raises the limit, and if this is the bug, add "# symptom: `+script.OutOfMemory+`"`)
	}
	if res.Cause == result.Setup && !r.options.Sandbox && c.jail != nil {
		res.Message += sandboxHint
	}
	if c.mode.Keep {
		err = writeShell(dir, env.Jail, env.Tools[0].Environ(outcome.Environ), outcome.Dir)
	}
	return res, err
}

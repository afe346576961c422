// Package report runs a scenario and writes what it found as Markdown for the bug form of
// Terraform or OpenTofu. It posts nothing.
package report

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/symptom"
)

// Options say what to run for a report.
type Options struct {
	Targets []runner.Target
	// Reported adds the scenario's reported release, if that can be had.
	Reported bool
	Form     Form
	// Repeat replaces the repeat header.
	Repeat int
	// WithTrace runs the release that the report is about once more, with TF_LOG=trace.
	WithTrace bool
	// Local is what must not appear in the report.
	Local Local
	// RunAll runs jobs and returns their results.
	RunAll func([]runner.Job, runner.Mode) ([]result.Result, error)
}

// Findings are all that a report says. Nothing in them is local.
type Findings struct {
	// Program is the scenario as it was run, and Rewritten says that local names were taken out of it first.
	Program   *script.Program
	Rewritten bool
	// Results are in order of release.
	Results []result.Result
	// Subject is the result that the report is about: the newest of those asked for that shows the bug.
	Subject result.Result
	// Newest is the newest release of the subject's product that the sources have. If it is empty,
	// NewestUnknown says why.
	Newest, NewestUnknown string
	// Own holds the names in Results that are binaries of the user's.
	Own []string
	// Trace is nil if none was asked for.
	Trace *Trace
}

// ErrNoBug is wrapped by the error for a scenario that shows the bug on no release.
var ErrNoBug = errors.New("there is nothing to report")

// An inquiry is the state of Gather.
type inquiry struct {
	Options
	Findings
	runner *runner.Runner
	mu     sync.Mutex
}

// Gather runs the scenario. With ErrNoBug, the findings still hold the results.
//
// It never takes a result from the cache: a report quotes real output, and only for a run of
// its own does it know which paths to take out of that.
func Gather(ctx context.Context, r *runner.Runner, p *script.Program, o Options) (Findings, error) {
	q := &inquiry{Options: o, runner: r}
	q.Local.Paths = slices.Clone(o.Local.Paths)
	q.Local.add(r.Store.Dir(), "/path/to/cache")
	for _, t := range o.Targets {
		if t.Binary != nil {
			q.Local.add(t.Binary.Path, "/path/to/terraform")
		}
	}
	err := q.adopt(p)
	if err == nil {
		q.Results, err = o.RunAll(q.jobs(), q.mode(nil))
	}
	if err != nil {
		return Findings{}, err
	}
	result.Sort(q.Results)
	if err := q.chooseSubject(); err != nil {
		return q.Findings, err
	}
	if err := q.runNewest(ctx); err != nil {
		return Findings{}, err
	}
	if o.WithTrace {
		if err := q.trace(); err != nil {
			return Findings{}, err
		}
	}
	q.scrub()
	return q.Findings, nil
}

// adopt takes local names out of the scenario before it runs, so that the report shows what was run.
func (q *inquiry) adopt(p *script.Program) error {
	clean := q.Local.scrubber()
	original := string(p.Format())
	content, name := clean(original), clean(p.Name)
	q.Program, q.Rewritten = p, content != original
	if !q.Rewritten && name == p.Name {
		return nil
	}
	s, err := scenario.Parse(name+".txtar", []byte(content))
	if err == nil {
		q.Program, err = script.Check(s)
	}
	if err != nil {
		return fmt.Errorf("the scenario holds a local path or your user name, and is not valid with those replaced: %w", err)
	}
	return nil
}

// jobs renames a binary that the runner would call by its path.
func (q *inquiry) jobs() []runner.Job {
	q.Targets = slices.Clone(q.Targets)
	for i, t := range q.Targets {
		if t.Binary == nil {
			continue
		}
		if t.Name != t.Release.String() {
			q.Targets[i].Name = fmt.Sprintf("%s=./build%d", t.Release, len(q.Own)+1)
		}
		q.Own = append(q.Own, q.Targets[i].Name)
	}
	return runner.Jobs([]*script.Program{q.Program}, q.Targets, q.Reported)
}

// mode notes the folder of each run, and then calls inspect if that is not nil.
func (q *inquiry) mode(inspect func(work string)) runner.Mode {
	return runner.Mode{Repeat: q.Repeat, Inspect: func(work string) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.Local.add(filepath.Dir(work), "/tmp/repro")
		if inspect != nil {
			inspect(work)
		}
	}}
}

func (q *inquiry) chooseSubject() error {
	forms, which := []Form{Terraform, OpenTofu}, "release"
	if q.Form != AnyForm {
		forms, which = []Form{q.Form}, "release of "+string(q.Form)
	}
	for _, form := range forms {
		for _, r := range slices.Backward(q.Results) {
			if r.Verdict == result.Bug && formOf(r) == form {
				q.Subject = r
				return nil
			}
		}
	}
	if q.Rewritten {
		return fmt.Errorf("with local paths and your user name replaced, the scenario shows the bug on no %s that was run, so %w",
			which, ErrNoBug)
	}
	return fmt.Errorf("the scenario shows the bug on no %s that was run, so %w", which, ErrNoBug)
}

func (q *inquiry) runNewest(ctx context.Context) error {
	word := map[Form]string{Terraform: "latest", OpenTofu: "tofu@latest"}[formOf(q.Subject)]
	target, err := q.runner.Target(ctx, word)
	if err != nil {
		q.NewestUnknown = err.Error()
		return ctx.Err()
	}
	if slices.Contains(q.Own, target.Name) { // a build of the user's is not the release
		target.Name += "=published"
	}
	q.Newest = target.Name
	if slices.ContainsFunc(q.Results, func(r result.Result) bool { return r.Release == q.Newest }) {
		return nil
	}
	more, err := q.RunAll([]runner.Job{{Program: q.Program, Target: target}}, q.mode(nil))
	q.Results = append(q.Results, more...)
	result.Sort(q.Results)
	return err
}

func (f Findings) subjectRelease() release.Release { return result.ReleaseOf(f.Subject.Release) }

func (q *inquiry) scrub() {
	scrubber := q.Local.scrubber()
	clean := func(s string) string { return scrubber(symptom.StripColour(s)) }
	scrub := func(r *result.Result) {
		r.Message, r.Steps = clean(r.Message), slices.Clone(r.Steps)
		for i, s := range r.Steps {
			r.Steps[i].Command, r.Steps[i].Stdout, r.Steps[i].Stderr = clean(s.Command), clean(s.Stdout), clean(s.Stderr)
		}
	}
	for i := range q.Results {
		scrub(&q.Results[i])
	}
	scrub(&q.Subject)
	q.NewestUnknown = clean(q.NewestUnknown)
	if q.Trace != nil {
		q.Trace.Log, q.Trace.Missing = clean(q.Trace.Log), clean(q.Trace.Missing)
	}
}

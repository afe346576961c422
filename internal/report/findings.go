// Package report runs a scenario and writes what it found as Markdown for the bug form of
// Terraform or OpenTofu. It posts nothing.
//
// Gather runs it and takes what is local out of the Findings. Write lays those out in the form's
// fields, links to the form with those filled in, and moves to attachments what does not fit in an issue.
package report

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Options say what to run for a report.
type Options struct {
	Targets []runner.Target
	// Reported adds the scenario's reported release, if that can be had.
	Reported bool
	Form     Form
	// Repeat replaces the repeat header.
	Repeat int
	// Fresh, like Repeat, takes no result from the cache.
	Fresh bool
	// Bisect, if set, searches the releases between two that disagree, so that the edges are exact.
	Bisect func(ctx context.Context, p *script.Program, good, bad runner.Target) (*result.Answer, error)
	// WithTrace runs the release that the report is about once more, with TF_LOG=trace.
	WithTrace bool
	// Local is what must not appear in the report.
	Local Local
	// Secrets must not appear in the output that it quotes. Nor must anything else that looks like a credential.
	Secrets secret.List
	// Jobs is how many runs go at once.
	Jobs int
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
	// Platform is the one that the subject ran as, such as darwin_amd64 under Rosetta. It is "" if not known.
	Platform string
	// Newest is the newest release of the subject's product that the sources have. If it is zero,
	// NewestUnknown says why.
	Newest        release.Build
	NewestUnknown string
	// Edges are those that a bisect has narrowed.
	Edges []result.Edge
	// Blames are there if every release that could be judged has the bug.
	Blames []result.Blame
	// Trace is nil if none was asked for.
	Trace *Trace
}

// An inquiry is the state of Gather.
type inquiry struct {
	Options
	Findings
	runner *runner.Runner
	mu     sync.Mutex
	// quotable holds the builds whose result is from a run of Gather itself.
	quotable map[release.Build]bool
}

// Gather runs the scenario. If no release shows the bug it ends with a *result.Refusal.
//
// Verdicts may come from the cache. The results whose output is quoted never do: only for a run of
// its own does Gather know which paths to take out.
func Gather(ctx context.Context, r *runner.Runner, p *script.Program, o Options) (Findings, error) {
	q := &inquiry{Options: o, runner: r, quotable: map[release.Build]bool{}}
	q.Local.Paths = slices.Clone(o.Local.Paths)
	q.Local.add(r.Store.Dir(), "/path/to/cache")
	for _, t := range o.Targets {
		if t.Binary != nil {
			q.Local.add(t.Binary.Path, "/path/to/terraform")
		}
	}
	err := q.adopt(p)
	if err == nil {
		err = q.run(ctx, q.jobs(), runner.UseCache)
	}
	if err != nil {
		return Findings{}, err
	}
	for _, stage := range []func(context.Context) error{q.confirmSubject, q.runNewest, q.narrow, q.confirmGood} {
		if err := stage(ctx); err != nil {
			return Findings{}, err
		}
	}
	if !slices.ContainsFunc(q.Results, func(r result.Result) bool { return r.Verdict == result.OK }) {
		q.Blames = r.Blame(ctx, q.Program, q.subjectTarget(), q.Subject, q.mode(nil))
	}
	if o.WithTrace {
		if err := q.trace(ctx); err != nil {
			return Findings{}, err
		}
	}
	q.Platform = r.PlatformOf(ctx, q.subjectTarget())
	q.scrub()
	return q.Findings, ctx.Err()
}

// adopt takes local names out of the scenario before it runs, so that the report shows what was run.
func (q *inquiry) adopt(p *script.Program) error {
	clean := q.Local.scrubber()
	original := string(p.Format())
	content, name := clean(original), clean(p.PublicName())
	q.Rewritten = content != original
	s, err := p.Scenario, error(nil)
	if q.Rewritten || name != p.Name {
		s, err = scenario.Parse(name+".txtar", []byte(content))
	}
	if err == nil && p.Sandbox {
		s, err = s.Confined()
	}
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
	renamed := 0
	for i, t := range q.Targets {
		if t.Path != "" {
			renamed++
			q.Targets[i].Path = fmt.Sprint("./build", renamed)
		}
	}
	return runner.Jobs([]*script.Program{q.Program}, q.Targets, q.Reported)
}

// mode notes the folder of each run, and then calls inspect if that is not nil.
func (q *inquiry) mode(inspect func(work string)) runner.Mode {
	return runner.Mode{Repeat: q.Repeat, NoExpectation: true, Inspect: func(work string) {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.Local.add(filepath.Dir(work), "/tmp/repro")
		if inspect != nil {
			inspect(work)
		}
	}}
}

// run runs jobs, and puts their results in the place of earlier ones.
func (q *inquiry) run(ctx context.Context, jobs []runner.Job, cache runner.Cache) error {
	mode := q.mode(nil)
	if mode.Cache = cache; q.Fresh || q.Repeat > 0 {
		mode.Cache = runner.RefreshCache
	}
	results, err := q.runner.RunAll(ctx, jobs, q.Jobs, mode)
	for _, r := range results {
		q.Results = append(slices.DeleteFunc(q.Results, func(old result.Result) bool { return old.Build == r.Build }), r)
		q.quotable[r.Build] = !r.Cached
	}
	result.Sort(q.Results)
	return err
}

func (q *inquiry) runAgain(ctx context.Context, b release.Build) error {
	return q.run(ctx, []runner.Job{{Program: q.Program, Target: q.target(b)}}, runner.RefreshCache)
}

// confirmSubject chooses a subject that can be quoted. A cached bug that does not show again is dropped.
func (q *inquiry) confirmSubject(ctx context.Context) error {
	for {
		if err := q.chooseSubject(); err != nil || q.quotable[q.Subject.Build] {
			return err
		}
		if err := q.runAgain(ctx, q.Subject.Build); err != nil {
			return err
		}
	}
}

// confirmGood does the same for the release that shows the correct behaviour.
func (q *inquiry) confirmGood(ctx context.Context) error {
	for good, ok := q.good(); ok && !q.quotable[good.Build]; good, ok = q.good() {
		if err := q.runAgain(ctx, good.Build); err != nil {
			return err
		}
	}
	return nil
}

// narrow bisects between each two published releases that are neighbours in the results and disagree.
// A bisect that has no answer leaves its edge as wide as it was, and the report says so.
func (q *inquiry) narrow(ctx context.Context) error {
	searched := map[[2]release.Build]bool{}
	for q.Bisect != nil && ctx.Err() == nil {
		ends, found := q.nextEdge(searched)
		if !found {
			break
		}
		searched[ends] = true
		answer, err := q.Bisect(ctx, q.Program, q.target(ends[0]), q.target(ends[1]))
		if answer == nil {
			continue
		}
		for _, probe := range answer.Probes {
			i := slices.IndexFunc(q.Results, func(r result.Result) bool { return r.Build == probe.Build })
			if i < 0 {
				q.Results = append(q.Results, probe)
			} else if probe.Verdict == result.Bug && q.Results[i].Verdict != result.Bug { // more runs have shown a flaky bug
				q.Results[i], q.quotable[probe.Build] = probe, false
			}
		}
		result.Sort(q.Results)
		for _, r := range answer.Ranges {
			for _, e := range []*result.Edge{r.Start, r.End} {
				if e != nil && err == nil {
					q.Edges, searched[[2]release.Build{e.Good, e.Bad}] = append(q.Edges, *e), true
				}
			}
		}
	}
	return ctx.Err()
}

// nextEdge returns the good and the bad end of an edge that has not been searched.
func (q *inquiry) nextEdge(searched map[[2]release.Build]bool) (ends [2]release.Build, found bool) {
	decided := slices.DeleteFunc(slices.Clone(q.Results), func(r result.Result) bool { return !r.Decided() || r.Build.Own })
	for i := 1; i < len(decided); i++ {
		good, bad := decided[i-1], decided[i]
		if good.Verdict == result.Bug {
			good, bad = bad, good
		}
		if ends = [2]release.Build{good.Build, bad.Build}; good.Verdict != bad.Verdict && formOf(good) == formOf(bad) && !searched[ends] {
			return ends, true
		}
	}
	return ends, false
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
	reason := fmt.Sprintf("the scenario shows the bug on no %s that was run, so there is nothing to report:", which)
	if q.Rewritten {
		reason = "with local paths and your user name replaced, " + reason
	}
	for _, r := range q.Results {
		reason += fmt.Sprintf("\n  %s: %s", r.Build, r.Label())
		if first, _, _ := strings.Cut(r.Message, "\n"); !r.Decided() {
			reason += ": " + first
		}
	}
	return result.Refuse(nil, "%s", reason)
}

func (q *inquiry) subjectTarget() runner.Target { return q.target(q.Subject.Build) }

func (q *inquiry) target(b release.Build) runner.Target {
	if i := slices.IndexFunc(q.Targets, func(t runner.Target) bool { return t.Build == b }); i >= 0 {
		return q.Targets[i]
	}
	return runner.TargetOf(b.Release)
}

func (q *inquiry) runNewest(ctx context.Context) error {
	word := map[Form]string{Terraform: "latest", OpenTofu: "tofu@latest"}[formOf(q.Subject)]
	target, err := q.runner.Target(ctx, word)
	if err != nil {
		q.NewestUnknown = err.Error()
		return ctx.Err()
	}
	q.Newest = target.Build
	if slices.ContainsFunc(q.Results, func(r result.Result) bool { return r.Build == q.Newest }) {
		return nil
	}
	return q.run(ctx, []runner.Job{{Program: q.Program, Target: target}}, runner.UseCache)
}

func (q *inquiry) scrub() {
	scrubber := q.Local.scrubber()
	clean := func(s string) string { return q.Secrets.Scrub(scrubber(text.StripColour(s))) }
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

// A Trace is a run with TF_LOG=trace.
type Trace struct {
	Result result.Result
	Log    string
	// Missing says why there is no log.
	Missing string
}

func (q *inquiry) trace(ctx context.Context) error {
	const name, most = "tmp/trace.log", 24_000_000 // GitHub takes 25 MB
	q.Trace = &Trace{Missing: "the run did not start"}
	trace := q.Trace
	mode := q.mode(func(work string) {
		log, err := readLog(filepath.Dir(work), name, most)
		trace.Log, trace.Missing = log, ""
		if err != nil {
			trace.Missing = err.Error()
		}
	})
	// The log lies outside the work folder, where the scenario would see it.
	mode.UntilBug, mode.Vars = true, []string{"TF_LOG=trace", "TF_LOG_PATH=$WORK/../" + name}
	results, err := q.runner.RunAll(ctx, []runner.Job{{Program: q.Program, Target: q.subjectTarget()}}, 1, mode)
	if err == nil {
		trace.Result = results[0]
	}
	return err
}

// readLog follows no link out of the run's folder, since the scenario could have made one.
func readLog(folder, name string, limit int) (string, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return "", errors.New("no step wrote one")
	}
	f, err := root.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := text.ReadLimited(f, 8*limit, "a log")
	return text.Clip(string(data), limit), err
}

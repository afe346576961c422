// Package bisect finds the releases or the commits in which a scenario's bug came and went.
//
// Package search decides what to run next and how often. A prober is its test function: it runs the
// scenario, keeps the results, and holds them to the first failure if the scenario has no symptom. A
// line searches one product's releases (line.go), and a history the commits of a repository
// (commits.go), where git chooses the next one. A provider's versions are a line too. For a change
// with no assertion (change.go), a comparison with the good end takes the place of the verdict.
package bisect

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/search"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Bisector holds what a bisect of releases and one of commits have in common.
type Bisector struct {
	Runner  *runner.Runner
	Program *script.Program
	Jobs    int
	// Repeat replaces the scenario's repeat header. With it or Fresh, no cached result is used.
	Repeat int
	Fresh  bool
	// Budget limits what a search of releases downloads. If it is nil, the first search sets one of DefaultBudget.
	Budget *store.Budget

	// unlike, if set, takes the place of the scenario's verdict: see Changes.
	unlike *unlikeness
}

// A prober runs the scenario for a search, and keeps the results.
type prober[T comparable] struct {
	*Bisector
	sampler *search.Sampler[T]
	// target returns what to run for an item, or the result that stands for it if there is nothing.
	target func(ctx context.Context, item T) (runner.Target, *result.Result)
	// affords, if set, reports whether an item may be tested at all. One that may not is undecided, and no probe.
	affords func(ctx context.Context, item T) bool

	// reference is the good end, which others are compared with if the bisect is for a change.
	reference T

	bar *progress.Bar

	mu sync.Mutex
	// order holds the items in the order of their first runs.
	order []T
	// raw is what the runner said. sums is the same, judged by the adopted failure if there is one.
	raw, sums map[T]result.Result
	adopted   *result.Result
	notes     []string
}

func newProber[T comparable](b *Bisector, target func(context.Context, T) (runner.Target, *result.Result)) *prober[T] {
	p := &prober[T]{Bisector: b, target: target, raw: map[T]result.Result{}, sums: map[T]result.Result{}}
	p.bar = b.Runner.Progress.Bar("bisecting")
	p.sampler = &search.Sampler[T]{Test: p.test, Jobs: b.Jobs}
	return p
}

func (b *Bisector) usesCache() bool { return !b.Fresh && b.Repeat == 0 && b.unlike == nil }

// say tells the user what the search does next.
func (b *Bisector) say(format string, args ...any) {
	b.Runner.Progress.Printf("%s", text.Plain(fmt.Sprintf(format, args...)))
}

func (p *prober[T]) test(ctx context.Context, item T) (search.Tally, error) {
	if p.affords != nil && !p.affords(ctx, item) {
		return search.Tally{Inconclusive: 1}, ctx.Err()
	}
	p.mu.Lock()
	earlier, again := p.raw[item]
	p.mu.Unlock()
	mode := runner.Mode{Cache: runner.UseCache, Repeat: p.Repeat, UntilBug: true}
	switch {
	case again:
		mode = runner.Mode{Repeat: 1}
	case !p.usesCache():
		mode.Cache = runner.RefreshCache
	}
	var res result.Result
	target, instead := p.target(ctx, item)
	if instead == nil && p.unlike != nil {
		var reference runner.Target
		if reference, instead = p.target(ctx, p.reference); instead == nil {
			instead = p.unlike.test(ctx, reference, target, earlier.Runs+1)
		}
	}
	if instead != nil {
		res = *instead
	} else {
		p.bar.Set(0, 0, text.Plain(fmt.Sprintf("running %s, run %d", target.Build, earlier.Runs+1)))
		res, _ = p.Runner.Run(ctx, p.Program, target, mode) // its only error is that of ctx
	}
	if ctx.Err() != nil {
		return search.Tally{}, ctx.Err()
	}
	res.Expected, res.Unknown = "", false // a bisect never reads the affected header

	p.mu.Lock()
	defer p.mu.Unlock()
	p.raw[item] = p.raw[item].Add(res)
	if !again {
		p.order = append(p.order, item)
	} else if instead == nil { // so that a bisect that is interrupted or repeated need not run it again
		p.Runner.Remember(ctx, p.Program, target, p.raw[item])
	}
	res = p.rejudge(res)
	before := p.sums[item].Verdict
	sum := p.sums[item].Add(res)
	p.sums[item] = sum
	// Of further runs, only the first and a change of verdict are news.
	if !again {
		p.Runner.Progress.Printf("  %s: %s", sum.Build, p.verdict(sum))
	} else if sum.Runs == 2 || before != sum.Verdict {
		p.Runner.Progress.Printf("  %s again: %s", sum.Build, p.verdict(sum))
	}
	tally := search.Tally{Runs: res.Runs, Bugs: res.Bugs}
	if !res.Decided() {
		tally.Inconclusive = 1
	}
	return tally, nil
}

func (p *prober[T]) verdict(r result.Result) string {
	switch {
	case p.unlike == nil || !r.Decided():
		return p.Runner.Progress.Verdict(r)
	case r.Verdict == result.Bug:
		return "changed"
	}
	return "unchanged"
}

// rejudge makes an error of a failure that is not the adopted one.
func (p *prober[T]) rejudge(res result.Result) result.Result {
	if p.adopted != nil && res.Verdict == result.Bug && !res.SameFailure(*p.adopted) {
		res.Verdict, res.Cause, res.Runs, res.Bugs, res.Rate = result.Error, result.OtherFailure, 0, 0, 0
		res.Message += "\nThis is not the failure that was taken as the symptom."
	}
	return res
}

// adopt takes the failure on a bad item as the symptom, if the scenario declares none.
// No test may be running.
func (p *prober[T]) adopt(item T) {
	if p.Program.HasSymptom() || p.adopted != nil || p.unlike != nil {
		return
	}
	failure := p.sums[item]
	p.adopted = &failure
	for other, sum := range p.sums {
		p.sums[other] = p.rejudge(sum)
		if p.sums[other].Verdict != sum.Verdict {
			p.sampler.Invalidate(other)
		}
	}
	note := fmt.Sprintf("The scenario declares no symptom, so the failure on %s was taken as the symptom: line %d, %s",
		failure.Build, failure.Line, failure.Text)
	if len(failure.Signature) > 0 {
		note += ", with:\n  # symptom: " + strings.Join(failure.Signature, "\n  # symptom: ")
	}
	p.notes = append(p.notes, note)
	p.say("no symptom is declared; taking the failure on %s as the symptom", failure.Build)
}

func (p *prober[T]) refuse(item T, format string, args ...any) error {
	evidence := p.sums[item]
	return result.Refuse(&evidence, format, args...)
}

// retry gives an item that should be bad many runs. Cached ones do not count, or an unlucky
// refusal would stand for good.
func (p *prober[T]) retry(ctx context.Context, item T) error {
	if err := p.sampler.Probe(ctx, item); err != nil || !p.sampler.Tally(item).Good() {
		return err
	}
	runs := search.RetryRuns
	if sum := p.sums[item]; sum.Cached {
		runs += sum.Runs
	}
	p.say("%s should be bad; trying again, in case the bug is flaky", p.sums[item].Build)
	return p.sampler.Retry(ctx, item, runs)
}

// checkBad makes sure of an end that is said to be bad, and adopts its failure.
func (p *prober[T]) checkBad(ctx context.Context, item T, name string) error {
	// A study has made its own runs to confirm.
	if err := p.sampler.Probe(ctx, item); err != nil || (p.unlike != nil && p.sums[item].Verdict == result.OK) {
		return cmp.Or(err, result.Refuse(nil, "the two ends behave alike, so there is no change to find"))
	}
	if err := p.retry(ctx, item); err != nil {
		return err
	}
	switch sum := p.sums[item]; {
	case sum.Verdict == result.OK:
		return p.refuse(item, "the bad end %s is ok: the bug did not show in %s", name, text.Count(sum.Runs, "run"))
	case sum.Cause == result.Timeout:
		return p.refuse(item, "the bad end %s ran out of time; if that is the bug, add \"# symptom: <hang>\"", name)
	case sum.Verdict != result.Bug:
		return p.refuse(item, "the bad end %s cannot be judged: it is %s", name, sum.Label())
	}
	p.adopt(item)
	return nil
}

// checkGood looks at an end that is said to be good, and that has been tested.
func (p *prober[T]) checkGood(item T, name string) error {
	switch sum := p.sums[item]; sum.Verdict {
	case result.OK:
		return nil
	case result.Bug:
		return p.refuse(item, "the good end %s has the bug", name)
	default:
		return p.refuse(item, "the good end %s cannot be judged: it is %s", name, sum.Label())
	}
}

// finish adds to an answer what the prober knows. good are the good sides of its edges.
func (p *prober[T]) finish(a *result.Answer, good ...T) {
	p.bar.Remove()
	for _, item := range p.order {
		a.Probes = append(a.Probes, p.sums[item])
	}
	a.Notes = append(p.notes, a.Notes...)
	if len(a.Ranges) > 0 {
		a.Bugs, a.Runs = p.sampler.Rate()
		a.Confidence = p.sampler.Confidence(good...)
	}
}

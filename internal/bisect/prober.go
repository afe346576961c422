package bisect

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/search"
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
	// Observer must be set.
	Observer Observer
}

// An Observer is told how a bisect is going, from any goroutine.
type Observer interface {
	// Probed gets the sum of the runs on one release or commit, after each of them, one call at a time.
	Probed(sum result.Result)
	// Step describes what the search does next.
	Step(description string)
}

// A prober runs the scenario for a search, and keeps the results.
type prober[T comparable] struct {
	*Bisector
	judge *search.Judge[T]
	// target returns what to run for an item, or the result that stands for it if there is nothing.
	target func(ctx context.Context, item T) (runner.Target, *result.Result)

	mu    sync.Mutex
	order []T
	// raw is what the runner said. sums is the same, judged by the adopted failure if there is one.
	raw, sums map[T]result.Result
	adopted   *result.Result
	notes     []string
}

func newProber[T comparable](b *Bisector, target func(context.Context, T) (runner.Target, *result.Result)) *prober[T] {
	p := &prober[T]{Bisector: b, target: target, raw: map[T]result.Result{}, sums: map[T]result.Result{}}
	p.judge = &search.Judge[T]{Test: p.test, Jobs: b.Jobs}
	return p
}

func (p *prober[T]) test(ctx context.Context, item T) (search.Tally, error) {
	p.mu.Lock()
	_, again := p.raw[item]
	p.mu.Unlock()
	mode := runner.Mode{Cache: runner.UseCache, Repeat: p.Repeat, UntilBug: true}
	switch {
	case again:
		mode = runner.Mode{Repeat: 1}
	case p.Fresh || p.Repeat > 0:
		mode.Cache = runner.RefreshCache
	}
	var res result.Result
	target, instead := p.target(ctx, item)
	if instead != nil {
		res = *instead
	} else {
		res, _ = p.Runner.Run(ctx, p.Program, target, mode) // its only error is that of ctx
	}
	if ctx.Err() != nil {
		return search.Tally{}, ctx.Err()
	}
	res.Expected = "" // a bisect never reads the affected header

	p.mu.Lock()
	defer p.mu.Unlock()
	p.raw[item] = p.raw[item].Add(res)
	if !again {
		p.order = append(p.order, item)
	} else if instead == nil { // so that a bisect that is interrupted or repeated need not run it again
		p.Runner.Remember(ctx, p.Program, target, p.raw[item])
	}
	res = p.rejudge(res)
	p.sums[item] = p.sums[item].Add(res)
	p.Observer.Probed(p.sums[item])
	tally := search.Tally{Runs: res.Runs, Bugs: res.Bugs}
	if !res.Decided() {
		tally.Spoiled = 1
	}
	return tally, nil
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
func (p *prober[T]) adopt(item T, name string) {
	if p.Program.HasSymptom() || p.adopted != nil {
		return
	}
	failure := p.sums[item]
	p.adopted = &failure
	for other, sum := range p.sums {
		p.sums[other] = p.rejudge(sum)
		if p.sums[other].Verdict != sum.Verdict {
			p.judge.Overrule(other)
		}
	}
	note := fmt.Sprintf("The scenario declares no symptom, so the failure on %s was taken as the symptom: line %d, %s",
		name, failure.Line, failure.Text)
	if len(failure.Signature) > 0 {
		note += ", with:\n  # symptom: " + strings.Join(failure.Signature, "\n  # symptom: ")
	}
	p.notes = append(p.notes, note)
	p.Observer.Step("no symptom is declared; taking the failure on " + name + " as the symptom")
}

func (p *prober[T]) refuse(item T, format string, args ...any) error {
	evidence := p.sums[item]
	return &Refusal{Reason: fmt.Sprintf(format, args...), Evidence: &evidence}
}

// insist gives an item that should be bad many runs. Cached ones do not count, or an unlucky
// refusal would stand for good.
func (p *prober[T]) insist(ctx context.Context, item T, name string) error {
	if err := p.judge.Probe(ctx, item); err != nil || !p.judge.Tally(item).Good() {
		return err
	}
	runs := search.InsistRuns
	if sum := p.sums[item]; sum.Cached {
		runs += sum.Runs
	}
	p.Observer.Step(name + " should be bad; trying again, in case the bug is flaky")
	return p.judge.Insist(ctx, item, runs)
}

// checkBad makes sure of an end that is said to be bad, and adopts its failure.
func (p *prober[T]) checkBad(ctx context.Context, item T, name string) error {
	if err := p.insist(ctx, item, name); err != nil {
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
	p.adopt(item, name)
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
func (p *prober[T]) finish(a *Answer, good ...T) {
	for _, item := range p.order {
		a.Probes = append(a.Probes, p.sums[item])
	}
	a.Notes = append(p.notes, a.Notes...)
	if len(a.Ranges) > 0 {
		a.Bugs, a.Runs = p.judge.Rate()
		a.Confidence = p.judge.Confidence(good...)
	}
}

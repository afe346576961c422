package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Suite is many scenarios to compare. Each is run both with its assertions, for a verdict, and as a Study.
type Suite struct {
	Runner   *runner.Runner
	Programs []*script.Program
	Options
	// Follow, if set, is given what differs in each scenario that is the first to have some difference.
	Follow func(*Study, *result.Comparison) error
}

// A sighting is what one scenario does on one pair.
type sighting struct {
	result.Turned
	// blocked is the result that kept the steps from being compared, or zero.
	blocked    result.Result
	isReworded bool
	// names are the scenario's own.
	names text.Set
}

// Impact says what each target changes against the one before it. The user's own binaries come after all published releases.
func (s Suite) Impact(ctx context.Context, targets []runner.Target) (*result.Impact, error) {
	isOwn := map[bool]int{true: 1}
	targets = slices.Clone(targets)
	slices.SortStableFunc(targets, func(a, b runner.Target) int { return isOwn[a.Own] - isOwn[b.Own] })
	pairs := neighbours(targets)
	sightings := make([][]sighting, len(s.Programs))
	workers := min(s.Jobs, len(s.Programs))
	s.Jobs, s.Quiet = s.Jobs/workers, true
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	var mu sync.Mutex
	bar, done := s.Runner.Progress.Bar("comparing"), 0
	defer bar.Remove()
	for i, p := range s.Programs {
		group.Go(func() error {
			study := New(s.Runner, p, s.Options)
			for _, pair := range pairs {
				seen, err := study.sight(running, pair)
				if err != nil {
					return err
				}
				sightings[i] = append(sightings[i], seen)
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			if bar.Set(int64(done), int64(len(s.Programs)), fmt.Sprintf("%d/%d", done, len(s.Programs))); !s.Runner.Progress.Live {
				s.Runner.Progress.Printf("[%d/%d] %s", done, len(s.Programs), text.Plain(p.Name))
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	impact := &result.Impact{Total: len(s.Programs)}
	for n, p := range pairs {
		e := effect{Effect: result.Effect{Before: p[0].Build, After: p[1].Build}, index: map[string]int{}}
		for i := range s.Programs {
			if isFirst := e.add(sightings[i][n]); isFirst && s.Follow != nil {
				c := &result.Comparison{Scenario: s.Programs[i].Name, Root: s.Programs[i].Name, Changes: []result.Change{sightings[i][n].Change}}
				if err := s.follow(ctx, s.Programs[i], targets, c); err != nil {
					return nil, err
				}
				impact.Written, impact.Notes = append(impact.Written, c.Written...), append(impact.Notes, c.Notes...)
			}
		}
		impact.Effects = append(impact.Effects, e.sorted())
	}
	var all []result.Result
	for _, seen := range slices.Concat(sightings...) {
		all = append(all, seen.Before, seen.After)
	}
	if madeUp := result.MadeUp(all); madeUp != "" {
		impact.Notes = append(impact.Notes, madeUp+". A difference may come from those.")
	}
	return impact, nil
}

// follow makes the scenario's study again, from cached runs, since keeping every study would take much memory.
func (s Suite) follow(ctx context.Context, p *script.Program, targets []runner.Target, c *result.Comparison) error {
	study := New(s.Runner, p, s.Options)
	if _, err := study.Compare(ctx, targets, release.Build{}); err != nil {
		return err
	}
	return s.Follow(study, c)
}

// sight judges the scenario on a pair, and compares its steps.
func (s *Study) sight(ctx context.Context, p pair) (seen sighting, err error) {
	verdicts, err := s.verdicts(ctx, p)
	seen.Turned = result.Turned{Scenario: s.program.Name, Before: verdicts[0], After: verdicts[1]}
	seen.names = text.SetOf(testcase.New(s.program).Names()...)
	seen.Change = result.Change{Before: p[0].Build, After: p[1].Build}
	if i := slices.IndexFunc(verdicts[:], func(r result.Result) bool { return !r.Decided() && !failed(r) }); err != nil || i >= 0 {
		seen.blocked = verdicts[max(i, 0)]
	} else {
		switch change, last, err := s.Between(ctx, p[0], p[1], 1); {
		case err != nil:
			return seen, err
		case last.Verdict != result.OK:
			seen.blocked = last
		default:
			seen.Change, seen.isReworded = change, len(s.comparer.Wording(s.run(p[0].Build, 0), s.run(p[1].Build, 0))) > 0
		}
	}
	// The results may end up in a pull request.
	c := result.Comparison{Changes: []result.Change{seen.Change}, LeftOut: []result.Result{seen.Before, seen.After, seen.blocked}}
	secrets, hide := secret.Find(s.program), s.comparer.HideSecrets([]observe.Run{{Steps: seen.Change.Steps[0]}, {Steps: seen.Change.Steps[1]}})
	scrub := func(content string) string { return hide(secrets.Scrub(content)) }
	c.RewriteOutput(scrub)
	for i, r := range c.LeftOut {
		c.LeftOut[i].Text, c.LeftOut[i].Message = scrub(r.Text), scrub(r.Message)
	}
	seen.Change, seen.Before, seen.After, seen.blocked = c.Changes[0], c.LeftOut[0], c.LeftOut[1], c.LeftOut[2]
	return seen, err
}

// failed reports whether the release made a line of the script fail, with the symptom or without.
func failed(r result.Result) bool {
	byRelease := []result.Cause{result.OtherFailure, result.Timeout, result.Memory}
	return r.Verdict == result.Bug || (r.Verdict == result.Error && slices.Contains(byRelease, r.Cause) && len(r.Unrecorded) == 0)
}

// verdicts runs the scenario with its assertions. If it passes on only one of the pair, both are run again, since
// a failure that comes and goes may have missed the other by luck.
func (s *Study) verdicts(ctx context.Context, p pair) (results [2]result.Result, err error) {
	const steadyRuns, unsteadyRuns = 4, 30
	// run brings a side up to some number of runs. On the side that passes, the first bug settles it.
	run := func(side, n int, untilBug bool) error {
		mode := runner.Mode{Cache: runner.UseCache, Repeat: max(n, cmp.Or(s.options.Repeat, s.program.Repeat)), UntilBug: untilBug}
		if s.options.Fresh || s.options.Repeat > 0 || (!untilBug && results[side].Runs < n) {
			mode.Cache = runner.RefreshCache
		}
		results[side], err = s.runner.Run(ctx, s.program, p[side], mode)
		return err
	}
	if err := cmp.Or(run(0, 1, true), run(1, 1, true)); err != nil {
		return results, err
	}
	bad := slices.IndexFunc(results[:], failed)
	if bad < 0 || results[1-bad].Verdict != result.OK {
		return results, nil
	}
	first, n := results[bad], steadyRuns
	if first.Cause != result.Timeout && first.Kind != observe.KindHang { // the runner has confirmed a hang
		if err := run(bad, steadyRuns, false); err != nil {
			return results, err
		}
	}
	if again := results[bad]; again.Verdict == result.OK {
		results[bad], n = first.Add(again), unsteadyRuns
	} else if again.Runs > again.Bugs {
		n = unsteadyRuns
	}
	err = run(1-bad, n, true)
	return results, err
}

// An effect collects the sightings on one pair.
type effect struct {
	result.Effect
	// index has the place of each turn and each difference in its list.
	index map[string]int
}

// add reports whether the scenario is the first to have one of its differences, and has not changed its verdict.
func (e *effect) add(seen sighting) (isFirst bool) {
	if seen.isReworded {
		e.Reworded = append(e.Reworded, seen.Scenario)
	}
	switch {
	case seen.Before.Verdict == result.OK && failed(seen.After):
		e.turn(&e.Broke, "broke", seen.After, seen)
	case seen.Before.Verdict == result.Bug && seen.After.Verdict == result.OK:
		e.turn(&e.Fixed, "fixed", seen.Before, seen)
	case seen.blocked.Verdict != "":
		e.NotCompared = append(e.NotCompared, seen.blocked)
	case len(seen.Change.Differences) > 0:
		// What follows from a step that ended differently is no change of its own.
		causes := slices.DeleteFunc(slices.Clone(seen.Change.Differences), func(d observe.Difference) bool { return d.Follows > 0 })
		if len(causes) == 0 {
			causes = seen.Change.Differences
		}
		for _, d := range causes {
			i, known := e.index[d.Pattern(seen.names)]
			if !known {
				i, isFirst = len(e.Differs), true
				e.index[d.Pattern(seen.names)], e.Differs = i, append(e.Differs, result.Shared{Pattern: d.Pattern(seen.names), Difference: d, Change: seen.Change})
			}
			e.Differs[i].Scenarios = slices.Compact(append(e.Differs[i].Scenarios, seen.Scenario))
		}
	case seen.Before.Verdict == seen.After.Verdict:
		e.Alike = append(e.Alike, seen.Scenario)
	case seen.Before.Verdict == result.Error:
		e.NotCompared = append(e.NotCompared, seen.Before)
	default:
		e.NotCompared = append(e.NotCompared, seen.After)
	}
	return isFirst
}

func (e *effect) turn(turns *[]result.Turn, list string, failure result.Result, one sighting) {
	key := list + cmp.Or(failure.Way(one.names), one.Scenario)
	i, known := e.index[key]
	if !known {
		i = len(*turns)
		e.index[key], *turns = i, append(*turns, result.Turn{Says: failure.Gist()})
	}
	(*turns)[i].Scenarios = append((*turns)[i].Scenarios, one.Turned)
}

// sorted puts first what most scenarios share.
func (e *effect) sorted() result.Effect {
	for _, turns := range [][]result.Turn{e.Broke, e.Fixed} {
		slices.SortStableFunc(turns, func(a, b result.Turn) int { return len(b.Scenarios) - len(a.Scenarios) })
	}
	slices.SortStableFunc(e.Differs, func(a, b result.Shared) int { return len(b.Scenarios) - len(a.Scenarios) })
	return e.Effect
}

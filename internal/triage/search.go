package triage

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage/repair"
	"github.com/tfrepro/tfrepro/internal/triage/vary"
)

// What it costs to assume each thing. Package vary has the rest.
const (
	readingCost     = 2
	nearReleaseCost = 3
	// obstacleCost is for varying a candidate that does not get to its end, or on another release if the nearest will do.
	obstacleCost   = 4
	moreRunsCost   = 8
	farReleaseCost = 9
	// unmatchedCost puts it after all that could match the report.
	unmatchedCost = 100
)

// A source offers the candidates that follow from an attempt which has not settled the search. from is the
// attempt's candidate before its repairs.
type source func(from candidate, a *attempt) iter.Seq[candidate]

// A budget is what is left to a search: the candidates that may be run on one release, and on all.
type budget struct{ attempts, surveys, unmatched int }

// search runs the cheapest candidate next, until the judge accepts one. It returns nil if none is left.
func (t *triage) search(ctx context.Context, readings []issue.Reading) (*finding, error) {
	left := budget{attempts: 48, surveys: 5, unmatched: 3}
	if t.judge.Wanted() == "" { // another candidate seldom helps where there is so little to match
		left.attempts = 24
	}
	var queue []candidate
	turnedDown := text.Set{}
	for i, r := range readings {
		queue = append(queue, candidate{draft: r.Draft, on: t.near[0]}.with(judge.Assumption{Kind: judge.Reading, Note: r.How, Cost: min(i, 1) * readingCost}))
	}
	for len(queue) > 0 {
		slices.SortStableFunc(queue, func(a, b candidate) int { return a.assumed.Cost() - b.assumed.Cost() })
		c, isUnmatched := queue[0], queue[0].assumed.Has(judge.Unmatched)
		if queue = queue[1:]; (isUnmatched && left.unmatched == 0) || (!isUnmatched && left.attempts == 0) {
			continue
		}
		a, err := t.try(ctx, c)
		if err != nil {
			return nil, err
		} else if a == nil {
			continue
		}
		t.say("%s on %s: %s", text.Plain(cmp.Or(c.assumed[len(c.assumed)-1].Note, "the report")), c.on, text.Plain(t.describe(a)))
		if isUnmatched {
			left.unmatched--
		} else {
			t.attempts, left.attempts = append(t.attempts, a), left.attempts-1
		}
		// What the judge has turned down would fare no better with other steps, or on another release.
		shown := fmt.Sprint(a.symptoms, c.assumed.Notes(judge.Reading, judge.Trait, judge.Supply))
		if isUnmatched || a.isSure() || (len(a.symptoms) > 0 && left.surveys > 0 && !turnedDown[shown]) {
			turnedDown[shown] = true
			if f, err := t.verify(ctx, a); f != nil || err != nil {
				return f, err
			}
			// If no scenario could be made of a symptom beyond doubt, the same on other candidates is no better.
			if left.surveys--; a.isSure() && left.surveys < 0 {
				break
			}
		}
		for _, offer := range []source{t.supplied, t.variants, t.otherReleases, t.moreRuns, t.unmatched} {
			if !isUnmatched {
				queue = slices.AppendSeq(queue, offer(c, a))
			}
		}
	}
	return nil, nil //nolint:nilnil // no finding is an answer
}

// supplied gives a candidate what the reported error says is missing. If the error stays, it is no mere omission.
func (t *triage) supplied(_ candidate, a *attempt) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if len(a.symptoms) == 0 || !a.symptoms[0].Diagnostic.Is(observe.Incomplete) || a.assumed.Has(judge.Supply) {
			return
		}
		c, s := a.candidate, a.symptoms[0]
		c.draft = c.draft.Clone()
		for _, done := range repair.Mend(c.draft, a.trial.Program, s.Step.Line, []observe.Diagnostic{s.Diagnostic}) {
			yield(c.with(judge.Assumption{Kind: done.Kind}, judge.Assumption{Kind: judge.Supply, Note: done.Note}))
			return
		}
	}
}

// variants offers those of package vary. One guess at the steps or at the provider is enough for a candidate.
func (t *triage) variants(_ candidate, a *attempt) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if a.isVaried() || a.extraRuns > 0 || !slices.ContainsFunc(t.near, a.on.Is) {
			return
		}
		for _, v := range vary.Of(t.judge, a.draft, a.trial.Program) {
			if !t.ran(a) || (!a.on.Is(t.near[0]) && t.ran(t.attempts[0])) {
				v.Cost += obstacleCost
			}
			c := a.with(v.Assumption)
			if c.draft = v.Draft; !yield(c) {
				return
			}
		}
	}
}

// otherReleases offers a candidate on the releases near the reported one. For a report that shows a failure, or
// names no release, it offers the first candidate on every series too.
func (t *triage) otherReleases(from candidate, a *attempt) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if from.isVaried() || from.extraRuns > 0 || !from.on.Is(t.near[0]) {
			return
		}
		others := t.near[1:]
		if a == t.attempts[0] && (t.judge.Wanted() != "" || t.result.Reported.IsZero()) {
			far := t.series(a.on)
			if t.result.Reported.IsZero() { // the bug may be in a single release
				far = inOrder(append(far, slices.DeleteFunc(slices.Clone(t.available), func(x runner.Target) bool { return !t.isReady(x) })...))
			}
			slices.Reverse(far)
			others = slices.Concat(others, far)
		}
		for i, on := range others {
			cost := nearReleaseCost
			if i >= len(t.near)-1 {
				cost = farReleaseCost
			}
			c := from.with(judge.Assumption{Kind: judge.Circumstance, Cost: cost})
			if c.on = on; !yield(c) {
				return
			}
		}
	}
}

// moreRuns offers to repeat a candidate, since a reporter may not know that a bug comes and goes.
func (t *triage) moreRuns(_ candidate, a *attempt) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if a.isVaried() || a.extraRuns > 0 || len(a.symptoms) > 0 || !t.ran(a) || !slices.ContainsFunc(t.near, a.on.Is) {
			return
		}
		cost, runs := moreRunsCost, 7
		if t.seemsFlaky() {
			cost, runs = 1, 19
		} else if t.judge.Wanted() == "" || a != t.attempts[0] {
			return
		}
		c := a.with(judge.Assumption{Kind: judge.Circumstance, Note: "more runs", Cost: cost})
		c.extraRuns = runs
		yield(c)
	}
}

func (t *triage) seemsFlaky() bool {
	return english.Flaky.In(t.judge.Text() + "\n" + t.judge.Later.Prose)
}

// unmatched offers to take for the bug what the reported release does and others do not.
func (t *triage) unmatched(_ candidate, a *attempt) iter.Seq[candidate] {
	return func(yield func(candidate) bool) {
		if a.on.Is(t.near[0]) && a.extraRuns == 0 && t.judge.CouldDiffer(&a.trial) {
			yield(a.with(judge.Assumption{Kind: judge.Unmatched, Note: "comparing releases", Cost: unmatchedCost}))
		}
	}
}

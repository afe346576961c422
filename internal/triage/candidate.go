package triage

import (
	"context"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage/repair"
)

// A candidate is one way to run the report.
type candidate struct {
	// draft is never built itself, so that it can be changed further. It is nil for a scenario that is given.
	draft   *draft.Draft
	assumed judge.Assumptions
	on      runner.Target
	// extraRuns is how many more runs it gets if the first shows nothing.
	extraRuns int
}

// with returns the candidate with some more assumptions.
func (c candidate) with(more ...judge.Assumption) candidate {
	c.assumed = slices.Concat(c.assumed, more)
	return c
}

// isVaried reports whether the steps or the provider are other than the report says.
func (c candidate) isVaried() bool { return c.assumed.Has(judge.Steps, judge.Edit, judge.Trait) }

// An attempt is a candidate that has run.
type attempt struct {
	candidate
	trial judge.Trial
	study *diff.Study
	// symptoms are what it shows of the report. It is the judge that says whether any of them counts.
	symptoms []judge.Symptom
	// leftOut holds the report's steps that it lacks.
	leftOut []string
}

// first returns the run that shows the symptoms, or else the first one.
func (a *attempt) first() result.Result { return a.trial.Home.Results[0] }

// isSure reports whether the attempt shows the bug, whatever other releases do.
func (a *attempt) isSure() bool {
	return a != nil && len(a.symptoms) > 0 && a.symptoms[0].Needs == judge.Nothing
}

// build makes the scenario of a candidate.
func (t *triage) build(ctx context.Context, c candidate) (*attempt, error) {
	d := c.draft.Clone()
	// What the report shows tells the draft what to leave as it is.
	d.Check = draft.Check{None: true, Check: assertion.Check{Symptoms: d.Check.Symptoms}}
	if d.Check.Symptoms == nil {
		d.Check.Symptoms = t.judge.Predict(&draft.Draft{}).Symptoms
	}
	if err := t.modules.Fetch(ctx, d); err != nil {
		return nil, err
	}
	s, err := d.Build(ctx, scenario.BugFile)
	if err != nil {
		return nil, err
	}
	p, err := script.Check(s)
	if err != nil {
		return nil, err
	}
	a, err := t.newAttempt(c, p)
	if err != nil {
		return nil, err
	}
	for _, guess := range d.Guesses() {
		a.trial.Assumed = append(a.trial.Assumed, judge.Assumption{Kind: judge.Reading, Note: guess})
	}
	if a.leftOut = d.LeftOut(); d.Gap() != "" {
		a.trial.Assumed = append(a.trial.Assumed, judge.Assumption{Kind: judge.Omission, Note: d.Gap()})
	}
	return a, nil
}

// newAttempt returns one that has not run yet, with the steps of a scenario and none of its assertions.
func (t *triage) newAttempt(c candidate, p *script.Program) (*attempt, error) {
	var lines []scenario.Line
	for _, step := range p.Steps {
		if step.Role() < script.ChecksOutput {
			lines = append(lines, assertion.Unmarked(step.Line))
		}
	}
	p, err := assertion.Rewrite(p, scenario.BugFile, assertion.CarriedHeaders(p, release.Build{}), lines)
	if err != nil {
		return nil, err
	}
	t.secrets = append(t.secrets, secret.Find(p).Without(t.secrets)...)
	study := diff.New(t.runner, p, diff.Options{Fresh: t.Fresh, Quiet: true})
	return &attempt{candidate: c, study: study, trial: judge.Trial{
		Program: p, Assumed: slices.Clone(c.assumed), Reported: t.result.Reported.Release, Home: judge.Runs{Release: c.on.Build}, Comparer: study.Comparer(),
	}}, nil
}

// An attemptKey tells attempts apart that may give another result.
type attemptKey struct {
	digest      string
	build       release.Build
	extraRuns   int
	isUnmatched bool
}

// once runs a candidate. It returns nil if the same has been tried before, or is no scenario.
func (t *triage) once(ctx context.Context, c candidate) (*attempt, error) {
	a, err := t.build(ctx, c)
	if err != nil {
		return nil, ctx.Err()
	}
	key := attemptKey{a.trial.Program.Digest, c.on.Build, c.extraRuns, c.assumed.Has(judge.Unmatched)}
	if t.tried[key] {
		return nil, ctx.Err()
	}
	t.tried[key] = true
	return a, t.look(ctx, a)
}

// look runs an attempt until it shows a symptom, or has had its runs.
func (t *triage) look(ctx context.Context, a *attempt) error {
	home := &a.trial.Home
	for round := 0; round == 0 || (round <= a.extraRuns && len(a.symptoms) == 0 && t.ran(a)); round++ {
		run, err := t.run(ctx, a.trial.Program, a.on, a.study.Mode(round))
		if err != nil {
			return err
		}
		home.Results = slices.Insert(home.Results, 0, run)
		a.symptoms = t.judge.Find(&a.trial)
	}
	return nil
}

// try runs a candidate, and repairs it for as long as that helps. It returns nil if there is nothing new to run.
func (t *triage) try(ctx context.Context, c candidate) (best *attempt, err error) {
	const mostRounds = 14
	for range mostRounds {
		a, err := t.once(ctx, c)
		// A repair that loses a symptom has removed the bug.
		if a == nil || err != nil || (best.isSure() && !a.isSure()) {
			return best, err
		}
		if best = a; t.unrepaired == nil {
			t.unrepaired = a
		}
		step, errs := t.judge.Obstacle(a.first())
		if len(errs) == 0 {
			break
		}
		c.draft = c.draft.Clone()
		done := repair.Mend(c.draft, a.trial.Program, step.Line, errs)
		for _, note := range done.Notes(judge.Repair, judge.Invention) {
			t.say("  repair: %s", text.Plain(note))
		}
		c = c.with(done...)
	}
	return best, nil
}

// ran reports whether an attempt got to its end with no error but those that the report shows or allows.
func (t *triage) ran(a *attempt) bool {
	step, _ := t.judge.Obstacle(a.first())
	return a.first().Verdict == result.OK && !judge.ReadsNoTests(a.on.Release, lastProgram(a.first())) && (step.Line == 0 || a.trial.Program.Steps[a.trial.Program.StepAt(step.Line)].Prefix != "")
}

// otherCrash returns the first step that crashed, if the attempt does not take that for the report's bug.
func (a *attempt) otherCrash() (observe.Step, bool) {
	if i := slices.IndexFunc(a.first().Steps, func(s observe.Step) bool { return s.Crashed }); i >= 0 && !a.isSure() {
		return a.first().Steps[i], true
	}
	return observe.Step{}, false
}

// describe says in a few words how an attempt went.
func (t *triage) describe(a *attempt) string {
	_, errs := t.judge.Obstacle(a.first())
	switch _, crashes := a.otherCrash(); {
	case a.isSure():
		return "shows what was reported"
	case len(a.symptoms) > 0:
		return "may show what was reported"
	case crashes:
		return "crashes, but not as reported"
	case len(errs) > 0:
		return "fails with " + errs[0].Summary
	case !t.ran(a):
		first, _, _ := strings.Cut(a.first().Message, "\n")
		return first
	}
	return "runs, and does not show it"
}

package triage

import (
	"context"
	"errors"
	"slices"

	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage/repair"
)

// verify has the judge weigh an attempt on a range of releases. It returns the finding for the likeliest
// symptom that is accepted and that a scenario can check for, or nil.
func (t *triage) verify(ctx context.Context, a *attempt) (*finding, error) {
	if a.isSure() && !t.result.Outcome.HasScenario() { // so that it is not lost if the time runs out
		s := &survey{triage: t, attempt: a, repeat: 1}
		if f, err := s.write(ctx, t.judge.Weigh(&a.trial, a.symptoms[:1])[0]); err != nil {
			return nil, err
		} else if f != nil {
			if err := t.publish(f); err != nil {
				return nil, err
			}
		}
	}
	t.say("looking for a release that behaves differently")
	s, err := t.survey(ctx, a)
	if err != nil {
		return nil, err
	}
	if s, err = s.unblock(ctx); err != nil {
		return nil, err
	}
	f, err := s.best(ctx)
	if !errors.Is(err, errFlaky) {
		return f, err
	}
	t.say("the bug does not show in every run, so each release gets more")
	s.repeat = repeatFor(len(s.trial.Home.Results), len(s.trial.Home.Results)+1)
	if err := s.runOthers(ctx); err != nil {
		return nil, err
	}
	return s.best(ctx)
}

func (s *survey) best(ctx context.Context) (*finding, error) {
	const most = 4
	findings := s.judge.Weigh(&s.trial, s.symptoms)
	for _, weighed := range findings[:min(len(findings), most)] {
		if !weighed.IsAccepted {
			break
		}
		if f, err := s.write(ctx, weighed); f != nil || err != nil {
			return f, err
		}
	}
	return nil, nil //nolint:nilnil // no finding is an answer
}

// likeliest returns the judge's first finding, or a zero one.
func (s *survey) likeliest() judge.Finding {
	return append(s.judge.Weigh(&s.trial, s.symptoms), judge.Finding{})[0]
}

// blockedIn returns the later releases that an error of their own keeps from a symptom, if mending may help.
// Whatever is cut, a step still succeeds and still lacks a line, so those symptoms could not tell that the bug was lost.
func blockedIn(f judge.Finding) []judge.Side {
	canBeLost := f.IsFailure() || f.Kind == judge.Warning || f.Kind == judge.Output || f.Kind == judge.Given
	return slices.DeleteFunc(slices.Clone(f.Sides), func(side judge.Side) bool { return !side.IsBlocked || !canBeLost })
}

// unblock mends what later releases refuse, for as long as the symptom stays. It returns the survey in which
// the fewest are blocked.
func (s *survey) unblock(ctx context.Context) (*survey, error) {
	const mostRounds = 5
	best := s
	for range mostRounds {
		f := s.likeliest()
		blocked := blockedIn(f)
		if len(blocked) == 0 || s.draft == nil {
			break
		}
		known := len(s.trial.Refusals)
		a, err := s.mend(ctx, f.Symptom, blocked[len(blocked)-1])
		if a != nil && err == nil {
			s, err = s.survey(ctx, a)
		}
		if err != nil {
			return nil, err
		}
		// If a good release now has the symptom, the cut has made a mistake that any release refuses.
		if (a == nil && len(s.trial.Refusals) == known) || s.likeliest().Contradicts(best.likeliest()) {
			break
		}
		if len(blockedIn(s.likeliest())) < len(blockedIn(best.likeliest())) {
			best = s
		}
	}
	return best, nil
}

// mend returns an attempt that has a symptom and lacks what blocks a side, or nil. If it is the very thing
// with the bug that the side refuses, it records that in the trial.
func (s *survey) mend(ctx context.Context, symptom judge.Symptom, side judge.Side) (*attempt, error) {
	mended := repair.Cut{Draft: s.draft.Clone()}
	done := repair.Mend(mended.Draft, s.trial.Program, side.Step.Line, side.Errors)
	cuts := repair.Cuts(s.draft, s.trial.Program, side.Step, side.Errors)
	if len(done) > 0 && !done.Has(judge.Invention) {
		cuts = slices.Insert(cuts, 0, mended)
	}
	for _, cut := range cuts {
		c := s.with(done...)
		if cut.What != "" {
			c = s.with(judge.Assumption{Kind: judge.Repair, Note: "left out " + cut.What + ", which " + side.Release.String() + " refuses"})
		}
		c.draft = cut.Draft
		a, err := s.once(ctx, c)
		switch {
		case err != nil:
			return nil, err
		case a == nil:
		case slices.ContainsFunc(a.symptoms, func(other judge.Symptom) bool { return other.String() == symptom.String() }):
			if cut.IsProbe {
				continue
			}
			s.say("  repair: %s", text.Plain(c.assumed[len(c.assumed)-1].Note))
			a.trial.Refusals = s.trial.Refusals
			return a, nil
		case cut.IsExact && !slices.ContainsFunc(a.first().Steps, observe.Step.Failed) && a.first().Verdict == result.OK:
			s.trial.Refusals = append(s.trial.Refusals, side.Errors[0])
			return nil, nil //nolint:nilnil // there is nothing to mend
		}
	}
	return nil, nil //nolint:nilnil // it cannot be mended
}

package triage

import (
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
)

// A survey is an attempt on a range of releases.
type survey struct {
	*triage
	*attempt
	// repeat is how many runs it takes to be sure that a release lacks the bug.
	repeat int
}

// inParallel calls do with each number below n.
func (t *triage) inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(t.Jobs)
	for i := range n {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// survey measures how often an attempt shows its first symptom, and then runs it on the other releases.
func (t *triage) survey(ctx context.Context, a *attempt) (*survey, error) {
	s := &survey{triage: t, attempt: a, repeat: 1}
	if err := s.measureRate(ctx); err != nil {
		return nil, err
	}
	others := t.series(a.on)
	if s.repeat > 1 { // each good release then costs many runs, so the rest is left to the bisect
		others = []runner.Target{t.newest(false), t.newest(true)}
	}
	for _, on := range inOrder(slices.Concat(others, t.near)) {
		if !on.Is(a.on) {
			a.trial.Others = append(a.trial.Others, judge.Runs{Release: on.Build})
		}
	}
	return s, s.runOthers(ctx)
}

// measureRate runs the home release again, learns what varies by itself, and sets repeat.
func (s *survey) measureRate(ctx context.Context) error {
	const usual, most, seconds = 4, 12, 8
	home := &s.trial.Home
	bringTo := func(n int) error {
		had := len(home.Results)
		home.Results = append(home.Results, make([]result.Result, max(0, n-had))...)
		return s.inParallel(ctx, n-had, func(ctx context.Context, i int) (err error) {
			home.Results[had+i], err = s.run(ctx, s.trial.Program, s.on, s.study.Mode(had+i))
			return err
		})
	}
	if len(s.symptoms) > 0 && s.symptoms[0].Step.Hung {
		return nil
	}
	err := bringTo(usual)
	isFlaky := err == nil && len(s.symptoms) > 0 && (s.seemsFlaky() || len(home.Showing(s.symptoms[0])) < len(home.Results))
	if isFlaky {
		err = bringTo(min(most, int(seconds/max(s.first().Seconds, 0.1))))
	}
	if err != nil {
		return err
	}
	home.Results = slices.DeleteFunc(home.Results, func(r result.Result) bool { return r.Verdict != result.OK })
	raw := s.trial.Comparer
	raw.Noise = nil
	for _, again := range home.Results[1:] {
		s.trial.Comparer.Noise.Learn(raw.Compare(observe.Run{Release: s.on.Release, Steps: s.first().Steps}, observe.Run{Release: s.on.Release, Steps: again.Steps}))
	}
	if isFlaky {
		s.repeat = repeatFor(len(home.Showing(s.symptoms[0])), len(home.Results))
	}
	return nil
}

// repeatFor returns how many runs it takes to be sure that a release lacks a bug which showed in seen of some runs.
func repeatFor(seen, runs int) int {
	const (
		most = 60
		// miss is the accepted chance that a release with the bug passes all its runs.
		miss = 0.002
	)
	// The rate is taken low, as if three more runs had not shown it.
	rate := float64(seen) / float64(runs+3)
	return min(most, int(math.Ceil(math.Log(miss)/math.Log(1-rate))))
}

func (s *survey) runOthers(ctx context.Context) error {
	return s.inParallel(ctx, len(s.trial.Others), func(ctx context.Context, i int) error { return s.runOther(ctx, &s.trial.Others[i], s.repeat) })
}

// runOther runs a release until it shows the first symptom, or has had n runs.
func (s *survey) runOther(ctx context.Context, other *judge.Runs, n int) error {
	// Another release may never end on what is quick at home. It is not judged then, so there is no need to wait.
	const quick, patience = 2, 15 * time.Second
	for len(other.Results) == 0 || (len(other.Results) < n && other.Results[0].Verdict == result.OK && len(other.Showing(s.symptoms[0])) == 0) {
		mode := s.study.Mode(len(other.Results))
		if s.first().Seconds < quick {
			mode.Timeout = min(patience, s.trial.Program.Timeout)
		}
		run, err := s.run(ctx, s.trial.Program, s.target(other.Release), mode)
		if err != nil {
			return err
		}
		other.Results = append(other.Results, run)
	}
	return nil
}

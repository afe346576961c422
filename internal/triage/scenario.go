package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A finding is a scenario that is bug on one release, with its verdicts on others.
type finding struct {
	program *script.Program
	bad     runner.Target
	// good is the nearest release on which it is ok, a later one if there is any, or nil.
	good *runner.Target
	// results are those on each release that it has run on, in order.
	results []result.Result
	// Finding is what the judge made of attempt. That is nil for a given scenario which is not matched beyond doubt.
	judge.Finding
	attempt *attempt
}

// on returns the result on a release.
func (f *finding) on(b release.Build) (result.Result, bool) {
	if i := slices.IndexFunc(f.results, func(r result.Result) bool { return r.Build == b }); i >= 0 {
		return f.results[i], true
	}
	return result.Result{}, false
}

// headers returns the comments that a scenario of an attempt starts with.
func (t *triage) headers(a *attempt) (comments []string) {
	for _, header := range [][2]string{{"title", t.title}, {"issue", t.issue}} {
		if header[1] != "" {
			comments = append(comments, fmt.Sprintf("%s: %.300s", header[0], observe.Flatten(text.Plain(header[1]))))
		}
	}
	if !a.on.Own {
		comments = append(comments, "reported: "+a.on.Release.String())
	}
	return append(comments, assertion.CarriedHeaders(a.trial.Program, release.Build{})...)
}

// typed returns a step as it is typed for a release's product.
func typed(b release.Build, step observe.Step) string {
	if rest, isCore := strings.CutPrefix(step.Command, "terraform "); isCore && b.IsTofu() {
		return "tofu " + rest
	}
	return step.Command
}

func (a *attempt) command(step observe.Step) string { return typed(a.on.Build, step) }

func (a *attempt) repairs() []string {
	return a.trial.Assumed.Notes(judge.Repair, judge.Invention, judge.Supply)
}

// guesses returns what was assumed, other than the repairs.
func (a *attempt) guesses() []string {
	return a.trial.Assumed.Notes(judge.Reading, judge.Steps, judge.Edit, judge.Trait)
}

// notes returns the comments that say how the attempt differs from its report.
func (a *attempt) notes() (comments []string) {
	for _, guess := range a.guesses() {
		comments = append(comments, "note: "+observe.Flatten(guess))
	}
	for _, repair := range a.repairs() {
		comments = append(comments, "repair: "+observe.Flatten(repair))
	}
	return comments
}

// errFlaky says that a bug which seemed steady has both shown and not shown on one release.
var errFlaky = errors.New("the bug is flaky")

// write returns a scenario that gives each release the verdict that the judge did, or nil.
func (s *survey) write(ctx context.Context, weighed judge.Finding) (*finding, error) {
	comments := s.headers(s.attempt)
	if s.repeat > 1 {
		comments = append(comments, fmt.Sprint("repeat: ", s.repeat))
	}
	notes := s.notes()
	if weighed.IsUnmatched {
		notes = append(notes, fmt.Sprintf("note: the report has nothing to match, so what %s does is taken to be the bug", s.on))
	}
	for _, p := range weighed.Scenarios(&s.trial, scenario.BugFile, comments) {
		f := &finding{program: p, bad: s.on, Finding: weighed, attempt: s.attempt}
		if agrees, err := s.confirm(ctx, f); err != nil {
			return nil, err
		} else if agrees {
			return f, s.measure(f, notes...)
		}
	}
	return nil, nil //nolint:nilnil // no finding is an answer
}

// confirm runs a finding's scenario on the releases that were judged. It agrees if it is bug on the bad release,
// and on no good one. Where it fails to show the bug that another has, that release is left unjudged.
func (s *survey) confirm(ctx context.Context, f *finding) (agrees bool, err error) {
	f.results = make([]result.Result, len(f.Sides))
	runOn := func(isHome bool) error {
		return s.inParallel(ctx, len(f.Sides), func(ctx context.Context, i int) (err error) {
			side, mode := f.Sides[i], s.mode()
			if side.Verdict == result.OK && s.repeat > 1 { // it has had its repeats, so one run tells whether it can be ok
				mode.Repeat, mode.Cache = 1, runner.NoCache
			}
			if side.Verdict == result.Skip {
				f.results[i] = result.Result{Build: side.Release, Verdict: result.Skip}
			} else if (side.Release == s.on.Build) == isHome {
				f.results[i], err = s.run(ctx, f.program, s.target(side.Release), mode)
			}
			return err
		})
	}
	for _, isHome := range []bool{true, false} {
		if err := runOn(isHome); err != nil {
			return false, err
		}
		for i, side := range f.Sides {
			got := &f.results[i]
			if (side.Release == s.on.Build) != isHome || got.Verdict == side.Verdict {
				continue
			}
			if isLuck, err := s.wasLuck(ctx, f, side, got.Verdict); isLuck || err != nil {
				return false, cmp.Or(err, errFlaky)
			}
			if isHome || got.Verdict == result.Bug {
				return false, nil
			}
			got.Verdict = result.Skip
		}
	}
	return true, nil
}

// wasLuck looks into a release whose verdict contradicts its side. Either the scenario is wrong, or the run
// without the bug was lucky. So it repeats that run, and reports whether the bug shows now.
func (s *survey) wasLuck(ctx context.Context, f *finding, side judge.Side, verdict result.Verdict) (bool, error) {
	const more = 2
	switch {
	case s.repeat > 1, len(s.symptoms) == 0, len(s.trial.Others) == 0:
	case verdict == result.OK:
		mode := s.mode()
		mode.Repeat, mode.Cache = more, runner.NoCache
		r, err := s.run(ctx, f.program, s.target(side.Release), mode)
		return r.Verdict == result.Bug, err
	case verdict == result.Bug && len(side.Showing(s.symptoms[0])) == 0:
		other := &s.trial.Others[slices.IndexFunc(s.trial.Others, func(r judge.Runs) bool { return r.Release == side.Release })]
		err := s.runOther(ctx, other, 1+more)
		return len(other.Showing(s.symptoms[0])) > 0, err
	}
	return false, nil
}

// verdicts runs a scenario on some releases.
func (t *triage) verdicts(ctx context.Context, p *script.Program, targets ...runner.Target) ([]result.Result, error) {
	results := make([]result.Result, len(targets))
	err := t.inParallel(ctx, len(targets), func(ctx context.Context, i int) (err error) {
		results[i], err = t.run(ctx, p, targets[i], t.mode())
		return err
	})
	return results, err
}

// measure writes a finding's results into its scenario's headers, and chooses the good release.
func (t *triage) measure(f *finding, comments ...string) (err error) {
	at := slices.IndexFunc(f.results, func(r result.Result) bool { return r.Build == f.bad.Build })
	distance := func(i int) int { // any later release of the product is nearer than an earlier one
		switch {
		case f.results[i].Build.IsTofu() != f.bad.IsTofu():
			return 3*len(f.results) - i
		case i < at:
			return len(f.results) + at - i
		}
		return i - at
	}
	best := -1
	for i, r := range f.results {
		if r.Verdict == result.OK && (best < 0 || distance(i) < distance(best)) {
			best, f.good = i, new(t.target(r.Build))
		}
	}
	f.program, err = assertion.Measured(f.program, f.results, comments...)
	return err
}

// publish puts a finding in the result, and saves its scenario and the reply.
func (t *triage) publish(f *finding) error {
	r := &t.result
	r.On = f.bad.Build
	if a := f.attempt; a != nil {
		r.Outcome, r.Repairs, r.Assumed = result.Reproduced, a.repairs(), a.guesses()
		r.Step, r.Shows, r.Message = a.command(f.Step), observe.Mask(f.String()), observe.Mask(f.Message())
		r.Bugs, r.Runs = len(a.trial.Home.Showing(f.Symptom)), len(a.trial.Home.Results)
		if f.Kind == judge.Output || f.Kind == judge.Lack { // a long number may be the very bug
			r.Shows = f.String()
		}
		if t.Proposal != nil && f.Kind == judge.Error { // so that a reader can compare it with the report
			r.Shows += ": " + observe.Mask(f.Diagnostic.Detail)
		}
		if f.IsUnmatched {
			r.Outcome = result.Differs
		}
	}
	if whole, err := named(f.program); err == nil && !t.Anonymize && len(t.secrets) == 0 { // until there is a smaller one
		r.Minimal = string(whole.Format())
	}
	t.sight(f)
	return errors.Join(t.Save(scenario.BugFile, f.program), t.reply())
}

// sight puts in the result what a finding says of other releases.
func (t *triage) sight(f *finding) {
	r := &t.result
	r.Newest, r.Instead, r.Results = nil, "", f.results
	// With one release there is nothing to say yet, unless no other is to be run.
	r.SameOnEveryRelease = f.good == nil && !f.isEvident() && (len(f.results) > 1 || len(t.available) == 1)
	for _, tofu := range []bool{t.isTofu(), !t.isTofu()} {
		newest := t.newest(tofu)
		if got, ran := f.on(newest.Build); ran && newest.IsTofu() == tofu {
			r.Newest = append(r.Newest, result.Sighted{Release: newest.Build, Verdict: got.Verdict, StillRefuses: !got.Decided() && f.side(newest).StillRefuses})
		}
	}
	if side := f.side(*cmp.Or(f.good, new(t.newest(t.isTofu())))); len(side.Errors) > 0 && !side.IsBlocked {
		r.Instead = fmt.Sprintf("%s fails with: %.300s", side.Release, strings.TrimPrefix(observe.Mask(side.Errors[0].String()), "Error: "))
	}
}

// side returns that of a release, or a zero one.
func (f *finding) side(x runner.Target) judge.Side {
	if i := slices.IndexFunc(f.Sides, func(s judge.Side) bool { return s.Release == x.Build }); i >= 0 {
		return f.Sides[i]
	}
	return judge.Side{}
}

// isEvident reports whether the failure is a bug whatever the configuration is.
func (f *finding) isEvident() bool {
	if f.attempt == nil {
		bad, _ := f.on(f.bad.Build)
		return bad.Kind == observe.KindCrash || bad.Kind == observe.KindHang
	}
	return f.IsEvident()
}

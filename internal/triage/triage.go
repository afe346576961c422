// Package triage takes a bug report to a checked answer, by running it and looking.
//
// A candidate is one way to run the report, with what it assumes (candidate.go). The search runs the
// cheapest one next, with the repairs of package repair, and asks its sources for more (search.go).
// Package judge alone says what a run shows. A candidate that shows something is run on a range of
// releases (survey.go, releases.go), and what keeps later ones from the bug is mended (verify.go). What
// the judge accepts is written as a scenario (scenario.go), which is reduced and bisected (answer.go).
// If there is none, questions.go says what to ask. A person's or an agent's scenario takes the place of
// the search, and meets the same judge (proposal.go).
//
// Every run goes through the runner's cache, and the search is deterministic. So a triage that was cut
// short goes on from there when it is run again.
package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/intake/modules"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/triage/known"
)

// Options say how to triage.
type Options struct {
	Jobs int
	// Versions, unless it is zero, holds the only releases to run.
	Versions release.Set
	// Symptoms take the place of what the report shows.
	Symptoms []observe.Symptom
	// Proposal, if set, is judged in place of a search. GivenBy says who wrote it.
	Proposal *script.Program
	GivenBy  result.Author
	// Fresh uses no cached run, and Anonymize takes the user's names out of the minimal scenario and the reply.
	Fresh, Anonymize bool
	// KeepSecrets has the minimal scenario written even if the bug needs a secret in it.
	KeepSecrets bool
	// Downloads bounds what the bisect fetches. It may be nil.
	Downloads *store.Budget
	// Known holds the scenarios of known bugs.
	Known []*script.Program
	// Save is given each scenario when its stage is done, perhaps more than once.
	Save func(name string, p *script.Program) error
	// Reply is given the result so far, marked as unfinished, whenever it has a scenario and gets better.
	Reply func(result.Triage) error
	// Scratch is a folder that keeps the progress of a reduction from one triage to the next.
	Scratch string
}

// A triage is the state of one call of Run.
type triage struct {
	Options
	runner *runner.Runner
	// run and isReady are the runner's, and all that the search needs of it.
	run     func(context.Context, *script.Program, runner.Target, runner.Mode) (result.Result, error)
	isReady func(runner.Target) bool
	judge   *judge.Judge
	modules *modules.Fetcher

	title, issue string
	// readings are the drafts that the report can be read as, for a given scenario to be compared with.
	readings []*draft.Draft
	// anonymousRight is the result's Right without the user's names.
	anonymousRight string
	// available holds the releases to choose from, in order, and near those to look for the bug on.
	available, near []runner.Target
	// attempts holds what has been run, in order, each with its repairs. unrepaired is the very first run.
	attempts   []*attempt
	unrepaired *attempt
	tried      map[attemptKey]bool
	// secrets are those of every scenario that has been run.
	secrets secret.List
	result  result.Triage
}

func newTriage(r *runner.Runner, in intake.Input, o Options) *triage {
	t := &triage{Options: o, runner: r, run: r.Run, isReady: r.IsReady, judge: judge.New(in.Account), modules: modules.New(r.Store), tried: map[attemptKey]bool{}}
	if o.Symptoms != nil {
		t.judge = t.judge.With(o.Symptoms)
	}
	t.result.Outcome, t.result.IsLimited = result.NeedsInformation, !o.Versions.IsZero()
	if d := cmp.Or(in.Blank, in.Draft); d != nil {
		t.title, t.issue = cmp.Or(d.Title, in.Account.Title), d.Issue
		t.result.Reported.Release = cmp.Or(slices.Concat([]release.Release{d.Reported}, in.Account.Releases)...)
	} else {
		t.result.Reported.Release = in.Kept.Scenario.Reported
	}
	if in.Draft != nil {
		t.issue = in.Draft.Issue
	}
	return t
}

// Run triages an input. If ctx ends, it returns what it has so far, marked as unfinished.
func Run(ctx context.Context, r *runner.Runner, in intake.Input, o Options) (result.Triage, error) {
	t := newTriage(r, in, o)
	if err := t.listReleases(ctx); err != nil {
		return t.result, err
	}
	if in.Thread != nil {
		t.result.Known = known.Match(ctx, r, t.Known, t.judge, in.Thread.Body, t.result.Reported.Release, t.available)
	}
	f, err := t.find(ctx, in)
	if f != nil && err == nil {
		err = t.answer(ctx, f)
	}
	if ctx.Err() != nil && err != nil {
		t.result.Unfinished, err = true, nil
		if !t.result.Outcome.HasScenario() {
			if len(t.attempts) > 0 { // the best draft so far is a start for a proposal
				err = t.explain(in)
			}
			t.result.Outcome = result.Unreproduced
		}
	}
	t.result.Wanted = t.judge.Demands()
	return t.shareable(), err
}

// find looks for the bug, and publishes it or else says what to ask.
func (t *triage) find(ctx context.Context, in intake.Input) (f *finding, err error) {
	t.chooseNear()
	switch {
	case t.Proposal != nil:
		for _, r := range readings(in) {
			t.readings = append(t.readings, r.Draft)
		}
		f, err = t.judgeProposal(ctx)
	case in.Kept != nil:
		f, err = t.asGiven(ctx, in.Kept)
	default:
		f, err = t.search(ctx, readings(in))
	}
	switch {
	case err != nil:
		return nil, err
	case f != nil:
		t.result.Known = known.Uncontradicted(t.result.Known, t.Known, f.results)
		return f, t.publish(f)
	case t.result.Outcome.HasScenario():
		t.note("No scenario that was tried gives every release the verdict that it should, so only %s is judged.", t.result.On)
	case in.Kept == nil && t.Proposal == nil:
		err = t.explain(in)
	}
	return nil, err
}

// readings returns the drafts that an input can be read as.
func readings(in intake.Input) (all []issue.Reading) {
	if in.Draft != nil && (in.Thread == nil || in.Attached || in.InFolder) { // otherwise it is the first of the report's
		all = append(all, issue.Reading{Draft: in.Draft})
	}
	if in.Thread != nil && !in.InFolder {
		all = append(all, issue.Readings(in.Blank, in.Thread.Body, in.Thread.Comments)...)
	}
	return all
}

// shareable returns the result without the secrets, and if it is to be anonymous without the user's names.
func (t *triage) shareable() result.Triage {
	r := t.result.Rewritten(t.secrets.Scrub)
	if t.Anonymize {
		r.Repairs, r.Assumed, r.Step, r.Shows, r.Message, r.Instead, r.Right = nil, nil, "", "", "", "", t.anonymousRight
		if !r.Outcome.HasScenario() {
			r.Questions, r.Notes, r.Tried = nil, nil, r.Tried[:min(1, len(r.Tried))]
		}
	}
	return r
}

func (t *triage) reply() error {
	r := t.shareable()
	r.Unfinished = true
	return t.Reply(r)
}

func (t *triage) say(format string, args ...any) { t.runner.Progress.Printf(format, args...) }

func (t *triage) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(t.result.Notes, note) {
		t.result.Notes = append(t.result.Notes, note)
	}
}

// mode returns how a scenario with assertions is run.
func (t *triage) mode() runner.Mode {
	mode := runner.Mode{Cache: runner.UseCache, UntilBug: true, NoExpectation: true, Quiet: true}
	if t.Fresh {
		mode.Cache = runner.RefreshCache
	}
	return mode
}

// Package triage takes a bug report to a checked answer, by running it and looking.
//
// A candidate is one way to run the report (candidate.go). The search makes each run, with the repairs
// of package repair, and asks package evidence whether it shows what the reporter saw; if not, it goes on
// to other readings, releases and the variants of package vary (search.go, releases.go). The contrast
// then looks for that clue on other releases (contrast.go), and the scenario is written so that it tells
// the two sides apart (scenario.go). A report with nothing to match may still show a difference between
// releases (differs.go). Last, the scenario is reduced and bisected (answer.go). If there is none,
// questions.go says what to ask.
//
// Every run goes through the runner's cache, and the search is deterministic. So a triage that was cut
// short goes on from there when it is run again.
package triage

import (
	"cmp"
	"context"
	"slices"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/intake/modules"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/triage/evidence"
	"github.com/tfrepro/tfrepro/internal/triage/known"
)

// The scenarios that a triage writes.
const (
	BugFile     = "bug.txtar"
	MinimalFile = "minimal.txtar"
	// DraftFile is the best attempt, where there is no BugFile.
	DraftFile = "draft.txtar"
)

// Options say how to triage.
type Options struct {
	Jobs int
	// Versions, unless it is zero, holds the only releases to run.
	Versions release.Set
	// Symptoms take the place of what the report shows.
	Symptoms []observe.Symptom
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
	// Scratch is a folder that keeps the progress of a reduction from one triage to the next.
	Scratch string
}

// A triage is the state of one call of Run.
type triage struct {
	Options
	runner   *runner.Runner
	evidence *evidence.Evidence
	modules  *modules.Fetcher
	// available holds the releases to choose from, in order, and near those to look for the bug on.
	available, near []runner.Target
	// attempts holds what has been run, in order, and tried the scenario and the release of each.
	attempts []*attempt
	tried    map[attemptKey]bool
	// secrets are those of every scenario that has been run.
	secrets secret.List
	result  result.Triage
}

// Run triages an input. If ctx ends, it returns what it has so far, marked as unfinished.
func Run(ctx context.Context, r *runner.Runner, in intake.Input, o Options) (result.Triage, error) {
	t := &triage{Options: o, runner: r, modules: modules.New(r.Store), tried: map[attemptKey]bool{}, evidence: evidence.Unreported()}
	readings, err := t.read(in)
	if err != nil {
		return t.result, err
	}
	if err := t.chooseReleases(ctx); err != nil {
		return t.result, err
	}
	t.result.Outcome, t.result.IsLimited = result.NeedsInformation, !o.Versions.IsZero()
	if in.Thread != nil {
		t.result.Known = known.Match(ctx, r, t.Known, t.evidence, t.result.Reported.Release, t.available)
	}
	var bug *finding
	if in.Kept != nil {
		bug, err = t.asGiven(ctx, in.Kept)
	} else {
		bug, err = t.find(ctx, readings)
	}
	if bug != nil && err == nil {
		err = t.answer(ctx, bug)
	} else if err == nil {
		err = t.explain(in)
	}
	if ctx.Err() != nil && err != nil {
		if t.result.Unfinished, err = true, nil; bug == nil {
			t.result.Outcome = result.Unreproduced
		}
	}
	if t.Anonymize { // these quote the user's names
		t.result.Repairs, t.result.Assumed, t.result.Step, t.result.Shows, t.result.Instead = nil, nil, "", "", ""
		if bug == nil {
			t.result.Questions, t.result.Notes, t.result.Tried = nil, nil, t.result.Tried[:min(1, len(t.result.Tried))]
		}
	}
	for _, a := range t.attempts {
		t.secrets = append(t.secrets, secret.Find(a.program).Without(t.secrets)...)
	}
	t.result.Rewrite(t.secrets.Scrub)
	return t.result, err
}

// read finds the evidence in an input, and returns the drafts that it can be read as.
func (t *triage) read(in intake.Input) (readings []*draft.Draft, err error) {
	if in.Draft != nil {
		readings, t.result.Reported.Release = []*draft.Draft{in.Draft}, in.Draft.Reported
	} else if in.Kept != nil {
		t.result.Reported.Release = in.Kept.Scenario.Reported
	}
	if in.Thread != nil {
		account, err := issue.ReadAccount(in.Blank.Title, in.Thread.Body, in.Thread.Comments)
		if err != nil {
			return nil, err
		}
		t.evidence = evidence.Read(account)
		t.result.Reported.Release = cmp.Or(slices.Concat([]release.Release{in.Blank.Reported}, account.Releases)...)
		if !in.Attached { // import's draft is one of the readings
			readings = nil
		}
		readings = append(readings, issue.Readings(in.Blank, in.Thread.Body, in.Thread.Comments)...)
	}
	if t.Symptoms != nil {
		t.evidence = t.evidence.With(t.Symptoms)
	}
	return readings, nil
}

func (t *triage) say(format string, args ...any) { t.runner.Progress.Printf(format, args...) }

// cache returns how a run is to use the cache of results.
func (t *triage) cache() runner.Cache {
	if t.Fresh {
		return runner.RefreshCache
	}
	return runner.UseCache
}

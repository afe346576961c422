package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

// asGiven is find for an input that is a scenario already. Its author has said what the bug is.
func (t *triage) asGiven(ctx context.Context, kept *intake.Result) (*finding, error) {
	p, err := script.Check(kept.Scenario)
	if err != nil {
		return nil, err
	}
	f, targets := &finding{program: p}, inOrder(slices.Concat(t.series(t.near[0]), t.near))
	if f.results, err = t.verdicts(ctx, p, targets...); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(f.results, result.Result.Decided) {
		t.result.Outcome = result.Unreproduced
	}
	for _, f.bad = range slices.Concat(t.near, targets) {
		if r, _ := f.on(f.bad.Build); r.Verdict == result.Bug {
			t.result.Outcome, t.result.Assumed = result.Reproduced, kept.Notes
			t.result.Step, t.result.Shows = r.Text, "fails, and the report's own scenario takes that for the bug"
			return f, t.measure(f)
		}
	}
	t.result.Tried = []string{"the report's own scenario, on " + result.Ranges(f.results, func(result.Result) bool { return true })}
	return nil, nil //nolint:nilnil // no finding is an answer
}

// answer reduces a finding, and finds its edges.
func (t *triage) answer(ctx context.Context, f *finding) error {
	t.secrets = append(t.secrets, secret.Find(f.program).Without(t.secrets)...)
	small, results, err := t.minimal(ctx, f)
	if err != nil {
		return err
	}
	t.noteUnjudged(joined(results, f.results))
	if err := t.saveMinimal(ctx, f, small); err != nil {
		return err
	}
	before := f.results
	for {
		// Reducing may have brought in syntax that old releases lack. Their edge is then the original's.
		probe := cmp.Or(small, f.program)
		if judged(results) < judged(before) {
			probe = f.program
		}
		if err := t.bisect(ctx, probe, f.bad); err != nil || t.result.Answer == nil {
			return err
		}
		agrees, err := t.checkEdges(ctx, f)
		if err != nil {
			return err
		}
		if agrees || probe.Digest == f.program.Digest || t.Anonymize {
			break
		}
		small, results = t.keepWhole(f, small), f.results
	}
	if err := errors.Join(t.measure(f), t.Save(scenario.BugFile, f.program)); err != nil {
		return err
	}
	t.result.SameOnEveryRelease = t.result.SameOnEveryRelease && f.good == nil
	if small == nil {
		return nil
	}
	if judged(results) >= judged(before) {
		results = joined(results, f.results)
	}
	if small, err = assertion.Measured(small, results); err != nil {
		return err
	}
	return t.saveMinimal(ctx, f, small)
}

// minimal returns the scenario to post, or nil, and the verdicts that hold for it.
func (t *triage) minimal(ctx context.Context, f *finding) (*script.Program, []result.Result, error) {
	small, err := t.reduce(ctx, f)
	if err != nil || small == nil || small == f.program {
		return small, f.results, err
	}
	// Shrinking holds the scenario to two releases. On the others it may have become something else.
	var targets []runner.Target
	for _, r := range f.results {
		targets = append(targets, t.target(r.Build))
	}
	results, err := t.verdicts(ctx, small, targets...)
	if err != nil {
		return nil, nil, err
	} else if contradict(results, f.results) {
		return t.keepWhole(f, small), f.results, nil
	}
	if t.Anonymize || t.Proposal != nil || len(blockedIn(f.Finding)) == 0 {
		return small, results, nil
	}
	// It may have lost what kept a later release from the bug.
	a, err := t.newAttempt(candidate{assumed: f.attempt.trial.Assumed, on: f.bad}, small)
	if err != nil {
		return nil, nil, err
	}
	if err := t.look(ctx, a); err != nil {
		return nil, nil, err
	}
	wider, err := t.verify(ctx, a)
	if err != nil || wider == nil || wider.String() != f.String() || contradict(wider.results, f.results) {
		return small, results, err
	}
	t.sight(wider)
	return wider.program, wider.results, nil
}

func judged(results []result.Result) int {
	return len(slices.DeleteFunc(slices.Clone(results), func(r result.Result) bool { return !r.Decided() }))
}

// joined returns one result for each release of two lists, in order: a decided one if there is any.
func joined(these, those []result.Result) []result.Result {
	all := slices.Concat(these, those)
	rank := map[bool]int{false: 1}
	slices.SortStableFunc(all, func(a, b result.Result) int {
		return cmp.Or(release.CompareBuilds(a.Build, b.Build), rank[a.Decided()]-rank[b.Decided()])
	})
	return slices.CompactFunc(all, func(a, b result.Result) bool { return a.Build == b.Build })
}

// noteUnjudged names the releases that the answer says nothing about, and any crash that the search met on one.
func (t *triage) noteUnjudged(results []result.Result) {
	if unjudged := result.Ranges(results, func(r result.Result) bool { return !r.Decided() }); unjudged != "" {
		t.note("These releases could not be judged, so the answer says nothing about them: %s.", unjudged)
	}
	for _, a := range t.attempts {
		isUnjudged := slices.ContainsFunc(results, func(r result.Result) bool { return r.Build == a.on.Build && !r.Decided() })
		if isUnjudged && !a.isVaried() && t.noteOtherCrash(a) {
			return
		}
	}
}

// keepWhole gives up a reduced scenario that behaves unlike the original. An anonymised one has no substitute.
func (t *triage) keepWhole(f *finding, small *script.Program) *script.Program {
	if t.Anonymize {
		t.note("On some releases the minimal scenario gives another verdict than the original.")
		return small
	}
	t.note("The scenario is not reduced, because the reduced one gave another verdict on some release.")
	return f.program
}

// saveMinimal writes a scenario as the one to post, without its secrets.
func (t *triage) saveMinimal(ctx context.Context, f *finding, small *script.Program) error {
	if small == nil {
		return nil
	}
	small, left, err := trial.Redact(ctx, small, trial.Options{Run: t.run, Bad: f.bad, Good: f.good, Jobs: t.Jobs, Secrets: t.secrets, Progress: t.runner.Progress})
	if err != nil {
		return err
	}
	if len(left) > 0 && !t.KeepSecrets {
		t.result.LacksMinimal, t.result.Minimal = true, ""
		t.note("No scenario is given, because %v.", trial.NeedsSecrets{Secrets: left})
		return nil
	}
	if small, err = named(small); err != nil {
		return err
	}
	if t.Anonymize && t.result.Right != "" {
		bad, err := t.run(ctx, small, f.bad, t.mode())
		if err != nil {
			return err
		} else if bad.Verdict == result.Bug {
			t.anonymousRight = takenAsRight(small, bad)
		}
	}
	t.result.Minimal = string(small.Format())
	return errors.Join(t.Save(scenario.MinimalFile, small), t.reply())
}

// contradict reports whether one release is bug in some results and ok in others.
func contradict(these, those []result.Result) bool {
	return slices.ContainsFunc(these, func(a result.Result) bool {
		return slices.ContainsFunc(those, func(b result.Result) bool {
			return a.Build == b.Build && a.Decided() && b.Decided() && a.Verdict != b.Verdict
		})
	})
}

// reduce returns the least scenario that has the bug. That is the finding's own if it cannot be reduced,
// or nil if it then could not be anonymised either.
func (t *triage) reduce(ctx context.Context, f *finding) (*script.Program, error) {
	// Reducing lays the files out anew, which for fmt is to do its work. Only a good release would show that.
	isFormat := func(s script.Step) bool { return s.Terraform != nil && s.Terraform.Subcommand == "fmt" }
	if f.good == nil && !t.Anonymize && slices.ContainsFunc(f.program.Steps, isFormat) {
		return f.program, nil
	}
	name := filepath.Join(t.Scratch, fsx.Hash(f.program.Digest, fmt.Sprint(t.Anonymize))[:16])
	partial, whole := name+".partial", name+".reduced"
	if p, err := script.Load(whole); err == nil && !t.Fresh {
		return named(p)
	}
	start := f.program
	if p, err := script.Load(partial); err == nil && !t.Fresh {
		start = p
	}
	options := trial.Options{
		Run: t.run, Bad: f.bad, Good: f.good, Jobs: t.Jobs, Anonymize: t.Anonymize, Secrets: t.secrets, Progress: t.runner.Progress,
		Gentle: f.good == nil && !f.isEvident(),
		Save:   func(best *testcase.Case) error { return fsx.WriteAtomic(partial, best.Format(), 0o600) },
	}
	if deadline, limited := ctx.Deadline(); limited { // the bisect needs time too
		options.Budget = max(time.Second, time.Until(deadline)/2)
	}
	t.say("reducing")
	out, err := trial.Reduce(ctx, start, options)
	if refusal, refused := errors.AsType[*result.Refusal](err); refused && ctx.Err() == nil {
		if t.note("The scenario could not be reduced: %v.", refusal); t.Anonymize {
			return nil, nil //nolint:nilnil // there is nothing to share
		}
		return f.program, nil
	} else if err != nil {
		return nil, err
	}
	if len(out.Kept) > 0 {
		t.runner.Progress.Warn(fmt.Sprintf("anonymising had to leave %s; read %s before you share it", text.Count(len(out.Kept), "name"), scenario.MinimalFile))
	}
	for _, kept := range out.Kept {
		t.runner.Progress.Note("this had to stay: %q in %s", kept.Text, text.List(kept.Places, "and"))
	}
	if t.result.Unfinished = out.OutOfTime; !out.OutOfTime {
		if err := fsx.WriteAtomic(whole, out.Best.Format(), 0o600); err != nil {
			return nil, err
		}
	}
	p, err := script.Check(out.Best.Scenario)
	if err != nil {
		return nil, err
	}
	return named(p)
}

// named returns a scenario as the one to post. The reply has its notes.
func named(p *script.Program) (*script.Program, error) {
	var kept strings.Builder
	for line := range strings.Lines(p.Script) {
		if !strings.HasPrefix(line, "# note: ") && !strings.HasPrefix(line, "# repair: ") {
			kept.WriteString(line)
		}
	}
	s, err := scenario.Build(scenario.MinimalFile, kept.String(), p.Files)
	if err != nil {
		return nil, err
	}
	return script.Check(s)
}

// bisect finds the edges of a scenario.
func (t *triage) bisect(ctx context.Context, p *script.Program, bad runner.Target) error {
	t.say("bisecting")
	b := &bisect.Bisector{Runner: t.runner, Program: p, Jobs: t.Jobs, Fresh: t.Fresh, Budget: t.Downloads}
	a, err := b.Releases(ctx, bisect.Request{Bad: &bad, Versions: t.Versions})
	if refusal, refused := errors.AsType[*result.Refusal](err); refused && ctx.Err() == nil {
		t.result.Answer = nil
		t.note("The edges are not known: %v.", refusal)
		return nil
	} else if err == nil {
		t.result.Answer = a
	}
	return err
}

// checkEdges runs the original on the releases at the edges, and reports whether it agrees with the bisect.
func (t *triage) checkEdges(ctx context.Context, f *finding) (bool, error) {
	var edges []runner.Target
	r := t.result.Answer.Ranges[t.result.Answer.Main]
	for _, x := range t.available {
		isEdge := func(e *result.Edge) bool { return e != nil && (e.Good == x.Build || e.Bad == x.Build) }
		if isEdge(r.Start) || isEdge(r.End) {
			edges = append(edges, x)
		}
	}
	results, err := t.verdicts(ctx, f.program, edges...)
	if err != nil {
		return false, err
	}
	for _, r := range results {
		if !r.Decided() {
			t.note("The edge at %s is that of the reduced scenario. The original one cannot be judged there.", r.Build)
		}
	}
	f.results = joined(f.results, results)
	return !contradict(results, t.result.Answer.Probes), nil
}

package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/diff"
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
	f := &finding{program: p, targets: inOrder(slices.Concat(t.series(t.near[0]), t.near))}
	if f.results, err = t.verdicts(ctx, p, f.targets...); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(f.results, result.Result.Decided) {
		t.result.Outcome = result.Unreproduced
	}
	for _, f.bad = range slices.Concat(t.near, f.targets) {
		if r := f.results[slices.IndexFunc(f.targets, f.bad.Is)]; r.Verdict == result.Bug {
			t.result.Outcome, t.result.On, t.result.Assumed = result.Reproduced, f.bad.Build, kept.Notes
			t.result.Step, t.result.Shows = r.Text, "fails, and the report's own scenario takes that for the bug"
			f.isEvident = r.Failure().IsEvident()
			return f, f.measure()
		}
	}
	t.result.Tried = []string{"the report's own scenario, on " + result.Ranges(f.results, func(result.Result) bool { return true })}
	return nil, nil //nolint:nilnil // no finding is an answer
}

// answer reduces a finding, and finds its edges.
func (t *triage) answer(ctx context.Context, f *finding) error {
	for _, tofu := range []bool{false, true} {
		if i := slices.IndexFunc(f.targets, t.newest(tofu).Is); i >= 0 && f.targets[i].IsTofu() == tofu {
			t.result.Newest = append(t.result.Newest, result.Sighted{Release: f.targets[i].Build, Verdict: f.results[i].Verdict})
		}
	}
	t.noteUnjudged(f)
	if err := t.Save(BugFile, f.program); err != nil {
		return err
	}
	t.secrets = secret.Find(f.program)
	small, err := t.reduce(ctx, f)
	if err != nil {
		return err
	}
	if small != f.program && small != nil {
		// Shrinking holds the scenario to two releases. On the others it may have become something else.
		results, err := t.verdicts(ctx, small, f.targets...)
		if err != nil {
			return err
		}
		if contradict(results, f.results) {
			small = t.keepWhole(f, small)
		}
	}
	if err := t.saveMinimal(ctx, f, small); err != nil {
		return err
	}
	for {
		if err := t.bisect(ctx, small, f); err != nil || t.result.Answer == nil {
			return err
		}
		agrees, err := t.checkEdges(ctx, f)
		if err != nil {
			return err
		}
		if agrees || small == nil || small.Digest == f.program.Digest || t.Anonymize {
			break
		}
		small = t.keepWhole(f, small)
	}
	isWhole := small == f.program
	if err := errors.Join(f.measure(), t.Save(BugFile, f.program)); err != nil || small == nil {
		return err
	} else if isWhole {
		return t.saveMinimal(ctx, f, f.program)
	}
	if small, err = diff.Measured(small, f.results); err != nil {
		return err
	}
	return t.saveMinimal(ctx, f, small)
}

// noteUnjudged names the releases that the answer says nothing about, and any crash that the search met on one.
func (t *triage) noteUnjudged(f *finding) {
	if unjudged := result.Ranges(f.results, func(r result.Result) bool { return !r.Decided() }); unjudged != "" {
		t.note("These releases could not be judged, so the answer says nothing about them: %s.", unjudged)
	}
	for _, a := range t.attempts {
		if i := slices.IndexFunc(f.targets, a.target.Is); i >= 0 && !f.results[i].Decided() && !a.varied && a.trait == nil && t.noteOtherCrash(a) {
			return
		}
	}
}

// keepWhole gives up a reduced scenario that behaves unlike the original. An anonymised one has no substitute.
func (t *triage) keepWhole(f *finding, small *script.Program) *script.Program {
	if t.Anonymize {
		t.note("On some releases the minimal scenario gives another verdict than the original; %s has the original's.", BugFile)
		return small
	}
	t.note("The scenario is not reduced, because the reduced one gave another verdict on some release.")
	return f.program
}

func (t *triage) note(format string, args ...any) {
	t.result.Notes = append(t.result.Notes, fmt.Sprintf(format, args...))
}

// saveMinimal writes a scenario as the one to post, without its secrets.
func (t *triage) saveMinimal(ctx context.Context, f *finding, small *script.Program) error {
	if small == nil {
		return nil
	}
	small, left, err := trial.Redact(ctx, small, trial.Options{Run: t.runner.Run, Bad: f.bad, Good: f.good, Jobs: t.Jobs, Secrets: t.secrets, Progress: t.runner.Progress})
	if err != nil {
		return err
	}
	if len(left) > 0 && !t.KeepSecrets {
		if note := fmt.Sprintf("No scenario is given, because %v.", trial.NeedsSecrets{Secrets: left}); !slices.Contains(t.result.Notes, note) {
			t.note("%s", note)
			t.runner.Progress.Warn(MinimalFile + " is not written; put in a harmless value that shows the bug too, or give --keep-secrets")
		}
		return nil
	}
	if small, err = named(small); err != nil {
		return err
	}
	t.result.Minimal = string(small.Format())
	return t.Save(MinimalFile, small)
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
	if f.good == nil && !f.isEvident && !t.Anonymize {
		t.note("The scenario is not reduced: with no release that lacks the bug, a smaller one might fail for an ordinary mistake.")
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
		Run: t.runner.Run, Bad: f.bad, Good: f.good, Jobs: t.Jobs, Anonymize: t.Anonymize, Secrets: t.secrets, Progress: t.runner.Progress,
		Save: func(best *testcase.Case) error { return fsx.WriteAtomic(partial, best.Format(), 0o600) },
	}
	if deadline, limited := ctx.Deadline(); limited { // the bisect needs time too
		options.Budget = max(time.Second, time.Until(deadline)/2)
	}
	t.say("reducing")
	if err := os.MkdirAll(t.Scratch, 0o700); err != nil {
		return nil, err
	}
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
		t.note("Anonymising had to leave %s. Read %s before you share it.", text.Count(len(out.Kept), "name"), MinimalFile)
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

func named(p *script.Program) (*script.Program, error) {
	s, err := scenario.Build(MinimalFile, p.Script, p.Files)
	if err != nil {
		return nil, err
	}
	return script.Check(s)
}

// bisect finds the edges of a scenario, or of the finding's own if that is nil.
func (t *triage) bisect(ctx context.Context, p *script.Program, f *finding) error {
	t.say("bisecting")
	b := &bisect.Bisector{Runner: t.runner, Program: cmp.Or(p, f.program), Jobs: t.Jobs, Fresh: t.Fresh, Budget: t.Downloads}
	a, err := b.Releases(ctx, bisect.Request{Bad: &f.bad, Versions: t.Versions})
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
	for i, x := range edges {
		at, isThere := slices.BinarySearchFunc(f.targets, x, func(a, b runner.Target) int { return release.CompareBuilds(a.Build, b.Build) })
		if !isThere {
			f.targets, f.results = slices.Insert(slices.Clone(f.targets), at, x), slices.Insert(f.results, at, results[i])
		}
		if !results[i].Decided() {
			t.note("The edge at %s could not be checked on the original scenario, which gives %s there.", x, results[i].Label())
		}
	}
	return !contradict(results, t.result.Answer.Probes), nil
}

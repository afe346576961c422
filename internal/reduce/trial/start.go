package trial

import (
	"context"
	"slices"
	"sort"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/reduce/shrink"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// learn runs the scenario as it is, sets the oracle up, and returns the failure on the bad release.
// search bounds the look for a good release.
func (o *oracle) learn(ctx, search context.Context, p *script.Program) (result.Result, error) {
	bad, err := o.baseline(ctx, p)
	if err != nil {
		return bad, err
	}
	o.original, o.failed, o.clues = bad.Failure(), p.Steps[p.StepAt(bad.Line)], clues(bad)
	o.drift = driftOf(bad)
	o.limit(p, bad)
	if o.Good == nil {
		o.findGood(search, p)
	}
	return bad, nil
}

// start is learn for shrinking. It returns the scenario with a symptom, and without the lines that a
// failed run never reaches.
func (o *oracle) start(ctx, search context.Context, p *script.Program) (*testcase.Case, error) {
	bad, err := o.learn(ctx, search, p)
	if err != nil {
		return nil, err
	}
	at, d := p.StepAt(bad.Line), testcase.New(p)
	var patch testcase.Patch
	for _, l := range p.Lines[at+1:] {
		patch.Add(d.SetLine(l.Number, ""))
	}
	if !p.HasSymptom() {
		patch.Add(o.adoptSymptom(d, bad))
	}
	if d, err = d.Apply(patch); err != nil {
		return nil, err
	}
	return d, o.chooseGuard(ctx, d)
}

// baseline checks the verdicts that the reduction must keep, and returns the failure on the bad release.
func (o *oracle) baseline(ctx context.Context, p *script.Program) (bad result.Result, err error) {
	good, first := result.Result{Verdict: result.OK}, o.mode
	var both errgroup.Group
	both.SetLimit(max(1, o.Jobs))
	both.Go(func() (err error) {
		if bad, err = o.run(ctx, p, o.Bad, o.thorough(p, o.mode)); err != nil || bad.Verdict != result.OK || o.mode.Faithful {
			return err
		}
		if bad, err = o.run(ctx, p, o.Bad, o.thorough(p, o.faithfully())); bad.Verdict == result.Bug {
			o.mode = o.faithfully()
			o.Progress.Note("the bug did not show with shortcuts, so none are taken")
		}
		return err
	})
	if o.Good != nil {
		both.Go(func() (err error) {
			good, err = o.run(ctx, p, *o.Good, first)
			return err
		})
	}
	const refusal = "%s is %s on %s, not %s, so there is nothing to reduce"
	switch err := both.Wait(); {
	case err != nil:
		return bad, err
	case bad.Verdict != result.Bug:
		return bad, result.Refuse(&bad, refusal, p.Name, bad.Label(), o.Bad, result.Bug)
	case good.Verdict != result.OK:
		return bad, result.Refuse(&good, refusal, p.Name, good.Label(), o.Good, result.OK)
	}
	o.limit(p, good)
	return bad, nil
}

// findGood takes the first of MaybeGood on which the scenario is ok. Without a good release, a
// candidate may slide from the bug to an ordinary mistake that gives the same error.
func (o *oracle) findGood(ctx context.Context, p *script.Program) {
	for _, t := range o.MaybeGood {
		r, err := o.run(ctx, p, t, o.thorough(p, runner.Mode{Cache: runner.UseCache, UntilBug: true, Repeat: o.Repeat, Faithful: o.mode.Faithful}))
		if err != nil {
			return
		}
		if r.Verdict == result.OK {
			o.Good = &t
			o.limit(p, r)
			o.Progress.Note("the scenario is ok on %s, so the result must be too; --good chooses another release", t)
			return
		}
	}
}

// MaybeGood returns the releases in which to look for a good one, best first: the newest, which has
// the most syntax to reduce to; the neighbours of the bad one; the last of each series, nearest
// first; and the newest of the other product. Only a few of them need a download.
func MaybeGood(ctx context.Context, r *runner.Runner, p *script.Program, bad runner.Target) (found []runner.Target) {
	list := func(text string, tofu bool) []runner.Target {
		set, _ := release.ParseSet(map[bool]string{true: "tofu@"}[tofu] + text)
		targets, _ := r.Targets(ctx, set, false) // without a list there are only fewer to try
		return targets
	}
	all, minors := list("all", bad.IsTofu()), list("minors", bad.IsTofu())
	at := sort.Search(len(all), func(i int) bool { return release.Compare(all[i].Release, bad.Release) >= 0 })
	distance := func(t runner.Target) int { i := slices.IndexFunc(all, t.Is); return max(i-at, at-i) }
	slices.SortStableFunc(minors, func(a, b runner.Target) int { return distance(a) - distance(b) })
	downloads := 4
	for _, t := range slices.Concat(list("latest", bad.IsTofu()), all[max(0, at-1):min(len(all), at+2)], minors, list("latest", !bad.IsTofu())) {
		if admitted, _ := r.Admits(ctx, p, t); !admitted || t.Is(bad) || slices.ContainsFunc(found, t.Is) {
			continue
		}
		if r.IsReady(t) {
			found = append(found, t)
		} else if downloads--; downloads >= 0 {
			found = append(found, t)
		}
	}
	return found
}

// limit shortens the time that a candidate's step may take, so that one which hangs costs little.
// Where the bug is a hang, the limit is part of it.
func (o *oracle) limit(p *script.Program, r result.Result) {
	const least, margin = 20 * time.Second, 10
	for _, step := range r.Steps {
		o.mode.Timeout = min(p.Timeout, max(o.mode.Timeout, least, time.Duration(margin*step.Seconds*float64(time.Second))))
	}
}

// adoptSymptom returns the edit that makes the original failure the scenario's symptom.
func (o *oracle) adoptSymptom(d *testcase.Case, bad result.Result) tfconfig.Edit {
	var symptoms []observe.Symptom
	for _, pattern := range bad.Signature {
		if s, err := observe.ParseSymptom(pattern); err == nil {
			symptoms = append(symptoms, s)
		}
	}
	if step, _ := bad.LastStep(); observe.Holds(symptoms, observe.Output{Stdout: step.Stdout, Stderr: step.Stderr}, step.Observation, false) {
		headers := "# symptom: " + strings.Join(bad.Signature, "\n# symptom: ")
		o.Progress.Note("the scenario has no symptom, so the failure on %s is taken as one:\n%s", o.Bad, headers)
		at := d.SetLine(d.Lines[0].Number, "").Start
		return tfconfig.Edit{Start: at, End: at, Text: headers + "\n"}
	}
	marked := o.failed.Line
	marked.Conditions = append([]scenario.Condition{{Name: "symptom"}}, marked.Conditions...)
	o.Progress.Note("the scenario has no symptom, so the failure of line %d on %s is taken as one:\n%s", marked.Number, o.Bad, marked)
	return d.SetLine(marked.Number, marked.String())
}

// chooseGuard decides what must stay because no run could tell that its removal lost the bug. A
// good release tells: it fails a candidate that fails for a trivial reason.
func (o *oracle) chooseGuard(ctx context.Context, d *testcase.Case) error {
	if o.Gentle {
		o.guard = shrink.Guard{Steps: true, Behaviour: true, Subjects: append(o.subjects(), o.clues)}
		return nil
	} else if o.Good != nil || o.original.IsEvident() {
		return nil
	}
	o.guard = shrink.Guard{Steps: true, Subjects: o.subjects()}
	kept := "the steps stay"
	if len(o.guard.Protected(d)) > 0 {
		kept = "the steps stay, and so does what that line names"
	} else if !observe.AnyPositive(d.Symptoms) {
		var err error
		if o.guard.Everything, err = o.failsWhenEmpty(ctx, d); err != nil {
			return err
		} else if o.guard.Everything {
			kept = "it fails with an empty configuration too, so nothing is removed"
		}
	}
	o.Progress.Note("%q could also fail because something was removed, and only a good release tells that from the bug: %s. "+
		"Give --good to go further, and read the result", o.failed.Bare(), kept)
	return nil
}

// subjects returns what the failed check is about.
func (o *oracle) subjects() []string {
	a := o.original.Assertion
	// That there is a change where none is wanted cannot come about by a removal.
	unwantedChange := o.failed.Command == "plan-empty" || (o.failed.Command == "plan-action" && a.Want == "no-op" && !a.Negated && !a.Missing)
	switch {
	case o.original.Kind != observe.KindAssertion, unwantedChange:
		return nil
	case o.failed.IsDocumentCheck():
		return o.failed.Operands[:1]
	}
	return slices.DeleteFunc(slices.Clone(o.failed.Operands), text.SetOf("stdout", "stderr", "plan", "state").Has)
}

func (o *oracle) failsWhenEmpty(ctx context.Context, d *testcase.Case) (bool, error) {
	var patch testcase.Patch
	for _, c := range d.Decls {
		// The script may set variables, which must then be declared.
		if c.Block.Type != "variable" {
			patch.Add(c.Doc.Delete(c.Block.Range()))
		}
	}
	empty, err := d.Apply(patch)
	if err != nil {
		return false, err
	}
	p, err := script.Check(empty.Scenario)
	if err != nil {
		return false, err
	}
	return o.holds(ctx, p)
}

// clues returns the part of a failure's output that may name the declarations behind it.
func clues(r result.Result) string {
	step, _ := r.LastStep()
	if step.Exit != 0 && step.Stderr != "" {
		return step.Stderr
	}
	// A plan that is short names what is wrong. A long one names everything.
	const short = 4 << 10
	if len(step.Stdout) > short {
		var existing []string
		for _, s := range observe.Statements(step.Stdout) {
			if s.Form == observe.Heading && !s.Routine {
				existing = append(existing, s.Text)
			}
		}
		return strings.Join(existing[:min(len(existing), 8)], "\n")
	}
	return step.Stdout
}

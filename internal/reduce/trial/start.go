package trial

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/reduce/shrink"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/symptom"
)

// A Refusal says that a scenario does not have the verdict that a reduction must keep.
type Refusal struct {
	Result result.Result
	Want   result.Verdict
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s is %s on %s, not %s, so there is nothing to reduce",
		r.Result.Scenario, r.Result.Label(), r.Result.Release, r.Want)
}

// start runs the scenario as it is, and returns it with a symptom and without the lines that a
// failed run never reaches.
func (j *judge) start(ctx context.Context, p *script.Program) (*scenario.Scenario, error) {
	bad, err := j.baseline(ctx, p)
	if err != nil {
		return nil, err
	}
	d := draft.New(p.Scenario)
	var patch draft.Patch
	failed := failureOf(p.Scenario, bad)
	for _, l := range p.Lines[failed.index+1:] {
		patch.Add(d.SetLine(l.Number, ""))
	}
	if !p.HasSymptom() {
		patch.Add(j.takeSymptom(d, failed.line, bad))
	}
	if d, err = d.Apply(patch); err != nil {
		return nil, err
	}
	bad.Line = d.Lines[failed.index].Number
	j.original, j.clues = failureOf(d.Scenario, bad), clues(bad)
	j.limit(p, bad)
	return d.Scenario, j.chooseGuard(ctx, d)
}

// baseline returns the failure on the bad release.
func (j *judge) baseline(ctx context.Context, p *script.Program) (bad result.Result, err error) {
	good, first := result.Result{Verdict: result.OK}, j.mode
	var both errgroup.Group
	both.SetLimit(max(1, j.Jobs))
	both.Go(func() (err error) {
		if bad, err = j.run(ctx, p, j.Bad, j.patient(p, j.mode)); err != nil || bad.Verdict != result.OK || j.mode.Faithful {
			return err
		}
		bad, err = j.run(ctx, p, j.Bad, j.patient(p, j.faithfully()))
		if bad.Verdict == result.Bug {
			j.mode = j.faithfully()
			j.Note("the bug did not show with shortcuts, so none are taken")
		}
		return err
	})
	if j.Good != nil {
		both.Go(func() (err error) {
			good, err = j.run(ctx, p, *j.Good, first)
			return err
		})
	}
	switch err := both.Wait(); {
	case err != nil:
		return bad, err
	case bad.Verdict != result.Bug:
		return bad, &Refusal{bad, result.Bug}
	case good.Verdict != result.OK:
		return bad, &Refusal{good, result.OK}
	}
	j.limit(p, good)
	return bad, nil
}

// takeSymptom returns the edit that makes a failure the scenario's symptom.
func (j *judge) takeSymptom(d *draft.Draft, failed scenario.Line, bad result.Result) draft.Edit {
	var symptoms []symptom.Symptom
	// The members of a cycle are what there is to reduce.
	if len(bad.Signature) > 0 && strings.HasPrefix(bad.Signature[0], "Cycle") {
		bad.Signature = []string{"Error: Cycle"}
	}
	for _, text := range bad.Signature {
		if s, err := symptom.Parse(text); err == nil {
			symptoms = append(symptoms, s)
		}
	}
	step, _ := bad.LastStep()
	if symptom.Holds(symptoms, symptom.Evidence{
		Output: symptom.Flatten(step.Stdout, step.Stderr), Crashed: slices.Contains(bad.Signature, symptom.Crash),
	}) {
		headers := "# symptom: " + strings.Join(bad.Signature, "\n# symptom: ") + "\n"
		j.Note(fmt.Sprintf("the scenario has no symptom, so the failure on %s is taken as one:\n%s",
			bad.Release, strings.TrimSpace(headers)))
		at := d.SetLine(d.Lines[0].Number, "").Start
		return draft.Edit{Start: at, End: at, Text: headers}
	}
	failed.Conditions = append([]scenario.Condition{{Name: "symptom"}}, failed.Conditions...)
	j.Note(fmt.Sprintf("the scenario has no symptom, so the failure of line %d on %s is taken as one:\n%s",
		failed.Number, bad.Release, failed))
	return d.SetLine(failed.Number, failed.String())
}

// chooseGuard decides what must stay because no run could tell that its removal lost the bug. A
// good release tells: it fails a candidate that fails for a trivial reason.
func (j *judge) chooseGuard(ctx context.Context, d *draft.Draft) error {
	if j.Good != nil || j.original.isEvident() {
		return nil
	}
	j.guard = shrink.Guard{Steps: true, Subjects: j.original.subjects()}
	kept := "the steps stay"
	if len(j.guard.Protected(d)) > 0 {
		kept = "the steps stay, and so does what that line names"
	} else if !symptom.AnyPositive(d.Symptoms) {
		failsAnyway, err := j.failsWhenEmpty(ctx, d)
		if err != nil {
			return err
		}
		j.guard.Everything = failsAnyway
		if failsAnyway {
			kept = "it fails with an empty configuration too, so nothing is removed"
		}
	}
	j.Note(fmt.Sprintf("%q could also fail because something was removed, and only a good release tells that from the bug: %s. "+
		"Give --good to go further, and read the result", j.original.line.String(), kept))
	return nil
}

func (j *judge) failsWhenEmpty(ctx context.Context, d *draft.Draft) (bool, error) {
	var patch draft.Patch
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
	return j.holds(ctx, p)
}

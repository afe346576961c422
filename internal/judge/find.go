package judge

import (
	"path"
	"slices"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
)

// Find returns what the first run on a trial's Home shows of the report, the likeliest first. Each needs
// as much as the trial's assumptions call for.
func (j *Judge) Find(t *Trial) (found []Symptom) {
	run := t.Home.Results[0]
	if run.Verdict != result.OK || len(run.Steps) == 0 {
		return nil
	}
	last := run.Steps[len(run.Steps)-1]
	for _, s := range j.shown(t, run.Steps) {
		switch {
		case s.IsFailure() && t.Assumed.Has(Steps, Edit) && s.Step.Line != last.Line: // a step that was added may fail rightly
			continue
		case !s.IsFailure() && t.Assumed.Has(Edit): // an edit makes a plan say anything
			continue
		case t.couldCause(s):
			s.Needs = max(s.Needs, AGoodRelease)
		}
		found = append(found, s)
	}
	return found
}

// couldCause reports whether what was assumed for a trial, or left out of its report, could give a symptom by itself.
func (t *Trial) couldCause(s Symptom) bool {
	switch {
	case s.IsEvident(), s.Kind == Given:
		return false
	case t.Assumed.Has(Invention, Omission, Edit):
		return true
	case s.Kind == Error:
		g, _ := guess.Behind(t.Program.Scenario, observe.Observation{Exit: 1, Diagnostics: []observe.Diagnostic{s.Diagnostic}})
		return (s.Diagnostic.Is(observe.Incomplete) && !t.Assumed.Has(Supply)) || path.Base(g.File) == guess.VariablesFile
	case s.Kind == Success: // a repair may have removed the very error that should have come
		return t.Assumed.Has(Repair, Steps) || t.Home.Release.Series() != t.Reported.Series()
	}
	return s.Kind != Output && t.Assumed.Has(Steps)
}

// shown returns the symptoms in the steps of one run.
func (j *Judge) shown(t *Trial, steps []observe.Step) (found []Symptom) {
	// An earlier step may fail rightly, as an apply does whose error must not keep a destroy from working.
	// But after init every step fails as that did.
	inits := slices.DeleteFunc(slices.Clone(steps), func(s observe.Step) bool { return s.Subcommand != "init" })
	for _, step := range slices.Backward(slices.Concat(steps, inits)) {
		if found = j.failures(step); len(found) > 0 {
			break
		}
	}
	if j.given != nil {
		return found
	}
	if status := j.wrongStatus(steps, found); status != nil {
		// If it is the status that is wrong, an error beside it may well be right.
		for i := range found {
			found[i].Needs = max(found[i].Needs, ALaterGoodRelease)
		}
		return append(status, found...)
	}
	if j.PastesFailure() || (len(found) > 0 && !j.isAside) {
		return found
	}
	for _, step := range steps {
		found = append(found, j.warnings(step)...)
	}
	found = append(found, j.outputs(t, steps)...)
	slices.SortStableFunc(found, func(a, b Symptom) int { return int(a.Needs - b.Needs) })
	return found
}

func (j *Judge) failures(step observe.Step) (found []Symptom) {
	given := Symptom{Kind: Given, Step: step, given: j.given}
	switch {
	case j.given != nil && given.In(step):
		if i := slices.IndexFunc(step.Errors(), func(d observe.Diagnostic) bool { return given.In(observe.Step{Stderr: d.String()}) }); i >= 0 {
			given.Diagnostic = step.Errors()[i]
		}
		return []Symptom{given}
	case j.given != nil:
	case step.Crashed && j.showsCrash(step):
		found = []Symptom{{Kind: Crash, Step: step}}
	case step.Hung && english.Hang.Affirmed(j.said):
		found = []Symptom{{Kind: Hang, Step: step}}
	case !step.Crashed && !step.Hung:
		found = j.errors(step)
	}
	for i := range found {
		if j.isAside {
			found[i].Needs = AGoodRelease
		}
	}
	return found
}

// wrongStatus finds the exit status that the report gives in the last step. An error that ends in 0 is wrong
// in any case. A status alone is wrong only if another release has another.
func (j *Judge) wrongStatus(steps []observe.Step, errors []Symptom) []Symptom {
	status, isGiven := j.status()
	last := steps[len(steps)-1]
	hasError := slices.ContainsFunc(errors, func(s Symptom) bool { return s.Kind == Error && s.Step.Line == last.Line })
	switch {
	case !isGiven, last.Exit != status, last.Crashed, slices.ContainsFunc(steps[:len(steps)-1], observe.Step.Failed):
		return nil
	case hasError && status == 0:
		return []Symptom{{Kind: Status, Step: last}}
	case j.PastesFailure() != hasError, len(last.Errors()) > 0 != hasError:
		return nil
	case status == 2 && j.happened.has("no changes") && !last.SaysNoChanges(): // with changes, 2 is right
		return nil
	case status == 0 && !j.wantsError():
		return nil
	}
	return []Symptom{{Kind: Status, Step: last, Needs: AGoodRelease}}
}

// Obstacle returns the first step of a run that fails with errors which the report does not show, and those errors.
func (j *Judge) Obstacle(run result.Result) (observe.Step, []observe.Diagnostic) {
	for _, step := range run.Steps {
		errs := slices.DeleteFunc(step.Errors(), func(d observe.Diagnostic) bool { return d.Is(observe.Preamble) || j.shows(d) })
		if len(errs) > 0 && step.Failed() {
			return step, errs
		}
		if step.Failed() && step.Subcommand == "init" { // what follows only says to run it
			break
		}
	}
	return observe.Step{}, nil
}

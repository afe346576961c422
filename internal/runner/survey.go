package runner

import (
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
)

// surveyed is judge for a survey. A step that fails is an observation like any other, unless it kept
// the release under test from being tried.
func surveyed(p *script.Program, o script.Outcome) result.Result {
	if o.Skipped != "" {
		return result.Result{Verdict: result.Skip, Message: o.Skipped, Steps: o.Steps}
	}
	unusable := func(line script.Step, steps []result.Step, message string) result.Result {
		return result.Result{Verdict: result.Error, Cause: result.Setup, Line: line.Number, Text: line.Text, Message: message, Steps: steps}
	}
	if o.Failure != nil {
		return unusable(o.Step, o.Steps, o.Failure.Message)
	}
	steps := slices.DeleteFunc(slices.Clone(o.Steps), func(s result.Step) bool { return s.Implied })
	for i, step := range steps {
		switch line := p.Steps[p.StepAt(step.Line)]; {
		case line.Prefix != "":
		case step.NotFetched:
			return unusable(line, steps[:i+1], "init could not get a provider or a module")
		case step.Failed() && !line.On.IsZero():
			return unusable(line, steps[:i+1], "the step failed on "+line.On.String()+", so the later ones have nothing to start from")
		}
	}
	return result.Result{Verdict: result.OK, Steps: steps, Runs: 1}
}

// claimsHang reports whether a result would be evidence that a step hangs.
func claimsHang(res result.Result) bool {
	isSurvey := res.Verdict == result.OK && slices.ContainsFunc(res.Steps, func(s result.Step) bool { return s.Hung })
	return isSurvey || (res.Verdict == result.Bug && res.Kind == observe.KindHang)
}

package runner

import (
	"fmt"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
)

// judge turns the end of a script into a verdict. It takes the machine to be sound: cell.fault has
// the last word.
func judge(p *script.Program, o script.Outcome) result.Result {
	if o.Skipped != "" {
		return result.Result{Verdict: result.Skip, Message: o.Skipped, Steps: o.Steps}
	}
	if o.Failure == nil {
		return result.Result{Verdict: result.OK, Steps: o.Steps, Runs: 1}
	}
	kind := o.Failure.Kind
	res := result.Result{
		Verdict: result.Error, Steps: o.Steps, Line: o.Step.Number, Text: o.Step.Text, Kind: kind,
		Message: o.Failure.Message, Assertion: o.Failure.Assertion,
	}
	if o.Observed.Exit != 0 {
		res.Signature = o.Observed.Symptoms()
	}
	// A symptom that only says what is absent holds for every accident, so it is not enough where
	// the line could not be judged.
	accident := kind == observe.KindKilled || kind == observe.KindUnjudged
	couldBeJudged := !accident && !o.Observed.NotFetched && kind != observe.KindFile
	checksRawText := o.Step.Role() == script.ChecksOutput && o.Step.Command != "diag" && o.Step.Command != "status"
	shown := observe.Holds(p.Symptoms, o.Last, o.Observed, checksRawText) && (observe.AnyPositive(p.Symptoms) || couldBeJudged)
	switch {
	case kind == observe.KindSetup:
		res.Cause = result.Setup
	case o.OnlyOthers:
		res.Cause = result.Setup
		res.Message += "; the release under test had not run yet"
	case shown:
		res.Verdict = result.Bug
	case kind == observe.KindHang:
		res.Cause = result.Timeout
	case o.Observed.NotFetched:
		res.Cause = result.Setup
		res.Message += "; init could not get a provider or a module (the providers header adds providers to the mirror)"
	case accident:
		res.Cause = result.OtherFailure
	case o.Step.Marked():
		res.Verdict = result.Bug
	case kind == observe.KindFile:
		res.Cause = result.Setup
	case !p.HasSymptom():
		res.Verdict = result.Bug
	case observe.Holds(p.Symptoms, o.Last, o.Observed, true):
		res.Cause = result.OtherFailure
		res.Message += "\nThe symptom is only in configuration that Terraform quotes, so this is not the bug."
	default:
		res.Cause = result.OtherFailure
		res.Message += "\nThis is not the declared symptom."
	}
	if !shown && !o.Step.Marked() && (res.Verdict == result.Bug || res.Cause == result.OtherFailure) {
		if g, ok := guess.Behind(p.Scenario, o.Observed); ok {
			res.Verdict, res.Cause = result.Error, result.OtherFailure
			res.Message += "\n" + advice(g) + ", or declare the symptom if this is the bug."
		}
	}
	if res.Verdict == result.Bug {
		res.Runs, res.Bugs = 1, 1
	}
	return res
}

// advice says what a guess may have caused, and what to do about it.
func advice(g guess.Guess) string {
	switch g.Kind {
	case guess.NoCloud:
		return fmt.Sprintf("A program that the configuration runs may need the real thing behind the stand-in %v. Take that program out", g)
	case guess.Files:
		return fmt.Sprintf("This may come from import's guess at %v. Import again with --include for the file", g)
	default:
		return fmt.Sprintf("This may come from what import guessed for %v. Change that line", g)
	}
}

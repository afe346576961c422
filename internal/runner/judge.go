package runner

import (
	"fmt"
	"slices"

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
	checksRawText := o.Step.Role() == script.ChecksOutput && o.Step.Command != "diag" && o.Step.Command != "status"
	facts := map[Fact]bool{
		SetupFailed: kind == observe.KindSetup, TimedOut: kind == observe.KindHang, FileFailed: kind == observe.KindFile,
		Accident:  kind == observe.KindKilled || kind == observe.KindUnjudged,
		Unfetched: o.Observed.NotFetched, Unapproved: kind == observe.KindExit && o.Observed.NotApproved,
		OnlyOthers: o.OnlyOthers, Marked: o.Step.Marked(), HasSymptom: p.HasSymptom(), Positive: observe.AnyPositive(p.Symptoms),
		SymptomHolds: observe.Holds(p.Symptoms, o.Last, o.Observed, checksRawText),
	}
	// The other two facts take work to find, and matter only where the symptom has not shown the bug.
	var behind guess.Guess
	if Decide(facts).Verdict != result.Bug || !p.HasSymptom() {
		behind, facts[Guessed] = guess.BehindStep(p.Scenario, o.Step.Number, o.Observed)
		facts[OnlyQuoted] = observe.Holds(p.Symptoms, o.Last, o.Observed, true)
	}
	rule := Decide(facts)
	res.Verdict, res.Cause, res.Message = rule.Verdict, rule.Cause, res.Message+rule.Note
	if facts[Guessed] && !facts[Marked] && res.Cause == result.OtherFailure {
		res.Message += "\n" + advice(behind) + ", or declare the symptom if this is the bug."
	}
	isOffPlan := func(d observe.Diagnostic) bool { return d.Is(observe.OffPlan) }
	if len(p.Standins.Providers) > 0 && !facts[SymptomHolds] && slices.ContainsFunc(o.Observed.Errors(), isOffPlan) {
		res.Message += "\nIf the real provider is built on the older SDK, Terraform lets this pass. Then give the stand-in legacy_type_system = true."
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
	case guess.Surroundings:
		return fmt.Sprintf("Something that import left out, such as state, a saved plan or a tool, may be needed by %v. "+
			"Import again with it, or with the steps that make it", g)
	default:
		return fmt.Sprintf("This may come from what import guessed for %v. Change that line", g)
	}
}

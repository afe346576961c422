package judge

import (
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
)

// An Assumption is something that a scenario adds to its report.
type Assumption struct {
	Kind AssumptionKind
	// Note says it for people, and Cost how unlikely it is.
	Note string
	Cost int
}

// An AssumptionKind says how an assumption may mislead.
type AssumptionKind int

// The kinds of assumption.
const (
	// Reading is one way to read the text, and Circumstance another release or more runs. Neither misleads.
	Reading AssumptionKind = iota
	Circumstance
	// Repair mends the text or makes up a value. Invention makes up behaviour, such as a module's content.
	Repair
	Invention
	// Supply declares what the reported error misses. If the error stays, the report has not just left that out.
	Supply
	// Omission is a step of the report that is not run.
	Omission
	// Steps are other than the report's, and Edit changes the configuration between them.
	Steps
	Edit
	// Trait is something that the real provider may do.
	Trait
	// Unmatched takes what the reported release does for the bug, since the report has nothing to match.
	Unmatched
)

// Assumptions are all that one scenario adds.
type Assumptions []Assumption

// Has reports whether any is of one of some kinds.
func (as Assumptions) Has(kinds ...AssumptionKind) bool {
	return slices.ContainsFunc(as, func(a Assumption) bool { return slices.Contains(kinds, a.Kind) })
}

// Cost returns the sum of their costs.
func (as Assumptions) Cost() (sum int) {
	for _, a := range as {
		sum += a.Cost
	}
	return sum
}

// Notes returns those of the assumptions of some kinds.
func (as Assumptions) Notes(kinds ...AssumptionKind) (notes []string) {
	for _, a := range as {
		if slices.Contains(kinds, a.Kind) && a.Note != "" && !slices.Contains(notes, a.Note) {
			notes = append(notes, a.Note)
		}
	}
	return notes
}

// Runs are those of a scenario's steps on one release, with no assertion. There is at least one.
type Runs struct {
	Release release.Build
	Results []result.Result
}

// at returns what a line did in the first run, if that could be observed.
func (r Runs) at(line int) (observe.Step, bool) {
	step, ran := r.Results[0].StepAt(line)
	return step, ran && r.Results[0].Verdict == result.OK
}

// Showing returns the step of each run that shows a symptom.
func (r Runs) Showing(s Symptom) (steps []observe.Step) {
	for _, one := range r.Results {
		if step, ran := one.StepAt(s.Step.Line); ran && one.Verdict == result.OK && s.In(step) {
			steps = append(steps, step)
		}
	}
	return steps
}

// A Trial is a scenario with all that has been seen of it.
type Trial struct {
	Program *script.Program
	Assumed Assumptions
	// Reported is the release that the report names, or zero.
	Reported release.Release
	// Home is the release on which the bug is looked for, and Others the rest, in order.
	Home   Runs
	Others []Runs
	// Comparer has learnt what varies by itself on Home.
	Comparer observe.Comparer
	// Refusals holds errors of later releases which are known to be about the very thing that has the bug:
	// with that thing taken out, Home no longer shows it.
	Refusals []observe.Diagnostic
}

func (t *Trial) isLater(r Runs) bool {
	return r.Release.IsTofu() == t.Home.Release.IsTofu() && release.CompareBuilds(r.Release, t.Home.Release) > 0
}

// differences returns how Home behaves unlike another release.
func (t *Trial) differences(other Runs) []observe.Difference {
	run := func(r Runs) observe.Run { return observe.Run{Release: r.Release.Release, Steps: r.Results[0].Steps} }
	return slices.DeleteFunc(observe.Distinct(t.Comparer.Compare(run(other), run(t.Home))), t.Comparer.Noise.IsFlaky)
}

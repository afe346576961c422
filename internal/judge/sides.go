package judge

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
)

// A Side is what one release is to a symptom: bug, ok, or skip if it cannot be judged.
type Side struct {
	Runs
	Verdict result.Verdict
	// Step is the first that fails in a way of its own, and Errors are those that Home does not give there.
	Step   observe.Step
	Errors []observe.Diagnostic
	// IsBlocked says that a later release was kept from the bug by that step. Mending the step may let it be judged.
	IsBlocked bool
	// StillRefuses says that it refuses the same line as Home does, in other words.
	StillRefuses bool
}

// sides puts each release of a trial on its side, Home among them. The later releases go first, because their
// errors tell which errors are a fix.
func (j *Judge) sides(t *Trial, s Symptom) []Side {
	sides := make([]Side, len(t.Others))
	var fixes []observe.Diagnostic
	for _, later := range []bool{true, false} {
		for i, other := range t.Others {
			if t.isLater(other) == later {
				if sides[i] = j.side(t, s, other, fixes); later && sides[i].Verdict == result.OK {
					fixes = append(fixes, sides[i].Errors...)
				}
			}
		}
	}
	return append(sides, Side{Runs: t.Home, Verdict: result.Bug})
}

func (j *Judge) side(t *Trial, s Symptom, other Runs, fixes []observe.Diagnostic) Side {
	side := Side{Runs: other, Verdict: result.Skip}
	shows := len(other.Showing(s)) > 0
	if shows && s.IsFailure() {
		side.Verdict = result.Bug
		return side
	}
	step, ran := other.at(s.Step.Line)
	side.Step, side.Errors = t.firstOwnFailure(other, s.Step.Line)
	switch {
	case step.Crashed, step.Hung, side.Step.Crashed, side.Step.Hung:
	case ReadsNoTests(other.Release.Release, step):
	case side.Step.Line != 0 && ran && j.isFix(t, s, &side, fixes):
		side.Verdict = result.OK
	case side.Step.Line != 0:
		side.IsBlocked = t.isLater(other) && !side.StillRefuses
	case ran:
		side.Verdict = t.verdictByBehaviour(s, other, shows)
	}
	return side
}

// ReadsNoTests reports whether a step is the experimental test command of an old release, which passes whatever the test files say.
func ReadsNoTests(r release.Release, step observe.Step) bool {
	return step.Subcommand == "test" && r.Before("1.6.0")
}

// firstOwnFailure returns the first step up to a line that fails on another release in a way that it does not on
// Home. One that fails with no error that can be read, as for an unknown option, comes with none.
func (t *Trial) firstOwnFailure(other Runs, line int) (observe.Step, []observe.Diagnostic) {
	for _, step := range other.Results[0].Steps {
		if step.Line > line || (step.Line < line && onlyLooks(t.Program.Steps[t.Program.StepAt(step.Line)])) {
			continue
		}
		home, _ := t.Home.Results[0].StepAt(step.Line)
		own := slices.DeleteFunc(step.Errors(), func(d observe.Diagnostic) bool {
			return d.Is(observe.Preamble) || slices.ContainsFunc(home.Errors(), func(old observe.Diagnostic) bool { return sameError(d, old) })
		})
		failsSilently := step.Failed() && len(step.Errors()) == 0 && (!home.Failed() || home.Crashed || home.Hung || len(home.Errors()) > 0)
		if len(own) > 0 || failsSilently {
			return step, own
		}
	}
	return observe.Step{}, nil
}

func sameError(a, b observe.Diagnostic) bool {
	return observe.Mask(a.Summary+a.Detail) == observe.Mask(b.Summary+b.Detail) || (a.Place() == b.Place() && a.File != "" && a.Summary == b.Summary && a.Detail == "")
}

// isFix reports whether the errors that a release gives in place of the bug are the right behaviour.
func (j *Judge) isFix(t *Trial, s Symptom, side *Side, fixes []observe.Diagnostic) bool {
	for _, d := range side.Errors {
		_, isMadeUp := guess.Behind(t.Program.Scenario, observe.Observation{Exit: 1, Diagnostics: []observe.Diagnostic{d}})
		isSameLine := s.IsFailure() && d.File != "" && d.Place() == s.Diagnostic.Place()
		// An error with no place in a file is about the command itself, or about what was typed into it.
		isAboutTheBug := isSameLine || s.Kind == Success || d.File == "" || strings.HasPrefix(d.File, "<") ||
			slices.ContainsFunc(t.Refusals, func(known observe.Diagnostic) bool { return known.Place() == d.Place() })
		isOtherLanguage := d.Is(observe.OtherLanguage|observe.NotInstalled) && !d.Is(observe.BreaksSchema)
		switch {
		case j.expects(d):
		case d.Is(observe.AdmitsBug), isMadeUp && !s.IsFailure():
			return false
		case len(j.expected.errors) > 0 && (len(t.Program.Standins.Providers) > 0 || j.anyGivesExpected(t)):
			return false
		case !t.isLater(side.Runs):
			// An old release may simply lack the syntax.
			if !slices.ContainsFunc(fixes, func(fix observe.Diagnostic) bool { return slices.Equal(fix.Symptoms(), d.Symptoms()) }) {
				return false
			}
		case !isAboutTheBug, isOtherLanguage && (s.Kind != Success || !d.Is(observe.Unsupported)):
			return false
		case s.IsFailure() && !s.IsEvident() && !j.mayWantOtherError(s, d):
			side.StillRefuses = true
			return false
		}
	}
	return len(side.Errors) > 0
}

// mayWantOtherError reports whether an error in place of an ordinary one may be what the reporter wants: the
// complaint is the words, or the new error blames something else and the reporter has not asked for success.
func (j *Judge) mayWantOtherError(s Symptom, instead observe.Diagnostic) bool {
	blamesAnother := slices.ContainsFunc(quotedNameRE().FindAllString(instead.Detail, -1), func(name string) bool {
		return instead.Summary == s.Diagnostic.Summary && !strings.Contains(s.Diagnostic.Detail, name)
	})
	return j.isAboutWording() || len(j.quotes(j.title, s.key)) > 0 || (blamesAnother && !english.Success.In(j.wanted) && !english.Failure.Denied(j.wanted))
}

// anyGivesExpected reports whether some release gives an error that the report pastes as the right one.
func (j *Judge) anyGivesExpected(t *Trial) bool {
	return slices.ContainsFunc(t.Others, func(r Runs) bool {
		return slices.ContainsFunc(r.Results[0].Steps, func(step observe.Step) bool { return slices.ContainsFunc(step.Errors(), j.expects) })
	})
}

// verdictByBehaviour judges a release that gets as far as Home does. Text may be there or missing only because
// of how a release words it, so where text is the symptom, what the release does must bear it out.
func (t *Trial) verdictByBehaviour(s Symptom, other Runs, shows bool) result.Verdict {
	var atStep []observe.Difference
	if !s.IsFailure() && s.Kind != Warning && s.Kind != Given {
		atStep = slices.DeleteFunc(t.differences(other), func(d observe.Difference) bool { return d.Line != s.Step.Line || d.Aspect == observe.Warns })
	}
	if s.Kind == Difference {
		shows = !slices.ContainsFunc(atStep, func(d observe.Difference) bool { return d.Key() == s.difference.Key() })
	}
	// A line that right runs print too shows the bug only where the release does what Home does.
	mayBeRight := s.Kind == Success || s.Kind == Lack || s.Needs == ALaterGoodRelease
	doesOtherwise := slices.ContainsFunc(atStep, func(d observe.Difference) bool { return d.Aspect == observe.Stores || d.Aspect == observe.Plans })
	printsAlike := other.Release.Before(string(observe.OutputChanges)) == t.Home.Release.Before(string(observe.OutputChanges))
	switch {
	case shows && ((mayBeRight && doesOtherwise) || (s.Kind == Lack && !printsAlike)):
		return result.Skip
	case shows:
		return result.Bug
	case s.Kind == Output && len(atStep) == 0:
		return result.Skip
	}
	return result.OK
}

// onlyLooks reports whether a step leaves nothing behind for a later one.
func onlyLooks(s script.Step) bool {
	tf := s.Terraform
	return tf != nil && !tf.Has("out") && !tf.Has("generate-config-out") &&
		slices.Contains([]string{"plan", "validate", "show", "output", "console", "graph"}, tf.Subcommand)
}

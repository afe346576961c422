package judge

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Predict returns the check for a draft that is not run. With no other release to go by, only a symptom that
// needs Nothing will do. If the report has none, the check is a placeholder.
func (j *Judge) Predict(d *draft.Draft) draft.Check {
	c := j.predict(d)
	for cue, class := range map[english.Cue]observe.Class{
		english.AnArgument: observe.Unsupported, english.AName: observe.UnknownName, english.AValue: observe.NoValue,
		english.ADeclaration: observe.UndeclaredVariable | observe.UndeclaredLocal | observe.UndeclaredBlock, english.AFile: observe.NoFile | observe.NoConfiguration,
	} {
		if cue.In(j.wanted) {
			c.Described |= class
		}
	}
	if c.Pasted = j.pasted; c.Demand == assertion.MayFail {
		d.Notef("guessed that some other error from the last step is correct behaviour")
	}
	return c
}

func (j *Judge) predict(d *draft.Draft) (c draft.Check) {
	// Where all that is asked is "no crash", the fix may well be an error message.
	if j.wantsError() || (english.Crash.Denied(j.wanted) && !english.Failure.In(j.wanted)) {
		c.Demand = assertion.MayFail
	}
	unknown := func(missing string) draft.Check {
		d.Notef("missing: %s", missing)
		return draft.Check{Check: assertion.Check{Symptoms: []string{draft.UnknownSymptom}}}
	}
	status, hasStatus := j.status()
	exitsWell := hasStatus && status == 0 && j.wantsError()
	wrong := slices.DeleteFunc(j.pastedStatements(), func(s observe.Statement) bool {
		isSuccess := s.Form == observe.Summary && s.Routine && !s.IsChange()
		isWrong := j.contradicts(s, "") || (isSuccess && j.wantsError())
		return unstableRE().MatchString(s.Text) || !isWrong
	})
	errs := j.happened.errors
	admitting := slices.IndexFunc(errs, func(e observe.Diagnostic) bool { return e.Is(observe.AdmitsBug) })
	mayBeRight := english.Hidden.In(j.complaint()) || (j.wantsError() && len(j.expected.errors) == 0 && !english.Wording.In(j.complaint()))
	switch {
	case len(j.happened.crashes) > 0:
		c.Symptoms = observe.Observation{Crashed: true, Panic: elisionRE().ReplaceAllString(j.happened.crashes[0].message, "_")}.Symptoms()
	case exitsWell && admitting < 0 && len(wrong) == 0:
		steps := slices.DeleteFunc(slices.Clone(d.Steps), func(s shell.Command) bool { return !draft.IsRun(s) || printsOnly(s) })
		if len(steps) == 2 && steps[0].Subcommand() == "plan" && steps[1].Subcommand() == "apply" && !english.Plan.In(j.complaint()) {
			steps = steps[1:] // an apply fails wherever its plan should have
		}
		if len(steps) != 1 { // on another step, every release that is well would have the bug
			return unknown("which step should fail and does not; put [symptom] ! before it, and delete the symptom header")
		}
		d.Notef("guessed that the bug is the exit status: terraform %s must fail", steps[0].Subcommand())
		c.Demand, c.Prints = assertion.MustFail, func(s shell.Command) bool { return s.Subcommand() == steps[0].Subcommand() }
	case len(wrong) > 0 && !j.PastesFailure():
		d.Notef("the report shows no error; guessed the symptom from how the actual behaviour differs from the expected one")
		c.Lines = []scenario.Line{assertion.Marked(assertion.Line(false, "stdout", observe.PrintedPattern(wrong[0].Text)))}
		c.Prints = func(s shell.Command) bool { return canPrint(s, wrong[0]) }
	case len(errs) > 0 && admitting < 0 && mayBeRight:
		return unknown("what is wrong in an error that may itself be correct; put ? before its step, " +
			"assert what it should print, and write the wrong part as the symptom")
	case len(errs) > 0:
		if c.Check = absent(errs[max(0, admitting)], c.Demand); admitting > 0 || len(j.expected.errors) > 0 {
			c.Demand = assertion.MayFail
		}
	case len(j.happened.warnings) > 0 && english.Warning.Denied(j.wanted):
		c.Check = absent(j.happened.warnings[0], assertion.Succeeds)
	case english.NoChanges.In(j.wanted) && english.Changes.In(j.said) && len(d.Steps) > 0 && d.Steps[len(d.Steps)-1].Subcommand() == "plan":
		c.Lines = []scenario.Line{assertion.Marked(assertion.Line(false, "stdout", `Plan: \d+ to|Changes to Outputs`))}
	case observe.ProviderCrashed(j.Happened()):
		return unknown("a failure of Terraform itself: the crash is a provider's, so a stand-in will not show it")
	case english.Crash.Affirmed(j.said):
		d.Notef("the report speaks of a crash and does not show it; any crash counts as the bug")
		c.Symptoms = []string{observe.Crash}
	case english.Hang.Affirmed(j.said):
		d.Notef("the report speaks of a hang; a step that takes longer than the timeout counts as the bug")
		c.Symptoms, c.Demand = []string{observe.Hang}, assertion.Succeeds
	default:
		return unknown("an error, a crash or a wrong result to recognise the bug by; write the symptom and assert the correct behaviour, or use --symptom")
	}
	return c
}

// absent returns the check that a pasted diagnostic is not given.
func absent(d observe.Diagnostic, demand assertion.Demand) assertion.Check {
	// An error quoted in a sentence may have its detail on the same line.
	summary, detail, _ := strings.Cut(d.Summary, ". ")
	d.Summary, d.Detail = elisionRE().ReplaceAllString(summary, "_"), elisionRE().ReplaceAllString(cmp.Or(d.Detail, detail), "_")
	severity := map[bool]string{false: "-error", true: "-warning"}[d.Warning]
	return assertion.Check{Symptoms: d.Symptoms(), Demand: demand, Lines: []scenario.Line{assertion.Line(false, "diag", severity, strings.Join(d.Symptoms(), ".*"))}}
}

// printsOnly reports whether a step is one with which reporters go on to look at the state, or to clean up.
func printsOnly(s shell.Command) bool {
	return slices.Contains([]string{"show", "output", "state", "destroy"}, s.Subcommand())
}

var printerRE = text.Regexp(`^(?:(Apply|Destroy|Import) |(Success! The)|(Success|Failure)!)`)

// canPrint reports whether a step can print a statement. An assertion after any other could never fail.
func canPrint(step shell.Command, s observe.Statement) bool {
	switch m := printerRE().FindStringSubmatch(s.Text); {
	case slices.Contains(step.Args, "-json"):
		return false
	case m == nil:
		return slices.Contains([]string{"plan", "apply", "refresh", "output", "console", "test"}, step.Subcommand()) || slices.Contains(step.Args, "show")
	case m[2] != "":
		return step.Subcommand() == "validate"
	default:
		return step.Subcommand() == cmp.Or(strings.ToLower(m[1]), "test")
	}
}

package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// stepsAt returns what a line did on some sides.
func stepsAt(line int, sides ...[]Side) (steps []observe.Step) {
	for _, side := range slices.Concat(sides...) {
		for _, run := range side.Results {
			if step, ran := run.StepAt(line); ran {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

func exitsBadly(s observe.Step) bool { return s.Exit != 0 }

// Scenarios returns those that may be bug and ok just where a finding says, the best first. Only a run tells.
func (f Finding) Scenarios(t *Trial, path string, comments []string) (all []*script.Program) {
	for _, check := range f.checks(t) {
		for _, isShort := range []bool{true, false} {
			p, err := check.Write(t.Program, f.Step.Line, path, comments, func(step script.Step) (assertion.Demand, bool) {
				if slices.ContainsFunc(stepsAt(step.Number, f.With(result.OK), f.With(result.Bug)), exitsBadly) {
					return assertion.MayFail, !isShort || !onlyLooks(step)
				}
				return assertion.Succeeds, !isShort || !onlyLooks(step)
			})
			if err == nil && p.HasSymptom() && !slices.ContainsFunc(all, func(other *script.Program) bool { return other.Digest == p.Digest }) {
				all = append(all, p)
			}
		}
	}
	return all
}

func (f Finding) checks(t *Trial) (checks []assertion.Check) {
	var showing []observe.Step
	for _, side := range f.With(result.Bug) {
		showing = append(showing, side.Showing(f.Symptom)...)
	}
	// The words that all releases share may be too few to tell a good one by.
	checks = []assertion.Check{f.check(showing), f.check(t.Home.Showing(f.Symptom))}
	if f.Kind == Difference {
		checks = diff.Checks(f.difference, t.Program.Steps[t.Program.StepAt(f.Step.Line)])
	}
	// The step may fail as it does on the releases that were judged, apart from the bug itself.
	tolerated := stepsAt(f.Step.Line, f.With(result.OK))
	if !f.IsFailure() {
		tolerated = append(tolerated, stepsAt(f.Step.Line, f.With(result.Bug))...)
	}
	var errors []observe.Diagnostic
	for _, step := range tolerated {
		errors = append(errors, step.Errors()...)
	}
	for i := range checks {
		switch c := &checks[i]; {
		case c.Demand == assertion.MustFail && len(errors) == 0:
		case c.Demand == assertion.MustFail:
			c.Lines = []scenario.Line{assertion.FailsOnlyWith(errors)}
		case slices.ContainsFunc(tolerated, exitsBadly):
			c.Demand, c.Lines = assertion.MayFail, slices.Insert(c.Lines, 0, assertion.FailsOnlyWith(errors))
			if !slices.ContainsFunc(tolerated, observe.Step.Failed) { // a plan's status 2
				c.Lines[0] = assertion.Line(false, "status", "1")
			}
		case f.IsFailure() && f.Step.Failed(): // the step itself fails where the bug is
			c.Demand, c.Lines = assertion.Succeeds, nil
		case f.Kind != Status:
			c.Demand = assertion.Succeeds
		}
	}
	return checks
}

// check returns one that fails on each of some steps that show the symptom.
func (s Symptom) check(showing []observe.Step) assertion.Check {
	c := assertion.Check{Symptoms: s.patterns(showing)}
	switch s.Kind {
	case Crash, Hang, Difference:
	case Error, Warning:
		severity := map[Kind]string{Error: "-error", Warning: "-warning"}[s.Kind]
		c.Lines = []scenario.Line{assertion.Line(false, "diag", severity, strings.Join(c.Symptoms, ".*"))}
	case Given:
		c, _ = assertion.Given(c.Symptoms) // they have been parsed before
	case Status:
		c.Demand, c.Lines = assertion.MayFail, []scenario.Line{assertion.Marked(assertion.Line(false, "status", fmt.Sprint(s.Step.Exit)))}
		if s.Step.Exit == 2 && s.Step.SaysNoChanges() { // with changes, another status would be right
			c.Lines = slices.Insert(c.Lines, 0, assertion.Line(true, "stdout", "No changes"))
		} else if len(s.Step.Errors()) > 0 { // and so it would with no error
			c.Lines = slices.Insert(c.Lines, 0, assertion.Line(true, "diag", "-error", strings.Join(s.Step.Errors()[0].Symptoms(), ".*")))
		}
	case Success:
		c.Demand = assertion.MustFail
	case Output, Lack:
		l := assertion.Line(s.Kind == Lack, "stdout", observe.PrintedPattern(s.Text))
		if s.File != "" {
			l.Command, l.Args = "grep", append(l.Args, "$WORK/"+scenario.Quote(s.File))
		}
		c.Lines = []scenario.Line{assertion.Marked(l)}
	}
	return c
}

// patterns returns symptoms that hold for each of some steps. They leave out the words in which those differ.
func (s Symptom) patterns(showing []observe.Step) (patterns []string) {
	var texts, summaries []string
	for _, step := range showing {
		if i := slices.IndexFunc(step.Diagnostics, s.describes); i >= 0 && s.Kind != Crash {
			texts, summaries = append(texts, step.Diagnostics[i].String()), append(summaries, step.Diagnostics[i].Summary)
		} else if step.Crashed {
			texts = append(texts, step.Panic)
		}
	}
	isEmpty := func(pattern string) bool { return pattern == "" }
	join := func(clauses []clause, texts []string) string {
		var parts []string
		for _, k := range clauses {
			parts = append(parts, k.pattern(texts))
		}
		return strings.Join(slices.DeleteFunc(parts, isEmpty), ".*")
	}
	switch s.Kind {
	case Crash:
		patterns = []string{observe.Crash, join(clausesOf(s.Step.Panic), texts)}
	case Hang:
		patterns = []string{observe.Hang}
	case Error, Warning:
		// A key that is part of the reason may be a few words, which the rest of the reason makes particular.
		key, why := s.key, reason(s.Diagnostic)
		if !slices.ContainsFunc(key, func(k clause) bool { return !slices.ContainsFunc(why, k.resembles) }) {
			key = why
		}
		patterns = []string{join(heading(s.Diagnostic), summaries), join(key, texts)}
	default:
		for _, given := range s.given {
			patterns = append(patterns, given.String())
		}
	}
	return slices.Compact(slices.DeleteFunc(patterns, isEmpty))
}

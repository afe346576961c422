// Package assertion is the one way to say how a bug shows, and to write that into a scenario. Import,
// diff and triage each choose a Check; only a run tells whether it is the right one.
package assertion

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// A Demand is how a step must end.
type Demand int

// The demands.
const (
	Succeeds Demand = iota
	MayFail
	// MustFail is for a step whose success is the bug.
	MustFail
)

// A Check makes a script fail where a bug is.
type Check struct {
	Symptoms []string
	// Demand is for the step that shows the bug, and Lines follow that step.
	Demand Demand
	Lines  []scenario.Line
	// Instead, if set, takes the place of the step.
	Instead *scenario.Line
}

// Line returns a line that demands something, or with holds false the opposite.
func Line(holds bool, command string, args ...string) scenario.Line {
	l := scenario.Line{Command: command}
	if !holds {
		l.Prefix = "!"
	}
	for _, arg := range args {
		l.Args = append(l.Args, scenario.Quote(arg))
	}
	return l
}

// Marked returns a line whose failure is the bug.
func Marked(l scenario.Line) scenario.Line {
	l = Unmarked(l)
	l.Conditions = append(l.Conditions, scenario.Condition{Name: "symptom"})
	return l
}

// Unmarked returns a line without [symptom].
func Unmarked(l scenario.Line) scenario.Line {
	l.Conditions = slices.DeleteFunc(slices.Clone(l.Conditions), func(c scenario.Condition) bool { return c.Name == "symptom" })
	return l
}

// FailsOnlyWith returns the line that follows a step which may fail, so that no other error passes for right.
func FailsOnlyWith(errors []observe.Diagnostic) scenario.Line {
	var summaries []string
	for _, d := range errors {
		if patterns := d.Symptoms(); len(patterns) > 0 && !d.Is(observe.Preamble) && !slices.Contains(summaries, patterns[0]) {
			summaries = append(summaries, patterns[0])
		}
	}
	l := Line(true, "diag", "-error", strings.Join(summaries, "|"))
	if len(summaries) == 0 {
		l = Line(false, "diag", "-error", ".")
	}
	l.Conditions = []scenario.Condition{{Name: "failed"}}
	return l
}

// Given returns the check for symptoms that the user wrote.
func Given(symptoms []string) (Check, error) {
	var patterns []string
	for _, text := range symptoms {
		s, err := observe.ParseSymptom(text)
		if err != nil {
			return Check{}, fmt.Errorf("the symptom %q: %w", text, err)
		}
		if strings.ContainsAny(text, "\r\n") {
			return Check{}, fmt.Errorf("the symptom %q is more than one line", text)
		}
		if negated, body := s.Parts(); !negated && body != observe.Crash && body != observe.Hang {
			patterns = append(patterns, body)
		}
	}
	check := Check{Symptoms: symptoms}
	// The symptom may be printed by a step that succeeds, and then only an assertion can fail.
	// The bug prints all the patterns, so the longest will do. Only diag sees a sentence that is wrapped.
	if len(patterns) > 0 && !slices.Contains(symptoms, observe.Crash) && !slices.Contains(symptoms, observe.Hang) {
		pattern := slices.MaxFunc(patterns, func(a, b string) int { return len(a) - len(b) })
		check.Lines = []scenario.Line{Line(false, "stdout", pattern), Line(false, "stderr", pattern), Line(false, "diag", pattern)}
	}
	return check, nil
}

// On returns a step with the check's demand.
func (c Check) On(step scenario.Line) scenario.Line {
	if c.Instead != nil {
		step.Command, step.Args = c.Instead.Command, c.Instead.Args
	}
	if step.Prefix = [...]string{Succeeds: "", MayFail: "?", MustFail: "!"}[c.Demand]; c.Demand == MustFail {
		return Marked(step)
	}
	return step
}

// Write returns a scenario with the steps of p up to a line, and then the check. before says how each
// earlier program may end, and whether to keep it.
func (c Check) Write(p *script.Program, line int, path string, comments []string, before func(script.Step) (d Demand, keep bool)) (*script.Program, error) {
	var lines []scenario.Line
	at := p.StepAt(line)
	for i, step := range p.Steps {
		l, keep := Unmarked(step.Line), step.Role() < script.ChecksOutput
		if i == at {
			l = c.On(l)
		} else if step.Program != nil {
			var demand Demand
			demand, keep = before(step)
			l = Check{Demand: demand}.On(l)
		}
		if n := len(lines); keep {
			lines = append(lines, l)
		} else if step.Program != nil && n > 0 && lines[n-1].Command == "stdin" {
			lines = lines[:n-1]
		}
		if i >= at && (!p.Steps[at].Background || step.Command == "wait") {
			break
		}
	}
	comments = slices.Clip(comments)
	for _, symptom := range c.Symptoms {
		comments = append(comments, "symptom: "+symptom)
	}
	return Rewrite(p, path, comments, append(lines, c.Lines...))
}

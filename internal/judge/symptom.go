package judge

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
)

// A Kind says what sort of thing a symptom is.
type Kind int

// The kinds of symptom.
const (
	Crash Kind = iota + 1
	Hang
	Error
	Warning
	// Status is an exit status, and Success that a step passes where an error is expected.
	Status
	Success
	// Output is text that a step printed or wrote, and Lack text that it should have and did not.
	Output
	Lack
	// Difference is any other way in which two releases differ.
	Difference
	// Given is the user's own symptoms.
	Given
)

// A Need is what it takes for a symptom to tell wrong from right.
type Need int

// The needs, the least first.
const (
	// Nothing is for a crash or an error that the report pastes, and for what its expected behaviour contradicts.
	Nothing Need = iota
	// AGoodRelease is for what may be right, for all that the report tells.
	AGoodRelease
	// ALaterGoodRelease is for what a right run may well print too. Old releases lack much that is right.
	ALaterGoodRelease
)

// A Symptom is one thing that a run shows, and that may be the report's bug.
type Symptom struct {
	Kind  Kind
	Needs Need
	// Step is the step that shows it.
	Step observe.Step
	// IsUnmatched says that the report does not show it.
	IsUnmatched bool

	// Diagnostic is that of an Error or a Warning, and key holds the clauses of it that make it this one.
	Diagnostic observe.Diagnostic
	key        []clause
	// Text is that of an Output or a Lack, and File where it was written, or "" if it was printed.
	Text, File string
	// difference is that of a Difference, with the bug as its side After.
	difference observe.Difference
	given      []observe.Symptom
}

// String says what the step does.
func (s Symptom) String() string {
	switch s.Kind {
	case Crash:
		return strings.TrimSuffix("crashes: "+s.Step.Panic, ": ")
	case Hang:
		return "does not end"
	case Error:
		return "fails with: " + s.Diagnostic.Summary
	case Warning:
		return "warns: " + s.Diagnostic.Summary
	case Status:
		return fmt.Sprint("exits with ", s.Step.Exit)
	case Success:
		return "succeeds, where an error is expected"
	case Output:
		if s.File != "" {
			return fmt.Sprintf("writes to %s: %s", s.File, observe.Flatten(s.Text))
		}
		return "prints: " + observe.Flatten(s.Text)
	case Lack:
		return "does not print: " + observe.Flatten(s.Text)
	case Difference:
		return "behaves in its own way: " + s.difference.String()
	case Given:
	}
	return "shows the given symptom"
}

// Message returns the panic or the error, on one line, or "" if the symptom is neither.
func (s Symptom) Message() string {
	switch {
	case s.Step.Crashed && s.IsFailure():
		return strings.TrimSuffix("panic: "+s.Step.Panic, ": ")
	case s.Diagnostic.Is(observe.AdmitsBug):
		return strings.TrimSuffix("Error: "+s.Diagnostic.Summary+": "+observe.WithoutTrace(s.Diagnostic.Detail), ": ")
	case s.Diagnostic.Summary != "":
		return observe.Diagnostic{Warning: s.Diagnostic.Warning, Summary: s.Diagnostic.Summary}.String()
	}
	return ""
}

// IsFailure reports whether the symptom is a way in which a step fails.
func (s Symptom) IsFailure() bool {
	return s.Kind == Crash || s.Kind == Hang || s.Kind == Error || (s.Kind == Given && s.Step.Failed())
}

// IsEvident reports whether the symptom is a bug whatever the configuration is.
func (s Symptom) IsEvident() bool {
	return s.IsFailure() && (s.Step.Crashed || s.Step.Hung || s.Diagnostic.Is(observe.AdmitsBug))
}

// In reports whether the same step of another run shows the symptom. For a Difference that takes whole runs.
func (s Symptom) In(step observe.Step) bool {
	switch s.Kind {
	case Crash:
		return step.Crashed && sameCrash(crashOf(s.Step.Observation, s.Step.Stderr), crashOf(step.Observation, step.Stderr))
	case Hang:
		return step.Hung
	case Error, Warning:
		return slices.ContainsFunc(step.Diagnostics, s.describes)
	case Status:
		return step.Exit == s.Step.Exit && !step.Crashed && (len(step.Errors()) > 0) == (len(s.Step.Errors()) > 0)
	case Success, Difference:
		return step.Failed() == s.Step.Failed()
	case Output:
		return prints(step, s.File, s.Text)
	case Lack:
		return step.Failed() == s.Step.Failed() && !prints(step, s.File, s.Text)
	case Given:
	}
	return observe.Holds(s.given, observe.Output{Stdout: step.Stdout, Stderr: step.Stderr}, step.Observation, false)
}

// prints reports whether a step printed some text, or wrote it to a file, in whatever layout.
func prints(step observe.Step, file, printed string) bool {
	re, err := regexp.Compile(observe.PrintedPattern(printed))
	return err == nil && re.MatchString(content(step, file))
}

func content(step observe.Step, file string) string {
	if w := step.Files[file]; w.Now != nil {
		return w.Now.Text
	} else if file != "" {
		return ""
	}
	return step.Stdout
}

// describes reports whether a diagnostic is the symptom's, perhaps reworded.
func (s Symptom) describes(d observe.Diagnostic) bool {
	others := slices.Concat(heading(d), clausesOf(d.Detail))
	return d.Warning == s.Diagnostic.Warning && namesAgree(s.Diagnostic, d.String()) &&
		!slices.ContainsFunc(s.key, func(k clause) bool { return !slices.ContainsFunc(others, k.resembles) })
}

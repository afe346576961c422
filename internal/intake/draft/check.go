package draft

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

// UnknownSymptom stands in the header until someone writes the real one. With no symptom at all,
// any failure of an incomplete draft would be taken for the bug.
const UnknownSymptom = "REPLACE THIS WITH WHAT THE BUG PRINTS"

// Assert returns a script line: a command with its options, and one argument that is quoted.
func Assert(command, pattern string) string { return command + " " + string(scenario.Quote(pattern)) }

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
		check.NoSymptom = Assert("! diag", pattern)
		check.Asserts = []string{Assert("! stdout", pattern), Assert("! stderr", pattern), check.NoSymptom}
	}
	return check, nil
}

// BrokenDraft matches the errors of a configuration that is incomplete, or too new for the release.
// They must not pass for the error that a step may end with, unless the reporter expects just that.
func (c Check) BrokenDraft() string {
	var summaries []string
	for _, e := range []struct{ summary, word string }{
		{"Unsupported argument", "argument"},
		{"Unsupported block type", "unsupported block"},
		{"Unsupported Terraform Core", "required_version"},
		{"Invalid resource type", "resource type"},
		{"Call to unknown function", "unknown function"},
		{"Reference to undeclared", "declared"},
		{"No value for required", "required variable"},
		{"No configuration files", "no configuration"},
		{"Failed to read variables file", "file"},
		{".*no file exists at", "exist"},
	} {
		if !strings.Contains(strings.ToLower(c.Expected), e.word) && !strings.Contains(c.Actual, strings.TrimPrefix(e.summary, ".*")) {
			summaries = append(summaries, e.summary)
		}
	}
	return "Error: (" + strings.Join(append(summaries, "Module not installed"), "|") + ")"
}

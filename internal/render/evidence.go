package render

import (
	"fmt"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

func indent(s, by string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.Trim(s, "\n")) {
		b.WriteString(strings.TrimRight(by+line, " \t\n") + "\n")
	}
	return b.String()
}

// excerpt keeps at most n lines of each end of s.
func excerpt(s string, n int) string {
	lines := strings.Split(strings.Trim(s, "\n"), "\n")
	if len(lines) > 2*n+1 {
		gap := fmt.Sprintf("[... %d lines; tfrepro run -v shows them ...]", len(lines)-2*n)
		lines = append(append(lines[:n:n], gap), lines[len(lines)-n:]...)
	}
	for i, line := range lines {
		lines[i] = text.Shorten(line, 1000)
	}
	return strings.Join(lines, "\n")
}

func stepHeading(s result.Step) string {
	ending := fmt.Sprint("exit ", s.Exit)
	if s.Exit < 0 {
		ending = "killed"
	}
	if s.Implied {
		ending = "for an assertion, " + ending
	}
	return fmt.Sprintf("$ %s  [line %d, %s, %.2fs]\n", s.Command, s.Line, ending, s.Seconds)
}

func failure(r result.Result) string {
	if r.Line == 0 {
		return indent(r.Message, "")
	}
	return fmt.Sprintf("line %d: %s\n%s", r.Line, r.Text, indent(r.Message, "  "))
}

// Brief returns the failed line, and the start and end of the last program's output.
func Brief(r result.Result) string {
	if r.Verdict == result.OK {
		return "every line passed\n"
	}
	s := failure(r)
	if step, ok := r.LastStep(); ok && r.Line > 0 && (!r.Assertion.InFile || step.Exit != 0) { // otherwise the message has the file
		s += stepHeading(step)
		if stdout := strings.TrimSpace(step.Stdout); stdout != "" && step.Exit != 0 && step.Stderr != "" {
			s += indent(excerpt(step.Stdout, 3), "  ") + indent(excerpt(step.Stderr, 15), "  ")
		} else {
			s += indent(excerpt(step.Output(), 15), "  ")
		}
	}
	return text.Plain(s)
}

// stepsWithOutput returns every step with its output.
func stepsWithOutput(r result.Result) string {
	var b strings.Builder
	for _, step := range r.Steps {
		b.WriteString(stepHeading(step) + indent(step.Stdout, "  "))
		if strings.TrimSpace(step.Stderr) != "" {
			b.WriteString("[stderr]\n" + indent(step.Stderr, "  "))
		}
	}
	return text.Plain(b.String())
}

// Transcript returns every step with its output, then the failure.
func Transcript(r result.Result) string {
	if r.Verdict == result.OK {
		return stepsWithOutput(r) + "every line passed\n"
	}
	return stepsWithOutput(r) + text.Plain(failure(r))
}

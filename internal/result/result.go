// Package result holds what running scenarios finds out, and its JSON form: the Result of one
// scenario on one release, the Document of a whole matrix, the Answer of a bisect, and the Refusal
// that takes the place of an answer.
package result

import (
	"fmt"
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
)

// A Verdict says what a run showed.
type Verdict string

// The verdicts. Error is evidence of nothing.
const (
	OK    Verdict = "ok"
	Bug   Verdict = "bug"
	Skip  Verdict = "skip"
	Error Verdict = "error"
)

// A Cause says why a verdict is Error.
type Cause string

// The causes.
const (
	Unavailable  Cause = "unavailable"
	Setup        Cause = "setup"
	Timeout      Cause = "timeout"
	OtherFailure Cause = "other-failure"
)

// A Step is one program that a script ran.
type Step struct {
	Line    int    `json:"line"`
	Command string `json:"command"`
	// Observation is taken from the whole output. Stdout and Stderr hold only the ends of a long one.
	observe.Observation
	Stdout  string  `json:"stdout"`
	Stderr  string  `json:"stderr"`
	Seconds float64 `json:"seconds"`
	// Implied marks a program that an assertion ran to read a plan or the state.
	Implied bool `json:"implied,omitempty"`
}

// Output returns stdout followed by stderr.
func (s Step) Output() string {
	if s.Stdout != "" && s.Stderr != "" && s.Stdout[len(s.Stdout)-1] != '\n' {
		return s.Stdout + "\n" + s.Stderr
	}
	return s.Stdout + s.Stderr
}

// A Result is the verdict on one scenario and one release, with its evidence.
type Result struct {
	Scenario string        `json:"scenario"`
	Build    release.Build `json:"release"`
	Verdict  Verdict       `json:"verdict"`
	Cause    Cause         `json:"cause"`
	// Line is the script line that failed, or 0.
	Line   int  `json:"line"`
	Cached bool `json:"cached"`

	// Expected is what the affected header predicts.
	Expected Verdict `json:"expected,omitempty"`
	// Runs counts the runs that gave ok or bug, and Bugs those that gave bug.
	Runs    int     `json:"runs"`
	Bugs    int     `json:"bugs"`
	Rate    float64 `json:"rate"`
	Seconds float64 `json:"seconds"`

	Title string `json:"title,omitempty"`
	Issue string `json:"issue,omitempty"`
	// Unconfirmed says that the scenario is a draft from a report, which may not show the bug at all.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
	// Optional marks the skip of a reported release that no source has, and that nobody asked for by name.
	Optional bool `json:"optional,omitempty"`
	// Text is the failed line as written, Kind how it failed, and Message why.
	Text    string       `json:"text,omitempty"`
	Kind    observe.Kind `json:"kind,omitempty"`
	Message string       `json:"message,omitempty"`
	// Assertion is set if Kind is observe.KindAssertion.
	Assertion observe.Assertion `json:"assertion,omitzero"`
	// Signature holds symptoms that describe the failure, free of what varies between runs. It is
	// empty when the last program printed no error.
	Signature []string `json:"signature,omitempty"`
	Steps     []Step   `json:"steps,omitempty"`
	// Kept is the run's folder, if it was kept.
	Kept string `json:"kept,omitempty"`
}

// Decided reports whether the verdict is ok or bug.
func (r Result) Decided() bool { return r.Verdict == OK || r.Verdict == Bug }

// Flaky reports whether runs disagreed.
func (r Result) Flaky() bool { return r.Bugs > 0 && r.Bugs < r.Runs }

// Surprise reports whether the verdict is neither the expected one nor skip.
func (r Result) Surprise() bool {
	if r.Verdict == Skip {
		return false
	}
	return r.Verdict == Error || (r.Verdict == Bug) != (r.Expected == Bug)
}

// Label returns the verdict for people: "bug", "bug 3/10" or "error (timeout)".
func (r Result) Label() string {
	switch {
	case r.Verdict == Error:
		return fmt.Sprintf("error (%s)", r.Cause)
	case r.Flaky():
		return fmt.Sprintf("bug %d/%d", r.Bugs, r.Runs)
	}
	return string(r.Verdict)
}

// LastStep returns the program whose output a symptom is matched against. A program that an
// assertion ran counts only if it failed.
func (r Result) LastStep() (Step, bool) {
	for _, s := range slices.Backward(r.Steps) {
		if !s.Implied || s.Exit != 0 {
			return s, true
		}
	}
	return Step{}, false
}

// Failure returns how the run failed.
func (r Result) Failure() observe.Failure {
	step, _ := r.LastStep()
	return observe.Failure{Kind: r.Kind, Assertion: r.Assertion, Observation: step.Observation}
}

// SameFailure reports whether two runs of one scenario failed on the same line for the same reasons.
// Either may have errors on top of the other's.
func (r Result) SameFailure(other Result) bool {
	a, b := r.Failure(), other.Failure()
	return r.Line == other.Line && max(a.Likeness(b), b.Likeness(a)) >= observe.SameReasons
}

// Add folds further runs of the same cell into r. One bug makes the cell a bug. Short of that,
// one run that could not be judged makes it an error, since that run may have hidden the bug.
func (r Result) Add(more Result) Result {
	sum := r
	if r.Verdict == "" || (r.Verdict != Bug && more.Verdict == Bug) || (r.Verdict == OK && !more.Decided()) {
		sum = more
	}
	sum.Runs, sum.Bugs = r.Runs+more.Runs, r.Bugs+more.Bugs
	sum.Seconds = r.Seconds + more.Seconds
	sum.Cached = more.Cached && (r.Cached || r.Verdict == "")
	if sum.Runs > 0 {
		sum.Rate = float64(sum.Bugs) / float64(sum.Runs)
	}
	return sum
}

// A Refusal is the error of a command whose input was good, and which still has no answer.
type Refusal struct {
	Err error
	// Evidence is the result that is the reason, or nil.
	Evidence *Result
}

// Refuse returns a Refusal with an error as fmt.Errorf makes it. evidence may be nil.
func Refuse(evidence *Result, format string, args ...any) error {
	return &Refusal{fmt.Errorf(format, args...), evidence}
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Package result holds the outcome of running a scenario on a release, and its JSON form.
package result

import (
	"fmt"
	"slices"
	"strings"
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

// A Kind says how a line failed.
type Kind string

// The kinds of failure.
const (
	KindAssertion Kind = "assertion" // a check did not hold
	KindExit      Kind = "exit"      // a program failed
	KindSuccess   Kind = "success"   // a program under ! succeeded
	KindCrash     Kind = "crash"     // a program crashed
	KindHang      Kind = "hang"      // a program ran out of time
	KindKilled    Kind = "killed"    // something outside the script ended a program
	KindFile      Kind = "file"      // a command such as cp or cd failed
	KindUnjudged  Kind = "unjudged"  // a check lacked the evidence to decide
	KindSetup     Kind = "setup"     // the line could not be run at all
)

// A Step is one program that a script ran.
type Step struct {
	Line    int    `json:"line"`
	Command string `json:"command"`
	// Exit is the exit status, or -1 if a signal or the time limit ended the program.
	Exit    int     `json:"exit"`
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
	Scenario string  `json:"scenario"`
	Release  string  `json:"release"`
	Verdict  Verdict `json:"verdict"`
	Cause    Cause   `json:"cause"`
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
	// Text is the failed line as written, Kind how it failed, and Message why.
	Text    string `json:"text,omitempty"`
	Kind    Kind   `json:"kind,omitempty"`
	Message string `json:"message,omitempty"`
	// Missing says that an assertion failed because its subject was not there. It is not stored.
	Missing bool `json:"-"`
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

const excusePrefix = "the reported release: "

// Excuse turns the error for a reported release that no source has into a skip, since nobody asked
// for that release by name.
func (r Result) Excuse() Result {
	r.Verdict, r.Cause, r.Message = Skip, "", excusePrefix+r.Message
	return r
}

// Excused reports whether Excuse made the result.
func (r Result) Excused() bool {
	return r.Verdict == Skip && strings.HasPrefix(r.Message, excusePrefix)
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

// SameFailure reports whether two runs of one scenario failed on the same line in the same way.
func (r Result) SameFailure(other Result) bool {
	return r.Line == other.Line && r.Kind == other.Kind && slices.Equal(r.Signature, other.Signature)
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

package observe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A Kind says how a line of a script failed.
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

// An Assertion is a check that did not hold.
type Assertion struct {
	// Subject is what was checked: an address and a path, a file, a stream or a query.
	Subject string `json:"subject"`
	// Want is the value, the action or the pattern that the script named, if the check takes one.
	// With Negated, the script wanted anything else.
	Want    string `json:"want,omitempty"`
	Negated bool   `json:"negated,omitempty"`
	// Got is the value that was found, if the check found one. Missing says that the subject was not there.
	Got     string `json:"got,omitempty"`
	Missing bool   `json:"missing,omitempty"`
	// InFile says that the subject is the content of a file.
	InFile bool `json:"in_file,omitempty"`
}

// A Failure is how a run failed, and what its last program did.
type Failure struct {
	Kind Kind
	// Assertion is zero unless Kind is KindAssertion.
	Assertion Assertion
	Observation
}

// A Likeness says how closely one failure follows another. Each level includes those before it.
type Likeness int

// The levels of likeness.
const (
	// Unlike failures are different bugs.
	Unlike Likeness = iota
	// SameErrors is a failure of the same kind, with no error and no panic that the other lacks.
	SameErrors
	// SameReasons also has the same first sentence under each error.
	SameReasons
	// SameValue also found the same value, if it is a failed assertion.
	SameValue
)

// Likeness compares f with an original failure, disregarding names and numbers in messages. f may
// have fewer errors, as it does when a scenario shrinks. Whether both are failures of the same line
// is for the caller to say, since lines move.
func (f Failure) Likeness(original Failure) Likeness {
	summaries, reasons := f.patterns()
	originalSummaries, originalReasons := original.patterns()
	sameWay := f.Kind == original.Kind && f.Crashed == original.Crashed && f.Assertion.Missing == original.Assertion.Missing
	switch {
	case !sameWay, (len(summaries) == 0) != (len(originalSummaries) == 0), !isSubset(summaries, originalSummaries):
		return Unlike
	case !isSubset(reasons, originalReasons):
		return SameErrors
	case Mask(f.Assertion.Got) != Mask(original.Assertion.Got):
		return SameReasons
	}
	return SameValue
}

// Pattern returns what is equal for failures of any scenarios that have the same reasons. names are the scenario's own.
func (f Failure) Pattern(names text.Set) string {
	summaries, reasons := f.patterns()
	for _, d := range f.Errors() {
		reasons = append(reasons, d.terms(names)...)
	}
	return fmt.Sprintf("%s %q", f.Kind, slices.Compact(slices.Sorted(slices.Values(slices.Concat(summaries, reasons)))))
}

var termRE = text.Regexp(`(function (?:named )?)?"([a-z][a-z0-9_:]*)"`)

// terms returns the quoted words that are not among a scenario's own names, such as a function or an argument.
// A symptom leaves them out, but they tell one bug from another.
func (d Diagnostic) terms(names text.Set) (terms []string) {
	for _, m := range termRE().FindAllStringSubmatch(WithoutTrace(d.Detail), -1) {
		if m[1] != "" || !names[m[2]] {
			terms = append(terms, m[2])
		}
	}
	return terms
}

// IsEvident reports whether the failure is itself an error, a crash or a hang. Any other is a
// departure from what the script expects, which also comes about when the reason to expect it is gone.
func (f Failure) IsEvident() bool {
	return f.Kind == KindCrash || f.Kind == KindHang || (f.Kind == KindExit && len(f.Errors()) > 0)
}

// patterns returns patterns for the step's panics and the summaries of its errors, and for their reasons.
func (o Observation) patterns() (summaries, reasons []string) {
	if o.Crashed || o.Exit == 0 {
		return o.Symptoms(), nil
	}
	for _, d := range o.Errors() {
		// What follows a colon is a name or a list, as in "Cycle: a, b".
		summary, _, _ := strings.Cut(d.Summary, ": ")
		summaries, reasons = append(summaries, generalise(summary)), append(reasons, strings.Join(d.Symptoms(), " "))
		// A function's panic is reported as an error, with the same summary for all of them.
		if _, value, ok := strings.Cut(d.Detail, "panic in function implementation: "); ok {
			summaries = append(summaries, generalise(value))
		}
	}
	return summaries, reasons
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(s string) bool { return !slices.Contains(all, s) })
}

// Package result holds what running scenarios finds out, and its JSON form: the Result of one
// scenario on one release, the Document of a whole matrix, the Answer of a bisect, the Comparison
// of a diff, and the Refusal that takes the place of an answer.
package result

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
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
	Memory       Cause = "memory"
	OtherFailure Cause = "other-failure"
)

// A Step is one program that a script ran.
type Step = observe.Step

// A Result is the verdict on one scenario and one release, with its evidence.
type Result struct {
	Scenario string        `json:"scenario"`
	Build    release.Build `json:"release"`
	// Providers maps the source of each real provider of the run to its version. A scenario that
	// upgrades a provider has several, joined by commas.
	Providers map[string]string `json:"providers,omitempty"`
	Verdict   Verdict           `json:"verdict"`
	Cause     Cause             `json:"cause"`
	// Line is the script line that failed, or 0.
	Line   int  `json:"line"`
	Cached bool `json:"cached"`

	// Expected is what the affected header predicts.
	Expected Verdict `json:"expected,omitempty"`
	// Unknown says that the scenario does not know the verdict on this release. Expected is then empty.
	Unknown bool `json:"unknown,omitempty"`
	// Unpredicted says that the scenario has no affected header, so that Expected is ok only by default.
	Unpredicted bool `json:"unpredicted,omitempty"`
	// Runs counts the runs that gave ok or bug, and Bugs those that gave bug.
	Runs    int     `json:"runs"`
	Bugs    int     `json:"bugs"`
	Rate    float64 `json:"rate"`
	Seconds float64 `json:"seconds"`
	// Errors counts the repeats that gave error. If the verdict is bug all the same, FirstError is the first of them.
	Errors     int     `json:"errors,omitempty"`
	FirstError *Result `json:"first_error,omitempty"`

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
	// Unrecorded names the questions that a recording did not hold, and whose answers were made up.
	Unrecorded []string `json:"unrecorded,omitempty"`
	// Kept is the run's folder, if it was kept.
	Kept string `json:"kept,omitempty"`
	// Redacted is set in a Document, if the result's texts hold a secret of the scenario.
	Redacted *Redaction `json:"redacted,omitempty"`
}

// resultJSON keeps a result's release free of providers. The key "varied" says which of the
// providers are part of its Build.
type resultJSON struct {
	plainResult
	Varied []string `json:"varied,omitempty"`
}

// A plainResult is a Result without its methods for JSON.
type plainResult Result

// MarshalJSON writes a resultJSON.
func (r Result) MarshalJSON() ([]byte, error) {
	j := resultJSON{plainResult: plainResult(r)}
	j.Build, j.Providers = r.Build.Core(), map[string]string{}
	maps.Copy(j.Providers, r.Providers)
	for _, p := range r.Build.Providers() {
		j.Providers[p.Source], j.Varied = p.Number.Version(), append(j.Varied, p.Source)
	}
	return json.Marshal(j)
}

// UnmarshalJSON reads a resultJSON.
func (r *Result) UnmarshalJSON(data []byte) error {
	var j resultJSON
	if err := observe.NewDecoder(string(data)).Decode(&j); err != nil {
		return err
	}
	*r = Result(j.plainResult)
	for _, source := range j.Varied {
		number, err := release.ParseNumber(r.Providers[source])
		if err != nil {
			return fmt.Errorf("the version of %s: %w", source, err)
		}
		r.Build = r.Build.With(release.Provider{Source: source, Number: number})
	}
	return nil
}

// Decided reports whether the verdict is ok or bug.
func (r Result) Decided() bool { return r.Verdict == OK || r.Verdict == Bug }

// Flaky reports whether runs disagreed.
func (r Result) Flaky() bool { return r.Bugs > 0 && r.Bugs < r.Runs }

// Surprise reports whether the verdict is neither the expected one nor skip. Where the verdict is
// not known, only a run that could not be carried out is a surprise.
func (r Result) Surprise() bool {
	if r.Verdict == Skip {
		return false
	}
	if r.Unknown {
		return r.Cause == Unavailable || r.Cause == Setup
	}
	return r.Verdict == Error || (r.Verdict == Bug) != (r.Expected == Bug)
}

// Reproduced reports whether the bug showed in a scenario that does not say where to expect it.
func (r Result) Reproduced() bool { return r.Verdict == Bug && r.Unpredicted && r.Surprise() }

// Fixed reports whether a release that was expected to have the bug is ok.
func (r Result) Fixed() bool { return r.Verdict == OK && r.Surprise() }

// Label returns the verdict for people: "bug", "bug 3/10", "bug 1/5, 4 errors" "error (timeout)", or "ok (improvised)"
// where a recording lacked an answer.
func (r Result) Label() string {
	switch {
	case r.Verdict == Error:
		return fmt.Sprintf("error (%s)", r.Cause)
	case r.Errors > 0:
		return fmt.Sprintf("bug %d/%d, %s", r.Bugs, r.Runs+r.Errors, text.Count(r.Errors, "error"))
	case r.Flaky():
		return fmt.Sprintf("bug %d/%d", r.Bugs, r.Runs)
	case len(r.Unrecorded) > 0:
		return string(r.Verdict) + " (improvised)"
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

// ByFailure groups the results of one scenario that failed, so that those of a group failed in the same way.
func ByFailure(results []Result) (groups [][]Result) {
	for _, r := range results {
		if i := slices.IndexFunc(groups, func(g []Result) bool { return g[0].FailsLike(r) }); i >= 0 {
			groups[i] = append(groups[i], r)
		} else if r.Verdict == Bug || r.Verdict == Error {
			groups = append(groups, []Result{r})
		}
	}
	return groups
}

// FailsLike reports whether one excerpt will do for two results: only names, numbers and stack traces differ.
func (r Result) FailsLike(other Result) bool {
	a, b := r.Failure(), other.Failure()
	if r.Verdict != other.Verdict || r.Cause != other.Cause || r.Line != other.Line {
		return false
	}
	saysMore := r.Line == 0 || r.Kind == observe.KindAssertion || (len(a.Errors()) == 0 && !a.Crashed)
	// Unless the message has what was found, the output is the evidence.
	if found := r.Assertion; saysMore && found.Got == "" && !found.Negated && !found.InFile {
		ours, _ := r.LastStep()
		theirs, _ := other.LastStep()
		if observe.Mask(ours.Output()) != observe.Mask(theirs.Output()) {
			return false
		}
	}
	return min(a.Likeness(b), b.Likeness(a)) == observe.SameValue && (!saysMore || observe.Mask(r.Message) == observe.Mask(other.Message))
}

// RangesOf is Ranges for some of the results.
func RangesOf(all, some []Result) string {
	return Ranges(all, func(r Result) bool {
		return slices.ContainsFunc(some, func(one Result) bool { return one.Build == r.Build })
	})
}

// Add folds further runs of the same cell into r. One bug makes the cell a bug. Short of that,
// one run that could not be judged makes it an error, since that run may have hidden the bug.
func (r Result) Add(more Result) Result {
	sum := r
	if r.Verdict == "" || (r.Verdict != Bug && more.Verdict == Bug) || (r.Verdict == OK && !more.Decided()) {
		sum = more
	}
	sum.Runs, sum.Bugs = r.Runs+more.Runs, r.Bugs+more.Bugs
	if r.Verdict != "" {
		sum.Errors = r.errorRuns() + more.errorRuns()
	}
	if sum.Verdict == Bug {
		sum.FirstError = cmp.Or(r.firstError(), more.firstError())
	}
	sum.Seconds = r.Seconds + more.Seconds
	sum.Cached = more.Cached && (r.Cached || r.Verdict == "")
	if sum.Runs > 0 {
		sum.Rate = float64(sum.Bugs) / float64(sum.Runs)
	}
	return sum
}

func (r Result) errorRuns() int {
	if r.Verdict == Error {
		return max(1, r.Errors)
	}
	return r.Errors
}

func (r Result) firstError() *Result {
	if r.Verdict == Error {
		r.Kept, r.Runs, r.Errors = "", 0, 0
		return &r
	}
	return r.FirstError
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

// StepAt returns what the program on a line did, if it ran.
func (r Result) StepAt(line int) (Step, bool) {
	if i := slices.IndexFunc(r.Steps, func(s Step) bool { return s.Line == line }); i >= 0 {
		return r.Steps[i], true
	}
	return Step{}, false
}

// MadeUp returns a sentence about the results in which the answers of a recording did not suffice, or "".
func MadeUp(results []Result) string {
	var builds, questions []string
	for _, r := range results {
		if len(r.Unrecorded) > 0 && !slices.Contains(builds, r.Build.String()) {
			builds = append(builds, r.Build.String())
		}
		questions = append(questions, r.Unrecorded...)
	}
	if slices.Sort(questions); len(builds) == 0 {
		return ""
	}
	return text.Plain(fmt.Sprintf("On %s, answers that are not in the recording were made up (%s)", text.Some(builds, ""), text.Some(slices.Compact(questions), "")))
}

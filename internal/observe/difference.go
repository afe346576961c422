package observe

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// An Aspect is the kind of thing that differs between two runs.
type Aspect string

// The aspects, each with what the two sides of its Difference hold. A side that has none of it is nil.
const (
	Crashes   Aspect = "crash"     // the panic
	Hangs     Aspect = "hang"      // true
	Exits     Aspect = "exit"      // the exit status, where no error explains it
	Errs      Aspect = "error"     // the diagnostic
	Warns     Aspect = "warning"   // the diagnostic
	Leaks     Aspect = "secret"    // true if a sensitive value is printed
	Plans     Aspect = "action"    // the planned action
	Drifts    Aspect = "drift"     // true if the plan notes a change outside Terraform
	Stores    Aspect = "state"     // "present", or the object's traits
	Values    Aspect = "value"     // the value, with UnknownValue for each unknown part
	Marks     Aspect = "sensitive" // true if the value is marked sensitive
	Shows     Aspect = "shown"     // the lines of a printed plan that the other side lacks
	Prints    Aspect = "output"    // data that is printed, as by console or a provisioner
	Writes    Aspect = "file"      // the file's text
	Rewording Aspect = "wording"   // the lines with words that the other side lacks
)

// UnknownValue stands for a value that is not known until apply.
const UnknownValue = "(known after apply)"

// The places that Difference.In names, besides a file.
const (
	InPlan       = "plan"
	InPriorState = "prior state"
	InOutput     = "output"
)

// A Difference is one way in which a step behaved differently in two runs.
type Difference struct {
	Line    int    `json:"line"`
	Command string `json:"step"`
	Aspect  Aspect `json:"kind"`
	// Subject is an address with a path, a file, the summary of a diagnostic, or else the command.
	Subject string `json:"subject"`
	Before  Value  `json:"before"`
	After   Value  `json:"after"`
	// In says which plan or state holds the subject. Address and Path are the two parts of the subject.
	In      string `json:"in,omitempty"`
	Address string `json:"-"`
	Path    string `json:"-"`
	// Diagnostic is the error or the warning that only one side has.
	Diagnostic *Diagnostic `json:"diagnostic,omitempty"`
	// Secret is the value that only one side prints.
	Secret string `json:"-"`
	// Sensitive says that the values are secret. JSON and String then leave them out.
	Sensitive bool `json:"sensitive,omitempty"`
	// Follows is an earlier line that failed on only one side, so that this may be its consequence, or 0.
	Follows int `json:"follows,omitempty"`
	// Seen and Runs say how often it showed, if that was not in every run.
	Seen int `json:"seen,omitempty"`
	Runs int `json:"runs,omitempty"`
}

// A Key is what a difference is about, whatever its two sides are.
type Key struct {
	Line        int
	Aspect      Aspect
	In, Subject string
}

// Key returns what d is about.
func (d Difference) Key() Key {
	if d.Diagnostic != nil {
		return Key{d.Line, d.Aspect, fmt.Sprint(d.Diagnostic.File, d.Diagnostic.Line), d.Diagnostic.pattern()}
	}
	return Key{d.Line, d.Aspect, d.In, d.Subject}
}

// Pattern returns what is equal for the same change in any scenarios, whatever their names, lines and commands are.
// names are those of its own scenario.
func (d Difference) Pattern(names text.Set) string {
	what := []string{d.Side(d.Before), d.Side(d.After)}
	switch {
	case d.Diagnostic != nil:
		what = slices.Concat(d.Diagnostic.Symptoms(), d.Diagnostic.terms(names), []string{fmt.Sprint(d.After != nil)})
	case d.Aspect == Crashes:
		what = []string{generalise(what[0]), generalise(what[1])}
	case d.Aspect == Values, d.Aspect == Marks:
		what = append(what, d.Path)
	case d.Aspect == Exits:
		what = append(what, d.Command)
	case d.IsText(): // only the lines that the other side lacks
		before, after := strings.Split(what[0], "\n"), strings.Split(what[1], "\n")
		inBefore, inAfter := text.SetOf(before...), text.SetOf(after...)
		what = slices.Concat(slices.DeleteFunc(before, inAfter.Has), []string{"→"}, slices.DeleteFunc(after, inBefore.Has))
	}
	return fmt.Sprintf("%s %q", d.Aspect, what)
}

// Public returns d without the secrets in its sides.
func (d Difference) Public() Difference {
	for _, side := range []*Value{&d.Before, &d.After} {
		if d.Sensitive && *side != nil && !isUnknown(*side) {
			*side = "(sensitive value)"
		}
	}
	return d
}

// MarshalJSON writes the Public form.
func (d Difference) MarshalJSON() ([]byte, error) {
	type plain Difference
	return json.Marshal(plain(d.Public()))
}

// IsText reports whether the sides are lines of text, which String does not quote.
func (d Difference) IsText() bool {
	return slices.Contains([]Aspect{Shows, Prints, Writes, Rewording}, d.Aspect)
}

// String says in Terraform's terms how the second run differs from the first.
func (d Difference) String() string {
	s := d.sentence()
	if d.Runs > 0 {
		s += fmt.Sprintf(" (in %d of %d runs)", d.Seen, d.Runs)
	}
	return s
}

func (d Difference) sentence() string {
	now := func(is, was string) string {
		if d.After != nil {
			return is
		}
		return was
	}
	place := " in " + d.In
	switch d.In {
	case InPlan, InPriorState, InOutput:
		place = " in the " + d.In
	case "terraform.tfstate":
		place = " in the state"
	}
	switch d.Aspect {
	case Crashes:
		return strings.TrimSuffix(now(fmt.Sprint("the step crashes: ", d.After), fmt.Sprint("the step no longer crashes: ", d.Before)), ": ")
	case Hangs:
		return now("the step does not end within its time limit", "the step no longer hangs")
	case Exits:
		return fmt.Sprintf("the exit status is %v where it was %v", d.After, d.Before)
	case Errs, Warns:
		return fmt.Sprintf("this %s is %s: %s%s", d.Aspect, now("new", "gone"), d.Subject, d.Diagnostic.Place())
	case Leaks:
		return fmt.Sprintf("the sensitive value of %s is %s", d.Subject, now("now printed", "no longer printed"))
	case Plans:
		return fmt.Sprintf("%s is %s where it was %s", d.Subject, inWords(d.After), inWords(d.Before))
	case Drifts:
		return fmt.Sprintf("the plan %s that %s changed outside Terraform", now("now notes", "no longer notes"), d.Subject)
	case Stores:
		if d.Before == nil || d.After == nil {
			return d.Subject + now(" is now", " is no longer") + place
		}
		return fmt.Sprintf("%s is %v%s where it was %v", d.Subject, d.After, place, d.Before)
	case Values:
		return fmt.Sprintf("%s is %s%s where it was %s", d.Subject, d.Side(d.After), place, d.Side(d.Before))
	case Marks:
		return d.Subject + now(" is now sensitive", " is no longer sensitive") + place
	case Shows:
		return "the printed plan shows something else for " + d.Subject
	case Writes:
		if d.Before == nil || d.After == nil {
			return "the file " + d.Subject + now(" is now there", " is no longer there")
		}
		return "the file " + d.Subject + " differs"
	case Prints:
		return "the output of " + d.Subject + " differs"
	case Rewording:
	}
	return "the wording differs"
}

// Side returns one of the two sides for people.
func (d Difference) Side(v Value) string {
	switch {
	case d.Aspect == Values && isUnknown(v):
		return "unknown"
	case d.Sensitive && v != nil:
		return "(sensitive value)"
	case d.Aspect == Values:
		return strings.ReplaceAll(Show(v), `"`+UnknownValue+`"`, UnknownValue)
	case d.Aspect == Plans:
		return inWords(v)
	case v == nil && d.IsText():
		return ""
	case v == nil:
		return "no"
	case v == true:
		return "yes"
	}
	return fmt.Sprint(v)
}

func isUnknown(v Value) bool { s, _ := v.(string); return s == UnknownValue }

func inWords(action Value) string {
	return strings.NewReplacer("delete,create", "replaced", "create,delete", "replaced, the new one first", "no-op", "left alone",
		"forget,create", "replaced, with the old one forgotten", "create,forget", "replaced, with the old one forgotten afterwards",
		"invoke", "invoked", "defer", "deferred",
		"create", "created", "update", "updated", "delete", "destroyed", "forget", "forgotten", "read", "read during apply",
	).Replace(firstPart(fmt.Sprint(action))) + strings.TrimPrefix(fmt.Sprint(action), firstPart(fmt.Sprint(action)))
}

// firstPart returns the action in what Object.fullAction gives.
func firstPart(fullAction string) string {
	action, _, _ := strings.Cut(fullAction, ", ")
	return action
}

// Place returns " (main.tf line 3)", or "" if the diagnostic has none.
func (d Diagnostic) Place() string {
	if d.File == "" {
		return ""
	}
	return fmt.Sprintf(" (%s line %d)", d.File, d.Line)
}

// Distinct leaves out the differences that only repeat an earlier one, as a value in the state
// repeats the planned one.
func Distinct(differences []Difference) []Difference {
	seen := map[[4]string]bool{}
	return slices.DeleteFunc(slices.Clone(differences), func(d Difference) bool {
		before, _ := json.Marshal(d.Before)
		after, _ := json.Marshal(d.After)
		id := [4]string{string(d.Aspect), d.Subject, string(before), string(after)}
		repeats := seen[id]
		seen[id] = true
		return repeats
	})
}

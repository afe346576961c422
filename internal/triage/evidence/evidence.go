// Package evidence says whether a run shows what a reporter saw.
//
// It does not look for a symptom in the report. It takes what a run did, and looks for that in the
// report: a crash (crash.go), a diagnostic (diagnostic.go), an exit status, or lines of output and of
// written files (output.go). What the expected behaviour has too is no evidence. Each thing that is
// found is a Clue, which can then be looked for in a run on another release.
package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/observe"
)

// A Kind says what sort of thing a clue is.
type Kind int

// The kinds of clue.
const (
	Crash Kind = iota + 1
	Hang
	Error
	Warning
	// Status is an exit status, and Success that a step passes where an error is expected.
	Status
	Success
	// Output is text that a step printed or wrote.
	Output
	// Given is the user's own symptoms.
	Given
)

// A Clue is one thing that both a run and the report show.
type Clue struct {
	Kind Kind
	// Step is the step that shows it.
	Step observe.Step
	// Diagnostic is that of an Error or a Warning, and key holds the clauses of it that make it this one.
	Diagnostic observe.Diagnostic
	key        []clause
	// Text is that of an Output, and File where it was written, or "" if it was printed.
	Text, File string
	// Weak says that a sound release would show it too, for all that the report tells. It is then
	// evidence only if some release does not.
	Weak bool
	// Symptoms are those of a Given.
	Symptoms []observe.Symptom
}

// String says what the step does.
func (c Clue) String() string {
	switch c.Kind {
	case Crash:
		return strings.TrimSuffix("crashes: "+c.Step.Panic, ": ")
	case Hang:
		return "does not end"
	case Error:
		return "fails with: " + c.Diagnostic.Summary
	case Warning:
		return "warns: " + c.Diagnostic.Summary
	case Status:
		return fmt.Sprint("exits with ", c.Step.Exit)
	case Success:
		return "succeeds, where an error is expected"
	case Output:
		if c.File != "" {
			return fmt.Sprintf("writes to %s: %s", c.File, observe.Flatten(c.Text))
		}
		return "prints: " + observe.Flatten(c.Text)
	case Given:
	}
	return "shows the given symptom"
}

// IsFailure reports whether the clue is a way in which a step fails.
func (c Clue) IsFailure() bool {
	return c.Kind == Crash || c.Kind == Hang || c.Kind == Error || (c.Kind == Given && c.Step.Failed())
}

// IsEvident reports whether the clue is a bug whatever the configuration is.
func (c Clue) IsEvident() bool {
	return c.Kind == Crash || (c.Kind == Given && c.Step.Crashed) || (c.Kind == Error && AdmitsBug(c.Diagnostic))
}

// MayBeAGap reports whether the clue is an error that an excerpt gives by itself, for what it leaves out.
func (c Clue) MayBeAGap() bool {
	return c.Kind == Error && (namesRE.MatchString(c.Diagnostic.Summary) || missingFileRE.MatchString(c.Diagnostic.String()))
}

// In reports whether the same step of another run shows the clue.
func (c Clue) In(step observe.Step) bool {
	switch c.Kind {
	case Crash:
		return step.Crashed && sameCrash(crashOf(c.Step.Observation, c.Step.Stderr), crashOf(step.Observation, step.Stderr))
	case Hang:
		return step.Hung
	case Error, Warning:
		_, found := c.counterpart(step)
		return found
	case Status:
		return step.Exit == c.Step.Exit && !step.Crashed
	case Success:
		return !step.Failed()
	case Output:
		return Prints(step, c.File, c.Text)
	case Given:
	}
	return holds(c.Symptoms, step)
}

func holds(symptoms []observe.Symptom, step observe.Step) bool {
	return observe.Holds(symptoms, observe.Output{Stdout: step.Stdout, Stderr: step.Stderr}, step.Observation, false)
}

// Evidence is what there is to look for. It never changes.
type Evidence struct {
	issue.Account
	given []observe.Symptom
	// anyBug says that there is no report, so that whatever is evidently a bug counts.
	anyBug bool
	// parts are the report's Actual, Elsewhere and Later, and expected its Expected.
	parts    [3]part
	expected part
	title    passage
}

// A part is an issue.Part, read as output.
type part struct {
	issue.Part
	passage
	crashes          []crash
	errors, warnings []observe.Diagnostic
}

func readPart(p issue.Part) part {
	read := part{Part: p, passage: newPassage(strings.Join(p.Texts(), "\n"))}
	for _, text := range p.Texts() {
		o := observe.ReadPasted(text)
		if o.Crashed || (!observe.ProviderCrashed(text) && len(observe.Frames(text)) > 0 && len(o.Errors()) == 0) {
			read.crashes = append(read.crashes, crashOf(o, text))
		}
		// Two blank lines end a diagnostic, so that the reporter's own words are not taken for its detail.
		var diagnostics []observe.Diagnostic
		for piece := range strings.SplitSeq(text, "\n\n\n") {
			diagnostics = append(diagnostics, observe.Diagnostics(piece)...)
		}
		for _, d := range diagnostics {
			if d.Warning {
				read.warnings = append(read.warnings, d)
			} else if !issue.IsWrappers(d) && !d.OnlyAnnounces() {
				read.errors = append(read.errors, d)
			}
		}
	}
	return read
}

func (p part) showsFailure() bool { return len(p.crashes)+len(p.errors) > 0 }

// Read returns the evidence in a report.
func Read(a issue.Account) *Evidence {
	e := &Evidence{Account: a, expected: readPart(a.Expected), title: newPassage(a.Title)}
	for i, p := range []issue.Part{a.Actual, a.Elsewhere, a.Later} {
		e.parts[i] = readPart(p)
		e.parts[i].errors = slices.DeleteFunc(e.parts[i].errors, e.isExpected)
		e.parts[i].warnings = slices.DeleteFunc(e.parts[i].warnings, e.isExpected)
	}
	return e
}

// With returns the evidence with the user's symptoms in place of what the report shows.
func (e Evidence) With(symptoms []observe.Symptom) *Evidence {
	e.given = symptoms
	return &e
}

// Unreported returns the evidence for a project that comes with no report.
func Unreported() *Evidence { return &Evidence{anyBug: true} }

// telling returns the part that has the failure to look for. A failure outside the actual behaviour
// may be from some other attempt, so it counts only if the actual behaviour has none of its own and
// leaves room for one.
func (e *Evidence) telling() part {
	actual := e.parts[0]
	isSilent := len(actual.words) < 8 && len(units(strings.Join(actual.Code, "\n"))) == 0
	if actual.showsFailure() || (!isSilent && !e.Fails && !e.Crashes) || (e.WantsError && !isSilent && !e.Crashes && !e.AboutMessage) {
		return actual
	}
	for _, p := range e.parts[1:] {
		if p.showsFailure() {
			return p
		}
	}
	if isSilent {
		return e.parts[1]
	}
	return actual
}

// NamesFailure reports whether the report shows or describes a crash, a hang or an error. Nothing
// else in a run can then reproduce it.
func (e *Evidence) NamesFailure() bool {
	return e.given != nil || (e.WrongStatus == nil && (e.telling().showsFailure() || e.Crashes || e.Hangs || e.namesCycle()))
}

// Wanted says in a few words what was looked for, or returns "" if the report shows nothing.
func (e *Evidence) Wanted() string {
	switch p := e.telling(); {
	case e.given != nil:
		return "the given symptom"
	case e.WrongStatus != nil:
		return fmt.Sprint("the exit status ", *e.WrongStatus)
	case len(p.crashes) > 0 && p.crashes[0].message != "":
		return fmt.Sprintf("the crash %q", p.crashes[0].message)
	case len(p.errors) > 0 && len(p.crashes) == 0:
		return fmt.Sprintf("the error %q", p.errors[0].Summary)
	case e.Crashes, len(p.crashes) > 0:
		return "a crash"
	case e.Hangs:
		return "a hang"
	case e.namesCycle():
		return "a cycle"
	case len(e.pastedUnits()) > 0:
		return "the pasted output"
	}
	return ""
}

// Happened returns what the report says happened.
func (e *Evidence) Happened() string {
	return e.Title + "\n" + strings.Join(slices.Concat(e.parts[0].Texts(), e.parts[1].Texts(), e.telling().Texts()), "\n")
}

// Text returns that and what should have, for finding what the report speaks of.
func (e *Evidence) Text() string { return e.Happened() + "\n" + strings.Join(e.expected.Texts(), "\n") }

// IsBlank reports whether there is neither text nor a given symptom, as for a project whose owner asks only
// whether anything goes wrong.
func (e *Evidence) IsBlank() bool { return e.given == nil && strings.TrimSpace(e.Text()) == "" }

// Find returns the clues in the steps of a run, the most telling first. All are of one kind. config is
// the text of the configuration.
func (e *Evidence) Find(steps []observe.Step, config string) []Clue {
	if e.WrongStatus != nil && e.given == nil {
		return e.status(steps)
	}
	// An earlier step may fail rightly, as an apply does whose error must not keep a destroy from working.
	// But after init every step fails as that did.
	inits := slices.DeleteFunc(slices.Clone(steps), func(s observe.Step) bool { return s.Subcommand != "init" })
	for _, step := range slices.Backward(slices.Concat(steps, inits)) {
		if clues := e.failures(step); len(clues) > 0 {
			return clues
		}
	}
	if e.NamesFailure() || len(steps) == 0 {
		return nil
	}
	for _, step := range steps {
		if clues := e.warnings(step); len(clues) > 0 {
			return clues
		}
	}
	return e.outputs(steps, config)
}

func (e *Evidence) failures(step observe.Step) []Clue {
	switch {
	case e.given != nil && holds(e.given, step):
		return []Clue{{Kind: Given, Step: step, Symptoms: e.given}}
	case e.given != nil:
		return nil
	case step.Crashed && e.showsCrash(step):
		return []Clue{{Kind: Crash, Step: step}}
	case step.Hung && e.Hangs:
		return []Clue{{Kind: Hang, Step: step}}
	case step.Crashed, step.Hung:
		return nil
	}
	return e.errors(step)
}

// status finds the wrong exit status in the last step, which must also have any error that is pasted.
func (e *Evidence) status(steps []observe.Step) []Clue {
	if len(steps) == 0 {
		return nil
	}
	last, pasted := steps[len(steps)-1], e.parts[0].errors
	isPasted := func(d observe.Diagnostic) bool {
		return slices.ContainsFunc(pasted, func(p observe.Diagnostic) bool { return agrees(d, p) })
	}
	errs := last.Errors()
	if last.Exit != *e.WrongStatus || last.Crashed || slices.ContainsFunc(steps[:len(steps)-1], observe.Step.Failed) ||
		(len(pasted)+len(errs) > 0 && !slices.ContainsFunc(errs, isPasted)) {
		return nil
	}
	// The status 2 of a plan is right if the plan has changes, so a report that says it has none must be borne out.
	if last.Exit == 2 && e.parts[0].has("no changes") && !strings.Contains(last.Stdout, "No changes") {
		return nil
	}
	return []Clue{{Kind: Status, Step: last}}
}

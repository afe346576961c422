// Package judge decides whether runs of a scenario show the bug of a report. It runs nothing, and it does
// not care who proposed the scenario: how far it trusts one follows from what was Assumed for it.
//
// It takes what a run did, and looks for that in the report (find.go): a crash, a diagnostic, or lines of
// output. Each thing that it finds is a Symptom. It then puts every other release on one side of the
// symptom or on neither (sides.go), and accepts a symptom only if that tells wrong from right (weigh.go).
// Last it says how a scenario can check for it (check.go). Import, which has no run, gets the check that a
// run would most likely earn (predict.go).
package judge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Judge knows one report. It never changes.
type Judge struct {
	issue.Account
	// given holds the user's own symptoms, which take the place of all that the report shows.
	given []observe.Symptom
	// happened is the part of the report with the failure to look for, or else its actual behaviour. isAside
	// says that the failure is outside the actual behaviour, and so may be from some other attempt.
	happened, expected part
	isAside            bool
	// pasted holds every diagnostic in the report.
	pasted []observe.Diagnostic
	title  passage
	// said is what the reporter says happened, in words of their own, and wanted what they say should have.
	said, wanted string
}

// A part is some sections of a report, read as output.
type part struct {
	issue.Part
	passage
	crashes          []crash
	errors, warnings []observe.Diagnostic
}

var elisionRE = text.Regexp(english.Elision)

func readPart(p issue.Part) part {
	read := part{Part: p, passage: newPassage(strings.Join(p.Texts(), "\n"))}
	for _, text := range p.Texts() {
		o := observe.ReadPasted(text)
		if o.Crashed || (!observe.ProviderCrashed(text) && len(observe.Frames(text)) > 0 && len(o.Errors()) == 0) {
			read.crashes = append(read.crashes, crashOf(o, text))
		}
		// Two blank lines end a diagnostic, so that the reporter's own words are not taken for its detail.
		for piece := range strings.SplitSeq(text, "\n\n\n") {
			for _, d := range observe.Diagnostics(piece) {
				if d.Warning {
					read.warnings = append(read.warnings, d)
				} else if !d.Is(observe.FromWrapper | observe.Preamble) {
					read.errors = append(read.errors, d)
				}
			}
		}
	}
	return read
}

func (p part) showsFailure() bool { return len(p.crashes)+len(p.errors) > 0 }

// New returns the judge of a report. For a project that comes with none, the account is empty.
func New(a issue.Account) *Judge {
	j := &Judge{Account: a, expected: readPart(a.Expected), title: newPassage(a.Title), wanted: strings.Join(a.Expected.Texts(), "\n")}
	j.pasted = slices.Concat(j.expected.errors, j.expected.warnings)
	parts := []part{readPart(a.Actual), readPart(a.Elsewhere), readPart(a.Later)}
	for i, p := range parts {
		j.pasted = slices.Concat(j.pasted, p.errors, p.warnings)
		parts[i].errors, parts[i].warnings = slices.DeleteFunc(p.errors, j.isExpected), slices.DeleteFunc(p.warnings, j.isExpected)
	}
	const fewWords = 8
	j.happened, j.said = parts[0], a.Title+"\n"+a.Actual.Prose
	isSilent := len(j.happened.words) < fewWords && len(statementsIn(a.Actual.Code))+len(assignmentsIn(a.Actual.Prose)) == 0
	if len(j.happened.words) == 0 {
		j.happened, j.said = parts[1], a.Title+"\n"+a.Elsewhere.Prose
	}
	if i := slices.IndexFunc(parts, part.showsFailure); i > 0 {
		switch tellsOfFailure := english.Failure.Affirmed(j.said) || english.Crash.Affirmed(j.said); {
		case tellsOfFailure, isSilent && !j.wantsError():
			j.happened = parts[i]
		case j.wantsError(): // that is the error which should have come
			j.expected.errors = append(j.expected.errors, parts[i].errors...)
		default:
			j.happened.crashes, j.happened.errors, j.isAside = parts[i].crashes, parts[i].errors, true
		}
	}
	return j
}

// With returns the judge with the user's symptoms in place of what the report shows.
func (j Judge) With(symptoms []observe.Symptom) *Judge {
	j.given = symptoms
	return &j
}

// wantsError reports whether the expected behaviour is that a step fails.
func (j *Judge) wantsError() bool {
	return len(j.expected.errors) > 0 || (english.Failure.Affirmed(j.wanted) && !english.Success.In(j.wanted))
}

// isAboutWording reports whether the complaint is the words of an error, and not that there is one.
func (j *Judge) isAboutWording() bool {
	return len(j.expected.errors) > 0 || english.Wording.Weight(j.said+"\n"+j.Expected.Prose) > 1
}

var statusRE = text.Regexp(`(?i)(?:exit(?:s|ed|ing)?|exit[ -]?code|return(?:s|ed| code)|\brc|\$\?)\b(?: \w+){0,3}[ :=\x60"]+([012]|zero|successfully)\b|\$\?\s*\n([012])\b`)

// status returns the exit status that the report gives.
func (j *Judge) status() (status int, isGiven bool) {
	m := statusRE().FindStringSubmatch(j.said + "\n" + strings.Join(j.Actual.Code, "\n"))
	if m != nil {
		status, _ = strconv.Atoi(m[1] + m[2]) // the words mean 0
	}
	// A CI log ends with the status of any failure, which is no complaint.
	return status, m != nil && (status != 1 || english.ExitStatus.In(j.Title))
}

// PastesFailure reports whether the report shows a crash or an error as what happened. Nothing else in a
// run can then be its bug.
func (j *Judge) PastesFailure() bool {
	return j.given != nil || (j.happened.showsFailure() && !j.isAside)
}

// Wanted says in a few words what a run must show, or returns "" if the report shows nothing.
func (j *Judge) Wanted() string {
	switch p := j.happened; {
	case j.given != nil:
		return "the given symptom"
	case len(p.crashes) > 0 && p.crashes[0].message != "":
		return fmt.Sprintf("the crash %q", p.crashes[0].message)
	case len(p.crashes) > 0:
		return "a crash"
	case len(p.errors) > 0:
		return fmt.Sprintf("the error %q", p.errors[0].Summary)
	case len(j.pastedStatements())+len(p.warnings) > 0:
		return "the pasted output"
	case english.Crash.Affirmed(j.said):
		return "a crash"
	case english.Hang.Affirmed(j.said):
		return "a hang"
	}
	return ""
}

// Demands returns what any reproduction must show, as the report has it. It is empty if the report has nothing to match.
func (j *Judge) Demands() (shown []string) {
	if j.PastesFailure() && len(j.happened.crashes) == 0 && j.given == nil {
		for _, d := range j.happened.errors {
			shown = append(shown, observe.WithoutTrace(d.String()))
		}
	} else if j.PastesFailure() || english.Crash.Affirmed(j.said) {
		return []string{j.Wanted()}
	}
	for _, s := range j.pastedStatements() {
		if len(shown) == 0 && j.contradicts(s, "") && !unstableRE().MatchString(s.Text) {
			shown = append(shown, s.Text)
		}
	}
	return shown
}

// Happened returns all that the report says happened.
func (j *Judge) Happened() string {
	return strings.Join(slices.Concat([]string{j.Title}, j.Actual.Texts(), j.Elsewhere.Texts(), j.happened.Texts()), "\n")
}

// Text returns that and what should have, for ranking by what the report speaks of.
func (j *Judge) Text() string { return j.Happened() + "\n" + j.wanted }

// Failures returns the errors that the report shows as what happened.
func (j *Judge) Failures() []observe.Diagnostic { return j.happened.errors }

// ExpectedErrors returns the errors that the report shows as the right behaviour.
func (j *Judge) ExpectedErrors() []observe.Diagnostic { return j.expected.errors }

// isBlank reports whether there is no report, as for a project whose owner asks whether anything goes wrong.
func (j *Judge) isBlank() bool { return j.given == nil && strings.TrimSpace(j.Text()) == "" }

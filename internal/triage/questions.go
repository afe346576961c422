package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
)

// explain fills in the result of a triage that has no finding: what was tried, and what to ask.
func (t *triage) explain(in intake.Input) error {
	r := &t.result
	ask := func(format string, args ...any) { r.Questions = append(r.Questions, fmt.Sprintf(format, args...)) }
	if r.Reported.IsZero() {
		ask("Which release shows it? Please paste the output of terraform version.")
	}
	if len(t.attempts) == 0 {
		if in.Refusal != nil {
			t.note("Nothing was run, because %v.", in.Refusal)
		}
		ask("Which configuration shows it? Please paste the .tf files, as small as you can make them, and the commands that you ran.")
		return nil
	}
	a := t.attempts[max(0, slices.IndexFunc(t.attempts, func(a *attempt) bool { return t.ran(a) && !a.isVaried() && !a.assumed.Has(judge.Invention) }))]
	// One that gives a reported failure is nearer, though the judge did not accept it.
	if i := slices.IndexFunc(t.attempts, func(a *attempt) bool { return len(a.symptoms) > 0 && a.symptoms[0].Message() != "" }); i >= 0 {
		a = t.attempts[i]
	}
	r.Repairs, r.Assumed, r.Tried = a.repairs(), a.guesses(), t.summary()
	step, errs := t.judge.Obstacle(a.first())
	switch {
	case a.isSure():
		t.note("On %s, %s %s. But no scenario that was tried has just that as its bug.", a.on, a.command(a.symptoms[0].Step), observe.Mask(a.symptoms[0].String()))
	case len(a.symptoms) > 0 && a.symptoms[0].Message() != "":
		ask("%s gives what you reported, but on every release, as it would if the report only left something out. "+
			"Can you paste all the files that it reads, with any .tfvars?", a.command(a.symptoms[0].Step))
	case t.ran(a):
		if !a.trial.Assumed.Has(judge.Omission) {
			r.Outcome = result.Unreproduced
		}
	case len(errs) == 0 && a.first().Verdict != result.OK:
		t.note("It could not be run on %s: %s.", a.on, t.describe(a))
	case len(errs) > 0 && (t.judge.PastesFailure() || len(r.Repairs) > 0):
		ask("%s fails on %s with an error that the report does not show. What does the configuration lack? %s", a.command(step), a.on, quote(errs[0]))
	}
	if t.noteOtherCrash(a) {
		t.runner.Progress.Note("if that is the crash which the reporter means, triage again with --symptom '<crash>'")
	}
	if did := t.unrepaired.whatItDid(); did != "" && !t.judge.PastesFailure() {
		ask("On %s, as the report stands, %s\nIs that what you mean? If not, please paste your output, and say which line of it is wrong.", t.unrepaired.on, did)
	}
	for _, step := range a.leftOut {
		ask("This step could not be carried out. Which command or which edit was it? %s", step)
	}
	for _, note := range a.assumed.Notes(judge.Invention) {
		ask("Can you paste the real thing for this? We %s.", strings.TrimSuffix(note, ", which the report lacks"))
	}
	if _, has := a.trial.Program.File(standin.FileName); has && r.Outcome == result.Unreproduced {
		ask("Does it also happen with terraform_data or null_resource in place of your provider's resources? The provider was only a stand-in here.")
	}
	if r.Outcome == result.Unreproduced && len(r.Questions) < 2 {
		ask("Does it happen in an empty folder, with exactly these files and commands? If it needs existing state, which configuration was applied before?")
	}
	lines := append(slices.Clone(a.trial.Program.Lines), assertion.Line(true, "skip", "this draft has not shown the bug, and asserts nothing"))
	comments := slices.Concat(t.headers(a), []string{strings.TrimPrefix(scenario.UnconfirmedLine, "# ")}, a.notes())
	p, err := assertion.Rewrite(a.trial.Program, scenario.DraftFile, comments, lines)
	if err != nil {
		return err
	}
	return t.Save(scenario.DraftFile, p)
}

func quote(d observe.Diagnostic) string {
	return text.Shorten(observe.Mask(d.String()), 400) + d.Place()
}

// whatItDid tells how an attempt's first run went: its first crash or error, or else what its last step printed.
func (a *attempt) whatItDid() string {
	const mostLines = 8
	steps := a.first().Steps
	if a.first().Verdict != result.OK || len(steps) == 0 {
		return ""
	}
	for _, step := range steps {
		if errs := step.Causes(); step.Crashed {
			return fmt.Sprintf("%s crashes: %s", a.command(step), text.Shorten(observe.Mask(step.Panic), 300))
		} else if len(errs) > 0 {
			return fmt.Sprintf("%s gives this: %s", a.command(step), quote(errs[0]))
		}
	}
	last := steps[len(steps)-1]
	var lines []string
	for _, s := range observe.Statements(last.Stdout) {
		lines = append(lines, text.Shorten(observe.Flatten(observe.Mask(s.Text)), 200))
	}
	for _, d := range last.Diagnostics {
		lines = append(lines, quote(d))
	}
	if len(lines) == 0 {
		return fmt.Sprintf("%s exits with %d.", a.command(last), last.Exit)
	}
	return fmt.Sprintf("%s exits with %d, and its output ends with:\n    %s", a.command(last), last.Exit, strings.Join(lines[max(0, len(lines)-mostLines):], "\n    "))
}

// noteOtherCrash says that an attempt crashed in a way that the report does not show, and reports whether it did.
func (t *triage) noteOtherCrash(a *attempt) bool {
	step, crashes := a.otherCrash()
	switch {
	case !crashes:
	case t.Anonymize: // the command and the message may hold the user's names
		t.note("On %s, a step crashes, but not as the report says. That is a bug too.", a.on)
	default:
		t.note("On %s, %s crashes, but not as the report says: %s. That is a bug too.", a.on, a.command(step), text.Shorten(observe.Mask(step.Panic), 300))
	}
	return crashes
}

// summary says what the attempts were.
func (t *triage) summary() (tried []string) {
	readings, releases := text.Set{}, []release.Build{}
	var variants, traits, runs int
	for _, a := range t.attempts {
		runs += len(a.trial.Home.Results)
		switch {
		case a.assumed.Has(judge.Trait):
			traits++
		case a.isVaried():
			variants++
		case a.on.Is(t.attempts[0].on):
			readings[a.trial.Program.Digest] = true
		}
		if !slices.Contains(releases, a.on.Build) {
			releases = append(releases, a.on.Build)
		}
	}
	slices.SortFunc(releases, release.CompareBuilds)
	tried = append(tried, fmt.Sprintf("%s of the report, in %s on %s", text.Count(len(readings), "reading"), text.Count(runs, "run"),
		text.List(release.Names(releases), "and")))
	if reported := t.result.Reported; !reported.IsZero() && !slices.Contains(releases, reported) {
		tried = append(tried, fmt.Sprintf("not the reported release, %s, which is not among those that could be run; the bug may be in no other", reported))
	}
	if variants > 0 {
		tried = append(tried, text.Count(variants, "variation")+" of the steps")
	}
	if traits > 0 {
		tried = append(tried, text.Count(traits, "variation")+" of the stand-in provider")
	}
	if wanted := t.judge.Wanted(); wanted != "" && !slices.ContainsFunc(t.attempts, (*attempt).isSure) {
		tried = append(tried, "none showed "+wanted)
	}
	return tried
}

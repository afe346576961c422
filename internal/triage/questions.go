package triage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/intake"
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
	if in.Kept != nil {
		return nil
	}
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
	a := t.attempts[max(0, slices.IndexFunc(t.attempts, func(a *attempt) bool { return t.ran(a) && !a.invents() && !a.varied && a.trait == nil }))]
	if i := slices.IndexFunc(t.attempts, (*attempt).isSure); i >= 0 {
		a = t.attempts[i]
	}
	r.Repairs, r.Assumed, r.Tried = a.repaired(), a.assumed(), t.summary()
	switch line, errs := t.obstacle(a); {
	case a.isDoubted:
		ask("%s gives what you reported, but on every release, as it would if the report only left something out. "+
			"Can you paste all the files that it reads, with any .tfvars?", a.clues[0].Step.Command)
	case a.isSure():
		t.note("On %s, %s %s. But no scenario that was tried has just that as its bug.", a.target, a.clues[0].Step.Command, observe.Mask(a.clues[0].String()))
	case t.ran(a):
		r.Outcome = result.Unreproduced
	case len(errs) > 0:
		ask("%s fails on %s with an error that the report does not show. What does the configuration lack? %s%s",
			a.program.Steps[a.program.StepAt(line)].Bare(), a.target, text.Shorten(observe.Mask(errs[0].String()), 400), errs[0].Place())
	default:
		t.note("It could not be run on %s: %s.", a.target, t.describe(a))
	}
	if t.noteOtherCrash(a) {
		t.note("If that is the crash which the reporter means, triage again with --symptom '<crash>'.")
	}
	if t.evidence.Wanted() == "" {
		ask("What exactly goes wrong? Please paste the output that you got, and say which line of it should be different.")
	}
	for _, step := range a.leftOut {
		ask("This step could not be carried out. Which command or which edit was it? %s", step)
	}
	for _, repair := range a.repairs {
		if repair.Invents {
			ask("Can you paste the real thing for this? We %s.", strings.TrimSuffix(repair.Text, ", which the report lacks"))
		}
	}
	if _, has := a.program.File(standin.FileName); has && r.Outcome == result.Unreproduced {
		ask("Does it also happen with terraform_data or null_resource in place of your provider's resources? The provider was only a stand-in here.")
	}
	if r.Outcome == result.Unreproduced && len(r.Questions) == 0 {
		ask("Does it happen in an empty folder, with exactly these files and commands? If it needs existing state, which configuration was applied before?")
	}
	lines := append(slices.Clone(a.program.Lines), diff.Assertion(true, "skip", "this draft has not shown the bug, and asserts nothing"))
	p, err := diff.Rewrite(a.program, DraftFile, slices.Concat(a.headers(), diff.CarriedHeaders(a.program, release.Build{}),
		[]string{strings.TrimPrefix(scenario.UnconfirmedLine, "# ")}, a.notesOnScenario()), lines)
	if err != nil {
		return err
	}
	return t.Save(DraftFile, p)
}

// noteOtherCrash says that an attempt crashed in a way that the report does not show, and reports whether it did.
func (t *triage) noteOtherCrash(a *attempt) bool {
	switch step := a.crash(); {
	case step == nil || a.isSure():
		return false
	case t.Anonymize: // the command and the message may hold the user's names
		t.note("On %s, a step crashes, but not as the report says. That is a bug too.", a.target)
	default:
		t.note("On %s, %s crashes, but not as the report says: %s. That is a bug too.", a.target, step.Command, text.Shorten(observe.Mask(step.Panic), 300))
	}
	return true
}

// summary says what the attempts were.
func (t *triage) summary() (tried []string) {
	readings, releases := text.Set{}, []release.Build{}
	var variants, traits, runs int
	for _, a := range t.attempts {
		runs += len(a.runs)
		switch {
		case a.varied:
			variants++
		case a.trait != nil:
			traits++
		case a.target.Is(t.attempts[0].target):
			readings[a.program.Digest] = true
		}
		if !slices.Contains(releases, a.target.Build) {
			releases = append(releases, a.target.Build)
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
	if wanted := t.evidence.Wanted(); wanted != "" && !slices.ContainsFunc(t.attempts, (*attempt).isSure) {
		tried = append(tried, "none showed "+wanted)
	}
	return tried
}

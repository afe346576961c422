package issue

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	notOursRE  = regexp.MustCompile(`(?i)exit(?:ed)? (?:with )?(?:code|status)|^Process completed|^Terraform exited`)
	telltaleRE = regexp.MustCompile(`(?i)is a bug in|always a bug|panic|cannot be saved in state`)
	crashRE    = regexp.MustCompile(`(?i)\b(?:crash(?:es|ed)?|panic(?:s|ked)?|segfaults?)\b`)
	hangRE     = regexp.MustCompile(`(?i)\b(?:hangs?|hung|never (?:finishes|ends|returns|completes)|freezes|(?:spins|runs|stuck) (?:forever|indefinitely))\b`)
	denialRE   = regexp.MustCompile(`(?i)(?:\b(?:no|not|without|never|instead of|rather than)\b|n't\b)[^.,;\n]*|\b(?:error|crash|panic)s? (?:(?:did|does|do|should|would|must) ?(?:not|n't)|never) \w+|\berror-free`)
	refusalRE  = regexp.MustCompile(`(?i)\b(?:errors?|fail(?:s|ed|ure)?|reject(?:s|ed)?|refus(?:es?|ed|al)|diagnostics?|complain(?:s|t)?)\b`)
	elidedRE   = regexp.MustCompile(`\.\.\.|…|<[^>]*>|\*{3,}|(?i:\bx{4,}\b|\bredacted\b)`)
)

// symptom works out how the bug shows, and what correct behaviour is.
func (r *report) symptom() draft.Check {
	expected := r.text(markdown.Expected)
	outputs := r.outputs(markdown.Actual, markdown.Debug)
	wantsError := expectsError(expected)
	// Where all that is asked is "no crash", the fix may well be an error message.
	onlyNoCrash := slices.ContainsFunc(denialRE.FindAllString(expected, -1), crashRE.MatchString) && !refusalRE.MatchString(expected)
	var wanted []observe.Diagnostic
	for _, output := range r.outputs(markdown.Expected) {
		wanted = append(wanted, observe.Diagnostics(output)...)
	}
	failure := func(outputs []string) (draft.Check, bool) {
		for _, output := range outputs {
			if o := observe.ReadPasted(elidedRE.ReplaceAllString(output, "_")); o.Crashed {
				return r.allowError(draft.Check{Symptoms: o.Symptoms()}, wantsError || onlyNoCrash), true
			}
			if symptoms, among := errorIn(output, wanted); len(symptoms) > 0 {
				if check, ok := r.correctError(output, wantsError && len(wanted) == 0 && !among); ok {
					return check, true
				}
				if len(symptoms) == 1 {
					r.draft.Notef("the report gives only the error's first line, which an unrelated error may share")
				}
				check := draft.Check{Symptoms: symptoms, NoSymptom: draft.Assert("! diag -error", strings.Join(symptoms, ".*"))}
				return r.allowError(check, wantsError || among), true
			}
		}
		return draft.Check{}, false
	}
	if check, ok := failure(outputs); ok {
		return check
	}
	if check, ok := r.wrongResult(expected, wantsError); ok {
		return check
	}
	if exitsZeroRE.MatchString(r.text(markdown.Actual)) && (wantsError || nonZeroRE.MatchString(expected)) {
		return r.mustFail()
	}
	// An error elsewhere may be from some other attempt, or be the one that should have come.
	if check, ok := failure(r.outputs(markdown.Steps, markdown.Description, markdown.Config, markdown.Context)); ok {
		r.draft.Notef("the actual behaviour shows no error; guessed that one elsewhere in the report is the bug")
		return check
	}
	said := denialRE.ReplaceAllStringFunc(r.text(markdown.Actual)+"\n"+r.draft.Title, func(s string) string { return hangRE.FindString(s) })
	switch {
	case observe.ProviderCrashed(strings.Join(outputs, "\n")):
		r.draft.Notef("the crash is a provider's and not Terraform's own, so a stand-in will not show it")
	case crashRE.MatchString(said):
		r.draft.Notef("the report speaks of a crash and does not show it; any crash counts as the bug")
		return r.allowError(draft.Check{Symptoms: []string{observe.Crash}}, wantsError || onlyNoCrash)
	case hangRE.MatchString(said):
		r.draft.Notef("the report speaks of a hang; a step that takes longer than the timeout counts as the bug")
		return draft.Check{Symptoms: []string{observe.Hang}}
	}
	return r.unknownSymptom("an error, a crash or a wrong result to recognise the bug by; " +
		"write the symptom and assert the correct behaviour, or use --symptom")
}

// IsWrappers reports whether a pasted error is that of a CI system or a wrapper, which only says that Terraform failed.
func IsWrappers(d observe.Diagnostic) bool { return notOursRE.MatchString(d.Summary) }

// expectsError reports whether an account of the expected behaviour asks for an error, and does not
// only say that there should be none.
func expectsError(expected string) bool {
	return refusalRE.MatchString(denialRE.ReplaceAllString(expected, ""))
}

func (r *report) allowError(check draft.Check, allowed bool) draft.Check {
	check.MayFail, check.Expected = allowed, r.text(markdown.Expected)
	if allowed {
		r.draft.Notef("guessed that some other error from the last step is correct behaviour")
	}
	return check
}

// errorIn returns the symptoms of the error that is the bug, and whether it is among others that
// may be correct.
func errorIn(output string, wanted []observe.Diagnostic) (symptoms []string, among bool) {
	all := slices.DeleteFunc(observe.Diagnostics(output), func(d observe.Diagnostic) bool {
		return d.Warning || IsWrappers(d)
	})
	const most = 50
	all = all[:min(len(all), most)]
	isWanted := text.Set{}
	for _, d := range wanted[:min(len(wanted), most)] {
		isWanted[strings.Join(derive(d), " ")] = true
	}
	unwanted := slices.DeleteFunc(slices.Clone(all), func(d observe.Diagnostic) bool {
		return len(wanted) > 0 && isWanted[strings.Join(derive(d), " ")]
	})
	if len(unwanted) == 0 {
		return nil, false
	}
	chosen := unwanted[max(0, slices.IndexFunc(unwanted, func(d observe.Diagnostic) bool { return telltaleRE.MatchString(d.String()) }))]
	return derive(chosen), chosen.Summary != all[0].Summary
}

func derive(d observe.Diagnostic) []string {
	// An error quoted in a sentence may have its detail on the same line.
	summary, detail, _ := strings.Cut(d.Summary, ". ")
	d.Summary, d.Detail = elidedRE.ReplaceAllString(summary, "_"), elidedRE.ReplaceAllString(cmp.Or(d.Detail, detail), "_")
	return d.Symptoms()
}

const exitWord = `\b(?:exit(?:s|ed|ing)?|return(?:s|ed)?|status|rc)\b(?: \w+){0,3}[ :=\x60]+`

var (
	exitsZeroRE  = regexp.MustCompile(`(?i)` + exitWord + `(?:0|zero|successfully)\b|\$\?\s*\n0\b|[^-] zero (?:exit|status|return)`)
	nonZeroRE    = regexp.MustCompile(`(?i)\bnon-? ?zero\b|\b(?:exit(?:s|ed)?|return code)\b(?: \w+){0,3}[ :=\x60]+1\b`)
	succeedsRE   = regexp.MustCompile(`(?i)\bshould (?:have )?(?:succeed|work|pass|complete)`)
	leakRE       = regexp.MustCompile(`(?i)\b(?:leak|disclos)(?:e?s|e|ed|ing)?\b|\b(?:redacted|masked|(?:plain|clear) ?text)\b`)
	secretRE     = regexp.MustCompile(`(?i)\b(?:sensitive|secrets?|passwords?|credentials?)\b`)
	showsRE      = regexp.MustCompile(`(?i)\b(?:print|show|log|display|expos|reveal|hid|visible|appear|say|include|including|contain)(?:e?s|e|e?d|ged|den|n|ing)?\b`)
	subcommandRE = regexp.MustCompile(`(?:terraform|tofu) (fmt|test|show|output|state|import|console|refresh|workspace)\b|\b(init|validate|destroy)\b`)
	// A reporter who says one of these wants the error that they got to give way to another.
	anotherRE = regexp.MustCompile(`(?i)\b(?:instead|rather than|different|another|other than|misleading|confusing|unrelated|internal|` +
		`proper|clear(?:er)?|helpful|meaningful|better|normal|regular|ordinary|friendly|useful)\b`)
)

// correctError returns the check for an error in output that a fixed release may print too, and
// that is therefore no symptom. The complaint is then about the exit status, a secret in the
// error, or something that cannot be told. wantsSomeError says that the reporter expects an error
// without showing one.
func (r *report) correctError(output string, wantsSomeError bool) (draft.Check, bool) {
	expected, words := r.text(markdown.Expected), r.complaint()
	exitsZero, wantsStatus := exitsZeroRE.MatchString(r.text(markdown.Actual)), nonZeroRE.MatchString(expected)
	wantsSomeError = wantsSomeError && !succeedsRE.MatchString(expected)
	switch {
	case telltaleRE.MatchString(output):
		return draft.Check{}, false
	case wantsStatus && exitsZero:
		return r.mustFail(), true
	case wantsStatus, wantsSomeError && (exitsZero || !anotherRE.MatchString(words)):
	case leakRE.MatchString(words), secretRE.MatchString(words) && showsRE.MatchString(words):
	default:
		return draft.Check{}, false
	}
	return r.unknownSymptom("what is wrong in an error that may itself be correct; put ? before its step, " +
		"assert what it should print, and write the wrong part as the symptom"), true
}

// complaint returns the reporter's own words about the behaviour.
func (r *report) complaint() string {
	lines := []string{r.draft.Title}
	for _, it := range r.items {
		if it.section == markdown.Expected || it.section == markdown.Actual {
			lines = append(lines, it.prose)
		}
	}
	return strings.Join(lines, "\n")
}

// mustFail returns the check for a step that exits with 0 and should not. Every release that is
// well would have the bug if it were put on the wrong step, so there must be no doubt which that is.
func (r *report) mustFail() draft.Check {
	var subcommands []string
	for _, step := range r.draft.Steps {
		if draft.IsRun(step) && !slices.Contains([]string{"show", "output", "state", "destroy"}, step.Subcommand()) {
			subcommands = append(subcommands, step.Subcommand())
		}
	}
	// An apply fails wherever its plan should have.
	if slices.Equal(subcommands, []string{"plan", "apply"}) {
		subcommands = subcommands[1:]
	}
	said := strings.ToLower(r.text(markdown.Expected, markdown.Actual))
	namesAnother := slices.ContainsFunc(subcommandRE.FindAllStringSubmatch(said, -1), func(m []string) bool {
		return !slices.Contains(subcommands, m[1]+m[2])
	})
	if len(subcommands) != 1 || namesAnother {
		return r.unknownSymptom("which step should fail and does not; put [symptom] ! before it, and delete the symptom header")
	}
	r.draft.Notef("guessed that the bug is the exit status: terraform %s must fail", subcommands[0])
	return draft.Check{
		MustFail: true, MayFail: true, Expected: r.text(markdown.Expected), Actual: r.text(markdown.Actual),
		Prints: func(c shell.Command) bool { return c.Subcommand() == subcommands[0] },
	}
}

// unknownSymptom returns the placeholder, and notes what is missing.
func (r *report) unknownSymptom(missing string) draft.Check {
	r.draft.Notef("missing: %s", missing)
	return draft.Check{Symptoms: []string{draft.UnknownSymptom}}
}

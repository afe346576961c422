package issue

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/symptom"
)

var (
	notOursRE   = regexp.MustCompile(`(?i)exit(?:ed)? (?:with )?(?:code|status)|^Process completed|^Terraform exited`)
	telltaleRE  = regexp.MustCompile(`(?i)is a bug in|always a bug|panic|cannot be saved in state`)
	providersRE = regexp.MustCompile(`plugin crashed|Stack trace from the|plugin\.terraform-provider\S+ panic`)
	crashRE     = regexp.MustCompile(`(?i)\b(?:crash(?:es|ed)?|panic(?:s|ked)?|segfaults?)\b`)
	hangRE      = regexp.MustCompile(`(?i)\b(?:hangs?|hung|never (?:finishes|ends|returns|completes)|freezes|(?:spins|runs|stuck) (?:forever|indefinitely))\b`)
	denialRE    = regexp.MustCompile(`(?i)(?:\b(?:no|not|without|never|instead of|rather than)\b|n't\b)[^.,;\n]*|\b(?:error|crash|panic)s? (?:(?:did|does|do|should|would|must) ?(?:not|n't)|never) \w+|\berror-free`)
	refusalRE   = regexp.MustCompile(`(?i)\b(?:errors?|fail(?:s|ed|ure)?|reject(?:s|ed)?|refus(?:es?|ed|al)|diagnostics?|complain(?:s|t)?)\b`)
	stackRE     = regexp.MustCompile(`(?m)^goroutine \d+ \[`)
	elidedRE    = regexp.MustCompile(`\.\.\.|…|<[^>]*>|\*{3,}|(?i:\bx{4,}\b|\bredacted\b)`)
)

// symptom works out how the bug shows, and what correct behaviour is.
func (r *report) symptom() draft.Check {
	expected := r.text(markdown.Expected)
	outputs := r.outputs(markdown.Actual, markdown.Debug)
	wantsError := refusalRE.MatchString(denialRE.ReplaceAllString(expected, ""))
	// Where all that is asked is "no crash", the fix may well be an error message.
	onlyNoCrash := slices.ContainsFunc(denialRE.FindAllString(expected, -1), crashRE.MatchString) && !refusalRE.MatchString(expected)
	var wanted []symptom.Diagnostic
	for _, output := range r.outputs(markdown.Expected) {
		wanted = append(wanted, symptom.Diagnostics(output)...)
	}
	failure := func(outputs []string) (draft.Check, bool) {
		for _, output := range outputs {
			if symptoms := crashIn(output); symptoms != nil {
				return r.allowError(draft.Check{Symptoms: symptoms}, wantsError || onlyNoCrash), true
			}
			if symptoms, among := errorIn(output, wanted); symptoms != nil {
				if check, ok := r.correctError(output, wantsError && len(wanted) == 0 && !among); ok {
					return check, true
				}
				if len(symptoms) == 1 {
					r.draft.Notef("the report gives only the error's first line, which an unrelated error may share")
				}
				check := draft.Check{Symptoms: symptoms, Absent: draft.Assert("! diag -error", strings.Join(symptoms, ".*"))}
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
	case providersRE.MatchString(strings.Join(outputs, "\n")):
		r.draft.Notef("the crash is a provider's and not Terraform's own, so a stand-in will not show it")
	case crashRE.MatchString(said):
		r.draft.Notef("the report speaks of a crash and does not show it; any crash counts as the bug")
		return r.allowError(draft.Check{Symptoms: []string{symptom.Crash}}, wantsError || onlyNoCrash)
	case hangRE.MatchString(said):
		r.draft.Notef("the report speaks of a hang; a step that takes longer than the timeout counts as the bug")
		return draft.Check{Symptoms: []string{symptom.Hang}}
	}
	return r.unknownSymptom("an error, a crash or a wrong result to recognise the bug by; " +
		"write the symptom and assert the correct behaviour, or use --symptom")
}

func (r *report) allowError(check draft.Check, allowed bool) draft.Check {
	check.MayFail, check.Expected = allowed, r.text(markdown.Expected)
	if allowed {
		r.draft.Notef("guessed that some other error from the last step is correct behaviour")
	}
	return check
}

// crashIn returns the symptoms of a crash of the core, even if only its first line was pasted.
func crashIn(output string) []string {
	if providersRE.MatchString(output) || (!symptom.LooksCrashed(output) && !strings.Contains("\n"+output, "\npanic: ")) {
		return nil
	}
	symptoms := symptom.Derive(elidedRE.ReplaceAllString(output, "_"), true)
	// With the banner cut short, the line after it is not the panic's.
	if len(symptoms) > 1 && !strings.Contains(output, "panic: ") &&
		!strings.Contains(output, "fatal error: ") && !stackRE.MatchString(output) {
		return symptoms[:1]
	}
	return symptoms
}

// errorIn returns the symptoms of the error that is the bug, and whether it is among others that
// may be correct.
func errorIn(output string, wanted []symptom.Diagnostic) (symptoms []string, among bool) {
	all := slices.DeleteFunc(symptom.Diagnostics(output), func(d symptom.Diagnostic) bool {
		return d.Warning || notOursRE.MatchString(d.Summary)
	})
	const most = 50
	all = all[:min(len(all), most)]
	isWanted := set{}
	for _, d := range wanted[:min(len(wanted), most)] {
		isWanted[strings.Join(derive(d), " ")] = true
	}
	unwanted := slices.DeleteFunc(slices.Clone(all), func(d symptom.Diagnostic) bool {
		return len(wanted) > 0 && isWanted[strings.Join(derive(d), " ")]
	})
	if len(unwanted) == 0 {
		return nil, false
	}
	chosen := unwanted[max(0, slices.IndexFunc(unwanted, func(d symptom.Diagnostic) bool { return telltaleRE.MatchString(d.String()) }))]
	return derive(chosen), chosen.Summary != all[0].Summary
}

func derive(d symptom.Diagnostic) []string {
	// An error quoted in a sentence may have its detail on the same line.
	summary, detail, _ := strings.Cut(d.Summary, ". ")
	return symptom.Derive(elidedRE.ReplaceAllString("Error: "+summary+"\n\n"+cmp.Or(d.Detail, detail), "_"), false)
}

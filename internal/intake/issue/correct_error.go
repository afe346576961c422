package issue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
)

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

package issue

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/markdown"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
)

var (
	// A result is a line of output, with a key by which it is compared with the expected one.
	resultRE    = regexp.MustCompile(`^(?:(Plan:|Apply complete!|Destroy complete!) .*\d.*|((?:Success|Failure)!) \d.*|(?:[+~] )?([\w-]+) += \S.*|# (\S+) (?:will|must) be .*)$`)
	successRE   = regexp.MustCompile(`Success! \d+ passed|Apply complete!|Success! The configuration is valid`)
	planLineRE  = regexp.MustCompile(`Plan: .*\d+ to destroy|changed outside of|Changes to Outputs`)
	noChangesRE = regexp.MustCompile(`(?i)\bno (?:further |more )?(?:changes?|diffs?|drift)\b|\bempty plan\b|\bplan (?:is|to be|should be) empty\b|nothing to (?:do|change)`)
	notEmptyRE  = regexp.MustCompile(`(?i)\b(?:never|not) empty\b|perpetual|(?:shows?|reports?|plans?|proposes?) (?:a |an )?(?:changes?|diff|update)`)
	noWarningRE = regexp.MustCompile(`(?i)(?:\bno|\bnot|\bwithout|n't)\b[^.\n]*\bwarn`)
)

// wrongResult finds the symptom of a bug that ends in no error. Output alone does not say which of
// its lines is wrong, so there is one only where the expected behaviour contradicts a line.
func (r *report) wrongResult(expected string, wantsError bool) (draft.Check, bool) {
	actual := strings.Join(r.outputs(markdown.Actual), "\n")
	printed := func(pattern string) draft.Check {
		r.draft.Notef("the report shows no error; guessed the symptom from how the actual behaviour differs from the expected one")
		return draft.Check{Symptoms: []string{pattern}, Asserts: []string{draft.Assert("! stdout", pattern)}, Prints: printers(pattern)}
	}
	if line := successRE.FindString(actual); line != "" && wantsError {
		return r.allowError(printed(regexp.QuoteMeta(line)), true), true
	}
	if noChangesRE.MatchString(expected) {
		if line := planLineRE.FindString(actual); line != "" {
			return printed(regexp.QuoteMeta(line)), true
		}
		if notEmptyRE.MatchString(actual) && r.endsWith("plan") {
			return printed(`Plan: \d+ to|Changes to Outputs`), true
		}
	}
	if noWarningRE.MatchString(expected) {
		for _, d := range observe.Diagnostics(actual) {
			if symptoms := derive(d); d.Warning && len(symptoms) > 0 {
				absent := draft.Assert("! diag -warning", strings.Join(symptoms, ".*"))
				return draft.Check{Symptoms: symptoms, Asserts: []string{absent}}, true
			}
		}
	}
	right := results(strings.Join(r.outputs(markdown.Expected), "\n"))
	for line := range strings.Lines(actual) {
		key, line := result(line)
		if lines := right[key]; key != "" && len(lines) > 0 && !slices.ContainsFunc(lines, func(l string) bool {
			return strings.Contains(l, line)
		}) && !elidedRE.MatchString(line) && key != "id" {
			// Terraform aligns the equals signs, and a number must not match a longer one.
			pattern := strings.ReplaceAll(regexp.QuoteMeta(line), " = ", " += ")
			if last := line[len(line)-1]; last >= '0' && last <= '9' {
				pattern += `\b`
			}
			check := printed(pattern)
			if strings.Contains(line, " = ") && !strings.Contains(line, " -> ") {
				// In "n = 0 -> 3" the value is the old one, and destroy prints no other kind.
				prints := check.Prints
				check.Asserts = []string{draft.Assert("! stdout", strings.TrimSuffix(pattern, `\b`)+`(?: [^-]|$)`)}
				check.Prints = func(c shell.Command) bool { return prints(c) && c.Subcommand() != "destroy" }
			}
			return check, true
		}
	}
	return draft.Check{}, false
}

// printers returns a test for the steps that can print a line of result. Reporters often go on to
// look at the state or to clean up, and an assertion after that could never fail.
func printers(pattern string) func(shell.Command) bool {
	subcommands := []string{"plan", "apply", "destroy", "refresh", "show", "output", "state", "console", "test"}
	switch {
	case strings.HasPrefix(pattern, "Apply complete!"):
		subcommands = []string{"apply"}
	case strings.HasPrefix(pattern, "Success! The"):
		subcommands = []string{"validate"}
	case strings.HasPrefix(pattern, "Success!"), strings.HasPrefix(pattern, "Failure!"):
		subcommands = []string{"test"}
	}
	return func(c shell.Command) bool {
		return slices.Contains(subcommands, c.Subcommand()) && !slices.Contains(c.Args, "-json") &&
			(c.Subcommand() != "state" || slices.Contains(c.Args, "show"))
	}
}

func (r *report) endsWith(subcommand string) bool {
	for _, step := range slices.Backward(r.draft.Steps) {
		if step.Kind == shell.Terraform {
			return step.Subcommand() == subcommand
		}
	}
	return false
}

func result(line string) (key, flat string) {
	flat = observe.Flatten(strings.Trim(line, "` \n"))
	if len(flat) > 200 {
		return "", ""
	}
	if m := resultRE.FindStringSubmatch(flat); m != nil {
		if m[2] != "" {
			m[2] = "tests"
		}
		return strings.Join(m[1:], ""), strings.TrimLeft(flat, "+~ ")
	}
	return "", ""
}

func results(text string) map[string][]string {
	all := map[string][]string{}
	for line := range strings.Lines(text) {
		if key, flat := result(line); key != "" && len(all[key]) < 100 {
			all[key] = append(all[key], flat)
		}
	}
	return all
}

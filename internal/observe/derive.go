package observe

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Symptoms returns symptoms that describe the step's crash or its first error, free of what varies
// between configurations and runs: names, addresses, ids, paths and numbers. It returns nothing
// for a step that shows neither.
func (o Observation) Symptoms() []string {
	switch errs := o.Errors(); {
	case o.Crashed:
		return nonEmpty(Crash, generalise(o.Panic))
	case o.Exit != 0 && !o.Hung && len(errs) > 0:
		return errs[0].Symptoms()
	}
	return nil
}

// Symptoms returns patterns for the summary and for the reason under it. The summary alone is often
// shared by unrelated errors, as "Error in function call" is.
func (d Diagnostic) Symptoms() []string {
	if strings.HasPrefix(d.Summary, "Cycle: ") { // its members are names, and change as a scenario shrinks
		return []string{"Cycle"}
	}
	return nonEmpty(generalise(d.Summary), generalise(reason(d.Detail)))
}

func nonEmpty(patterns ...string) []string {
	return slices.DeleteFunc(patterns, func(p string) bool { return p == "" })
}

var (
	preambleRE = regexp.MustCompile(`^When (?:expanding the plan for|applying changes to) .*? produced an (?:invalid|unexpected) new value(?: for)?:? `)
	sentenceRE = regexp.MustCompile(`^.*?(?:\.(?: [A-Z]|$)| goroutine \d|$)`)
	// Quoted text, brackets, and any word with a digit or inner punctuation is a name or a value.
	varyingRE = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\B'[^']*'\B|` + "`[^`]*`" +
		`|\S*\{.*\}\S*|\S*\[[^\]]*\]\S*|\S*(?:\d|[A-Za-z][._/\\@][A-Za-z]|_|\B[./][A-Za-z])\S*` +
		`|\b(?:Terraform|OpenTofu|terraform|tofu)\b`)
	// Terraform prints some names bare, as in "The variable ports cannot be set".
	bareNameRE = regexp.MustCompile(`\b((?:[Tt]he|for) (?:variable|workspace) )[\w-]+`)
)

const (
	// gap stands for a varying part while a text is taken apart.
	gap = "\x00"
	// maxWords bounds the length of a derived pattern.
	maxWords = 24
)

// reason returns the sentence of a detail that says what went wrong.
func reason(detail string) string {
	detail = preambleRE.ReplaceAllString(detail, "")
	detail = varyingRE.ReplaceAllStringFunc(detail, func(s string) string {
		if strings.HasSuffix(s, ".") {
			return gap + "."
		}
		return gap
	})
	sentence := sentenceRE.FindString(detail)
	if i := strings.LastIndex(sentence, ". "); i >= 0 && i == len(sentence)-3 {
		sentence = sentence[:i]
	}
	return sentence
}

// generalise returns a pattern for text in which each varying part matches anything.
func generalise(text string) string {
	text, _, _ = strings.Cut(text, " goroutine ")
	text = varyingRE.ReplaceAllString(text, gap)
	text = bareNameRE.ReplaceAllString(text, "${1}"+gap)
	var parts []string
	budget := maxWords
	for part := range strings.SplitSeq(text, gap) {
		words := strings.Fields(strings.TrimFunc(part, func(r rune) bool { return !unicode.IsLetter(r) }))
		words = words[:min(len(words), budget)]
		if len(words) > 0 {
			parts = append(parts, regexp.QuoteMeta(strings.Join(words, " ")))
			budget -= len(words)
		}
	}
	return strings.Join(parts, ".*")
}

package symptom

import (
	"regexp"
	"strings"
	"unicode"
)

// Derive returns symptoms that describe the crash or the first error in output, free of what
// varies between configurations and runs: names, addresses, ids, paths and numbers. It returns
// nothing if output shows neither.
func Derive(output string, crashed bool) []string {
	output = StripColour(output)
	if crashed {
		if pattern := generalise(panicMessage(output)); pattern != "" {
			return []string{Crash, pattern}
		}
		return []string{Crash}
	}
	for _, d := range Diagnostics(output) {
		if d.Warning {
			continue
		}
		var symptoms []string
		// The summary alone is often shared by unrelated errors, as "Error in function call" is.
		for _, text := range []string{d.Summary, essence(d.Detail)} {
			if pattern := generalise(text); pattern != "" {
				symptoms = append(symptoms, pattern)
			}
		}
		return symptoms
	}
	return nil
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
	gap      = "\x00"
	maxWords = 24
)

// essence returns the sentence of a detail that says what went wrong.
func essence(detail string) string {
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

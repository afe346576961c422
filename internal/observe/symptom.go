package observe

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tfrepro/tfrepro/internal/text"
)

// The symptoms that are not patterns.
const (
	Crash = "<crash>"
	Hang  = "<hang>"
)

// A Symptom is one line of the symptom header.
type Symptom struct {
	text    string
	negated bool
	word    string // Crash, Hang or ""
	re      *regexp.Regexp
}

var (
	wordRE   = text.Regexp(`^<[A-Za-z -]+>$`)
	spacesRE = text.Regexp(`[ \t]+`)
)

// ParseSymptom reads a Go regexp, <crash> or <hang>, negated by a leading "!".
func ParseSymptom(text string) (Symptom, error) {
	s := Symptom{text: strings.TrimSpace(text)}
	body, negated := strings.CutPrefix(s.text, "!")
	body = strings.TrimSpace(body)
	s.negated = negated
	switch lower := strings.ToLower(body); {
	case body == "":
		return Symptom{}, errors.New("the symptom is empty")
	case lower == Crash, lower == Hang:
		s.word = lower
		return s, nil
	case wordRE().MatchString(body) && lower != "<nil>" && lower != "<sensitive>" && lower != "<computed>":
		return Symptom{}, fmt.Errorf(`%s is not a symptom: write <crash>, <hang>, or \%s to match that text`, body, body)
	}
	// The output's white space is collapsed, so a run of spaces in the pattern could never match.
	re, err := regexp.Compile(spacesRE().ReplaceAllString(body, " "))
	if err != nil {
		return Symptom{}, err
	}
	s.re = re
	return s, nil
}

// String returns the symptom as it was written.
func (s Symptom) String() string { return s.text }

// Parts returns whether the symptom is negated, and its pattern, Crash or Hang.
func (s Symptom) Parts() (negated bool, body string) {
	if s.re != nil {
		return s.negated, s.re.String()
	}
	return s.negated, s.word
}

var (
	// quotedRE matches configuration that a diagnostic quotes: numbered lines under the one that
	// says where they are, or a snippet's code in JSON.
	quotedRE = text.Regexp(`( line \d+.*:\r?\n)((?:[│ ]*\d+:.*\n?)+)|("code": ?")((?:[^"\\]|\\.)*)`)
	// commentRE matches a line of configuration, with what stands before its comment as a group.
	commentRE = text.Regexp(`(?m)^((?:[^"#/\n]|/[^/*\n]|"(?:[^"\\\n]|\\.)*")*)(?:#|//|/\*).*`)
)

// Holds reports whether all symptoms hold for a program. A time-out counts only where <hang> is
// declared, and a negated pattern does not hold on output that was cut.
//
// A diagnostic quotes the configuration, where a reporter may well have pasted the error. So comments
// in quoted configuration never count, and the rest of it is not enough by itself, unless verbatim
// says that the scenario is about the exact text that was printed.
func Holds(symptoms []Symptom, out Output, o Observation, verbatim bool) bool {
	streams, unquoted, quoted := []string{out.Stdout, out.Stderr}, []string{"", ""}, ""
	for i, stream := range streams {
		if stream = text.StripColour(stream); verbatim || (!strings.Contains(stream, " line ") && !strings.Contains(stream, `"code"`)) {
			unquoted[i] = stream
			continue
		}
		unquoted[i] = quotedRE().ReplaceAllString(stream, "$1$3")
		var code strings.Builder
		streams[i] = quotedRE().ReplaceAllStringFunc(stream, func(s string) string {
			m := quotedRE().FindStringSubmatch(s)
			bare := commentRE().ReplaceAllString(m[2]+m[4], "$1")
			code.WriteString(bare)
			return m[1] + m[3] + bare
		})
		quoted += Flatten(code.String()) + " "
	}
	all := Flatten(streams...)
	hangDeclared, inOwnWords := false, !AnyPositive(symptoms)
	for _, s := range symptoms {
		found, onlyQuoted := false, false
		switch s.word {
		case Crash:
			found = o.Crashed
		case Hang:
			found, hangDeclared = o.Hung, true
		default:
			found = s.re.MatchString(all) || (s.negated && out.Cut())
			onlyQuoted = quoted != "" && s.re.MatchString(quoted) && !s.re.MatchString(Flatten(unquoted...))
		}
		if found == s.negated {
			return false
		}
		inOwnWords = inOwnWords || (!s.negated && !onlyQuoted)
	}
	return len(symptoms) > 0 && inOwnWords && (hangDeclared || !o.Hung)
}

// AnyPositive reports whether a symptom says what is there, and not only what is absent.
func AnyPositive(symptoms []Symptom) bool {
	return slices.ContainsFunc(symptoms, func(s Symptom) bool { return !s.negated })
}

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
	preambleRE = text.Regexp(`^When (?:expanding the plan for|applying changes to) .*? produced an (?:invalid|unexpected) new value(?: for)?:? `)
	sentenceRE = text.Regexp(`^.*?(?:\.(?: [A-Z]|$)| goroutine \d|$)`)
	// Quoted text, brackets, and any word with a digit or inner punctuation is a name or a value.
	varyingRE = text.Regexp(`"(?:[^"\\]|\\.)*"|\B'[^']*'\B|` + "`[^`]*`" +
		`|\S*\{.*\}\S*|\S*\[[^\]]*\]\S*|\S*(?:\d|[A-Za-z][._/\\@][A-Za-z]|_|\B[./][A-Za-z])\S*` +
		`|\b(?:Terraform|OpenTofu|terraform|tofu)\b`)
	// Terraform prints some names bare, as in "The variable ports cannot be set".
	bareNameRE = text.Regexp(`\b((?:[Tt]he|for) (?:variable|workspace) )[\w-]+`)
)

const (
	// gap stands for a varying part while a text is taken apart.
	gap = "\x00"
	// maxWords bounds the length of a derived pattern.
	maxWords = 24
)

// reason returns the sentence of a detail that says what went wrong.
func reason(detail string) string {
	detail = preambleRE().ReplaceAllString(detail, "")
	detail = varyingRE().ReplaceAllStringFunc(detail, func(s string) string {
		if strings.HasSuffix(s, ".") {
			return gap + "."
		}
		return gap
	})
	sentence := sentenceRE().FindString(detail)
	if i := strings.LastIndex(sentence, ". "); i >= 0 && i == len(sentence)-3 {
		sentence = sentence[:i]
	}
	return sentence
}

// WithoutTrace returns a message on one line without the stack trace that may end it.
func WithoutTrace(message string) string {
	message, _, _ = strings.Cut(message, " goroutine ")
	return message
}

// generalise returns a pattern for text in which each varying part matches anything.
func generalise(text string) string {
	text = varyingRE().ReplaceAllString(WithoutTrace(text), gap)
	text = bareNameRE().ReplaceAllString(text, "${1}"+gap)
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

var (
	sentenceEndRE = text.Regexp(`[.?!]\s+([A-Z\x00])`)
	clauseEndRE   = text.Regexp(`[:;] `)
)

// Sentences takes a message apart: into sentences, those into clauses at each colon, and a clause into
// the runs of Terraform's own words that stand between names and values.
func Sentences(message string) (sentences [][][]string) {
	message = WithoutTrace(message)
	message = varyingRE().ReplaceAllStringFunc(message, func(s string) string { return gap + s[len(strings.TrimRight(s, ".:;")):] })
	message = bareNameRE().ReplaceAllString(message, "${1}"+gap)
	for sentence := range strings.SplitSeq(sentenceEndRE().ReplaceAllString(message, "\n$1"), "\n") {
		var clauses [][]string
		for _, clause := range clauseEndRE().Split(sentence, -1) {
			var runs []string
			for run := range strings.SplitSeq(clause, gap) {
				runs = append(runs, strings.TrimFunc(run, func(r rune) bool { return !unicode.IsLetter(r) }))
			}
			clauses = append(clauses, nonEmpty(runs...))
		}
		sentences = append(sentences, clauses)
	}
	return sentences
}

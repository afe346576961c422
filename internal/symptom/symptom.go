// Package symptom reads Terraform's output: it matches symptoms against it, finds diagnostics and
// crashes in it, and derives a symptom from a failure.
package symptom

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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

var wordRE = regexp.MustCompile(`^<[A-Za-z -]+>$`)

// Parse reads a Go regexp, <crash> or <hang>, negated by a leading "!".
func Parse(text string) (Symptom, error) {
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
	case wordRE.MatchString(body) && lower != "<nil>" && lower != "<sensitive>" && lower != "<computed>":
		return Symptom{}, fmt.Errorf(`%s is not a symptom: write <crash>, <hang>, or \%s to match that text`, body, body)
	}
	// The output's white space is collapsed, so a run of spaces in the pattern could never match.
	re, err := regexp.Compile(spacesRE.ReplaceAllString(body, " "))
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

// Evidence is what the last program did.
type Evidence struct {
	Output  string // flattened
	Cut     bool   // part of the output is missing
	Crashed bool
	Hung    bool
}

// Holds reports whether all symptoms hold. A time-out counts only where <hang> is declared, and
// a negated pattern does not hold on output that was cut.
func Holds(symptoms []Symptom, e Evidence) bool {
	hangDeclared := false
	for _, s := range symptoms {
		var found bool
		switch s.word {
		case Crash:
			found = e.Crashed
		case Hang:
			found, hangDeclared = e.Hung, true
		default:
			found = s.re.MatchString(e.Output) || (s.negated && e.Cut)
		}
		if found == s.negated {
			return false
		}
	}
	return len(symptoms) > 0 && (hangDeclared || !e.Hung)
}

var (
	spacesRE = regexp.MustCompile(`[ \t]+`)
	colourRE = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
)

// StripColour removes terminal escape sequences.
func StripColour(s string) string {
	if !strings.Contains(s, "\x1b") {
		return s
	}
	return colourRE.ReplaceAllString(s, "")
}

func isBox(r rune) bool { return r >= 0x2500 && r <= 0x257f }

// Flatten joins outputs, removes colour and box drawing, and collapses white space, so that a
// message reads the same wherever Terraform wrapped it.
func Flatten(outputs ...string) string {
	var b strings.Builder
	for _, output := range outputs {
		b.Grow(len(output) + 1)
		gap := true
		for _, r := range StripColour(output) {
			switch {
			case unicode.IsSpace(r), isBox(r):
				gap = true
				continue
			case gap && b.Len() > 0:
				b.WriteByte(' ')
			}
			gap = false
			if r == utf8.RuneError {
				r = '?' // one byte, so that binary output does not triple
			}
			b.WriteRune(r)
		}
	}
	return b.String()
}

// AnyPositive reports whether a symptom says what is there, and not only what is absent.
func AnyPositive(symptoms []Symptom) bool {
	return slices.ContainsFunc(symptoms, func(s Symptom) bool { return !s.negated })
}

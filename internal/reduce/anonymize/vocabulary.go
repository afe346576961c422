package anonymize

import (
	_ "embed" // for the lists of words
)

// language holds the words that are Terraform's, its utility providers', the stand-in's or the
// shell's. A word that is missing costs a few runs and a line in the list to review, and no more.
//
//go:embed language.txt
var language string

// prose holds words of Terraform's messages. They count only in patterns, and only if the rest of
// the scenario does not have them.
const prose = `add added after already an and applied applying are argument attribute be been before but by cannot change changed
changes complete configuration crash created creating creation cycle declared destroyed destroying destruction detected do does expected
failed found hang has have inconsistent infrastructure instance invalid is it known made matches may missing must no not of on only or outputs
outside panic passed planned produced reference replaced resources saved skipped still success that the this undeclared unexpected unsupported
updated was were will with your`

type set map[string]bool

func setOf(words ...string) set {
	s := make(set, len(words))
	for _, w := range words {
		s[w] = true
	}
	return s
}

func (s set) has(word string) bool { return s[word] }

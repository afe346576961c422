package judge

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

// words returns the runs of letters in a text, in lower case.
func words(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !unicode.IsLetter(r) })
}

// A passage is a text in which phrases are looked for, whatever its case, wrapping and punctuation.
type passage struct {
	words  []string
	joined string
}

func newPassage(s string) passage {
	w := words(s)
	return passage{w, " " + strings.Join(w, " ") + " "}
}

func (p passage) has(phrase string) bool { return strings.Contains(p.joined, " "+phrase+" ") }

// A clause is the part of a message between two colons or full stops. It holds the runs of
// Terraform's own words, as they were printed, between the names and values.
type clause []string

// boilerplateRE matches the clauses that many unrelated errors end with.
var boilerplateRE = text.Regexp(`^(?:this is (?:always )?a bug|please report|this was checked by|did you mean|for more information)`)

// sentences returns the clauses of each sentence in a message.
func sentences(message string) (all [][]clause) {
	for _, sentence := range observe.Sentences(message) {
		var clauses []clause
		for _, runs := range sentence {
			if c := clause(runs); len(c.words()) > 0 && !boilerplateRE().MatchString(strings.Join(c.words(), " ")) {
				clauses = append(clauses, c)
			}
		}
		if len(clauses) > 0 {
			all = append(all, clauses)
		}
	}
	return all
}

func clausesOf(message string) []clause { return slices.Concat(sentences(message)...) }

func (c clause) words() []string { return words(strings.Join(c, " ")) }

// share returns how much of some words is among others.
func share(some, others []string) float64 {
	among, found := text.SetOf(others...), 0
	for _, word := range some {
		if among[word] {
			found++
		}
	}
	return float64(found) / float64(max(1, len(some)))
}

// resembles reports whether two clauses are one, perhaps reworded: the Dice coefficient of their words
// is over a half. A short clause needs more, since it has few words to tell it by.
func (c clause) resembles(other clause) bool {
	a, b := c.words(), other.words()
	dice := (share(a, b)*float64(len(a)) + share(b, a)*float64(len(b))) / float64(len(a)+len(b))
	return dice > 0.6 || (dice > 0.5 && min(len(a), len(b)) >= 10)
}

// quotedIn reports whether a passage quotes the clause: five words of it in a row, or all of a shorter one.
func (c clause) quotedIn(p passage) bool {
	const stretch, shortest = 5, 3
	whole := len(c.words()) >= shortest
	for _, run := range c {
		w := words(run)
		for i := 0; i+stretch <= len(w); i++ {
			if p.has(strings.Join(w[i:i+stretch], " ")) {
				return true
			}
		}
		whole = whole && p.has(strings.Join(w, " "))
	}
	// Single words between names are found in any text.
	return whole && slices.ContainsFunc(c, func(run string) bool { return len(words(run)) >= shortest })
}

// pattern returns a regular expression for the runs of the clause that all of some flattened texts have.
// A run that one of them lacks gives its longest stretch of words that none does.
func (c clause) pattern(texts []string) string {
	const mostWords = 16
	inAll := func(w []string) bool {
		return !slices.ContainsFunc(texts, func(t string) bool { return !strings.Contains(t, strings.Join(w, " ")) })
	}
	var parts []string
	left := mostWords
	for _, run := range c {
		w := strings.Fields(run)
		var best []string
		for from := range w {
			for to := min(len(w), from+left); to-from > len(best); to-- {
				if inAll(w[from:to]) {
					best = w[from:to]
				}
			}
		}
		if len(best) > 1 || (len(best) == 1 && len(w) == 1) {
			parts, left = append(parts, regexp.QuoteMeta(strings.TrimRight(strings.Join(best, " "), ",;"))), left-len(best)
		}
	}
	return strings.Join(parts, ".*")
}

package markdown

import (
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

const clock = `\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?`

var (
	// stampRE matches what a CI system puts before each line of a log: a time, perhaps after the names of the job and
	// the step, and perhaps before a label such as Terragrunt's.
	stampRE = text.Regexp(`(?m)^(?:[^\t\n]+\t[^\t\n]+\t)?\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?` + clock + `\]?` +
		`(?: +STD(?:OUT|ERR) +(?:\[[^\]\n]*\] )?\w+:)?(?: |$)(?:##\[\w+\])?`)
	numberedRE = text.Regexp(`^ *(\d+)(?: ?[:|│.])?(?:[ \t]|$)`)
)

// WithoutStamps takes the prefixes of a CI log off a text's lines.
func WithoutStamps(text string) string { return stampRE().ReplaceAllString(text, "") }

// withoutLineNumbers takes them off a block in which each line has the next number, as cat -n or an editor gives it.
func withoutLineNumbers(block string) string {
	var bare strings.Builder
	next, hasBraces := 0, strings.Contains(block, "{")
	for line := range strings.Lines(block) {
		m := numberedRE().FindStringSubmatch(strings.TrimSuffix(line, "\n"))
		if m == nil && strings.TrimSpace(line) == "" {
			continue
		}
		if m == nil || !hasBraces {
			return block
		}
		number, _ := strconv.Atoi(m[1])
		if next != 0 && number != next {
			return block
		}
		next = number + 1
		bare.WriteString(line[len(m[0]):])
	}
	return bare.String()
}

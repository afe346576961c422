package observe

import (
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

// A Drift says what a printed plan has found changed outside of Terraform.
type Drift int

// The kinds of drift. A plan that has both has the later.
const (
	NoDrift Drift = iota
	// EmptyDrift is only between null and an empty value. Many providers cause that with the first read of any object.
	EmptyDrift
	// RealDrift is an object that has changed or is gone.
	RealDrift
)

var (
	// changedLineRE matches a line of a plan that changes a value, and is not the start of an object or a block that has one.
	changedLineRE = text.Regexp(`^ +(?:[-+] |~ .*[^{\[(]$)`)
	emptyChangeRE = text.Regexp(`^ +[-+] \S+ += (?:\{\}|\[\]|""|false|0)(?: -> null)?$`)
)

// PrintedDrift returns the drift that some output shows.
func PrintedDrift(stdout string) (drift Drift) {
	inDrift := false
	for line := range strings.Lines(text.StripColour(stdout)) {
		line = strings.TrimRight(line, "\r\n")
		switch heading := planHeadingRE().FindStringSubmatch(line); {
		case heading != nil:
			inDrift = strings.HasPrefix(heading[3], "has ") && !strings.HasPrefix(heading[3], "has moved")
		case !inDrift:
		case line != "" && line[0] != ' ':
			inDrift = false
		case emptyChangeRE().MatchString(line):
			drift = EmptyDrift
		case changedLineRE().MatchString(line):
			return RealDrift
		}
	}
	return drift
}

package observe

import (
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

var (
	planSummaryRE = text.Regexp(`^(?:Plan: |No changes\.|Apply complete!|Destroy complete!|Import successful!|(?:Success|Failure)! \d)`)
	planActionRE  = text.Regexp(`^(?: |-/\+ |\+/- |[\]})]|EOT$|[\w-]+ = )`)
)

// PlanLines returns the lines of an output that show a plan, its sum and the outputs. The rest differs from run to run,
// or with the width of the terminal.
func PlanLines(output string) (lines []string) {
	inPlan := false
	for line := range strings.Lines(output) {
		switch line = strings.TrimRight(line, " \r\n"); {
		case line == "":
			continue
		case planHeadingRE().MatchString(line), line == "Changes to Outputs:", line == "Outputs:":
			inPlan = true
		case !planActionRE().MatchString(line):
			inPlan = false
		}
		if inPlan || planSummaryRE().MatchString(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

package draft

import (
	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

// UnknownSymptom stands in the header until someone writes the real one. With no symptom at all,
// any failure of an incomplete draft would be taken for the bug.
const UnknownSymptom = "REPLACE THIS WITH WHAT THE BUG PRINTS"

// A Check says how the bug shows in the last step.
type Check struct {
	assertion.Check
	// None says that the steps are only to be observed. The script then needs no symptom, and never ends with skip.
	None bool
	// Prints, if set, reports whether a step can print the symptom. The script ends with the last that can.
	Prints func(shell.Command) bool
	// Pasted holds the errors that the report shows, as actual or as expected.
	Pasted []observe.Diagnostic
	// Described holds the kinds of error that its expected behaviour speaks of.
	Described observe.Class
}

// noSymptom returns the check's lines that may follow any step which is allowed to fail.
func (c Check) noSymptom() (lines []scenario.Line) {
	for _, l := range c.Lines {
		if l.Command == "diag" {
			lines = append(lines, l)
		}
	}
	return lines
}

// guard returns the line that follows a step which may fail. The error of a configuration that is incomplete,
// or too new for the release, must not pass for the right one, unless the report shows just that.
func (c Check) guard() scenario.Line {
	const broken = observe.Incomplete&^(observe.NoArgument|observe.NoModule) | observe.Dropped
	return assertion.Line(false, "diag", (broken &^ c.Described).Without(c.Pasted).Pattern())
}

package triage

import (
	"context"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A control is a small change with which a given scenario passes on a release that has the bug. It shows that
// the check can hold, where no good release does. Its files are in controlDir, under the names that they replace.
const (
	controlDir    = "control/"
	controlAdvice = "Add a control: the file control/main.tf, or another, with a small change with which the script passes."
	// mostControlLines is how many lines a control may add, and how many it may remove.
	mostControlLines = 10
)

// splitControl returns a scenario's own files, and those with the control in place. The second is nil if there is none.
func splitControl(files []scenario.File) (own, changed []scenario.File) {
	own = slices.DeleteFunc(slices.Clone(files), func(f scenario.File) bool { return strings.HasPrefix(f.Name, controlDir) })
	for _, f := range files {
		name, isControl := strings.CutPrefix(f.Name, controlDir)
		if !isControl {
			continue
		} else if changed == nil {
			changed = slices.Clone(own)
		}
		changed = append(slices.DeleteFunc(changed, func(old scenario.File) bool { return old.Name == name }), scenario.File{Name: name, Data: f.Data})
	}
	return own, changed
}

// linesOnlyIn returns the lines of one scenario's files that another's lack, whatever their layout.
func linesOnlyIn(p, other *script.Program) (only []string) {
	for _, f := range p.Files {
		has := map[string]int{}
		theirs, _ := other.File(f.Name)
		for line := range strings.Lines(string(theirs.Data)) {
			has[observe.Flatten(line)]++
		}
		for line := range strings.Lines(string(f.Data)) {
			if line = observe.Flatten(line); line != "" {
				if has[line]--; has[line] < 0 {
					only = append(only, line)
				}
			}
		}
	}
	return only
}

// checkControl rejects a control that is large or does not pass, and otherwise notes it for the reply.
func (t *triage) checkControl(ctx context.Context, f *finding, control *script.Program) error {
	removed, added := linesOnlyIn(f.program, control), linesOnlyIn(control, f.program)
	if max(len(removed), len(added)) > mostControlLines {
		return t.reject(result.BadControl, "The control removes %s and adds %d. It may change at most %d, so that it shows what the bug hangs on.",
			text.Count(len(removed), "line"), len(added), mostControlLines)
	}
	r, err := t.run(ctx, control, f.bad, t.mode())
	if err != nil {
		return err
	} else if r.Verdict != result.OK {
		return t.reject(result.BadControl, "The control must pass on %s, and is %s. %s %s", f.bad, r.Label(), lastProgram(r).Command, whatFailed(r))
	}
	if t.Anonymize { // the lines may hold the user's names
		t.note("As a control, the scenario passes on %s after a small change.", f.bad)
		return nil
	}
	t.note("As a control, the scenario passes on %s with these lines changed:%s", f.bad,
		text.Shorten(strings.Join(append([]string{""}, removed...), "\n    - ")+strings.Join(append([]string{""}, added...), "\n    + "), 1000))
	return nil
}

package result

import (
	"fmt"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Way returns what is equal for the runs of any scenarios that fail in the same way, apart from their own names. It is ""
// for a failure that tells too little, such as a command that succeeds where it should not.
func (r Result) Way(names text.Set) string {
	step, _ := r.LastStep()
	switch f := r.Failure(); {
	case f.Kind == observe.KindHang:
		return ""
	case f.IsEvident():
		// Unrelated crashes share a message, as nil pointers do, so the function counts too.
		frames := observe.Frames(step.Stderr)
		return fmt.Sprintf("%q %q", f.Pattern(names), frames[:min(len(frames), 1)])
	case f.Kind == observe.KindAssertion:
		shape, _ := observe.PlanShape(step.Stdout)
		return fmt.Sprintf("%q %q %q %q", step.Subcommand, observe.Mask(fmt.Sprint(r.Text, f.Assertion)), f.Pattern(names), shape)
	}
	return ""
}

// Gist says in a line how a run failed.
func (r Result) Gist() string {
	step, _ := r.LastStep()
	s, _, _ := strings.Cut(r.Message, "\n")
	switch errs := step.Causes(); {
	case step.Crashed:
		s = strings.TrimSuffix("a crash: "+observe.Mask(step.Panic), ": ")
	case r.Kind == observe.KindExit && len(errs) > 0:
		s = observe.Mask(strings.TrimSuffix(errs[0].Summary+": "+observe.WithoutTrace(errs[0].Detail), ": "))
	case r.Line > 0:
		s = r.Text + ": " + s
	}
	return text.Shorten(observe.Flatten(text.Plain(s)), 200)
}

package trial

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/reduce/shrink"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// An oracle says whether a candidate shows the bug of the original. The symptom alone is not enough:
// it may be broad, or hold for a reason that has nothing to do with the bug.
type oracle struct {
	Options

	// These are set before candidates run. original is the failure on the bad release, and failed its step.
	mode     runner.Mode
	original observe.Failure
	failed   script.Step
	drift    observe.Drift
	guard    shrink.Guard
	clues    string

	// These are for the display.
	bar  *progress.Bar
	size testcase.Size
	mu   sync.Mutex
	runs int
}

func (o *oracle) run(ctx context.Context, p *script.Program, t runner.Target, mode runner.Mode) (result.Result, error) {
	r, err := o.Run(ctx, p, t, mode)
	if err == nil {
		o.count(max(1, r.Runs))
	}
	return r, err
}

// count adds some runs, and shows and returns the state of the reduction.
func (o *oracle) count(runs int) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.runs += runs
	status := fmt.Sprintf("%s; %s", o.size, text.Count(o.runs, "run"))
	o.bar.Set(0, 0, status)
	return status
}

// faithfully returns the mode of an ordinary run without shortcuts.
func (o *oracle) faithfully() runner.Mode {
	return runner.Mode{Faithful: true, UntilBug: true, Repeat: o.Repeat}
}

// thorough gives a flaky bug three times the runs, where a false negative would cost much.
func (o *oracle) thorough(p *script.Program, mode runner.Mode) runner.Mode {
	if repeat := cmp.Or(o.Repeat, p.Repeat); repeat > 1 {
		mode.Repeat = min(3*repeat, scenario.MaxRepeat)
	}
	return mode
}

// ask returns whether p shows the bug, and what it printed if so. Its failure need be no more like
// the original than closest says.
func (o *oracle) ask(ctx context.Context, p *script.Program, onBad, onGood runner.Mode, closest observe.Likeness) (bool, string, error) {
	bad, err := o.run(ctx, p, o.Bad, onBad)
	if err != nil || bad.Verdict != result.Bug {
		return false, "", err
	}
	// With no good release to tell a bug from a mistake, the wording must do it.
	needed := observe.SameReasons
	if o.Good != nil {
		needed = observe.SameErrors
	} else if o.guard.Steps {
		needed = observe.SameValue
	}
	at := p.StepAt(bad.Line)
	sameStep := at >= 0 && sameCommand(p.Steps[at], o.failed) && (!o.guard.Steps || at == len(p.Steps)-1)
	if !sameStep || bad.Failure().Likeness(o.original) < min(needed, closest) || o.hasOtherDrift(bad) {
		return false, "", nil
	}
	steps := bad.Steps
	if o.Good != nil {
		good, err := o.run(ctx, p, *o.Good, onGood)
		if err != nil || good.Verdict != result.OK {
			return false, "", err
		}
		steps = append(steps, good.Steps...)
	}
	var printed strings.Builder
	for _, step := range steps {
		fmt.Fprintln(&printed, step.Output())
	}
	return true, printed.String(), nil
}

// driftOf returns what the plan that a failed check is about has found changed.
func driftOf(r result.Result) observe.Drift {
	if step, _ := r.LastStep(); r.Kind == observe.KindAssertion {
		return observe.PrintedDrift(step.Stdout)
	}
	return observe.NoDrift
}

// hasOtherDrift reports whether a candidate has another kind of drift than the original. A check seldom tells them
// apart, and a real stack has the empty kind beside the one that its owner means.
func (o *oracle) hasOtherDrift(bad result.Result) bool {
	drift := driftOf(bad)
	return o.drift != observe.NoDrift && drift != observe.NoDrift && drift != o.drift
}

// sameCommand reports whether two steps do the same kind of thing, however each is spelled.
func sameCommand(a, b script.Step) bool {
	return a.Prefix == b.Prefix && (a.Terraform != nil) == (b.Terraform != nil) && (a.Terraform != nil || a.Command == b.Command)
}

// holds is the predicate for shrinking.
func (o *oracle) holds(ctx context.Context, p *script.Program) (bool, error) {
	holds, _, err := o.ask(ctx, p, o.mode, o.mode, observe.SameValue)
	return holds, err
}

// holdsRenamed is the predicate for anonymising, which changes the words in messages and values. Its
// runs are few, so all are faithful.
func (o *oracle) holdsRenamed(ctx context.Context, p *script.Program) (bool, error) {
	holds, _, err := o.ask(ctx, p, o.thorough(p, o.faithfully()), o.faithfully(), observe.SameErrors)
	return holds, err
}

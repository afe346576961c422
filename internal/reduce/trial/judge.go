package trial

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tfrepro/tfrepro/internal/reduce/shrink"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// A judge says whether a candidate shows the bug of the original.
type judge struct {
	Options
	runs atomic.Int64

	// These are set before candidates run.
	mode     runner.Mode
	original failure
	guard    shrink.Guard
	clues    string
}

func (j *judge) run(ctx context.Context, p *script.Program, t runner.Target, mode runner.Mode) (result.Result, error) {
	r, err := j.Run(ctx, p, t, mode)
	if err == nil {
		j.Ran(int(j.runs.Add(int64(max(1, r.Runs)))))
	}
	return r, err
}

// limit shortens the time that a candidate's step may take, so that one which hangs costs little.
// Where the bug is a hang, the limit is part of it.
func (j *judge) limit(p *script.Program, r result.Result) {
	const least, margin = 20 * time.Second, 10
	for _, step := range r.Steps {
		j.mode.Timeout = min(p.Timeout, max(j.mode.Timeout, least, time.Duration(margin*step.Seconds*float64(time.Second))))
	}
}

// faithfully returns the mode of an ordinary run without shortcuts.
func (j *judge) faithfully() runner.Mode {
	return runner.Mode{Faithful: true, UntilBug: true, Repeat: j.Repeat}
}

// patient gives a bug that shows only sometimes more chances, for a run whose miss would cost much.
func (j *judge) patient(p *script.Program, mode runner.Mode) runner.Mode {
	if repeat := cmp.Or(j.Repeat, p.Repeat); repeat > 1 {
		mode.Repeat = min(3*repeat, scenario.MaxRepeat)
	}
	return mode
}

// A question says how to run a candidate, and how to compare its failure.
type question struct {
	bad, good runner.Mode
	// renamed allows a check to say other words than it did.
	renamed bool
}

// ask returns whether p shows the bug, and what it printed if so.
func (j *judge) ask(ctx context.Context, p *script.Program, q question) (holds bool, output string, err error) {
	bad, err := j.run(ctx, p, j.Bad, q.bad)
	if err != nil || bad.Verdict != result.Bug {
		return false, "", err
	}
	f := failureOf(p.Scenario, bad)
	if !f.resembles(j.original) || (j.guard.Steps && f.index != len(p.Lines)-1) {
		return false, "", nil
	}
	// With no good release to tell a bug from a mistake, the wording must do it.
	if j.Good == nil && !q.renamed && (!isSubset(f.reasons, j.original.reasons) || (j.guard.Steps && f.finding != j.original.finding)) {
		return false, "", nil
	}
	steps := bad.Steps
	if j.Good != nil {
		good, err := j.run(ctx, p, *j.Good, q.good)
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

// holds is the predicate for shrinking.
func (j *judge) holds(ctx context.Context, p *script.Program) (bool, error) {
	holds, _, err := j.ask(ctx, p, question{bad: j.mode, good: j.mode})
	return holds, err
}

// holdsRenamed is the predicate for anonymising. Its runs are few, so all are faithful.
func (j *judge) holdsRenamed(ctx context.Context, p *script.Program) (bool, error) {
	holds, _, err := j.ask(ctx, p, question{bad: j.patient(p, j.faithfully()), good: j.faithfully(), renamed: true})
	return holds, err
}

// confirm runs a result without shortcuts.
func (j *judge) confirm(ctx context.Context, s *scenario.Scenario) (holds bool, output string, err error) {
	p, err := script.Check(s)
	if err != nil {
		return false, "", err
	}
	return j.ask(ctx, p, question{bad: j.patient(p, j.faithfully()), good: j.faithfully()})
}

// Package trial reduces a scenario on real releases. It decides what counts as the same bug, and
// confirms the result.
package trial

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tfrepro/tfrepro/internal/reduce"
	"github.com/tfrepro/tfrepro/internal/reduce/anonymize"
	"github.com/tfrepro/tfrepro/internal/reduce/draft"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// Options say what to keep true, and who hears of the progress.
type Options struct {
	// Run is that of a runner.Runner.
	Run func(context.Context, *script.Program, runner.Target, runner.Mode) (result.Result, error)
	Bad runner.Target
	// Good may be nil.
	Good *runner.Target
	// Repeat replaces the repeat header, unless it is 0.
	Jobs, Repeat int
	// Faithful takes no shortcuts for candidates either.
	Faithful  bool
	Anonymize bool
	// Budget, unless it is 0, is the time after which shrinking stops. The result is still
	// confirmed, and anonymising has the same time again, or MinAnonymizeBudget if that is more.
	Budget time.Duration

	// Improved is given each best scenario so far, none of which is anonymised. Note is told what
	// the user should know. Ran is told the number of runs, perhaps concurrently. Each may be nil.
	Improved func(best *draft.Draft, pass string) error
	Note     func(string)
	Ran      func(runs int)
}

// MinAnonymizeBudget is the least time that anonymising gets.
const MinAnonymizeBudget = time.Minute

// An Outcome is a result that showed the bug in a run without shortcuts.
type Outcome struct {
	Best *draft.Draft
	// Runs counts the runs of a script on either release.
	Runs int
	// OutOfTime says that the budget ended the shrinking.
	OutOfTime bool
	// Kept is what anonymising had to leave.
	Kept []anonymize.Kept
}

// The ways to end without a result, besides a *Refusal.
var (
	ErrUnconfirmed = errors.New("the bug did not show again without shortcuts, not even in the scenario as given; " +
		"if it shows only sometimes, give --repeat")
	ErrNotAnonymized = errors.New("the time ran out while anonymising")
)

// Reduce shrinks p, and anonymises it if asked.
func Reduce(ctx context.Context, p *script.Program, options Options) (Outcome, error) {
	j := newJudge(options)
	j.mode.Faithful = j.mode.Faithful || p.Faithful
	search := ctx
	if j.Budget > 0 {
		var cancel context.CancelFunc
		search, cancel = context.WithTimeout(ctx, j.Budget)
		defer cancel()
	}
	first, err := j.start(ctx, p)
	if err != nil {
		return Outcome{}, err
	}
	out, output, err := j.shrink(ctx, search, first)
	if err == nil && j.Anonymize {
		out.Best, out.Kept, err = j.anonymize(ctx, out.Best, output)
	}
	out.Runs = int(j.runs.Load())
	return out, err
}

func newJudge(options Options) *judge {
	if options.Improved == nil {
		options.Improved = func(*draft.Draft, string) error { return nil }
	}
	if options.Note == nil {
		options.Note = func(string) {}
	}
	if options.Ran == nil {
		options.Ran = func(int) {}
	}
	return &judge{Options: options, mode: runner.Mode{Fast: true, Faithful: options.Faithful, UntilBug: true, Repeat: options.Repeat}}
}

// shrink searches until search ends, and returns a confirmed result with what that printed.
func (j *judge) shrink(ctx, search context.Context, from *scenario.Scenario) (out Outcome, output string, err error) {
	for again := false; ; again = true {
		history := []*scenario.Scenario{from}
		if err := j.Improved(draft.New(from), ""); err != nil {
			return out, "", err
		}
		out.Best, err = reduce.Shrink(search, from, reduce.Options{
			Holds: j.holds, Jobs: j.Jobs, Guard: j.guard, Clues: j.clues,
			Improved: func(best *draft.Draft, pass string) error {
				history = append(history, best.Scenario)
				return j.Improved(best, pass)
			},
		})
		out.OutOfTime = errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
		if err != nil && !out.OutOfTime {
			return out, "", err
		}
		last, output, err := j.lastConfirmed(ctx, history)
		if err != nil || last == len(history)-1 {
			return out, output, err
		}
		from = history[last]
		if again {
			j.Note("a result failed to show the bug a second time, so an earlier one is kept; if the bug shows only sometimes, give --repeat")
			out.Best = draft.New(from)
			return out, output, j.Improved(out.Best, "")
		}
		j.Note("the result does not show the bug without shortcuts; going on without them from the last one that does")
		j.mode.Faithful = true
	}
}

// lastConfirmed returns the index of a scenario that is confirmed and is the last, or is followed by
// one that is not.
func (j *judge) lastConfirmed(ctx context.Context, history []*scenario.Scenario) (last int, output string, err error) {
	last, failed := -1, len(history)
	for at := failed - 1; at > last; at = (last + failed) / 2 {
		holds, printed, err := j.confirm(ctx, history[at])
		if err != nil {
			return 0, "", err
		}
		if holds {
			last, output = at, printed
		} else if failed = at; at == 0 {
			return 0, "", errors.Join(ErrUnconfirmed, j.Improved(draft.New(history[0]), ""))
		}
	}
	return last, output, nil
}

func (j *judge) anonymize(ctx context.Context, d *draft.Draft, output string) (*draft.Draft, []anonymize.Kept, error) {
	search := ctx
	if j.Budget > 0 {
		var cancel context.CancelFunc
		search, cancel = context.WithTimeout(ctx, max(j.Budget, MinAnonymizeBudget))
		defer cancel()
	}
	d, kept, err := reduce.Anonymize(search, d, output, reduce.Options{Holds: j.holdsRenamed, Jobs: j.Jobs})
	if err != nil && ctx.Err() == nil && search.Err() != nil {
		return nil, nil, ErrNotAnonymized
	}
	if err != nil {
		return nil, nil, fmt.Errorf("anonymising: %w", err)
	}
	return d, kept, nil
}

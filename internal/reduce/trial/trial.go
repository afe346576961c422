// Package trial reduces a scenario on real releases.
//
// Its oracle says whether a candidate still shows the original's bug (oracle.go). Setting that up
// takes a first run, a symptom, and if possible a good release (start.go). Candidates run with
// shortcuts, so the result is confirmed without them before it is returned. The same oracle says which
// secrets can be replaced (redact.go).
package trial

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/reduce"
	"github.com/tfrepro/tfrepro/internal/reduce/anonymize"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
)

// Options say what to keep true, and how to run.
type Options struct {
	// Run is that of a runner.Runner.
	Run func(context.Context, *script.Program, runner.Target, runner.Mode) (result.Result, error)
	// Bad is where the result must show the bug.
	Bad runner.Target
	// Good is where the result must be ok. If it is nil, the first of MaybeGood that is ok takes its place.
	Good      *runner.Target
	MaybeGood []runner.Target

	Jobs int
	// Repeat replaces the repeat header, unless it is 0.
	Repeat int
	// Faithful takes no shortcuts for candidates either.
	Faithful  bool
	Anonymize bool
	// Gentle is for an ordinary error that no release lacks. Only what cannot bear on it is removed, since a
	// smaller scenario might give the same error for a plain mistake.
	Gentle bool
	// Secrets are to be replaced, as far as the bug stays.
	Secrets secret.List
	// Budget, unless it is 0, is the time after which shrinking stops. The result is still
	// confirmed, and anonymising has the same time again, or MinAnonymizeBudget if that is more.
	Budget time.Duration

	// Save, if set, is given each best scenario so far, none of which is anonymised. It may hold a secret that the bug needs.
	Save func(best *testcase.Case) error
	// Progress may be nil.
	Progress *progress.Display
}

// MinAnonymizeBudget is the least time that anonymising gets.
const MinAnonymizeBudget = time.Minute

// An Outcome is a result that showed the bug in a run without shortcuts.
type Outcome struct {
	Best *testcase.Case
	// Good is the release on which Best is ok. Without one, Best may show another failure than the original.
	Good *runner.Target
	// Runs counts the runs of a script on any release.
	Runs int
	// OutOfTime says that the budget ended the shrinking.
	OutOfTime bool
	// Kept is what anonymising had to leave.
	Kept []anonymize.Kept
	// Secrets are those that Best still holds, since the bug needs them.
	Secrets secret.List
}

// ErrUnconfirmed is the reason for refusing a bug that only the shortcuts show.
var ErrUnconfirmed = errors.New("the bug did not show again without shortcuts, not even in the scenario as given; " +
	"if it shows only sometimes, give --repeat")

func newOracle(p *script.Program, options Options, activity string) *oracle {
	options.Progress = cmp.Or(options.Progress, progress.New(io.Discard))
	o := &oracle{Options: options, bar: options.Progress.Bar(activity), size: testcase.New(p).Size()}
	o.mode = runner.Mode{Fast: true, Faithful: o.Faithful || p.Faithful, UntilBug: true, Repeat: o.Repeat}
	return o
}

// Reduce replaces the secrets of p, shrinks it, and anonymises it if asked. It ends with a *result.Refusal if it has no result.
func Reduce(ctx context.Context, p *script.Program, options Options) (Outcome, error) {
	// Secrets go first, since shrinking folds a value into others, and drops the marks that say what is sensitive.
	// In a recording they go last. It has no answer to a value that is made from a replacement, each try would take a run of
	// the whole stack, and its result is either anonymised or private.
	needed, err := options.Secrets, error(nil)
	if !p.Standins.IsRecorded() {
		if p, needed, err = Redact(ctx, p, options); err != nil {
			return Outcome{}, err
		}
	}
	out, err := reduceRedacted(ctx, p, options)
	if err != nil || len(needed) == 0 {
		return out, err
	}
	if p, err = script.Check(out.Best.Scenario); err != nil {
		return out, err
	}
	options.Secrets, options.Good, options.MaybeGood = needed, out.Good, nil // what needed one may be gone
	if p, out.Secrets, err = Redact(ctx, p, options); err == nil {
		out.Best = testcase.New(p)
	}
	return out, err
}

func reduceRedacted(ctx context.Context, p *script.Program, options Options) (Outcome, error) {
	o := newOracle(p, options, "reducing")
	defer o.bar.Remove()
	search, cancel := o.within(ctx, o.Budget)
	defer cancel()
	first, err := o.start(ctx, search, p)
	if err != nil {
		return Outcome{}, err
	}
	out, output, err := o.shrink(ctx, search, first)
	if err == nil && o.Anonymize {
		search, cancel := o.within(ctx, max(o.Budget, MinAnonymizeBudget))
		defer cancel()
		out.Best, out.Kept, err = reduce.Anonymize(search, out.Best, output, reduce.Options{Holds: o.holdsRenamed, Jobs: o.Jobs})
		if err != nil && ctx.Err() == nil && search.Err() != nil {
			err = result.Refuse(nil, "the time ran out while anonymising")
		}
	}
	out.Good, out.Runs = o.Good, o.runs
	return out, err
}

// within returns a context that ends after limit, if there is a budget at all.
func (o *oracle) within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if o.Budget == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, limit)
}

// shrink searches until search ends, and returns a confirmed result with what that printed.
func (o *oracle) shrink(ctx, search context.Context, from *testcase.Case) (out Outcome, output string, err error) {
	for again := false; ; again = true {
		history := []*testcase.Case{from}
		if err := o.improved(from, ""); err != nil {
			return out, "", err
		}
		out.Best, err = reduce.Shrink(search, from, reduce.Options{
			Holds: o.holds, Jobs: o.Jobs, Guard: o.guard, Clues: o.clues,
			Improved: func(best *testcase.Case, pass string) error {
				history = append(history, best)
				return o.improved(best, pass)
			},
		})
		out.OutOfTime = errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
		if err != nil && !out.OutOfTime {
			return out, "", err
		}
		last, output, err := o.lastConfirmed(ctx, history)
		if err != nil || last == len(history)-1 {
			return out, output, err
		}
		if from = history[last]; again {
			o.Progress.Note("a result failed to show the bug a second time, so an earlier one is kept; if the bug shows only sometimes, give --repeat")
			out.Best = from
			return out, output, o.improved(from, "")
		}
		o.Progress.Note("the result does not show the bug without shortcuts; going on without them from the last one that does")
		o.mode.Faithful = true
	}
}

// improved shows and saves a new best scenario, which a pass made unless that is "".
func (o *oracle) improved(best *testcase.Case, pass string) error {
	o.size = best.Size() // no candidate is running
	if status := o.count(0); !o.Progress.Live && pass != "" {
		o.Progress.Printf("%s (%s)", status, pass)
	}
	if o.Save == nil {
		return nil
	}
	return o.Save(best)
}

// lastConfirmed bisects the history for a scenario that is confirmed, and is either the last or is
// followed by one that is not.
func (o *oracle) lastConfirmed(ctx context.Context, history []*testcase.Case) (last int, output string, err error) {
	last, failed := -1, len(history)
	for at := failed - 1; at > last; at = (last + failed) / 2 {
		p, err := script.Check(history[at].Scenario)
		if err != nil {
			return 0, "", err
		}
		holds, printed, err := o.ask(ctx, p, o.thorough(p, o.faithfully()), o.faithfully(), observe.SameValue)
		if err != nil {
			return 0, "", err
		}
		if holds {
			last, output = at, printed
		} else if failed = at; at == 0 {
			return 0, "", errors.Join(&result.Refusal{Err: ErrUnconfirmed}, o.improved(history[0], ""))
		}
	}
	return last, output, nil
}

package bisect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

// DefaultBudget is how many bytes of releases a search may download. It is about the first and the
// last release of every series.
const DefaultBudget = 4e9

// A ration holds a line's downloads to the budget.
type ration struct {
	// spare returns for how many later downloads the fetch of an item must leave room.
	spare func(item int) int

	mu sync.Mutex
	// refused holds the items that the budget did not allow. The search takes them as undecided.
	refused map[int]bool
}

// fetch gets an item's binaries. It returns false if the budget does not allow that; any other failure
// is the run's to report. What the user named as an end is always fetched.
func (l *line) fetch(ctx context.Context, item int) bool {
	t := l.targets[item]
	if l.Runner.IsReady(t) {
		return true
	}
	l.ration.mu.Lock()
	refused, spare := l.ration.refused[item], l.ration.spare
	l.ration.mu.Unlock()
	if refused {
		return false
	}
	if !slices.ContainsFunc([]*runner.Target{l.req.Good, l.req.Bad}, func(end *runner.Target) bool { return end != nil && end.Is(t) }) {
		ctx = l.Budget.Apply(ctx, spare(item))
	}
	return !errors.Is(l.Runner.Fetch(ctx, l.Program, t), store.ErrOverBudget)
}

// tryFetch is fetch for an item that the search wants now, and so records a refusal.
func (l *line) tryFetch(ctx context.Context, item int) bool {
	if l.fetch(ctx, item) {
		return true
	}
	l.ration.mu.Lock()
	defer l.ration.mu.Unlock()
	if len(l.ration.refused) == 0 {
		l.say("the download budget of %s allows no more; going on with what is cached", text.Size(l.Budget.Limit()))
	}
	l.ration.refused[item] = true
	return false
}

// isOverBudget reports whether a round is all but sure to be refused, and so not worth announcing.
func (l *line) isOverBudget(items []int) bool {
	l.ration.mu.Lock()
	defer l.ration.mu.Unlock()
	return len(l.ration.refused) > 0 && !slices.ContainsFunc(items, l.items.Ready)
}

// leaveRoom keeps the hunt among all but some items from using up the room for the landmarks of the
// product that is searched next, until the function that it returns is called.
func (l *line) leaveRoom(ctx context.Context, landmarks []int) (done func()) {
	set := func(spare func(int) int) {
		l.ration.mu.Lock()
		defer l.ration.mu.Unlock()
		l.ration.spare = spare
	}
	toCome := sync.OnceValue(func() (n int) {
		targets := l.following(ctx)
		numbers := make([]release.Release, len(targets))
		for i, t := range targets {
			numbers[i] = t.Release
		}
		order, ends := searchOrder(numbers, -1)
		for _, i := range order[:ends] {
			if !l.Runner.IsReady(targets[i]) {
				n++
			}
		}
		return n
	})
	set(func(item int) int {
		if l.following == nil || slices.Contains(landmarks, item) {
			return 0
		}
		return toCome()
	})
	return func() { set(noSpare) }
}

func noSpare(int) int { return 0 }

// noteUntried adds to an answer what the budget kept the search from trying.
func (l *line) noteUntried(a *result.Answer) {
	l.ration.mu.Lock()
	defer l.ration.mu.Unlock()
	var all []release.Release
	for i, t := range l.targets {
		if all = append(all, l.number(t)); l.ration.refused[i] {
			a.Untried = append(a.Untried, l.build(i))
		}
	}
	if len(a.Untried) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("The download budget of %s left %s untried: %s. "+
			"Repeat the command to go on from here, or raise --download-budget.",
			text.Size(l.Budget.Limit()), text.Count(len(a.Untried), "release"),
			release.Spans(all, func(r release.Release) bool { return l.ration.refused[l.index(r)] })))
	}
}

// Package search finds where a bug begins or ends in an ordered list, given a test that may be
// unable to decide, and a bug that may show only sometimes. It knows nothing of Terraform.
package search

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A Tally is what runs on one item have shown. A bug that was seen is certain; its absence is not.
type Tally struct {
	// Runs counts the runs that decided, and Bugs those that showed the bug.
	Runs, Bugs int
	// Spoiled counts the runs that could not decide.
	Spoiled int
}

// Bad reports whether the item has the bug.
func (t Tally) Bad() bool { return t.Bugs > 0 }

// Good reports whether every run passed.
func (t Tally) Good() bool { return t.Runs > 0 && t.Bugs == 0 && t.Spoiled == 0 }

// Undecided reports whether the item was tested, and is neither good nor bad.
func (t Tally) Undecided() bool { return t.Spoiled > 0 && t.Bugs == 0 }

const (
	// risk is the accepted chance that the runs on a good item all missed the bug.
	risk = 0.01
	// A search for a flaky bug takes that chance on several items. So the item that it ends on is
	// held to edgeRisk, and the confidence counts its chance of a miss this many times.
	edgeRisk, chances = 0.001, 5
	// InsistRuns misses a bug that shows in a fifth of the runs less than once in a hundred times.
	InsistRuns = 21
	// maxRuns bounds the runs on one item, for a bug so rare that no confidence can be had.
	maxRuns = 500
	// maxSpoiled ends the runs on a bad item that keeps failing in other ways.
	maxSpoiled = 5
)

// A Judge runs a test on items, and decides how often each must be run.
type Judge[T comparable] struct {
	// Test runs the test on an item, and returns the tally of that call alone. It may be called
	// from several goroutines, also for the same item. Its error ends the search.
	Test func(ctx context.Context, item T) (Tally, error)
	// Jobs is how many calls of Test may run at once; the default is 1.
	Jobs int

	mu      sync.Mutex
	tallies map[T]Tally
}

func (j *Judge[T]) jobs() int { return max(1, j.Jobs) }

// Tally returns what is known of an item.
func (j *Judge[T]) Tally(item T) Tally {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.tallies[item]
}

// Overrule makes an item undecided, whatever its runs showed.
func (j *Judge[T]) Overrule(item T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.tallies == nil {
		j.tallies = map[T]Tally{}
	}
	j.tallies[item] = Tally{Spoiled: 1}
}

func (j *Judge[T]) tested(item T) bool { return j.Tally(item) != Tally{} }

// Probe tests those of the items that have not been tested.
func (j *Judge[T]) Probe(ctx context.Context, items ...T) error {
	return j.run(ctx, slices.DeleteFunc(slices.Clone(items), j.tested))
}

func (j *Judge[T]) run(ctx context.Context, items []T) error {
	var calls errgroup.Group
	calls.SetLimit(j.jobs())
	for _, item := range items {
		calls.Go(func() error {
			more, err := j.Test(ctx, item)
			if more.Runs == 0 {
				more.Spoiled = max(more.Spoiled, 1)
			}
			j.mu.Lock()
			defer j.mu.Unlock()
			if j.tallies == nil {
				j.tallies = map[T]Tally{}
			}
			t := j.tallies[item]
			j.tallies[item] = Tally{t.Runs + more.Runs, t.Bugs + more.Bugs, t.Spoiled + more.Spoiled}
			return err
		})
	}
	return calls.Wait()
}

// Insist tests an item that is said to be bad, until it is, or has passed runs times, or cannot decide.
func (j *Judge[T]) Insist(ctx context.Context, item T, runs int) error {
	err := j.Probe(ctx, item)
	for t := j.Tally(item); err == nil && t.Good() && t.Runs < runs; t = j.Tally(item) {
		err = j.run(ctx, slices.Repeat([]T{item}, min(j.jobs(), runs-t.Runs)))
	}
	return err
}

// evidence returns the runs on bad items that showed the bug again, and those that missed it. The
// first sighting on each is left out: without it the item would not be known as bad.
func (j *Judge[T]) evidence() (again, missed int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, t := range j.tallies {
		if t.Bad() {
			again, missed = again+t.Bugs-1, missed+t.Runs-t.Bugs
		}
	}
	return again, missed
}

// Flaky reports whether runs on one item have disagreed.
func (j *Judge[T]) Flaky() bool {
	_, missed := j.evidence()
	return missed > 0
}

// Rate returns the runs on bad items, and how many of them showed the bug.
func (j *Judge[T]) Rate() (bugs, runs int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, t := range j.tallies {
		if t.Bad() {
			bugs, runs = bugs+t.Bugs, runs+t.Runs
		}
	}
	return bugs, runs
}

// miss returns the chance that a bad item passes this many runs. It averages over all rates,
// weighted by how well each explains the evidence, so little evidence gives a high chance.
func miss(again, missed, runs int) float64 {
	chance := 1.0
	for i := range runs {
		chance *= float64(missed+1+i) / float64(again+missed+2+i)
	}
	return chance
}

// Confidence returns how likely it is that all these good items really are.
func (j *Judge[T]) Confidence(good ...T) float64 {
	again, missed := j.evidence()
	confidence := 1.0
	for _, item := range good {
		chance := miss(again, missed, j.Tally(item).Runs)
		if missed > 0 {
			chance *= chances
		}
		confidence *= max(0, 1-chance)
	}
	return confidence
}

// Settle runs a good item again until a miss is unlikely, or until it is no longer good. It also
// runs the bad item again, to learn the rate. With edge, the two are the answer: each is run at
// least twice, and a flaky bug is given less chance. It reports whether the item is still good.
func (j *Judge[T]) Settle(ctx context.Context, good, bad T, edge bool) (bool, error) {
	for j.Tally(good).Good() {
		batch := j.needed(good, bad, edge)
		if len(batch) == 0 {
			return true, nil
		}
		if err := j.run(ctx, batch); err != nil {
			return false, err
		}
	}
	return false, nil
}

// needed returns the next runs for Settle: up to one for each job, supposing that each goes as expected.
func (j *Judge[T]) needed(good, bad T, edge bool) (batch []T) {
	again, missed := j.evidence()
	g, b := j.Tally(good), j.Tally(bad)
	limit, sightings := risk, 4
	if missed > 0 {
		sightings = 8
		if edge {
			limit = edgeRisk
		}
	}
	for len(batch) < j.jobs() {
		unsure := miss(again, missed, g.Runs) >= limit
		switch {
		case b.Spoiled < maxSpoiled && b.Runs < maxRuns && ((edge && b.Runs < 2) || (unsure && again < sightings)):
			batch, again, b.Runs = append(batch, bad), again+1, b.Runs+1
		case g.Runs < maxRuns && ((edge && g.Runs < 2) || (unsure && (again >= sightings || g.Runs < InsistRuns))):
			batch, g.Runs = append(batch, good), g.Runs+1
		default:
			return batch
		}
	}
	return batch
}

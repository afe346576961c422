// Package search finds where a bug begins or ends in an ordered list, given a test that may be
// unable to decide, and a bug that may show only sometimes. It knows nothing of Terraform.
//
// A Sampler runs the test and keeps a Tally for each item. A Line is a binary search on top of it. Its
// only state is those tallies, so a result that is known beforehand counts like any other, and the
// search goes on from where it is when an item that seemed good turns out bad.
//
// The test's errors are one-sided: a run that shows the bug proves it, and one that does not may be a
// false negative. Runs on bad items are taken as Bernoulli trials with one unknown rate. With a uniform
// prior, that rate has a beta posterior, and the number of hits in further runs is beta-binomial. So
// the chance that a bad item passes n runs is that distribution's mass at zero (missChance). Confirm
// repeats the runs on a good item until this chance is small.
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
	// Inconclusive counts the runs that could not decide.
	Inconclusive int
}

// Bad reports whether the item has the bug.
func (t Tally) Bad() bool { return t.Bugs > 0 }

// Good reports whether every run passed.
func (t Tally) Good() bool { return t.Runs > 0 && t.Bugs == 0 && t.Inconclusive == 0 }

// Undecided reports whether the item was tested, and is neither good nor bad.
func (t Tally) Undecided() bool { return t.Inconclusive > 0 && t.Bugs == 0 }

const (
	// risk is the accepted chance of a false negative on an item that the search only passes through.
	risk = 0.01
	// edgeRisk is that chance for the good item which the answer names, if the bug is flaky.
	edgeRisk = 0.001
	// comparisons is about how many good items a search for a flaky bug relies on. The confidence
	// multiplies the chance of a false negative by it, which is a Bonferroni correction.
	comparisons = 5
	// minHits is how often the bug must show again before its rate is trusted, and flakyMinHits the
	// same once a run has missed it.
	minHits, flakyMinHits = 4, 8
	// RetryRuns is enough runs to miss a bug with a rate of 20% less than once in a hundred times.
	RetryRuns = 21
	// maxRuns bounds the runs on one item, for a bug so rare that no confidence can be had.
	maxRuns = 500
	// maxInconclusive ends the runs on a bad item that keeps failing in other ways.
	maxInconclusive = 5
)

// A Sampler runs a test on items, and decides how often each must be run.
type Sampler[T comparable] struct {
	// Test runs the test on an item, and returns the tally of that call alone. It may be called
	// from several goroutines, also for the same item. Its error ends the search.
	Test func(ctx context.Context, item T) (Tally, error)
	// Jobs is how many calls of Test may run at once; the default is 1.
	Jobs int

	mu      sync.Mutex
	tallies map[T]Tally
}

func (s *Sampler[T]) jobs() int { return max(1, s.Jobs) }

// Tally returns what is known of an item.
func (s *Sampler[T]) Tally(item T) Tally {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tallies[item]
}

// Invalidate makes an item undecided, whatever its runs showed.
func (s *Sampler[T]) Invalidate(item T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tallies == nil {
		s.tallies = map[T]Tally{}
	}
	s.tallies[item] = Tally{Inconclusive: 1}
}

func (s *Sampler[T]) tested(item T) bool { return s.Tally(item) != Tally{} }

// Probe tests those of the items that have not been tested.
func (s *Sampler[T]) Probe(ctx context.Context, items ...T) error {
	return s.run(ctx, slices.DeleteFunc(slices.Clone(items), s.tested))
}

func (s *Sampler[T]) run(ctx context.Context, items []T) error {
	var calls errgroup.Group
	calls.SetLimit(s.jobs())
	for _, item := range items {
		calls.Go(func() error {
			more, err := s.Test(ctx, item)
			if more.Runs == 0 {
				more.Inconclusive = max(more.Inconclusive, 1)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.tallies == nil {
				s.tallies = map[T]Tally{}
			}
			t := s.tallies[item]
			s.tallies[item] = Tally{t.Runs + more.Runs, t.Bugs + more.Bugs, t.Inconclusive + more.Inconclusive}
			return err
		})
	}
	return calls.Wait()
}

// Retry tests an item that is said to be bad, until it is, or has passed runs times, or cannot decide.
func (s *Sampler[T]) Retry(ctx context.Context, item T, runs int) error {
	err := s.Probe(ctx, item)
	for t := s.Tally(item); err == nil && t.Good() && t.Runs < runs; t = s.Tally(item) {
		err = s.run(ctx, slices.Repeat([]T{item}, min(s.jobs(), runs-t.Runs)))
	}
	return err
}

// trials returns the runs on bad items that showed the bug and those that did not. The first hit on
// each item is left out, since it is why the item counts as bad and would bias the rate.
func (s *Sampler[T]) trials() (hits, misses int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tallies {
		if t.Bad() {
			hits, misses = hits+t.Bugs-1, misses+t.Runs-t.Bugs
		}
	}
	return hits, misses
}

// Flaky reports whether runs on one item have disagreed.
func (s *Sampler[T]) Flaky() bool {
	_, misses := s.trials()
	return misses > 0
}

// Rate returns the runs on bad items, and how many of them showed the bug.
func (s *Sampler[T]) Rate() (bugs, runs int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tallies {
		if t.Bad() {
			bugs, runs = bugs+t.Bugs, runs+t.Runs
		}
	}
	return bugs, runs
}

// missChance returns the chance that a bad item passes this many runs: the beta-binomial mass at zero,
// for a rate that is Beta(hits+1, misses+1). Few trials give a high chance.
func missChance(hits, misses, runs int) float64 {
	chance := 1.0
	for i := range runs {
		chance *= float64(misses+1+i) / float64(hits+misses+2+i)
	}
	return chance
}

// Confidence returns how likely it is that all these good items really are.
func (s *Sampler[T]) Confidence(good ...T) float64 {
	hits, misses := s.trials()
	confidence := 1.0
	for _, item := range good {
		chance := missChance(hits, misses, s.Tally(item).Runs)
		if misses > 0 {
			chance *= comparisons
		}
		confidence *= max(0, 1-chance)
	}
	return confidence
}

// Confirm runs a good item again until a miss is unlikely, or until it is no longer good. It also
// runs the bad item again, to learn the rate. With edge, the two are the answer: each is run at
// least twice, and a flaky bug is given less chance. It reports whether the item is still good.
func (s *Sampler[T]) Confirm(ctx context.Context, good, bad T, edge bool) (bool, error) {
	for s.Tally(good).Good() {
		batch := s.needed(good, bad, edge)
		if len(batch) == 0 {
			return true, nil
		}
		if err := s.run(ctx, batch); err != nil {
			return false, err
		}
	}
	return false, nil
}

// needed returns the next runs for Confirm: up to one for each job, supposing that each goes as expected.
func (s *Sampler[T]) needed(good, bad T, edge bool) (batch []T) {
	hits, misses := s.trials()
	g, b := s.Tally(good), s.Tally(bad)
	limit, wantedHits := risk, minHits
	if misses > 0 {
		wantedHits = flakyMinHits
		if edge {
			limit = edgeRisk
		}
	}
	for len(batch) < s.jobs() {
		unsure := missChance(hits, misses, g.Runs) >= limit
		rateKnown := hits >= wantedHits
		canRunBad := b.Inconclusive < maxInconclusive && b.Runs < maxRuns
		switch {
		case canRunBad && ((edge && b.Runs < 2) || (unsure && !rateKnown)):
			batch, hits, b.Runs = append(batch, bad), hits+1, b.Runs+1
		case g.Runs < maxRuns && ((edge && g.Runs < 2) || (unsure && (rateKnown || g.Runs < RetryRuns))):
			batch, g.Runs = append(batch, good), g.Runs+1
		default:
			return batch
		}
	}
	return batch
}

package diff

import (
	"context"
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
)

// AddPairs gives a comparison what a reader needs to put any two of its releases side by side: each one's
// output, and the confirmed differences from each group to each other. It may run some releases again.
func (s *Study) AddPairs(ctx context.Context, c *result.Comparison, targets []runner.Target) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.Outputs = map[release.Build][]result.Step{}
	var runs []observe.Run
	// The member with the most runs stands for its group, since it needs the fewest more.
	delegates := make([]runner.Target, len(c.Groups))
	for _, t := range targets {
		if g := c.GroupOf(t.Build); g >= 0 {
			runs, c.Outputs[t.Build] = append(runs, s.run(t.Build, 0)), s.run(t.Build, 0).Steps
			if len(s.runs[t.Build]) > len(s.runs[delegates[g].Build]) {
				delegates[g] = t
			}
		}
	}
	(&result.Comparison{Outputs: c.Outputs}).RewriteOutput(s.comparer.HideSecrets(runs)) // the other formats stay as they are
	pairs := func(observed []runner.Target) (all []pair) {
		for _, a := range observed {
			for _, b := range observed {
				isKnown := slices.ContainsFunc(c.Changes, func(change result.Change) bool {
					return c.GroupOf(change.Before) == c.GroupOf(a.Build) && c.GroupOf(change.After) == c.GroupOf(b.Build)
				})
				if !a.Is(b) && !isKnown {
					all = append(all, pair{a, b})
				}
			}
		}
		return all
	}
	if err := s.settle(ctx, delegates, pairs); err != nil {
		return err
	}
	for _, p := range pairs(s.observed(delegates)) {
		confirmed, _ := s.judge(p)
		c.Pairs = append(c.Pairs, result.Change{Before: p[0].Build, After: p[1].Build, Differences: confirmed})
	}
	return nil
}

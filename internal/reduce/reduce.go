// Package reduce shrinks and anonymises a scenario while a predicate holds. It runs no Terraform:
// package trial supplies the predicate, and packages shrink and anonymize the changes to try.
//
// The search is delta debugging over changes, not over lines: all changes of one kind are tried at
// once, and a group that fails is halved (search.go). The predicate holds for every accepted case,
// and each is smaller than the one before, so the search ends and may be stopped at any time.
package reduce

import (
	"context"
	"slices"

	"github.com/tfrepro/tfrepro/internal/reduce/anonymize"
	"github.com/tfrepro/tfrepro/internal/reduce/shrink"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/script"
)

// A Predicate reports whether a candidate still shows the bug. It is called concurrently, and
// never twice with the same content. An error ends the search.
type Predicate func(context.Context, *script.Program) (bool, error)

// Options say how to search.
type Options struct {
	Holds Predicate
	// Jobs is how many candidates are tried at once; the default is 1. With the same Jobs and a
	// predicate that never changes its mind, the result is the same every time.
	Jobs  int
	Guard shrink.Guard
	// Clues is the text of the failure. The declarations that it names are tried last.
	Clues string
	// Improved, if set, is given each better scenario and the name of the pass that made it.
	Improved func(best *testcase.Case, pass string) error
}

// Shrink returns the smallest scenario that it finds, for which no single change of any pass keeps
// the predicate true. It takes for granted that the predicate holds for s. With an error it
// returns the best so far.
func Shrink(ctx context.Context, s *testcase.Case, options Options) (*testcase.Case, error) {
	search, err := newSearch(s.Scenario, options)
	if err != nil {
		return s, err
	}
	r := &shrinker{search: search, best: s, refused: map[string]int{}}
	passes := shrink.Passes(options.Guard, options.Clues)
	// A run of the whole input can cost more than all later ones, so the boldest cut comes first, alone.
	boldest := shrink.Pass{Name: passes[0].Name, Offer: func(d *testcase.Case) shrink.Offer {
		offer := passes[0].Offer(d)
		offer.Groups = offer.Groups[:1]
		return offer
	}}
	if err := r.run(ctx, boldest, false); err != nil {
		return r.best, err
	}
	if err := r.tidy(ctx); err != nil {
		return r.best, err
	}
	// What was refused is left alone until nothing else helps, and then tried on what is left.
	for retry := false; ; {
		before := r.version
		for _, pass := range passes {
			if err := r.run(ctx, pass, retry); err != nil {
				return r.best, err
			}
			// The earlier passes remove more in a run, and may now have something new to offer.
			if !retry && r.version > before {
				break
			}
		}
		if retry && r.version == before {
			return r.best, nil
		}
		retry = r.version == before
	}
}

type shrinker struct {
	*search
	best *testcase.Case
	// version counts the improvements, and refused holds the one at which a change failed alone.
	version int
	refused map[string]int
}

func (r *shrinker) improve(d *testcase.Case, pass string) error {
	r.best = d
	r.version++
	if r.Improved == nil {
		return nil
	}
	return r.Improved(d, pass)
}

// tidy drops comments and formats. The bug may be in just that, so it is a candidate like any other.
func (r *shrinker) tidy(ctx context.Context) error {
	return r.sift(ctx, [][]string{{"tidy"}}, sieve{
		build: func([]string) (*testcase.Case, error) { return r.best.Tidy() },
		accept: func(_ []string, d *testcase.Case) error {
			return r.improve(d, "comments")
		},
	})
}

func (r *shrinker) run(ctx context.Context, pass shrink.Pass, retry bool) error {
	var offer shrink.Offer
	var offered map[string]bool
	refresh := func() {
		offer, offered = pass.Offer(r.best), map[string]bool{}
		for _, key := range slices.Concat(offer.Groups...) {
			offered[key] = true
		}
	}
	refresh()
	var groups, again [][]string
	for _, group := range offer.Groups {
		groups = append(groups, slices.DeleteFunc(slices.Clone(group), func(key string) bool {
			version, refused := r.refused[pass.Name+key]
			if refused && retry && version < r.version {
				again = append(again, []string{key})
			}
			return refused
		}))
	}
	return r.sift(ctx, append(groups, again...), sieve{
		offered: func(key string) bool { return offered[key] },
		build: func(keys []string) (*testcase.Case, error) {
			d, err := offer.Apply(keys)
			if err != nil {
				return nil, err
			}
			return d, shrink.Improves(r.best, d)
		},
		accept: func(_ []string, d *testcase.Case) error {
			err := r.improve(d, pass.Name)
			refresh()
			return err
		},
		refuse: func(key string) { r.refused[pass.Name+key] = r.version },
	})
}

// Anonymize returns s with as much of the user's text replaced as the predicate allows, and what
// had to stay. output is what s printed when it ran. With an error there is no result, since half
// of the work is worth nothing. Only Holds and Jobs of the options count.
func Anonymize(ctx context.Context, s *testcase.Case, output string, options Options) (*testcase.Case, []anonymize.Kept, error) {
	plan, err := anonymize.New(s, output)
	if err != nil {
		return nil, nil, err
	}
	var accepted []string
	try := sieve{
		build: func(keys []string) (*testcase.Case, error) { return plan.Apply(slices.Concat(accepted, keys)) },
		accept: func(keys []string, _ *testcase.Case) error {
			accepted = append(accepted, keys...)
			return nil
		},
	}
	search, err := newSearch(s.Scenario, options)
	if err != nil {
		return nil, nil, err
	}
	if err := search.sift(ctx, [][]string{plan.Keys()}, try); err != nil {
		return nil, nil, err
	}
	if err := search.sift(ctx, plan.Fallbacks(accepted), try); err != nil {
		return nil, nil, err
	}
	d, err := plan.Apply(accepted)
	return d, plan.Kept(accepted), err
}

package reduce

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
)

// Redact returns s with as many of its secrets replaced as the predicate allows. Only Holds and Jobs
// of the options count.
func Redact(ctx context.Context, s *testcase.Case, secrets secret.List, options Options) (*testcase.Case, error) {
	search, err := newSearch(s.Scenario, options)
	if err != nil {
		return nil, err
	}
	best, accepted := s, map[string]secret.Replacement{}
	// Each round offers the next replacement for the secrets that are left.
	for round := 0; ; round++ {
		offered := map[string]secret.Replacement{}
		for i, one := range secrets {
			_, isDone := accepted[strconv.Itoa(i)]
			if all := one.Replacements(); !isDone && round < len(all) {
				offered[strconv.Itoa(i)] = all[round]
			}
		}
		if len(offered) == 0 {
			return best, nil
		}
		with := func(keys []string) map[string]secret.Replacement {
			chosen := maps.Clone(accepted)
			for _, key := range keys {
				chosen[key] = offered[key]
			}
			return chosen
		}
		err := search.sift(ctx, [][]string{slices.Sorted(maps.Keys(offered))}, sieve{
			build: func(keys []string) (*testcase.Case, error) {
				chosen := with(keys)
				var replacements []secret.Replacement
				for _, key := range slices.Sorted(maps.Keys(chosen)) {
					replacements = append(replacements, chosen[key])
				}
				replaced, err := secret.Replace(s.Scenario, replacements)
				if err != nil {
					return nil, err
				}
				p, err := script.Check(replaced)
				if err != nil {
					return nil, err
				}
				return testcase.New(p), nil
			},
			accept: func(keys []string, d *testcase.Case) error {
				best, accepted = d, with(keys)
				return nil
			},
		})
		if err != nil {
			return nil, err
		}
	}
}

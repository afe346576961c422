package reduce

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A search tries groups of changes, and remembers every answer of the predicate.
type search struct {
	Options
	answers   map[string]bool // by digest
	providers []tfconfig.Source
}

func newSearch(original *scenario.Scenario, options Options) (*search, error) {
	p, err := script.Check(original)
	if err != nil {
		return nil, err
	}
	options.Jobs = max(1, options.Jobs)
	return &search{Options: options, answers: map[string]bool{p.Digest: true}, providers: realProviders(p)}, nil
}

// admit returns a candidate ready to run, or nil if it cannot or must not be.
func (s *search) admit(d *testcase.Case) *script.Program {
	p, err := script.Check(d.Scenario)
	if err != nil || slices.ContainsFunc(realProviders(p), func(source tfconfig.Source) bool {
		return !slices.Contains(s.providers, source)
	}) {
		return nil
	}
	return p
}

// A sieve turns keys into candidates, and hears what became of them.
type sieve struct {
	// offered, if set, says whether a key still means something.
	offered func(key string) bool
	// build makes the changes on top of all that were accepted. An error refuses them without a run.
	build  func(keys []string) (*testcase.Case, error)
	accept func(keys []string, d *testcase.Case) error
	// refuse, if set, is told of a change that failed on its own.
	refuse func(key string)
}

type candidate struct {
	keys     []string
	scenario *testcase.Case
	program  *script.Program // nil if it is not valid
}

// sift accepts as many changes as it can. A group that fails is halved, down to single changes.
func (s *search) sift(ctx context.Context, queue [][]string, sv sieve) error {
	for len(queue) > 0 {
		var batch []candidate
		batch, queue = s.take(ctx, queue, sv)
		if err := s.ask(ctx, batch); err != nil {
			return err
		}
		var winner *candidate
		var promising []string
		var halves [][]string
		for _, c := range batch {
			switch holds := c.program != nil && s.answers[c.program.Digest]; {
			case holds && winner == nil:
				winner = &c
			case holds: // on its own, which does not show that it does beside the winner
				promising = append(promising, c.keys...)
			case len(c.keys) > 1:
				halves = append(halves, split(c.keys)...)
			case sv.refuse != nil:
				sv.refuse(c.keys[0])
			}
		}
		if winner != nil {
			if err := sv.accept(winner.keys, winner.scenario); err != nil {
				return err
			}
		}
		queue = append(halves, queue...)
		if len(promising) > 0 {
			queue = slices.Insert(queue, 0, promising)
		}
	}
	return nil
}

// split halves a group. A small one falls apart, which takes fewer runs when most of it is needed.
func split(keys []string) [][]string {
	size := (len(keys) + 1) / 2
	if len(keys) <= 3 {
		size = 1
	}
	return slices.Collect(slices.Chunk(keys, size))
}

// take builds candidates from the front of the queue, until each job has one to run or an answer
// that is known already settles the matter.
func (s *search) take(ctx context.Context, queue [][]string, sv sieve) (batch []candidate, rest [][]string) {
	for runs := 0; len(queue) > 0 && runs < s.Jobs && ctx.Err() == nil; {
		c := candidate{keys: slices.DeleteFunc(slices.Clone(queue[0]), func(key string) bool {
			return sv.offered != nil && !sv.offered(key)
		})}
		queue = queue[1:]
		if len(c.keys) == 0 {
			continue
		}
		var err error
		if c.scenario, err = sv.build(c.keys); err == nil {
			c.program = s.admit(c.scenario)
		}
		holds, known := false, true
		if c.program != nil {
			holds, known = s.answers[c.program.Digest]
		}
		if known && !holds && len(c.keys) > 1 {
			queue = append(split(c.keys), queue...)
			continue
		}
		batch = append(batch, c)
		if holds {
			break
		}
		if !known {
			runs++
		}
	}
	return batch, queue
}

// ask gets the answers that a batch lacks.
func (s *search) ask(ctx context.Context, batch []candidate) error {
	group, groupCtx := errgroup.WithContext(ctx)
	fresh := map[string]*bool{}
	for _, c := range batch {
		if c.program == nil {
			continue
		}
		if _, known := s.answers[c.program.Digest]; known || fresh[c.program.Digest] != nil {
			continue
		}
		holds := new(bool)
		fresh[c.program.Digest] = holds
		group.Go(func() (err error) {
			*holds, err = s.Holds(groupCtx, c.program)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for digest, holds := range fresh {
		s.answers[digest] = *holds
	}
	return ctx.Err()
}

// realProviders returns the providers that a run would fetch.
//
// A candidate may need none that the original did not, except null. Without its stand-in, a
// resource would go to the real cloud provider, and a private name to a public registry.
func realProviders(p *script.Program) []tfconfig.Source {
	var sources []tfconfig.Source
	for _, need := range p.Needs {
		sources = append(sources, need.Source)
	}
	for _, pin := range p.Providers {
		source, err := tfconfig.ParseSource(pin.Source)
		needed := slices.ContainsFunc(sources, func(s tfconfig.Source) bool { return s.Name == source.Name })
		if err == nil && (!needed || strings.Contains(pin.Source, "/")) {
			sources = append(sources, source)
		}
	}
	return slices.DeleteFunc(sources, func(source tfconfig.Source) bool {
		return source.String() == "hashicorp/null" || slices.ContainsFunc(p.Standins.Providers, func(s *standin.Provider) bool {
			return s.Source == source || (s.AnySource && s.Source.Name == source.Name)
		})
	})
}

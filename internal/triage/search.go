package triage

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage/vary"
)

// The runs that an attempt gets: at first, where the report says that the bug comes and goes, and once
// all else has been tried, since a reporter may not know that it does.
const (
	usualRuns = 2
	flakyRuns = 20
	lastRuns  = 8
)

// errDone ends the search.
var errDone = errors.New("done")

// A search is the state of the look for the bug.
type search struct {
	*triage
	found *finding
	// doubts counts the clues that have been followed up though only a good release could bear them out.
	doubts int
}

// find looks for the bug, and returns nil if there is none to be seen.
func (t *triage) find(ctx context.Context, readings []*draft.Draft) (*finding, error) {
	s := &search{triage: t}
	if len(readings) == 0 {
		return nil, nil //nolint:nilnil // no finding is an answer
	}
	for _, stage := range []func(context.Context, []*draft.Draft) error{s.read, s.varySteps, s.varyTraits, s.persist} {
		if err := stage(ctx, readings); errors.Is(err, errDone) {
			return s.found, nil
		} else if err != nil {
			return nil, err
		}
	}
	return t.differs(ctx)
}

// look tries a candidate on a release, and ends with errDone if that settles the search.
func (s *search) look(ctx context.Context, c candidate, on runner.Target, what string, runs int) error {
	a, err := s.try(ctx, c, on)
	if a == nil || err != nil {
		return err
	}
	s.attempts = append(s.attempts, a)
	return s.repeat(ctx, a, what, runs)
}

func (s *search) repeat(ctx context.Context, a *attempt, what string, runs int) (err error) {
	if s.ran(a) {
		if err := s.again(ctx, a, runs); err != nil {
			return err
		}
	}
	s.say("%s on %s: %s", text.Plain(what), a.target, text.Plain(s.describe(a)))
	const mostDoubts = 3
	if len(a.clues) == 0 {
		return nil
	}
	inDoubt := !a.isSure() || a.mayLack(a.clues[0])
	if inDoubt && s.doubts == mostDoubts {
		return nil
	} else if inDoubt {
		s.doubts++
	}
	// If no scenario could be made of a clue beyond doubt, the same on another release would be no better.
	if s.found, err = s.contrast(ctx, a); s.found != nil || (err == nil && !inDoubt) {
		return errDone
	}
	return err
}

// describe says in a few words how an attempt went.
func (t *triage) describe(a *attempt) string {
	_, errs := t.obstacle(a)
	switch {
	case a.isSure():
		return "shows what was reported"
	case len(a.clues) > 0:
		return "may show what was reported"
	case a.crash() != nil:
		return "crashes, but not as reported"
	case len(errs) > 0:
		return "fails with " + errs[0].Summary
	case !t.ran(a):
		first, _, _ := strings.Cut(a.last().Message, "\n")
		return first
	}
	return "runs, and does not show it"
}

// runs returns how many runs a candidate gets.
func (s *search) runs() int {
	if s.evidence.Flaky {
		return flakyRuns
	}
	return usualRuns
}

// read tries each reading on the nearest release, and then the first few on the others.
func (s *search) read(ctx context.Context, readings []*draft.Draft) error {
	const few = 4
	for i, on := range s.near {
		seen := 0
		for j, d := range readings {
			before, runs, what := len(s.attempts), 1, "another reading"
			if j == 0 {
				runs, what = s.runs(), "the report"
			}
			if err := s.look(ctx, candidate{draft: d}, on, what, runs); err != nil {
				return err
			}
			if seen += len(s.attempts) - before; i > 0 && seen == few {
				break
			}
		}
	}
	return nil
}

// promising returns the attempts to vary: the first that ran, and one more if that was on another release
// than the reported one or is another reading.
func (s *search) promising() (best []*attempt) {
	ran := slices.DeleteFunc(slices.Clone(s.attempts), func(a *attempt) bool { return !s.ran(a) || a.varied || a.trait != nil })
	if len(ran) == 0 {
		return s.attempts[:min(1, len(s.attempts))]
	}
	first, reported := ran[0], s.result.Reported.Release
	isOtherSide := func(a *attempt) bool {
		return !reported.IsZero() && first.target.Release != reported && !a.target.Is(first.target) && slices.ContainsFunc(s.nearest(reported), a.target.Is)
	}
	best = ran[:1:1]
	if i := slices.IndexFunc(ran, func(a *attempt) bool { return a != first && a.target.Is(first.target) }); i >= 0 {
		best = append(best, ran[i])
	}
	if i := slices.IndexFunc(ran, isOtherSide); i >= 0 {
		best = append(best, ran[i])
	}
	return best
}

func (s *search) varySteps(ctx context.Context, _ []*draft.Draft) error {
	if s.evidence.Wanted() == "" && !s.evidence.Fails {
		return nil
	}
	for _, a := range s.promising() {
		for _, v := range vary.Steps(a.draft, s.evidence.Text()) {
			if v.Edits && !s.evidence.NamesFailure() {
				continue
			}
			notes := v.Notes()
			if err := s.look(ctx, candidate{draft: v.Draft, repairs: a.repairs, varied: true, edits: v.Edits}, a.target, notes[len(notes)-1], 1); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) varyTraits(ctx context.Context, _ []*draft.Draft) error {
	for _, a := range s.promising() {
		declaration, has := a.program.File(standin.FileName)
		if !has {
			continue
		}
		for _, trait := range vary.Traits(declaration.Data, s.evidence.Text(), a.config()) {
			if err := s.look(ctx, candidate{draft: a.draft, repairs: a.repairs, trait: &trait}, a.target, trait.Note, usualRuns); err != nil {
				return err
			}
		}
		// The real schema may be that of a version which has lost what the bug needs.
		if a.draft.RealSchemas {
			c := candidate{draft: a.draft.Clone(), repairs: a.repairs, trait: &vary.Trait{Note: "the provider's types are as their use implies"}}
			c.draft.RealSchemas = false
			if err := s.look(ctx, c, a.target, c.trait.Note, usualRuns); err != nil {
				return err
			}
		}
	}
	return nil
}

// persist runs the likeliest attempt some more, and then on the other series. With no reported release to
// go by, it also tries all that are on disk.
func (s *search) persist(ctx context.Context, _ []*draft.Draft) error {
	if len(s.attempts) == 0 {
		return nil
	}
	a := s.promising()[0]
	if s.evidence.Wanted() != "" && len(a.runs) < lastRuns && len(a.clues) == 0 && s.ran(a) {
		if err := s.repeat(ctx, a, "more runs", lastRuns); err != nil {
			return err
		}
	}
	anyCrashCounts := s.evidence.IsBlank() && s.result.Reported.IsZero()
	if !s.evidence.NamesFailure() && !anyCrashCounts {
		return nil
	}
	others := s.series(a.target)
	slices.Reverse(others)
	if s.result.Reported.IsZero() {
		others = append(others, slices.DeleteFunc(slices.Clone(s.available), func(x runner.Target) bool { return !s.runner.IsReady(x) })...)
	}
	for _, on := range others {
		if err := s.look(ctx, candidate{draft: a.draft, repairs: a.repairs}, on, "the report", 1); err != nil {
			return err
		}
	}
	return nil
}

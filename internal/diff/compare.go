package diff

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Compare runs the targets, which are in order, and groups those that behave alike. If from is not
// zero it is one of them, and the changes are those from it to each other group.
func (s *Study) Compare(ctx context.Context, targets []runner.Target, from release.Build) (*result.Comparison, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.settle(ctx, targets, s.pairs); err != nil {
		return nil, err
	}
	c := &result.Comparison{Scenario: s.program.Name, From: from}
	observed := s.observed(targets)
	var doubtful []observe.Difference
	var alike []pair
	for _, p := range s.pairs(observed) {
		confirmed, luck := s.judge(p)
		if doubtful = append(doubtful, luck...); len(confirmed) > 0 {
			c.Changes = append(c.Changes, s.change(p, confirmed))
		} else {
			alike = append(alike, p)
		}
	}
	groups := s.group(observed, alike, c.Changes)
	for _, g := range groups {
		var group result.Group
		for _, t := range g {
			group.Releases = append(group.Releases, t.Build)
		}
		c.Groups = append(c.Groups, group)
	}
	c.Changes = withoutRepeats(c, c.Changes)
	if err := s.changesFrom(ctx, c, groups); err != nil {
		return nil, err
	}
	for _, p := range neighbours(observed) {
		if wording := s.comparer.Wording(s.run(p[0].Build, 0), s.run(p[1].Build, 0)); len(wording) > 0 {
			c.Wording = append(c.Wording, s.change(p, wording))
		}
	}
	c.Wording = withoutRepeats(c, c.Wording)
	for _, t := range targets {
		if !s.isObserved(t) {
			c.LeftOut = append(c.LeftOut, s.last(t))
		}
	}
	c.FailsAt, c.Notes = s.failsEverywhere(observed)
	c.Notes = slices.Concat(c.Notes, s.unread(observed), luckNotes(doubtful))
	if madeUp := result.MadeUp(slices.Concat(slices.Collect(maps.Values(s.runs))...)); madeUp != "" {
		c.Notes = append(c.Notes, madeUp+". A difference may come from those.")
	}
	for _, r := range c.LeftOut {
		isUpgrade := !from.IsZero() && (r.Build.IsTofu() != from.IsTofu() || release.Compare(r.Build.Release, from.Release) > 0)
		if isUpgrade && r.Verdict == result.Skip {
			c.AddUnchecked(result.Unchecked{Input: "the upgrade to " + r.Build.String(), Why: "is skipped", Mend: "give --versions without it"})
		}
	}
	return c, nil
}

// pairs returns the neighbours, and pairs that reach across releases on which a step fails. A failed step shows
// nothing else, so what changed meanwhile would be seen from neither side of it.
func (s *Study) pairs(targets []runner.Target) []pair {
	all := neighbours(targets)
	works := func(t runner.Target, line int) bool {
		step, ran := s.runs[t.Build][0].StepAt(line)
		return ran && !step.Failed()
	}
	for _, p := range slices.Clone(all) {
		axes := axesBetween(p[0].Build, p[1].Build)
		for _, step := range s.runs[p[1].Build][0].Steps {
			if step.Failed() || works(p[0], step.Line) {
				continue
			}
			for _, before := range slices.Backward(targets[:slices.IndexFunc(targets, p[0].Is)]) {
				if works(before, step.Line) && slices.Equal(axesBetween(before.Build, p[1].Build), axes) {
					if !slices.ContainsFunc(all, func(other pair) bool { return other[0].Is(before) && other[1].Is(p[1]) }) {
						all = append(all, pair{before, p[1]})
					}
					break
				}
			}
		}
	}
	return all
}

// neighbours pairs each target with the nearest before it that differs in the core alone, and with the
// nearest that differs in one provider alone. One that has neither is paired with the one before it.
func neighbours(targets []runner.Target) (pairs []pair) {
	for i, t := range targets {
		paired := map[string]bool{}
		for _, before := range slices.Backward(targets[:i]) {
			if axes := axesBetween(before.Build, t.Build); len(axes) == 1 && !paired[axes[0]] {
				paired[axes[0]], pairs = true, append(pairs, pair{before, t})
			}
		}
		if i > 0 && len(paired) == 0 {
			pairs = append(pairs, pair{targets[i-1], t})
		}
	}
	return pairs
}

// axesBetween returns the sources of the providers in which two builds differ, and "" for the core.
func axesBetween(a, b release.Build) (axes []string) {
	if a.Core() != b.Core() {
		axes = append(axes, "")
	}
	for _, p := range a.Providers() {
		if b.VersionOf(p.Source) != p.Number {
			axes = append(axes, p.Source)
		}
	}
	return axes
}

// withoutRepeats leaves out a change that another has shown already: the same step of a provider with
// another core, or the other way round, between the same two groups.
func withoutRepeats(c *result.Comparison, changes []result.Change) []result.Change {
	type step struct {
		groups [2]int
		builds [2]release.Build
	}
	seen := map[step]bool{}
	return slices.DeleteFunc(changes, func(change result.Change) bool {
		id := step{groups: [2]int{c.GroupOf(change.Before), c.GroupOf(change.After)}}
		for i, b := range []release.Build{change.Before, change.After} {
			for _, axis := range axesBetween(change.Before, change.After) {
				if axis == "" {
					id.builds[i] = b.Core()
				} else {
					id.builds[i] = id.builds[i].With(release.Provider{Source: axis, Number: b.VersionOf(axis)})
				}
			}
		}
		repeats := seen[id]
		seen[id] = true
		return repeats
	})
}

// group joins the neighbours that are alike, and then any two groups whose members all are, as those
// before and after a regression.
func (s *Study) group(targets []runner.Target, alike []pair, changes []result.Change) (groups [][]runner.Target) {
	indexOf := func(b release.Build) int {
		return slices.IndexFunc(groups, func(g []runner.Target) bool {
			return slices.ContainsFunc(g, func(t runner.Target) bool { return t.Build == b })
		})
	}
	join := func(i, j int) bool {
		i, j = min(i, j), max(i, j)
		divides := func(c result.Change) bool {
			before, after := indexOf(c.Before), indexOf(c.After)
			return min(before, after) == i && max(before, after) == j
		}
		if i == j || slices.ContainsFunc(changes, divides) {
			return false
		}
		groups[i] = append(groups[i], groups[j]...)
		slices.SortFunc(groups[i], func(a, b runner.Target) int { return release.CompareBuilds(a.Build, b.Build) })
		groups = slices.Delete(groups, j, j+1)
		return true
	}
	for _, t := range targets {
		groups = append(groups, []runner.Target{t})
	}
	for _, p := range alike {
		join(indexOf(p[0].Build), indexOf(p[1].Build))
	}
	for j := 1; j < len(groups); j++ {
		for i := range j {
			if s.allAlike(groups[i], groups[j]) && join(i, j) {
				j--
				break
			}
		}
	}
	return groups
}

func (s *Study) allAlike(these, those []runner.Target) bool {
	for _, a := range these {
		for _, b := range those {
			if confirmed, _ := s.judge(pair{a, b}); len(confirmed) > 0 {
				return false
			}
		}
	}
	return true
}

// changesFrom replaces the changes between neighbours with those from c.From, if that was compared.
func (s *Study) changesFrom(ctx context.Context, c *result.Comparison, groups [][]runner.Target) error {
	home := c.GroupOf(c.From)
	if home < 0 {
		return nil
	}
	from := groups[home][slices.Index(c.Groups[home].Releases, c.From)]
	var firsts []runner.Target
	for _, g := range slices.Delete(slices.Clone(groups), home, home+1) {
		firsts = append(firsts, g[0])
	}
	pairs := func(observed []runner.Target) (all []pair) {
		for _, t := range observed {
			if t.Build != from.Build && s.isObserved(from) {
				all = append(all, pair{from, t})
			}
		}
		return all
	}
	if err := s.settle(ctx, append(firsts, from), pairs); err != nil {
		return err
	}
	c.Changes = nil
	for _, p := range pairs(s.observed(firsts)) {
		if confirmed, _ := s.judge(p); len(confirmed) > 0 {
			c.Changes = append(c.Changes, s.change(p, confirmed))
		}
	}
	return nil
}

// failsEverywhere warns of the first step that is not meant to fail and does on all releases, since
// they then agree on little.
func (s *Study) failsEverywhere(observed []runner.Target) (at int, notes []string) {
	for _, line := range s.program.Steps {
		works := func(t runner.Target) bool { step, _ := s.runs[t.Build][0].StepAt(line.Number); return !step.Failed() }
		if len(observed) == 0 || line.Prefix != "" || slices.ContainsFunc(observed, works) {
			continue
		}
		step, _ := s.runs[observed[len(observed)-1].Build][0].StepAt(line.Number)
		why, _, _ := strings.Cut(strings.TrimSpace(step.Stderr), "\n")
		if errs := step.Causes(); len(errs) > 0 {
			why = errs[0].Summary + errs[0].Place()
		} else if step.Crashed || step.Hung {
			why = "it crashes or hangs"
		}
		return line.Number, []string{strings.TrimSuffix(fmt.Sprintf("Line %d (%s) fails on every release, so what would have followed was not compared: %.200s",
			line.Number, step.Command, why), ": ")}
	}
	return 0, nil
}

// unread names the plans that could be compared only as they were printed.
func (s *Study) unread(observed []runner.Target) (notes []string) {
	for _, line := range s.program.Steps {
		var names []string
		why := ""
		for _, t := range observed {
			if step, _ := s.runs[t.Build][0].StepAt(line.Number); step.Unread != "" {
				names, why = append(names, t.String()), step.Unread
			}
		}
		if why != "" {
			notes = append(notes, fmt.Sprintf("The plan of line %d was compared only as printed on %s, because %s.", line.Number, text.Some(names, ""), why))
		}
	}
	return notes
}

func luckNotes(doubtful []observe.Difference) (notes []string) {
	var lines []int
	for _, d := range doubtful {
		if !slices.Contains(lines, d.Line) {
			lines = append(lines, d.Line)
			notes = append(notes, fmt.Sprintf("Line %d varies from run to run on one release, so this was not counted: %s. "+
				"--repeat 30 can tell whether it happens on only some releases.", d.Line, d))
		}
	}
	return notes
}

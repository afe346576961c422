package release

import (
	"cmp"
	"slices"
	"strings"
)

// A Span is the releases of one product from First to Last, both included.
type Span struct{ First, Last Release }

// A cut is the place just before a release, or just after it. Whether a set holds a release can
// change only at the cuts of its bounds.
type cut struct {
	release Release
	after   bool
}

// firstPrerelease sorts before every other prerelease, so X.Y.0 with it is the start of a series.
const firstPrerelease = "0"

func compareCuts(a, b cut) int {
	if c := Compare(a.release, b.release); c != 0 || a.after == b.after {
		return c
	} else if a.after {
		return 1
	}
	return -1
}

// cuts returns the two ends of the release or the series that b compares with.
func (b bound) cuts(tofu bool) (from, to cut) {
	limit := b.limit
	limit.tofu = tofu
	if b.parts == 3 {
		return cut{limit, false}, cut{limit, true}
	}
	limit.pre = firstPrerelease
	clear(limit.num[b.parts:])
	next := limit
	next.num[b.parts-1]++
	return cut{release: limit}, cut{release: next}
}

// holdsAbove reports whether t holds what lies between c and the next cut.
func (t term) holdsAbove(c cut) bool {
	return t.tofu == c.release.tofu && !slices.ContainsFunc(t.bounds, func(b bound) bool {
		switch from, to := b.cuts(t.tofu); {
		case compareCuts(c, from) < 0:
			return !b.accepts(-1)
		case compareCuts(c, to) < 0:
			return !b.accepts(0)
		}
		return !b.accepts(1)
	})
}

// Amend returns the text of a set that holds the spans in add, lacks those in remove, and says of
// every other release what s does. It is "" if that set is empty. s must not be relative.
func (s Set) Amend(add, remove []Span) string {
	terms := func(spans []Span) (all []term) {
		for _, span := range spans {
			all = append(all, term{tofu: span.First.tofu, bounds: []bound{{">=", span.First, 3}, {"<=", span.Last, 3}}})
		}
		return all
	}
	in, out := slices.Concat(s.terms, terms(add)), terms(remove)
	var alternatives []string
	for _, tofu := range []bool{false, true} {
		cuts := []cut{{release: Release{tofu: tofu, pre: firstPrerelease}}}
		for _, t := range slices.Concat(in, out) {
			for _, b := range t.bounds {
				from, to := b.cuts(tofu)
				cuts = append(cuts, from, to)
			}
		}
		slices.SortFunc(cuts, compareCuts)
		cuts = slices.Compact(cuts)
		var from *cut
		inside := false
		for i, c := range cuts {
			holds := func(t term) bool { return t.holdsAbove(c) }
			switch now := slices.ContainsFunc(in, holds) && !slices.ContainsFunc(out, holds); {
			case now && !inside && i > 0:
				from, inside = &cuts[i], true
			case now:
				inside = true
			case inside:
				alternatives, inside = append(alternatives, interval(tofu, from, &cuts[i])), false
			}
		}
		if inside {
			alternatives = append(alternatives, interval(tofu, from, nil))
		}
	}
	return strings.Join(alternatives, " || ")
}

// interval writes the releases between two cuts. A nil cut leaves that end open.
func interval(tofu bool, from, to *cut) string {
	if from != nil && to != nil && !from.after && to.after && from.release.pre != firstPrerelease {
		if from.release == to.release {
			return from.release.String()
		}
		return from.release.String() + ".." + to.release.Version()
	}
	var bounds []string
	add := func(c *cut, before, after string) {
		switch {
		case c == nil:
		case c.after:
			bounds = append(bounds, after+c.release.Version())
		case c.release.pre == firstPrerelease && c.release.num[2] == 0:
			bounds = append(bounds, before+c.release.Series()+".x")
		default:
			bounds = append(bounds, before+c.release.Version())
		}
	}
	add(from, ">= ", "> ")
	add(to, "< ", "<= ")
	if tofu {
		return strings.TrimSpace("tofu " + strings.Join(bounds, ", "))
	}
	return cmp.Or(strings.Join(bounds, ", "), "all")
}

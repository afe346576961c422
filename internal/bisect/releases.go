package bisect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
)

// A Request says which releases to search.
type Request struct {
	// Good and Bad are the ends that the user gave, or nil.
	Good, Bad *runner.Target
	// Versions is the set to search. If it is zero, that is all releases of the product that the
	// ends or the reported header name; with none of those, of Terraform and then of OpenTofu.
	Versions release.Set
	Pre      bool
	// All runs every release, and finds every bad range.
	All bool
}

// Releases bisects releases. With a *Refusal it still returns the probes.
func (b *Bisector) Releases(ctx context.Context, req Request) (*Answer, error) {
	if req.Good != nil && req.Bad != nil {
		if req.Good.Release.IsTofu() != req.Bad.Release.IsTofu() {
			return nil, errors.New("one end is Terraform and the other OpenTofu, and their releases are not in one order")
		}
		if req.Good.Release == req.Bad.Release {
			return nil, fmt.Errorf("both ends are %s; if one is your own binary, give it its place, as in 1.4.1=./terraform", req.Bad.Name)
		}
	}
	total := &Answer{Confidence: 1}
	searched := false
	var unlisted error
	for _, tofu := range b.products(req) {
		targets, err := b.candidates(ctx, req, tofu)
		if errors.Is(err, store.ErrUnavailable) && searched {
			unlisted = err
			continue
		}
		if err != nil {
			return nil, err
		}
		if len(targets) == 0 {
			continue
		}
		searched = true
		a, err := b.newLine(ctx, req, targets).search(ctx)
		total.add(a)
		if err != nil {
			return total, err
		}
		if len(a.Ranges) > 0 && (!req.All || req.Versions.IsZero()) {
			break
		}
	}
	switch {
	case !searched:
		return total, &Refusal{Reason: "no release of the sources is in the set and meets the scenario's requires header"}
	case len(total.Ranges) == 0:
		return total, notFound(total, unlisted)
	}
	return total, nil
}

// add joins the answer for another product.
func (a *Answer) add(other *Answer) {
	if len(a.Ranges) == 0 && len(other.Ranges) > 0 {
		a.Main, a.Anchor, a.Assumed = other.Main, other.Anchor, other.Assumed
		if len(a.Probes) > 0 {
			a.Notes = append(a.Notes, "No release of the other product showed the bug.")
		}
	}
	if len(other.Ranges) > 0 {
		a.Confidence *= other.Confidence
	}
	a.Ranges, a.Probes = append(a.Ranges, other.Ranges...), append(a.Probes, other.Probes...)
	a.Bugs, a.Runs = a.Bugs+other.Bugs, a.Runs+other.Runs
	a.Contradictions, a.Notes = append(a.Contradictions, other.Contradictions...), append(a.Notes, other.Notes...)
}

func notFound(a *Answer, unlisted error) error {
	refusal := &Refusal{}
	var unjudged []string
	for i, r := range a.Probes {
		if !r.Decided() {
			unjudged = append(unjudged, r.Release)
			if refusal.Evidence == nil {
				refusal.Evidence = &a.Probes[i]
			}
		}
	}
	refusal.Reason = fmt.Sprintf("no release showed the bug: %d were ok", len(a.Probes)-len(unjudged))
	if len(unjudged) > 0 {
		refusal.Reason += ", and these could not be judged: " + strings.Join(unjudged, ", ")
	}
	refusal.Reason += "; check the steps and the symptom, or if the bug shows only sometimes, add --repeat"
	if unlisted != nil {
		refusal.Reason += "; " + unlisted.Error()
	}
	return refusal
}

// products returns whether each product to search is OpenTofu, in order.
func (b *Bisector) products(req Request) []bool {
	switch {
	case req.Bad != nil:
		return []bool{req.Bad.Release.IsTofu()}
	case req.Good != nil:
		return []bool{req.Good.Release.IsTofu()}
	case b.Program.Reported.IsTofu():
		return []bool{true, false}
	}
	return []bool{false, true}
}

// candidates returns one product's releases to search, in order.
func (b *Bisector) candidates(ctx context.Context, req Request, tofu bool) ([]runner.Target, error) {
	set := req.Versions
	var ends []runner.Target
	if reported := b.Program.Reported; req.Bad == nil && !reported.IsZero() &&
		reported.IsTofu() == tofu && (set.IsZero() || set.Contains(reported)) {
		ends = append(ends, runner.TargetOf(reported))
	}
	given := len(ends)
	for _, end := range []*runner.Target{req.Good, req.Bad} {
		if end != nil {
			ends = append(ends, *end)
		}
	}
	if set.IsZero() {
		set = release.All(tofu)
	}
	pre := req.Pre || slices.ContainsFunc(ends[given:], func(t runner.Target) bool { return t.Release.IsPrerelease() && t.Binary == nil })
	targets, err := b.Runner.Targets(ctx, set, pre)
	// With the default set, given ends are enough, and a product without releases is passed over.
	if excused := req.Versions.IsZero() && (len(ends) > given || errors.Is(err, runner.ErrNoRelease)); err != nil &&
		(!excused || ctx.Err() != nil) {
		return nil, err
	}
	// Where two have the same number, the later one is the user's own.
	byRelease := map[release.Release]runner.Target{}
	for _, t := range slices.Concat(ends[:given], targets, ends[given:]) {
		if t.Release.IsTofu() == tofu {
			byRelease[t.Release] = t
		}
	}
	targets = targets[:0]
	for _, t := range byRelease {
		targets = append(targets, t)
	}
	slices.SortFunc(targets, func(a, b runner.Target) int { return release.Compare(a.Release, b.Release) })
	// What requires rules out at either end is no part of the question.
	wanted := func(t runner.Target) bool {
		admitted, _ := b.Runner.Admits(ctx, b.Program, t)
		return admitted || slices.ContainsFunc(ends[given:], func(end runner.Target) bool { return end.Release == t.Release })
	}
	for len(targets) > 0 && !wanted(targets[0]) {
		targets = targets[1:]
	}
	for len(targets) > 0 && !wanted(targets[len(targets)-1]) {
		targets = targets[:len(targets)-1]
	}
	return targets, nil
}

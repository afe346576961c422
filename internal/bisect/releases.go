package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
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
	// Axis, if set, has the versions of a provider to search in place of releases, all with the core
	// Core. The ends are then that core with a version of the provider.
	Axis *runner.Axis
	Core runner.Target
}

// Releases bisects releases. With a *result.Refusal it still returns the probes.
func (b *Bisector) Releases(ctx context.Context, req Request) (*result.Answer, error) {
	if req.Axis != nil {
		return b.providerVersions(ctx, req)
	}
	if req.Good != nil && req.Bad != nil {
		if req.Good.IsTofu() != req.Bad.IsTofu() {
			return nil, errors.New("one end is Terraform and the other OpenTofu, and their releases are not in one order")
		}
		if req.Good.Release == req.Bad.Release {
			return nil, fmt.Errorf("both ends are %s; if one is your own binary, give it its place, as in 1.4.1=./terraform", req.Bad)
		}
	}
	total := &result.Answer{Confidence: 1, HasRequires: !b.Program.Requires.IsZero()}
	searched := false
	var unlisted error
	products := b.products(req)
	for i, tofu := range products {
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
		l := b.newLine(ctx, req, targets)
		if i+1 < len(products) {
			l.following = func(ctx context.Context) []runner.Target {
				targets, _ := b.candidates(ctx, req, products[i+1]) // its own turn reports a failure
				return targets
			}
		}
		a, err := l.search(ctx)
		join(total, a)
		if err != nil {
			return total, err
		}
		if total.Blames == nil {
			total.Blames = l.blame(ctx, a)
		}
		if len(a.Ranges) > 0 && (!req.All || req.Versions.IsZero()) {
			break
		}
	}
	switch {
	case !searched && b.Program.Requires.IsZero():
		return total, result.Refuse(nil, "no release of the sources is in the set")
	case !searched:
		return total, result.Refuse(nil, "no release of the sources is in the set and meets the scenario's requires header")
	case len(total.Ranges) == 0:
		return total, notFound(total, "release", unlisted)
	}
	return total, ctx.Err()
}

// join adds to an answer the one for another product.
func join(a, other *result.Answer) {
	if len(a.Ranges) == 0 && len(other.Ranges) > 0 {
		a.Main, a.Anchor, a.Assumed = other.Main, other.Anchor, other.Assumed
		if len(a.Probes) > 0 {
			a.Notes = append(a.Notes, "No release of the other product"+thatWasTried(a)+" showed the bug.")
		}
	}
	if len(other.Ranges) > 0 {
		a.Confidence *= other.Confidence
	}
	a.Ranges, a.Probes = append(a.Ranges, other.Ranges...), append(a.Probes, other.Probes...)
	a.Untried = append(a.Untried, other.Untried...)
	a.Bugs, a.Runs = a.Bugs+other.Bugs, a.Runs+other.Runs
	a.Contradictions, a.Notes = append(a.Contradictions, other.Contradictions...), append(a.Notes, other.Notes...)
}

// thatWasTried qualifies a claim about all releases, if the budget has left some out.
func thatWasTried(a *result.Answer) string {
	if len(a.Untried) == 0 {
		return ""
	}
	return " that was tried"
}

func notFound(a *result.Answer, what string, unlisted error) error {
	var evidence *result.Result
	var unjudged []string
	for i, r := range a.Probes {
		if !r.Decided() {
			unjudged, evidence = append(unjudged, r.Build.String()), cmp.Or(evidence, &a.Probes[i])
		}
	}
	reason := fmt.Sprintf("no %s showed the bug: %d were ok", what+thatWasTried(a), len(a.Probes)-len(unjudged))
	if len(unjudged) > 0 {
		reason += ", and these could not be judged: " + strings.Join(unjudged, ", ")
	}
	if len(a.Untried) > 0 {
		reason += fmt.Sprintf("; the download budget left %d untried", len(a.Untried))
	}
	reason += "; " + advice(a.Probes)
	if unlisted != nil {
		reason += "; " + unlisted.Error()
	}
	return result.Refuse(evidence, "%s", reason)
}

// advice says what to do about probes of which none showed the bug. More runs help only where some were ok.
func advice(probes []result.Result) string {
	has := func(v result.Verdict, cause result.Cause) bool {
		return slices.ContainsFunc(probes, func(r result.Result) bool { return r.Verdict == v && r.Cause == cause })
	}
	switch {
	case has(result.Error, result.Unavailable):
		return "a release or a provider could not be had, so check its name and version, and TFREPRO_SOURCES"
	case has(result.OK, ""):
		return "check the steps and the symptom, or if the bug shows only sometimes, add --repeat"
	case has(result.Error, result.Setup):
		return "the runs could not be set up, so mend that first"
	case has(result.Error, result.Timeout):
		return "raise the timeout header, or if the hang is the bug, add \"# symptom: <hang>\""
	case has(result.Error, result.Memory):
		return "raise --memory, or if that is the bug, add \"# symptom: " + script.OutOfMemory + "\""
	case has(result.Error, result.OtherFailure):
		return "check the steps and the symptom"
	}
	return "nothing was tested, so choose other releases"
}

// products returns whether each product to search is OpenTofu, in order.
func (b *Bisector) products(req Request) []bool {
	switch {
	case req.Bad != nil:
		return []bool{req.Bad.IsTofu()}
	case req.Good != nil:
		return []bool{req.Good.IsTofu()}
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
	pre := req.Pre || slices.ContainsFunc(ends[given:], func(t runner.Target) bool { return t.IsPrerelease() && t.Binary == nil })
	targets, err := b.Runner.Targets(ctx, set, pre)
	// With the default set, given ends are enough, and a product without releases is passed over.
	canDoWithout := req.Versions.IsZero() && (len(ends) > given || errors.Is(err, runner.ErrNoRelease))
	if err != nil && (!canDoWithout || ctx.Err() != nil) {
		return nil, err
	}
	// Where two have the same number, the later one is the user's own.
	byRelease := map[release.Release]runner.Target{}
	for _, t := range slices.Concat(ends[:given], targets, ends[given:]) {
		if t.IsTofu() == tofu {
			byRelease[t.Release] = t
		}
	}
	targets = slices.SortedFunc(maps.Values(byRelease), func(a, b runner.Target) int { return release.Compare(a.Release, b.Release) })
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

package bisect

import (
	"context"
	"fmt"
	"slices"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/search"
)

// providerVersions is Releases for a request with an Axis.
func (b *Bisector) providerVersions(ctx context.Context, req Request) (*result.Answer, error) {
	source, numbers := req.Axis.Source.String(), slices.Clone(req.Axis.Versions)
	if req.Good != nil && req.Bad != nil && req.Good.Is(*req.Bad) {
		return nil, fmt.Errorf("both ends are %s", req.Bad)
	}
	for _, end := range []*runner.Target{req.Good, req.Bad} {
		if end != nil {
			numbers = append(numbers, end.VersionOf(source))
		}
	}
	slices.SortFunc(numbers, release.Compare)
	var targets []runner.Target
	for _, number := range slices.Compact(numbers) {
		targets = append(targets, req.Axis.At(req.Core, number))
	}
	a, err := b.newLine(ctx, req, targets).search(ctx)
	if a.Axis = source; err == nil && len(a.Ranges) == 0 {
		err = notFound(a, "version of "+source, nil)
	}
	return a, err
}

// blame tries other versions of the real providers, if the search found no release without the bug.
func (l *line) blame(ctx context.Context, a *result.Answer) []result.Blame {
	if len(a.Ranges) == 0 || l.unlike != nil || slices.ContainsFunc(a.Probes, func(r result.Result) bool { return r.Verdict == result.OK }) {
		return nil
	}
	mode := runner.Mode{Cache: runner.UseCache, Repeat: l.Repeat}
	if !l.usesCache() {
		mode.Cache = runner.RefreshCache
	}
	// One run that passes says little of a bug that shows only sometimes.
	if a.Bugs < a.Runs {
		mode.Repeat = max(mode.Repeat, l.Program.Repeat, search.RetryRuns)
	}
	anchor := l.index(a.Anchor.Release)
	return l.Runner.Blame(ctx, l.Program, l.targets[anchor], l.sums[anchor], mode)
}

package triage

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
)

// Releases returns those that a triage can run, in order. It is an error if the reported product has no list.
func Releases(ctx context.Context, r *runner.Runner, versions release.Set, isTofu bool) ([]runner.Target, error) {
	if !versions.IsZero() {
		targets, err := r.Targets(ctx, versions, false)
		return inOrder(targets), err
	}
	targets, err := r.Targets(ctx, release.All(isTofu), false)
	if err != nil {
		return nil, result.Refuse(nil, "%w", err)
	}
	other, _ := r.Targets(ctx, release.All(!isTofu), false) // without a list there is only less to say
	return inOrder(append(targets, other...)), nil
}

func (t *triage) listReleases(ctx context.Context) (err error) {
	t.available, err = Releases(ctx, t.runner, t.Versions, t.isTofu())
	return err
}

// isTofu reports whether the report is about OpenTofu.
func (t *triage) isTofu() bool {
	return t.result.Reported.IsTofu() || (t.result.Reported.IsZero() && strings.Contains(t.issue, "/opentofu/"))
}

// chooseNear picks the releases to look for the bug on: the reported one or the nearest, its neighbours, the
// others that the thread names, and the newest.
func (t *triage) chooseNear() {
	const mostNamed = 3
	if !t.result.Reported.IsZero() {
		t.near = t.nearest(t.result.Reported.Release)
	}
	for _, r := range t.judge.Releases[:min(len(t.judge.Releases), mostNamed)] {
		t.near = append(t.near, t.nearest(r)[0])
	}
	t.near = distinct(append(t.near, t.newest(t.isTofu())))
}

// target returns the available release that is a build.
func (t *triage) target(b release.Build) runner.Target {
	return t.available[slices.IndexFunc(t.available, func(x runner.Target) bool { return x.Build == b })]
}

// product returns the available releases of one product, or if there are none those of the other.
func (t *triage) product(tofu bool) []runner.Target {
	if own := slices.DeleteFunc(slices.Clone(t.available), func(x runner.Target) bool { return x.IsTofu() != tofu }); len(own) > 0 {
		return own
	}
	return t.available
}

func (t *triage) newest(tofu bool) runner.Target {
	all := t.product(tofu)
	return all[len(all)-1]
}

// nearest returns a release if it is available, and those on both sides of it. One of its own series
// comes first, and otherwise the later, since that has all the syntax.
func (t *triage) nearest(r release.Release) (near []runner.Target) {
	all := t.product(r.IsTofu())
	at := sort.Search(len(all), func(i int) bool { return release.Compare(all[i].Release, r) >= 0 })
	order := []int{at, at - 1}
	switch {
	case at < len(all) && all[at].Release == r:
		order = append(order, at+1)
	case at > 0 && all[at-1].Series() == r.Series():
		order = []int{at - 1, at}
	}
	for _, i := range order {
		if 0 <= i && i < len(all) {
			near = append(near, all[i])
		}
	}
	return near
}

// series returns the last release of each series of both products. Of those that are not on disk it
// takes only the newest of each product, and a few that are nearest to one release.
func (t *triage) series(around runner.Target) []runner.Target {
	const downloads = 4
	var lasts []runner.Target
	for i, x := range t.available {
		if next := t.available[min(i+1, len(t.available)-1)]; next.Is(x) || next.IsTofu() != x.IsTofu() || next.Series() != x.Series() || x.Own {
			lasts = append(lasts, x)
		}
	}
	at := sort.Search(len(lasts), func(i int) bool { return release.CompareBuilds(lasts[i].Build, around.Build) >= 0 })
	chosen := []runner.Target{t.newest(false), t.newest(true)}
	for i, x := range lasts {
		if isNear := x.IsTofu() == around.IsTofu() && max(i-at, at-i) <= downloads/2; isNear || t.isReady(x) {
			chosen = append(chosen, x)
		}
	}
	return inOrder(chosen)
}

func distinct(targets []runner.Target) (kept []runner.Target) {
	for _, x := range targets {
		if !slices.ContainsFunc(kept, x.Is) {
			kept = append(kept, x)
		}
	}
	return kept
}

func inOrder(targets []runner.Target) []runner.Target {
	return slices.SortedFunc(slices.Values(distinct(targets)), func(a, b runner.Target) int { return release.CompareBuilds(a.Build, b.Build) })
}

package result

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
)

// ReleaseOf returns the release in a result's name for it, which may go on with "=path".
// It is zero for a commit.
func ReleaseOf(name string) release.Release {
	name, _, _ = strings.Cut(name, "=")
	r, _ := release.Parse(name)
	return r
}

// CompareReleases orders the names that results have for releases.
func CompareReleases(a, b string) int {
	if a == b {
		return 0
	}
	return cmp.Or(release.Compare(ReleaseOf(a), ReleaseOf(b)), strings.Compare(a, b))
}

func compareCells(a, b Cell) int {
	if c := strings.Compare(a.Scenario, b.Scenario); c != 0 {
		return c
	}
	return CompareReleases(a.Release, b.Release)
}

// Sort puts results in order of scenario, then of release.
func Sort(results []Result) {
	slices.SortStableFunc(results, func(a, b Result) int { return compareCells(a.Cell(), b.Cell()) })
}

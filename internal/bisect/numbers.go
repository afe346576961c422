package bisect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
)

// searchOrder returns the order in which to look for a bad release: the neighbours of the reported
// one; the newest; the first of each series, where most regressions come in; the last of each;
// and then the rest, spread out. Newer goes before older, where a scenario often cannot run.
// The first so many are the landmarks: all but the rest.
func searchOrder(targets []release.Release, reported int) (order []int, landmarks int) {
	taken := make([]bool, len(targets))
	take := func(i int) {
		if i >= 0 && i < len(targets) && !taken[i] {
			taken[i], order = true, append(order, i)
		}
	}
	sameSeries := func(i, j int) bool {
		return j >= 0 && j < len(targets) && targets[i].Series() == targets[j].Series()
	}
	if reported >= 0 {
		take(reported - 1)
		take(reported + 1)
	}
	take(len(targets) - 1)
	for _, neighbour := range []int{-1, 1} {
		for i := range slices.Backward(targets) {
			if !sameSeries(i, i+neighbour) {
				take(i)
			}
		}
	}
	landmarks = len(order)
	for stride := len(targets); stride >= 1; stride /= 2 {
		for i := len(targets) - 1; i >= 0; i -= stride {
			take(i)
		}
	}
	return order, landmarks
}

// missingBetween names the stable releases that the numbers show to lie between two neighbours.
// Whether the older one is the last of its series cannot be told from them.
func missingBetween(older, newer release.Release) (missing []string) {
	major, minor, patch := older.Numbers()
	newMajor, newMinor, newPatch := newer.Numbers()
	prefix := strings.TrimSuffix(newer.String(), newer.Version())
	span := func(format string, from, to int) {
		if from == to {
			missing = append(missing, prefix+fmt.Sprintf(format, from))
		} else if from < to {
			missing = append(missing, prefix+fmt.Sprintf(format+".."+format, from, to))
		}
	}
	if older.IsPrerelease() {
		patch--
	}
	if major != newMajor || minor != newMinor {
		if older.IsPrerelease() {
			span(fmt.Sprintf("%d.%d.%%d", major, minor), patch+1, patch+1)
		}
		if major == 0 && newMajor > 0 {
			const lastBeforeOne = 15
			span("0.%d.x", minor+1, lastBeforeOne)
		}
		if major != newMajor {
			minor = -1
		}
		span(fmt.Sprintf("%d.%%d.x", newMajor), minor+1, newMinor-1)
		patch = -1
	}
	span(fmt.Sprintf("%d.%d.%%d", newMajor, newMinor), patch+1, newPatch-1)
	return missing
}

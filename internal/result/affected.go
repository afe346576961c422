package result

import (
	"cmp"
	"slices"

	"github.com/tfrepro/tfrepro/internal/release"
)

// Affected returns the value of the affected header that one scenario's results, in order, call for.
//
// It corrects old where a result contradicts it. Of every other release it says what old does, and where
// nothing contradicts old it returns old as it was written. If old is empty, there is nothing to keep,
// and the releases between two that have the bug are taken to have it too. old must not be relative.
func Affected(old release.Set, results []Result) string {
	spans := func(v Verdict) (spans []release.Span) {
		for _, r := range results {
			switch at, last := r.Build.Release, len(spans)-1; {
			case r.Verdict != v || old.Contains(at) == (v == Bug):
			case last >= 0 && at.Follows(spans[last].Last):
				spans[last].Last = at
			default:
				spans = append(spans, release.Span{First: at, Last: at})
			}
		}
		return spans
	}
	add, remove := spans(Bug), spans(OK)
	switch {
	case len(add)+len(remove) == 0:
		return cmp.Or(old.String(), "none")
	case old.IsZero():
		return Ranges(results, func(r Result) bool { return r.Verdict == Bug })
	}
	return cmp.Or(old.Amend(add, remove), "none")
}

// runsOf returns each longest run of wanted results that are of one product.
func runsOf(results []Result, wanted func(Result) bool) (runs [][]Result) {
	for i := 0; i < len(results); i++ {
		if first := i; wanted(results[i]) {
			for i+1 < len(results) && wanted(results[i+1]) && results[i+1].Build.IsTofu() == results[first].Build.IsTofu() {
				i++
			}
			runs = append(runs, slices.Clip(results[first:i+1]))
		}
	}
	return runs
}

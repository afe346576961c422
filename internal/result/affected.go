package result

import (
	"cmp"
	"slices"

	"github.com/tfrepro/tfrepro/internal/release"
)

// Affected returns the value of the affected header that one scenario's results, in order, call for.
//
// It corrects old where a result contradicts it. Neighbours that old is wrong about in the same way
// are corrected together with the releases between them. Of every other release it says what old
// does, and where nothing contradicts old it returns old as it was written. old must not be relative.
func Affected(old release.Set, results []Result) string {
	spans := func(v Verdict) []release.Span {
		return spansOf(results, func(r Result) bool { return r.Verdict == v && old.Contains(r.Build.Release) != (v == Bug) })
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

func spansOf(results []Result, wanted func(Result) bool) (spans []release.Span) {
	for _, run := range runsOf(results, wanted) {
		spans = append(spans, release.Span{First: run[0].Build.Release, Last: run[len(run)-1].Build.Release})
	}
	return spans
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

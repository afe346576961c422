package result

import (
	"encoding/json"
	"io"

	"github.com/tfrepro/tfrepro/internal/release"
)

// An Edge is where a bad range of releases or commits begins or ends.
type Edge struct {
	// Good is zero if nothing beyond Bad was seen to be good.
	Good, Bad release.Build
	// Undecided lies between them, oldest first, and could not be judged.
	Undecided []release.Build
	// Missing describes the releases between them that were not there to search.
	Missing []string
}

// A Range is a run of bad releases or commits. An edge that was not asked for is nil.
type Range struct{ Start, End *Edge }

// An Answer is what a bisect found. It has no Ranges if the bisect was refused or found no bug.
type Answer struct {
	// Ranges are oldest first, and Main is the index of the one that the JSON's contract keys describe.
	Ranges []Range
	Main   int
	// Anchor is the bad release from which the search set out.
	Anchor release.Build
	// Subjects maps the commits in Ranges to their subject lines. It is nil for releases.
	Subjects map[release.Build]string
	// Probes hold all runs on each release or commit, in the order in which they were first run.
	Probes []Result
	// Bugs and Runs count the runs where the bug is. If they differ, it is flaky.
	Bugs, Runs int
	Confidence float64
	// Assumed counts the releases inside the bad range that were not run.
	Assumed int
	// Contradictions are the probes that do not fit a single bad range.
	Contradictions []release.Build
	// Notes are what a reader must know to use the answer.
	Notes []string
}

type rangeJSON struct {
	LastGood   *release.Build  `json:"last_good"`
	FirstBad   *release.Build  `json:"first_bad"`
	LastBad    *release.Build  `json:"last_bad"`
	FirstFixed *release.Build  `json:"first_fixed"`
	Undecided  []release.Build `json:"undecided"`
	Missing    []string        `json:"missing"`
}

func (r Range) toJSON() rangeJSON {
	j := rangeJSON{Undecided: []release.Build{}, Missing: []string{}}
	fill := func(e *Edge) (good, bad *release.Build) {
		if e == nil {
			return nil, nil
		}
		j.Undecided, j.Missing = append(j.Undecided, e.Undecided...), append(j.Missing, e.Missing...)
		if e.Good.IsZero() {
			return nil, &e.Bad
		}
		return &e.Good, &e.Bad
	}
	j.LastGood, j.FirstBad = fill(r.Start)
	j.FirstFixed, j.LastBad = fill(r.End)
	return j
}

// WriteJSON writes the answer in the form of bisect --json.
func (a *Answer) WriteJSON(w io.Writer) error {
	out := struct {
		Schema int `json:"schema"`
		rangeJSON
		Ranges         []rangeJSON     `json:"ranges"`
		Flaky          bool            `json:"flaky"`
		Rate           float64         `json:"rate"`
		Confidence     float64         `json:"confidence"`
		Contradictions []release.Build `json:"contradictions"`
		Notes          []string        `json:"notes"`
		Probes         []Result        `json:"probes"`
	}{
		Schema: Schema, rangeJSON: Range{}.toJSON(), Ranges: []rangeJSON{}, Flaky: a.Bugs < a.Runs, Confidence: a.Confidence,
		Contradictions: append([]release.Build{}, a.Contradictions...),
		Notes:          append([]string{}, a.Notes...), Probes: append([]Result{}, a.Probes...),
	}
	for _, r := range a.Ranges {
		out.Ranges = append(out.Ranges, r.toJSON())
	}
	if len(a.Ranges) > 0 {
		out.rangeJSON = out.Ranges[a.Main]
	}
	if a.Runs > 0 {
		out.Rate = float64(a.Bugs) / float64(a.Runs)
	}
	return json.NewEncoder(w).Encode(out)
}

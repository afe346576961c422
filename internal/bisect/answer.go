// Package bisect finds the releases or the commits in which a scenario's bug came and went.
package bisect

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
)

// An Edge is where a bad range begins or ends. Its names are of releases, or full commit hashes.
type Edge struct {
	// Good is "" if nothing beyond Bad was seen to be good.
	Good, Bad string
	// Undecided lies between them, oldest first, and could not be judged.
	Undecided []string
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
	Anchor string
	// Subjects maps the commits in Ranges to their subject lines. It is nil for releases.
	Subjects map[string]string
	// Probes hold all runs on each release or commit, in the order in which they were first run.
	Probes []result.Result
	// Bugs and Runs count the runs where the bug is. If they differ, it is flaky.
	Bugs, Runs int
	Confidence float64
	// Assumed counts the releases inside the bad range that were not run.
	Assumed int
	// Contradictions are the probes that do not fit a single bad range.
	Contradictions []string
	// Notes are what a reader must know to use the answer.
	Notes []string
}

// A Refusal says why there is no answer.
type Refusal struct {
	Reason string
	// Evidence is the result that is the reason, if there is one.
	Evidence *result.Result
}

func (r *Refusal) Error() string { return r.Reason }

type rangeJSON struct {
	LastGood   *string  `json:"last_good"`
	FirstBad   *string  `json:"first_bad"`
	LastBad    *string  `json:"last_bad"`
	FirstFixed *string  `json:"first_fixed"`
	Undecided  []string `json:"undecided"`
	Missing    []string `json:"missing"`
}

func (r Range) toJSON() rangeJSON {
	j := rangeJSON{Undecided: []string{}, Missing: []string{}}
	fill := func(e *Edge) (good, bad *string) {
		if e == nil {
			return nil, nil
		}
		j.Undecided, j.Missing = append(j.Undecided, e.Undecided...), append(j.Missing, e.Missing...)
		if e.Good == "" {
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
		Contradictions []string        `json:"contradictions"`
		Notes          []string        `json:"notes"`
		Probes         []result.Result `json:"probes"`
	}{
		Schema: result.Schema, rangeJSON: Range{}.toJSON(), Ranges: []rangeJSON{}, Flaky: a.Bugs < a.Runs, Confidence: a.Confidence,
		Contradictions: append([]string{}, a.Contradictions...),
		Notes:          append([]string{}, a.Notes...), Probes: append([]result.Result{}, a.Probes...),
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

// Short abbreviates a commit's hash, and leaves the name of a release as it is.
func Short(name string) string {
	if len(name) >= 40 && !strings.Contains(name, ".") {
		return name[:10]
	}
	return name
}

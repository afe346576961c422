package result

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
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

// Missing describes the releases inside its edges that were not there to search.
func (r Range) Missing() []string {
	missing := []string{}
	for _, e := range []*Edge{r.Start, r.End} {
		if e != nil {
			missing = append(missing, e.Missing...)
		}
	}
	return missing
}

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
	// Untried are the releases that the search wanted, and that the download budget did not allow.
	Untried []release.Build
	// Contradictions are the probes that do not fit a single bad range.
	Contradictions []release.Build
	// Axis is the source of the provider whose versions were searched, or "" for the core's. The builds
	// of the edges then have one of those versions as their Release.
	Axis string
	// HasRequires says that the scenario has a requires header, which may have narrowed the search.
	HasRequires bool
	// Blames are there if every release of the core has the bug.
	Blames []Blame
	// Changes are what a bisect with no assertion found, one for each of Ranges.
	Changes []Change
	// Notes are what a reader must know to use the answer.
	Notes []string
}

// Edges are a Range as the JSON has it. A release that is not known is nil.
type Edges struct {
	LastGood   *release.Build  `json:"last_good"`
	FirstBad   *release.Build  `json:"first_bad"`
	LastBad    *release.Build  `json:"last_bad"`
	FirstFixed *release.Build  `json:"first_fixed"`
	Undecided  []release.Build `json:"undecided"`
	Missing    []string        `json:"missing"`
}

func (e Edges) withLists() Edges {
	e.Undecided, e.Missing = append([]release.Build{}, e.Undecided...), append([]string{}, e.Missing...)
	return e
}

// Edges returns the releases at the ends of the range.
func (r Range) Edges() Edges {
	j := Edges{Undecided: []release.Build{}, Missing: r.Missing()}
	fill := func(e *Edge) (good, bad *release.Build) {
		if e == nil {
			return nil, nil
		}
		j.Undecided = append(j.Undecided, e.Undecided...)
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
		Edges
		Axis           string          `json:"axis,omitempty"`
		DecidedBy      string          `json:"decided_by,omitempty"`
		Changes        []Change        `json:"changes,omitempty"`
		Ranges         []Edges         `json:"ranges"`
		Flaky          bool            `json:"flaky"`
		Rate           float64         `json:"rate"`
		Confidence     float64         `json:"confidence"`
		Contradictions []release.Build `json:"contradictions"`
		Untried        []release.Build `json:"untried"`
		Notes          []string        `json:"notes"`
		Probes         []Result        `json:"probes"`
	}{
		Schema: Schema, Edges: Range{}.Edges(), Ranges: []Edges{}, Flaky: a.Bugs < a.Runs, Confidence: a.Confidence,
		Axis: a.Axis, Changes: a.Changes,
		Contradictions: append([]release.Build{}, a.Contradictions...), Untried: append([]release.Build{}, a.Untried...),
		Notes: append([]string{}, a.Notes...), Probes: append([]Result{}, a.Probes...),
	}
	if i := slices.IndexFunc(a.Blames, Blame.Decides); i >= 0 {
		out.DecidedBy = a.Blames[i].Bad.Source
	}
	for _, r := range a.Ranges {
		out.Ranges = append(out.Ranges, r.Edges())
	}
	if len(a.Ranges) > 0 {
		out.Edges = out.Ranges[a.Main]
	}
	if a.Runs > 0 {
		out.Rate = float64(a.Bugs) / float64(a.Runs)
	}
	return json.NewEncoder(w).Encode(out)
}

// A Blame is what other versions of a real provider showed, on a release that has the bug.
type Blame struct {
	Core release.Build
	// Bad is the version that showed the bug, and Good one that did not, or zero.
	Bad  release.Provider
	Good release.Release
	// Constraint is the one in the configuration that rules Good out, or "".
	Constraint string
	// Tried holds the other versions that could be judged.
	Tried []release.Release
}

// Decides reports whether the provider's version decides if the bug shows.
func (b Blame) Decides() bool { return !b.Good.IsZero() }

// String says what was found.
func (b Blame) String() string {
	var tried []string
	for _, number := range b.Tried {
		tried = append(tried, number.Version())
	}
	switch {
	case b.Decides():
		s := fmt.Sprintf("The version of the provider %s decides it, so the bug may be the provider's and not the core's: "+
			"on %s it shows with %s, and not with %s.", b.Bad.Source, b.Core, b.Bad.Number.Version(), b.Good.Version())
		if b.Constraint != "" {
			s += fmt.Sprintf(" To use that version, loosen the constraint %q in the configuration.", b.Constraint)
		}
		return s
	case len(tried) == 0:
		return fmt.Sprintf("No other version of the provider %s could be judged, so it may be the cause.", b.Bad.Source)
	}
	return fmt.Sprintf("The bug also shows with version %s of the provider %s.", text.List(tried, "and"), b.Bad.Source)
}

package result

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
)

// An Impact is what diff found for many scenarios.
type Impact struct {
	// Name is that of the folder, and Total the number of scenarios.
	Name  string `json:"name"`
	Total int    `json:"total"`
	// Effects has one for each release but the first, against the one before it.
	Effects []Effect `json:"effects"`
	// Notes are what a reader must know to trust the rest.
	Notes []string `json:"notes"`
	// Written holds the scenarios that were made from the differences.
	Written []Written `json:"scenarios,omitempty"`
	// Sources are there only for the page.
	Sources Sources `json:"-"`
}

// An Effect is what one release changes against another. A scenario is in only one of Broke, Fixed, Differs,
// Alike and NotCompared, though it may be in several elements of Differs.
type Effect struct {
	Before release.Build `json:"before"`
	After  release.Build `json:"after"`
	// Broke holds the scenarios that were ok and now fail, and Fixed those that were bug and are now ok.
	Broke []Turn `json:"broke"`
	Fixed []Turn `json:"fixed"`
	// Differs holds each difference in the other scenarios once, the commonest first.
	Differs []Shared `json:"differs"`
	// Alike names the scenarios with no difference, other than of wording.
	Alike []string `json:"alike"`
	// Reworded names the scenarios whose output has other words, whatever else they are in.
	Reworded []string `json:"reworded"`
	// NotCompared holds the result that kept each of the rest from being compared: a skip, or an error of the run itself.
	NotCompared []Result `json:"not_compared"`
}

// A Turn is scenarios whose verdicts changed, and that fail in the same way on the side where they fail.
type Turn struct {
	// Says is that way, in a line: the panic, the error or the check.
	Says      string   `json:"says"`
	Scenarios []Turned `json:"scenarios"`
}

// A Turned is one scenario of a Turn, with its result on each side.
type Turned struct {
	Scenario string `json:"scenario"`
	Before   Result `json:"before"`
	After    Result `json:"after"`
	// Change is how its steps differ. It has no Differences if only an assertion tells the two apart.
	Change Change `json:"change"`
}

// A Shared is a difference that some scenarios have, apart from their names.
type Shared struct {
	// Difference is that of the first scenario, and Change all that differs in that scenario.
	Difference observe.Difference `json:"difference"`
	Change     Change             `json:"-"`
	// Pattern is what the scenarios have in common.
	Pattern   string   `json:"-"`
	Scenarios []string `json:"scenarios"`
}

// Count returns the number of scenarios in some turns.
func Count(turns []Turn) (n int) {
	for _, t := range turns {
		n += len(t.Scenarios)
	}
	return n
}

// Differing returns the names of the scenarios in Differs, in order.
func (e Effect) Differing() (names []string) {
	for _, s := range e.Differs {
		names = append(names, s.Scenarios...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// IsNone reports whether the two releases are known to behave alike: something was compared, nothing differs, and no run gave error.
func (e Effect) IsNone() bool {
	gaveError := slices.ContainsFunc(e.NotCompared, func(r Result) bool { return r.Verdict == Error })
	return len(e.Broke)+len(e.Fixed)+len(e.Differs) == 0 && len(e.Alike) > 0 && !gaveError
}

// WriteJSON writes the impact in the form of diff --json.
func (i Impact) WriteJSON(w io.Writer) error {
	i.Effects, i.Notes = append([]Effect{}, i.Effects...), append([]string{}, i.Notes...)
	for n := range i.Effects {
		e := &i.Effects[n]
		e.Broke, e.Fixed, e.Differs = append([]Turn{}, e.Broke...), append([]Turn{}, e.Fixed...), append([]Shared{}, e.Differs...)
		e.Alike, e.Reworded, e.NotCompared = append([]string{}, e.Alike...), append([]string{}, e.Reworded...), append([]Result{}, e.NotCompared...)
	}
	return json.NewEncoder(w).Encode(struct {
		Schema int `json:"schema"`
		Impact
	}{Schema, i})
}

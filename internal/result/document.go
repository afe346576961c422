package result

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Schema is the version of the JSON forms. Keys may be added within a version.
const Schema = 1

// A Document is what run --json and merge write.
type Document struct {
	Schema  int      `json:"schema"`
	Results []Result `json:"results"`
	// Shard and Plan are there if this is one part of a run. They let merge tell what is missing.
	Shard string `json:"shard,omitempty"`
	Plan  *Plan  `json:"plan,omitempty"`
	// Sources are there for the page, which merge writes without the scenarios' files.
	Sources Sources `json:"sources,omitempty"`
}

// A Plan is all the cells of a run: each scenario on each release, and some more.
type Plan struct {
	Scenarios []string        `json:"scenarios"`
	Releases  []release.Build `json:"releases"`
	More      []Cell          `json:"more,omitempty"`
}

// A Cell names a scenario and a release.
type Cell struct {
	Scenario string        `json:"scenario"`
	Build    release.Build `json:"release"`
}

func (c Cell) String() string { return c.Scenario + " on " + c.Build.String() }

// Cell returns the cell that r is the result of.
func (r Result) Cell() Cell { return Cell{r.Scenario, r.Build} }

func (p Plan) cells() []Cell {
	cells := slices.Clone(p.More)
	for _, s := range p.Scenarios {
		for _, r := range p.Releases {
			cells = append(cells, Cell{s, r})
		}
	}
	return cells
}

// Write writes the document with one result to a line. It holds only one result's JSON in memory.
func (d Document) Write(w io.Writer) error {
	results, sources := d.Results, d.Sources
	d.Schema, d.Results, d.Sources = Schema, nil, nil
	head, err := json.Marshal(struct {
		Document
		Results []Result `json:"results,omitempty"`
	}{Document: d})
	if err != nil {
		return err
	}
	if _, err := fmt.Fprintf(w, `%s,"results":[`, head[:len(head)-1]); err != nil {
		return err
	}
	separator := ""
	for _, r := range results {
		data, err := json.Marshal(r)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "%s\n%s", separator, data); err != nil {
			return err
		}
		separator = ","
	}
	var tail []byte
	if len(sources) > 0 {
		data, err := json.Marshal(sources)
		if err != nil {
			return err
		}
		tail = append([]byte(`,"sources":`), data...)
	}
	_, err = fmt.Fprintf(w, "\n]%s}\n", tail)
	return err
}

// ParseDocument reads what Write wrote.
func ParseDocument(data []byte) (Document, error) {
	var d Document
	content, err := text.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(content), &d)
	}
	switch {
	case err != nil:
		return d, fmt.Errorf("not the output of run --json: %w", err)
	case d.Schema > Schema:
		return d, fmt.Errorf("its schema is %d, and this tfrepro knows only up to %d", d.Schema, Schema)
	case d.Schema < 1 || d.Results == nil:
		return d, errors.New("not the output of run --json: it has no schema or no results")
	}
	for i, r := range d.Results {
		if r.Scenario == "" || r.Build.IsZero() || !slices.Contains([]Verdict{OK, Bug, Skip, Error}, r.Verdict) {
			return d, fmt.Errorf("result %d lacks a scenario, a release or a known verdict", i+1)
		}
		d.Results[i].upgrade()
	}
	return d, nil
}

// Merge joins documents. A cell is missing if a plan has it and no result does; a document without
// a plan is taken to want its scenarios on all releases. Of a doubled cell, the result that says
// most is kept.
func Merge(documents []Document) (merged []Result, missing, doubled []Cell) {
	index := map[Cell]int{}
	var wanted []Cell
	var implied Plan
	for _, d := range documents {
		if d.Plan != nil {
			wanted = append(wanted, d.Plan.cells()...)
		}
		for _, r := range d.Results {
			if d.Plan == nil {
				implied.Scenarios, implied.Releases = append(implied.Scenarios, r.Scenario), append(implied.Releases, r.Build)
			}
			if i, seen := index[r.Cell()]; seen {
				merged[i], doubled = merged[i].Add(r), append(doubled, r.Cell())
				continue
			}
			index[r.Cell()] = len(merged)
			merged = append(merged, r)
		}
	}
	slices.Sort(implied.Scenarios)
	slices.SortFunc(implied.Releases, release.CompareBuilds)
	implied.Scenarios, implied.Releases = slices.Compact(implied.Scenarios), slices.Compact(implied.Releases)
	for _, c := range append(wanted, implied.cells()...) {
		if _, seen := index[c]; !seen {
			index[c], missing = -1, append(missing, c)
		}
	}
	Sort(merged)
	slices.SortFunc(missing, CompareCells)
	slices.SortFunc(doubled, CompareCells)
	return merged, missing, slices.Compact(doubled)
}

// upgrade fills in what a result lacks if it was written before results had observations.
func (r *Result) upgrade() {
	r.Optional = r.Optional || (r.Verdict == Skip && strings.HasPrefix(r.Message, "the reported release: "))
	for i, s := range r.Steps {
		if s.Diagnostics == nil && s.Document == nil && !s.Crashed && !s.Hung {
			r.Steps[i].Observation = observe.Read(observe.Output{Stdout: s.Stdout, Stderr: s.Stderr, Exit: s.Exit})
		}
	}
}

// CompareCells orders cells by scenario, then by release.
func CompareCells(a, b Cell) int {
	return cmp.Or(strings.Compare(a.Scenario, b.Scenario), release.CompareBuilds(a.Build, b.Build))
}

// Sort puts results in order of scenario, then of release.
func Sort(results []Result) {
	slices.SortStableFunc(results, func(a, b Result) int { return CompareCells(a.Cell(), b.Cell()) })
}

// NotReproduced returns the unconfirmed drafts that no release shows the bug of.
func NotReproduced(results []Result) []string {
	shown := map[string]bool{}
	for _, r := range results {
		if r.Unconfirmed {
			shown[r.Scenario] = shown[r.Scenario] || r.Verdict == Bug
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(shown)), func(name string) bool { return shown[name] })
}

// Ranges collapses the releases of those of one scenario's results that are wanted, as in
// "0.12.31..0.13.7, 1.10.0". The results are in order, and any other between them ends a range.
func Ranges(results []Result, wanted func(Result) bool) string {
	var ranges []string
	for _, run := range runsOf(results, wanted) {
		first := run[0].Build.Core()
		span := first.String()
		if last := run[len(run)-1].Build.Core(); last != first {
			span += ".." + strings.TrimPrefix(last.String(), "tofu@")
		}
		ranges = append(ranges, span)
	}
	return strings.Join(ranges, ", ")
}

// Package render turns results into text for a terminal, JUnit XML, Markdown and HTML. It runs
// nothing and decides no verdict. Titles and output are a stranger's text, so every format escapes them.
package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A matrix is results laid out as scenarios by releases. A scenario has a row for each choice of
// the providers that are varied.
type matrix struct {
	Releases []release.Build
	Rows     []row
}

type row struct {
	Name, Scenario, Title, Issue string
	// Cells is nil where the scenario was not run on a release.
	Cells []*result.Result
}

// public returns results without the secrets of their scenarios, for a format that may be posted.
func public(results []result.Result) []result.Result {
	results = slices.Clone(results)
	for i, r := range results {
		results[i] = r.Public()
	}
	return results
}

func newMatrix(results []result.Result) matrix {
	rowOf := func(r result.Result) result.Cell {
		return result.Cell{Scenario: r.Scenario, Build: release.Build{Varied: r.Build.Varied}}
	}
	columns, rows := map[release.Build]int{}, map[result.Cell]int{}
	for _, r := range results {
		columns[r.Build.Core()], rows[rowOf(r)] = 0, 0
	}
	m := matrix{Releases: slices.SortedFunc(maps.Keys(columns), release.CompareBuilds)}
	for i, name := range m.Releases {
		columns[name] = i
	}
	for i, key := range slices.SortedFunc(maps.Keys(rows), result.CompareCells) {
		name := key.Scenario
		for _, p := range key.Build.Providers() {
			name += " + " + p.String()
		}
		rows[key] = i
		m.Rows = append(m.Rows, row{Name: name, Scenario: key.Scenario, Cells: make([]*result.Result, len(m.Releases))})
	}
	for i, r := range results {
		row := &m.Rows[rows[rowOf(r)]]
		// A cell that merge found missing has no title or issue.
		row.Title, row.Issue, row.Cells[columns[r.Build.Core()]] = cmp.Or(r.Title, row.Title), cmp.Or(r.Issue, row.Issue), &results[i]
	}
	return m
}

// BugRanges returns the releases on which the row's scenario showed the bug.
func (r row) BugRanges() string {
	var results []result.Result
	for _, cell := range r.Cells {
		// A release that could not be had says nothing, and was not asked of the other scenarios.
		if cell != nil && !cell.Optional {
			results = append(results, *cell)
		}
	}
	isBug := func(r result.Result) bool { return r.Verdict == result.Bug }
	// A binary of the user's says nothing about the release that it counts as.
	var ranges []string
	if published := result.Ranges(slices.DeleteFunc(slices.Clone(results), func(r result.Result) bool { return r.Build.Own }), isBug); published != "" {
		ranges = append(ranges, published)
	}
	for _, r := range results {
		if r.Build.Own && isBug(r) {
			ranges = append(ranges, buildName(r.Build.Core()))
		}
	}
	return strings.Join(ranges, ", ")
}

// buildName marks a binary of the user's, which would otherwise read as a published release.
func buildName(b release.Build) string {
	if b.Own {
		return b.String() + " (yours)"
	}
	return b.String()
}

func buildNames(builds []release.Build) string {
	names := make([]string, len(builds))
	for i, b := range builds {
		names[i] = buildName(b)
	}
	return strings.Join(names, ", ")
}

// Surprises counts the results that are not as expected.
func Surprises(results []result.Result) (n int) {
	for _, r := range results {
		if r.Surprise() {
			n++
		}
	}
	return n
}

// Tally sums results up in one line.
func Tally(results []result.Result) string {
	counts, cached, unknown := map[result.Verdict]int{}, 0, 0
	for _, r := range results {
		counts[r.Verdict]++
		if r.Cached {
			cached++
		}
		if r.Unknown {
			unknown++
		}
	}
	var parts []string
	for _, v := range []result.Verdict{result.OK, result.Bug, result.Skip, result.Error} {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[v], v))
		}
	}
	tally := text.Count(len(results), "result")
	if len(parts) > 0 {
		tally += ": " + strings.Join(parts, ", ")
	}
	if cached > 0 {
		tally += fmt.Sprintf(" (%d cached)", cached)
	}
	if unknown > 0 {
		tally += fmt.Sprintf("; %d with no known verdict", unknown)
	}
	var remarks []string
	others := Surprises(results)
	for _, news := range []struct {
		word string
		is   func(result.Result) bool
	}{{"Reproduced", result.Result.Reproduced}, {"Fixed", result.Result.Fixed}} {
		if found := slices.DeleteFunc(slices.Clone(results), func(r result.Result) bool { return !news.is(r) }); len(found) > 0 {
			remarks, others = append(remarks, news.word+" "+where(found)), others-len(found)
		}
	}
	if others > 0 {
		remarks = append(remarks, text.Count(others, "surprise"))
	}
	if n := unknownTurns(results); n > 0 {
		remarks = append(remarks, fmt.Sprintf("Where the verdict is not known, %s went from ok to bug; diff says what changed", text.Count(n, "scenario")))
	}
	if hidden := errorsBesideBugs(results); hidden > 0 {
		remarks = append(remarks, text.Count(hidden, "repeat")+" gave error")
	}
	if madeUp := result.MadeUp(results); madeUp != "" {
		remarks = append(remarks, madeUp)
	}
	if drafts := result.NotReproduced(results); len(drafts) > 0 {
		remarks = append(remarks, "The report's bug is not reproduced by the draft "+text.Plain(text.Some(drafts, "")))
	}
	isChecked := func(r result.Result) bool { return r.Verdict != result.Skip && !r.Unknown }
	if len(results) > 0 && counts[result.Skip] == len(results) {
		remarks = append(remarks, "Nothing was tested, because every cell is skip")
	} else if unknown > 0 && !slices.ContainsFunc(results, isChecked) {
		remarks = append(remarks, "There was no verdict to expect")
	}
	return tally + ". " + cmp.Or(strings.Join(remarks, ". "), "All as expected") + "."
}

// unknownTurns counts the scenarios that are ok on a release, and bug on the next of its product, which no header foresaw.
// The results are in order.
func unknownTurns(results []result.Result) int {
	turned := text.Set{}
	for i, r := range results[min(1, len(results)):] {
		before := results[i]
		isNext := before.Scenario == r.Scenario && before.Build.IsTofu() == r.Build.IsTofu()
		if isNext && r.Unknown && before.Verdict == result.OK && r.Verdict == result.Bug {
			turned[r.Scenario] = true
		}
	}
	return len(turned)
}

// errorsBesideBugs counts the runs that gave error in a cell whose verdict does not show that.
func errorsBesideBugs(results []result.Result) (n int) {
	for _, r := range results {
		if r.Verdict == result.Bug {
			n += r.Errors
		}
	}
	return n
}

// where names the release of a single result, and counts more. It holds no text of the user's.
func where(results []result.Result) string {
	switch first := results[0]; {
	case len(results) > 1:
		return fmt.Sprint(len(results), " times")
	case first.Build.Own:
		return "on your binary (" + first.Build.Release.String() + ")"
	default:
		return "on " + first.Build.Release.String()
	}
}

// word is a result's label, or what it means to someone who came to reproduce a bug or to check a fix.
func word(r result.Result) string {
	switch {
	case r.Reproduced():
		return strings.Replace(r.Label(), string(result.Bug), "reproduced", 1)
	case r.Fixed():
		return "fixed"
	}
	return r.Label()
}

// headline says what a result is, and for a surprise what was expected.
func headline(r result.Result) string {
	line := word(r)
	if r.Build.Own {
		line += " on your binary"
	}
	switch {
	case r.Fixed():
		line += ", expected bug"
	case r.Verdict == result.Bug && r.Expected == result.OK && !r.Reproduced():
		line += ", expected ok"
	}
	if r.Unknown {
		line += ", verdict not known"
	}
	if r.Verdict == result.OK && r.Runs > 1 {
		line += fmt.Sprintf(" (%d runs)", r.Runs)
	}
	if r.Cached {
		line += " (cached)"
	}
	return line
}

// unknownMark follows the verdict of a cell for which the scenario predicts none.
func unknownMark(r result.Result) string {
	if r.Unknown {
		return "?"
	}
	return ""
}

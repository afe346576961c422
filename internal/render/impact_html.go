package render

import (
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// An effectView is what one release changes.
type effectView struct {
	// Key names it in an address.
	Key, Heading, Tally string
	Groups              []impactGroup
}

type impactGroup struct {
	Key, Name string
	Items     []impactItem
}

// An impactItem is one change, with the scenarios that have it.
type impactItem struct {
	Key, Says string
	Scenarios []string
	// Cases show the change in each scenario, or in only the first.
	Cases  []caseView
	IsLone bool
}

// Some names the first scenarios.
func (i impactItem) Some() string { return text.Some(i.Scenarios, "") }

// A caseView is a change in one scenario.
type caseView struct {
	Scenario, Title, Verdicts, Reason string
	Links                             []link
	// Line is the one that failed, or 0.
	Line   int
	Change changeView
	Runs   runsView
	Source sourceView
}

func newCaseView(scenario string, change result.Change, sources result.Sources) caseView {
	// Only the steps that differ offer their output.
	c := &result.Comparison{Groups: []result.Group{{Releases: []release.Build{change.Before, change.After}}}, Outputs: map[release.Build][]result.Step{}}
	for i, b := range c.Groups[0].Releases {
		c.Outputs[b] = slices.DeleteFunc(slices.Clone(change.Steps[i]), func(s result.Step) bool {
			return !slices.ContainsFunc(change.Differences, func(d observe.Difference) bool { return d.Line == s.Line })
		})
	}
	view := caseView{Scenario: scenario, Change: newChangeView(change, len(change.Differences)), Runs: newRunsView(c), Source: newSourceView(sources, scenario, "")}
	view.Change.HasOutput = true
	return view
}

// withResult adds the result that a case is about.
func (v caseView) withResult(r result.Result) caseView {
	r = r.Public()
	v.Title, v.Links, v.Reason, v.Line = r.Title, issueLinks(r.Issue), reason(r), r.Line
	return v
}

func turnItems(turns []result.Turn, lead string, sources result.Sources) (items []impactItem) {
	for _, turn := range turns {
		item := impactItem{Says: lead + turn.Says}
		for _, one := range turn.Scenarios {
			failed := one.After
			if failed.Verdict == result.OK {
				failed = one.Before
			}
			view := newCaseView(one.Scenario, one.Change, sources).withResult(failed)
			view.Verdicts = one.Before.Label() + " → " + one.After.Label()
			item.Scenarios, item.Cases = append(item.Scenarios, one.Scenario), append(item.Cases, view)
		}
		items = append(items, item)
	}
	return items
}

func sharedItems(differs []result.Shared, sources result.Sources) (items []impactItem) {
	for _, shared := range differs {
		change := shared.Change
		change.Differences = []observe.Difference{shared.Difference}
		items = append(items, impactItem{shared.Pattern, shared.Difference.String(), shared.Scenarios, []caseView{newCaseView(shared.Scenarios[0], change, sources)}, false})
	}
	return items
}

// notComparedItems has one item for each release and label, so that errors stand apart from skips.
func notComparedItems(results []result.Result, sources result.Sources) (items []impactItem) {
	byLabel := map[string][]result.Result{}
	for _, r := range results {
		says := r.Label() + " on " + buildName(r.Build)
		byLabel[says] = append(byLabel[says], r)
	}
	for _, says := range slices.Sorted(maps.Keys(byLabel)) {
		item := impactItem{Says: says}
		for _, r := range byLabel[says] {
			item.Scenarios, item.Cases = append(item.Scenarios, r.Scenario), append(item.Cases, newCaseView(r.Scenario, result.Change{}, sources).withResult(r))
		}
		items = append(items, item)
	}
	return items
}

func alikeItems(e result.Effect) (items []impactItem) {
	byWords := map[bool][]string{}
	for _, name := range e.Alike {
		isReworded := slices.Contains(e.Reworded, name)
		byWords[isReworded] = append(byWords[isReworded], name)
	}
	items = []impactItem{{Says: "only the wording differs", Scenarios: byWords[true]}, {Says: "nothing differs", Scenarios: byWords[false]}}
	return slices.DeleteFunc(items, func(i impactItem) bool { return len(i.Scenarios) == 0 })
}

func newEffectView(e result.Effect, sources result.Sources) effectView {
	view := effectView{Key: fmt.Sprintf("%s..%s", e.Before, e.After), Heading: effectHeading(e), Tally: effectTally(e), Groups: []impactGroup{
		{"broke", "Broke", turnItems(e.Broke, "now: ", sources)},
		{"fixed", "Fixed", turnItems(e.Fixed, "was: ", sources)},
		{"differs", "Merely differs", sharedItems(e.Differs, sources)},
		{"not-compared", "Not compared", notComparedItems(e.NotCompared, sources)},
		{"alike", "Alike", alikeItems(e)},
	}}
	// A key does not depend on the item's place, so that an address still holds when the page is made again.
	for _, g := range view.Groups {
		for i, item := range g.Items {
			g.Items[i].Key = fmt.Sprintf("%s-%08x", g.Key, crc32.ChecksumIEEE([]byte(view.Key+item.Key+item.Says+item.Scenarios[0])))
		}
	}
	return view
}

// ImpactHTML writes a self-contained page with what each release changes for many scenarios.
func ImpactHTML(w io.Writer, i *result.Impact) error {
	page := struct {
		Total   int
		Notes   []string
		Effects []effectView
	}{Total: i.Total, Notes: i.Notes}
	var changes []*impactItem
	for _, e := range i.Effects {
		view := newEffectView(e, i.Sources)
		page.Effects = append(page.Effects, view)
		for _, g := range view.Groups[:3] { // the others are no changes
			for n := range g.Items {
				changes = append(changes, &g.Items[n])
			}
		}
	}
	if len(changes) == 1 {
		changes[0].IsLone = true
	}
	return writePage(w, "tfrepro diff: "+i.Name, page, "change.html", "source.html", "impact.html")
}

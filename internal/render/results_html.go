package render

import (
	"io"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A sourceView is a scenario in a dialog. Source is nil for stored results that have none.
type sourceView struct {
	Source *result.Source
	// Issue is the header's value, if that is no address to link to.
	Issue string
}

func newSourceView(sources result.Sources, scenario, issue string) (view sourceView) {
	if source, ok := sources[scenario]; ok {
		view.Source = &source
	}
	if Link(issue) == "" {
		view.Issue = issue
	}
	return view
}

// Lines returns those of the script.
func (v sourceView) Lines() []string {
	return strings.Split(strings.TrimSuffix(text.Plain(v.Source.Script), "\n"), "\n")
}

// HTML writes one self-contained page: a heat map of scenarios by releases, in which a cell opens
// its reason, its output and its scenario.
func HTML(w io.Writer, results []result.Result, sources result.Sources) error {
	m := newMatrix(public(results))
	var all gridGroup[sourceView]
	for _, r := range m.Rows {
		cells := make([]gridCell, len(r.Cells))
		for i, cell := range r.Cells {
			if cell != nil {
				cells[i] = resultCell(*cell)
			}
		}
		all.Rows = append(all.Rows, gridRow[sourceView]{
			Name: r.Name, Title: r.Title, Search: r.Issue, Links: issueLinks(r.Issue), Cells: cells, Tail: r.BugRanges(),
			Detail: newSourceView(sources, r.Scenario, r.Issue),
		})
	}
	page := gridPage[sourceView]{Summary: Tally(results), Noun: "scenario", Links: "Issue", Tail: "Bug on", Releases: m.Releases, Groups: []gridGroup[sourceView]{all}}
	return writePage(w, "tfrepro results", page, "grid.html", "source.html", "results.html")
}

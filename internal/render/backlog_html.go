package render

import (
	"cmp"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
)

// A reportView is a report in a dialog.
type reportView struct {
	result.Report
	// Original is the report that this one is a duplicate of, if any, and Duplicates are those of this one.
	Original, Duplicates []link
	// Releases holds what is known of releases, each with its name.
	Releases [][2]string
	Lists    []namedList
	Links    []link
}

type namedList struct {
	Name  string
	Items []string
}

// fileLink links to a path below the page's own folder.
func fileLink(label, name string) link {
	return link{label, "./" + (&url.URL{Path: name}).EscapedPath()}
}

func newReportView(r result.Report, b result.Backlog) reportView {
	view := reportView{Report: r}
	for _, other := range b.Reports {
		if to := (link{other.Name, "#open=" + url.QueryEscape(other.Name)}); other.DuplicateOf == r.Name {
			view.Duplicates = append(view.Duplicates, to)
		} else if other.Name == r.DuplicateOf {
			view.Original = append(view.Original, to)
		}
	}
	for _, fact := range []struct {
		name  string
		build *release.Build
	}{
		{"Reported on", &r.Reported}, {"Shown on", &r.On},
		{"Last good", r.LastGood}, {"First bad", r.FirstBad}, {"Last bad", r.LastBad}, {"First fixed", r.FirstFixed},
	} {
		if fact.build != nil && !fact.build.IsZero() {
			view.Releases = append(view.Releases, [2]string{fact.name, buildName(*fact.build)})
		}
	}
	var known []string
	for _, k := range r.Known {
		known = append(known, strings.TrimSpace(cmp.Or(k.Title, k.Scenario)+" "+k.Issue))
	}
	view.Lists = slices.DeleteFunc([]namedList{
		{"Questions for the reporter", r.Questions}, {"Notes", r.Notes}, {"Repaired to make it run", r.Repairs},
		{"Assumed", r.Assumed}, {"Tried in vain", r.Tried}, {"It looks like these known bugs", known},
	}, func(l namedList) bool { return len(l.Items) == 0 })
	for _, name := range r.Files {
		if filepath.IsLocal(name) {
			view.Links = append(view.Links, fileLink(path.Base(name), name))
		}
	}
	return view
}

func reportRow(r result.Report, b result.Backlog, releases []release.Build) gridRow[reportView] {
	view := newReportView(r, b)
	row := gridRow[reportView]{
		Name: r.Name, Title: r.Title, Remark: r.Why, Search: strings.Join([]string{r.Address, r.Why, r.Message}, " "),
		Links: issueLinks(r.Address), Cells: make([]gridCell, len(releases)), Detail: view,
	}
	if len(view.Links) > 0 {
		row.Links = append(row.Links, fileLink("folder", r.Name+"/"))
	}
	for _, l := range view.Links {
		if l.Text == "reply.md" || l.Text == "bug.txtar" {
			row.Links = append(row.Links, l)
		}
	}
	var results []result.Result
	for _, s := range r.Verdicts {
		row.Cells[slices.Index(releases, s.Release)] = verdictCell(s.Verdict)
		results = append(results, result.Result{Build: s.Release, Verdict: s.Verdict})
	}
	row.Tail = result.Ranges(results, func(r result.Result) bool { return r.Verdict == result.Bug })
	return row
}

// BacklogHTML writes the page of a sorted backlog: its reports by pile and by release. Its links are relative to the backlog's folder.
func BacklogHTML(w io.Writer, b result.Backlog) error {
	page := gridPage[reportView]{Summary: backlogTally(b), Noun: "report", Links: "Links", Tail: "Bug on", Titled: true}
	for _, r := range b.Reports {
		for _, s := range r.Verdicts {
			if !slices.Contains(page.Releases, s.Release) {
				page.Releases = append(page.Releases, s.Release)
			}
		}
	}
	if slices.SortFunc(page.Releases, release.CompareBuilds); len(page.Releases) > 0 {
		page.Hint = "An empty cell was not run, and is in no count."
	}
	for _, pile := range result.Piles() {
		group := gridGroup[reportView]{Key: string(pile), Name: pile.Heading()}
		for _, r := range b.In(pile) {
			group.Rows = append(group.Rows, reportRow(r, b, page.Releases))
		}
		page.Groups = append(page.Groups, group)
	}
	return writePage(w, "tfrepro backlog", page, "grid.html", "backlog.html")
}

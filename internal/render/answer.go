package render

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Answer writes what a bisect found.
func (t *Terminal) Answer(a *result.Answer) {
	for _, note := range a.Notes {
		fmt.Fprintf(t.w, "%s\n\n", text.Plain(note))
	}
	for i, r := range a.Ranges {
		if i > 0 {
			fmt.Fprintln(t.w)
		}
		headline := sentence(r)
		if a.Axis != "" {
			headline = text.Plain(a.Axis) + ": " + headline
		}
		if len(a.Changes) > 1 && i != a.Main {
			e := cmp.Or(r.Start, r.End)
			headline = text.Plain(fmt.Sprintf("another change, between %s and %s", e.Good, e.Bad))
		}
		fmt.Fprintln(t.w, t.Bold(headline))
		if a.Changes != nil {
			change := a.Changes[i]
			fmt.Fprintf(t.w, "  from %s to %s:\n%s", text.Plain(change.Before.String()), text.Plain(change.After.String()),
				indent(listing(change.Differences, mostListed), "    "))
		}
		t.edge(a, r.Start, true)
		t.edge(a, r.End, false)
	}
	for _, b := range a.Blames {
		if b.Decides() {
			fmt.Fprintf(t.w, "\n%s\n", t.Bold(text.Plain(b.String())))
		} else {
			fmt.Fprintf(t.w, "\n%s\n", text.Plain(b.String()))
		}
	}
	if a.Assumed > 0 {
		noun := "release"
		if a.Axis != "" {
			noun = "version"
		}
		fmt.Fprintf(t.w, "  not run, and taken to be bad: %s between bad ones; --all runs them\n", text.Count(a.Assumed, noun))
	}
	if a.Bugs < a.Runs {
		fmt.Fprintf(t.w, "\nThe bug is flaky: it showed in %d of %d runs where it is (%.0f%%). Confidence in the answer: %.1f%%.\n",
			a.Bugs, a.Runs, 100*float64(a.Bugs)/float64(a.Runs), math.Min(99.9, math.Floor(a.Confidence*1000)/10))
	}
}

// sentence gives a range in one line. It names no single release where an edge is undecided.
func sentence(r result.Range) string {
	var parts []string
	if e := r.Start; e != nil {
		switch {
		case e.Good.IsZero() && len(e.Undecided) > 0:
			parts = append(parts, "first seen in "+e.Bad.String())
		case e.Good.IsZero():
			parts = append(parts, "bad as far back as "+e.Bad.String())
		case len(e.Undecided) > 0:
			parts = append(parts, "last good "+e.Good.String(), "introduced in "+oneOf(e.Undecided, e.Bad))
		default:
			parts = append(parts, "last good "+e.Good.String(), "first bad "+e.Bad.String())
		}
	}
	if e := r.End; e != nil {
		if !e.Good.IsZero() && (r.Start == nil || r.Start.Bad != e.Bad) {
			parts = append(parts, "last bad "+e.Bad.String())
		}
		switch {
		case e.Good.IsZero() && len(e.Undecided) > 0:
			parts = append(parts, "last seen in "+e.Bad.String())
		case e.Good.IsZero():
			parts = append(parts, "still bad in "+e.Bad.String())
		case len(e.Undecided) > 0:
			parts = append(parts, "fixed in "+oneOf(e.Undecided, e.Good))
		default:
			parts = append(parts, "first fixed "+e.Good.String())
		}
	}
	return text.Plain(strings.Join(parts, ", "))
}

func oneOf(undecided []release.Build, last release.Build) string {
	names := release.Names(append(slices.Clone(undecided), last))
	if len(names) > 5 {
		return fmt.Sprintf("one of the %d from %s to %s", len(names), names[0], names[len(names)-1])
	}
	return text.List(names, "or")
}

func (t *Terminal) edge(a *result.Answer, e *result.Edge, start bool) {
	if e == nil {
		return
	}
	older, newer, label, beyond := e.Good, e.Bad, "introduced", "older"
	if !start {
		older, newer, label, beyond = e.Bad, e.Good, "fixed", "newer"
	}
	if a.Changes != nil {
		label = "changed"
	}
	var lines []string
	if len(e.Undecided) > 0 {
		lines = append(lines, "could not be judged: "+whyUndecided(a, e.Undecided))
	}
	if len(e.Missing) > 0 {
		lines = append(lines, "the sources or the set lack "+text.List(e.Missing, "and")+", so the change may be there")
	}
	switch {
	case e.Good.IsZero() && len(e.Undecided) == 0 && a.Axis != "":
		lines = append(lines, "not known: the set leaves no "+beyond+" version to try")
	case e.Good.IsZero() && len(e.Undecided) == 0 && !a.HasRequires:
		lines = append(lines, "not known: the set leaves no "+beyond+" release to try")
	case e.Good.IsZero() && len(e.Undecided) == 0:
		lines = append(lines, "not known: the set and the scenario's requires header leave no "+beyond+" release to try")
	case e.Good.IsZero():
		lines = append([]string{"not known: no good release borders on " + e.Bad.String()}, lines...)
	case a.Subjects != nil:
		for _, commit := range append(slices.Clone(e.Undecided), newer) {
			lines = append(lines, commit.Commit+" "+a.Subjects[commit])
		}
	default:
		upstream := "https://github.com/hashicorp/terraform"
		if newer.IsTofu() {
			upstream = "https://github.com/opentofu/opentofu"
		} else if a.Axis != "" { // a provider in the public registry is published from a repository of this name
			upstream = "https://github.com/" + path.Base(path.Dir(a.Axis)) + "/terraform-provider-" + path.Base(a.Axis)
		}
		lines = append(lines,
			fmt.Sprintf("%s/compare/v%s...v%s", upstream, older.Version(), newer.Version()),
			fmt.Sprintf("%s/blob/v%s/CHANGELOG.md", upstream, newer.Version()))
	}
	fmt.Fprintf(t.w, "  %s:\n%s", label, indent(text.Plain(strings.Join(lines, "\n")), "    "))
}

// whyUndecided lists releases or commits with their verdicts, those that have the same together.
func whyUndecided(a *result.Answer, names []release.Build) string {
	labels := map[release.Build]string{}
	for _, b := range a.Untried {
		labels[b] = "not tried, for the download budget"
	}
	for _, r := range a.Probes {
		labels[r.Build] = r.Label()
		if a.Axis != "" {
			labels[release.Build{Release: r.Build.VersionOf(a.Axis)}] = r.Label()
		}
	}
	var groups []string
	for start := 0; start < len(names); {
		end := start + 1
		for end < len(names) && labels[names[end]] == labels[names[start]] {
			end++
		}
		groups = append(groups, strings.Join(release.Names(names[start:end]), ", ")+": "+labels[names[start]])
		start = end
	}
	return strings.Join(groups, "; ")
}

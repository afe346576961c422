package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/bisect"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// Answer writes what a bisect found.
func (t *Terminal) Answer(a *bisect.Answer) {
	for _, note := range a.Notes {
		fmt.Fprintf(t.w, "%s\n\n", Plain(note))
	}
	for i, r := range a.Ranges {
		if i > 0 {
			fmt.Fprintln(t.w)
		}
		fmt.Fprintln(t.w, t.Bold(sentence(r)))
		t.edge(a, r.Start, true)
		t.edge(a, r.End, false)
	}
	if a.Assumed > 0 {
		fmt.Fprintf(t.w, "  not run, and taken to be bad: %s between bad ones; --all runs them\n", text.Count(a.Assumed, "release"))
	}
	if a.Bugs < a.Runs {
		fmt.Fprintf(t.w, "\nThe bug is flaky: it showed in %d of %d runs where it is (%.0f%%). Confidence in the answer: %.1f%%.\n",
			a.Bugs, a.Runs, 100*float64(a.Bugs)/float64(a.Runs), math.Min(99.9, math.Floor(a.Confidence*1000)/10))
	}
}

// sentence gives a range in one line. It names no single release where an edge is undecided.
func sentence(r bisect.Range) string {
	var parts []string
	if e := r.Start; e != nil {
		switch {
		case e.Good == "" && len(e.Undecided) > 0:
			parts = append(parts, "first seen in "+bisect.Short(e.Bad))
		case e.Good == "":
			parts = append(parts, "bad as far back as "+bisect.Short(e.Bad))
		case len(e.Undecided) > 0:
			parts = append(parts, "last good "+bisect.Short(e.Good), "introduced in "+oneOf(e.Undecided, e.Bad))
		default:
			parts = append(parts, "last good "+bisect.Short(e.Good), "first bad "+bisect.Short(e.Bad))
		}
	}
	if e := r.End; e != nil {
		if e.Good != "" && (r.Start == nil || r.Start.Bad != e.Bad) {
			parts = append(parts, "last bad "+bisect.Short(e.Bad))
		}
		switch {
		case e.Good == "" && len(e.Undecided) > 0:
			parts = append(parts, "last seen in "+bisect.Short(e.Bad))
		case e.Good == "":
			parts = append(parts, "still bad in "+bisect.Short(e.Bad))
		case len(e.Undecided) > 0:
			parts = append(parts, "fixed in "+oneOf(e.Undecided, e.Good))
		default:
			parts = append(parts, "first fixed "+bisect.Short(e.Good))
		}
	}
	return Plain(strings.Join(parts, ", "))
}

func shorts(names []string) []string {
	short := make([]string, len(names))
	for i, name := range names {
		short[i] = bisect.Short(name)
	}
	return short
}

func oneOf(undecided []string, last string) string {
	names := shorts(append(slices.Clone(undecided), last))
	if len(names) > 5 {
		return fmt.Sprintf("one of the %d from %s to %s", len(names), names[0], names[len(names)-1])
	}
	return text.List(names, "or")
}

func (t *Terminal) edge(a *bisect.Answer, e *bisect.Edge, start bool) {
	if e == nil {
		return
	}
	older, newer, label, beyond := e.Good, e.Bad, "introduced", "older"
	if !start {
		older, newer, label, beyond = e.Bad, e.Good, "fixed", "newer"
	}
	var lines []string
	if len(e.Undecided) > 0 {
		lines = append(lines, "could not be judged: "+whyUndecided(a, e.Undecided))
	}
	if len(e.Missing) > 0 {
		lines = append(lines, "the sources or the set lack "+text.List(e.Missing, "and")+", so the change may be there")
	}
	switch {
	case e.Good == "" && len(e.Undecided) == 0:
		lines = append(lines, "not known: the set and the scenario's requires header leave no "+beyond+" release to try")
	case e.Good == "":
		lines = append([]string{"not known: no good release borders on " + e.Bad}, lines...)
	case a.Subjects != nil:
		for _, commit := range append(slices.Clone(e.Undecided), newer) {
			lines = append(lines, commit+" "+a.Subjects[commit])
		}
	default:
		from, to := result.ReleaseOf(older), result.ReleaseOf(newer)
		upstream := "https://github.com/hashicorp/terraform"
		if to.IsTofu() {
			upstream = "https://github.com/opentofu/opentofu"
		}
		lines = append(lines,
			fmt.Sprintf("%s/compare/v%s...v%s", upstream, from.Version(), to.Version()),
			fmt.Sprintf("%s/blob/v%s/CHANGELOG.md", upstream, to.Version()))
	}
	fmt.Fprintf(t.w, "  %s:\n%s", label, indent(Plain(strings.Join(lines, "\n")), "    "))
}

// whyUndecided lists releases or commits with their verdicts, those that have the same together.
func whyUndecided(a *bisect.Answer, names []string) string {
	labels := map[string]string{}
	for _, r := range a.Probes {
		labels[r.Release] = r.Label()
	}
	var groups []string
	for start := 0; start < len(names); {
		end := start + 1
		for end < len(names) && labels[names[end]] == labels[names[start]] {
			end++
		}
		groups = append(groups, strings.Join(shorts(names[start:end]), ", ")+": "+labels[names[start]])
		start = end
	}
	return strings.Join(groups, "; ")
}

package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

func productName(r release.Release) string {
	if r.IsTofu() {
		return "OpenTofu v" + r.Version()
	}
	return "Terraform v" + r.Version()
}

// name is what the report calls the release of a result.
func (f Findings) name(r result.Result) string {
	name := render.Escape(productName(r.Build.Release))
	if r.Build.Own {
		name += " (a local build)"
	}
	return name
}

func (f Findings) table() string {
	var b strings.Builder
	b.WriteString("| Release | Verdict | Note |\n|---|---|---|\n")
	for _, r := range f.Results {
		verdict, note := render.Escape(r.Label()), ""
		switch {
		case r.Verdict == result.Bug:
			verdict = "**" + verdict + "**"
		case r.Verdict == result.OK && r.Runs > 1:
			note = "in " + text.Count(r.Runs, "run")
		case r.Cause == result.Unavailable, r.Optional: // the message is about the reporter's sources
			note = "a binary could not be had"
		case r.Verdict == result.Error && r.Line > 0:
			note = fmt.Sprintf("%.120s failed in another way", r.Text)
		case !r.Decided():
			first, _, _ := strings.Cut(r.Message, "\n")
			note = fmt.Sprintf("%.120s", first)
		}
		fmt.Fprintf(&b, "| %s | %s | %s |\n", f.name(r), verdict, prose(note))
	}
	if slices.ContainsFunc(f.Results, func(r result.Result) bool { return !r.Decided() }) {
		b.WriteString("\n`skip` and `error` are evidence of nothing.\n")
	}
	return b.String()
}

// edges says where the verdict changes among the releases that were run, and claims nothing of others.
func (f Findings) edges() []string {
	var sentences []string
	for _, form := range []Form{Terraform, OpenTofu} {
		decided := slices.DeleteFunc(slices.Clone(f.Results), func(r result.Result) bool { return formOf(r) != form || !r.Decided() })
		if len(decided) > 0 && !slices.ContainsFunc(decided, func(r result.Result) bool { return r.Verdict == result.Bug }) {
			sentences = append(sentences, fmt.Sprintf("No release of %s that was run shows it.", form))
		}
		for i, r := range decided {
			switch {
			case i == 0 && r.Verdict == result.Bug:
				sentences = append(sentences,
					fmt.Sprintf("%s, the oldest that could be judged, already shows it; when it began is not known.", f.name(r)))
			case i == 0 || r.Verdict == decided[i-1].Verdict:
			case r.Verdict == result.Bug:
				sentences = append(sentences,
					fmt.Sprintf("It appears between %s (last good) and %s (first bad).", f.name(decided[i-1]), f.name(r))+f.gap(r, decided[i-1]))
			default:
				sentences = append(sentences,
					fmt.Sprintf("It goes away between %s (last bad) and %s (first fixed).", f.name(decided[i-1]), f.name(r))+f.gap(decided[i-1], r))
			}
		}
	}
	return sentences
}

// gap says what keeps the edge between two results from being exact, or is "" if nothing does.
func (f Findings) gap(bad, good result.Result) string {
	i := slices.IndexFunc(f.Edges, func(e result.Edge) bool { return e.Bad == bad.Build && e.Good == good.Build })
	if i < 0 {
		return " Any releases between them were not searched."
	}
	open := append(release.Names(f.Edges[i].Undecided), f.Edges[i].Missing...)
	if len(open) == 0 {
		return ""
	}
	return " The change may be in what could not be run or judged: " + prose(strings.Join(open, ", ")) + "."
}

func (f Findings) newestResult() (result.Result, bool) {
	i := slices.IndexFunc(f.Results, func(r result.Result) bool { return r.Build == f.Newest })
	if i < 0 {
		return result.Result{}, false
	}
	return f.Results[i], true
}

// newest says whether the newest release still has the bug.
func (f Findings) newest() string {
	r, ok := f.newestResult()
	if !ok {
		return "Whether the newest release still has it is not known: the list of releases could not be had."
	}
	subject := fmt.Sprintf("The newest release available to this run, %s,", f.name(r))
	switch {
	case r.Verdict == result.Bug:
		return subject + " **still has it**."
	case r.Verdict == result.OK && slices.ContainsFunc(f.Results, result.Result.Flaky):
		return fmt.Sprintf("%s did not show it in %s; the bug shows only sometimes.", subject, text.Count(r.Runs, "run"))
	case r.Verdict == result.OK:
		return subject + " **does not have it**."
	}
	return fmt.Sprintf("%s gave %s, so whether it still has the bug is not known.", subject, render.Escape(r.Label()))
}

// good returns the release of the subject's product that shows the correct behaviour: the nearest
// older one that is ok, or else the nearest newer.
func (f Findings) good() (good result.Result, found bool) {
	for _, r := range f.Results {
		older := release.CompareBuilds(r.Build, f.Subject.Build) < 0
		if r.Verdict == result.OK && formOf(r) == formOf(f.Subject) && (older || !found) {
			good, found = r, true
		}
	}
	return good, found
}

package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

func effectHeading(e result.Effect) string {
	return text.Plain(buildName(e.Before) + " → " + buildName(e.After))
}

// effectTally sums an effect up in one line.
func effectTally(e result.Effect) string {
	var parts []string
	for _, part := range []struct {
		n    int
		what string
	}{
		{result.Count(e.Broke), "broke"}, {result.Count(e.Fixed), "fixed"}, {len(e.Differing()), "with other differences"},
		{len(e.Alike), "alike"}, {len(e.NotCompared), "not compared"},
	} {
		if part.n > 0 || part.what == "broke" {
			parts = append(parts, fmt.Sprint(part.n, " ", part.what))
		}
	}
	switch {
	case len(parts) == 2 && len(e.NotCompared) > 0:
		return effectHeading(e) + ": nothing could be compared."
	case len(e.NotCompared) == 0 && e.IsNone():
		return effectHeading(e) + ": no scenario behaves differently."
	}
	return effectHeading(e) + ": " + strings.Join(parts, ", ") + "."
}

// A section is a heading with lines of plain text.
type section struct{ heading, lines string }

// effectSections lists each change once, with the scenarios that have it. With all, nothing is left out.
func effectSections(e result.Effect, all bool) (sections []section) {
	names := func(scenarios []string) string {
		if all {
			return strings.Join(scenarios, ", ")
		}
		return text.Some(scenarios, "")
	}
	add := func(heading string, b *strings.Builder) {
		if b.Len() > 0 {
			sections = append(sections, section{heading, text.Plain(b.String())})
		}
		b.Reset()
	}
	var b strings.Builder
	for i, turns := range [][]result.Turn{e.Broke, e.Fixed} {
		for _, turn := range turns {
			b.WriteString([]string{"now: ", "was: "}[i] + turn.Says + "\n")
			for _, one := range turn.Scenarios {
				fmt.Fprintf(&b, "  %s: %s → %s\n", one.Scenario, one.Before.Label(), one.After.Label())
				if all {
					b.WriteString(indent(listing(one.Change.Differences, len(one.Change.Differences)), "    "))
				}
			}
		}
		add([]string{"Broke", "Fixed"}[i], &b)
	}
	for i, shared := range e.Differs {
		if i == mostListed && !all {
			fmt.Fprintf(&b, "and %d more; -v, --json and --html have them all\n", len(e.Differs)-i)
			break
		}
		fmt.Fprintf(&b, "%s\n%s  in %s\n", shared.Difference, indent(detail(shared.Difference, 4), "    "), names(shared.Scenarios))
	}
	add("Merely differs", &b)
	// The many scenarios that one cause keeps out are listed together.
	var reasons []string
	scenarios := map[string][]string{}
	for _, r := range e.NotCompared {
		why := observe.Mask(whyLeftOut(r))
		if r.Verdict == result.Skip && !all {
			why = fmt.Sprintf("skipped on %s", r.Build)
		}
		if scenarios[why] = append(scenarios[why], r.Scenario); !slices.Contains(reasons, why) {
			reasons = append(reasons, why)
		}
	}
	for _, why := range reasons {
		fmt.Fprintf(&b, "%s\n  in %s\n", why, names(scenarios[why]))
	}
	add("Not compared", &b)
	if all && len(e.Reworded) > 0 {
		b.WriteString(names(e.Reworded) + "\n")
	}
	add("With other wording, which diff -v shows for one scenario", &b)
	return sections
}

// Impact writes what each release changes for many scenarios. With verbose it leaves nothing out.
func (t *Terminal) Impact(i *result.Impact, verbose bool) {
	for _, e := range i.Effects {
		for _, s := range effectSections(e, verbose) {
			t.sayBold(s.heading + " (" + effectHeading(e) + ")")
			t.say(indent(s.lines, "  ") + "\n")
		}
	}
	for _, note := range i.Notes {
		t.say(text.Plain(note) + "\n\n")
	}
	for n, w := range i.Written {
		fmt.Fprintf(t.w, "wrote %s%s", text.Plain(w.File), "\n\n"[:1+(n+1)/len(i.Written)])
	}
	for _, e := range i.Effects {
		t.sayBold(effectTally(e))
	}
}

// ImpactMarkdown writes what each release changes for many scenarios, for a pull request or a job's summary.
func ImpactMarkdown(w io.Writer, i *result.Impact) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", Escape(i.Name), text.Count(i.Total, "scenario"))
	for _, e := range i.Effects {
		fmt.Fprintf(&b, "\n### %s\n", Escape(effectTally(e)))
		for _, s := range effectSections(e, false) {
			fmt.Fprintf(&b, "\n#### %s\n\n%s", s.heading, text.Fence("text", s.lines))
		}
	}
	for _, note := range i.Notes {
		fmt.Fprintf(&b, "\n%s\n", Escape(note))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

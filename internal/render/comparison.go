package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// mostListed is how many differences of a change the terminal and Markdown list. JSON and HTML have all.
const mostListed = 40

// groupName returns "A" for the first group, and "AA" after "Z".
func groupName(i int) string {
	if i >= 26 {
		return groupName(i/26-1) + groupName(i%26)
	}
	return string(rune('A' + i))
}

// Conclusion sums a comparison up in one line.
func Conclusion(c *result.Comparison) string {
	s := fmt.Sprintf("%s behave in %s, with %s", text.Count(c.Compared(), "release"), text.Count(len(c.Groups), "way"), text.Count(len(c.Changes), "change"))
	var differing, undecided []string
	for _, root := range c.Roots {
		if len(root.Changes) > 0 {
			differing = append(differing, root.Root)
		} else if !root.Agrees() || root.FailsAt > 0 {
			undecided = append(undecided, root.Root)
		}
	}
	switch {
	case len(differing) > 0:
		return fmt.Sprintf("The releases differ in %d of %d root modules: %s.", len(differing), len(c.Roots), text.List(differing, "and"))
	case len(undecided) > 0:
		return fmt.Sprintf("No difference seen, but %d of %d root modules could not be compared in full: %s.",
			len(undecided), len(c.Roots), text.List(undecided, "and"))
	case c.Compared() < 2:
		s = "Nothing was compared, because fewer than two releases could be run"
	case !c.From.IsZero() && c.GroupOf(c.From) < 0:
		s = fmt.Sprintf("What an upgrade will do is not known, because %s could not be run", c.From)
	case len(c.Groups) == 1 && c.FailsAt > 0:
		s = fmt.Sprintf("All %d releases fail alike on line %d, which leaves little to compare", c.Compared(), c.FailsAt)
	case len(c.Groups) == 1 && len(c.Unchecked) > 0:
		var inputs []string
		for _, u := range c.Unchecked {
			inputs = append(inputs, u.Input)
		}
		s = "No difference seen, but this was not checked: " + text.Clip(strings.Join(slices.Compact(inputs), "; "), 300)
	case len(c.Groups) == 1 && !c.From.IsZero():
		s = fmt.Sprintf("After an upgrade from %s, all %d releases plan and apply what it does", c.From, c.Compared())
	case len(c.Groups) == 1:
		s = fmt.Sprintf("All %d releases behave alike", c.Compared())
	}
	if len(c.Roots) > 0 && len(c.Unchecked) == 0 {
		s += fmt.Sprintf(", in each of %d root modules", len(c.Roots))
	}
	if len(c.LeftOut) > 0 && len(c.Roots) == 0 {
		s += fmt.Sprintf(". %d could not be compared", len(c.LeftOut))
	}
	return s + "."
}

func changeHeading(c *result.Comparison, change result.Change) string {
	before, after := c.GroupOf(change.Before), c.GroupOf(change.After)
	switch {
	case before == after:
		return fmt.Sprintf("%s → %s", change.Before, change.After)
	case !c.From.IsZero():
		return fmt.Sprintf("%s → %s (%s)", change.Before, buildNames(c.Groups[after].Releases), groupName(after))
	}
	return fmt.Sprintf("%s → %s (%s to %s)", change.Before, change.After, groupName(before), groupName(after))
}

func stepLine(d observe.Difference) string {
	s := fmt.Sprintf("line %d: %s", d.Line, d.Command)
	if d.Follows > 0 {
		s += fmt.Sprintf(" (after line %d ended differently)", d.Follows)
	}
	return s
}

// A diffRow is one row of two texts side by side. A side is nil where only the other has a line.
type diffRow struct {
	Before, After *string
	Same          bool
}

// sideBySide aligns two texts, with some lines of context around what differs.
func sideBySide(before, after string, context int) (rows []diffRow) {
	unified, _ := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), context) // the edits are its own
	for _, hunk := range unified.Hunks {
		next := len(rows) // the first row that an inserted line may share with a deleted one
		for _, l := range hunk.Lines {
			line, ended := strings.CutSuffix(l.Content, "\n")
			if !ended && l.Kind != udiff.Equal && strings.HasSuffix(before, "\n") != strings.HasSuffix(after, "\n") && before != "" && after != "" {
				line += " (no line end)"
			}
			switch {
			case l.Kind == udiff.Equal:
				rows = append(rows, diffRow{&line, &line, true})
				next = len(rows)
			case l.Kind == udiff.Delete:
				rows = append(rows, diffRow{Before: &line})
			case next < len(rows):
				rows[next].After = &line
				next++
			default:
				rows = append(rows, diffRow{After: &line})
				next = len(rows)
			}
		}
	}
	return rows
}

// detail returns what is shown under a difference: the lines that differ, or a diagnostic's text.
func detail(d observe.Difference, most int) string {
	switch {
	case d.Diagnostic != nil:
		return text.Shorten(d.Diagnostic.Detail, 300)
	case !d.IsText():
		return ""
	case d.Sensitive:
		return "(not shown, because it holds a sensitive value)"
	}
	var lines [2][]string
	for _, row := range sideBySide(d.Side(d.Before), d.Side(d.After), 0) {
		for i, line := range []*string{row.Before, row.After} {
			if line != nil {
				lines[i] = append(lines[i], fmt.Sprintf("%c %s", "-+"[i], text.Shorten(*line, 200)))
			}
		}
	}
	for i, side := range lines {
		if len(side) > most+1 {
			lines[i] = append(side[:most], fmt.Sprintf("%c [%d more lines]", "-+"[i], len(side)-most))
		}
	}
	return strings.Join(slices.Concat(lines[:]...), "\n")
}

// listing returns some differences as lines of plain text, under their steps.
func listing(differences []observe.Difference, most int) string {
	var b strings.Builder
	for i, d := range differences[:min(len(differences), most)] {
		if i == 0 || differences[i-1].Line != d.Line {
			b.WriteString(stepLine(d) + "\n")
		}
		if d.Aspect != observe.Rewording {
			b.WriteString(indent(d.String(), "  "))
		}
		b.WriteString(indent(detail(d, 8), "    "))
	}
	if len(differences) > most {
		fmt.Fprintf(&b, "and %d more; -v, --json and --html have them all\n", len(differences)-most)
	}
	return text.Plain(b.String())
}

func whyLeftOut(r result.Result) string {
	first, _, _ := strings.Cut(r.Message, "\n")
	if r.Line > 0 {
		first = fmt.Sprintf("line %d: %s", r.Line, first)
	}
	return fmt.Sprintf("%s is %s: %s", r.Build, r.Label(), first)
}

// wordingLines returns the lines on which a change of wording is.
func wordingLines(change result.Change) string {
	var lines []string
	for _, d := range change.Differences {
		lines = append(lines, fmt.Sprint(d.Line))
	}
	if len(lines) == 1 {
		return "line " + lines[0]
	}
	return "lines " + text.List(lines, "and")
}

// Comparison writes what diff found. With verbose it also shows the differences of wording.
func (t *Terminal) Comparison(c *result.Comparison, verbose bool) {
	for _, root := range c.Roots {
		t.sayBold(text.Plain("== " + root.Root))
		t.findings(root, verbose)
		t.say(text.Plain(Conclusion(root)) + "\n\n")
	}
	if len(c.Roots) == 0 {
		t.findings(c, verbose)
	}
	t.sayBold(text.Plain(Conclusion(c)))
}

// findings writes all of one root module's comparison but its conclusion.
func (t *Terminal) findings(c *result.Comparison, verbose bool) {
	// Errors often have one cause, so the first one's evidence stands for all.
	if i := slices.IndexFunc(c.LeftOut, func(r result.Result) bool { return r.Verdict == result.Error && r.Line > 0 }); i >= 0 {
		fmt.Fprintf(t.w, "%s\n%s\n", t.line(c.LeftOut[i]), indent(Brief(c.LeftOut[i]), "  "))
	}
	for i, g := range c.Groups {
		fmt.Fprintf(t.w, "%s  %s\n", t.Bold(groupName(i)), text.Plain(buildNames(g.Releases)))
	}
	for _, r := range c.LeftOut {
		fmt.Fprintf(t.w, "-  %s\n", text.Plain(whyLeftOut(r)))
	}
	for _, change := range c.Changes {
		most := mostListed
		if verbose {
			most = len(change.Differences)
		}
		fmt.Fprintf(t.w, "\n%s\n", t.Bold(text.Plain(changeHeading(c, change))))
		t.say(indent(listing(change.Differences, most), "  "))
	}
	if len(c.Wording) > 0 && !verbose {
		fmt.Fprintf(t.w, "\n%s\n", t.dim.Render("Only the wording differs here; -v shows how:"))
	} else if len(c.Wording) > 0 {
		fmt.Fprintln(t.w, "\nOnly the wording differs here:")
	}
	for _, change := range c.Wording {
		fmt.Fprintf(t.w, "  %s\n", t.dim.Render(text.Plain(fmt.Sprintf("%s → %s: %s", change.Before, change.After, wordingLines(change)))))
		if verbose {
			fmt.Fprint(t.w, indent(listing(change.Differences, len(change.Differences)), "    "))
		}
	}
	for _, note := range c.Notes {
		t.say("\n" + text.Plain(note) + "\n")
	}
	for i, w := range c.Written {
		if i == 0 {
			fmt.Fprintln(t.w, "\nScenarios, each checked by running:")
		}
		fmt.Fprintf(t.w, "  %s\n    bug on %s\n", text.Plain(w.File), w.Affected)
	}
	fmt.Fprintln(t.w)
}

// ComparisonMarkdown writes what diff found, for a pull request or a job's summary.
func ComparisonMarkdown(w io.Writer, c *result.Comparison) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", Escape(c.Scenario), Escape(Conclusion(c)))
	for _, root := range c.Roots {
		fmt.Fprintf(&b, "\n### %s\n\n%s\n%s", Escape(root.Root), Escape(Conclusion(root)), markdownFindings(root))
	}
	if len(c.Roots) == 0 {
		b.WriteString(markdownFindings(c))
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func markdownFindings(c *result.Comparison) string {
	var b strings.Builder
	b.WriteString("\n| Group | Releases |\n|---|---|\n")
	for i, g := range c.Groups {
		fmt.Fprintf(&b, "| %s | %s |\n", groupName(i), Escape(buildNames(g.Releases)))
	}
	for _, r := range c.LeftOut {
		fmt.Fprintf(&b, "| left out | %s |\n", Escape(whyLeftOut(r)))
	}
	for _, note := range c.Notes {
		fmt.Fprintf(&b, "\n%s\n", Escape(note))
	}
	for _, change := range c.Changes {
		fmt.Fprintf(&b, "\n#### %s\n\n%s", Escape(changeHeading(c, change)), text.Fence("text", listing(change.Differences, mostListed)))
	}
	if len(c.Wording) > 0 {
		b.WriteString("\n<details><summary>Differences of wording only</summary>\n")
		for _, change := range c.Wording {
			fmt.Fprintf(&b, "\n%s\n\n%s", Escape(fmt.Sprintf("%s → %s", change.Before, change.After)),
				text.Fence("text", listing(change.Differences, mostListed)))
		}
		b.WriteString("\n</details>\n")
	}
	return b.String()
}

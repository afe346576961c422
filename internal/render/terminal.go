package render

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"golang.org/x/term"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Terminal writes results for people. It uses colour only on a terminal, and not if NO_COLOR is set.
type Terminal struct {
	w         io.Writer
	width     int
	bold, dim lipgloss.Style
	verdicts  map[result.Verdict]lipgloss.Style
}

// NewTerminal returns a Terminal that writes to w.
func NewTerminal(w io.Writer) *Terminal {
	plain := lipgloss.NewRenderer(w).NewStyle()
	t := &Terminal{w: w, width: 120, bold: plain.Bold(true), dim: plain.Faint(true), verdicts: map[result.Verdict]lipgloss.Style{
		result.OK:    plain.Foreground(lipgloss.Color("2")),
		result.Bug:   plain.Foreground(lipgloss.Color("1")).Bold(true),
		result.Skip:  plain.Faint(true),
		result.Error: plain.Foreground(lipgloss.Color("3")).Bold(true),
	}}
	if f, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width >= 40 {
			t.width = width
		}
	}
	return t
}

// Bold returns s in bold.
func (t *Terminal) Bold(s string) string { return t.bold.Render(s) }

// Verdict returns a result's verdict, and for a surprise what was expected.
func (t *Terminal) Verdict(r result.Result) string { return t.verdicts[r.Verdict].Render(headline(r)) }

func (t *Terminal) line(r result.Result) string {
	return text.Plain(r.Cell().String()) + ": " + t.Verdict(r)
}

// Report writes the evidence for the surprises, or with verbose for all results, and then the grid.
func (t *Terminal) Report(results []result.Result, verbose bool) {
	t.Evidence(results, verbose)
	m := newMatrix(results)
	t.grid(m)
	var ranges []string
	for _, row := range m.Rows {
		if bugs := row.BugRanges(); bugs != "" {
			ranges = append(ranges, fmt.Sprintf("%s: bug on %s\n", text.Plain(row.Name), text.Plain(bugs)))
		}
	}
	if len(ranges) > 0 {
		fmt.Fprintf(t.w, "\n%s", strings.Join(ranges, ""))
	}
	fmt.Fprintf(t.w, "\n%s\n", t.Bold(Tally(results)))
}

// Evidence writes the failed line and the output for each surprise. Those with the same output are
// written once.
func (t *Terminal) Evidence(results []result.Result, verbose bool) {
	alike := func(a, b result.Result) bool {
		if !b.Surprise() || a.Verdict != b.Verdict || a.Cause != b.Cause || a.Message != b.Message {
			return false
		}
		sameMissingBinary := a.Build == b.Build && a.Cause == result.Unavailable
		return sameMissingBinary || (a.Scenario == b.Scenario && a.Line == b.Line && lastOutput(a) == lastOutput(b))
	}
	shown := make([]bool, len(results))
	for i, r := range results {
		if verbose && (r.Verdict != result.Skip || len(r.Steps) > 0) {
			fmt.Fprintf(t.w, "%s\n%s\n", t.line(r), indent(Transcript(r), "  "))
		}
		if verbose || shown[i] || !r.Surprise() {
			continue
		}
		var others []string
		for j := i + 1; j < len(results); j++ {
			if other := results[j]; !shown[j] && alike(r, other) {
				shown[j] = true
				if other.Scenario == r.Scenario {
					others = append(others, other.Build.String())
				} else {
					others = append(others, other.Scenario)
				}
			}
		}
		fmt.Fprintf(t.w, "%s\n%s", t.line(r), indent(Brief(r), "  "))
		if len(others) > 0 {
			fmt.Fprintf(t.w, "  the same: %s\n", text.Plain(strings.Join(others, ", ")))
		}
		fmt.Fprintln(t.w)
	}
}

// lastOutput returns the output that a result's evidence shows, without what differs from run to run.
func lastOutput(r result.Result) string {
	if step, ok := r.LastStep(); ok && r.Line > 0 {
		return observe.Mask(step.Output())
	}
	return ""
}

// A column is one release of the grid, with the lines of its heading.
type column struct {
	index   int
	heading []string
	width   int
}

// grid spells verdicts out if that fits, and else uses one character for each, with the numbers of
// a release stacked. What still does not fit continues in another block.
func (t *Terminal) grid(m matrix) {
	nameWidth := 0
	for _, row := range m.Rows {
		nameWidth = max(nameWidth, lipgloss.Width(text.Plain(row.Name)))
	}
	cell := func(r result.Result) string { return strings.Replace(r.Label(), " ("+string(r.Cause)+")", "", 1) }
	columns, total := layOut(m, func(b release.Build) []string { return []string{text.Plain(b.String())} }, cell, 2)
	compact := nameWidth+total > t.width
	if compact {
		cell = glyph
		columns, total = layOut(m, stacked, cell, 1)
		nameWidth = min(nameWidth, max(24, t.width-total))
	}
	for len(columns) > 0 {
		n, width := 0, nameWidth
		for ; n < len(columns) && (n == 0 || width+columns[n].width <= t.width); n++ {
			width += columns[n].width
		}
		t.block(m, columns[:n], nameWidth, cell)
		columns = columns[n:]
		if len(columns) > 0 {
			fmt.Fprintln(t.w)
		}
	}
	if compact {
		fmt.Fprintln(t.w, t.dim.Render(". ok  B bug  b flaky bug  - skip  E error  ! surprise  OT OpenTofu"))
	}
}

// stacked returns a heading that is one number wide.
func stacked(r release.Build) []string {
	major, minor, patch := r.Numbers()
	heading := []string{"", strconv.Itoa(major) + ".", strconv.Itoa(minor), strconv.Itoa(patch), ""}
	if r.IsTofu() {
		heading[0] = "OT"
	}
	_, heading[4], _ = strings.Cut(r.Version(), "-")
	heading[4] = strings.NewReplacer("alpha", "a", "beta", "b").Replace(heading[4])
	if r.Path != "" {
		heading[4] = "own"
	}
	return heading
}

func layOut(m matrix, heading func(release.Build) []string, cell func(result.Result) string, gap int) (columns []column, total int) {
	for i, name := range m.Releases {
		c := column{index: i, heading: heading(name)}
		for _, line := range c.heading {
			c.width = max(c.width, lipgloss.Width(line))
		}
		for _, row := range m.Rows {
			if r := row.Cells[i]; r != nil {
				c.width = max(c.width, len(marked(*r, cell)))
			}
		}
		c.width += gap
		columns, total = append(columns, c), total+c.width
	}
	return columns, total
}

func marked(r result.Result, cell func(result.Result) string) string {
	if r.Surprise() {
		return "!" + cell(r)
	}
	return cell(r) + unknownMark(r)
}

func pad(s string, width int) string { return strings.Repeat(" ", max(0, width-lipgloss.Width(s))) }

func (t *Terminal) block(m matrix, columns []column, nameWidth int, cell func(result.Result) string) {
	for i := range columns[0].heading {
		if !slices.ContainsFunc(columns, func(c column) bool { return c.heading[i] != "" }) {
			continue
		}
		line := pad("", nameWidth)
		for _, c := range columns {
			line += pad(c.heading[i], c.width) + c.heading[i]
		}
		fmt.Fprintln(t.w, t.Bold(strings.TrimRight(line, " ")))
	}
	for _, row := range m.Rows {
		line := text.Plain(row.Name)
		if name := []rune(line); len(name) > nameWidth { // both ends, since names often differ only at the last
			head := nameWidth * 2 / 3
			line = string(name[:head]) + "~" + string(name[len(name)-(nameWidth-head-1):])
		}
		line += pad(line, nameWidth)
		for _, c := range columns {
			r := row.Cells[c.index]
			if r == nil {
				line += pad("", c.width)
				continue
			}
			s := marked(*r, cell)
			line += pad(s, c.width) + t.verdicts[r.Verdict].Render(s)
		}
		fmt.Fprintln(t.w, strings.TrimRight(line, " "))
	}
}

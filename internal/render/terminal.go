package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Terminal writes results for people. It uses colour only on a terminal, and not if NO_COLOR is set.
type Terminal struct {
	w io.Writer
	// width is what a grid must fit. Sentences are wrapped to wrap, which is 0 off a terminal.
	width, wrap int
	bold, dim   lipgloss.Style
	verdicts    map[result.Verdict]lipgloss.Style
}

// NewTerminal returns a Terminal that writes to w.
func NewTerminal(w io.Writer) *Terminal {
	plain := lipgloss.NewRenderer(w).NewStyle()
	t := &Terminal{w: w, width: cmp.Or(text.TerminalWidth(w), 120), wrap: text.TerminalWidth(w), bold: plain.Bold(true), dim: plain.Faint(true), verdicts: map[result.Verdict]lipgloss.Style{
		result.OK:    plain.Foreground(lipgloss.Color("2")),
		result.Bug:   plain.Foreground(lipgloss.Color("1")).Bold(true),
		result.Skip:  plain.Faint(true),
		result.Error: plain.Foreground(lipgloss.Color("3")).Bold(true),
	}}
	return t
}

// say writes lines of prose.
func (t *Terminal) say(lines string) { fmt.Fprint(t.w, text.Wrap(lines, t.wrap)) }

// sayBold writes one sentence or a few in bold, and ends the line.
func (t *Terminal) sayBold(s string) {
	for line := range strings.SplitSeq(text.Wrap(s, t.wrap), "\n") {
		fmt.Fprintln(t.w, t.Bold(line))
	}
}

// Bold returns s in bold.
func (t *Terminal) Bold(s string) string { return t.bold.Render(s) }

// Verdict returns a result's verdict, and for a surprise what was expected.
func (t *Terminal) Verdict(r result.Result) string { return t.verdicts[r.Verdict].Render(headline(r)) }

func (t *Terminal) line(r result.Result) string {
	cell, gap := text.Plain(r.Cell().String())+":", " "
	if t.wrap > 0 && lipgloss.Width(cell+gap+headline(r)) > t.wrap {
		gap = "\n  "
	}
	return cell + gap + t.Verdict(r)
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
		t.say("\n" + strings.Join(ranges, ""))
	}
	fmt.Fprintln(t.w)
	t.sayBold(Tally(results))
}

// Evidence writes the failed line and the output for each surprise. Each distinct failure is written once.
func (t *Terminal) Evidence(results []result.Result, verbose bool) {
	alike := func(a, b result.Result) bool {
		sameMissingBinary := a.Build == b.Build && a.Cause == result.Unavailable && a.Message == b.Message
		return b.Surprise() && (sameMissingBinary || (a.Scenario == b.Scenario && a.FailsLike(b)))
	}
	shown := make([]bool, len(results))
	for i, r := range results {
		if verbose && (r.Verdict != result.Skip || len(r.Steps) > 0) {
			fmt.Fprintf(t.w, "%s\n%s\n", t.line(r), indent(Transcript(r), t.margin()))
		}
		if e := r.FirstError; e != nil {
			fmt.Fprintf(t.w, "%s\n%s\n", t.line(r), indent("the first run that gave "+e.Label()+":\n"+Brief(*e), t.margin()))
		}
		if verbose || shown[i] || !r.Surprise() {
			continue
		}
		var others []string
		var same []result.Result
		for j := i + 1; j < len(results); j++ {
			if other := results[j]; !shown[j] && alike(r, other) {
				shown[j] = true
				switch {
				case other.Scenario != r.Scenario:
					others = append(others, other.Scenario)
				case len(other.Build.Providers()) > 0:
					others = append(others, other.Build.String())
				default:
					same = append(same, other)
				}
			}
		}
		r.Message = text.Wrap(r.Message, max(0, t.wrap-len(t.margin())-2)) // Terraform has wrapped its own output
		fmt.Fprintf(t.w, "%s\n%s", t.line(r), indent(Brief(r), t.margin()))
		if len(same) > 0 {
			own := slices.DeleteFunc(slices.Clone(results), func(other result.Result) bool { return other.Scenario != r.Scenario })
			others = slices.Insert(others, 0, result.RangesOf(own, same))
		}
		if len(others) > 0 {
			t.say("  the same: " + text.Plain(strings.Join(others, ", ")) + "\n")
		}
		fmt.Fprintln(t.w)
	}
}

// margin indents evidence where there is room. Terraform wraps at 78 columns, and the evidence adds two.
func (t *Terminal) margin() string {
	if t.width < 82 {
		return ""
	}
	return "  "
}

// A column is one release of the grid, with the lines of its heading.
type column struct {
	index   int
	heading []string
	width   int
}

// grid writes a row for each scenario and a column for each release. Columns that do not fit continue
// in another block, so a release's name is always whole. A single scenario that does not fit gets a
// line for each release instead.
func (t *Terminal) grid(m matrix) {
	const leastName = 24
	nameWidth := 0
	for _, row := range m.Rows {
		nameWidth = max(nameWidth, lipgloss.Width(text.Plain(row.Name)))
	}
	columns, total := layOut(m)
	if nameWidth+total > t.width {
		if len(m.Rows) == 1 {
			t.list(m.Rows[0], columns)
			return
		}
		nameWidth = min(nameWidth, max(leastName, t.width/2, t.width-total))
	}
	for len(columns) > 0 {
		n, width := 0, nameWidth
		for ; n < len(columns) && (n == 0 || width+columns[n].width <= t.width); n++ {
			width += columns[n].width
		}
		t.block(m, columns[:n], nameWidth)
		columns = columns[n:]
		if len(columns) > 0 {
			fmt.Fprintln(t.w)
		}
	}
}

func (t *Terminal) list(only row, columns []column) {
	name := func(c column) string { return strings.TrimSpace(strings.Join(c.heading, " ")) }
	width := 0
	for _, c := range columns {
		width = max(width, lipgloss.Width(name(c)))
	}
	fmt.Fprintln(t.w, t.Bold(text.Plain(only.Name)))
	for _, c := range columns {
		r := only.Cells[c.index]
		fmt.Fprintf(t.w, "  %s%s  %s\n", name(c), pad(name(c), width), t.verdicts[r.Verdict].Render(cell(*r)))
	}
}

func layOut(m matrix) (columns []column, total int) {
	const gap = 2
	for i, b := range m.Releases {
		c := column{index: i, heading: []string{text.Plain(b.String()), ""}}
		if b.Own {
			c.heading[1] = "(yours)"
		}
		for _, line := range c.heading {
			c.width = max(c.width, lipgloss.Width(line))
		}
		for _, row := range m.Rows {
			if r := row.Cells[i]; r != nil {
				c.width = max(c.width, len(cell(*r)))
			}
		}
		c.width += gap
		columns, total = append(columns, c), total+c.width
	}
	return columns, total
}

// cell is a result in the grid. The "!" of a surprise follows the word, since "!bug" would read as "not bug".
func cell(r result.Result) string {
	s := strings.Replace(word(r), " ("+string(r.Cause)+")", "", 1)
	if r.Surprise() && !r.Reproduced() && !r.Fixed() {
		return s + "!"
	}
	return s + unknownMark(r)
}

func pad(s string, width int) string { return strings.Repeat(" ", max(0, width-lipgloss.Width(s))) }

func (t *Terminal) block(m matrix, columns []column, nameWidth int) {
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
			s := cell(*r)
			line += pad(s, c.width) + t.verdicts[r.Verdict].Render(s)
		}
		fmt.Fprintln(t.w, strings.TrimRight(line, " "))
	}
}

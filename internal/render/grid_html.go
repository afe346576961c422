package render

import (
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A gridPage is rows by releases, as grid.html shows them. A row's name and each of its cells open a dialog,
// in which the page's own template "detail" shows the row's D.
type gridPage[D any] struct {
	// Hint is a sentence for the legend.
	Summary, Hint string
	// Noun is what a row is. Links and Tail are the headings of the last two columns.
	Noun, Links, Tail string
	// Titled shows each row's title beside its name, for names that say little.
	Titled   bool
	Releases []release.Build
	Groups   []gridGroup[D]
}

// A gridGroup is rows under one heading. A page that does not sort its rows has one, with no Key.
type gridGroup[D any] struct {
	// Key names the group in an address.
	Key, Name string
	Rows      []gridRow[D]
}

type gridRow[D any] struct {
	// Remark goes under the title of a Titled page.
	Name, Title, Remark string
	// Search is what else a filter finds the row by.
	Search string
	Links  []link
	// Cells has one for each of the page's releases.
	Cells  []gridCell
	Tail   string
	Detail D
}

// A gridCell is a row's verdict on one release. It is zero where the row was not run.
type gridCell struct {
	// Kinds are the keys of cellKinds that it is of, separated by spaces.
	Kinds, Symbol, Says string
	// Reason is why it has its verdict, and Output what its steps printed. Line is the one that failed, or 0.
	Reason, Output string
	Line           int
}

type link struct{ Text, Address string }

// A cellKind is something that a cell can be, and that rows can be filtered by.
type cellKind struct {
	Key, Name string
	// Sample holds the classes of the legend's cell, and Symbol its text.
	Sample, Symbol string
	// Counted heads the kind's row of counts for each release, if it has one.
	Counted string
}

func cellKinds() []cellKind {
	return []cellKind{
		{"ok", "ok", "ok", "·", ""},
		{"bug", "bug", "bug", "✖", "Bugs"},
		{"flaky", "flaky bug", "bug", "◐", ""},
		{"skip", "skip", "skip", "–", ""},
		{"error", "error", "error", "?", "Errors"},
		{"surprise", "surprise", "surprise", "", "Surprises"},
		{"unknown", "verdict not known", "unknown", "", ""},
	}
}

// Kinds returns the kinds that some cell is of. Bug is always among them, since a count of none is an answer.
func (p gridPage[D]) Kinds() []cellKind {
	present := text.SetOf(string(result.Bug))
	for _, g := range p.Groups {
		for _, row := range g.Rows {
			for _, cell := range row.Cells {
				for kind := range strings.FieldsSeq(cell.Kinds) {
					present[kind] = true
				}
			}
		}
	}
	return slices.DeleteFunc(cellKinds(), func(k cellKind) bool { return !present.Has(k.Key) })
}

// Columns returns the width of the table.
func (p gridPage[D]) Columns() int { return len(p.Releases) + 3 }

// verdictCell returns a cell that shows only a verdict.
func verdictCell(v result.Verdict) gridCell {
	cell := gridCell{Kinds: string(v), Says: string(v)}
	for _, kind := range cellKinds() {
		if kind.Key == cell.Kinds {
			cell.Symbol = kind.Symbol
		}
	}
	return cell
}

// reason says why a result has its verdict.
func reason(r result.Result) string {
	if step, _ := r.LastStep(); r.Line > 0 && step.Panic != "" { // the output has it only after a long banner
		return text.Plain(failure(r) + indent("panic: "+text.Clip(step.Panic, 4<<10), "  "))
	}
	return text.Clip(Brief(r), 16<<10)
}

// resultCell returns a cell that shows a result with its evidence.
func resultCell(r result.Result) gridCell {
	cell := verdictCell(r.Verdict)
	cell.Says, cell.Line, cell.Reason, cell.Output = headline(r), r.Line, reason(r), text.Clip(stepsWithOutput(r), 48<<10)
	if r.Flaky() {
		cell.Kinds, cell.Symbol = cell.Kinds+" flaky", "◐"
	}
	if r.Surprise() {
		cell.Kinds += " surprise"
	} else if r.Unknown {
		cell.Kinds += " unknown"
	}
	return cell
}

var numberedIssueRE = text.Regexp(`/(?:issues|pull)/\d+$`)

// issueLinks returns a link to an issue, if it has a web address.
func issueLinks(issue string) []link {
	switch address := Link(issue); {
	case address == "":
		return nil
	case numberedIssueRE().MatchString(address):
		return []link{{"#" + path.Base(address), address}}
	default:
		return []link{{"issue", address}}
	}
}

package report

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// MaxSize is the most characters that GitHub takes in an issue.
const MaxSize = 65_536

// room leaves space for the fields that a form has besides a report's.
const room = MaxSize - 512

// Names are the file names of the attachments that a report may need. GitHub takes .txt.
type Names struct{ Scenario, Output, Trace string }

// NamesFor returns the names of the attachments for a scenario.
func NamesFor(name string) Names {
	return Names{Scenario: name + ".txt", Output: name + "-output.txt", Trace: name + "-trace.txt"}
}

// An Attachment is a file that goes with a report.
type Attachment struct {
	Name, Holds string
	Data        []byte
}

// A Document is a finished report.
type Document struct {
	Markdown string
	// Link opens the tracker's form, filled in but for the fields that ToPaste names by their headings in Markdown.
	Link        string
	ToPaste     []string
	Attachments []Attachment
	// Warnings are for the user to read before posting.
	Warnings []string
}

// A writer lays findings out. Its other fields say what has had to make room.
type writer struct {
	Findings
	names Names
	// outputSize is the most that is shown of a step's output.
	outputSize                           int
	attachScenario, omitSteps, omitTable bool
	omitted                              map[string]bool
}

// Write returns the report on findings that have a subject.
func Write(f Findings) Document {
	w := &writer{Findings: f, names: NamesFor(f.Program.Name), outputSize: 24 << 10, omitted: map[string]bool{}}
	w.attachScenario = !survivesPasting(f.Program.Format())
	// What is least missed goes first.
	for _, makeRoom := range []func(){
		func() { w.outputSize = 6 << 10 },
		func() { w.omitTable = size(w.verdicts()) > MaxSize/4 },
		func() { w.attachScenario = true },
		func() { w.omitSteps = size(fence("shell", w.shellSteps())) > MaxSize/4 },
		w.omitLargestFiles,
		func() { w.omitTable, w.omitSteps, w.outputSize = true, true, 1<<10 },
	} {
		if size(w.markdown()) > room {
			makeRoom()
		}
	}
	d := Document{Markdown: w.markdown(), Warnings: w.warnings()}
	d.Link, d.ToPaste = formOf(f.Subject).link(text.Plain(f.Program.Title), w.fields())
	if w.attachScenario {
		d.Attachments = append(d.Attachments, Attachment{w.names.Scenario, "the scenario", f.Program.Format()})
	}
	if w.attachOutput() {
		d.Attachments = append(d.Attachments,
			Attachment{w.names.Output, "the output", []byte(render.Transcript(f.Subject) + "\n" + f.verdicts())})
	}
	if f.Trace != nil && f.Trace.Missing == "" {
		d.Attachments = append(d.Attachments, Attachment{w.names.Trace, "the trace log", []byte(f.Trace.Log)})
	}
	return d
}

// size counts so that no way of counting gives more: bytes, and line ends as a browser sends them.
func size(markdown string) int { return len(markdown) + strings.Count(markdown, "\n") }

// survivesPasting reports whether a text would come out of a web form as it went in.
func survivesPasting(data []byte) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
}

func (w *writer) attachOutput() bool {
	step, _ := w.Subject.LastStep()
	return w.omitTable || w.shown(step, w.outputSize) != w.shown(step, math.MaxInt)
}

func (w *writer) omitLargestFiles() {
	const note = 4 << 10 // room for saying so
	files := slices.Clone(w.Program.Files)
	slices.SortStableFunc(files, func(a, b scenario.File) int { return cmp.Compare(len(b.Data), len(a.Data)) })
	excess := size(w.markdown()) + note - room
	for _, f := range files {
		if excess > 0 {
			w.omitted[f.Name], excess = true, excess-size(fileBlock(f))
		}
	}
}

func (w *writer) warnings() []string {
	var warnings []string
	if w.Trace != nil {
		if w.Trace.Missing != "" {
			warnings = append(warnings, "there is no trace log: "+w.Trace.Missing)
		} else if w.Trace.Result.Verdict != result.Bug {
			warnings = append(warnings, "with TF_LOG=trace the verdict was "+w.Trace.Result.Label()+", so the log may not show the bug")
		}
	}
	for _, b := range w.Blames {
		if b.Decides() {
			warnings = append(warnings, b.String()+" Consider reporting it to the provider's project.")
		}
	}
	if w.Rewritten {
		warnings = append(warnings, "the scenario holds a local path or your user name; the report has, and was run on, a copy with those replaced")
	}
	if !w.Program.HasSymptom() {
		warnings = append(warnings, "the scenario declares no symptom, so any failure counted as the bug")
	}
	if newest, ok := w.newestResult(); !ok {
		warnings = append(warnings, "cannot tell whether the newest release has the bug: "+w.NewestUnknown)
	} else if newest.Verdict == result.OK {
		warnings = append(warnings, "the newest release, "+newest.Build.String()+", does not show the bug; it may be fixed already")
	}
	return warnings
}

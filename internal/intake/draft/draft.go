// Package draft turns files and commands, wherever they came from, into a scenario that runs
// unattended, with no account and no access to real state.
//
// Packages issue and project fill a Draft in. Build then cuts the ways to real state (state.go) and
// to the user's own project (origin.go), declares stand-ins for the providers that need an account (providers.go, standins.go), notes what is missing
// (inspect.go), and writes the script (script.go). Whatever it guesses or changes becomes a note.
package draft

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/intake/infer"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// MaxSteps is the most commands that a draft may have.
const MaxSteps = shell.MaxCommands

// A Draft is what has been found so far.
type Draft struct {
	Title, Issue string
	Reported     release.Release
	// Unconfirmed says that the draft is from a report, so that its steps and its check are guesses.
	Unconfirmed bool
	// Versions are the reporter's provider versions.
	Versions map[tfconfig.Source]string
	Files    []*File
	// Dir is the folder of the root module; "" is the top.
	Dir string
	// Steps may hold Write commands, whose names are relative to the top. They edit the configuration.
	Steps []shell.Command
	Check Check
	// Purpose decides the steps, where none is given.
	Purpose Purpose
	// Origin is set if the draft is a copy of the user's own project.
	Origin *Origin
	// Schema is the output of "terraform providers schema -json", or nil.
	Schema []byte
	// Store knows which versions of providers can be had. It may be nil, unless RealSchemas is set.
	Store *store.Store
	// RealSchemas has each provider that Schema lacks asked for its schema.
	RealSchemas bool
	// ForTofu says that OpenTofu is to run the draft, whatever its report and its files say.
	ForTofu bool

	// cutSchemas holds what has been cut from real schemas, which takes a second for a large one. Clones share it.
	cutSchemas map[string]fetchedSchema

	usage *infer.Usage
	notes []string
	// guesses holds those of the notes that say how a report was read.
	guesses  []string
	unlisted int
	// requires holds the lower bounds of required_version.
	requires []string
	// incomplete says that the configuration needs something that the draft lacks.
	incomplete bool
	// gap is why a run in which every step passes would not show that the bug is absent, or "".
	gap string
	// leftOut holds the steps that are not run, and that the bug may need.
	leftOut []string
	// unchecked holds the inputs of the user's own runs that the draft lacks, and marks more lines for its header.
	unchecked []result.Unchecked
	marks     []string
}

// A Purpose is what a draft is for.
type Purpose int

// The purposes.
const (
	ShowsBug Purpose = iota
	// Comparison is for running from scratch on each release, and Upgrade for leaving a state to the next.
	Comparison
	Upgrade
)

// A File is a file of the draft.
type File struct {
	Name string
	Data []byte

	// target is the file that a step copies this one over, if it does.
	target string
	parsed *tfconfig.Doc
}

// Clone returns a copy of a draft that has not been built, to try something on. Clones are built one at a time.
func (d *Draft) Clone() *Draft {
	if d.cutSchemas == nil {
		d.cutSchemas = map[string]fetchedSchema{}
	}
	c := *d
	c.Files, c.Steps, c.Versions, c.notes = nil, slices.Clone(d.Steps), maps.Clone(d.Versions), slices.Clone(d.notes)
	c.unchecked, c.marks = slices.Clone(d.unchecked), slices.Clone(d.marks)
	c.guesses = slices.Clone(d.guesses)
	for _, f := range d.Files {
		c.Files = append(c.Files, &File{Name: f.Name, Data: f.Data})
	}
	return &c
}

// File returns the file with a name as it is before the first step, or nil.
func (d *Draft) File(name string) *File {
	if i := slices.IndexFunc(d.Files, func(f *File) bool { return f.Name == name }); i >= 0 {
		return d.Files[i]
	}
	return nil
}

// Notef records something that was guessed, changed or not found.
func (d *Draft) Notef(format string, args ...any) {
	const most = 200
	switch note := oneLine(fmt.Sprintf(format, args...), 500); {
	case slices.Contains(d.notes, note):
	case len(d.notes) == most:
		d.unlisted++
	default:
		d.notes = append(d.notes, note)
	}
}

// Guessf is Notef for something that was guessed about a report, and that its author could put right.
func (d *Draft) Guessf(format string, args ...any) {
	before := len(d.notes)
	d.Notef(format, args...)
	d.guesses = append(d.guesses, d.notes[before:]...)
}

// Guesses returns the notes that were made with Guessf.
func (d *Draft) Guesses() []string { return d.guesses }

func (d *Draft) missingf(format string, args ...any) {
	d.incomplete = true
	d.Notef("missing: "+format, args...)
}

// Lacks records an input of the user's own runs that the draft does not use, and the variables that it gives a value.
func (d *Draft) Lacks(u result.Unchecked, variables ...string) {
	u.Input, u.Mend = oneLine(u.Input, 300), oneLine(u.Mend, 500)
	if !slices.Contains(d.unchecked, u) {
		d.unchecked = append(d.unchecked, u)
	}
	for _, name := range variables {
		d.mark(guess.ValueMark + "var." + oneLine(name, 200))
	}
}

// Unchecked returns the inputs of the user's own runs that the built draft lacks.
func (d *Draft) Unchecked() []result.Unchecked { return d.unchecked }

func (d *Draft) mark(line string) {
	if !slices.Contains(d.marks, line) {
		d.marks = append(d.marks, line)
	}
}

// Gap returns why a run of the built draft in which every step passes would not show that the bug is absent, or "".
func (d *Draft) Gap() string { return d.gap }

// LeftOut returns the steps that the built draft does not run, and that the bug may need.
func (d *Draft) LeftOut() []string { return d.leftOut }

// Notes returns the notes, each on one line.
func (d *Draft) Notes() []string {
	if d.unlisted > 0 {
		return append(slices.Clip(d.notes), fmt.Sprintf("%d more notes are left out", d.unlisted))
	}
	return d.notes
}

// oneLine makes a stranger's text safe in a comment and on a terminal.
func oneLine(s string, most int) string {
	if len(s) > most {
		s = s[:most] + "..."
	}
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, ""), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}

// path returns where Terraform reads the file.
func (f *File) path() string { return cmp.Or(f.target, f.Name) }

func (f *File) isState() bool {
	return strings.Contains(f.Name, ".tfstate") || tfconfig.IsState(f.Data)
}

func (f *File) doc() *tfconfig.Doc {
	if f.parsed == nil {
		f.parsed = tfconfig.ParseDoc(f.Name, f.path(), f.Data)
	}
	return f.parsed
}

// body returns the file in its own syntax, with ranges that can be edited.
func (f *File) body() hcl.Body { return f.doc().Editable() }

func (d *Draft) model() *tfconfig.Model {
	var docs []*tfconfig.Doc
	for _, f := range d.configs() {
		docs = append(docs, f.doc())
	}
	return tfconfig.NewModel(docs...)
}

func (d *Draft) configs() []*File {
	return slices.DeleteFunc(slices.Clone(d.Files), func(f *File) bool { return !tfconfig.IsConfig(f.path()) })
}

// paths returns the set of files that exist at some time, and with a final slash the folders.
func (d *Draft) paths() map[string]bool {
	paths := map[string]bool{"./": true}
	for _, f := range d.Files {
		paths[f.path()] = true
		for dir := path.Dir(f.path()); !paths[dir+"/"]; dir = path.Dir(dir) {
			paths[dir+"/"] = true
		}
	}
	return paths
}

// Build completes the draft, and returns a scenario that passes script.Check. It may be called once.
func (d *Draft) Build(ctx context.Context, name string) (*scenario.Scenario, error) {
	if len(d.Steps) > MaxSteps {
		return nil, fmt.Errorf("more than %d commands, the limit for an import", MaxSteps)
	}
	d.Dir = cmp.Or(d.Dir, ".")
	d.stageEdits()
	for _, f := range d.configs() {
		if line, err := tfconfig.CheckDepth(f.Data); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", f.path(), line, err)
		}
	}
	d.takeLockFiles()
	d.usage = infer.Read(d.model())
	d.placeStates()
	d.takeState()
	d.localise()
	d.disarm()
	pins, err := d.providers(ctx)
	if err != nil {
		return nil, err
	}
	d.inspect()
	steps := d.script()
	fill := d.repoint()
	files, restore := d.store()
	s, err := scenario.Build(name, d.header(pins)+restore+fill+steps, files)
	if err != nil {
		return nil, err
	}
	if _, err := script.Check(s); err != nil {
		return nil, fmt.Errorf("the draft would not run: %w", err)
	}
	return s, nil
}

// stageEdits gives the content of each Write a file of its own, and leaves that file's name as its Value.
func (d *Draft) stageEdits() {
	taken, number := d.paths(), 0
	for i := range d.Steps {
		step := &d.Steps[i]
		if step.Kind != shell.Write {
			continue
		}
		staged := func() string { return fmt.Sprintf("edit%d/%s", number, step.Name) }
		if i == 0 || d.Steps[i-1].Kind != shell.Write || taken[staged()] {
			for number++; taken[fmt.Sprintf("edit%d/", number)] || taken[fmt.Sprintf("edit%d", number)]; {
				number++
			}
		}
		d.Files = append(d.Files, &File{Name: staged(), Data: []byte(step.Value), target: step.Name})
		step.Value, taken[staged()] = staged(), true
	}
}

// store returns the files as a scenario can hold them, and the script lines that restore them.
func (d *Draft) store() (files []scenario.File, restore string) {
	for _, f := range d.Files {
		data, line := scenario.Quoted(f.Name, f.Data)
		files, restore = append(files, scenario.File{Name: f.Name, Data: data}), restore+line
	}
	return files, restore
}

func (d *Draft) header(pins []string) string {
	var b strings.Builder
	line := func(key, value string) {
		if value != "" {
			fmt.Fprintf(&b, "# %s: %s\n", key, value)
		}
	}
	line("title", oneLine(d.Title, 300))
	line("issue", oneLine(d.Issue, 300))
	if !d.Reported.IsZero() {
		line("reported", d.Reported.String())
	}
	line("requires", strings.Join(d.requires, ", "))
	line("providers", strings.Join(pins, ", "))
	for _, s := range d.Check.Symptoms {
		line("symptom", s)
	}
	if slices.Contains(d.Check.Symptoms, observe.Hang) {
		line("timeout", "30s")
	}
	b.WriteString(scenario.SandboxLine + "\n")
	if d.Unconfirmed {
		b.WriteString(scenario.UnconfirmedLine + "; delete this line once a run has shown the reported bug\n")
	}
	for _, mark := range d.marks {
		b.WriteString(mark + "\n")
	}
	for _, note := range d.Notes() {
		line("note", note)
	}
	return b.String() + "\n"
}

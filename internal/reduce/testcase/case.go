// Package testcase is a scenario as something to reduce: its typed steps and the model of its
// configuration, with patches that make the next, smaller case.
package testcase

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Case is an indexed scenario. Its content never changes. It is not safe for concurrent use.
type Case struct {
	*scenario.Scenario
	// Model holds the files that are in HCL's native syntax and have no errors. Only those are edited as HCL.
	*tfconfig.Model
	Steps []script.Step

	// formatted says that patches format the files which they change.
	formatted bool
	// values remembers what Literal has worked out.
	values map[tfconfig.ID]cty.Value
}

// New indexes a scenario.
func New(p *script.Program) *Case {
	return index(p.Scenario, p.Steps, &Case{Model: tfconfig.NewModel()})
}

// index takes the syntax trees of unchanged files from the case before.
func index(s *scenario.Scenario, steps []script.Step, before *Case) *Case {
	copies := copiedTo(steps)
	var docs []*tfconfig.Doc
	for _, f := range s.Files {
		readAs := f.Name
		if isNative(copies[f.Name]) {
			readAs = copies[f.Name]
		}
		if !isNative(readAs) {
			continue
		}
		doc := before.Doc(f.Name)
		if doc == nil || !bytes.Equal(doc.Src, f.Data) || doc.Kind != tfconfig.KindOf(readAs) || doc.Home != tfconfig.ModuleDir(readAs) {
			doc = tfconfig.ParseDoc(f.Name, readAs, f.Data)
		}
		if doc.Err == nil {
			docs = append(docs, doc)
		}
	}
	return &Case{Scenario: s, Model: tfconfig.NewModel(docs...), Steps: steps, formatted: before.formatted, values: map[tfconfig.ID]cty.Value{}}
}

func isNative(name string) bool {
	return tfconfig.KindOf(name) != tfconfig.Other && path.Ext(name) != ".json"
}

// copiedTo returns where the script's cp and mv put files.
func copiedTo(steps []script.Step) map[string]string {
	copies := map[string]string{}
	for _, s := range steps {
		if s.Command != "cp" && s.Command != "mv" {
			continue
		}
		last := len(s.Operands) - 1
		for _, source := range s.Operands[:last] {
			to := s.Path(s.Operands[last])
			if to == "." || path.Ext(to) == "" {
				to = path.Join(to, path.Base(source))
			}
			copies[s.Path(source)] = to
		}
	}
	return copies
}

// IsHCL reports whether a file is in HCL, or by its name was meant to be.
func (d *Case) IsHCL(name string) bool { return isNative(name) || d.Doc(name) != nil }

// InScript reports whether a command of the script holds word, and not as part of a longer name.
func (d *Case) InScript(word string) bool {
	for _, l := range d.Lines {
		if text.Mentions(l.Text, word) {
			return true
		}
	}
	return false
}

// NamesFile reports whether a command of the script may name a file. Once the script has changed
// folder, the last part of the name is enough.
func (d *Case) NamesFile(name string) bool {
	moves := slices.ContainsFunc(d.Steps, func(s script.Step) bool { return s.Dir != "." || (s.Terraform != nil && s.Terraform.Chdir != "") })
	return d.InScript(name) || (moves && d.InScript(path.Base(name)))
}

// A Size is how large a scenario is. Blocks are those at the top of configuration and test files.
type Size struct{ Blocks, Files, Lines, Bytes int }

func (s Size) String() string {
	return fmt.Sprintf("%s, %s, %s", text.Count(s.Blocks, "block"), text.Count(s.Files, "file"), text.Count(s.Lines, "line"))
}

// Size measures the draft.
func (d *Case) Size() Size {
	data := d.Format()
	size := Size{Files: len(d.Files), Lines: bytes.Count(data, []byte("\n")), Bytes: len(data)}
	for _, doc := range d.Docs {
		if doc.Kind == tfconfig.Config || doc.Kind == tfconfig.Test {
			size.Blocks += len(doc.Body.Blocks)
		}
	}
	return size
}

// A Patch is a change to a case. An edit whose File is "" is to the script.
type Patch struct {
	Edits []tfconfig.Edit
	// Remove names files.
	Remove []string
	// Rename gives files new names.
	Rename map[string]string
}

// Add adds edits.
func (p *Patch) Add(edits ...tfconfig.Edit) { p.Edits = append(p.Edits, edits...) }

// Join adds another patch.
func (p *Patch) Join(other Patch) {
	p.Edits, p.Remove = append(p.Edits, other.Edits...), append(p.Remove, other.Remove...)
	if p.Rename == nil {
		p.Rename = map[string]string{}
	}
	maps.Copy(p.Rename, other.Rename)
}

// Apply returns the patched draft. It fails if that is no scenario, or if a file no longer parses.
func (d *Case) Apply(p Patch) (*Case, error) {
	edits := map[string][]tfconfig.Edit{}
	for _, e := range p.Edits {
		edits[e.File] = append(edits[e.File], e)
	}
	var files []scenario.File
	for _, f := range d.Files {
		if slices.Contains(p.Remove, f.Name) {
			continue
		}
		if len(edits[f.Name]) > 0 {
			f.Data = tfconfig.Splice(f.Data, edits[f.Name])
			if d.formatted && d.Doc(f.Name) != nil {
				f.Data = tfconfig.Format(f.Data)
			}
		}
		f.Name = cmp.Or(p.Rename[f.Name], f.Name)
		files = append(files, f)
	}
	s, err := d.Derive(string(tfconfig.Splice([]byte(d.Script), edits[""])), files)
	if err != nil {
		return nil, err
	}
	steps, err := script.Steps(s)
	if err != nil {
		return nil, err
	}
	next := index(s, steps, d)
	for name := range edits {
		if d.Doc(name) != nil && next.Doc(cmp.Or(p.Rename[name], name)) == nil && !slices.Contains(p.Remove, name) {
			return nil, fmt.Errorf("%s would not parse", name)
		}
	}
	return next, nil
}

// SetLine returns an edit that replaces a line of the script. An empty text removes it.
func (d *Case) SetLine(number int, text string) tfconfig.Edit {
	e := tfconfig.Edit{}
	for _, line := range strings.SplitAfter(d.Script, "\n")[:number] {
		e.Start, e.End = e.End, e.End+len(line)
	}
	if text != "" {
		e.Text = text + "\n"
	}
	return e
}

// Tidy returns the case without comments and with its HCL formatted. So are all cases made from it.
func (d *Case) Tidy() (*Case, error) {
	p := Patch{Edits: []tfconfig.Edit{{End: len(d.Script), Text: BareScript(d.Scenario)}}}
	for _, doc := range d.Docs {
		p.Add(tfconfig.Edit{File: doc.Name, End: len(doc.Src), Text: string(tfconfig.Splice(doc.Src, tfconfig.Uncomment(doc.Name, doc.Src)))})
	}
	formatting := *d
	formatting.formatted = true
	return formatting.Apply(p)
}

// BareScript returns a scenario's headers and then its commands, with no comment or blank line.
func BareScript(s *scenario.Scenario) string {
	var b strings.Builder
	for line := range strings.Lines(s.Script) {
		if key, value, ok := scenario.HeaderLine(line); ok && (key != scenario.SandboxKey || !s.Sandbox) {
			b.WriteString(strings.TrimSpace("# "+key+": "+value) + "\n")
		}
	}
	if s.Sandbox { // it may follow from the comments that go
		b.WriteString(scenario.SandboxLine + "\n")
	}
	for _, l := range s.Lines {
		b.WriteString(l.String() + "\n")
	}
	return b.String()
}

// Names returns those that the configuration gives to its variables, local values, outputs, modules and resources, in order.
func (d *Case) Names() (names []string) {
	seen := text.Set{"": true}
	for _, c := range d.Decls {
		if isUsers := c.IsResource() || slices.Contains([]string{"variable", "locals", "output", "module"}, c.Block.Type); isUsers && !seen[c.Name()] {
			names, seen[c.Name()] = append(names, c.Name()), true
		}
	}
	return names
}

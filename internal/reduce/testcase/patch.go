package testcase

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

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
	s, err := scenario.Build(d.Path, string(tfconfig.Splice([]byte(d.Script), edits[""])), files)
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
		if key, value, ok := scenario.HeaderLine(line); ok {
			b.WriteString(strings.TrimSpace("# "+key+": "+value) + "\n")
		}
	}
	for _, l := range s.Lines {
		b.WriteString(l.String() + "\n")
	}
	return b.String()
}

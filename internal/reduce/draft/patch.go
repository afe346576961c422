package draft

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfrepro/tfrepro/internal/scenario"
)

// An Edit replaces a range of bytes in a file, or in the script if File is "".
type Edit struct {
	File       string
	Start, End int
	Text       string
}

// A Patch is a change to a draft. Of two edits that overlap, the one that starts first or is
// longer counts, so removing a block overrides every edit inside it.
type Patch struct {
	Edits []Edit
	// Remove names files.
	Remove []string
}

// Add adds edits.
func (p *Patch) Add(edits ...Edit) { p.Edits = append(p.Edits, edits...) }

// Join adds another patch.
func (p *Patch) Join(other Patch) {
	p.Edits, p.Remove = append(p.Edits, other.Edits...), append(p.Remove, other.Remove...)
}

// Splice returns src with edits made.
func Splice(src []byte, edits []Edit) []byte {
	edits = slices.Clone(edits)
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	var out []byte
	at := 0
	for _, e := range edits {
		if e.Start >= at {
			out, at = append(append(out, src[at:e.Start]...), e.Text...), e.End
		}
	}
	return append(out, src[at:]...)
}

// Apply returns the patched draft. It fails if that is no scenario, or if a file no longer parses.
func (d *Draft) Apply(p Patch) (*Draft, error) {
	edits := map[string][]Edit{}
	for _, e := range p.Edits {
		edits[e.File] = append(edits[e.File], e)
	}
	var files []scenario.File
	for _, f := range d.Files {
		if slices.Contains(p.Remove, f.Name) {
			continue
		}
		if len(edits[f.Name]) > 0 {
			f.Data = Splice(f.Data, edits[f.Name])
			if d.docs[f.Name] != nil {
				if parse(f.Data) == nil {
					return nil, fmt.Errorf("%s would not parse", f.Name)
				}
				if d.formatted {
					f.Data = format(f.Data)
				}
			}
		}
		files = append(files, f)
	}
	s, err := scenario.Build(d.Path, string(Splice([]byte(d.Script), edits[""])), files)
	if err != nil {
		return nil, err
	}
	return index(s, d), nil
}

var plainRE = regexp.MustCompile(`^(?:"([^"\\$%\n]*)"|(\d+))$`)

// Replace returns an edit that puts text in the place of an expression. A constant that fills an
// interpolation becomes part of the string.
func (doc *Doc) Replace(r hcl.Range, text string) Edit {
	e := Edit{doc.Name, r.Start.Byte, r.End.Byte, text}
	if m := plainRE.FindStringSubmatch(text); m != nil &&
		bytes.HasSuffix(doc.Src[:e.Start], []byte("${")) && bytes.HasPrefix(doc.Src[e.End:], []byte("}")) {
		return Edit{doc.Name, e.Start - 2, e.End + 1, m[1] + m[2]}
	}
	return e
}

// Delete returns an edit that removes an argument, a block or an element, with the comma after it
// and, if it is alone there, its line.
func (doc *Doc) Delete(r hcl.Range) Edit {
	start, end := r.Start.Byte, r.End.Byte
	after := bytes.TrimLeft(doc.Src[end:], " \t")
	if bytes.HasPrefix(after, []byte(",")) {
		after = bytes.TrimLeft(after[1:], " \t")
	}
	end = len(doc.Src) - len(after)
	before := bytes.TrimRight(doc.Src[:start], " \t")
	if bytes.HasPrefix(after, []byte("\n")) && (len(before) == 0 || bytes.HasSuffix(before, []byte("\n"))) {
		start, end = len(before), end+1
	}
	return Edit{File: doc.Name, Start: start, End: end}
}

// Append returns an edit that adds blocks at the end of the file.
func (doc *Doc) Append(text string) Edit {
	return Edit{doc.Name, len(doc.Src), len(doc.Src), "\n" + text + "\n"}
}

// SetLine returns an edit that replaces a line of the script. An empty text removes it.
func (d *Draft) SetLine(number int, text string) Edit {
	e := Edit{}
	for _, line := range strings.SplitAfter(d.Script, "\n")[:number] {
		e.Start, e.End = e.End, e.End+len(line)
	}
	if text != "" {
		e.Text = text + "\n"
	}
	return e
}

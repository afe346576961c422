// Package draft is a scenario seen as something to edit: its parsed files, what they declare, what
// refers to what, and patches that make the next draft. Patches work on the byte ranges of the
// syntax tree, so whatever they do not touch stays as it was written.
package draft

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Kind says what a file in HCL is for.
type Kind int

// The kinds of file.
const (
	Config   Kind = iota // part of a module
	Test                 // for terraform test
	Values               // variable values
	Standin              // the stand-in's declaration
	Settings             // any other: backend settings, a lock file
)

// A Doc is a file that parses as HCL.
type Doc struct {
	Name string
	Kind Kind
	// Home is the folder in which Terraform reads it, which the script may copy it to.
	Home string
	Src  []byte
	Body *hclsyntax.Body
}

// Text returns the source of a range.
func (doc *Doc) Text(r hcl.Range) string { return string(r.SliceBytes(doc.Src)) }

// A Draft is an indexed scenario. Its content never changes. It is not safe for concurrent use.
type Draft struct {
	*scenario.Scenario
	Docs  []*Doc
	Decls []*Decl
	Refs  []*Ref

	// formatted says that patches format the files which they change.
	formatted bool
	docs      map[string]*Doc
	decls     map[ID][]*Decl
	calls     map[string][]*Decl // by the folder called
	refsTo    map[ID][]*Ref
	values    map[ID]cty.Value
}

// New indexes a scenario.
func New(s *scenario.Scenario) *Draft { return index(s, &Draft{}) }

// index takes the syntax trees of unchanged files from the draft before.
func index(s *scenario.Scenario, before *Draft) *Draft {
	d := &Draft{
		Scenario: s, formatted: before.formatted, docs: map[string]*Doc{}, decls: map[ID][]*Decl{},
		calls: map[string][]*Decl{}, refsTo: map[ID][]*Ref{}, values: map[ID]cty.Value{},
	}
	copies := copiedTo(s)
	for _, f := range s.Files {
		name := f.Name
		if _, ok := kindOf(copies[name]); ok {
			name = copies[name]
		}
		kind, ok := kindOf(name)
		if !ok {
			continue
		}
		doc := &Doc{Name: f.Name, Kind: kind, Home: path.Dir(name), Src: f.Data}
		if kind == Test && path.Base(doc.Home) == "tests" {
			doc.Home = path.Dir(doc.Home)
		}
		if old := before.docs[f.Name]; old != nil && bytes.Equal(old.Src, f.Data) {
			doc.Body = old.Body
		} else if doc.Body = parse(f.Data); doc.Body == nil {
			continue
		}
		d.Docs, d.docs[f.Name] = append(d.Docs, doc), doc
	}
	d.findDecls()
	d.findRefs()
	return d
}

func parse(src []byte) *hclsyntax.Body {
	file, diags := tfconfig.Parse("", src, 1)
	if body, ok := file.Body.(*hclsyntax.Body); ok && !diags.HasErrors() {
		return body
	}
	return nil
}

func kindOf(name string) (Kind, bool) {
	switch ext := path.Ext(name); {
	case name == standin.FileName:
		return Standin, true
	case ext == ".tf", ext == ".tofu":
		return Config, true
	case ext == ".tfvars":
		return Values, true
	case ext != ".json" && tfconfig.IsConfig(name):
		return Test, true
	default:
		return Settings, ext == ".hcl" || ext == ".tfbackend" || ext == ".tfrc"
	}
}

// IsHCL reports whether a file is in HCL, or by its name was meant to be.
func (d *Draft) IsHCL(name string) bool {
	_, ok := kindOf(name)
	return ok || d.docs[name] != nil
}

// copiedTo returns where the script's cp and mv put files.
func copiedTo(s *scenario.Scenario) map[string]string {
	copies, cwd := map[string]string{}, "."
	resolve := func(w scenario.Word) string {
		if rest, ok := strings.CutPrefix(w.Literal(), "${WORK}"); ok {
			return path.Join(".", rest)
		}
		return path.Join(cwd, w.Literal())
	}
	for _, l := range s.Lines {
		switch last := len(l.Args) - 1; {
		case l.Command == "cd" && last == 0:
			cwd = resolve(l.Args[0])
		case (l.Command == "cp" || l.Command == "mv") && last > 0:
			for _, w := range l.Args[:last] {
				from, to := resolve(w), resolve(l.Args[last])
				if to == "." || path.Ext(to) == "" {
					to = path.Join(to, path.Base(from))
				}
				copies[from] = to
			}
		}
	}
	return copies
}

// Doc returns the parsed file with this name, or nil.
func (d *Draft) Doc(name string) *Doc { return d.docs[name] }

// InScript reports whether a command of the script holds word, and not as part of a longer name.
func (d *Draft) InScript(word string) bool {
	for _, l := range d.Lines {
		if Mentions(l.Text, word) {
			return true
		}
	}
	return false
}

// NamesFile reports whether a command of the script may name a file. Once the script has changed
// folder, the last part of the name is enough.
func (d *Draft) NamesFile(name string) bool {
	moves := slices.ContainsFunc(d.Lines, func(l scenario.Line) bool { return l.Command == "cd" || strings.Contains(l.Text, "-chdir=") })
	return d.InScript(name) || (moves && d.InScript(path.Base(name)))
}

// Mentions reports whether s holds word, and not as part of a longer name.
func Mentions(s, word string) bool { return len(Find(s, word)) > 0 }

// Find returns the offsets at which s Mentions word.
func Find(s, word string) []int {
	inName := func(i int) bool {
		return i >= 0 && i < len(s) && (s[i] == '_' || s[i] >= '0' && s[i] <= '9' || s[i]|0x20 >= 'a' && s[i]|0x20 <= 'z')
	}
	var found []int
	for at := 0; word != ""; {
		i := strings.Index(s[at:], word)
		if i < 0 {
			break
		}
		start, end := at+i, at+i+len(word)
		at = start + 1
		if (!inName(start-1) || !inName(start)) && (!inName(end) || !inName(end-1)) {
			found, at = append(found, start), end
		}
	}
	return found
}

// A Size is how large a scenario is. Blocks are those at the top of configuration and test files.
type Size struct{ Blocks, Files, Lines, Bytes int }

func (s Size) String() string {
	return fmt.Sprintf("%s, %s, %s", text.Count(s.Blocks, "block"), text.Count(s.Files, "file"), text.Count(s.Lines, "line"))
}

// Size measures the draft.
func (d *Draft) Size() Size {
	data := d.Format()
	size := Size{Files: len(d.Files), Lines: bytes.Count(data, []byte("\n")), Bytes: len(data)}
	for _, doc := range d.Docs {
		if doc.Kind == Config || doc.Kind == Test {
			size.Blocks += len(doc.Body.Blocks)
		}
	}
	return size
}

// Package tfconfig is the one model of Terraform configuration. It runs no Terraform.
//
// A Doc is a parsed file. A Model indexes some Docs: what they declare (Decl), what refers to what
// (Ref), which module calls which, and which providers they need. An Edit changes a range of bytes,
// so whatever it does not touch stays as it was written.
//
// The input is a stranger's and may be broken on purpose, so nesting is bounded, only strings are
// evaluated, and a file with errors still gives what could be read of it.
package tfconfig

import (
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A Kind says what a file in HCL is for.
type Kind int

// The kinds of file.
const (
	Other    Kind = iota // not HCL, by its name
	Config               // part of a module
	Test                 // for terraform test or terraform query
	Values               // variable values
	Settings             // any other HCL: backend settings, a lock file, a stand-in
)

// KindOf returns the kind of a file, in either syntax.
func KindOf(name string) Kind {
	switch ext := path.Ext(strings.TrimSuffix(name, ".json")); {
	case ext == ".tf", ext == ".tofu":
		return Config
	case ext == ".tfvars":
		return Values
	case IsConfig(name):
		return Test
	case ext == ".hcl", ext == ".tfbackend", ext == ".tfrc":
		return Settings
	}
	return Other
}

// LoadsItself reports whether Terraform reads a file of values in a root module without being told to.
func LoadsItself(name string) bool {
	base := strings.TrimSuffix(path.Base(name), ".json")
	return base == "terraform.tfvars" || strings.HasSuffix(base, ".auto.tfvars")
}

// ModuleDir returns the folder from which a file's module sources and references are taken.
func ModuleDir(name string) string {
	if dir := path.Dir(name); KindOf(name) == Test && path.Base(dir) == "tests" {
		return path.Dir(dir)
	}
	return path.Dir(name)
}

// A Doc is a parsed file.
type Doc struct {
	Name string
	Kind Kind
	// Home is the ModuleDir of the place where Terraform reads it, which a script may copy it to.
	Home string
	Src  []byte
	// Body is what could be read, and Err says why that is not all.
	Body *hclsyntax.Body
	Err  error
	// IsJSON says that Body was made from JSON, so that its ranges are not those of Src.
	IsJSON bool

	readAs string
}

// ParseDoc parses the file called name, which Terraform reads under the name readAs.
func ParseDoc(name, readAs string, src []byte) *Doc {
	doc := &Doc{Name: name, Kind: KindOf(readAs), Home: ModuleDir(readAs), Src: src, IsJSON: strings.HasSuffix(readAs, ".json"), readAs: readAs}
	file, diags := Parse(readAs, src, 1)
	if diags.HasErrors() {
		doc.Err = diags[0]
	}
	if doc.Body, _ = file.Body.(*hclsyntax.Body); doc.Body == nil {
		doc.Body = &hclsyntax.Body{Blocks: fromJSON(src)}
	}
	return doc
}

// Editable returns the file in its own syntax, with the ranges of Src.
func (doc *Doc) Editable() hcl.Body {
	if doc.IsJSON {
		file, _ := Parse(doc.readAs, doc.Src, 1)
		return file.Body
	}
	return doc.Body
}

// Text returns the source of a range.
func (doc *Doc) Text(r hcl.Range) string { return string(r.SliceBytes(doc.Src)) }

// A Model is an index of some files. It never changes.
type Model struct {
	Docs []*Doc
	// Decls holds the declarations at the top of the files, and All also those inside check blocks.
	Decls, All []*Decl
	Refs       []*Ref

	docs      map[string]*Doc
	decls     map[ID][]*Decl
	callers   map[string][]*Decl // by the folder called
	refsTo    map[ID][]*Ref
	providers providerUses
}

// NewModel indexes files.
func NewModel(docs ...*Doc) *Model {
	m := &Model{
		Docs: docs, docs: map[string]*Doc{}, decls: map[ID][]*Decl{}, callers: map[string][]*Decl{},
		refsTo: map[ID][]*Ref{}, providers: providerUses{},
	}
	for _, doc := range docs {
		if m.docs[doc.Name] = doc; doc.Kind == Config || doc.Kind == Test {
			m.All = append(m.All, doc.decls(doc.Body.Blocks, false)...)
		}
	}
	for _, c := range m.All {
		m.decls[c.ID] = append(m.decls[c.ID], c)
		m.providers.add(c)
		if !c.InCheck {
			m.Decls = append(m.Decls, c)
		}
		if c.Child != "" {
			m.callers[c.Child] = append(m.callers[c.Child], c)
		}
	}
	m.findRefs()
	return m
}

// ModelOf indexes some blocks as if they were a root module.
func ModelOf(blocks ...*hclsyntax.Block) *Model {
	return NewModel(&Doc{Kind: Config, Home: ".", Body: &hclsyntax.Body{Blocks: blocks}})
}

// Doc returns the file with this name, or nil.
func (m *Model) Doc(name string) *Doc { return m.docs[name] }

// Addresses returns the addresses of the named declarations.
func (m *Model) Addresses() (addresses []string) {
	for _, c := range m.All {
		if c.IsNamed() {
			addresses = append(addresses, c.Addr)
		}
	}
	return addresses
}

// Declared returns the declarations with an ID.
func (m *Model) Declared(id ID) []*Decl { return m.decls[id] }

// Callers returns the module blocks that call a folder.
func (m *Model) Callers(dir string) []*Decl { return m.callers[dir] }

// An Assignment is an argument that gives a variable its value.
type Assignment struct {
	Doc  *Doc
	Attr *hclsyntax.Attribute
}

// Assignments returns what module blocks, or for a root module tfvars files, assign to a variable.
func (m *Model) Assignments(variable *Decl) []Assignment {
	if variable.Block.Type != "variable" {
		return nil
	}
	var found []Assignment
	for _, call := range m.callers[variable.Dir] {
		if a := call.Arg(variable.Name()); a != nil {
			found = append(found, Assignment{call.Doc, a})
		}
	}
	for _, doc := range m.Docs {
		if a := doc.Body.Attributes[variable.Name()]; a != nil && doc.Kind == Values && len(m.callers[variable.Dir]) == 0 {
			found = append(found, Assignment{doc, a})
		}
	}
	return found
}

// Needs returns, for each declaration, those without which it is not valid. What a module's
// argument refers to is needed by the variable that it sets, so both can go while the call stays.
func (m *Model) Needs() map[ID][]ID {
	needs, providers := map[ID][]ID{}, map[ID][]ID{}
	for _, c := range m.Decls {
		if c.Block.Type == "provider" {
			providers[ID{Addr: c.Name()}] = append(providers[ID{Addr: c.Name()}], c.ID)
		}
	}
	for _, c := range m.Decls {
		for _, call := range m.callers[c.Dir] {
			needs[c.ID] = append(needs[c.ID], call.ID)
		}
		needs[c.ID] = append(needs[c.ID], providers[ID{Addr: c.Provider()}]...)
		if a := c.Arg("providers"); a != nil && c.Block.Type == "module" {
			for _, t := range a.Expr.Variables() {
				needs[c.ID] = append(needs[c.ID], providers[ID{Addr: t.RootName()}]...)
			}
		}
		for _, r := range c.Refs {
			from := c.ID
			if variable := (ID{c.Child, "var." + r.Attr.Name}); c.Child != "" && len(m.decls[variable]) > 0 {
				from = variable
			}
			needs[from] = append(append(needs[from], r.Target), r.Inner...)
		}
	}
	return needs
}

// Reach returns roots and all that they need.
func Reach(needs map[ID][]ID, roots []ID) map[ID]bool {
	reached := map[ID]bool{}
	for todo := slices.Clone(roots); len(todo) > 0; {
		id := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if !reached[id] {
			reached[id], todo = true, append(todo, needs[id]...)
		}
	}
	return reached
}

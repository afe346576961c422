package draft

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// An ID is a module's folder and an address in it, such as var.a or null_resource.b. Where the
// script replaces a file between steps, the declarations in both versions have the same ID.
type ID struct{ Dir, Addr string }

func (id ID) String() string { return id.Dir + " " + id.Addr }

// A Decl is a block at the top of a file, or one local value.
type Decl struct {
	ID
	Doc   *Doc
	Block *hclsyntax.Block
	// Local is set for a local value, whose Block is the locals block around it.
	Local *hclsyntax.Attribute
	Refs  []*Ref
	// Child is the folder that a module block calls, if that is local.
	Child string
}

// Range returns where the declaration is.
func (c *Decl) Range() hcl.Range {
	if c.Local != nil {
		return c.Local.Range()
	}
	return c.Block.Range()
}

// Name returns what the user called it, or "".
func (c *Decl) Name() string {
	switch {
	case c.Local != nil:
		return c.Local.Name
	case len(c.Block.Labels) == 0:
		return ""
	}
	return c.Block.Labels[len(c.Block.Labels)-1]
}

// Arg returns an argument of the block, or nil.
func (c *Decl) Arg(name string) *hclsyntax.Attribute { return c.Block.Body.Attributes[name] }

// IsResource reports whether it is a resource of any mode.
func (c *Decl) IsResource() bool {
	return len(c.Block.Labels) == 2 && slices.Contains([]string{"resource", "data", "ephemeral"}, c.Block.Type)
}

// Provider returns the local name of a resource's provider, or "".
func (c *Decl) Provider() string {
	if !c.IsResource() {
		return ""
	}
	if a := c.Arg("provider"); a != nil {
		if t, diags := hcl.AbsTraversalForExpr(a.Expr); !diags.HasErrors() {
			return t.RootName()
		}
	}
	name, _, _ := strings.Cut(c.Block.Labels[0], "_")
	return name
}

// IsMeta reports whether an argument or a nested block of a resource or a module is Terraform's own.
func IsMeta(blockType, name string) bool {
	own := []string{"provider", "lifecycle", "provisioner", "connection"}
	if blockType == "module" {
		own = []string{"source", "version", "providers"}
	}
	return name == "count" || name == "for_each" || name == "depends_on" || slices.Contains(own, name)
}

// Attributes returns the arguments of a body in the order in which they are written.
func Attributes(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return cmp.Compare(a.SrcRange.Start.Byte, b.SrcRange.Start.Byte)
	})
}

// String returns the value of an argument that is a plain string, or "". a may be nil.
func String(a *hclsyntax.Attribute) string {
	if a == nil {
		return ""
	}
	return tfconfig.String(a.Expr)
}

func (d *Draft) findDecls() {
	add := func(c *Decl) { d.Decls, d.decls[c.ID] = append(d.Decls, c), append(d.decls[c.ID], c) }
	for _, doc := range d.Docs {
		if doc.Kind != Config && doc.Kind != Test {
			continue
		}
		for _, b := range doc.Body.Blocks {
			if b.Type == "locals" && len(b.Body.Attributes) > 0 {
				for _, a := range Attributes(b.Body) {
					add(&Decl{ID: ID{doc.Home, "local." + a.Name}, Doc: doc, Block: b, Local: a})
				}
				continue
			}
			c := &Decl{ID: ID{doc.Home, address(doc, b)}, Doc: doc, Block: b}
			if source := String(c.Arg("source")); b.Type == "module" &&
				(strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")) {
				c.Child = path.Join(doc.Home, source)
				d.calls[c.Child] = append(d.calls[c.Child], c)
			}
			add(c)
		}
	}
}

func address(doc *Doc, b *hclsyntax.Block) string {
	labels := strings.Join(b.Labels, ".")
	switch {
	case doc.Kind == Test:
		return doc.Name + ":" + b.Type + "." + labels
	case b.Type == "resource":
		return labels
	case b.Type == "variable":
		return "var." + labels
	case b.Type == "provider":
		return strings.TrimSuffix("provider."+labels+"."+String(b.Body.Attributes["alias"]), ".")
	case labels != "":
		return b.Type + "." + labels
	}
	if a := cmp.Or(b.Body.Attributes["from"], b.Body.Attributes["to"]); a != nil {
		return b.Type + " " + doc.Text(a.Expr.Range())
	}
	return b.Type
}

// Declared returns the declarations with an ID.
func (d *Draft) Declared(id ID) []*Decl { return d.decls[id] }

// Calls returns the module blocks that call a folder.
func (d *Draft) Calls(dir string) []*Decl { return d.calls[dir] }

// An Assignment is an argument that gives a variable its value.
type Assignment struct {
	Doc  *Doc
	Attr *hclsyntax.Attribute
}

// Assignments returns what module blocks, or for a root module tfvars files, assign to a variable.
func (d *Draft) Assignments(variable *Decl) []Assignment {
	if variable.Block.Type != "variable" {
		return nil
	}
	var found []Assignment
	for _, call := range d.calls[variable.Dir] {
		if a := call.Arg(variable.Name()); a != nil {
			found = append(found, Assignment{call.Doc, a})
		}
	}
	for _, doc := range d.Docs {
		if a := doc.Body.Attributes[variable.Name()]; a != nil && doc.Kind == Values && len(d.calls[variable.Dir]) == 0 {
			found = append(found, Assignment{doc, a})
		}
	}
	return found
}

// Needs returns, for each declaration, those without which it is not valid. What a module's
// argument refers to is needed by the variable that it sets, so both can go while the call stays.
func (d *Draft) Needs() map[ID][]ID {
	needs, providers := map[ID][]ID{}, map[ID][]ID{}
	for _, c := range d.Decls {
		if c.Block.Type == "provider" {
			providers[ID{Addr: c.Name()}] = append(providers[ID{Addr: c.Name()}], c.ID)
		}
	}
	for _, c := range d.Decls {
		for _, call := range d.calls[c.Dir] {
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
			if variable := (ID{c.Child, "var." + r.Attr.Name}); c.Child != "" && len(d.decls[variable]) > 0 {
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

package tfconfig

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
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
	// InCheck marks a data block inside a check block.
	InCheck bool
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

// Setting returns the value of an argument that is a plain string or a bare word, or "".
func (c *Decl) Setting(name string) string { return Setting(c.Block.Body, name) }

// Provider returns the local name of the provider that a resource, an action or a list block uses, or "".
func (c *Decl) Provider() string {
	if len(c.Block.Labels) != 2 || (!c.IsResource() && c.Block.Type != "action" && c.Block.Type != "list") {
		return ""
	}
	return c.ProviderOf(c.Block.Labels[0])
}

// ProviderOf returns the local name of the provider that serves a resource type in this declaration.
func (c *Decl) ProviderOf(resourceType string) string {
	implied, _, _ := strings.Cut(resourceType, "_")
	return cmp.Or(c.rootName("provider"), implied)
}

// rootName returns the first name of the reference in an argument, quoted or not, or "".
func (c *Decl) rootName(argument string) string {
	if a := c.Arg(argument); a != nil && len(a.Expr.Variables()) > 0 {
		return a.Expr.Variables()[0].RootName()
	}
	name, _, _ := strings.Cut(c.Setting(argument), ".")
	return name
}

// IsNamed reports whether the declaration has a name that no other in its module may have.
func (c *Decl) IsNamed() bool { return c.Name() != "" && !strings.HasPrefix(c.Block.Type, "mock_") }

// decls returns the file's declarations in order. A data block inside a check follows that check.
func (doc *Doc) decls(blocks hclsyntax.Blocks, inCheck bool) (decls []*Decl) {
	for _, b := range blocks {
		if inCheck && b.Type != "data" {
			continue
		}
		if b.Type == "locals" && len(b.Body.Attributes) > 0 {
			for _, a := range Attributes(b.Body) {
				decls = append(decls, &Decl{ID: ID{doc.Home, "local." + a.Name}, Doc: doc, Block: b, Local: a})
			}
			continue
		}
		c := &Decl{ID: ID{doc.Home, address(doc, b)}, Doc: doc, Block: b, InCheck: inCheck}
		if b.Type == "module" {
			c.Child, _ = Call{Source: c.Setting("source")}.Dir(doc.Home)
		}
		if decls = append(decls, c); b.Type == "check" {
			decls = append(decls, doc.decls(b.Body.Blocks, true)...)
		}
	}
	return decls
}

// IsMeta reports whether an argument or a nested block of a resource, a module call or a provider
// block is Terraform's own.
func IsMeta(blockType, name string) bool {
	own := []string{"count", "depends_on", "provider", "lifecycle", "provisioner", "connection"}
	switch blockType {
	case "module":
		own = []string{"count", "depends_on", "source", "version", "providers"}
	case "provider":
		own = []string{"alias", "version"}
	}
	return name == "for_each" || slices.Contains(own, name)
}

// Attributes returns the arguments of a body in the order in which they are written.
func Attributes(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return cmp.Compare(a.SrcRange.Start.Byte, b.SrcRange.Start.Byte)
	})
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
		return strings.TrimSuffix("provider."+labels+"."+Setting(b.Body, "alias"), ".")
	case labels != "":
		return b.Type + "." + labels
	}
	if a := cmp.Or(b.Body.Attributes["from"], b.Body.Attributes["to"]); a != nil && a.Expr.Range().CanSliceBytes(doc.Src) {
		return b.Type + " " + doc.Text(a.Expr.Range())
	}
	return b.Type
}

// A Call is a module block, in either syntax. One in a test file has no name.
type Call struct {
	Name, Source string
	Body         hcl.Body
}

// Calls returns the modules that a configuration or test file calls.
func Calls(body hcl.Body) (calls []Call) {
	for _, b := range Blocks(body, "module", 1) {
		calls = append(calls, Call{b.Labels[0], Setting(b.Body, "source"), b.Body})
	}
	for _, run := range Blocks(body, "run", 1) {
		for _, b := range Blocks(run.Body, "module", 0) {
			calls = append(calls, Call{"", Setting(b.Body, "source"), b.Body})
		}
	}
	return calls
}

// Dir returns the folder that is called from the module in from. It is "" if the module is not local.
func (c Call) Dir(from string) (dir string, isLocal bool) {
	source := strings.ReplaceAll(c.Source, `\`, "/")
	if first, _, _ := strings.Cut(source, "/"); first != "." && first != ".." {
		return "", false
	}
	return path.Join(from, source), true
}

// AddressedType returns the resource type in the address that an argument of a body holds, or "".
func AddressedType(body hcl.Body, argument string) string {
	a := Attribute(body, argument)
	if a == nil {
		return ""
	}
	names := addressNames(a.Expr)
	if n := len(names); n > 0 && n%2 == 0 && strings.Contains(names[n-2], "_") {
		return names[n-2]
	}
	return ""
}

// addressNames returns the names in an address, without its keys.
func addressNames(expr hcl.Expression) []string {
	switch e := expr.(type) {
	case *hclsyntax.IndexExpr:
		return addressNames(e.Collection)
	case *hclsyntax.RelativeTraversalExpr:
		return append(addressNames(e.Source), names(e.Traversal)...)
	}
	steps, _ := hcl.AbsTraversalForExpr(expr)
	return names(steps)
}

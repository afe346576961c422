package draft

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A Ref is a reference in a declaration.
type Ref struct {
	From *Decl
	// Attr is the argument that holds it, at any depth of nested blocks.
	Attr   *hclsyntax.Attribute
	Target ID
	// Inner is what it reaches inside a module: outputs, or the resource of a moved block.
	Inner []ID
	// Head covers the target's address, and Rest is the traversal after it.
	Head hcl.Range
	Rest hcl.Traversal
	// Whole is the reference with all the attributes, indexes and splats that follow it.
	Whole hclsyntax.Expression
	// Field is the first attribute after the address, or "".
	Field string
}

// IsAddress reports whether an argument holds addresses or keywords, and not a value.
func IsAddress(block *hclsyntax.Block, name string) bool {
	switch name {
	case "depends_on", "replace_triggered_by", "ignore_changes", "provider",
		"providers", "when", "on_failure", "iterator", "expect_failures":
		return block.Type != "locals"
	case "from", "to":
		return block.Type == "moved" || block.Type == "removed" || block.Type == "import"
	case "type":
		return block.Type == "variable"
	case "source", "version":
		return block.Type == "module"
	}
	return false
}

// IsAddress reports whether the reference names its target without reading it.
func (r *Ref) IsAddress() bool { return IsAddress(r.From.Block, r.Attr.Name) }

// IsInstance reports whether it is count.index, each.key or each.value.
func (r *Ref) IsInstance() bool {
	return strings.HasPrefix(r.Target.Addr, "count.") || strings.HasPrefix(r.Target.Addr, "each.")
}

// names returns the attribute names of a traversal, without its indexes.
func names(t hcl.Traversal) []string {
	var found []string
	for _, step := range t {
		switch s := step.(type) {
		case hcl.TraverseRoot:
			found = append(found, s.Name)
		case hcl.TraverseAttr:
			found = append(found, s.Name)
		}
	}
	return found
}

// addressOf returns the address that a path of names starts with, and its length, or 0.
func addressOf(path []string) (addr string, n int) {
	n = 2
	if len(path) > 0 && (path[0] == "data" || path[0] == "ephemeral") {
		n = 3
	}
	if len(path) < n {
		return "", 0
	}
	return strings.Join(path[:n], "."), n
}

func (d *Draft) findRefs() {
	for _, c := range d.Decls {
		c.EachAttribute(func(a *hclsyntax.Attribute) {
			Walk(a.Expr, func(e hclsyntax.Expression, parents []hclsyntax.Expression) {
				if t, ok := e.(*hclsyntax.ScopeTraversalExpr); ok {
					d.addRef(&Ref{From: c, Attr: a, Whole: t}, t.Traversal, parents)
				}
			})
		})
	}
}

func (d *Draft) addRef(r *Ref, t hcl.Traversal, parents []hclsyntax.Expression) {
	path := names(t)
	addr, n := addressOf(path)
	r.Target = ID{r.From.Dir, addr}
	reserved := slices.Contains([]string{"var", "local", "module", "data", "ephemeral", "count", "each"}, path[0])
	if n == 0 || len(names(t[:n])) < n || (!reserved && len(d.decls[r.Target]) == 0 && !strings.Contains(path[0], "_")) {
		return
	}
	r.Head, r.Rest, path = t[:n].SourceRange(), t[n:], path[n:]
	for _, parent := range slices.Backward(parents) {
		more, ok := follows(parent, r.Whole)
		if !ok {
			break
		}
		r.Whole, path = parent, append(path, more...)
	}
	if len(path) > 0 {
		r.Field = path[0]
	}
	for _, call := range d.decls[r.Target] {
		if call.Child != "" {
			r.Inner = append(r.Inner, d.inner(call.Child, path, r.IsAddress())...)
		}
	}
	r.From.Refs, d.Refs = append(r.From.Refs, r), append(d.Refs, r)
	d.refsTo[r.Target] = append(d.refsTo[r.Target], r)
}

// follows reports whether parent only selects from e, and returns the attributes that it names.
func follows(parent, e hclsyntax.Expression) ([]string, bool) {
	switch p := parent.(type) {
	case *hclsyntax.IndexExpr:
		return nil, p.Collection == e
	case *hclsyntax.RelativeTraversalExpr:
		return names(p.Traversal), true
	case *hclsyntax.SplatExpr:
		if each, ok := p.Each.(*hclsyntax.RelativeTraversalExpr); ok {
			return names(each.Traversal), p.Source == e
		}
		return nil, p.Source == e
	}
	return nil, false
}

// inner returns what a path names inside the module in dir.
func (d *Draft) inner(dir string, path []string, isAddress bool) []ID {
	var found []ID
	switch addr, n := addressOf(path); {
	case isAddress && n > 0:
		found = append(found, ID{dir, addr})
		for _, call := range d.decls[found[0]] {
			found = append(found, d.inner(call.Child, path[n:], true)...)
		}
	case isAddress:
	case len(path) > 0:
		found = append(found, ID{dir, "output." + path[0]})
	default:
		for _, c := range d.Decls {
			if c.Dir == dir && c.Block.Type == "output" {
				found = append(found, c.ID)
			}
		}
	}
	return found
}

// RefsTo returns the references to a declaration from its own module.
func (d *Draft) RefsTo(id ID) []*Ref { return d.refsTo[id] }

// Dangling returns the addresses that are referred to and not declared.
func (d *Draft) Dangling() map[string]bool {
	dangling := map[string]bool{}
	for _, r := range d.Refs {
		switch {
		case r.IsInstance():
			if r.From.Arg("count") == nil && r.From.Arg("for_each") == nil {
				dangling[r.Target.Addr] = true
			}
		case r.IsAddress() && r.Attr.Name == "from":
		case len(d.decls[r.Target]) == 0:
			dangling[r.Target.Addr] = true
		case len(r.Inner) > 0 && len(d.decls[r.Inner[0]]) == 0:
			dangling[r.Inner[0].Addr] = true
		}
	}
	return dangling
}

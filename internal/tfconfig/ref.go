package tfconfig

import (
	"cmp"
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

// AddressOf returns the start of a traversal that would name a declaration, or "".
func AddressOf(t hcl.Traversal) string {
	addr, _ := addressOf(names(t))
	return addr
}

func (m *Model) findRefs() {
	for _, c := range m.Decls {
		iterators := map[string]bool{}
		addIterators(c.Block.Body, iterators)
		c.EachAttribute(func(a *hclsyntax.Attribute) {
			free := map[hcl.Range]bool{} // not the variables of a for expression
			for _, t := range a.Expr.Variables() {
				free[t.SourceRange()] = !iterators[t.RootName()]
			}
			Walk(a.Expr, func(e hclsyntax.Expression, parents []hclsyntax.Expression) {
				if t, ok := e.(*hclsyntax.ScopeTraversalExpr); ok && free[t.Traversal.SourceRange()] {
					m.addRef(&Ref{From: c, Attr: a, Whole: t}, t.Traversal, parents)
				}
			})
		})
	}
}

// addIterators adds the names that the dynamic blocks in a body bind.
func addIterators(body *hclsyntax.Body, names map[string]bool) {
	for _, b := range body.Blocks {
		if b.Type == "dynamic" && len(b.Labels) == 1 {
			names[cmp.Or(Setting(b.Body, "iterator"), b.Labels[0])] = true
		}
		addIterators(b.Body, names)
	}
}

// Required returns the references whose target must be declared for the configuration to be valid,
// as far as one module shows that.
func (m *Model) Required() []*Ref {
	return slices.DeleteFunc(slices.Clone(m.Refs), func(r *Ref) bool {
		namesNoDeclaration := slices.Contains([]string{"ignore_changes", "provider", "providers", "from", "to"}, r.Attr.Name) && r.IsAddress()
		return namesNoDeclaration || r.IsInstance() || r.From.Block.Type == "removed" || r.From.Block.Type == "terraform"
	})
}

func (m *Model) addRef(r *Ref, t hcl.Traversal, parents []hclsyntax.Expression) {
	path := names(t)
	addr, n := addressOf(path)
	r.Target = ID{r.From.Dir, addr}
	isKeyword := slices.Contains([]string{"var", "local", "module", "data", "ephemeral", "count", "each"}, path[0])
	mayBeResource := strings.Contains(path[0], "_") || len(m.decls[r.Target]) > 0
	if n == 0 || len(names(t[:n])) < n || (!isKeyword && !mayBeResource) {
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
	for _, call := range m.decls[r.Target] {
		if call.Child != "" {
			r.Inner = append(r.Inner, m.inner(call.Child, path, r.IsAddress())...)
		}
	}
	r.From.Refs, m.Refs = append(r.From.Refs, r), append(m.Refs, r)
	m.refsTo[r.Target] = append(m.refsTo[r.Target], r)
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
func (m *Model) inner(dir string, path []string, isAddress bool) []ID {
	var found []ID
	switch addr, n := addressOf(path); {
	case isAddress && n > 0:
		found = append(found, ID{dir, addr})
		for _, call := range m.decls[found[0]] {
			found = append(found, m.inner(call.Child, path[n:], true)...)
		}
	case isAddress:
	case len(path) > 0:
		found = append(found, ID{dir, "output." + path[0]})
	default:
		for _, c := range m.Decls {
			if c.Dir == dir && c.Block.Type == "output" {
				found = append(found, c.ID)
			}
		}
	}
	return found
}

// RefsTo returns the references to a declaration from its own module.
func (m *Model) RefsTo(id ID) []*Ref { return m.refsTo[id] }

// Dangling returns the addresses that are referred to and not declared.
func (m *Model) Dangling() map[string]bool {
	dangling := map[string]bool{}
	for _, r := range m.Refs {
		switch {
		case r.IsInstance():
			if r.From.Arg("count") == nil && r.From.Arg("for_each") == nil {
				dangling[r.Target.Addr] = true
			}
		case r.IsAddress() && r.Attr.Name == "from":
		case len(m.decls[r.Target]) == 0:
			dangling[r.Target.Addr] = true
		case len(r.Inner) > 0 && len(m.decls[r.Inner[0]]) == 0:
			dangling[r.Inner[0].Addr] = true
		}
	}
	return dangling
}

// Children returns the expressions directly inside one.
func Children(expr hclsyntax.Expression) []hclsyntax.Expression {
	var all []hclsyntax.Expression
	switch e := expr.(type) {
	case *hclsyntax.TupleConsExpr:
		return e.Exprs
	case *hclsyntax.FunctionCallExpr:
		return e.Args
	case *hclsyntax.TemplateExpr:
		return e.Parts
	case *hclsyntax.ObjectConsExpr:
		for _, item := range e.Items {
			all = append(all, item.KeyExpr, item.ValueExpr)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		if hcl.ExprAsKeyword(e.Wrapped) == "" {
			all = append(all, e.Wrapped)
		}
	case *hclsyntax.ConditionalExpr:
		all = append(all, e.TrueResult, e.FalseResult, e.Condition)
	case *hclsyntax.BinaryOpExpr:
		all = append(all, e.LHS, e.RHS)
	case *hclsyntax.UnaryOpExpr:
		all = append(all, e.Val)
	case *hclsyntax.ParenthesesExpr:
		all = append(all, e.Expression)
	case *hclsyntax.IndexExpr:
		all = append(all, e.Collection, e.Key)
	case *hclsyntax.RelativeTraversalExpr:
		all = append(all, e.Source)
	case *hclsyntax.SplatExpr:
		all = append(all, e.Source, e.Each)
	case *hclsyntax.ForExpr:
		all = append(all, e.CollExpr, e.KeyExpr, e.ValExpr, e.CondExpr)
	case *hclsyntax.TemplateWrapExpr:
		all = append(all, e.Wrapped)
	case *hclsyntax.TemplateJoinExpr:
		all = append(all, e.Tuple)
	}
	return slices.DeleteFunc(all, func(e hclsyntax.Expression) bool { return e == nil })
}

// Walk visits an expression and all inside it, outermost first. parents ends with the nearest.
func Walk(expr hclsyntax.Expression, visit func(e hclsyntax.Expression, parents []hclsyntax.Expression)) {
	var walk func(hclsyntax.Expression, []hclsyntax.Expression)
	walk = func(e hclsyntax.Expression, parents []hclsyntax.Expression) {
		visit(e, parents)
		for _, child := range Children(e) {
			walk(child, append(parents, e))
		}
	}
	walk(expr, nil)
}

// EachAttribute visits the arguments of a body and of the blocks inside it.
func EachAttribute(body *hclsyntax.Body, visit func(*hclsyntax.Attribute)) {
	for _, a := range Attributes(body) {
		visit(a)
	}
	for _, b := range body.Blocks {
		EachAttribute(b.Body, visit)
	}
}

// EachAttribute visits the arguments of the declaration.
func (c *Decl) EachAttribute(visit func(*hclsyntax.Attribute)) {
	if c.Local != nil {
		visit(c.Local)
	} else {
		EachAttribute(c.Block.Body, visit)
	}
}

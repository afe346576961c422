// Package infer works out a provider's schema from how a configuration uses it, and writes it as the
// declaration of a stand-in.
//
// It is abstract interpretation. Each expression is evaluated to the shapes that its value may have
// and through locals, variables and modules (expr.go). The shape of a provider's attribute
// starts out open, and each use narrows it (shape.go). At the end shapes become types (write.go).
package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Usage is what a configuration shows of its providers' types.
type Usage struct {
	model   *tfconfig.Model
	modules map[string]*module
	types   map[typeKey]*shape
	items   map[*hclsyntax.AnonSymbolExpr]value
	depth   int
}

// A typeKey names a type. The provider's own arguments have the mode "arguments" and no name.
type typeKey struct{ provider, mode, name string }

// Read collects the usage in a configuration and its tests.
func Read(model *tfconfig.Model) *Usage {
	u := &Usage{model: model, modules: map[string]*module{}, types: map[typeKey]*shape{}, items: map[*hclsyntax.AnonSymbolExpr]value{}}
	decls := slices.Clone(model.All)
	slices.SortStableFunc(decls, func(a, b *tfconfig.Decl) int { return cmp.Compare(a.Dir, b.Dir) })
	for _, c := range decls {
		if u.modules[c.Dir] == nil {
			u.modules[c.Dir] = &module{Usage: u, dir: c.Dir, known: map[string]value{}}
		}
	}
	// All that is written comes before all that is read, so that a read knows a block from an attribute.
	for _, pass := range []func(*module, *tfconfig.Decl){(*module).declare, (*module).read} {
		for _, c := range decls {
			pass(u.modules[c.Dir], c)
		}
	}
	return u
}

// RemoteOutputs returns the type of each output that is read from a terraform_remote_state.
func (u *Usage) RemoteOutputs() map[string]cty.Type {
	types := map[string]cty.Type{}
	if s := u.types[typeKey{"terraform", "data", "terraform_remote_state"}]; s != nil {
		for name, v := range s.child("outputs").fields {
			types[name] = typer{}.settled(v)
		}
	}
	return types
}

func (m *module) lookUp(local, mode, name string) *shape {
	key := typeKey{m.model.SourceOf(m.dir, local).Name, mode, name}
	if m.types[key] == nil {
		m.types[key] = &shape{kind: object, learns: true}
	}
	return m.types[key]
}

// typeOf returns the type that a declaration configures, or nil.
func (m *module) typeOf(c *tfconfig.Decl) *shape {
	switch {
	case c.Block.Type == "provider" && len(c.Block.Labels) == 1:
		return m.lookUp(c.Name(), "arguments", "")
	case c.IsResource():
		return m.lookUp(c.Provider(), c.Block.Type, c.Block.Labels[0])
	}
	return nil
}

// content returns the name and the body of a nested block, looking through dynamic.
func content(b *hclsyntax.Block) (string, *hclsyntax.Body) {
	if b.Type != "dynamic" || len(b.Labels) != 1 {
		return b.Type, b.Body
	}
	for _, inner := range b.Body.Blocks {
		if inner.Type == "content" {
			return b.Labels[0], inner.Body
		}
	}
	return b.Labels[0], &hclsyntax.Body{}
}

func (m *module) declare(c *tfconfig.Decl) {
	b := c.Block
	if s := m.typeOf(c); s != nil {
		s.declare(b.Body, func(name string) bool { return tfconfig.IsMeta(b.Type, name) })
	}
	if !among(b.Type, "import moved removed") {
		return
	}
	// These may name a type that no resource block has.
	for _, a := range tfconfig.Attributes(b.Body) {
		for _, t := range a.Expr.Variables() {
			names := []string{t.RootName()}
			for i := range t {
				if name := attributeName(t, i); name != "" {
					names = append(names, name)
				}
			}
			if n := len(names); n%2 == 0 && strings.Contains(names[n-2], "_") && among(a.Name, "from to") {
				m.lookUp(c.ProviderOf(names[n-2]), "resource", names[n-2])
			}
		}
	}
}

func (s *shape) declare(body *hclsyntax.Body, skip func(string) bool) {
	s.blocks++
	s.kind = object
	for name := range body.Attributes {
		if !skip(name) {
			s.child(name).sets++
		}
	}
	for _, b := range body.Blocks {
		if name, inner := content(b); !skip(name) {
			child := s.child(name)
			child.dynamic = child.dynamic || b.Type == "dynamic"
			child.declare(inner, func(string) bool { return false })
		}
	}
}

func (m *module) read(c *tfconfig.Decl) {
	b, s := c.Block, m.inside(c)
	switch target := m.typeOf(c); {
	case c.Local != nil:
		s.eval(c.Local.Expr)
	case target != nil:
		s.with("self", value{target}).fill(target, b.Body, func(name string) bool { return tfconfig.IsMeta(b.Type, name) })
	case b.Type == "variable" && len(b.Labels) == 1:
		m.variable(b.Labels[0])
	case !among(b.Type, "terraform moved"):
		s.fill(nil, b.Body, func(string) bool { return true })
	}
}

// fill evaluates a body, and gives target the arguments that are not Terraform's own.
func (s *scope) fill(target *shape, body *hclsyntax.Body, meta func(string) bool) {
	for _, a := range tfconfig.Attributes(body) {
		switch v := s.eval(a.Expr); {
		case !meta(a.Name):
			child := target.child(a.Name)
			child.given = child.given.or(v)
		case a.Name == "count":
			v.use(number)
		case a.Name == "condition":
			v.use(boolean)
		case a.Name == "ignore_changes" && target != nil:
			for _, t := range a.Expr.Variables() {
				if t.RootName() != "all" {
					traverse(value{target.child(t.RootName())}, t[1:])
				}
			}
		}
	}
	for _, b := range body.Blocks {
		name, inner := content(b)
		within := s
		if a := b.Body.Attributes["for_each"]; a != nil && b.Type == "dynamic" {
			bound := name
			if a := b.Body.Attributes["iterator"]; a != nil {
				bound = hcl.ExprAsKeyword(a.Expr)
			}
			within = s.with(bound, iterator(s.eval(a.Expr).element(iterable)))
		}
		if meta(name) {
			within.fill(target, inner, func(string) bool { return true })
		} else {
			within.fill(target.child(name), inner, func(string) bool { return false })
		}
	}
}

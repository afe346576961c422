// Package infer works out a provider's schema from how a configuration uses it, and writes it as
// the declaration of a stand-in.
package infer

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A File is a parsed file, and the path at which Terraform reads it.
type File struct {
	Path string
	Body *hclsyntax.Body
}

// A Usage is what a configuration shows of its providers' types.
type Usage struct {
	modules map[string]*module
	types   map[typeKey]*shape
	items   map[*hclsyntax.AnonSymbolExpr]value
	depth   int
}

// A typeKey names a type. The provider's own arguments have the mode "arguments" and no name.
type typeKey struct{ provider, mode, name string }

// Read collects the usage in configuration and test files.
func Read(files []File) *Usage {
	u := &Usage{modules: map[string]*module{}, types: map[typeKey]*shape{}, items: map[*hclsyntax.AnonSymbolExpr]value{}}
	for _, f := range files {
		dir := path.Dir(f.Path)
		if strings.HasSuffix(f.Path, "test.hcl") && path.Base(dir) == "tests" {
			dir = path.Dir(dir)
		}
		if u.modules[dir] == nil {
			u.modules[dir] = &module{
				Usage: u, dir: dir, named: map[string][]*hclsyntax.Block{}, locals: map[string][]hcl.Expression{},
				sources: map[string]string{}, known: map[string]value{},
			}
		}
		for _, b := range f.Body.Blocks {
			u.modules[dir].add(b)
		}
	}
	// All that is written comes before all that is read, so that a read knows a block from an attribute.
	for _, pass := range []func(*module, *hclsyntax.Block){(*module).declare, (*module).read} {
		for _, dir := range slices.Sorted(maps.Keys(u.modules)) {
			for _, b := range u.modules[dir].blocks {
				pass(u.modules[dir], b)
			}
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
	key := typeKey{cmp.Or(m.sources[local], local), mode, name}
	if m.types[key] == nil {
		m.types[key] = &shape{kind: object, learns: true}
	}
	return m.types[key]
}

// typeOf returns the type that a block configures, or nil.
func (m *module) typeOf(b *hclsyntax.Block) *shape {
	switch {
	case b.Type == "provider" && len(b.Labels) == 1:
		return m.lookUp(b.Labels[0], "arguments", "")
	case len(b.Labels) != 2:
		return nil
	case !among(b.Type, "resource data ephemeral"):
		return nil
	}
	return m.lookUp(providerOf(b.Labels[0], b.Body), b.Type, b.Labels[0])
}

func providerOf(typeName string, body *hclsyntax.Body) string {
	local, _, _ := strings.Cut(typeName, "_")
	if a := body.Attributes["provider"]; a != nil {
		if refs := a.Expr.Variables(); len(refs) > 0 {
			return refs[0].RootName()
		}
		quoted, _, _ := strings.Cut(tfconfig.String(a.Expr), ".")
		return cmp.Or(quoted, local)
	}
	return local
}

// isMeta reports whether a name at the top of a block is Terraform's own and not the provider's.
func isMeta(b *hclsyntax.Block, name string) bool {
	if b.Type == "provider" {
		return among(name, "alias version for_each")
	}
	return among(name, "count for_each provider depends_on lifecycle provisioner connection")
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

func (m *module) declare(b *hclsyntax.Block) {
	if s := m.typeOf(b); s != nil {
		s.declare(b.Body, func(name string) bool { return isMeta(b, name) })
	} else if child := m.called(b); child != nil && b.Type == "module" {
		child.callers = append(child.callers, caller{m, b})
	}
	if !among(b.Type, "import moved removed") {
		return
	}
	// These may name a type that no resource block has.
	for _, a := range attributes(b.Body) {
		for _, t := range a.Expr.Variables() {
			names := []string{t.RootName()}
			for i := range t {
				if name := attributeName(t, i); name != "" {
					names = append(names, name)
				}
			}
			if n := len(names); n%2 == 0 && strings.Contains(names[n-2], "_") && among(a.Name, "from to") {
				m.lookUp(providerOf(names[n-2], b.Body), "resource", names[n-2])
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

// attributes returns a body's attributes in a fixed order, since the first use of a value decides its kind.
func attributes(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int { return cmp.Compare(a.Name, b.Name) })
}

func (m *module) read(b *hclsyntax.Block) {
	s := m.inside(b)
	switch target := m.typeOf(b); {
	case target != nil:
		s.with("self", value{target}).fill(target, b.Body, func(name string) bool { return isMeta(b, name) })
	case b.Type == "variable" && len(b.Labels) == 1:
		m.variable(b.Labels[0])
	case !among(b.Type, "terraform required_providers moved"):
		s.fill(nil, b.Body, func(string) bool { return true })
	}
}

// fill evaluates a body, and gives target the arguments that are not Terraform's own.
func (s *scope) fill(target *shape, body *hclsyntax.Body, meta func(string) bool) {
	for _, a := range attributes(body) {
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

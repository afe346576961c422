// Package infer works out a provider's schema from how a configuration uses it, and writes it as the
// declaration of a stand-in.
//
// It is abstract interpretation. Each expression is evaluated to the shapes that its value may have,
// through locals, variables and modules (expr.go, call.go). The shape of a provider's attribute
// starts out open, and each use narrows it (shape.go) and may ask something of its value (want.go).
// State adds the values that it holds (state.go). At the end shapes become types (types.go), unless
// a real schema gives those (schema.go), and made-up values are mended to fit their use (fit.go).
// So are those for variables and remote state (input.go).
//
// A writer turns all this into a declaration: its types and functions (write.go), and their inferred
// attributes and blocks (member.go).
package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A Usage is what a configuration shows of its providers' types.
type Usage struct {
	model   *tfconfig.Model
	modules map[string]*module
	types   map[typeKey]*shape
	items   map[*hclsyntax.AnonSymbolExpr]value
	// versions holds the highest schema version that state has of a type.
	versions map[typeKey]uint64
	// remoteStates holds the outputs that state has for each name of a terraform_remote_state.
	remoteStates map[string][]cty.Value
	// inputs holds the variables that nothing in the configuration gives a value, by folder and name.
	inputs map[tfconfig.ID]*shape
	depth  int
	// guarded says that try or can is around the expression being evaluated, so that it may fail.
	guarded bool
}

// A typeKey names a type or a function.
type typeKey struct {
	provider tfconfig.Source
	kind     standin.Kind
	name     string
}

// These stand in the place of a kind. The first two have no name.
const (
	ownArguments standin.Kind = "arguments"
	moduleMeta   standin.Kind = "provider_meta"
	identity     standin.Kind = "identity"
)

// Read collects the usage in a configuration and its tests.
func Read(model *tfconfig.Model) *Usage {
	u := &Usage{
		remoteStates: map[string][]cty.Value{},
		model:        model, modules: map[string]*module{}, types: map[typeKey]*shape{},
		items: map[*hclsyntax.AnonSymbolExpr]value{}, versions: map[typeKey]uint64{}, inputs: map[tfconfig.ID]*shape{},
	}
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

// Used returns a text that is the same for two configurations just if Uses is, for a provider.
func (u *Usage) Used(provider tfconfig.Source) string {
	var all []string
	for key := range u.types {
		if key.provider == provider {
			all = append(all, fmt.Sprint(key))
		}
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// Uses reports whether the configuration or its state has a type or a function of a provider.
func (u *Usage) Uses(provider tfconfig.Source, kind standin.Kind, name string) bool {
	return u.types[typeKey{provider, kind, name}] != nil
}

// Sets reports whether some block of a type sets an argument.
func (u *Usage) Sets(provider tfconfig.Source, kind standin.Kind, name, argument string) bool {
	s := u.types[typeKey{provider, kind, name}]
	return s != nil && s.fields[argument] != nil && s.child(argument).sets > 0
}

func (u *Usage) shapeOf(key typeKey) *shape {
	if u.types[key] == nil {
		u.types[key] = &shape{kind: object, learns: true}
	}
	return u.types[key]
}

func (m *module) lookUp(local string, kind standin.Kind, name string) *shape {
	return m.shapeOf(typeKey{m.model.SourceOf(m.dir, local), kind, name})
}

// typeOf returns the type that a declaration configures, or nil.
func (m *module) typeOf(c *tfconfig.Decl) *shape {
	switch {
	case c.Block.Type == "provider" && len(c.Block.Labels) == 1:
		return m.lookUp(c.Name(), ownArguments, "")
	case c.Provider() != "":
		return m.lookUp(c.Provider(), standin.Kind(c.Block.Type), c.Block.Labels[0])
	}
	return nil
}

// A part is a body that a provider's schema describes, and the test for what in it is Terraform's own.
type part struct {
	target *shape
	body   *hclsyntax.Body
	isMeta func(name string) bool
}

func everything(string) bool { return true }
func nothing(string) bool    { return false }

// parts returns the bodies of a declaration that go to a provider.
func (m *module) parts(c *tfconfig.Decl) (parts []part) {
	b, target := c.Block, m.typeOf(c)
	if target != nil && b.Type != "action" && b.Type != "list" {
		return []part{{target, b.Body, func(name string) bool { return tfconfig.IsMeta(b.Type, name) }}}
	}
	for _, inner := range b.Body.Blocks {
		if target != nil && inner.Type == "config" {
			parts = append(parts, part{target, inner.Body, nothing})
		} else if b.Type == "terraform" && inner.Type == "provider_meta" && len(inner.Labels) == 1 {
			parts = append(parts, part{m.lookUp(inner.Labels[0], moduleMeta, ""), inner.Body, nothing})
		}
	}
	return parts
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
	for _, p := range m.parts(c) {
		p.target.declare(p.body, p.isMeta)
	}
	if c.Block.Type == "list" && c.Provider() != "" {
		m.lookUp(c.Provider(), standin.Resource, c.Block.Labels[0])
	}
	if among(c.Block.Type, "import moved removed") { // these may name a type that no resource block has
		for _, argument := range []string{"from", "to"} {
			if name := tfconfig.AddressedType(c.Block.Body, argument); name != "" {
				m.lookUp(m.providerOf(c, name), standin.Resource, name)
			}
		}
	}
}

// providerOf returns the provider of a type that an import, moved or removed block names. If the
// resource is declared, that decides.
func (m *module) providerOf(c *tfconfig.Decl, typeName string) string {
	for _, r := range c.Refs {
		for _, target := range m.model.Declared(r.Target) {
			if target.IsResource() && target.Block.Labels[0] == typeName {
				return target.Provider()
			}
		}
	}
	return c.ProviderOf(typeName)
}

func (s *shape) declare(body *hclsyntax.Body, skip func(string) bool) {
	s.blocks++
	s.kind = object
	for name, a := range body.Attributes {
		if !skip(name) {
			child := s.child(name)
			child.sets++
			child.nullable = child.nullable || mayBeNull(a.Expr)
		}
	}
	written := map[*shape]bool{}
	for _, b := range body.Blocks {
		if name, inner := content(b); !skip(name) {
			child := s.child(name)
			if b.Type == "dynamic" {
				child.dynamic, child.labelled = true, child.labelled || b.Body.Attributes["labels"] != nil
			} else if child.labelled = child.labelled || len(b.Labels) == 1; !written[child] {
				child.static, written[child] = child.static+1, true
			}
			child.declare(inner, nothing)
		}
	}
}

// mayBeNull is false only where the form of an expression shows that it has a value.
func mayBeNull(expr hclsyntax.Expression) bool {
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		return e.Val.IsNull()
	case *hclsyntax.FunctionCallExpr:
		return among(e.Name, "try lookup one element tostring tonumber tobool tolist toset tomap sensitive nonsensitive")
	case *hclsyntax.ConditionalExpr:
		return mayBeNull(e.TrueResult) || mayBeNull(e.FalseResult)
	case *hclsyntax.TemplateExpr, *hclsyntax.TupleConsExpr, *hclsyntax.ObjectConsExpr, *hclsyntax.ForExpr, *hclsyntax.BinaryOpExpr:
		return false
	}
	return true
}

func (m *module) read(c *tfconfig.Decl) {
	b, s := c.Block, m.inside(c)
	for _, p := range m.parts(c) {
		s.with("self", value{p.target}).fill(p.target, p.body, p.isMeta)
	}
	switch {
	case c.Local != nil:
		m.local(c.Local.Name)
	case b.Type == "variable" && len(b.Labels) == 1:
		m.variable(b.Labels[0])
		for _, validation := range b.Body.Blocks {
			s.fill(nil, validation.Body, everything)
		}
	case b.Type == "import" && c.Arg("identity") != nil && tfconfig.AddressedType(b.Body, "to") != "":
		name := tfconfig.AddressedType(b.Body, "to")
		m.lookUp(m.providerOf(c, name), identity, name).spread(s.eval(c.Arg("identity").Expr))
	case !c.IsResource() && !among(b.Type, "terraform moved provider"):
		s.fill(nil, b.Body, everything)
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
			s.require(a.Expr)
		case a.Name == "ignore_changes" && target != nil:
			s.guarded = true
			for _, t := range a.Expr.Variables() {
				if t.RootName() != "all" {
					s.traverse(value{target.child(t.RootName())}, t[1:])
				}
			}
			s.guarded = false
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
			within.fill(target, inner, everything)
		} else {
			within.fill(target.child(name), inner, nothing)
		}
	}
}

// spread treats objects that are given as a whole as if each set its attributes in a block.
func (s *shape) spread(objects value) {
	for _, one := range objects {
		for name, v := range one.fields {
			if name != "" {
				child := s.child(name)
				child.sets, child.nullable, child.given = 1, true, child.given.or(v)
			}
		}
	}
}

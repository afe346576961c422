package infer

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A module is the blocks of one folder, by address. A file that is edited gives an address several.
type module struct {
	*Usage
	dir     string
	blocks  []*hclsyntax.Block
	named   map[string][]*hclsyntax.Block
	locals  map[string][]hcl.Expression
	outputs []*hclsyntax.Block
	callers []caller
	// sources maps the local names of providers to their own.
	sources map[string]string
	known   map[string]value
}

type caller struct {
	from  *module
	block *hclsyntax.Block
}

func (m *module) scope() *scope { return &scope{module: m} }

func (m *module) add(b *hclsyntax.Block) {
	m.blocks = append(m.blocks, b)
	address := strings.Join(append([]string{b.Type}, b.Labels...), ".")
	m.named[address] = append(m.named[address], b)
	switch b.Type {
	case "locals":
		for name, a := range b.Body.Attributes {
			m.locals[name] = append(m.locals[name], a.Expr)
		}
	case "output":
		m.outputs = append(m.outputs, b)
	case "check", "terraform":
		for _, inner := range b.Body.Blocks {
			if inner.Type == "data" || inner.Type == "required_providers" {
				m.add(inner)
			}
		}
	case "required_providers":
		for local, a := range b.Body.Attributes {
			pairs, _ := hcl.ExprMap(a.Expr)
			for _, pair := range pairs {
				if tfconfig.Word(pair.Key) == "source" {
					m.sources[local] = strings.ToLower(path.Base(tfconfig.String(pair.Value)))
				}
			}
		}
	}
}

func (m *module) called(b *hclsyntax.Block) *module {
	if a := b.Body.Attributes["source"]; a != nil && strings.HasPrefix(tfconfig.String(a.Expr), ".") {
		return m.modules[path.Join(m.dir, tfconfig.String(a.Expr))]
	}
	return nil
}

// once works a value out one time. A value that refers to itself is open.
func (m *module) once(key string, work func() value) value {
	v, ok := m.known[key]
	if !ok {
		m.known[key] = fixed(open)
		v = work()
		m.known[key] = v
	}
	return v
}

func attributeName(t hcl.Traversal, i int) string {
	if i < len(t) {
		if step, ok := t[i].(hcl.TraverseAttr); ok {
			return step.Name
		}
	}
	return ""
}

func (s *scope) reference(t hcl.Traversal) value {
	root, name := t.RootName(), attributeName(t, 1)
	for at := s; at != nil; at = at.outer {
		if at.name == root {
			return traverse(at.bound, t[1:])
		}
	}
	switch {
	case name == "":
		return fixed(open)
	case root == "path", root == "terraform":
		return fixed(text)
	case root == "count":
		return fixed(number)
	case root == "var":
		return traverse(s.variable(name), t[2:])
	case root == "local":
		return traverse(s.local(name), t[2:])
	case root == "module":
		return traverse(s.instances("module."+name), t[2:])
	case (root == "data" || root == "ephemeral") && len(t) > 2:
		return traverse(s.instances(root+"."+name+"."+attributeName(t, 2)), t[3:])
	}
	return traverse(s.instances("resource."+root+"."+name), t[2:])
}

func (m *module) local(name string) value {
	return m.once("local."+name, func() (v value) {
		for _, expr := range m.locals[name] {
			v = v.or(m.scope().eval(expr))
		}
		return v
	})
}

func (m *module) variable(name string) value {
	return m.once("var."+name, func() (v value) {
		for _, c := range m.callers {
			if a := c.block.Body.Attributes[name]; a != nil {
				v = v.or(c.from.inside(c.block).eval(a.Expr))
			}
		}
		for _, b := range m.named["variable."+name] {
			if a := b.Body.Attributes["type"]; a != nil {
				ty, _, diags := typeexpr.TypeConstraintWithDefaults(a.Expr)
				v.conform(ty)
				if !diags.HasErrors() && !ty.HasDynamicTypes() {
					return ofType(ty)
				}
			}
			if a := b.Body.Attributes["default"]; a != nil {
				v = v.or(m.scope().eval(a.Expr))
			}
		}
		if v == nil {
			return fixed(open)
		}
		return v
	})
}

// instances returns what a reference to a resource or a module call stands for.
func (m *module) instances(address string) value {
	return m.once(address, func() (v value) {
		for _, b := range m.named[address] {
			one := fixed(open)
			if b.Type != "module" && len(b.Labels) == 2 {
				one = value{m.typeOf(b)}
			} else if child := m.called(b); child != nil {
				one = child.results()
			}
			if b.Body.Attributes["count"] != nil {
				one = collection(list, one)
			} else if b.Body.Attributes["for_each"] != nil {
				one = collection(mapping, one)
			}
			v = v.or(one)
		}
		if v == nil {
			return fixed(open)
		}
		return v
	})
}

func (m *module) results() value {
	return m.once("outputs", func() value {
		fields := map[string]value{}
		for _, b := range m.outputs {
			if a := b.Body.Attributes["value"]; a != nil && len(b.Labels) == 1 {
				fields[b.Labels[0]] = fields[b.Labels[0]].or(m.scope().eval(a.Expr))
			}
		}
		return value{{kind: object, fields: fields}}
	})
}

// inside returns the scope of a block's body, where each may be bound.
func (m *module) inside(b *hclsyntax.Block) *scope {
	if a := b.Body.Attributes["for_each"]; a != nil {
		return m.scope().with("each", iterator(m.scope().eval(a.Expr).element(set)))
	}
	return m.scope()
}

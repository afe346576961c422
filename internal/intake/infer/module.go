package infer

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A module is one folder of the configuration.
type module struct {
	*Usage
	dir string
	// known holds the values that have been worked out, by address.
	known map[string]value
}

// declared returns the declarations of an address. A file that is edited gives it several.
func (m *module) declared(address string) []*tfconfig.Decl {
	return m.model.Declared(tfconfig.ID{Dir: m.dir, Addr: address})
}

func (m *module) scope() *scope { return &scope{module: m} }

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
	return traverse(s.instances(root+"."+name), t[2:])
}

func (m *module) local(name string) value {
	return m.once("local."+name, func() (v value) {
		for _, c := range m.declared("local." + name) {
			if c.Local != nil { // and not a resource of the type "local"
				v = v.or(m.scope().eval(c.Local.Expr))
			}
		}
		return v
	})
}

func (m *module) variable(name string) value {
	return m.once("var."+name, func() (v value) {
		for _, c := range m.model.Callers(m.dir) {
			if a := c.Arg(name); a != nil {
				v = v.or(m.modules[c.Dir].inside(c).eval(a.Expr))
			}
		}
		for _, c := range m.declared("var." + name) {
			if a := c.Arg("type"); a != nil {
				ty, _, diags := typeexpr.TypeConstraintWithDefaults(a.Expr)
				v.conform(ty)
				if !diags.HasErrors() && !ty.HasDynamicTypes() {
					return ofType(ty)
				}
			}
			if a := c.Arg("default"); a != nil {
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
		for _, c := range m.declared(address) {
			one := fixed(open)
			if c.IsResource() {
				one = value{m.typeOf(c)}
			} else if child := m.modules[c.Child]; child != nil {
				one = child.results()
			}
			if c.Arg("count") != nil {
				one = collection(list, one)
			} else if c.Arg("for_each") != nil {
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
		for _, c := range m.model.Decls {
			if a := c.Arg("value"); a != nil && c.Dir == m.dir && c.Block.Type == "output" {
				fields[c.Name()] = fields[c.Name()].or(m.scope().eval(a.Expr))
			}
		}
		return value{{kind: object, fields: fields}}
	})
}

// inside returns the scope of a block's body, where each may be bound.
func (m *module) inside(c *tfconfig.Decl) *scope {
	if a := c.Arg("for_each"); a != nil && c.Local == nil {
		return m.scope().with("each", iterator(m.scope().eval(a.Expr).element(set)))
	}
	return m.scope()
}

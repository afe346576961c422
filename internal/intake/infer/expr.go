package infer

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A scope is a module, and the names that are bound around an expression in it.
type scope struct {
	*module
	outer *scope
	name  string
	bound value
}

func (s *scope) with(name string, v value) *scope { return &scope{s.module, s, name, v} }

// iterator returns what each, or the iterator of a dynamic block, stands for.
func iterator(elem value) value {
	return value{{kind: object, fields: map[string]value{"key": fixed(text), "value": elem}}}
}

// maxDepth bounds the recursion through operators, locals and modules together.
const maxDepth = 2000

// eval returns the shapes of an expression, and records how it uses the attributes of providers.
func (s *scope) eval(expr hcl.Expression) value {
	if s.depth >= maxDepth {
		return fixed(open)
	}
	s.depth++
	defer func() { s.depth-- }()
	switch e := expr.(type) {
	case *hclsyntax.LiteralValueExpr:
		if e.Val.IsNull() {
			return nil
		}
		return ofType(e.Val.Type())
	case *hclsyntax.ParenthesesExpr:
		return s.eval(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.eval(e.Wrapped)
	case *hclsyntax.TemplateJoinExpr:
		s.eval(e.Tuple)
		return fixed(text)
	case *hclsyntax.TemplateExpr:
		for _, part := range e.Parts {
			s.eval(part)
		}
		return fixed(text)
	case *hclsyntax.ScopeTraversalExpr:
		return s.reference(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return traverse(s.eval(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		if key := s.eval(e.Key); len(key) == 1 && key[0].kind == text {
			return s.eval(e.Collection).element(mapping)
		}
		return s.eval(e.Collection).element(iterable)
	case *hclsyntax.SplatExpr:
		s.items[e.Item] = s.eval(e.Source).element(list)
		return collection(list, s.eval(e.Each))
	case *hclsyntax.AnonSymbolExpr:
		return s.items[e]
	case *hclsyntax.TupleConsExpr:
		return collection(list, s.all(e.Exprs))
	case *hclsyntax.ObjectConsExpr:
		return s.object(e)
	case *hclsyntax.ForExpr:
		return s.loop(e)
	case *hclsyntax.ConditionalExpr:
		s.eval(e.Condition).use(boolean)
		return s.eval(e.TrueResult).or(s.eval(e.FalseResult))
	case *hclsyntax.UnaryOpExpr:
		s.eval(e.Val).conform(e.Op.Type)
		return ofType(e.Op.Type)
	case *hclsyntax.BinaryOpExpr:
		left, right := s.eval(e.LHS), s.eval(e.RHS)
		left.or(right).conform(e.Op.Impl.Params()[0].Type)
		if len(right) == 1 && (right[0].kind == number || right[0].kind == boolean) {
			left.use(right[0].kind)
		}
		return ofType(e.Op.Type)
	case *hclsyntax.FunctionCallExpr:
		return s.call(e)
	}
	return fixed(open)
}

func (s *scope) all(exprs []hclsyntax.Expression) (v value) {
	for _, e := range exprs {
		v = v.or(s.eval(e))
	}
	return v
}

func (s *scope) object(e *hclsyntax.ObjectConsExpr) value {
	fields := map[string]value{}
	for _, item := range e.Items {
		name := hcl.ExprAsKeyword(item.KeyExpr)
		if key, ok := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr); ok && name == "" {
			s.eval(key.Wrapped)
			name = tfconfig.String(key.Wrapped)
		}
		fields[name] = fields[name].or(s.eval(item.ValueExpr))
	}
	return value{{kind: object, fields: fields}}
}

func (s *scope) loop(e *hclsyntax.ForExpr) value {
	inner := s.with(e.KeyVar, fixed(open)).with(e.ValVar, s.eval(e.CollExpr).element(iterable))
	if e.CondExpr != nil {
		inner.eval(e.CondExpr).use(boolean)
	}
	elem := inner.eval(e.ValExpr)
	if e.KeyExpr == nil {
		return collection(list, elem)
	}
	inner.eval(e.KeyExpr)
	if e.Group {
		elem = collection(list, elem)
	}
	return collection(mapping, elem)
}

func traverse(v value, steps hcl.Traversal) value {
	for _, step := range steps[:min(len(steps), 32)] {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			v = v.attribute(step.Name)
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String && !step.Key.IsNull() {
				v = v.attribute(step.Key.AsString())
			} else {
				v = v.element(list)
			}
		}
	}
	return v
}

func among(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

// call knows which functions take or give a collection, and which pass their elements on.
func (s *scope) call(e *hclsyntax.FunctionCallExpr) value {
	args := make([]value, max(len(e.Args), 3))
	var all value
	for i, arg := range e.Args {
		args[i] = s.eval(arg)
		if e.ExpandFinal && i == len(e.Args)-1 {
			args[i] = args[i].element(list)
		}
		all = all.or(args[i])
	}
	switch name := strings.TrimPrefix(e.Name, "core::"); {
	case among(name, "try coalesce sensitive nonsensitive ephemeralasnull"):
		return all
	case among(name, "tolist sort distinct compact reverse slice"):
		return collection(list, args[0].element(list))
	case among(name, "concat coalescelist"):
		return collection(list, all.element(list))
	case among(name, "toset setunion setintersection setsubtract"):
		return collection(set, all.element(list))
	case name == "flatten":
		return collection(list, args[0].element(list).each(flattened).each(flattened))
	case among(name, "element one"):
		return args[0].element(list)
	case name == "values":
		return collection(list, args[0].element(mapping))
	case name == "keys":
		args[0].use(mapping)
		return collection(list, fixed(text))
	case among(name, "merge tomap"):
		return collection(mapping, all.element(mapping))
	case name == "zipmap":
		return collection(mapping, args[1].element(list))
	case name == "lookup" && len(e.Args) > 1 && tfconfig.String(e.Args[1]) != "":
		return args[0].attribute(tfconfig.String(e.Args[1])).or(args[2])
	case name == "lookup":
		return args[0].element(mapping).or(args[2])
	case name == "join":
		args[1].use(list)
		return fixed(text)
	case among(name, "length index sum"):
		args[0].use(iterable)
		return fixed(number)
	case among(name, "contains alltrue anytrue"):
		args[0].use(list)
		return fixed(boolean)
	case among(name, "min max abs ceil floor pow tonumber"):
		all.use(number)
		return fixed(number)
	case among(name, "can tobool startswith endswith strcontains fileexists issensitive"):
		return fixed(boolean)
	case among(name, "split formatlist cidrsubnets"):
		return collection(list, fixed(text))
	case among(name, "format formatdate lower upper title replace substr chomp tostring file templatefile templatestring "+
		"timestamp plantimestamp uuid md5 sha1 sha256 cidrsubnet cidrhost basename dirname"),
		strings.HasSuffix(name, "encode"), strings.HasPrefix(name, "trim"):
		return fixed(text)
	}
	return fixed(open)
}

func flattened(s *shape) value {
	if s.kind == list || s.kind == set || (s.blocks > 0 && s.name != "") ||
		(s.kind == open && !s.indexed && listNameRE.MatchString(s.name)) {
		return value{s}.element(list)
	}
	return value{s}
}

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

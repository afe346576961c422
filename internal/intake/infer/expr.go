package infer

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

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
	return value{{kind: object, fields: map[string]value{"key": fixed(str), "value": elem}}}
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
		return fixed(kindOf(e.Val.Type()))
	case *hclsyntax.ParenthesesExpr:
		return s.eval(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return s.eval(e.Wrapped)
	case *hclsyntax.TemplateJoinExpr:
		s.eval(e.Tuple)
		return fixed(str)
	case *hclsyntax.TemplateExpr:
		for _, part := range e.Parts {
			s.present(s.eval(part).mark(func(s *shape) { s.printed = true }))
		}
		return fixed(str)
	case *hclsyntax.ScopeTraversalExpr:
		return s.reference(e.Traversal)
	case *hclsyntax.RelativeTraversalExpr:
		return s.traverse(s.eval(e.Source), e.Traversal)
	case *hclsyntax.IndexExpr:
		return s.index(s.eval(e.Collection), e.Key)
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
		s.present(s.eval(e.Condition).use(boolean))
		return s.eval(e.TrueResult).or(s.eval(e.FalseResult)).alike()
	case *hclsyntax.UnaryOpExpr:
		s.present(s.eval(e.Val).as(e.Op.Type))
		return fixed(kindOf(e.Op.Type))
	case *hclsyntax.BinaryOpExpr:
		left, right := s.eval(e.LHS), s.eval(e.RHS)
		if ty := e.Op.Impl.Params()[0].Type; ty != cty.DynamicPseudoType {
			s.present(left.or(right).as(ty))
		}
		if len(right) == 1 && (right[0].kind == number || right[0].kind == boolean) {
			left.use(right[0].kind)
		}
		return fixed(kindOf(e.Op.Type))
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
	key := inner.eval(e.KeyExpr)
	if e.Group {
		elem = collection(list, elem)
	}
	return value{{kind: mapping, elem: elem, keyedBy: key}}
}

func (s *scope) traverse(v value, steps hcl.Traversal) value {
	for _, step := range steps[:min(len(steps), 32)] {
		switch step := step.(type) {
		case hcl.TraverseAttr:
			v = s.member(v, step.Name)
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String && !step.Key.IsNull() {
				v = s.member(v, step.Key.AsString())
			} else {
				position, _ := wholeNumber(step.Key)
				s.atLeast(v, position+1)
				v = v.element(list)
			}
		}
	}
	return v
}

// member returns an attribute or a key that the value must have.
func (s *scope) member(v value, name string) value {
	s.hasKey(v, name)
	return v.attribute(name)
}

// index returns the element of v under a key that is not written as a constant.
func (s *scope) index(v value, keyExpr hclsyntax.Expression) value {
	key := s.eval(keyExpr)
	if len(v) == 1 && !v[0].learns && v[0].kind == object && len(v[0].fields) > 0 && v[0].fields[""] == nil {
		s.demand(key, oneOf(slices.Sorted(maps.Keys(v[0].fields))))
	}
	if position, ok := s.number(keyExpr); ok {
		s.atLeast(v, position+1)
	} else if name := s.text(keyExpr); name != "" {
		s.hasKey(v, name)
	} else if len(key) == 1 && key[0].kind == number {
		s.atLeast(v, max(key[0].length, 1))
	}
	if len(key) > 0 && !slices.ContainsFunc(key, func(k *shape) bool { return k.kind != str }) {
		return v.element(mapping)
	}
	return v.element(iterable)
}

// constant follows a variable or a local value to the expression that gives it its value, if there is only one.
func (s *scope) constant(expr hclsyntax.Expression) hclsyntax.Expression {
	expr, _ = s.source(expr)
	return expr
}

// source is constant, and also returns the module that the expression is written in.
func (m *module) source(expr hclsyntax.Expression) (hclsyntax.Expression, *module) {
	for range 16 {
		e, ok := expr.(*hclsyntax.ScopeTraversalExpr)
		if !ok || len(e.Traversal) != 2 {
			break
		}
		declared, callers := m.declared(tfconfig.AddressOf(e.Traversal)), m.model.Callers(m.dir)
		if len(declared) != 1 {
			break
		}
		switch c := declared[0]; {
		case c.Local != nil:
			expr = c.Local.Expr
		case c.Block.Type != "variable", len(callers) > 1:
			return expr, m
		case len(callers) == 1 && callers[0].Arg(c.Name()) != nil:
			expr, m = callers[0].Arg(c.Name()).Expr, m.modules[callers[0].Dir]
		case c.Arg("default") != nil:
			expr = c.Arg("default").Expr
		}
	}
	return expr, m
}

// text returns the constant string that an expression stands for, or "".
func (s *scope) text(expr hclsyntax.Expression) string {
	const depth = 3
	return s.textWithin(expr, depth)
}

// textWithin is text for templates that refer to templates, down to a depth.
func (m *module) textWithin(expr hclsyntax.Expression, depth int) (text string) {
	const mostParts = 8
	expr, m = m.source(expr)
	template, ok := expr.(*hclsyntax.TemplateExpr)
	if !ok {
		return ""
	} else if text := tfconfig.String(template); text != "" || depth == 0 || len(template.Parts) > mostParts {
		return text
	}
	for _, part := range template.Parts {
		piece := m.textWithin(part, depth-1)
		if literal, ok := part.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String {
			piece = literal.Val.AsString()
		}
		if piece == "" || len(text)+len(piece) > maxLength {
			return ""
		}
		text += piece
	}
	return text
}

// number returns the constant whole number that an expression stands for.
func (s *scope) number(expr hclsyntax.Expression) (int, bool) {
	if literal, ok := s.constant(expr).(*hclsyntax.LiteralValueExpr); ok {
		return wholeNumber(literal.Val)
	}
	return 0, false
}

func wholeNumber(v cty.Value) (int, bool) {
	var n int32
	ok := v.Type() == cty.Number && !v.IsNull() && v.IsKnown() && gocty.FromCtyValue(v, &n) == nil
	return int(n), ok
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
		guarded := m.guarded
		m.guarded = false // a try around a reference does not cover what it refers to
		v = work()
		m.guarded = guarded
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
			return s.traverse(at.bound, t[1:])
		}
	}
	switch {
	case name == "":
		return fixed(open)
	case root == "path", root == "terraform":
		return fixed(str)
	case root == "count":
		return fixed(number)
	case root == "var":
		return s.traverse(s.variable(name), t[2:])
	case root == "local":
		return s.traverse(s.local(name), t[2:])
	case root == "module":
		return s.traverse(s.instances("module."+name), t[2:])
	case (root == "data" || root == "ephemeral") && len(t) > 2:
		return s.traverse(s.instances(root+"."+name+"."+attributeName(t, 2)), t[3:])
	}
	return s.traverse(s.instances(root+"."+name), t[2:])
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
		declared, ty := m.declared("var."+name), cty.DynamicPseudoType
		isGiven := v != nil
		for _, c := range declared {
			if a := c.Arg("type"); a != nil {
				if written, _, diags := typeexpr.TypeConstraintWithDefaults(a.Expr); !diags.HasErrors() {
					ty = written
				}
			}
			if a := c.Arg("default"); a != nil {
				v, isGiven = v.or(m.scope().eval(a.Expr)), true
			}
		}
		if !isGiven {
			input := &shape{learns: true, name: name}
			m.inputs[tfconfig.ID{Dir: m.dir, Addr: name}], v = input, value{input}.or(fixed(open))
		}
		return v.as(ty)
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

// inside returns the scope of a block's body, where each or count may be bound.
func (m *module) inside(c *tfconfig.Decl) *scope {
	if a := c.Arg("for_each"); a != nil && c.Local == nil {
		return m.scope().with("each", iterator(m.scope().eval(a.Expr).element(set)))
	}
	if a := c.Arg("count"); a != nil && c.Local == nil {
		index := &shape{kind: number}
		index.length, _ = m.scope().number(a.Expr)
		return m.scope().with("count", value{{kind: object, fields: map[string]value{"index": {index}}}})
	}
	return m.scope()
}

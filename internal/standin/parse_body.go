package standin

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// body reads attributes and nested blocks into b, over what a schema may have put there.
// other is called for any block that is not a nested one.
func (p *parser) body(b *block, body *hclsyntax.Body, other func(*hclsyntax.Block)) {
	for name, a := range body.Attributes {
		if b.blocks[name] != nil {
			p.errorf(a.NameRange, "%s is a block in the schema", name)
			continue
		}
		b.attributes[name] = p.attribute(b.attributes[name], a)
	}
	seen := map[string]bool{}
	for _, inner := range body.Blocks {
		if !slices.Contains([]string{nestSingle, nestList, nestSet, nestMap}, inner.Type) {
			other(inner)
			continue
		}
		if !p.labels(inner, 1) {
			continue
		}
		name := inner.Labels[0]
		if seen[name] || b.attributes[name] != nil || !hclsyntax.ValidIdentifier(name) {
			p.errorf(inner.DefRange(), "%q is declared twice, or is not a valid name", name)
			continue
		}
		seen[name] = true
		if b.blocks[name] == nil {
			b.blocks[name] = &nested{block: newBlock()}
		}
		p.nested(b.blocks[name], inner)
	}
}

func (p *parser) nested(n *nested, b *hclsyntax.Block) {
	n.nesting = b.Type
	p.body(n.block, b.Body, func(inner *hclsyntax.Block) {
		if inner.Type != "settings" {
			p.unknown(inner.DefRange(), "a kind of block", inner.Type, nestSingle, nestList, nestSet, nestMap, "settings")
			return
		}
		p.labels(inner, 0)
		p.noBlocks(inner)
		for name, a := range inner.Body.Attributes {
			switch {
			case name == "min_items":
				n.minItems = constant[int64](p, a.Expr)
			case name == "max_items":
				n.maxItems = constant[int64](p, a.Expr)
			case !p.behaviour(&n.behaviour, name, a.Expr):
				p.unknown(a.NameRange, "a setting of a nested block", name, "min_items",
					"max_items", "force_new", atPlan, atApply, atRead, atUpgrade)
			}
		}
	})
	switch limited := n.minItems != 0 || n.maxItems != 0; {
	case n.nesting == nestSet && n.objectType().HasDynamicTypes():
		p.errorf(b.DefRange(), "Terraform allows no attribute of type any inside a set block")
	case n.minItems < 0, n.maxItems < 0, n.maxItems > 0 && n.minItems > n.maxItems:
		p.errorf(b.DefRange(), "min_items and max_items contradict each other")
	case limited && n.nesting == nestMap, limited && n.nesting == nestSingle && (n.minItems != 1 || n.maxItems != 1):
		p.errorf(b.DefRange(), "min_items and max_items are for list and set blocks; a single block is required if both are 1")
	}
}

// behaviour reads a setting that attributes and blocks share, and reports whether name is one.
func (p *parser) behaviour(b *behaviour, name string, expr hcl.Expression) bool {
	switch name {
	case "force_new":
		b.forceNew = constant[bool](p, expr)
	case atPlan, atApply, atRead, atUpgrade:
		if b.returns == nil {
			b.returns = map[string]hcl.Expression{}
		}
		b.returns[name] = expr
	default:
		return false
	}
	return true
}

func (p *parser) typeOf(expr hcl.Expression) cty.Type {
	ty, diags := typeexpr.TypeConstraint(expr)
	p.diags = append(p.diags, diags...)
	if !ty.Equals(ty.WithoutOptionalAttributesDeep()) {
		p.errorf(expr.Range(), "protocol 5 has no optional() in types; use a nested block, or the type any")
	}
	return ty
}

// attribute reads "name = TYPE" or "name = { SETTINGS }". a is what a schema says, or nil.
func (p *parser) attribute(a *attribute, from *hclsyntax.Attribute) *attribute {
	fresh := a == nil
	if fresh {
		a = &attribute{ty: cty.String}
	}
	settings, ok := from.Expr.(*hclsyntax.ObjectConsExpr)
	if !ok {
		a.ty, a.optional = p.typeOf(from.Expr), a.optional || fresh
		return a
	}
	given := map[string]bool{}
	flags := map[string]*bool{
		"required": &a.required, "optional": &a.optional, "computed": &a.computed, "sensitive": &a.sensitive, "write_only": &a.writeOnly,
	}
	for _, item := range settings.Items {
		name := constant[string](p, item.KeyExpr)
		if given[name] {
			p.errorf(item.KeyExpr.Range(), "%s is given twice", name)
		}
		given[name] = true
		switch {
		case name == "type":
			a.ty = p.typeOf(item.ValueExpr)
		case name == "default":
			a.fallback = item.ValueExpr
		case name == "value":
			a.madeUp = item.ValueExpr
		case flags[name] != nil:
			*flags[name] = constant[bool](p, item.ValueExpr)
		case !p.behaviour(&a.behaviour, name, item.ValueExpr):
			p.unknown(item.KeyExpr.Range(), "a setting of an attribute", name, "type", "required", "optional", "computed",
				"sensitive", "write_only", "force_new", "default", "value", atPlan, atApply, atRead, atUpgrade)
		}
	}
	a.computed = a.computed || a.madeUp != nil
	if fresh && !given["optional"] {
		a.optional = !a.required && (!a.computed || a.fallback != nil)
	}
	switch {
	case a.required && (a.optional || a.computed || a.fallback != nil):
		p.errorf(from.NameRange, "%s is required, so it cannot be optional or computed, or have a default or a value", from.Name)
	case !a.required && !a.optional && !a.computed:
		p.errorf(from.NameRange, "%s must be required, optional or computed", from.Name)
	case a.writeOnly && (a.computed || a.fallback != nil):
		p.errorf(from.NameRange, "%s is write-only, so it cannot be computed or have a default", from.Name)
	}
	return a
}

// check evaluates each expression of r on unknown values, which finds wrong names and types.
func (p *parser) check(provider *Provider, r *resource) {
	whole := cty.UnknownVal(r.objectType())
	s := scope{
		operation: cty.UnknownVal(cty.String), config: whole,
		prior: whole, provider: cty.UnknownVal(provider.arguments.objectType()),
	}
	try := func(s scope, expr hcl.Expression, self, ty cty.Type) {
		if expr != nil {
			_, diags := s.eval(expr, cty.UnknownVal(self), cty.UnknownVal(ty), ty)
			p.diags = append(p.diags, diags...)
		}
	}
	tryReturns := func(b behaviour, self, ty cty.Type) {
		for moment, expr := range b.returns {
			s := s
			if moment == atUpgrade { // the old state may have any shape
				s.prior = cty.DynamicVal
			}
			try(s, expr, self, ty)
		}
	}
	var walk func(b *block)
	walk = func(b *block) {
		self := b.objectType()
		for _, a := range b.attributes {
			try(s, a.fallback, self, a.ty)
			try(s, a.madeUp, self, a.ty)
			tryReturns(a.behaviour, self, a.ty)
		}
		for _, n := range b.blocks {
			tryReturns(n.behaviour, self, n.valueType())
			walk(n.block)
		}
	}
	walk(r.block)
	for _, f := range r.faults {
		try(s, f.when, whole.Type(), cty.Bool)
		try(s, f.error, whole.Type(), cty.String)
		try(s, f.warning, whole.Type(), cty.String)
		if f.delay != nil {
			_, diags := s.duration(f.delay)
			p.diags = append(p.diags, diags...)
		}
	}
}

package standin

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/text"
)

// attributeSuffix turns the keyword of a nested block, such as list, into that of a nested attribute.
const attributeSuffix = "_attribute"

// body reads attributes and nested blocks into b, over what a schema may have put there.
// other is called for any block that declares neither.
func (p *parser) body(b *block, body *hclsyntax.Body, other func(*hclsyntax.Block)) {
	for name, a := range body.Attributes {
		if n := b.blocks[name]; n != nil {
			p.errorf(a.NameRange, "%s is a block in the schema; write %s %q { }", name, n.nesting, name)
			continue
		}
		b.attributes[name] = p.attribute(b.attributes[name], a, false)
	}
	seen := map[string]bool{}
	for _, inner := range body.Blocks {
		nesting, isAttribute := strings.CutSuffix(inner.Type, attributeSuffix)
		if !slices.Contains(nestings(), nesting) {
			other(inner)
			continue
		}
		if !p.labels(inner, 1) {
			continue
		}
		switch name := inner.Labels[0]; {
		case seen[name] || body.Attributes[name] != nil || !hclsyntax.ValidIdentifier(name):
			p.errorf(inner.DefRange(), "%q is declared twice, or is not a valid name", name)
		case isAttribute && b.blocks[name] != nil:
			p.errorf(inner.DefRange(), "%s is a block in the schema; write %s %q { }", name, b.blocks[name].nesting, name)
		case !isAttribute && b.attributes[name] != nil:
			p.errorf(inner.DefRange(), "%s is an attribute in the schema, and not a block", name)
		case isAttribute:
			b.attributes[name] = p.nestedAttribute(b.attributes[name], nesting, inner)
		default:
			b.blocks[name] = p.nestedBlock(b.blocks[name], inner)
		}
		seen[inner.Labels[0]] = true
	}
}

// unknownBlock reports a block that declares no nested block or attribute, and is none of others.
func (p *parser) unknownBlock(b *hclsyntax.Block, others ...string) {
	known := nestings()
	for _, nesting := range nestings() {
		known = append(known, nesting+attributeSuffix)
	}
	p.unknown(b.DefRange(), "a kind of block", b.Type, append(known, others...)...)
}

// A setting is one name and value that describes an attribute or a nested block.
type setting struct {
	name  string
	at    hcl.Range
	value hcl.Expression
}

// nest reads the members of a nested block or attribute into n, and returns its own settings.
func (p *parser) nest(n *nest, b *hclsyntax.Block) (settings []setting) {
	p.body(n.block, b.Body, func(inner *hclsyntax.Block) {
		if inner.Type != "settings" {
			p.unknownBlock(inner, "settings")
			return
		}
		p.labels(inner, 0)
		p.noBlocks(inner)
		for name, a := range inner.Body.Attributes {
			settings = append(settings, setting{name, a.NameRange, a.Expr})
		}
	})
	if n.nesting == nestSet && n.contains(func(a *attribute) bool { return a.writeOnly }) {
		p.errorf(b.DefRange(), "Terraform allows no write-only attribute inside a set")
	}
	return settings
}

// nestedBlock reads a block such as list "NAME" { }. n is what a schema says, or nil.
func (p *parser) nestedBlock(n *nestedBlock, b *hclsyntax.Block) *nestedBlock {
	if n == nil {
		n = &nestedBlock{nest: nest{block: newBlock()}, behaviour: behaviour{declared: b.DefRange().Ptr()}}
	}
	n.nesting = b.Type
	for _, s := range p.nest(&n.nest, b) {
		switch {
		case s.name == "min_items":
			n.minItems = constant[int64](p, s.value)
		case s.name == "max_items":
			n.maxItems = constant[int64](p, s.value)
		case !p.behaviour(&n.behaviour, s):
			p.unknown(s.at, "a setting of a nested block", s.name, "min_items", "max_items",
				"computed", "value", "force_new", atPlan, atApply, atRead, atUpgrade)
		}
	}
	if n.computed = n.computed || n.madeUp != nil; n.computed {
		n.declared = b.DefRange().Ptr() // no schema file has a computed block
	}
	switch limited, holdsAny := n.minItems != 0 || n.maxItems != 0, n.objectType().HasDynamicTypes(); {
	case n.nesting == nestSet && holdsAny:
		p.errorf(b.DefRange(), "Terraform allows no attribute of type any inside a set block")
	case n.computed && holdsAny:
		p.errorf(b.DefRange(), "a computed block cannot hold an attribute of type any")
	case n.minItems < 0, n.maxItems < 0, n.maxItems > 0 && n.minItems > n.maxItems:
		p.errorf(b.DefRange(), "min_items and max_items contradict each other")
	case limited && n.nesting == nestMap, limited && n.nesting == nestSingle && (n.minItems != 1 || n.maxItems != 1):
		p.errorf(b.DefRange(), "min_items and max_items are for list and set blocks; a single block is required if both are 1")
	}
	return n
}

var blockNameRE = text.Regexp(`^[a-z0-9_]+$`)

// checkBlockNames finds the names for which Terraform would reject the provider's whole schema.
func (p *parser) checkBlockNames(b *block) {
	for name, n := range b.blocks {
		if n.declared != nil && !blockNameRE().MatchString(name) {
			p.errorf(*n.declared, "Terraform allows only lower-case letters, digits and underscores in the name of a block")
		}
		p.checkBlockNames(n.block)
	}
}

// nestedAttribute reads a block such as list_attribute "NAME" { }. a is what a schema says, or nil.
func (p *parser) nestedAttribute(a *attribute, nesting string, b *hclsyntax.Block) *attribute {
	fresh := a == nil
	if fresh {
		a = &attribute{}
	}
	if a.members == nil {
		a.members, a.declared = &nest{block: newBlock()}, b.DefRange().Ptr()
	}
	a.members.nesting = nesting
	heldAny := a.members.objectType().HasDynamicTypes()
	settings := p.nest(a.members, b)
	for _, n := range a.members.blocks {
		p.errorf(*n.declared, "a nested attribute cannot hold a block; write %s%s", n.nesting, attributeSuffix)
	}
	for _, s := range settings {
		if s.name == "type" {
			p.errorf(s.at, "the type of a nested attribute follows from its members")
			return a
		}
	}
	a.ty = a.members.collectionType()
	if nesting != nestSingle && !heldAny && a.ty.HasDynamicTypes() {
		p.errorf(b.DefRange(), "Terraform cannot handle the type any inside a %s, whose elements must all have one type", b.Type)
	}
	p.attributeSettings(a, settings, fresh)
	p.checkFlags(a, b.Labels[0], b.DefRange())
	return a
}

// behaviour reads a setting that attributes and blocks share, and reports whether s is one.
func (p *parser) behaviour(b *behaviour, s setting) bool {
	switch s.name {
	case "force_new":
		b.forceNew = constant[bool](p, s.value)
	case "computed":
		b.computed = constant[bool](p, s.value)
	case "value":
		b.madeUp = s.value
	case atPlan, atApply, atRead, atUpgrade:
		if b.returns == nil {
			b.returns = map[string]hcl.Expression{}
		}
		b.returns[s.name] = s.value
	default:
		return false
	}
	return true
}

func (p *parser) typeOf(expr hcl.Expression) cty.Type {
	ty, diags := typeexpr.TypeConstraint(expr)
	p.diags = append(p.diags, diags...)
	if !ty.Equals(ty.WithoutOptionalAttributesDeep()) {
		p.errorf(expr.Range(), "a provider has no optional() in types; declare a nested attribute, as in single%s \"NAME\" { }", attributeSuffix)
	}
	return ty
}

// attribute reads "name = TYPE" or "name = { SETTINGS }". a is what a schema says, or nil.
func (p *parser) attribute(a *attribute, from *hclsyntax.Attribute, inIdentity bool) *attribute {
	fresh := a == nil
	if fresh {
		a = &attribute{ty: cty.String, behaviour: behaviour{declared: &from.NameRange}}
	}
	settings := []setting{{"type", from.NameRange, from.Expr}}
	if object, ok := from.Expr.(*hclsyntax.ObjectConsExpr); ok {
		settings = nil
		for _, item := range object.Items {
			settings = append(settings, setting{constant[string](p, item.KeyExpr), item.KeyExpr.Range(), item.ValueExpr})
		}
	}
	if !inIdentity {
		p.attributeSettings(a, settings, fresh)
		p.checkFlags(a, from.Name, from.NameRange)
		return a
	}
	// Every part of an identity is computed. Its only flag says whether an import must give it.
	known := []string{"type", "required", "value", atPlan, atApply, atRead, atUpgrade}
	for _, s := range settings {
		if !slices.Contains(known, s.name) {
			p.unknown(s.at, "a setting of an identity's attribute", s.name, known...)
		}
	}
	p.attributeSettings(a, settings, fresh)
	return a
}

// attributeSettings applies settings to a. An attribute is fresh if no schema has given it flags.
func (p *parser) attributeSettings(a *attribute, settings []setting, fresh bool) {
	given := map[string]bool{}
	flags := map[string]*bool{"required": &a.required, "optional": &a.optional, "sensitive": &a.sensitive, "write_only": &a.writeOnly}
	for _, s := range settings {
		if given[s.name] {
			p.errorf(s.at, "%s is given twice", s.name)
		}
		given[s.name] = true
		switch {
		case s.name == "type":
			a.ty, a.members = p.typeOf(s.value), nil
		case s.name == "default":
			a.fallback = s.value
		case flags[s.name] != nil:
			*flags[s.name] = constant[bool](p, s.value)
		case !p.behaviour(&a.behaviour, s):
			p.unknown(s.at, "a setting of an attribute", s.name, "type", "required", "optional", "computed",
				"sensitive", "write_only", "force_new", "default", "value", atPlan, atApply, atRead, atUpgrade)
		}
	}
	a.computed = a.computed || a.madeUp != nil
	if fresh && !given["optional"] {
		a.optional = !a.required && (!a.computed || a.fallback != nil)
	}
}

func (p *parser) checkFlags(a *attribute, name string, at hcl.Range) {
	switch {
	case a.required && (a.optional || a.computed || a.fallback != nil):
		p.errorf(at, "%s is required, so it cannot be optional or computed, or have a default or a value", name)
	case !a.required && !a.optional && !a.computed:
		p.errorf(at, "%s must be required, optional or computed", name)
	case a.writeOnly && (a.computed || a.fallback != nil):
		p.errorf(at, "%s is write-only, so it cannot be computed or have a default", name)
	}
}

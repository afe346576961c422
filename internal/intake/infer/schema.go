package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/standin"
)

// schemaOf returns the real schema of a type, or nil.
func (w *writer) schemaOf(key typeKey) *tfjson.Schema {
	switch {
	case w.Schema == nil:
		return nil
	case key.kind == ownArguments:
		return cmp.Or(w.Schema.ConfigSchema, &tfjson.Schema{})
	case key.kind == standin.Action && w.Schema.ActionSchemas[key.name] != nil:
		return &tfjson.Schema{Block: w.Schema.ActionSchemas[key.name].Block}
	}
	return map[standin.Kind]map[string]*tfjson.Schema{
		standin.Resource: w.Schema.ResourceSchemas, standin.DataSource: w.Schema.DataSourceSchemas,
		standin.Ephemeral: w.Schema.EphemeralResourceSchemas, standin.ListResource: w.Schema.ListResourceSchemas,
	}[key.kind][key.name]
}

// realBody writes a block of a real schema, with what its uses and its state add to that. If the
// schema stays in its file, it writes only what is added.
func (w *writer) realBody(at site, schema *tfjson.SchemaBlock) body {
	schema = cmp.Or(schema, &tfjson.SchemaBlock{})
	b := body{types: map[string]cty.Type{}}
	at.passDown()
	misfits := map[string]bool{}
	for name := range at.fields {
		if w.OtherVersion && !fits(at.child(name), schema.Attributes[name], schema.NestedBlocks[name]) {
			misfits[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(schema.Attributes)) {
		a := *schema.Attributes[name]
		if w.OtherVersion && a.Required && at.child(name).sets < at.blocks && at.child(name).blocks == 0 {
			a.Required, a.Optional, w.guessed = false, true, true
		}
		if !misfits[name] {
			w.realAttribute(&b, at, at.child(name), &a)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(schema.NestedBlocks)) {
		if !misfits[name] {
			w.realBlock(&b, at, at.child(name), schema.NestedBlocks[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(misfits)) {
		w.guessed = true
		w.infer(&b, at, at.child(name))
	}
	return b
}

// fits reports whether the uses of s suit what a schema has under its name: an attribute, a nested
// block or neither. Between major versions, providers turn blocks into attributes and drop arguments.
func fits(s *shape, a *tfjson.SchemaAttribute, block *tfjson.SchemaBlockType) bool {
	switch {
	case block != nil:
		return s.sets == 0
	case a == nil:
		return s.sets == 0 && s.blocks == 0 && !s.read
	case s.positional && a.AttributeNestedType != nil && nestingOf(a.AttributeNestedType.NestingMode) == "single":
		return false
	case s.blocks > 0: // the older SDK lets a list or a set of objects be written as blocks
		return a.AttributeType != cty.NilType && isSequence(a.AttributeType) && a.AttributeType.ElementType().IsObjectType()
	}
	return s.sets == 0 || a.Optional || a.Required
}

func (w *writer) realAttribute(b *body, at site, s *shape, a *tfjson.SchemaAttribute) {
	var own settings
	if w.File == "" {
		own.flag("required", a.Required)
		own.flag("optional", a.Optional && a.Computed)
		own.flag("computed", a.Computed)
		own.flag("sensitive", a.Sensitive)
		own.flag("write_only", a.WriteOnly)
	}
	if n := a.AttributeNestedType; n != nil {
		nesting := nestingOf(n.NestingMode)
		inner := at.inside(s, nesting)
		inner.concrete = true
		if nesting != "map" {
			inner.spread(s.givenObjects())
		}
		members := w.realBody(inner, &tfjson.SchemaBlock{Attributes: n.Attributes})
		b.types[s.name] = nestedType(nesting, members.types)
		if a.Computed && (s.length > 1 || (nesting == "map" && len(s.keys) > 0)) {
			own.add("value", madeUp(s, b.types[s.name], at.spot.Inside(s.name)))
		}
		if members.configure(own); w.File == "" || !members.isEmpty() {
			b.nest(fmt.Sprintf("%s_attribute %q", nesting, s.name), members)
		}
		return
	}
	ty := cty.DynamicPseudoType
	if a.AttributeType != cty.NilType {
		ty = a.AttributeType.WithoutOptionalAttributesDeep()
	}
	b.types[s.name] = ty
	switch spot := at.spot.Inside(s.name); {
	case !at.computes(), a.WriteOnly:
	case a.Computed:
		own.add("value", madeUp(s, ty, spot))
	case a.Required:
	case at.mayLack(s) && at.keeps(s, ty): // a schema does not show the defaults that state holds
		own.flag("optional", true)
		own.add("value", "null")
	case s.needed && s.sets == 0 && s.blocks == 0 && ty.IsPrimitiveType(): // it must have a default
		own.add("default", literal(fit(s, standin.MadeUp(ty, spot), spot)))
	}
	switch own = at.likeState(own, s, ty); {
	case w.File == "":
		b.set(s.name, own.of(ty))
	case len(own) > 0:
		b.set(s.name, own.String())
	}
}

func (w *writer) realBlock(b *body, at site, s *shape, n *tfjson.SchemaBlockType) {
	nesting := nestingOf(n.NestingMode)
	members := body{}
	// A block that nothing writes or reads is empty in every plan, whatever it could hold.
	if s.blocks > 0 || s.read || s.stores(isFilled) || n.MinItems > 0 {
		members = w.realBody(at.inside(s, nesting), n.Block)
	}
	b.types[s.name] = nestedType(nesting, members.types)
	var own settings
	if w.File == "" && (nesting == "list" || nesting == "set" || (nesting == "single" && n.MinItems == 1)) {
		if n.MinItems > 0 {
			own.add("min_items", fmt.Sprint(n.MinItems))
		}
		if n.MaxItems > 0 || nesting == "single" {
			own.add("max_items", fmt.Sprint(max(n.MaxItems, 1)))
		}
	}
	own.flag("computed", n.MinItems == 0 && !b.types[s.name].HasDynamicTypes() && w.isComputedBlock(at, s, nesting))
	if members.configure(own); w.File == "" || !members.isEmpty() {
		b.nest(fmt.Sprintf("%s %q", nesting, s.name), members)
	}
}

func nestingOf(mode tfjson.SchemaNestingMode) string {
	if among(string(mode), "list set map") {
		return string(mode)
	}
	return "single"
}

func (w *writer) realFunction(f *tfjson.FunctionSignature) (b body, returns cty.Type) {
	returns = f.ReturnType.WithoutOptionalAttributesDeep()
	if w.File != "" {
		return b, returns
	}
	b.set("returns", typeexpr.TypeString(returns))
	parameter := func(keyword string, i int, p *tfjson.FunctionParameter) {
		var inner body
		inner.set("type", typeexpr.TypeString(p.Type.WithoutOptionalAttributesDeep()))
		if p.IsNullable {
			inner.set("allow_null", "true")
		}
		name := p.Name
		if !hclsyntax.ValidIdentifier(name) {
			name = parameterName(i)
		}
		b.nest(fmt.Sprintf("%s %q", keyword, name), inner)
	}
	for i, p := range f.Parameters {
		parameter("parameter", i, p)
	}
	if f.VariadicParameter != nil {
		parameter("variadic", len(f.Parameters), f.VariadicParameter)
	}
	return b, returns
}

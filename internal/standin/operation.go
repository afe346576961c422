package standin

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/zclconf/go-cty/cty"
)

// An operation is one request about one object. It works out the values to return.
type operation struct {
	scope
	*resource
	// diagnostics go to Terraform. mistakes are faults of the declaration, or of the stand-in itself.
	diagnostics []*tfprotov5.Diagnostic
	mistakes    hcl.Diagnostics
}

func (o *operation) evaluate(expr hcl.Expression, self, value cty.Value, ty cty.Type) cty.Value {
	v, diags := o.eval(expr, self, value, ty)
	o.mistakes = append(o.mistakes, diags...)
	if diags.HasErrors() {
		return value
	}
	return v
}

// failed records err as the stand-in's own, and reports whether there was one.
func (o *operation) failed(err error) bool {
	if err != nil {
		o.mistakes = append(o.mistakes, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: fmt.Sprintf("%s: %v", o.name, err)})
	}
	return err != nil
}

// plan completes what Terraform proposes: defaults where the configuration is silent, and unknown
// for what is computed in a new block.
func (o *operation) plan(b *block, proposed, config, prior cty.Value) cty.Value {
	values := fields(proposed)
	for name, a := range b.attributes {
		unset := values[name].IsNull() || (present(config) && config.GetAttr(name).IsNull())
		switch {
		case a.writeOnly:
			values[name] = cty.NullVal(a.ty)
		case unset && a.fallback != nil:
			values[name] = o.evaluate(a.fallback, proposed, values[name], a.ty)
		case a.computed && values[name].IsNull() && present(prior): // old releases lose it inside a set
			values[name] = prior.GetAttr(name)
		case a.computed && values[name].IsNull():
			values[name] = cty.UnknownVal(a.ty)
		}
	}
	for name, n := range b.blocks {
		values[name] = n.mapBlocks(values[name], func(key, inner cty.Value) cty.Value {
			innerConfig := n.counterpart(field(config, name), key, func(c cty.Value) bool { return n.agrees(c, inner) })
			asNew := sync.OnceValue(func() cty.Value { return o.plan(n.block, inner, innerConfig, cty.NilVal) })
			innerPrior := n.counterpart(field(prior, name), key, func(p cty.Value) bool { return n.agrees(asNew(), p) })
			if !present(innerPrior) {
				return asNew()
			}
			return o.plan(n.block, inner, innerConfig, innerPrior)
		})
	}
	return cty.ObjectVal(values)
}

// complete makes up a value for whatever is unknown.
func (o *operation) complete(b *block, object cty.Value, seed string) cty.Value {
	values := fields(object)
	var declared []string
	for name, a := range b.attributes {
		if a.madeUp != nil && !values[name].IsKnown() {
			declared = append(declared, name)
		}
		values[name], _ = cty.Transform(values[name], func(_ cty.Path, v cty.Value) (cty.Value, error) {
			if v.IsKnown() {
				return v, nil
			}
			return makeUp(v.Type(), name, seed), nil
		})
	}
	for name, n := range b.blocks {
		if !values[name].IsKnown() {
			values[name] = b.empty().GetAttr(name)
		}
		values[name] = n.mapBlocks(values[name], func(key, inner cty.Value) cty.Value {
			return o.complete(n.block, inner, seed+name+key.GoString())
		})
	}
	self := cty.ObjectVal(values)
	for _, name := range declared {
		values[name] = o.evaluate(b.attributes[name].madeUp, self, values[name], b.attributes[name].ty)
	}
	return cty.ObjectVal(values)
}

// misbehave replaces values by what the declaration says to return at this moment.
func (o *operation) misbehave(b *block, moment string, object cty.Value) cty.Value {
	values := fields(object)
	for name, a := range b.attributes {
		if expr := a.returns[moment]; expr != nil {
			values[name] = o.evaluate(expr, object, values[name], a.ty)
		}
	}
	for name, n := range b.blocks {
		values[name] = n.mapBlocks(values[name], func(_, inner cty.Value) cty.Value { return o.misbehave(n.block, moment, inner) })
		if expr := n.returns[moment]; expr != nil {
			values[name] = o.evaluate(expr, object, values[name], n.valueType())
		}
	}
	return cty.ObjectVal(values)
}

// replacing returns the names of the attributes and blocks whose change forces replacement.
func (b *block) replacing(prior, planned cty.Value) []string {
	var names []string
	before, after := b.forcing(prior), b.forcing(planned)
	for _, name := range sortedKeys(after) {
		if !before[name].RawEquals(after[name]) {
			names = append(names, name)
		}
	}
	return names
}

// forcing returns the parts of an object that force replacement, by top-level name.
func (b *block) forcing(object cty.Value) map[string]cty.Value {
	parts := map[string]cty.Value{}
	for name, a := range b.attributes {
		if a.forceNew {
			parts[name] = object.GetAttr(name)
		}
	}
	for name, n := range b.blocks {
		if n.forceNew || (!object.GetAttr(name).IsKnown() && n.anyForceNew()) {
			parts[name] = object.GetAttr(name)
		} else if n.anyForceNew() {
			// Keyed by content in a set, whose order depends on the other attributes too.
			inner := map[string]cty.Value{}
			n.mapBlocks(object.GetAttr(name), func(key, element cty.Value) cty.Value {
				part := cty.ObjectVal(n.forcing(element))
				if n.nesting == nestSet {
					key = part
				}
				inner[key.GoString()] = part
				return element
			})
			parts[name] = cty.ObjectVal(inner)
		}
	}
	return parts
}

func (b *block) anyForceNew() bool {
	for _, a := range b.attributes {
		if a.forceNew {
			return true
		}
	}
	for _, n := range b.blocks {
		if n.forceNew || n.anyForceNew() {
			return true
		}
	}
	return false
}

// invent returns an object that nothing has created, as for an import.
func (o *operation) invent(id string) cty.Value {
	values := fields(o.empty())
	for name, a := range o.attributes {
		if a.required && !a.writeOnly {
			values[name] = cty.UnknownVal(a.ty)
		}
	}
	values["id"] = o.idValue(id)
	return o.complete(o.block, o.plan(o.block, cty.ObjectVal(values), cty.NilVal, cty.NilVal), id)
}

func (r *resource) idValue(id string) cty.Value {
	if number, err := cty.ParseNumberVal(id); err == nil && r.attributes["id"].ty == cty.Number {
		return number
	}
	return cty.StringVal(id)
}

// decodeOld reads stored state. If it is old, what has an upgrade expression is left null, since
// its type may have changed.
func (o *operation) decodeOld(data []byte, old bool) (cty.Value, error) {
	var object map[string]json.RawMessage
	if old && json.Unmarshal(data, &object) == nil {
		for name := range object {
			a, n := o.attributes[name], o.blocks[name]
			if (a != nil && a.returns[atUpgrade] != nil) || (n != nil && n.returns[atUpgrade] != nil) {
				delete(object, name)
			}
		}
		data, _ = json.Marshal(object)
	}
	return o.decode(data)
}

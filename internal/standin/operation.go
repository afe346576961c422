package standin

import (
	"fmt"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

// An operation is one request about one object. It works out the values to return.
type operation struct {
	scope
	*resource
	*outcome
	owner  *Provider
	remote *Remote
	// keepsWriteOnly says that what plan returns is a configuration, and never goes to Terraform.
	keepsWriteOnly bool
}

// An outcome is what went wrong in a request.
type outcome struct {
	// diagnostics go to Terraform. mistakes are faults of the declaration, or of the stand-in itself.
	diagnostics []*tfprotov6.Diagnostic
	mistakes    hcl.Diagnostics
}

// newOperation returns an operation that has no configuration and no prior state yet.
func newOperation(p *Provider, r *resource, remote *Remote, name string, arguments cty.Value) *operation {
	none := cty.NullVal(r.objectType())
	o := &operation{resource: r, outcome: &outcome{}, owner: p, remote: remote, scope: scope{
		operation: cty.StringVal(name), config: none, prior: none, provider: arguments, private: cty.NullVal(cty.String),
	}}
	if p.meta != nil {
		o.meta = cty.NullVal(p.meta.objectType())
	}
	if r.identity != nil {
		o.scope.identity = cty.NullVal(r.identity.objectType())
	}
	return o
}

// on returns an operation on an object of type r that is part of the same request.
func (o *operation) on(r *resource, name string) *operation {
	inner := newOperation(o.owner, r, o.remote, name, o.provider)
	inner.outcome, inner.meta = o.outcome, o.meta
	return inner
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

func (o *operation) maker() maker {
	return maker{typeName: o.name, config: o.config, provider: o.provider}
}

// plan completes what Terraform proposes: defaults where the configuration is silent, and unknown
// for what is computed in a new object.
func (o *operation) plan(b *block, proposed, config, prior cty.Value) cty.Value {
	values := fields(proposed)
	// kept has the nested attributes and blocks that only the stand-in sets, and that stay as they were.
	kept := map[string]bool{}
	for name, a := range b.attributes {
		unset := values[name].IsNull() || (present(config) && config.GetAttr(name).IsNull())
		switch {
		case a.writeOnly && !o.keepsWriteOnly, name == recording.LabelArgument && o.memory != nil && o.memory.labelsInstances:
			values[name] = cty.NullVal(a.ty)
		case unset && a.fallback != nil:
			values[name] = o.evaluate(a.fallback, proposed, values[name], a.ty)
		case a.computed && values[name].IsNull() && present(prior): // old releases lose it inside a set
			values[name], kept[name] = prior.GetAttr(name), true
		case a.computed && values[name].IsNull():
			values[name] = cty.UnknownVal(a.ty)
		default:
			kept[name] = unset
		}
	}
	for name, n := range b.blocks {
		if kept[name] = n.computed && n.isEmpty(values[name]); kept[name] && present(prior) {
			values[name] = prior.GetAttr(name)
		} else if kept[name] {
			values[name] = cty.UnknownVal(n.valueType())
		}
	}
	for name, n := range b.nests() {
		if !kept[name] {
			values[name] = o.planNest(n, values[name], field(config, name), field(prior, name))
		}
	}
	return cty.ObjectVal(values)
}

// planNest plans each object of n beside the one that corresponds to it in config and in prior.
func (o *operation) planNest(n *nest, proposed, config, prior cty.Value) cty.Value {
	return n.mapObjects(proposed, func(key, inner cty.Value) cty.Value {
		innerConfig := n.counterpart(config, key, func(c cty.Value) bool { return n.agrees(c, inner) })
		asNew := sync.OnceValue(func() cty.Value { return o.plan(n.block, inner, innerConfig, cty.NilVal) })
		innerPrior := n.counterpart(prior, key, func(p cty.Value) bool { return n.agrees(asNew(), p) })
		if !present(innerPrior) {
			return asNew()
		}
		return o.plan(n.block, inner, innerConfig, innerPrior)
	})
}

// complete makes up a value for whatever is unknown in an object. parent is the name that the
// object has in the one around it, or "".
func (o *operation) complete(b *block, object cty.Value, parent, seed string) cty.Value {
	values := fields(object)
	for name, n := range b.nests() {
		values[name] = n.mapObjects(values[name], func(key, inner cty.Value) cty.Value {
			return o.complete(n.block, inner, name, seed+name+key.GoString())
		})
	}
	for name, n := range b.blocks {
		if !values[name].IsKnown() && !n.computed {
			values[name] = n.none()
		}
	}
	madeUp := map[string]bool{}
	for name, v := range values {
		if v.IsWhollyKnown() {
			continue
		}
		madeUp[name] = !v.IsKnown()
		values[name], _ = cty.Transform(v, func(_ cty.Path, v cty.Value) (cty.Value, error) {
			if v.IsKnown() {
				return v, nil
			}
			return o.maker().value(v.Type(), place{parent: parent, name: name, seed: seed}), nil
		})
	}
	return o.applyDeclared(b, cty.ObjectVal(values), func(name string) bool { return madeUp[name] })
}

// applyDeclared puts what the declaration gives as the value of an attribute or a block in the place
// of the made-up one, at any depth.
func (o *operation) applyDeclared(b *block, object cty.Value, isMadeUp func(name string) bool) cty.Value {
	values := fields(object)
	for name, n := range b.nests() {
		if isMadeUp(name) {
			values[name] = n.mapObjects(values[name], func(_, inner cty.Value) cty.Value {
				return o.applyDeclared(n.block, o.withDefaults(n.block, inner), func(string) bool { return true })
			})
		}
	}
	self := cty.ObjectVal(values)
	values = fields(self)
	for name, behaviour := range b.behaviours() {
		if behaviour.madeUp == nil || !isMadeUp(name) {
			continue
		}
		values[name] = o.evaluate(behaviour.madeUp, self, values[name], b.typeOf(name))
		if n := b.blocks[name]; n != nil {
			values[name] = b.normal(cty.ObjectVal(values)).GetAttr(name)
		}
	}
	return cty.ObjectVal(values)
}

// withDefaults gives a made-up object the values that a plan would have given it.
func (o *operation) withDefaults(b *block, object cty.Value) cty.Value {
	values := fields(object)
	for name, a := range b.attributes {
		if a.writeOnly {
			values[name] = cty.NullVal(a.ty)
		} else if a.fallback != nil {
			values[name] = o.evaluate(a.fallback, object, cty.NullVal(a.ty), a.ty)
		}
	}
	return cty.ObjectVal(values)
}

// misbehave replaces values by what the declaration says to return at this moment.
func (o *operation) misbehave(b *block, moment string, object cty.Value) cty.Value {
	values := fields(object)
	for name, n := range b.nests() {
		values[name] = n.mapObjects(values[name], func(_, inner cty.Value) cty.Value { return o.misbehave(n.block, moment, inner) })
	}
	for name, behaviour := range b.behaviours() {
		if expr := behaviour.returns[moment]; expr != nil {
			values[name] = o.evaluate(expr, object, values[name], b.typeOf(name))
		}
	}
	return cty.ObjectVal(values)
}

// privateAt returns the private data to give Terraform at this moment: what the declaration says,
// or else what Terraform gave.
func (o *operation) privateAt(moment string, self cty.Value, received []byte) []byte {
	expr := o.resource.private[moment]
	if expr == nil {
		return received
	}
	if v := o.evaluate(expr, self, o.scope.private, cty.String); present(v) {
		return []byte(v.AsString())
	}
	return nil
}

// invent returns an object that nothing has created, as for an import. It has the given values, and
// made-up ones for whatever else is required or computed.
func (o *operation) invent(id string, given map[string]cty.Value) cty.Value {
	values := fields(o.withRequired(o.normal(cty.ObjectVal(given))))
	if o.hasPlainID() {
		values["id"] = o.idValue(id)
	}
	return o.complete(o.block, o.plan(o.block, cty.ObjectVal(values), cty.NilVal, cty.NilVal), "", id)
}

// hasPlainID reports whether the stand-in can give out ids. A schema file may use the name for something else.
func (r *resource) hasPlainID() bool {
	id := r.attributes["id"]
	return id != nil && (id.ty == cty.String || id.ty == cty.Number)
}

func (r *resource) idValue(id string) cty.Value {
	if number, err := cty.ParseNumberVal(id); err == nil && r.attributes["id"].ty == cty.Number {
		return number
	}
	return cty.StringVal(id)
}

package standin

import (
	"cmp"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

// identify returns the identity of an object. known is the identity so far, which may be null or
// have null parts. An identity never changes by itself, so the parts that it has are kept.
func (o *operation) identify(object, known cty.Value) cty.Value {
	values := map[string]cty.Value{}
	for name, a := range o.resource.identity.attributes {
		if values[name] = field(known, name); values[name].IsNull() {
			values[name], _ = o.identityPart(name, a, object)
		}
	}
	return cty.ObjectVal(values)
}

// identityPart returns the value for one attribute of an object's identity: its declared value, the
// attribute of that name of the object or of the provider, or else a made-up one. own says that it
// comes from the object.
func (o *operation) identityPart(name string, a *attribute, object cty.Value) (v cty.Value, own bool) {
	v = maker{typeName: o.name, config: object, provider: o.provider}.value(a.ty, place{name: name, seed: idOf(object)})
	if argument, err := convert.Convert(field(o.provider, name), a.ty); err == nil && present(argument) {
		v = argument
	}
	if attribute, err := convert.Convert(field(object, name), a.ty); err == nil && present(attribute) {
		v, own = attribute, true
	}
	if a.madeUp != nil {
		v, own = o.evaluate(a.madeUp, object, v, a.ty), true
	}
	return v, own
}

// identityAt returns the identity to give Terraform for an object at this moment, or cty.NilVal if
// there is none.
func (o *operation) identityAt(moment string, object cty.Value) cty.Value {
	if o.resource.identity == nil || !present(object) {
		return cty.NilVal
	}
	// An identity that the object has is returned as it is, even with null parts, as real ones have.
	identity := o.scope.identity
	if !present(identity) {
		identity = o.identify(object, identity)
	}
	return o.misidentify(moment, object, identity)
}

// misidentify is misbehave for an identity, whose expressions have the object as self.
func (o *operation) misidentify(moment string, object, identity cty.Value) cty.Value {
	values := fields(identity)
	for name, a := range o.resource.identity.attributes {
		if expr := a.returns[moment]; expr != nil {
			values[name] = o.evaluate(expr, object, values[name], a.ty)
		}
	}
	return cty.ObjectVal(values)
}

// hasIdentity reports whether an import with the identity wanted means this object. The parts that
// come from the object decide. Others, such as a made-up account, count only if there are none.
func (o *operation) hasIdentity(object, wanted cty.Value) bool {
	equal, compared := map[bool]bool{true: true, false: true}, map[bool]bool{}
	for name, a := range o.resource.identity.attributes {
		if want := field(wanted, name); present(want) {
			got, own := o.identityPart(name, a, object)
			equal[own], compared[own] = equal[own] && got.RawEquals(want), true
		} else if a.required {
			return false
		}
	}
	if compared[true] {
		return equal[true]
	}
	return compared[false] && equal[false]
}

// importByIdentity returns the id of the object that has an identity, and values for its attributes
// in case it has to be invented.
func (o *operation) importByIdentity(identity cty.Value) (id string, given map[string]cty.Value) {
	given = map[string]cty.Value{}
	var required []string
	for name, a := range o.resource.identity.attributes {
		if a.required {
			required = append(required, stringField(identity, name))
		}
		if target := o.attributes[name]; target != nil && present(field(identity, name)) {
			if v, err := convert.Convert(identity.GetAttr(name), target.ty); err == nil {
				given[name] = v
			}
		}
	}
	// An object that exists comes before a deleted one with the same identity.
	deleted := ""
	for _, found := range o.all() {
		switch {
		case !present(found.value) || !o.hasIdentity(found.value, identity):
		case found.deleted:
			deleted = found.id
		default:
			return found.id, given
		}
	}
	if id = cmp.Or(deleted, idOf(identity)); id == "" && len(required) == 1 && o.has("id") && o.typeOf("id") == cty.String {
		id = required[0]
	}
	return cmp.Or(id, o.idFrom(fsx.Hash(o.name, identity.GoString()))), given
}

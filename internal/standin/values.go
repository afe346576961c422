package standin

import (
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

func present(v cty.Value) bool { return !v.IsNull() && v.IsKnown() }

func null() cty.Value { return cty.NullVal(cty.DynamicPseudoType) }

// field returns an attribute of an object, or null if there is no such object or attribute.
func field(object cty.Value, name string) cty.Value {
	if !present(object) || !object.Type().IsObjectType() || !object.Type().HasAttribute(name) {
		return null()
	}
	return object.GetAttr(name)
}

// stringField returns an attribute of an object as a string, or "" if it has no such value.
func stringField(object cty.Value, name string) string {
	v, err := convert.Convert(field(object, name), cty.String)
	if err != nil || !present(v) {
		return ""
	}
	return v.AsString()
}

func idOf(object cty.Value) string { return stringField(object, "id") }

// fields returns a copy of an object's attributes.
func fields(object cty.Value) map[string]cty.Value {
	values := map[string]cty.Value{}
	maps.Copy(values, object.AsValueMap())
	return values
}

// elementAt returns the element of any collection or object that has this name or position, or null.
func elementAt(collection, key cty.Value) cty.Value {
	if !present(collection) || !collection.CanIterateElements() {
		return null()
	}
	position := int64(0)
	for k, element := range collection.Elements() {
		if collection.Type().IsSetType() {
			k = cty.NumberIntVal(position)
		}
		if position++; k.RawEquals(key) {
			return element
		}
	}
	return null()
}

// mapObjects replaces each object in the value of n. The key is a position or a map key.
func (n *nest) mapObjects(v cty.Value, f func(key, object cty.Value) cty.Value) cty.Value {
	switch {
	case !present(v):
		return v
	case n.nesting == nestSingle:
		return f(cty.Zero, v)
	case v.LengthInt() == 0:
		return v
	}
	var list []cty.Value
	byKey := map[string]cty.Value{}
	for key, element := range v.Elements() {
		if n.nesting == nestSet {
			key = cty.NumberIntVal(int64(len(list)))
		}
		if present(element) {
			element = f(key, element)
		}
		list = append(list, element)
		if n.nesting == nestMap {
			byKey[key.AsString()] = element
		}
	}
	switch ty := v.Type(); {
	case ty.IsSetType():
		return cty.SetVal(list)
	case ty.IsListType() && cty.CanListVal(list):
		return cty.ListVal(list)
	case ty.IsMapType() && cty.CanMapVal(byKey):
		return cty.MapVal(byKey)
	case n.nesting == nestMap:
		return cty.ObjectVal(byKey)
	}
	return cty.TupleVal(list)
}

// isEmpty reports whether the value of n is known to hold no object.
func (n *nest) isEmpty(v cty.Value) bool {
	return v.IsNull() || (v.IsKnown() && n.nesting != nestSingle && v.LengthInt() == 0)
}

// counterpart returns the object in another value of n that corresponds to the one at key, or null.
// The objects of a set have no key, so same picks one.
func (n *nest) counterpart(other, key cty.Value, same func(cty.Value) bool) cty.Value {
	switch {
	case n.nesting == nestSingle:
		return other
	case n.nesting != nestSet:
		return elementAt(other, key)
	case present(other):
		for _, element := range other.Elements() {
			if present(element) && same(element) {
				return element
			}
		}
	}
	return null()
}

// agrees reports whether two objects are the same, leaving aside what the stand-in fills in and
// partial lacks.
func (b *block) agrees(partial, full cty.Value) bool {
	for name, a := range b.attributes {
		v, other := partial.GetAttr(name), full.GetAttr(name)
		switch filled := a.computed || a.fallback != nil; {
		case filled && !present(v):
		case a.members != nil && present(v) && present(other):
			if !a.members.allAgree(v, other) {
				return false
			}
		case !v.RawEquals(other):
			return false
		}
	}
	for name, n := range b.blocks {
		v := partial.GetAttr(name)
		if filled := n.computed && (!v.IsKnown() || n.isEmpty(v)); !filled && !n.allAgree(v, full.GetAttr(name)) {
			return false
		}
	}
	return true
}

// allAgree is agrees for two values of n.
func (n *nest) allAgree(partial, full cty.Value) bool {
	same, unmatched := true, 0
	n.mapObjects(full, func(_, inner cty.Value) cty.Value { unmatched++; return inner })
	n.mapObjects(partial, func(key, inner cty.Value) cty.Value {
		other := n.counterpart(full, key, func(other cty.Value) bool { return n.agrees(inner, other) })
		same, unmatched = same && present(other) && (n.nesting == nestSet || n.agrees(inner, other)), unmatched-1
		return inner
	})
	return same && unmatched == 0
}

// empty returns a block's value with nothing set.
func (b *block) empty() cty.Value { return b.normal(cty.EmptyObjectVal) }

// normal gives an object exactly the attributes of b, and gives absent nested blocks the empty value
// that Terraform expects in place of null.
func (b *block) normal(object cty.Value) cty.Value {
	values := map[string]cty.Value{}
	for name, a := range b.attributes {
		v := field(object, name)
		// A value needs converting only inside blocks that hold the type any, where no decoder has seen its type.
		if converted, err := convert.Convert(v, a.ty); err == nil && !v.Type().Equals(a.ty) {
			v = converted
		}
		values[name] = v
	}
	for name, n := range b.blocks {
		if v := field(object, name); v.IsNull() {
			values[name] = n.none()
		} else {
			values[name] = n.mapObjects(v, func(_, inner cty.Value) cty.Value { return n.normal(inner) })
		}
	}
	return cty.ObjectVal(values)
}

// none is the value of n where no such block is written.
func (n *nestedBlock) none() cty.Value {
	switch ty := n.valueType(); {
	case n.nesting == nestSingle:
		return cty.NullVal(ty)
	case ty.IsSetType():
		return cty.SetValEmpty(ty.ElementType())
	case ty.IsListType():
		return cty.ListValEmpty(ty.ElementType())
	case ty.IsMapType():
		return cty.MapValEmpty(ty.ElementType())
	case n.nesting == nestMap:
		return cty.EmptyObjectVal
	}
	return cty.EmptyTupleVal
}

// withRequired makes unknown what an object lacks and a configuration for it must have, so that
// values get made up for it.
func (b *block) withRequired(object cty.Value) cty.Value {
	values := fields(object)
	for name, a := range b.attributes {
		if a.required && !a.writeOnly && values[name].IsNull() {
			values[name] = cty.UnknownVal(a.ty)
		}
	}
	for name, n := range b.blocks {
		if n.minItems == 0 || !n.isEmpty(values[name]) {
			continue
		}
		switch ty := n.valueType(); {
		case n.nesting == nestSingle:
			values[name] = n.empty()
		case ty.IsSetType():
			values[name] = cty.SetVal([]cty.Value{n.empty()})
		case ty.IsListType():
			values[name] = cty.ListVal(slices.Repeat([]cty.Value{n.empty()}, int(n.minItems)))
		default:
			values[name] = cty.TupleVal(slices.Repeat([]cty.Value{n.empty()}, int(n.minItems)))
		}
	}
	for name, n := range b.nests() {
		values[name] = n.mapObjects(values[name], func(_, inner cty.Value) cty.Value { return n.withRequired(inner) })
	}
	return cty.ObjectVal(values)
}

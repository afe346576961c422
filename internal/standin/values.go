package standin

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

func present(v cty.Value) bool { return !v.IsNull() && v.IsKnown() }

// field returns an attribute of an object, or null if there is no object.
func field(object cty.Value, name string) cty.Value {
	if !present(object) {
		return cty.NullVal(cty.DynamicPseudoType)
	}
	return object.GetAttr(name)
}

// fields returns a copy of an object's attributes.
func fields(object cty.Value) map[string]cty.Value {
	values := map[string]cty.Value{}
	maps.Copy(values, object.AsValueMap())
	return values
}

// mapBlocks replaces each block in the value of n. The key is an index or a map key.
func (n *nested) mapBlocks(v cty.Value, f func(key, block cty.Value) cty.Value) cty.Value {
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

// counterpart returns the block in another value of n that corresponds to the one at key, or null.
// The blocks of a set have no key, so same picks one.
func (n *nested) counterpart(other, key cty.Value, same func(cty.Value) bool) cty.Value {
	if n.nesting == nestSingle {
		return other
	}
	if present(other) {
		for k, element := range other.Elements() {
			if (n.nesting == nestSet && present(element) && same(element)) || (n.nesting != nestSet && k.RawEquals(key)) {
				return element
			}
		}
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

// agrees reports whether two blocks are the same, leaving aside what the stand-in fills in and
// partial lacks.
func (b *block) agrees(partial, full cty.Value) bool {
	for name, a := range b.attributes {
		v := partial.GetAttr(name)
		if filled := a.computed || a.fallback != nil; (!filled || present(v)) && !v.RawEquals(full.GetAttr(name)) {
			return false
		}
	}
	for name, n := range b.blocks {
		same, unmatched := true, 0
		n.mapBlocks(full.GetAttr(name), func(_, inner cty.Value) cty.Value { unmatched++; return inner })
		n.mapBlocks(partial.GetAttr(name), func(key, inner cty.Value) cty.Value {
			other := n.counterpart(full.GetAttr(name), key, func(other cty.Value) bool { return n.agrees(inner, other) })
			same, unmatched = same && present(other) && (n.nesting == nestSet || n.agrees(inner, other)), unmatched-1
			return inner
		})
		if !same || unmatched != 0 {
			return false
		}
	}
	return true
}

// empty returns a block's value with nothing set.
func (b *block) empty() cty.Value { return b.normal(hollow(cty.NullVal(b.objectType()))) }

// normal gives absent nested blocks the empty value that Terraform expects in place of null.
func (b *block) normal(object cty.Value) cty.Value {
	values := fields(object)
	for name, n := range b.blocks {
		switch ty := n.valueType(); {
		case !values[name].IsNull() || n.nesting == nestSingle:
			values[name] = n.mapBlocks(values[name], func(_, inner cty.Value) cty.Value { return n.normal(inner) })
		case ty.IsSetType():
			values[name] = cty.SetValEmpty(ty.ElementType())
		case ty.IsListType():
			values[name] = cty.ListValEmpty(ty.ElementType())
		case ty.IsMapType():
			values[name] = cty.MapValEmpty(ty.ElementType())
		case n.nesting == nestMap:
			values[name] = cty.EmptyObjectVal
		default:
			values[name] = cty.EmptyTupleVal
		}
	}
	return cty.ObjectVal(values)
}

// decode reads state that another schema may have written: what b lacks is dropped, and what the
// state lacks is null.
func (b *block) decode(data []byte) (cty.Value, error) {
	v, err := ctyjson.Unmarshal(conform(data, b.objectType()), b.objectType())
	if err != nil || v.IsNull() {
		return v, err
	}
	return b.normal(v), nil
}

// conform drops the attributes in JSON that ty does not have. What has the wrong shape is left
// for the decoder to report.
func conform(data json.RawMessage, ty cty.Type) json.RawMessage {
	var object map[string]json.RawMessage
	var list []json.RawMessage
	switch {
	case (ty.IsObjectType() || ty.IsMapType()) && json.Unmarshal(data, &object) == nil:
		for name, inner := range object {
			switch {
			case ty.IsMapType():
				object[name] = conform(inner, ty.ElementType())
			case ty.HasAttribute(name):
				object[name] = conform(inner, ty.AttributeType(name))
			default:
				delete(object, name)
			}
		}
		data, _ = json.Marshal(object)
	case (ty.IsListType() || ty.IsSetType()) && json.Unmarshal(data, &list) == nil:
		for i := range list {
			list[i] = conform(list[i], ty.ElementType())
		}
		data, _ = json.Marshal(list)
	}
	return data
}

// makeUp returns a value of type ty for the attribute name, the same for the same seed.
func makeUp(ty cty.Type, name, seed string) cty.Value {
	hash := fsx.Hash(seed, name)
	number, _ := strconv.ParseInt(hash[:4], 16, 64)
	element := func(ty cty.Type, i int) cty.Value { return makeUp(ty, name, fmt.Sprint(seed, i)) }
	switch {
	case ty == cty.Bool:
		return cty.False
	case ty == cty.Number:
		return cty.NumberIntVal(1 + number%9)
	case ty.IsObjectType():
		values := map[string]cty.Value{}
		for inner, innerType := range ty.AttributeTypes() {
			values[inner] = makeUp(innerType, inner, hash)
		}
		return cty.ObjectVal(values)
	case ty.IsTupleType():
		var values []cty.Value
		for i, innerType := range ty.TupleElementTypes() {
			values = append(values, element(innerType, i))
		}
		return cty.TupleVal(values)
	case ty.IsMapType():
		return cty.MapVal(map[string]cty.Value{"key": element(ty.ElementType(), 0)})
	case ty.IsCollectionType():
		values := []cty.Value{element(ty.ElementType(), 0)}
		if ty.ElementType().IsPrimitiveType() {
			values = append(values, element(ty.ElementType(), 1), element(ty.ElementType(), 2))
		}
		if ty.IsSetType() {
			return cty.SetVal(values)
		}
		return cty.ListVal(values)
	// Configurations hand these two kinds of string to functions that parse them.
	case strings.Contains(name, "cidr"):
		return cty.StringVal(fmt.Sprintf("10.%d.0.0/16", number%256))
	case strings.HasSuffix(name, "json"):
		return cty.StringVal(fmt.Sprintf(`{"id":%q}`, hash[:8]))
	}
	return cty.StringVal(name + "-" + hash[:8])
}

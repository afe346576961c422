package recording

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// A Value is a value of Terraform's as JSON, or "" for none. An object leaves out its null attributes.
// What is not known is {"$unknown":true}, and what the schema lets be of any type is {"$type":...,"$value":...}.
// A key of the user's that starts with "$" gets another.
type Value string

const (
	null    Value = "null"
	unknown Value = `{"$unknown":true}`
)

// MarshalJSON writes the value as it is.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(v, null)), nil }

// UnmarshalJSON takes the value as it is.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value(data)
	return nil
}

// Encode returns a value that has the type ty in a schema. Equal values give equal text.
func Encode(v cty.Value, ty cty.Type) Value {
	switch {
	case ty == cty.DynamicPseudoType && v.Type() != ty:
		name, _ := ctyjson.MarshalType(v.Type()) // the protocol has no type that fails
		return `{"$type":` + Value(name) + `,"$value":` + Encode(v, v.Type()) + "}"
	case !v.IsKnown():
		return unknown
	case v.IsNull():
		return null
	case ty == cty.String:
		return marshal(v.AsString())
	case ty == cty.Bool:
		return marshal(v.True())
	case ty == cty.Number && v.AsBigFloat().IsInf():
		return marshal(v.AsBigFloat().String())
	case ty == cty.Number:
		return Value(v.AsBigFloat().Text('f', -1))
	case ty.IsObjectType() || ty.IsMapType():
		members := map[string]Value{}
		for key, element := range v.Elements() {
			name := key.AsString()
			if inner := Encode(element, memberType(ty, name)); inner != null || ty.IsMapType() {
				members[escape(name)] = inner
			}
		}
		return object(members)
	}
	var elements []string
	for _, element := range v.Elements() {
		elements = append(elements, string(Encode(element, elementType(ty, len(elements)))))
	}
	if ty.IsSetType() {
		slices.Sort(elements)
	}
	return Value("[" + strings.Join(elements, ",") + "]")
}

func escape(key string) string {
	if strings.HasPrefix(key, "$") {
		return "$" + key
	}
	return key
}

func object(members map[string]Value) Value {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		pairs = append(pairs, string(marshal(name)+":"+members[name]))
	}
	return Value("{" + strings.Join(pairs, ",") + "}")
}

func memberType(ty cty.Type, name string) cty.Type {
	if ty.IsMapType() {
		return ty.ElementType()
	}
	return ty.AttributeType(name)
}

func elementType(ty cty.Type, i int) cty.Type {
	if ty.IsTupleType() {
		return ty.TupleElementType(i)
	}
	return ty.ElementType()
}

// Members returns those of an object. It returns nil for any other value.
func (v Value) Members() (members map[string]Value) {
	if !strings.HasPrefix(string(v), "{") || json.Unmarshal([]byte(v), &members) != nil {
		return nil
	}
	return members
}

// Texts returns the keys, strings and numbers in a value.
func (v Value) Texts() (texts []string) {
	var elements []Value
	var s string
	switch members := v.Members(); {
	case v == unknown, v == null, v == "true", v == "false":
	case members["$type"] != "":
		return members["$value"].Texts()
	case members != nil:
		for key, member := range members {
			texts = append(append(texts, strings.TrimPrefix(key, "$")), member.Texts()...)
		}
	case json.Unmarshal([]byte(v), &elements) == nil:
		for _, element := range elements {
			texts = append(texts, element.Texts()...)
		}
	case json.Unmarshal([]byte(v), &s) == nil:
		return []string{s}
	default:
		return []string{string(v)}
	}
	return texts
}

// Decode returns the value as one of the type ty.
func (v Value) Decode(ty cty.Type) (decoded cty.Value, err error) {
	// The library panics on a malformed type, and on elements that differ in type.
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	return v.decode(ty)
}

func (v Value) decode(ty cty.Type) (cty.Value, error) {
	members := v.Members()
	switch {
	case v == "" || v == null:
		return cty.NullVal(ty), nil
	case members["$unknown"] != "":
		return cty.UnknownVal(ty), nil
	case ty == cty.DynamicPseudoType:
		own, err := ctyjson.UnmarshalType([]byte(members["$type"]))
		if err != nil || own == ty {
			return cty.NilVal, errors.New(`a value of any type needs a "$type"`)
		}
		return members["$value"].decode(own.WithoutOptionalAttributesDeep())
	case ty.IsPrimitiveType():
		return v.primitive(ty)
	case (ty.IsObjectType() || ty.IsMapType()) && members != nil:
		return decodeMembers(members, ty)
	}
	var elements []Value
	isSequence := ty.IsListType() || ty.IsSetType() || ty.IsTupleType()
	if !isSequence || json.Unmarshal([]byte(v), &elements) != nil || (ty.IsTupleType() && len(elements) != ty.Length()) {
		return cty.NilVal, fmt.Errorf("%.40s is no %s", v, ty.FriendlyName())
	}
	return decodeElements(elements, ty)
}

func (v Value) primitive(ty cty.Type) (cty.Value, error) {
	// A short text can hold a number that takes gigabytes to write out.
	const mostBits = 1 << 14
	decoded, err := ctyjson.Unmarshal([]byte(v), ty)
	if err == nil && ty == cty.Number && !decoded.IsNull() {
		if bits := decoded.AsBigFloat().MantExp(nil); max(bits, -bits) > mostBits {
			err = fmt.Errorf("the number %.40s is out of range", v)
		}
	}
	return decoded, err
}

func decodeMembers(members map[string]Value, ty cty.Type) (cty.Value, error) {
	values := map[string]cty.Value{}
	if ty.IsObjectType() {
		for name, inner := range ty.AttributeTypes() {
			values[name] = cty.NullVal(inner)
		}
	}
	for key, member := range members {
		name := strings.TrimPrefix(key, "$")
		if ty.IsObjectType() && !ty.HasAttribute(name) {
			return cty.NilVal, fmt.Errorf("the schema has no attribute %.40s", name)
		}
		var err error
		if values[name], err = member.decode(memberType(ty, name)); err != nil {
			return cty.NilVal, fmt.Errorf("%.40s: %w", name, err)
		}
	}
	switch {
	case ty.IsObjectType():
		return cty.ObjectVal(values), nil
	case len(values) == 0:
		return cty.MapValEmpty(ty.ElementType()), nil
	}
	return cty.MapVal(values), nil
}

func decodeElements(elements []Value, ty cty.Type) (cty.Value, error) {
	values := make([]cty.Value, len(elements))
	for i, element := range elements {
		var err error
		if values[i], err = element.decode(elementType(ty, i)); err != nil {
			return cty.NilVal, err
		}
	}
	switch {
	case ty.IsTupleType():
		return cty.TupleVal(values), nil
	case ty.IsSetType() && len(values) == 0:
		return cty.SetValEmpty(ty.ElementType()), nil
	case ty.IsSetType():
		return cty.SetVal(values), nil
	case len(values) == 0:
		return cty.ListValEmpty(ty.ElementType()), nil
	}
	return cty.ListVal(values), nil
}

// base is the object that Changes are made to.
func (a *Answer) base() Value { return cmp.Or(a.Prior, a.Config) }

// SetResult gives the answer its result, as changes to the object of the question if there is one.
func (a *Answer) SetResult(result Value) {
	before, after := a.base().Members(), result.Members()
	if a.Result, a.Changes = result, ""; before == nil || after == nil || result == unknown || a.Operation == Call {
		return
	}
	changes := map[string]Value{}
	for name := range before {
		changes[name] = null
	}
	maps.Copy(changes, after)
	maps.DeleteFunc(changes, func(name string, v Value) bool { return before[name] == v })
	a.Result, a.Changes = "", object(changes)
}

// Returned returns the whole result.
func (a *Answer) Returned() Value {
	if a.Changes == "" {
		return a.Result
	}
	members := map[string]Value{}
	maps.Copy(members, a.base().Members())
	maps.Copy(members, a.Changes.Members())
	maps.DeleteFunc(members, func(_ string, v Value) bool { return v == null })
	return object(members)
}

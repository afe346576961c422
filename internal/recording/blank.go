package recording

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"
)

// Blank returns a value of the same shape that gives nothing away. ty is its type in a schema. Of the keys that the
// schema does not name, only those stay that keeps accepts.
func Blank(v cty.Value, ty cty.Type, keeps func(key string) bool) cty.Value {
	switch own := v.Type(); {
	case v.IsNull() || !v.IsKnown():
		if ty == cty.DynamicPseudoType && !own.IsPrimitiveType() { // its own type may have keys
			return cty.NullVal(ty)
		}
		return v
	case own == cty.Number:
		return cty.Zero
	case own == cty.Bool:
		return cty.False
	case own == cty.String:
		return cty.StringVal(BlankString(v.AsString()))
	case ty.IsCollectionType() && v.LengthInt() == 0:
		return v
	case own.IsObjectType() || own.IsMapType():
		return blankMembers(v, ty, keeps)
	}
	var elements []cty.Value
	for _, element := range v.Elements() {
		inner := ty
		if ty != cty.DynamicPseudoType {
			inner = elementType(ty, len(elements))
		}
		elements = append(elements, Blank(element, inner, keeps))
	}
	switch {
	case ty.IsListType():
		return cty.ListVal(elements)
	case ty.IsSetType():
		return cty.SetVal(elements)
	}
	return cty.TupleVal(elements)
}

func blankMembers(v cty.Value, ty cty.Type, keeps func(key string) bool) cty.Value {
	members := map[string]cty.Value{}
	for key, member := range v.Elements() {
		name, inner := key.AsString(), ty
		if ty != cty.DynamicPseudoType {
			inner = memberType(ty, name)
		}
		if !ty.IsObjectType() && !keeps(name) {
			name = BlankKey(len(members))
		}
		members[name] = Blank(member, inner, keeps)
	}
	if ty.IsMapType() {
		return cty.MapVal(members)
	}
	return cty.ObjectVal(members)
}

// BlankKey stands for the key of the member at an index.
func BlankKey(index int) string { return fmt.Sprint(Withheld, "-", index+1) }

// BlankString is Blank for a string. One that Terraform could convert to a number or a bool still can be.
func BlankString(s string) string {
	switch _, err := cty.ParseNumberVal(s); {
	case s == "":
		return s
	case err == nil:
		return "0"
	case s == "true" || s == "false":
		return "false"
	}
	return Withheld
}

package standin

import (
	"encoding/json"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// decode reads state that another schema may have written: what b lacks is dropped, and what the
// state lacks is null.
func (b *block) decode(data []byte) (cty.Value, error) {
	ty := b.objectType()
	v, err := ctyjson.Unmarshal(conform(data, ty), ty)
	if err != nil || v.IsNull() {
		return v, err
	}
	return b.normal(v), nil
}

// decodeOld reads stored state. If it is of an older version, what has an upgrade expression is left
// null, since its type may have changed.
func (b *block) decodeOld(data []byte, old bool) (cty.Value, error) {
	var object map[string]json.RawMessage
	if old && json.Unmarshal(data, &object) == nil {
		for name, behaviour := range b.behaviours() {
			if behaviour.returns[atUpgrade] != nil {
				delete(object, name)
			}
		}
		data, _ = json.Marshal(object)
	}
	return b.decode(data)
}

// A typedJSON is how state holds a value whose schema says any.
type typedJSON struct {
	Value json.RawMessage `json:"value"`
	Type  json.RawMessage `json:"type"`
}

// asTyped returns the value inside JSON that has the form of a typedJSON.
func asTyped(data json.RawMessage) (value json.RawMessage, ok bool) {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil || len(object) != 2 || object["value"] == nil || object["type"] == nil {
		return nil, false
	}
	_, err := ctyjson.UnmarshalType(object["type"])
	return object["value"], err == nil
}

// conform drops the attributes in JSON that ty does not have. Where only one of ty and the schema
// that wrote the JSON says any, it adds or removes the value's own type. What has the wrong shape is
// left for the decoder to report.
func conform(data json.RawMessage, ty cty.Type) json.RawMessage {
	inner, typed := asTyped(data)
	switch ambiguous := ty.IsMapType() || (ty.IsObjectType() && ty.HasAttribute("value") && ty.HasAttribute("type")); {
	case ty == cty.DynamicPseudoType && !typed:
		return withImpliedType(data)
	case ty != cty.DynamicPseudoType && typed && !ambiguous:
		data = inner
	}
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

func withImpliedType(data json.RawMessage) json.RawMessage {
	ty, err := ctyjson.ImpliedType(data)
	if err != nil || ty == cty.DynamicPseudoType { // the latter is null
		return data
	}
	typed := typedJSON{Value: data}
	typed.Type, _ = ctyjson.MarshalType(ty)
	data, _ = json.Marshal(typed)
	return data
}

// untyped reads JSON of any shape.
func untyped(data []byte) (cty.Value, error) {
	var v ctyjson.SimpleJSONValue
	err := v.UnmarshalJSON(data)
	return v.Value, err
}

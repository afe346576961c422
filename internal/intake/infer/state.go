package infer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// ReadState adds the objects of a state file. What it cannot read is Terraform's to report.
func (u *Usage) ReadState(data []byte) {
	var state struct {
		Resources []struct {
			Mode, Type, Name, Provider string
			Instances                  []struct {
				Version         uint64 `json:"schema_version"`
				IdentityVersion uint64 `json:"identity_schema_version"`
				Attributes      json.RawMessage
				Identity        json.RawMessage
				Sensitive       json.RawMessage `json:"sensitive_attributes"`
			}
		}
	}
	if json.Unmarshal(data, &state) != nil {
		return
	}
	for _, r := range state.Resources {
		if r.Mode == "data" && r.Type == "terraform_remote_state" {
			for _, instance := range r.Instances {
				var attributes struct{ Outputs json.RawMessage }
				_ = json.Unmarshal(instance.Attributes, &attributes) // Terraform reports it
				outputs, _ := ctyjson.Unmarshal(attributes.Outputs, cty.DynamicPseudoType)
				u.remoteStates[r.Name] = append(u.remoteStates[r.Name], outputs)
			}
		}
		source, ok := tfconfig.SourceInState(r.Provider)
		if !ok {
			continue
		}
		key := typeKey{u.sourceFor(source, r.Provider), standin.Resource, r.Type}
		if r.Mode == "data" {
			key.kind = standin.DataSource
		}
		for _, instance := range r.Instances {
			u.store(key, instance.Version, instance.Attributes)
			u.types[key].secrets = append(u.types[key].secrets, secretsIn(instance.Sensitive)...)
			if key := (typeKey{key.provider, identity, r.Type}); len(instance.Identity) > 0 {
				u.store(key, instance.IdentityVersion, instance.Identity)
			}
		}
	}
}

// StoredOutputs returns the outputs that state has for the terraform_remote_state with a name, if all of that name agree.
func (u *Usage) StoredOutputs(name string) (map[string]cty.Value, bool) {
	all := u.remoteStates[name]
	if len(all) == 0 || slices.ContainsFunc(all, func(v cty.Value) bool { return v.IsNull() || !isObject(v) || !v.RawEquals(all[0]) }) {
		return nil, false
	}
	return all[0].AsValueMap(), true
}

// sourceFor returns the configuration's provider for one in state. 0.12 stored only its name.
func (u *Usage) sourceFor(source tfconfig.Source, address string) tfconfig.Source {
	if strings.Contains(address, "provider[") && !strings.Contains(address, "/-/") {
		return source
	}
	return u.model.SourceOf(".", source.Name)
}

func (u *Usage) store(key typeKey, version uint64, data json.RawMessage) {
	s := u.shapeOf(key)
	u.versions[key] = max(u.versions[key], version)
	var decoded ctyjson.SimpleJSONValue
	if decoded.UnmarshalJSON(data) == nil && !decoded.IsNull() && decoded.Type().IsObjectType() {
		s.stored = append(s.stored, decoded.Value)
	}
}

// secretsIn returns the names on each path of a sensitive_attributes that leads to a whole attribute.
func secretsIn(data json.RawMessage) (secrets [][]string) {
	var paths [][]struct {
		Type  string
		Value json.RawMessage
	}
	_ = json.Unmarshal(data, &paths) // older state has none
	for _, path := range paths {
		var names []string
		endsInName := false
		for _, step := range path {
			var name string
			if endsInName = step.Type == "get_attr" && json.Unmarshal(step.Value, &name) == nil; endsInName {
				names = append(names, name)
			}
		}
		if endsInName {
			secrets = append(secrets, names)
		}
	}
	return secrets
}

// isSensitive reports whether state calls every value of s sensitive, as it does if the schema says so.
func (s *shape) isSensitive() bool {
	whole := slices.DeleteFunc(slices.Clone(s.secrets), func(path []string) bool { return len(path) > 0 })
	return len(s.stored) > 0 && len(whole) == len(s.stored)
}

// passDown gives the attributes of a type, a block or a nested attribute their stored values.
func (s *shape) passDown() {
	for _, object := range objectsIn(s.stored) {
		for name, v := range object.AsValueMap() {
			s.child(name).stored = append(s.child(name).stored, v)
		}
	}
	for _, path := range s.secrets {
		if len(path) > 0 && s.fields[path[0]] != nil {
			s.child(path[0]).secrets = append(s.child(path[0]).secrets, path[1:])
		}
	}
}

// elementsIn returns the elements of the arrays among values.
func elementsIn(values []cty.Value) (elements []cty.Value) {
	for _, v := range values {
		if v.Type().IsTupleType() {
			elements = append(elements, v.AsValueSlice()...)
		}
	}
	return elements
}

// objectsIn returns the objects among values, and those in its arrays.
func objectsIn(values []cty.Value) []cty.Value {
	return slices.DeleteFunc(slices.Concat(values, elementsIn(values)), func(v cty.Value) bool { return !v.Type().IsObjectType() })
}

func (s *shape) stores(test func(cty.Value) bool) bool { return slices.ContainsFunc(s.stored, test) }

func notNull(v cty.Value) bool  { return !v.IsNull() }
func isObject(v cty.Value) bool { return v.Type().IsObjectType() }
func isArray(v cty.Value) bool  { return v.Type().IsTupleType() }
func isFilled(v cty.Value) bool { return (isArray(v) || isObject(v)) && v.LengthInt() > 0 }
func isPlural(v cty.Value) bool { return isArray(v) && v.LengthInt() > 1 }

func isDocument(v cty.Value) bool {
	return v.Type() == cty.String && strings.HasPrefix(v.AsString(), "{") && json.Valid([]byte(v.AsString()))
}

// isTyped reports whether v is how state holds a value whose schema says any.
func isTyped(v cty.Value) bool {
	if ty := v.Type(); !ty.IsObjectType() || v.LengthInt() != 2 || !ty.HasAttribute("value") || !ty.HasAttribute("type") {
		return false
	}
	data, _ := ctyjson.SimpleJSONValue{Value: v.GetAttr("type")}.MarshalJSON()
	_, err := ctyjson.UnmarshalType(data)
	return err == nil
}

// storedType returns the type of values in state. guess stands in for whatever they do not show.
// With inArray they are elements of an array, where an object is rarely a map.
func storedType(values []cty.Value, guess cty.Type, inArray bool) cty.Type {
	values = slices.DeleteFunc(slices.Clone(values), cty.Value.IsNull)
	element := cty.String
	if guess.IsCollectionType() {
		element = guess.ElementType()
	}
	switch {
	case len(values) == 0:
		return guess
	case isTyped(values[0]):
		return cty.DynamicPseudoType
	case isArray(values[0]):
		if ty := storedType(elementsIn(values), element, true); !ty.HasDynamicTypes() {
			return cty.List(ty)
		}
		return cty.DynamicPseudoType
	case !isObject(values[0]):
		if slices.ContainsFunc(values, func(v cty.Value) bool { return !v.Type().Equals(values[0].Type()) }) {
			return cty.String
		}
		return values[0].Type()
	}
	fields := map[string][]cty.Value{}
	for _, object := range objectsIn(values) {
		for name, v := range object.AsValueMap() {
			fields[name] = append(fields[name], v)
		}
	}
	if !isRecord(values, inArray) {
		var all []cty.Value
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			all = append(all, fields[name]...)
		}
		if ty := storedType(all, element, true); !ty.HasDynamicTypes() {
			return cty.Map(ty)
		}
		return cty.DynamicPseudoType
	}
	types := map[string]cty.Type{}
	if guess.IsObjectType() {
		maps.Copy(types, guess.AttributeTypes())
	}
	for name, inner := range fields {
		if _, guessed := types[name]; !guessed {
			types[name] = cty.String
		}
		types[name] = storedType(inner, types[name], false)
	}
	return cty.Object(types)
}

// isRecord reports whether the objects among values have fixed attributes, and are not maps.
func isRecord(values []cty.Value, inArray bool) bool {
	objects, mixed := objectsIn(values), inArray
	for _, object := range objects {
		var first *cty.Value
		for name, v := range object.AsValueMap() {
			if !hclsyntax.ValidIdentifier(name) || name == "for" || object.LengthInt() != objects[0].LengthInt() {
				return false
			}
			first = cmp.Or(first, &v)
			mixed = mixed || v.IsNull() || v.Type().FriendlyName() != first.Type().FriendlyName()
		}
	}
	return mixed && len(objects) > 0 && objects[0].LengthInt() > 0
}

// storesSets reports whether the arrays of s look like sets of strings, which state holds in order.
func (s *shape) storesSets() bool {
	return !s.positional && s.stores(isPlural) && !s.stores(func(v cty.Value) bool {
		var before *string
		for _, element := range elementsIn([]cty.Value{v}) {
			if element.Type() != cty.String || (before != nil && *before >= element.AsString()) {
				return true
			}
			before = new(element.AsString())
		}
		return false
	})
}

package infer

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// RemoteOutputs returns a value for each output that is read from a terraform_remote_state.
func (u *Usage) RemoteOutputs() map[string]cty.Value {
	values := map[string]cty.Value{}
	for key, s := range u.types {
		if key.kind == standin.DataSource && key.name == "terraform_remote_state" {
			for name, v := range s.child("outputs").fields {
				values[name] = u.input(v[0], newTyper(true).settled(v), name)
			}
		}
	}
	return values
}

// Input returns a value for a variable of a root module that has no default, which fits its uses.
func (u *Usage) Input(dir, name string, ty cty.Type) cty.Value {
	s := cmp.Or(u.inputs[tfconfig.ID{Dir: dir, Addr: name}], &shape{learns: true})
	if ty == cty.DynamicPseudoType {
		ty = newTyper(true).used(s)
	}
	return u.input(s, ty, name)
}

func (u *Usage) input(s *shape, ty cty.Type, name string) cty.Value {
	at := standin.Spot{Type: u.cloud() + "_input", Name: name}
	return fit(s, exampleOf(ty, at), at)
}

// cloud returns the first provider of the configuration that has regions and ids of its own form.
func (u *Usage) cloud() string {
	for _, c := range u.model.All {
		if among(c.Provider(), "aws google azurerm azapi") {
			return c.Provider()
		}
	}
	return "aws"
}

// Example returns a value of a type for a variable or an argument with a name, as it is written in a file.
func Example(ty cty.Type, name string) string {
	return observe.Flatten(string(hclwrite.TokensForValue(exampleOf(ty, standin.Spot{Name: name})).Bytes()))
}

// exampleOf returns a value such as a person would give: plain, unless its name implies a shape.
func exampleOf(ty cty.Type, at standin.Spot) cty.Value {
	switch {
	case ty == cty.Number:
		return cty.NumberIntVal(1)
	case ty == cty.Bool:
		return cty.True
	case ty.IsMapType():
		return cty.MapVal(map[string]cty.Value{"key": exampleOf(ty.ElementType(), at)})
	case ty.IsCollectionType():
		return cty.ListVal([]cty.Value{exampleOf(ty.ElementType(), at)})
	case ty.IsObjectType():
		values := map[string]cty.Value{}
		for inner, innerType := range ty.AttributeTypes() {
			values[inner] = exampleOf(innerType, at.Inside(inner))
		}
		return cty.ObjectVal(values)
	case ty.IsTupleType():
		var values []cty.Value
		for _, inner := range ty.TupleElementTypes() {
			values = append(values, exampleOf(inner, at))
		}
		return cty.TupleVal(values)
	case strings.Contains(at.Name, "cidr"):
		return cty.StringVal("10.0.0.0/16")
	case at.HasShape():
		return standin.MadeUp(cty.String, at)
	}
	return cty.StringVal("example")
}

package standin

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A scope is what the expressions of one operation can refer to.
type scope struct {
	operation, config, prior, provider, private cty.Value
	// These are cty.NilVal where they do not exist: meta if the provider takes no provider_meta,
	// identity if the type has none, and calls outside a function.
	meta, identity, calls cty.Value
}

// eval evaluates expr to a value of type ty. self is the enclosing block, and value is what the
// stand-in would return by itself.
func (s scope) eval(expr hcl.Expression, self, value cty.Value, ty cty.Type) (cty.Value, hcl.Diagnostics) {
	variables := map[string]cty.Value{
		"operation": s.operation, "config": hollow(s.config), "prior": hollow(s.prior), "provider": hollow(s.provider),
		"private": s.private, "meta": hollow(s.meta), "identity": hollow(s.identity), "calls": s.calls,
		"self": hollow(self), "value": value, "unknown": cty.DynamicVal,
	}
	if s.calls.Type() != cty.NilType {
		variables["args"] = s.config
	}
	maps.DeleteFunc(variables, func(_ string, v cty.Value) bool { return v.Type() == cty.NilType })
	v, diags := expr.Value(&hcl.EvalContext{Functions: tfconfig.Functions(), Variables: variables})
	if diags.HasErrors() {
		return cty.UnknownVal(ty), diags
	}
	v, err := fill(v, value, ty)
	if err == nil {
		v, err = convert.Convert(v, ty)
	}
	if err != nil {
		return cty.UnknownVal(ty), mistake(expr, "the value has the wrong type: %v", err)
	}
	return v, nil
}

// fill gives the objects in v the attributes of ty that they leave out. Those come from the same
// place in base, or else are null.
func fill(v, base cty.Value, ty cty.Type) (cty.Value, error) {
	if !present(v) {
		return v, nil
	}
	switch from := v.Type(); {
	case ty.IsObjectType() && (from.IsObjectType() || from.IsMapType()):
		return fillObject(v, base, ty)
	case ty.IsMapType() && from.IsObjectType():
		values := fields(v)
		for key, element := range values {
			var err error
			if values[key], err = fill(element, elementAt(base, cty.StringVal(key)), ty.ElementType()); err != nil {
				return v, err
			}
		}
		return cty.ObjectVal(values), nil
	case (ty.IsListType() || ty.IsSetType()) && from.IsTupleType():
		values := v.AsValueSlice()
		for i, element := range values {
			var err error
			if values[i], err = fill(element, elementAt(base, cty.NumberIntVal(int64(i))), ty.ElementType()); err != nil {
				return v, err
			}
		}
		return cty.TupleVal(values), nil
	}
	return v, nil
}

func fillObject(v, base cty.Value, ty cty.Type) (cty.Value, error) {
	values, partial := fields(v), false
	for name, innerType := range ty.AttributeTypes() {
		innerBase := elementAt(base, cty.StringVal(name))
		if inner, given := values[name]; given {
			var err error
			if values[name], err = fill(inner, innerBase, innerType); err != nil {
				return v, err
			}
		} else {
			values[name], partial = innerBase, true
		}
	}
	// Conversion drops an attribute that ty lacks, which would hide a misspelt name.
	for _, name := range sortedKeys(values) {
		if partial && !ty.HasAttribute(name) {
			return v, fmt.Errorf("the object has no attribute %s%s", name, text.Suggest(name, sortedKeys(ty.AttributeTypes())))
		}
	}
	return cty.ObjectVal(values), nil
}

// refersTo reports whether expr, which may be nil, uses a variable.
func refersTo(expr hcl.Expression, variable string) bool {
	return expr != nil && slices.ContainsFunc(expr.Variables(), func(t hcl.Traversal) bool { return t.RootName() == variable })
}

// duration evaluates a delay. An unknown or null one is 0.
func (s scope) duration(expr hcl.Expression) (time.Duration, hcl.Diagnostics) {
	v, diags := s.eval(expr, s.config, cty.NullVal(cty.String), cty.String)
	if !v.IsKnown() || v.IsNull() {
		return 0, diags
	}
	d, err := time.ParseDuration(v.AsString())
	if err != nil {
		return 0, mistake(expr, "%q is not a delay; write one like \"2s\"", v.AsString())
	}
	return d, nil
}

func mistake(expr hcl.Expression, format string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: fmt.Sprintf(format, args...), Subject: expr.Range().Ptr()}}
}

// hollow turns a null object into an object of nulls, so that prior.name is null before an
// object exists, and not an error.
func hollow(v cty.Value) cty.Value {
	if !v.Type().IsObjectType() || !v.IsNull() {
		return v
	}
	nulls := map[string]cty.Value{}
	for name, ty := range v.Type().AttributeTypes() {
		nulls[name] = cty.NullVal(ty)
	}
	return cty.ObjectVal(nulls)
}

package standin

import (
	"fmt"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A scope is what the expressions of one operation can refer to.
type scope struct {
	operation, config, prior, provider cty.Value
}

// eval evaluates expr to a value of type ty. self is the enclosing block, and value is what the
// stand-in would return by itself.
func (s scope) eval(expr hcl.Expression, self, value cty.Value, ty cty.Type) (cty.Value, hcl.Diagnostics) {
	v, diags := expr.Value(&hcl.EvalContext{
		Functions: tfconfig.Functions(),
		Variables: map[string]cty.Value{
			"operation": s.operation, "config": hollow(s.config), "prior": hollow(s.prior), "provider": hollow(s.provider),
			"self": hollow(self), "value": value, "unknown": cty.DynamicVal,
		},
	})
	if diags.HasErrors() {
		return cty.UnknownVal(ty), diags
	}
	v, err := convert.Convert(v, ty)
	if err != nil {
		return cty.UnknownVal(ty), mistake(expr, "the value has the wrong type: %v", err)
	}
	return v, nil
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
	if !v.IsNull() || !v.Type().IsObjectType() {
		return v
	}
	nulls := map[string]cty.Value{}
	for name, ty := range v.Type().AttributeTypes() {
		nulls[name] = cty.NullVal(ty)
	}
	return cty.ObjectVal(nulls)
}

package standin

import (
	"context"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
)

// seesPlannedDeletes reports whether an expression for a plan also applies to the plan of a delete.
// There the configuration is null, which only an expression that asks for the operation expects.
func seesPlannedDeletes(expr hcl.Expression) bool { return refersTo(expr, "operation") }

// faults carries out the faults declared for an operation, and reports whether it goes ahead.
func (s *server) faults(ctx context.Context, o *operation, name string) (proceed bool) {
	proceed = true
	self := o.config
	if self.IsNull() {
		self = o.prior
	}
	plansDelete := name == "plan" && o.operation.RawEquals(cty.StringVal("delete"))
	for _, f := range o.faults {
		if f.operation != name || (plansDelete && !seesPlannedDeletes(f.when)) ||
			(f.when != nil && !o.evaluate(f.when, self, cty.False, cty.Bool).RawEquals(cty.True)) {
			continue
		}
		if f.delay != nil {
			select {
			case <-time.After(o.durationOf(f.delay)):
			case <-ctx.Done():
			case <-s.stopped:
				o.report(tfprotov6.DiagnosticSeverityError, "The operation was interrupted")
				return false
			}
		}
		if f.crash {
			go panic("the stand-in was told to crash in " + name) // elsewhere, so that nothing recovers
			select {}
		}
		first := len(o.diagnostics)
		if f.warning != nil {
			o.report(tfprotov6.DiagnosticSeverityWarning, o.message(f.warning, self))
		}
		if f.error != nil {
			o.report(tfprotov6.DiagnosticSeverityError, o.message(f.error, self))
			proceed = proceed && f.partial
		}
		for i := first; f.detail != nil && i < len(o.diagnostics); i++ {
			o.diagnostics[i].Detail = o.message(f.detail, self)
		}
	}
	return proceed
}

func (o *operation) durationOf(expr hcl.Expression) time.Duration {
	d, diags := o.duration(expr)
	o.mistakes = append(o.mistakes, diags...)
	return d
}

func (o *operation) message(expr hcl.Expression, self cty.Value) string {
	if v := o.evaluate(expr, self, cty.NullVal(cty.String), cty.String); present(v) {
		return v.AsString()
	}
	return "(a message that is not known yet)"
}

func (o *outcome) report(severity tfprotov6.DiagnosticSeverity, summary string) {
	o.diagnostics = append(o.diagnostics, &tfprotov6.Diagnostic{Severity: severity, Summary: summary})
}

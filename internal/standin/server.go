package standin

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// A server answers Terraform's calls for one stand-in.
type server struct {
	*Provider
	remote     *Remote
	configured atomic.Pointer[cty.Value]
	stopped    chan struct{}
	stop       func()
}

func newServer(p *Provider, remote *Remote) *server {
	s := &server{Provider: p, remote: remote, stopped: make(chan struct{})}
	s.stop = sync.OnceFunc(func() { close(s.stopped) })
	null := cty.NullVal(p.arguments.objectType())
	s.configured.Store(&null)
	return s
}

// do runs one operation: it decodes config and prior, either of which may be nil, calls f, and
// returns the diagnostics for Terraform.
func (s *server) do(r *resource, name string, config, prior *tfprotov5.DynamicValue, f func(o *operation)) []*tfprotov5.Diagnostic {
	if r == nil {
		return []*tfprotov5.Diagnostic{{Severity: tfprotov5.DiagnosticSeverityError, Summary: "The stand-in does not declare this type"}}
	}
	o := &operation{resource: r}
	o.scope = scope{operation: cty.StringVal(name), config: o.receive(config), prior: o.receive(prior), provider: *s.configured.Load()}
	if len(o.mistakes) == 0 {
		o.guard(f)
	}
	if len(o.mistakes) > 0 {
		message := describe(o.mistakes[0])
		if at := o.mistakes[0].Subject; at != nil {
			message = fmt.Sprintf("line %d of %s: %s", at.Start.Line, FileName, message)
		}
		_ = s.remote.root.WriteFile(mistakeFile, []byte(message), 0o644)
		o.report(tfprotov5.DiagnosticSeverityError, "The stand-in failed: "+message)
	}
	return o.diagnostics
}

// guard keeps a panic of the stand-in's own from passing for a declared crash.
func (o *operation) guard(f func(*operation)) {
	defer func() {
		if r := recover(); r != nil {
			o.failed(fmt.Errorf("internal error: %v", r))
		}
	}()
	f(o)
}

func (o *operation) receive(v *tfprotov5.DynamicValue) cty.Value {
	value, err := cty.NullVal(o.objectType()), error(nil)
	if v != nil && len(v.MsgPack) > 0 {
		value, err = msgpack.Unmarshal(v.MsgPack, o.objectType())
	} else if v != nil && len(v.JSON) > 0 {
		value, err = ctyjson.Unmarshal(v.JSON, o.objectType())
	}
	o.failed(err)
	return value
}

func (o *operation) send(v cty.Value) *tfprotov5.DynamicValue {
	data, err := msgpack.Marshal(v, o.objectType())
	o.failed(err)
	return &tfprotov5.DynamicValue{MsgPack: data}
}

func (o *operation) report(severity tfprotov5.DiagnosticSeverity, summary string) {
	o.diagnostics = append(o.diagnostics, &tfprotov5.Diagnostic{Severity: severity, Summary: summary})
}

// faults carries out the faults declared for an operation, and reports whether it goes ahead.
func (s *server) faults(ctx context.Context, o *operation, name string) (proceed bool) {
	proceed = true
	self := o.config
	if self.IsNull() {
		self = o.prior
	}
	for _, f := range o.faults {
		if f.operation != name || (f.when != nil && !o.evaluate(f.when, self, cty.False, cty.Bool).RawEquals(cty.True)) {
			continue
		}
		if f.delay != nil {
			delay, diags := o.duration(f.delay)
			o.mistakes = append(o.mistakes, diags...)
			select {
			case <-time.After(delay):
			case <-ctx.Done():
			case <-s.stopped:
				o.report(tfprotov5.DiagnosticSeverityError, "The operation was interrupted")
				return false
			}
		}
		if f.crash {
			go panic("the stand-in was told to crash in " + name) // elsewhere, so that nothing recovers
			select {}
		}
		if f.warning != nil {
			o.report(tfprotov5.DiagnosticSeverityWarning, o.message(f.warning, self))
		}
		if f.error != nil {
			o.report(tfprotov5.DiagnosticSeverityError, o.message(f.error, self))
			proceed = proceed && f.partial
		}
	}
	return proceed
}

func (o *operation) message(expr hcl.Expression, self cty.Value) string {
	if v := o.evaluate(expr, self, cty.NullVal(cty.String), cty.String); present(v) {
		return v.AsString()
	}
	return "(a message that is not known yet)"
}

// validate serves the calls that return nothing but diagnostics.
func (s *server) validate(ctx context.Context, r *resource, config *tfprotov5.DynamicValue) []*tfprotov5.Diagnostic {
	return s.do(r, "validate", config, nil, func(o *operation) { s.faults(ctx, o, "validate") })
}

func (s *server) PrepareProviderConfig(ctx context.Context, req *tfprotov5.PrepareProviderConfigRequest) (*tfprotov5.PrepareProviderConfigResponse, error) {
	return &tfprotov5.PrepareProviderConfigResponse{PreparedConfig: req.Config, Diagnostics: s.validate(ctx, s.arguments, req.Config)}, nil
}

func (s *server) ConfigureProvider(ctx context.Context, req *tfprotov5.ConfigureProviderRequest) (*tfprotov5.ConfigureProviderResponse, error) {
	return &tfprotov5.ConfigureProviderResponse{Diagnostics: s.do(s.arguments, "configure", req.Config, nil, func(o *operation) {
		if present(o.config) {
			o.provider = o.plan(o.block, o.config, o.config, o.config)
		}
		s.configured.Store(&o.provider)
		s.faults(ctx, o, "configure")
	})}, nil
}

func (s *server) StopProvider(context.Context, *tfprotov5.StopProviderRequest) (*tfprotov5.StopProviderResponse, error) {
	s.stop()
	return &tfprotov5.StopProviderResponse{}, nil
}

func (s *server) ValidateDataSourceConfig(ctx context.Context, req *tfprotov5.ValidateDataSourceConfigRequest) (*tfprotov5.ValidateDataSourceConfigResponse, error) {
	return &tfprotov5.ValidateDataSourceConfigResponse{Diagnostics: s.validate(ctx, s.types["data"][req.TypeName], req.Config)}, nil
}

// lookUp reads a data source or an ephemeral resource.
func (s *server) lookUp(ctx context.Context, r *resource, config *tfprotov5.DynamicValue) (result *tfprotov5.DynamicValue, diags []*tfprotov5.Diagnostic) {
	diags = s.do(r, "read", config, nil, func(o *operation) {
		if s.faults(ctx, o, "read") {
			object := o.complete(o.block, o.plan(o.block, o.config, o.config, cty.NilVal), o.name+o.config.GoString())
			result = o.send(o.misbehave(o.block, atRead, object))
		}
	})
	return result, diags
}

func (s *server) ReadDataSource(ctx context.Context, req *tfprotov5.ReadDataSourceRequest) (*tfprotov5.ReadDataSourceResponse, error) {
	state, diags := s.lookUp(ctx, s.types["data"][req.TypeName], req.Config)
	return &tfprotov5.ReadDataSourceResponse{State: state, Diagnostics: diags}, nil
}

func (s *server) ValidateEphemeralResourceConfig(ctx context.Context, req *tfprotov5.ValidateEphemeralResourceConfigRequest) (*tfprotov5.ValidateEphemeralResourceConfigResponse, error) {
	return &tfprotov5.ValidateEphemeralResourceConfigResponse{Diagnostics: s.validate(ctx,
		s.types["ephemeral"][req.TypeName], req.Config)}, nil
}

func (s *server) OpenEphemeralResource(ctx context.Context, req *tfprotov5.OpenEphemeralResourceRequest) (*tfprotov5.OpenEphemeralResourceResponse, error) {
	result, diags := s.lookUp(ctx, s.types["ephemeral"][req.TypeName], req.Config)
	return &tfprotov5.OpenEphemeralResourceResponse{Result: result, Diagnostics: diags}, nil
}

func (*server) RenewEphemeralResource(context.Context, *tfprotov5.RenewEphemeralResourceRequest) (*tfprotov5.RenewEphemeralResourceResponse, error) {
	return &tfprotov5.RenewEphemeralResourceResponse{}, nil
}

func (*server) CloseEphemeralResource(context.Context, *tfprotov5.CloseEphemeralResourceRequest) (*tfprotov5.CloseEphemeralResourceResponse, error) {
	return &tfprotov5.CloseEphemeralResourceResponse{}, nil
}

// A stand-in has no functions and no resource identities.

func (*server) GetFunctions(context.Context, *tfprotov5.GetFunctionsRequest) (*tfprotov5.GetFunctionsResponse, error) {
	return &tfprotov5.GetFunctionsResponse{}, nil
}

func (*server) CallFunction(context.Context, *tfprotov5.CallFunctionRequest) (*tfprotov5.CallFunctionResponse, error) {
	return nil, errors.ErrUnsupported
}

func (*server) GetResourceIdentitySchemas(context.Context, *tfprotov5.GetResourceIdentitySchemasRequest) (*tfprotov5.GetResourceIdentitySchemasResponse, error) {
	return &tfprotov5.GetResourceIdentitySchemasResponse{}, nil
}

func (*server) UpgradeResourceIdentity(context.Context, *tfprotov5.UpgradeResourceIdentityRequest) (*tfprotov5.UpgradeResourceIdentityResponse, error) {
	return nil, errors.ErrUnsupported
}

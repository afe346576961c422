package standin

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/tfrepro/tfrepro/internal/recording"
)

// A server answers Terraform's calls for one stand-in. It is written for protocol 6, and protocol 5
// is a translation of it.
type server struct {
	*Provider
	remote *Remote
	// flatten serves each nested attribute as a plain one, for protocol 5.
	flatten bool

	configured atomic.Pointer[cty.Value]
	stopped    chan struct{}
	stop       func()
	// stderr is the process's own. The library puts another in its place, which ends with the process.
	stderr io.Writer
}

var _ interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
} = (*server)(nil)

func newServer(p *Provider, remote *Remote) *server {
	s := &server{Provider: p, remote: remote, stopped: make(chan struct{}), stderr: os.Stderr}
	s.stop = sync.OnceFunc(func() { close(s.stopped) })
	s.configured.Store(new(cty.NullVal(p.arguments.objectType())))
	return s
}

// A request is what Terraform sends with a call. Any part may be missing.
type request struct {
	config, prior, meta *tfprotov6.DynamicValue
	identity            *tfprotov6.ResourceIdentityData
	private             []byte
}

// do runs one operation on r: it decodes the request, calls f, and returns the diagnostics for Terraform.
func (s *server) do(r *resource, name string, req request, f func(o *operation)) []*tfprotov6.Diagnostic {
	if r == nil {
		return []*tfprotov6.Diagnostic{{Severity: tfprotov6.DiagnosticSeverityError, Summary: "The stand-in does not declare this type"}}
	}
	o := newOperation(s.Provider, r, s.remote, name, *s.configured.Load())
	o.config, o.prior = o.receive(req.config, o.config.Type()), o.receive(req.prior, o.prior.Type())
	if s.meta != nil {
		o.meta = o.receive(req.meta, o.meta.Type())
	}
	if r.identity != nil && req.identity != nil {
		o.scope.identity = o.receive(req.identity.IdentityData, o.scope.identity.Type())
	}
	if len(req.private) > 0 {
		o.scope.private = cty.StringVal(string(req.private))
	}
	if len(o.mistakes) == 0 {
		o.guard(f)
	}
	if len(o.mistakes) > 0 {
		message := describe(o.mistakes[0])
		if at := o.mistakes[0].Subject; at != nil {
			message = fmt.Sprintf("line %d of %s: %s", at.Start.Line, FileName, message)
		}
		_ = s.remote.root.WriteFile(mistakeFile, []byte(message), 0o644)
		o.report(tfprotov6.DiagnosticSeverityError, "The stand-in failed: "+message)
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

func (o *operation) receive(v *tfprotov6.DynamicValue, ty cty.Type) cty.Value {
	value, err := cty.NullVal(ty), error(nil)
	if v != nil && len(v.MsgPack) > 0 {
		value, err = msgpack.Unmarshal(v.MsgPack, ty)
	} else if v != nil && len(v.JSON) > 0 {
		value, err = ctyjson.Unmarshal(v.JSON, ty)
	}
	o.failed(err)
	return value
}

// send encodes an object of the operation's type.
func (o *operation) send(v cty.Value) *tfprotov6.DynamicValue { return o.sendAs(v, o.objectType()) }

func (o *operation) sendAs(v cty.Value, ty cty.Type) *tfprotov6.DynamicValue {
	data, err := msgpack.Marshal(v, ty)
	o.failed(err)
	return &tfprotov6.DynamicValue{MsgPack: data}
}

// sendIdentity returns nil for a null identity.
func (o *operation) sendIdentity(v cty.Value) *tfprotov6.ResourceIdentityData {
	if v.IsNull() {
		return nil
	}
	return &tfprotov6.ResourceIdentityData{IdentityData: o.sendAs(v, o.resource.identity.objectType())}
}

// onlyFaults serves the calls that return nothing but diagnostics.
func (s *server) onlyFaults(ctx context.Context, r *resource, name string, config *tfprotov6.DynamicValue) []*tfprotov6.Diagnostic {
	return s.do(r, name, request{config: config}, func(o *operation) { s.goesAhead(ctx, o, recording.Operation(name)) })
}

// goesAhead carries out the declared and the recorded faults of an operation that has no result.
func (s *server) goesAhead(ctx context.Context, o *operation, op recording.Operation) bool {
	return s.faults(ctx, o, string(op)) && s.recallFault(o, op)
}

// addDefaults gives a configuration its defaults, for the types that are never planned.
func (o *operation) addDefaults() {
	if present(o.config) && o.memory == nil {
		o.keepsWriteOnly = true
		o.config = o.plan(o.block, o.config, o.config, o.config)
	}
}

func (s *server) ValidateProviderConfig(ctx context.Context, req *tfprotov6.ValidateProviderConfigRequest) (*tfprotov6.ValidateProviderConfigResponse, error) {
	return &tfprotov6.ValidateProviderConfigResponse{PreparedConfig: req.Config, Diagnostics: s.onlyFaults(ctx, s.arguments, "validate", req.Config)}, nil
}

func (s *server) ConfigureProvider(ctx context.Context, req *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	return &tfprotov6.ConfigureProviderResponse{Diagnostics: s.do(s.arguments, "configure", request{config: req.Config}, func(o *operation) {
		if present(o.config) {
			o.provider = o.plan(o.block, o.config, o.config, o.config)
		}
		s.configured.Store(&o.provider)
		s.goesAhead(ctx, o, recording.Configure)
	})}, nil
}

func (s *server) StopProvider(context.Context, *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	s.stop()
	return &tfprotov6.StopProviderResponse{}, nil
}

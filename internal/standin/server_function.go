package standin

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

// arguments returns the schema of the object that holds a call's arguments by name. Those of the
// variadic parameter may differ in type, so they are a tuple.
func (s *signature) arguments() *block {
	b := newBlock()
	for _, p := range s.parameters {
		b.attributes[p.name] = &attribute{ty: p.ty}
	}
	if s.variadic != nil {
		b.attributes[s.variadic.name] = &attribute{ty: cty.DynamicPseudoType}
	}
	return b
}

func (s *server) functions() map[string]*tfprotov6.Function {
	describe := func(p parameter) *tfprotov6.FunctionParameter {
		return &tfprotov6.FunctionParameter{Name: p.name, Type: protocolType(p.ty), AllowNullValue: p.allowNull, AllowUnknownValues: p.allowUnknown}
	}
	functions := map[string]*tfprotov6.Function{}
	for name, r := range s.types[Function] {
		f := &tfprotov6.Function{Return: &tfprotov6.FunctionReturn{Type: protocolType(r.signature.returns)}}
		for _, p := range r.signature.parameters {
			f.Parameters = append(f.Parameters, describe(p))
		}
		if r.signature.variadic != nil {
			f.VariadicParameter = describe(*r.signature.variadic)
		}
		functions[name] = f
	}
	return functions
}

func (s *server) GetFunctions(context.Context, *tfprotov6.GetFunctionsRequest) (*tfprotov6.GetFunctionsResponse, error) {
	return &tfprotov6.GetFunctionsResponse{Functions: s.functions()}, nil
}

func (s *server) CallFunction(ctx context.Context, req *tfprotov6.CallFunctionRequest) (*tfprotov6.CallFunctionResponse, error) {
	resp := &tfprotov6.CallFunctionResponse{}
	diags := s.do(s.types[Function][req.Name], "call", request{}, func(o *operation) {
		o.config, o.calls = o.receiveArguments(req.Arguments), o.countCall()
		if len(o.mistakes) > 0 || !s.faults(ctx, o, "call") {
			return
		}
		returns := o.signature.returns
		if a := s.recall(o, recording.Call, "", o.config); a != nil {
			resp.Result = o.sendAs(o.result(a), returns)
			return
		}
		result := maker{typeName: s.Source.Name, config: o.config}.value(returns, place{name: o.name, seed: o.config.GoString()})
		if o.signature.result != nil {
			result = o.evaluate(o.signature.result, o.config, result, returns)
		}
		resp.Result = o.sendAs(result, returns)
	})
	if len(diags) > 0 { // a function has room for one error, and for no warning
		resp.Error = &tfprotov6.FunctionError{Text: diags[0].Summary}
	}
	return resp, nil
}

func (o *operation) receiveArguments(arguments []*tfprotov6.DynamicValue) cty.Value {
	values := map[string]cty.Value{}
	var rest []cty.Value
	for i, argument := range arguments {
		if i < len(o.signature.parameters) {
			p := o.signature.parameters[i]
			values[p.name] = o.receive(argument, p.ty)
		} else {
			rest = append(rest, o.receive(argument, o.signature.variadic.ty))
		}
	}
	if o.signature.variadic != nil {
		values[o.signature.variadic.name] = cty.TupleVal(rest)
	}
	return cty.ObjectVal(values)
}

// countCall returns how often the function was called before in this run. It keeps count only for
// a function that asks.
func (o *operation) countCall() cty.Value {
	asks := refersTo(o.signature.result, "calls") || slices.ContainsFunc(o.faults, func(f fault) bool {
		return refersTo(f.when, "calls") || refersTo(f.error, "calls") || refersTo(f.delay, "calls")
	})
	if !asks {
		return cty.Zero
	}
	earlier := 0
	_, f, err := o.remote.reserve(func(i int) string {
		earlier = i
		return filepath.Join(callsDir, fmt.Sprintf("%s-%s-%s-%d", o.owner.Source.Namespace, o.owner.Source.Name, o.name, i))
	})
	if !o.failed(err) {
		o.failed(f.Close())
	}
	return cty.NumberIntVal(int64(earlier))
}

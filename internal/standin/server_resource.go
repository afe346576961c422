package standin

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
)

func (s *server) managed(typeName string) *resource { return s.types["resource"][typeName] }

func (s *server) ValidateResourceTypeConfig(ctx context.Context, req *tfprotov5.ValidateResourceTypeConfigRequest) (*tfprotov5.ValidateResourceTypeConfigResponse, error) {
	return &tfprotov5.ValidateResourceTypeConfigResponse{Diagnostics: s.validate(ctx, s.managed(req.TypeName), req.Config)}, nil
}

// upgrade reads stored state. The declared expressions and faults apply if it is of an older
// schema version, or of another type.
func (s *server) upgrade(ctx context.Context, typeName string, raw *tfprotov5.RawState, version int64) (state *tfprotov5.DynamicValue, diags []*tfprotov5.Diagnostic) {
	diags = s.do(s.managed(typeName), "upgrade", nil, nil, func(o *operation) {
		if raw == nil || raw.JSON == nil {
			o.failed(errors.New("state from before Terraform 0.12 is not supported"))
			return
		}
		var err error
		if o.prior, err = untyped(raw.JSON); o.failed(err) {
			return
		}
		old := version < o.version
		if (old || o.version == 0) && !s.faults(ctx, o, "upgrade") {
			return
		}
		object, err := o.decodeOld(raw.JSON, old)
		if o.failed(err) {
			return
		}
		if old {
			object = o.misbehave(o.block, atUpgrade, object)
		}
		state = o.send(object)
	})
	return state, diags
}

func (s *server) UpgradeResourceState(ctx context.Context, req *tfprotov5.UpgradeResourceStateRequest) (*tfprotov5.UpgradeResourceStateResponse, error) {
	state, diags := s.upgrade(ctx, req.TypeName, req.RawState, req.Version)
	return &tfprotov5.UpgradeResourceStateResponse{UpgradedState: state, Diagnostics: diags}, nil
}

func (s *server) MoveResourceState(ctx context.Context, req *tfprotov5.MoveResourceStateRequest) (*tfprotov5.MoveResourceStateResponse, error) {
	state, diags := s.upgrade(ctx, req.TargetTypeName, req.SourceState, -1)
	return &tfprotov5.MoveResourceStateResponse{TargetState: state, Diagnostics: diags}, nil
}

func (s *server) ReadResource(ctx context.Context, req *tfprotov5.ReadResourceRequest) (*tfprotov5.ReadResourceResponse, error) {
	resp := &tfprotov5.ReadResourceResponse{NewState: req.CurrentState, Private: req.Private}
	resp.Diagnostics = s.do(s.managed(req.TypeName), "read", nil, req.CurrentState, func(o *operation) {
		if !s.faults(ctx, o, "read") {
			return
		}
		object, found, err := s.remote.load(o.resource, idOf(o.prior))
		if o.failed(err) {
			return
		}
		if !found { // the scenario brought its own state
			object = o.prior
		}
		if present(object) {
			object = o.misbehave(o.block, atRead, object)
		}
		resp.NewState = o.send(object)
	})
	return resp, nil
}

func (s *server) PlanResourceChange(ctx context.Context, req *tfprotov5.PlanResourceChangeRequest) (*tfprotov5.PlanResourceChangeResponse, error) {
	resp := &tfprotov5.PlanResourceChangeResponse{PlannedState: req.ProposedNewState, PlannedPrivate: req.PriorPrivate}
	resp.UnsafeToUseLegacyTypeSystem = s.legacy //nolint:staticcheck // the bugs that it causes are the point
	resp.Diagnostics = s.do(s.managed(req.TypeName), "update", req.Config, req.PriorState, func(o *operation) {
		proposed := o.receive(req.ProposedNewState)
		o.operation = cty.StringVal(change(o.prior, proposed))
		if !s.faults(ctx, o, "plan") || !present(proposed) {
			return
		}
		planned := o.misbehave(o.block, atPlan, o.plan(o.block, proposed, o.config, o.prior))
		resp.PlannedState = o.send(planned)
		if present(o.prior) {
			for _, name := range o.replacing(o.prior, planned) {
				resp.RequiresReplace = append(resp.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
			}
		}
	})
	return resp, nil
}

func change(prior, next cty.Value) string {
	switch {
	case next.IsNull():
		return "delete"
	case prior.IsNull():
		return "create"
	}
	return "update"
}

func (s *server) ApplyResourceChange(ctx context.Context, req *tfprotov5.ApplyResourceChangeRequest) (*tfprotov5.ApplyResourceChangeResponse, error) {
	resp := &tfprotov5.ApplyResourceChangeResponse{NewState: req.PriorState, Private: req.PlannedPrivate}
	resp.UnsafeToUseLegacyTypeSystem = s.legacy //nolint:staticcheck // the bugs that it causes are the point
	resp.Diagnostics = s.do(s.managed(req.TypeName), "update", req.Config, req.PriorState, func(o *operation) {
		object := o.receive(req.PlannedState)
		name := change(o.prior, object)
		o.operation = cty.StringVal(name)
		if !s.faults(ctx, o, name) {
			return
		}
		id := idOf(o.prior)
		if name != "delete" {
			object = s.apply(o, object)
			id = idOf(object)
		}
		o.failed(s.remote.save(o.resource, id, object))
		resp.NewState = o.send(object)
	})
	return resp, nil
}

func (s *server) apply(o *operation, planned cty.Value) cty.Value {
	seed := idOf(planned) + o.config.GoString()
	if !planned.GetAttr("id").IsKnown() {
		id, err := s.remote.newID(o.resource, o.config)
		o.failed(err)
		seed = id
		if values := fields(planned); o.attributes["id"].madeUp == nil {
			values["id"] = o.idValue(id)
			planned = cty.ObjectVal(values)
		}
	}
	return o.misbehave(o.block, atApply, o.complete(o.block, planned, seed))
}

func (s *server) ImportResourceState(ctx context.Context, req *tfprotov5.ImportResourceStateRequest) (*tfprotov5.ImportResourceStateResponse, error) {
	resp := &tfprotov5.ImportResourceStateResponse{}
	resp.Diagnostics = s.do(s.managed(req.TypeName), "import", nil, nil, func(o *operation) {
		// The read that follows finds the object if one is stored, and finds it gone if it was deleted.
		o.prior = o.invent(req.ID)
		if s.faults(ctx, o, "import") {
			resp.ImportedResources = []*tfprotov5.ImportedResource{{TypeName: req.TypeName, State: o.send(o.prior)}}
		}
	})
	return resp, nil
}

// GenerateResourceConfig is not among the stand-in's capabilities, so Terraform does it itself.
func (*server) GenerateResourceConfig(context.Context, *tfprotov5.GenerateResourceConfigRequest) (*tfprotov5.GenerateResourceConfigResponse, error) {
	return nil, errors.ErrUnsupported
}

package standin

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

func (s *server) managed(typeName string) *resource { return s.types[Resource][typeName] }

func (s *server) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return &tfprotov6.ValidateResourceConfigResponse{Diagnostics: s.onlyFaults(ctx, s.managed(req.TypeName), "validate", req.Config)}, nil
}

// ofAnotherType is the version of state that a moved block brings. It is older than any.
const ofAnotherType = -1

// upgrade reads a stored object or identity, and returns null if it fails. The declared expressions
// and faults apply if it is of an older schema version.
// from is the type that it is moved from, or "".
func (s *server) upgrade(ctx context.Context, o *operation, raw *tfprotov6.RawState, version int64, from string) cty.Value {
	if raw == nil || raw.JSON == nil {
		o.failed(errors.New("state from before Terraform 0.12 is not supported"))
		return null()
	}
	if a := s.recallUpgrade(o, raw.JSON, version, from); a != nil {
		return o.result(a)
	}
	var err error
	if o.prior, err = untyped(raw.JSON); o.failed(err) {
		return null()
	}
	old := version < o.version
	if (old || o.version == 0) && !s.faults(ctx, o, "upgrade") {
		return null()
	}
	value, err := o.decodeOld(raw.JSON, old)
	switch {
	case o.failed(err):
		return null()
	case old && present(value):
		return o.misbehave(o.block, atUpgrade, value)
	}
	return value
}

func (s *server) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	resp := &tfprotov6.UpgradeResourceStateResponse{}
	resp.Diagnostics = s.do(s.managed(req.TypeName), "upgrade", request{}, func(o *operation) {
		resp.UpgradedState = o.send(s.upgrade(ctx, o, req.RawState, req.Version, ""))
	})
	return resp, nil
}

func (s *server) UpgradeResourceIdentity(ctx context.Context, req *tfprotov6.UpgradeResourceIdentityRequest) (*tfprotov6.UpgradeResourceIdentityResponse, error) {
	resp := &tfprotov6.UpgradeResourceIdentityResponse{}
	resp.Diagnostics = s.do(s.managed(req.TypeName), "upgrade", request{}, func(o *operation) {
		// State from a release without identities has version 0 and no identity. The next read gives it one.
		if o.resource.identity == nil || req.RawIdentity == nil || len(req.RawIdentity.JSON) == 0 {
			return
		}
		inner := o.on(o.resource.identity, "upgrade")
		inner.config, inner.scope.identity = o.config, o.scope.identity
		resp.UpgradedIdentity = o.sendIdentity(s.upgrade(ctx, inner, req.RawIdentity, req.Version, ""))
	})
	return resp, nil
}

func (s *server) MoveResourceState(ctx context.Context, req *tfprotov6.MoveResourceStateRequest) (*tfprotov6.MoveResourceStateResponse, error) {
	resp := &tfprotov6.MoveResourceStateResponse{TargetPrivate: req.SourcePrivate}
	resp.Diagnostics = s.do(s.managed(req.TargetTypeName), "upgrade", request{private: req.SourcePrivate}, func(o *operation) {
		moved := s.upgrade(ctx, o, req.SourceState, ofAnotherType, req.SourceTypeName)
		resp.TargetState = o.send(moved)
		if o.resource.identity != nil && present(moved) && o.memory == nil { // a recorded read brings the real one
			resp.TargetIdentity = o.sendIdentity(o.identify(moved, null()))
		}
	})
	return resp, nil
}

func (s *server) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	resp := &tfprotov6.ReadResourceResponse{NewState: req.CurrentState, Private: req.Private, NewIdentity: req.CurrentIdentity}
	received := request{prior: req.CurrentState, meta: req.ProviderMeta, identity: req.CurrentIdentity, private: req.Private}
	resp.Diagnostics = s.do(s.managed(req.TypeName), "read", received, func(o *operation) {
		if !s.faults(ctx, o, "read") {
			return
		}
		if a := s.recallRead(o); a != nil {
			resp.NewState, resp.NewIdentity = o.send(o.result(a)), o.sendRecordedIdentity(a, a.Identity)
			return
		}
		found, ok, err := o.load(idOf(o.prior))
		if o.failed(err) {
			return
		}
		if !ok { // the scenario brought its own state
			found.value = o.prior
		}
		if found.deleted || !present(found.value) {
			resp.NewState, resp.NewIdentity = o.send(null()), nil
			return
		}
		resp.NewState = o.send(o.misbehave(o.block, atRead, found.value))
		resp.NewIdentity = o.sendIdentity(o.identityAt(atRead, found.value))
		resp.Private = o.privateAt(atRead, found.value, req.Private)
	})
	return resp, nil
}

func (s *server) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp := &tfprotov6.PlanResourceChangeResponse{PlannedState: req.ProposedNewState, PlannedPrivate: req.PriorPrivate}
	legacy := &resp.UnsafeToUseLegacyTypeSystem //nolint:staticcheck // the bugs that it causes are the point
	received := request{config: req.Config, prior: req.PriorState, meta: req.ProviderMeta, identity: req.PriorIdentity, private: req.PriorPrivate}
	resp.Diagnostics = s.do(s.managed(req.TypeName), "update", received, func(o *operation) {
		proposed := o.receive(req.ProposedNewState, o.objectType())
		// A label is in the configuration and not in the plan, which Terraform must then tolerate.
		isLabelled := o.memory != nil && o.memory.labelsInstances
		o.operation, *legacy = cty.StringVal(change(o.prior, proposed)), s.isLegacy(o.resource) || isLabelled
		if !s.faults(ctx, o, "plan") {
			return
		}
		if !present(proposed) {
			if seesPlannedDeletes(o.resource.private[atPlan]) {
				resp.PlannedPrivate = o.privateAt(atPlan, o.prior, req.PriorPrivate)
			}
			s.recallPlannedDelete(o)
			return
		}
		if a := s.recall(o, recording.Plan, "", o.config); a != nil {
			resp.PlannedState, resp.PlannedIdentity = o.send(o.result(a)), o.sendRecordedIdentity(a, a.Identity)
			for _, path := range a.Replace {
				resp.RequiresReplace = append(resp.RequiresReplace, protocolPath(path))
			}
			if resp.PlannedIdentity == nil && present(o.prior) { // the recorded release knew no identities
				resp.PlannedIdentity = req.PriorIdentity
			}
			return
		}
		planned := o.misbehave(o.block, atPlan, o.asBefore(o.plan(o.block, proposed, o.config, o.prior)))
		resp.PlannedState, resp.PlannedPrivate = o.send(planned), o.privateAt(atPlan, planned, req.PriorPrivate)
		// A new object has no identity until it is created, even where it replaces one that had.
		if !present(o.prior) {
			return
		}
		for _, name := range o.replacing(o.prior, planned) {
			resp.RequiresReplace = append(resp.RequiresReplace, tftypes.NewAttributePath().WithAttributeName(name))
		}
		if present(o.scope.identity) {
			resp.PlannedIdentity = o.sendIdentity(o.identityAt(atPlan, planned))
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

func (s *server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	resp := &tfprotov6.ApplyResourceChangeResponse{NewState: req.PriorState, Private: req.PlannedPrivate, NewIdentity: req.PlannedIdentity}
	legacy := &resp.UnsafeToUseLegacyTypeSystem //nolint:staticcheck // the bugs that it causes are the point
	received := request{config: req.Config, prior: req.PriorState, meta: req.ProviderMeta, identity: req.PlannedIdentity, private: req.PlannedPrivate}
	resp.Diagnostics = s.do(s.managed(req.TypeName), "update", received, func(o *operation) {
		planned := o.receive(req.PlannedState, o.objectType())
		name := change(o.prior, planned)
		o.operation, *legacy = cty.StringVal(name), s.isLegacy(o.resource)
		if !s.faults(ctx, o, name) {
			return
		}
		if a := s.recall(o, recording.Operation(name), "", o.config); a != nil {
			applied := o.result(a)
			resp.NewState, resp.NewIdentity = o.send(applied), o.sendRecordedIdentity(a, a.Identity)
			o.failed(o.save(object{id: cmp.Or(idOf(applied), idOf(o.prior)), value: applied, deleted: applied.IsNull(), line: a.Line}))
			return
		}
		if name == "delete" {
			o.failed(o.save(object{id: idOf(o.prior), value: o.prior, deleted: true}))
			resp.NewState, resp.NewIdentity = o.send(planned), nil
			return
		}
		applied := o.apply(planned)
		o.failed(o.save(object{id: idOf(applied), value: applied}))
		resp.NewState, resp.NewIdentity = o.send(applied), o.sendIdentity(o.identityAt(atApply, applied))
		resp.Private = o.privateAt(atApply, applied, req.PlannedPrivate)
	})
	return resp, nil
}

func (o *operation) apply(planned cty.Value) cty.Value {
	seed := idOf(planned) + o.config.GoString()
	if !field(planned, "id").IsKnown() {
		id, err := o.newID()
		o.failed(err)
		seed = id
		if values := fields(planned); o.hasPlainID() && o.attributes["id"].madeUp == nil {
			values["id"] = o.idValue(id)
			planned = cty.ObjectVal(values)
		}
	}
	return o.misbehave(o.block, atApply, o.complete(o.block, planned, "", seed))
}

// ImportResourceState returns an invented object. The read that follows puts the remote object in
// its place if there is one, and finds it gone if it was deleted.
func (s *server) ImportResourceState(ctx context.Context, req *tfprotov6.ImportResourceStateRequest) (*tfprotov6.ImportResourceStateResponse, error) {
	resp := &tfprotov6.ImportResourceStateResponse{}
	resp.Diagnostics = s.do(s.managed(req.TypeName), "import", request{identity: req.Identity}, func(o *operation) {
		if a := s.recall(o, recording.Import, req.ID, o.scope.identity); a != nil {
			for _, found := range a.Found {
				if r := s.managed(found.Name); r != nil {
					state, identity := o.on(r, "import").sendFound(a, found)
					resp.ImportedResources = append(resp.ImportedResources, &tfprotov6.ImportedResource{TypeName: found.Name, State: state, Identity: identity})
				}
			}
			return
		}
		id, given := req.ID, map[string]cty.Value{}
		if present(o.scope.identity) {
			id, given = o.importByIdentity(o.scope.identity)
		}
		o.prior = o.invent(id, given)
		if !s.faults(ctx, o, "import") {
			return
		}
		imported := &tfprotov6.ImportedResource{TypeName: req.TypeName, State: o.send(o.prior), Private: o.privateAt(atImport, o.prior, nil)}
		if o.resource.identity != nil {
			found, _, err := o.load(id)
			if o.failed(err) || !present(found.value) {
				found.value = o.prior
			}
			imported.Identity = o.sendIdentity(o.identify(found.value, o.scope.identity))
		}
		resp.ImportedResources = []*tfprotov6.ImportedResource{imported}
	})
	return resp, nil
}

// GenerateResourceConfig is not among the stand-in's capabilities, so Terraform does it itself.
func (*server) GenerateResourceConfig(context.Context, *tfprotov6.GenerateResourceConfigRequest) (*tfprotov6.GenerateResourceConfigResponse, error) {
	return nil, errors.ErrUnsupported
}

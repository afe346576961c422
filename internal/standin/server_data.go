package standin

import (
	"context"
	"encoding/json"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

// lookUp returns the result of a data source or an ephemeral resource.
func (o *operation) lookUp() cty.Value {
	planned := o.plan(o.block, o.config, o.config, cty.NilVal)
	values := fields(planned)
	for name, v := range o.declaredResult() {
		if !values[name].IsWhollyKnown() {
			values[name] = v
		}
	}
	return o.misbehave(o.block, atRead, o.complete(o.block, o.normal(cty.ObjectVal(values)), "", o.name+o.config.GoString()))
}

func (s *server) ValidateDataResourceConfig(ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	return &tfprotov6.ValidateDataResourceConfigResponse{Diagnostics: s.onlyFaults(ctx, s.types[DataSource][req.TypeName], "validate", req.Config)}, nil
}

func (s *server) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	resp := &tfprotov6.ReadDataSourceResponse{}
	resp.Diagnostics = s.do(s.types[DataSource][req.TypeName], "read", request{config: req.Config, meta: req.ProviderMeta}, func(o *operation) {
		if !s.faults(ctx, o, "read") {
			return
		}
		if a := s.recall(o, recording.Read, "", o.config); a != nil {
			resp.State = o.send(o.result(a))
		} else {
			resp.State = o.send(o.lookUp())
		}
	})
	return resp, nil
}

// A lease is the private data of an open ephemeral resource. Terraform sends nothing else to renew
// or close one, so it carries the configuration beside the private data that the declaration sets.
type lease struct {
	Config  []byte `json:"config"`
	Private []byte `json:"private"`
}

// requestFrom returns what a lease holds. If Terraform has lost it, everything in the request is null.
func requestFrom(private []byte) request {
	var l lease
	_ = json.Unmarshal(private, &l)
	return request{config: &tfprotov6.DynamicValue{MsgPack: l.Config}, private: l.Private}
}

// lease returns the private data for an ephemeral resource, and the time to renew it, which is zero for never.
func (o *operation) lease(moment string, self cty.Value, received []byte) (private []byte, renewAt time.Time) {
	private, err := json.Marshal(lease{Config: o.send(o.config).MsgPack, Private: o.privateAt(moment, self, received)})
	o.failed(err)
	if expr := o.settings[settingRenewAfter]; expr != nil {
		if after := o.durationOf(expr); after != 0 {
			renewAt = time.Now().Add(after)
		}
	}
	return private, renewAt
}

func (s *server) ValidateEphemeralResourceConfig(ctx context.Context, req *tfprotov6.ValidateEphemeralResourceConfigRequest) (*tfprotov6.ValidateEphemeralResourceConfigResponse, error) {
	return &tfprotov6.ValidateEphemeralResourceConfigResponse{Diagnostics: s.onlyFaults(ctx, s.types[Ephemeral][req.TypeName], "validate", req.Config)}, nil
}

func (s *server) OpenEphemeralResource(ctx context.Context, req *tfprotov6.OpenEphemeralResourceRequest) (*tfprotov6.OpenEphemeralResourceResponse, error) {
	resp := &tfprotov6.OpenEphemeralResourceResponse{}
	resp.Diagnostics = s.do(s.types[Ephemeral][req.TypeName], "read", request{config: req.Config}, func(o *operation) {
		if !s.faults(ctx, o, "read") {
			return
		}
		if a := s.recall(o, recording.Read, "", o.config); a != nil {
			resp.Result = o.send(o.opened(a))
		} else {
			result := o.lookUp()
			resp.Result = o.send(result)
			resp.Private, resp.RenewAt = o.lease(atRead, result, nil)
		}
	})
	return resp, nil
}

func (s *server) RenewEphemeralResource(ctx context.Context, req *tfprotov6.RenewEphemeralResourceRequest) (*tfprotov6.RenewEphemeralResourceResponse, error) {
	resp, held := &tfprotov6.RenewEphemeralResourceResponse{Private: req.Private}, requestFrom(req.Private)
	resp.Diagnostics = s.do(s.types[Ephemeral][req.TypeName], "renew", held, func(o *operation) {
		if s.goesAhead(ctx, o, recording.Renew) {
			resp.Private, resp.RenewAt = o.lease(atRenew, o.config, held.private)
		}
	})
	return resp, nil
}

func (s *server) CloseEphemeralResource(ctx context.Context, req *tfprotov6.CloseEphemeralResourceRequest) (*tfprotov6.CloseEphemeralResourceResponse, error) {
	return &tfprotov6.CloseEphemeralResourceResponse{
		Diagnostics: s.do(s.types[Ephemeral][req.TypeName], "close", requestFrom(req.Private), func(o *operation) { s.goesAhead(ctx, o, recording.Close) }),
	}, nil
}

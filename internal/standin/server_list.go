package standin

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/recording"
)

func (s *server) ValidateListResourceConfig(ctx context.Context, req *tfprotov6.ValidateListResourceConfigRequest) (*tfprotov6.ValidateListResourceConfigResponse, error) {
	return &tfprotov6.ValidateListResourceConfigResponse{Diagnostics: s.onlyFaults(ctx, s.types[ListResource][req.TypeName], "validate", req.Config)}, nil
}

// ListResource returns the remote objects of a type that pass the declared filter. It sends them all,
// and whole, because the translation to protocol 5 loses the request's limit and whether it wants
// more than identities. Terraform takes only what it asked for.
func (s *server) ListResource(ctx context.Context, req *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) {
	var results []tfprotov6.ListResourceResult
	diags := s.do(s.types[ListResource][req.TypeName], "list", request{config: req.Config}, func(o *operation) {
		o.addDefaults()
		if !s.faults(ctx, o, "list") {
			return
		}
		a := s.recall(o, recording.List, "", o.config)
		if a == nil {
			results = o.list(s.managed(req.TypeName))
			return
		}
		for _, found := range a.Found {
			object, identity := o.on(s.managed(req.TypeName), "read").sendFound(a, found)
			results = append(results, tfprotov6.ListResourceResult{DisplayName: found.Name, Resource: object, Identity: identity})
		}
	})
	// Terraform stops reading at an error or at the limit, so warnings go first and errors last.
	for _, d := range diags {
		event := tfprotov6.ListResourceResult{Diagnostics: []*tfprotov6.Diagnostic{d}}
		if d.Severity == tfprotov6.DiagnosticSeverityWarning {
			results = slices.Insert(results, 0, event)
		} else {
			results = append(results, event)
		}
	}
	return &tfprotov6.ListResourceServerStream{Results: slices.Values(results)}, nil
}

func (o *operation) list(listed *resource) (results []tfprotov6.ListResourceResult) {
	read := o.on(listed, "read")
	for _, found := range read.all() {
		filter := o.settings[settingFilter]
		if found.deleted || (filter != nil && !o.evaluate(filter, found.value, cty.True, cty.Bool).RawEquals(cty.True)) {
			continue
		}
		read.prior = found.value
		result := tfprotov6.ListResourceResult{DisplayName: found.id, Identity: read.sendIdentity(read.identityAt(atRead, found.value))}
		if expr := o.settings[settingDisplayName]; expr != nil {
			if name := o.evaluate(expr, found.value, cty.StringVal(found.id), cty.String); present(name) {
				result.DisplayName = name.AsString()
			}
		}
		result.Resource = read.send(read.misbehave(read.block, atRead, found.value))
		results = append(results, result)
	}
	return results
}

package standin

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5/tf5server"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-mux/tf6to5server"
)

// offeredVariable lists the protocols that the Terraform which started the provider speaks, such as "5,6".
const offeredVariable = "PLUGIN_PROTOCOL_VERSIONS"

// listen serves Terraform until it is done. Only nested attributes call for protocol 6. A release
// that lacks it gets them as plain attributes, which is enough while no configuration sets one.
func (s *server) listen() error {
	address := "registry.terraform.io/" + s.Source.Namespace + "/" + s.Source.Name
	self := func() tfprotov6.ProviderServer { return s }
	if s.hasNestedAttributes() && slices.Contains(strings.Split(os.Getenv(offeredVariable), ","), "6") {
		return tf6server.Serve(address, self)
	}
	s.flatten = true
	translated, err := tf6to5server.DowngradeServer(context.WithValue(context.Background(), ownCall{}, true), self)
	if err != nil {
		return err
	}
	whole, ok := translated.(wholeServer5)
	if !ok {
		return errors.New("the translation to protocol 5 lacks actions or list resources")
	}
	return tf5server.Serve(address, func() tfprotov5.ProviderServer { return server5{whole} })
}

func (p *Provider) hasNestedAttributes() bool {
	isNested := func(a *attribute) bool { return a.members != nil }
	for _, types := range p.types {
		for _, r := range types {
			if r.contains(isNested) {
				return true
			}
		}
	}
	return p.arguments.contains(isNested) || (p.meta != nil && p.meta.contains(isNested))
}

// ownCall is the key of a context value. It marks the call in which the translation checks the
// schema, so that a fault meant for Terraform's call does not happen there.
type ownCall struct{}

type wholeServer5 interface {
	tfprotov5.ProviderServer
	tfprotov5.ListResourceServer
	tfprotov5.ActionServer
}

// A server5 adds the provider's capabilities to its schema, from which the translation drops them.
type server5 struct{ wholeServer5 }

func (s server5) GetProviderSchema(ctx context.Context, req *tfprotov5.GetProviderSchemaRequest) (*tfprotov5.GetProviderSchemaResponse, error) {
	resp, err := s.wholeServer5.GetProviderSchema(ctx, req)
	if err == nil {
		resp.ServerCapabilities = new(tfprotov5.ServerCapabilities(*capabilities()))
	}
	return resp, err
}

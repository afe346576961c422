package standin

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
)

func capabilities() *tfprotov5.ServerCapabilities {
	return &tfprotov5.ServerCapabilities{MoveResourceState: true, GetProviderSchemaOptional: true}
}

func (*server) GetMetadata(context.Context, *tfprotov5.GetMetadataRequest) (*tfprotov5.GetMetadataResponse, error) {
	return &tfprotov5.GetMetadataResponse{ServerCapabilities: capabilities()}, nil
}

func (s *server) GetProviderSchema(ctx context.Context, _ *tfprotov5.GetProviderSchemaRequest) (*tfprotov5.GetProviderSchemaResponse, error) {
	schemas := func(kind string) map[string]*tfprotov5.Schema {
		out := map[string]*tfprotov5.Schema{}
		for name, r := range s.types[kind] {
			// Only resources get the legacy tolerance.
			out[name] = &tfprotov5.Schema{Version: r.version, Block: protocolBlock(r.block, !s.legacy || kind != "resource")}
		}
		return out
	}
	return &tfprotov5.GetProviderSchemaResponse{
		ServerCapabilities:       capabilities(),
		Provider:                 &tfprotov5.Schema{Block: protocolBlock(s.arguments.block, false)},
		ResourceSchemas:          schemas("resource"),
		DataSourceSchemas:        schemas("data"),
		EphemeralResourceSchemas: schemas("ephemeral"),
		Diagnostics:              s.do(s.arguments, "schema", nil, nil, func(o *operation) { s.faults(ctx, o, "schema") }),
	}, nil
}

// protocolBlock describes a block to Terraform, which accepts a default only for a computed
// attribute, or from a provider with the legacy type system.
func protocolBlock(b *block, defaultsAreComputed bool) *tfprotov5.SchemaBlock {
	out := &tfprotov5.SchemaBlock{}
	for _, name := range sortedKeys(b.attributes) {
		a := b.attributes[name]
		out.Attributes = append(out.Attributes, &tfprotov5.SchemaAttribute{
			Name: name, Type: protocolType(a.ty), Required: a.required,
			Optional: a.optional, Sensitive: a.sensitive, WriteOnly: a.writeOnly,
			Computed: a.computed || (a.fallback != nil && defaultsAreComputed),
		})
	}
	modes := map[string]tfprotov5.SchemaNestedBlockNestingMode{
		nestSingle: tfprotov5.SchemaNestedBlockNestingModeSingle, nestList: tfprotov5.SchemaNestedBlockNestingModeList,
		nestSet: tfprotov5.SchemaNestedBlockNestingModeSet, nestMap: tfprotov5.SchemaNestedBlockNestingModeMap,
	}
	for _, name := range sortedKeys(b.blocks) {
		n := b.blocks[name]
		out.BlockTypes = append(out.BlockTypes, &tfprotov5.SchemaNestedBlock{
			TypeName: name, Block: protocolBlock(n.block, defaultsAreComputed),
			Nesting: modes[n.nesting], MinItems: n.minItems, MaxItems: n.maxItems,
		})
	}
	return out
}

func protocolType(ty cty.Type) tftypes.Type {
	switch {
	case ty == cty.String:
		return tftypes.String
	case ty == cty.Number:
		return tftypes.Number
	case ty == cty.Bool:
		return tftypes.Bool
	case ty.IsListType():
		return tftypes.List{ElementType: protocolType(ty.ElementType())}
	case ty.IsSetType():
		return tftypes.Set{ElementType: protocolType(ty.ElementType())}
	case ty.IsMapType():
		return tftypes.Map{ElementType: protocolType(ty.ElementType())}
	case ty.IsTupleType():
		tuple := tftypes.Tuple{ElementTypes: []tftypes.Type{}}
		for _, element := range ty.TupleElementTypes() {
			tuple.ElementTypes = append(tuple.ElementTypes, protocolType(element))
		}
		return tuple
	case ty.IsObjectType():
		object := tftypes.Object{AttributeTypes: map[string]tftypes.Type{}}
		for name, inner := range ty.AttributeTypes() {
			object.AttributeTypes[name] = protocolType(inner)
		}
		return object
	}
	return tftypes.DynamicPseudoType
}

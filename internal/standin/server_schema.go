package standin

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
)

func capabilities() *tfprotov6.ServerCapabilities {
	return &tfprotov6.ServerCapabilities{MoveResourceState: true, GetProviderSchemaOptional: true, PlanDestroy: true}
}

func (*server) GetMetadata(context.Context, *tfprotov6.GetMetadataRequest) (*tfprotov6.GetMetadataResponse, error) {
	return &tfprotov6.GetMetadataResponse{ServerCapabilities: capabilities()}, nil
}

func (s *server) GetProviderSchema(ctx context.Context, _ *tfprotov6.GetProviderSchemaRequest) (*tfprotov6.GetProviderSchemaResponse, error) {
	schemas := func(kind Kind, defaultsAreComputed bool) map[string]*tfprotov6.Schema {
		out := map[string]*tfprotov6.Schema{}
		for name, r := range s.types[kind] {
			out[name] = &tfprotov6.Schema{Version: r.version, Block: s.protocolBlock(r.block, defaultsAreComputed)}
		}
		return out
	}
	resp := &tfprotov6.GetProviderSchemaResponse{
		ServerCapabilities:       capabilities(),
		Provider:                 &tfprotov6.Schema{Block: s.protocolBlock(s.arguments.block, false)},
		ResourceSchemas:          schemas(Resource, !s.legacy),
		DataSourceSchemas:        schemas(DataSource, true),
		EphemeralResourceSchemas: schemas(Ephemeral, true),
		ListResourceSchemas:      schemas(ListResource, false),
		ActionSchemas:            map[string]*tfprotov6.ActionSchema{},
		Functions:                s.functions(),
	}
	for name, schema := range schemas(Action, false) {
		resp.ActionSchemas[name] = &tfprotov6.ActionSchema{Schema: schema}
	}
	if s.meta != nil {
		resp.ProviderMeta = &tfprotov6.Schema{Block: s.protocolBlock(s.meta, false)}
	}
	if ctx.Value(ownCall{}) == nil {
		resp.Diagnostics = s.onlyFaults(ctx, s.arguments, "schema", nil)
	}
	return resp, nil
}

func (s *server) GetResourceIdentitySchemas(context.Context, *tfprotov6.GetResourceIdentitySchemasRequest) (*tfprotov6.GetResourceIdentitySchemasResponse, error) {
	schemas := map[string]*tfprotov6.ResourceIdentitySchema{}
	for typeName, r := range s.types[Resource] {
		if r.identity == nil {
			continue
		}
		schema := &tfprotov6.ResourceIdentitySchema{Version: r.identity.version}
		for _, name := range sortedKeys(r.identity.attributes) {
			a := r.identity.attributes[name]
			schema.IdentityAttributes = append(schema.IdentityAttributes, &tfprotov6.ResourceIdentitySchemaAttribute{
				Name: name, Type: protocolType(a.ty), RequiredForImport: a.required, OptionalForImport: !a.required,
			})
		}
		schemas[typeName] = schema
	}
	return &tfprotov6.GetResourceIdentitySchemasResponse{IdentitySchemas: schemas}, nil
}

// protocolBlock describes a block to Terraform, which accepts a default in a result only for a
// computed attribute, or from a resource of a provider with the legacy type system.
func (s *server) protocolBlock(b *block, defaultsAreComputed bool) *tfprotov6.SchemaBlock {
	out := &tfprotov6.SchemaBlock{}
	for _, name := range sortedKeys(b.attributes) {
		out.Attributes = append(out.Attributes, s.protocolAttribute(name, b.attributes[name], defaultsAreComputed))
	}
	modes := map[string]tfprotov6.SchemaNestedBlockNestingMode{
		nestSingle: tfprotov6.SchemaNestedBlockNestingModeSingle, nestList: tfprotov6.SchemaNestedBlockNestingModeList,
		nestSet: tfprotov6.SchemaNestedBlockNestingModeSet, nestMap: tfprotov6.SchemaNestedBlockNestingModeMap,
	}
	for _, name := range sortedKeys(b.blocks) {
		n := b.blocks[name]
		out.BlockTypes = append(out.BlockTypes, &tfprotov6.SchemaNestedBlock{
			TypeName: name, Block: s.protocolBlock(n.block, defaultsAreComputed),
			Nesting: modes[n.nesting], MinItems: n.minItems, MaxItems: n.maxItems,
		})
	}
	return out
}

func (s *server) protocolAttribute(name string, a *attribute, defaultsAreComputed bool) *tfprotov6.SchemaAttribute {
	out := &tfprotov6.SchemaAttribute{
		Name: name, Required: a.required, Optional: a.optional, Sensitive: a.sensitive, WriteOnly: a.writeOnly,
		Computed: a.computed || (a.fallback != nil && defaultsAreComputed),
	}
	if a.members == nil || s.flatten {
		out.Type = protocolType(a.ty)
		out.Sensitive = a.sensitive || (a.members != nil && a.members.contains(func(member *attribute) bool { return member.sensitive }))
		return out
	}
	modes := map[string]tfprotov6.SchemaObjectNestingMode{
		nestSingle: tfprotov6.SchemaObjectNestingModeSingle, nestList: tfprotov6.SchemaObjectNestingModeList,
		nestSet: tfprotov6.SchemaObjectNestingModeSet, nestMap: tfprotov6.SchemaObjectNestingModeMap,
	}
	out.NestedType = &tfprotov6.SchemaObject{
		Nesting: modes[a.members.nesting], Attributes: s.protocolBlock(a.members.block, defaultsAreComputed).Attributes,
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

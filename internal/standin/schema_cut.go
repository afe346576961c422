package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/text"
)

// CutSchema is CutSchemaByKind for a caller that knows only names.
func CutSchema(data []byte, keep func(name string) bool) ([]byte, error) {
	return CutSchemaByKind(data, func(_ Kind, name string) bool { return keep(name) })
}

// CutSchemaByKind takes the output of "terraform providers schema -json", and returns it on one line
// with only the types and functions that keep accepts, and without descriptions and deprecations.
// A list resource keeps its resource type, and a resource type keeps its identity.
func CutSchemaByKind(data []byte, keep func(kind Kind, name string) bool) ([]byte, error) {
	// Only what is kept gets decoded, which is little of a real schema.
	type undecoded map[string]json.RawMessage
	var raw struct {
		Format    string `json:"format_version"`
		Providers map[string]struct {
			Provider   json.RawMessage `json:"provider,omitempty"`
			Resources  undecoded       `json:"resource_schemas,omitempty"`
			Data       undecoded       `json:"data_source_schemas,omitempty"`
			Ephemeral  undecoded       `json:"ephemeral_resource_schemas,omitempty"`
			Actions    undecoded       `json:"action_schemas,omitempty"`
			Lists      undecoded       `json:"list_resource_schemas,omitempty"`
			Functions  undecoded       `json:"functions,omitempty"`
			Identities undecoded       `json:"resource_identity_schemas,omitempty"`
		} `json:"provider_schemas"`
	}
	content, err := text.Decode(data)
	if err == nil {
		err = json.Unmarshal([]byte(content), &raw)
	}
	if err == nil && len(raw.Providers) == 0 {
		err = errors.New("it has no provider_schemas")
	}
	if err != nil {
		return nil, notSchema(err)
	}
	cut := func(from undecoded, keep func(name string) bool) {
		maps.DeleteFunc(from, func(name string, _ json.RawMessage) bool { return !keep(name) })
	}
	for _, p := range raw.Providers {
		for kind, types := range map[Kind]undecoded{
			DataSource: p.Data, Ephemeral: p.Ephemeral, Action: p.Actions, ListResource: p.Lists, Function: p.Functions,
		} {
			cut(types, func(name string) bool { return keep(kind, name) })
		}
		cut(p.Resources, func(name string) bool { return keep(Resource, name) || p.Lists[name] != nil })
		cut(p.Identities, func(name string) bool { return p.Resources[name] != nil })
	}
	if data, err = json.Marshal(raw); err != nil {
		return nil, err
	}
	schemas, err := decodeSchemas(data)
	if err != nil {
		return nil, err
	}
	for _, p := range schemas.Schemas {
		if err := compactProvider(p); err != nil {
			return nil, notSchema(err)
		}
	}
	return json.Marshal(schemas)
}

func notSchema(err error) error {
	return fmt.Errorf("not the output of terraform providers schema -json: %w", err)
}

func decodeSchemas(data []byte) (schemas *tfjson.ProviderSchemas, err error) {
	// The decoder of types panics on some that are malformed.
	defer func() {
		if r := recover(); r != nil {
			err = notSchema(fmt.Errorf("%v", r))
		}
	}()
	schemas = &tfjson.ProviderSchemas{}
	if err := json.Unmarshal(data, schemas); err != nil {
		return nil, notSchema(err)
	}
	dropNulls(schemas.Schemas)
	return schemas, nil
}

func dropNulls[V any](m map[string]*V) {
	maps.DeleteFunc(m, func(_ string, v *V) bool { return v == nil })
}

// compactProvider drops what a stand-in does not serve, and every null.
func compactProvider(p *tfjson.ProviderSchema) error {
	if p.ConfigSchema != nil {
		compactBlock(p.ConfigSchema.Block)
	}
	for _, types := range []map[string]*tfjson.Schema{p.ResourceSchemas, p.DataSourceSchemas, p.EphemeralResourceSchemas, p.ListResourceSchemas} {
		dropNulls(types)
		for _, s := range types {
			compactBlock(s.Block)
		}
	}
	dropNulls(p.ActionSchemas)
	for _, s := range p.ActionSchemas {
		compactBlock(s.Block)
	}
	dropNulls(p.ResourceIdentitySchemas)
	for name, s := range p.ResourceIdentitySchemas {
		dropNulls(s.Attributes)
		for inner, a := range s.Attributes {
			if a.Description = ""; a.IdentityType == cty.NilType {
				return fmt.Errorf("%s in the identity of %s has no type", inner, name)
			}
		}
	}
	dropNulls(p.Functions)
	for name, f := range p.Functions {
		f.Description, f.Summary, f.DeprecationMessage = "", "", ""
		typed := f.ReturnType != cty.NilType && !slices.Contains(f.Parameters, nil)
		for _, parameter := range append(slices.Clone(f.Parameters), f.VariadicParameter) {
			if parameter != nil {
				parameter.Description, typed = "", typed && parameter.Type != cty.NilType
			}
		}
		if !typed {
			return fmt.Errorf("the result or a parameter of the function %s has no type", name)
		}
	}
	return nil
}

func compactBlock(b *tfjson.SchemaBlock) {
	if b == nil {
		return
	}
	b.Description, b.DescriptionKind, b.Deprecated = "", "", false
	dropNulls(b.Attributes)
	dropNulls(b.NestedBlocks)
	for _, a := range b.Attributes {
		a.Description, a.DescriptionKind, a.Deprecated = "", "", false
		if a.AttributeNestedType != nil {
			compactBlock(&tfjson.SchemaBlock{Attributes: a.AttributeNestedType.Attributes})
		}
	}
	for _, n := range b.NestedBlocks {
		compactBlock(n.Block)
	}
}

package standin

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// CutSchema takes the output of "terraform providers schema -json", and returns it with only the
// types that keep accepts, and without descriptions.
func CutSchema(data []byte, keep func(typeName string) bool) ([]byte, error) {
	type provider struct {
		Provider  json.RawMessage            `json:"provider,omitempty"`
		Resources map[string]json.RawMessage `json:"resource_schemas,omitempty"`
		Data      map[string]json.RawMessage `json:"data_source_schemas,omitempty"`
		Ephemeral map[string]json.RawMessage `json:"ephemeral_resource_schemas,omitempty"`
	}
	var raw struct {
		Format    string              `json:"format_version"`
		Providers map[string]provider `json:"provider_schemas"`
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
	for _, p := range raw.Providers {
		for _, types := range []map[string]json.RawMessage{p.Resources, p.Data, p.Ephemeral} {
			maps.DeleteFunc(types, func(name string, _ json.RawMessage) bool { return !keep(name) })
		}
	}
	if data, err = json.Marshal(raw); err != nil {
		return nil, err
	}
	schemas, err := decodeSchemas(data)
	if err != nil {
		return nil, err
	}
	for _, p := range schemas.Schemas {
		for _, types := range []map[string]*tfjson.Schema{
			{"": p.ConfigSchema}, p.ResourceSchemas, p.DataSourceSchemas, p.EphemeralResourceSchemas,
		} {
			for _, s := range types {
				if s != nil {
					dropDescriptions(s.Block)
				}
			}
		}
	}
	return json.Marshal(schemas)
}

func notSchema(err error) error {
	return fmt.Errorf("not the output of terraform providers schema -json: %w", err)
}

func decodeSchemas(data []byte) (*tfjson.ProviderSchemas, error) {
	var schemas tfjson.ProviderSchemas
	if err := json.Unmarshal(data, &schemas); err != nil {
		return nil, notSchema(err)
	}
	maps.DeleteFunc(schemas.Schemas, func(_ string, p *tfjson.ProviderSchema) bool { return p == nil })
	return &schemas, nil
}

func dropDescriptions(b *tfjson.SchemaBlock) {
	if b == nil {
		return
	}
	b.Description, b.DescriptionKind = "", ""
	maps.DeleteFunc(b.Attributes, func(_ string, a *tfjson.SchemaAttribute) bool { return a == nil })
	maps.DeleteFunc(b.NestedBlocks, func(_ string, n *tfjson.SchemaBlockType) bool { return n == nil })
	for _, a := range b.Attributes {
		a.Description, a.DescriptionKind = "", ""
		if a.AttributeNestedType != nil {
			dropDescriptions(&tfjson.SchemaBlock{Attributes: a.AttributeNestedType.Attributes})
		}
	}
	for _, n := range b.NestedBlocks {
		dropDescriptions(n.Block)
	}
}

// addSchema takes the provider's types from a schema that CutSchema has passed.
func (p *Provider) addSchema(data []byte) error {
	schemas, err := decodeSchemas(data)
	if err != nil {
		return err
	}
	var found *tfjson.ProviderSchema
	for address, schema := range schemas.Schemas {
		// 0.12 gives only the name.
		if source, _ := tfconfig.ParseSource(address); source == p.Source ||
			(source.Name == p.Source.Name && (p.AnySource || address == source.Name)) {
			found = schema
		}
	}
	if found == nil {
		return fmt.Errorf("the schema has no provider %s, only %s", p.Source, strings.Join(sortedKeys(schemas.Schemas), ", "))
	}
	if found.ConfigSchema != nil {
		p.arguments.block = blockFromJSON(found.ConfigSchema.Block, false)
	}
	for kind, types := range map[string]map[string]*tfjson.Schema{
		"resource": found.ResourceSchemas, "data": found.DataSourceSchemas, "ephemeral": found.EphemeralResourceSchemas,
	} {
		for name, schema := range types {
			if schema != nil {
				p.types[kind][name] = &resource{block: blockFromJSON(schema.Block, false), name: name, version: int64(schema.Version)}
			}
		}
	}
	return nil
}

func blockFromJSON(from *tfjson.SchemaBlock, inSet bool) *block {
	b := newBlock()
	if from == nil {
		return b
	}
	for name, a := range from.Attributes {
		b.attributes[name] = &attribute{
			ty: typeFromJSON(a, inSet), required: a.Required, optional: a.Optional, computed: a.Computed,
			sensitive: a.Sensitive, writeOnly: a.WriteOnly,
		}
	}
	for name, n := range from.NestedBlocks {
		nesting := string(n.NestingMode)
		if nesting != nestList && nesting != nestSet && nesting != nestMap {
			nesting = nestSingle
		}
		b.blocks[name] = &nested{
			block: blockFromJSON(n.Block, inSet || nesting == nestSet), nesting: nesting,
			minItems: int64(n.MinItems), maxItems: int64(n.MaxItems),
		}
	}
	return b
}

// typeFromJSON maps protocol 6's nested attributes, which protocol 5 lacks. One that a
// configuration may set takes any value, since an object type would demand all its attributes.
func typeFromJSON(a *tfjson.SchemaAttribute, exact bool) cty.Type {
	n := a.AttributeNestedType
	switch {
	case n == nil && a.AttributeType != cty.NilType:
		return a.AttributeType.WithoutOptionalAttributesDeep()
	case n == nil, (a.Required || a.Optional) && !exact:
		return cty.DynamicPseudoType
	}
	types := map[string]cty.Type{}
	for name, inner := range n.Attributes {
		types[name] = typeFromJSON(inner, true)
	}
	switch object := cty.Object(types); string(n.NestingMode) {
	case nestList:
		return cty.List(object)
	case nestSet:
		return cty.Set(object)
	case nestMap:
		return cty.Map(object)
	default:
		return object
	}
}

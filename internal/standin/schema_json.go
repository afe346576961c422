package standin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// addSchema takes the provider's types from a schema that CutSchema has passed.
func (p *Provider) addSchema(data []byte) error {
	schemas, err := decodeSchemas(data)
	if err != nil {
		return err
	}
	var found *tfjson.ProviderSchema
	for _, address := range sortedKeys(schemas.Schemas) {
		source, _ := tfconfig.ParseSource(address)
		// 0.12 gives only the name.
		if source == p.Source || (found == nil && source.Name == p.Source.Name && (p.AnySource || address == source.Name)) {
			found = schemas.Schemas[address]
		}
	}
	if found == nil {
		return fmt.Errorf("the schema has no provider %s, only %s", p.Source, strings.Join(sortedKeys(schemas.Schemas), ", "))
	}
	p.takeSchema(found)
	return nil
}

func (p *Provider) takeSchema(found *tfjson.ProviderSchema) {
	if found.ConfigSchema != nil {
		p.arguments.block = blockFromJSON(found.ConfigSchema.Block)
	}
	for kind, types := range map[Kind]map[string]*tfjson.Schema{
		Resource: found.ResourceSchemas, DataSource: found.DataSourceSchemas,
		Ephemeral: found.EphemeralResourceSchemas, ListResource: found.ListResourceSchemas,
	} {
		for name, schema := range types {
			p.types[kind][name] = &resource{block: blockFromJSON(schema.Block), name: name, version: int64(schema.Version)}
		}
	}
	for name, schema := range found.ActionSchemas {
		p.types[Action][name] = &resource{block: blockFromJSON(schema.Block), name: name}
	}
	for name, schema := range found.Functions {
		s := signatureFromJSON(schema)
		p.types[Function][name] = &resource{block: s.arguments(), name: name, signature: s}
	}
	for name, schema := range found.ResourceIdentitySchemas {
		if r := p.types[Resource][name]; r != nil {
			r.identity = identityFromJSON(name, schema)
		}
	}
}

func blockFromJSON(from *tfjson.SchemaBlock) *block {
	b := newBlock()
	if from == nil {
		return b
	}
	for name, a := range from.Attributes {
		b.attributes[name] = attributeFromJSON(a)
	}
	for name, n := range from.NestedBlocks {
		b.blocks[name] = &nestedBlock{nest: nestFromJSON(n.NestingMode, n.Block), minItems: int64(n.MinItems), maxItems: int64(n.MaxItems)}
	}
	return b
}

func nestFromJSON(mode tfjson.SchemaNestingMode, from *tfjson.SchemaBlock) nest {
	if !slices.Contains(nestings(), string(mode)) {
		mode = nestSingle
	}
	return nest{block: blockFromJSON(from), nesting: string(mode)}
}

func attributeFromJSON(from *tfjson.SchemaAttribute) *attribute {
	a := &attribute{
		ty: cty.DynamicPseudoType, behaviour: behaviour{computed: from.Computed},
		required: from.Required, optional: from.Optional, sensitive: from.Sensitive, writeOnly: from.WriteOnly,
	}
	if n := from.AttributeNestedType; n != nil {
		members := nestFromJSON(n.NestingMode, &tfjson.SchemaBlock{Attributes: n.Attributes})
		a.members, a.ty = &members, members.collectionType()
	} else if from.AttributeType != cty.NilType {
		a.ty = from.AttributeType.WithoutOptionalAttributesDeep()
	}
	return a
}

func identityFromJSON(typeName string, from *tfjson.IdentitySchema) *resource {
	identity := newResource(typeName)
	identity.version = int64(from.Version)
	for name, a := range from.Attributes {
		identity.attributes[name] = &attribute{ty: a.IdentityType, required: a.RequiredForImport}
	}
	return identity
}

func signatureFromJSON(from *tfjson.FunctionSignature) *signature {
	s := &signature{returns: from.ReturnType.WithoutOptionalAttributesDeep()}
	next := func(p *tfjson.FunctionParameter) parameter {
		name := cmp.Or(p.Name, fmt.Sprint("arg", len(s.parameters)))
		return parameter{name: name, ty: p.Type.WithoutOptionalAttributesDeep(), allowNull: p.IsNullable}
	}
	for _, p := range from.Parameters {
		s.parameters = append(s.parameters, next(p))
	}
	if from.VariadicParameter != nil {
		s.variadic = new(next(from.VariadicParameter))
	}
	return s
}

package wire

import (
	"cmp"
	"path"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/standin"
)

// A Schema is that of a provider, in the form of "terraform providers schema -json", which has no place for Meta.
type Schema struct {
	*tfjson.ProviderSchema
	Meta *tfjson.Schema
}

type schemas struct {
	Provider   *schema                            `json:"provider"`
	Meta       *schema                            `json:"provider_meta"`
	Resources  map[string]*schema                 `json:"resource_schemas"`
	Data       map[string]*schema                 `json:"data_source_schemas"`
	Ephemeral  map[string]*schema                 `json:"ephemeral_resource_schemas"`
	Lists      map[string]*schema                 `json:"list_resource_schemas"`
	Functions  map[string]function                `json:"functions"`
	Actions    map[string]struct{ Schema schema } `json:"action_schemas"`
	Identities map[string]struct {
		Version    uint64 `json:"version,string"`
		Attributes []struct {
			Name     string
			Type     []byte
			Required bool `json:"required_for_import"`
		} `json:"identity_attributes"`
	} `json:"identity_schemas"`
}

type schema struct {
	Version uint64 `json:"version,string"`
	Block   block
}

// A block is also the nested type of an attribute, which has a nesting of its own.
type block struct {
	Nesting    string
	Attributes []struct {
		Name                                    string
		Type                                    []byte
		NestedType                              *block `json:"nested_type"`
		Required, Optional, Computed, Sensitive bool
		WriteOnly                               bool `json:"write_only"`
	}
	Blocks []struct {
		Name     string `json:"type_name"`
		Block    block
		Nesting  string
		MinItems uint64 `json:"min_items,string"`
		MaxItems uint64 `json:"max_items,string"`
	} `json:"block_types"`
}

type function struct {
	Parameters []*parameter
	Variadic   *parameter `json:"variadic_parameter"`
	Return     parameter
}

type parameter struct {
	Name      string
	Type      []byte
	AllowNull bool `json:"allow_null_value"`
}

// IsSchema reports whether a call has a provider's schema, or with identities, the schemas of those.
func IsSchema(call tap.Call) (isSchema, ofIdentities bool) {
	name := path.Base(call.Method)
	ofIdentities = name == "GetResourceIdentitySchemas"
	return len(call.Responses) == 1 && (ofIdentities || name == "GetSchema" || name == "GetProviderSchema"), ofIdentities
}

// Add takes from a call the types that keep accepts.
func (s *Schema) Add(call tap.Call, keep func(kind standin.Kind, name string) bool) error {
	read, err := decode[schemas](call.Method, false, call.Responses[0], func(m protoreflect.Message) {
		for field, kind := range map[protoreflect.Name]standin.Kind{
			"resource_schemas": standin.Resource, "identity_schemas": standin.Resource, "data_source_schemas": standin.DataSource,
			"ephemeral_resource_schemas": standin.Ephemeral, "list_resource_schemas": standin.ListResource,
			"functions": standin.Function, "action_schemas": standin.Action,
		} {
			if descriptor := m.Descriptor().Fields().ByName(field); descriptor != nil {
				types := m.Mutable(descriptor).Map()
				types.Range(func(name protoreflect.MapKey, _ protoreflect.Value) bool {
					if !keep(kind, name.String()) {
						types.Clear(name)
					}
					return true
				})
			}
		}
	})
	if err != nil {
		return err
	}
	if read.Provider != nil {
		s.ProviderSchema = &tfjson.ProviderSchema{
			ConfigSchema: read.Provider.convert(), ResourceSchemas: convertAll(read.Resources), DataSourceSchemas: convertAll(read.Data),
			EphemeralResourceSchemas: convertAll(read.Ephemeral), ListResourceSchemas: convertAll(read.Lists),
			Functions: map[string]*tfjson.FunctionSignature{}, ActionSchemas: map[string]*tfjson.ActionSchema{},
			ResourceIdentitySchemas: map[string]*tfjson.IdentitySchema{},
		}
	}
	if s.ProviderSchema == nil { // the provider failed to give one
		return nil
	}
	if read.Meta != nil && len(read.Meta.Block.Attributes) > 0 {
		s.Meta = read.Meta.convert()
	}
	for name, action := range read.Actions {
		s.ActionSchemas[name] = &tfjson.ActionSchema{Block: action.Schema.Block.convert()}
	}
	for name, f := range read.Functions {
		signature := &tfjson.FunctionSignature{ReturnType: typeOf(f.Return.Type), VariadicParameter: f.Variadic.convert()}
		for _, p := range f.Parameters {
			signature.Parameters = append(signature.Parameters, p.convert())
		}
		s.Functions[name] = signature
	}
	for name, identity := range read.Identities {
		converted := &tfjson.IdentitySchema{Version: identity.Version, Attributes: map[string]*tfjson.IdentityAttribute{}}
		for _, a := range identity.Attributes {
			converted.Attributes[a.Name] = &tfjson.IdentityAttribute{IdentityType: typeOf(a.Type), RequiredForImport: a.Required, OptionalForImport: !a.Required}
		}
		s.ResourceIdentitySchemas[name] = converted
	}
	return nil
}

// typeOf reads a type that Terraform has accepted.
func typeOf(data []byte) cty.Type {
	if ty, err := ctyjson.UnmarshalType(data); err == nil {
		return ty
	}
	return cty.DynamicPseudoType
}

func (p *parameter) convert() *tfjson.FunctionParameter {
	if p == nil {
		return nil
	}
	return &tfjson.FunctionParameter{Name: p.Name, Type: typeOf(p.Type), IsNullable: p.AllowNull}
}

func convertAll(all map[string]*schema) map[string]*tfjson.Schema {
	converted := map[string]*tfjson.Schema{}
	for name, s := range all {
		converted[name] = cmp.Or(s, &schema{}).convert()
	}
	return converted
}

func (s *schema) convert() *tfjson.Schema {
	return &tfjson.Schema{Version: s.Version, Block: s.Block.convert()}
}

func (b *block) convert() *tfjson.SchemaBlock {
	converted := &tfjson.SchemaBlock{Attributes: map[string]*tfjson.SchemaAttribute{}, NestedBlocks: map[string]*tfjson.SchemaBlockType{}}
	for _, a := range b.Attributes {
		attribute := &tfjson.SchemaAttribute{Required: a.Required, Optional: a.Optional, Computed: a.Computed, Sensitive: a.Sensitive, WriteOnly: a.WriteOnly}
		if converted.Attributes[a.Name] = attribute; a.NestedType == nil {
			attribute.AttributeType = typeOf(a.Type)
		} else {
			attribute.AttributeNestedType = &tfjson.SchemaNestedAttributeType{Attributes: a.NestedType.convert().Attributes, NestingMode: nesting(a.NestedType.Nesting)}
		}
	}
	for _, n := range b.Blocks {
		converted.NestedBlocks[n.Name] = &tfjson.SchemaBlockType{NestingMode: nesting(n.Nesting), Block: n.Block.convert(), MinItems: n.MinItems, MaxItems: n.MaxItems}
	}
	return converted
}

func nesting(name string) tfjson.SchemaNestingMode {
	return tfjson.SchemaNestingMode(strings.ToLower(name))
}

package standin

import (
	"bytes"
	"encoding/json"
	"maps"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
)

// identitySchemas holds the schemas of identities, by resource type.
type identitySchemas map[string]*tfjson.IdentitySchema

// identitiesInState returns schemas that fit the identities in the state files among files.
// Terraform 1.12 and 1.13 cannot read state that has an identity unless the provider has a schema
// for it, and no later release can if its version is above 0.
func identitiesInState(files []scenario.File) identitySchemas {
	schemas := identitySchemas{}
	for _, f := range files {
		if isSchemaFile(f) || !bytes.Contains(f.Data, []byte(`"identity"`)) {
			continue
		}
		var state struct {
			Resources []struct {
				Mode, Type string
				Instances  []struct {
					Version  uint64 `json:"identity_schema_version"`
					Identity map[string]json.RawMessage
				}
			}
		}
		if content, err := text.Decode(f.Data); err != nil || json.Unmarshal([]byte(content), &state) != nil {
			continue
		}
		for _, r := range state.Resources {
			for _, instance := range r.Instances {
				if r.Mode == "managed" && len(instance.Identity) > 0 {
					schemas.add(r.Type, instance.Version, instance.Identity)
				}
			}
		}
	}
	return schemas
}

// add widens the schema of a type so that it fits one more identity.
func (s identitySchemas) add(typeName string, version uint64, identity map[string]json.RawMessage) {
	if s[typeName] == nil {
		s[typeName] = &tfjson.IdentitySchema{Attributes: map[string]*tfjson.IdentityAttribute{}}
	}
	schema := s[typeName]
	schema.Version = max(schema.Version, version)
	for name, data := range identity {
		// Only a value shows a type. A string will do for null and for the elements of an empty list.
		ty, _ := ctyjson.ImpliedType(data)
		if ty.IsTupleType() {
			element := cty.String
			if ty.Length() > 0 && ty.TupleElementType(0).IsPrimitiveType() {
				element = ty.TupleElementType(0)
			}
			ty = cty.List(element)
		} else if !ty.IsPrimitiveType() {
			ty = cty.String
		}
		if known := schema.Attributes[name]; known == nil || known.IdentityType == cty.String {
			schema.Attributes[name] = &tfjson.IdentityAttribute{IdentityType: ty, OptionalForImport: true}
		}
	}
}

// widenIdentities makes the identities of a schema file fit those in state, which another version of
// the provider may have written. One of an older schema version needs nothing, since it is upgraded.
func (p *Provider) widenIdentities(inState identitySchemas) {
	for name, r := range p.types[Resource] {
		if r.identity == nil || inState[name] == nil {
			continue
		}
		if stored := identityFromJSON(name, inState[name]); stored.version >= r.identity.version {
			maps.Copy(stored.attributes, r.identity.attributes)
			r.identity = stored
		}
	}
}

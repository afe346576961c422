package draft

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfrepro/tfrepro/internal/intake/infer"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// schemaFile holds what the draft uses of a schema that the user gave.
const schemaFile = "standin-schema.json"

// declare writes the stand-ins for some providers.
func (d *Draft) declare(ctx context.Context, remote []tfconfig.Need) error {
	given, schemas, err := d.cutSchema(d.Schema, remote...)
	if err != nil {
		return err
	}
	var declarations []string
	usesGiven := false
	for _, need := range remote {
		name := need.Source.Name
		o := infer.Options{Sets: d.isAbout("block set", "set element")}
		if o.WithSource = slices.ContainsFunc(remote, func(other tfconfig.Need) bool {
			return other.Source.Name == name && other.Source != need.Source
		}); o.WithSource {
			name = need.Source.String()
		}
		origin := "the given schema"
		if o.Schema = schemaOf(schemas, need.Source, o.WithSource); o.Schema != nil {
			o.File, usesGiven = schemaFile, true
		} else if d.RealSchemas {
			origin = d.fetchSchema(ctx, need, &o)
		}
		declaration, inferred := d.usage.Declare(need.Source, o)
		declarations = append(declarations, declaration)
		switch {
		case len(inferred) == 0 && o.Schema != nil:
			d.Notef("%s is a stand-in, with the types of %s", name, origin)
		case len(inferred) == 0:
			d.Notef("%s is a stand-in", name)
		case o.Schema != nil && o.File == "":
			d.Notef("%s is a stand-in, with the types of %s; what does not fit those in %s is guessed from the configuration",
				name, origin, text.List(inferred, "and"))
		case d.Schema != nil:
			d.Notef("%s is a stand-in; the given schema lacks %s, guessed from the configuration", name, text.List(inferred, "and"))
		case d.RealSchemas:
			d.Notef("%s is a stand-in, with %s guessed from the configuration", name, text.Count(len(inferred), "type"))
		default:
			d.Notef("%s is a stand-in, with %s guessed from the configuration; --schema auto gives it the real ones",
				name, text.Count(len(inferred), "type"))
		}
	}
	if d.isAbout("Provider produced", "Provider returned") {
		d.Notef("the error involves what a provider returns; the stand-in behaves well until %s says otherwise", standin.FileName)
	}
	d.Files = append(d.Files, &File{Name: standin.FileName, Data: []byte(strings.Join(declarations, "\n"))})
	if usesGiven {
		var indented bytes.Buffer
		err = json.Indent(&indented, given, "", " ")
		d.Files = append(d.Files, &File{Name: schemaFile, Data: indented.Bytes()})
	}
	return err
}

// A fetchedSchema is what a draft uses of a real schema, or why that cannot be had.
type fetchedSchema struct {
	data []byte
	err  error
}

// fetchSchema puts a provider's real schema in o, and returns what to call it. If it cannot be had, a note says why.
func (d *Draft) fetchSchema(ctx context.Context, need tfconfig.Need, o *infer.Options) (origin string) {
	wanted, from := d.version(need), need.For(d.IsForTofu())
	version, err := d.Store.NearestSchema(ctx, from, wanted)
	key := fmt.Sprint(need.Source, version, d.usage.Used(need.Source))
	cut, isKnown := d.cutSchemas[key]
	if !isKnown && err == nil {
		cut.data, cut.err = d.Store.ProviderSchema(ctx, from.Source, version)
	}
	var schemas map[string]*tfjson.ProviderSchema
	if cut.err = cmp.Or(err, cut.err); cut.err == nil {
		cut.data, schemas, cut.err = d.cutSchema(cut.data, need)
	}
	if d.cutSchemas != nil {
		d.cutSchemas[key] = cut
	}
	if cut.err != nil {
		d.Notef("the schema of %s cannot be had, so it is inferred: %v", need.Source, cut.err)
		return ""
	}
	_, unmet := tfconfig.ChooseVersions([]string{version}, need.Constraints)
	if unmet != "" || (wanted != "" && version != wanted) {
		d.Notef("no source has %s %s, so the schema is that of the nearest, %s", need.Source, cmp.Or(wanted, unmet), version)
	}
	isExact := version == wanted || (unmet == "" && slices.ContainsFunc(need.Constraints, func(c string) bool {
		return strings.TrimLeft(c, "= ") == version
	}))
	o.Schema, o.OtherVersion = schemaOf(schemas, need.Source, false), !isExact && !d.isAbout("Unsupported", "Missing required", "unconfigurable")
	return need.Source.String() + " " + version
}

// cutSchema returns a schema with only what some providers' configuration uses, as text and decoded.
func (d *Draft) cutSchema(data []byte, needs ...tfconfig.Need) ([]byte, map[string]*tfjson.ProviderSchema, error) {
	if data == nil {
		return nil, nil, nil
	}
	cut, err := standin.CutSchemaByKind(data, func(kind standin.Kind, name string) bool {
		return slices.ContainsFunc(needs, func(need tfconfig.Need) bool { return d.usage.Uses(need.Source, kind, name) })
	})
	if err != nil {
		return nil, nil, fmt.Errorf("the schema is %w", err)
	}
	var schemas tfjson.ProviderSchemas
	err = json.Unmarshal(cut, &schemas)
	return cut, schemas.Schemas, err
}

// schemaOf returns the schema of a provider, or unless exact is set of another with its name, or nil.
func schemaOf(schemas map[string]*tfjson.ProviderSchema, source tfconfig.Source, exact bool) (found *tfjson.ProviderSchema) {
	for _, address := range slices.Sorted(maps.Keys(schemas)) {
		if s, err := tfconfig.ParseSource(address); err == nil && (s == source || (found == nil && !exact && s.Name == source.Name)) {
			found = schemas[address]
		}
	}
	return found
}

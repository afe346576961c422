package draft

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/tfrepro/tfrepro/internal/intake/infer"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

const schemaFile = "standin-schema.json"

var (
	pinRE  = regexp.MustCompile(`^\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?$`)
	nameRE = regexp.MustCompile(`[\w-]+`)
)

// needsNoAccount reports whether the real provider works with no account and no network.
func needsNoAccount(s tfconfig.Source) bool {
	return s.Host == "" && s.Namespace == "hashicorp" &&
		slices.Contains([]string{"null", "local", "random", "time", "tls", "archive", "cloudinit", "template", "external"}, s.Name)
}

// takeLockFiles turns lock files into versions. Their checksums would refuse a stand-in.
func (d *Draft) takeLockFiles() {
	d.Files = slices.DeleteFunc(d.Files, func(f *File) bool {
		if path.Base(f.Name) != ".terraform.lock.hcl" || f.target != "" {
			return false
		}
		for _, b := range tfconfig.Blocks(f.body(), "provider", 1) {
			d.SetVersion(b.Labels[0], tfconfig.Setting(b.Body, "version"))
		}
		d.Notef("%s is left out, since its checksums would refuse a stand-in or another build; its versions are kept", f.Name)
		return true
	})
}

// SetVersion records the version of a provider, unless one is known or either text is malformed.
func (d *Draft) SetVersion(provider, version string) {
	source, err := tfconfig.ParseSource(provider)
	if err != nil || !pinRE.MatchString(version) || d.Versions[source] != "" {
		return
	}
	if d.Versions == nil {
		d.Versions = map[tfconfig.Source]string{}
	}
	d.Versions[source] = version
}

// providers declares the stand-ins, and returns the pins for the header.
func (d *Draft) providers(usage *infer.Usage) (pins []string, err error) {
	sources := map[string][]byte{}
	for _, f := range d.Files {
		if tfconfig.IsConfig(f.path()) || strings.Contains(f.Name, ".tfstate") {
			sources[f.Name] = f.Data
		}
	}
	var remote []tfconfig.Source
	for _, need := range tfconfig.Providers(sources) {
		if version := d.Versions[need.Source]; version != "" {
			if _, unmet := tfconfig.ChooseVersions([]string{version}, need.Constraints); unmet == "" {
				pins = append(pins, strings.TrimPrefix(need.Source.String(), "hashicorp/")+" "+version)
			}
		}
		if !needsNoAccount(need.Source) &&
			!slices.ContainsFunc(remote, func(s tfconfig.Source) bool { return s.Name == need.Source.Name }) {
			remote = append(remote, need.Source)
		}
	}
	const most = 200
	switch {
	case len(remote) > most:
		return nil, fmt.Errorf("more than %d providers, the limit for an import", most)
	case len(remote) == 0 && d.Schema != nil:
		d.Notef("the schema is not used, since no provider here needs an account")
	case len(remote) > 0 && !d.paths()[standin.FileName]:
		err = d.declare(remote, usage, sources)
	}
	return pins, err
}

func (d *Draft) declare(remote []tfconfig.Source, usage *infer.Usage, sources map[string][]byte) error {
	cut, schemas, err := d.cutSchema(sources)
	if err != nil {
		return err
	}
	symptoms := strings.Join(d.Check.Symptoms, " ")
	var declarations []string
	usesSchema := false
	for _, source := range remote {
		options := infer.Options{Sets: strings.Contains(symptoms, "block set") || strings.Contains(symptoms, "set element")}
		if schema := schemaOf(schemas, source); schema != nil {
			options.Schema, usesSchema = schemaFile, true
			options.Has = func(mode, name string) bool {
				return mode == "arguments" || map[string]map[string]*tfjson.Schema{
					"resource": schema.ResourceSchemas, "data": schema.DataSourceSchemas, "ephemeral": schema.EphemeralResourceSchemas,
				}[mode][name] != nil
			}
		}
		declaration, inferred := usage.Declare(source.Name, options)
		declarations = append(declarations, declaration)
		switch {
		case len(inferred) == 0 && options.Schema != "":
			d.Notef("%s is a stand-in, with the types of the given schema", source.Name)
		case len(inferred) == 0:
			d.Notef("%s is a stand-in", source.Name)
		case d.Schema != nil:
			d.Notef("%s is a stand-in; the given schema lacks %s, guessed from the configuration", source.Name, text.List(inferred, "and"))
		default:
			d.Notef("%s is a stand-in, with %s guessed from the configuration; --schema gives it the real ones",
				source.Name, text.Count(len(inferred), "type"))
		}
	}
	if strings.Contains(symptoms, "Provider produced") || strings.Contains(symptoms, "Provider returned") {
		d.Notef("the error involves what a provider returns; the stand-in behaves well until %s says otherwise", standin.FileName)
	}
	d.Files = append(d.Files, &File{Name: standin.FileName, Data: []byte(strings.Join(declarations, "\n"))})
	if usesSchema {
		d.Files = append(d.Files, &File{Name: schemaFile, Data: cut})
	}
	return nil
}

// cutSchema returns the user's schema with only the types that the files name, as text and decoded.
func (d *Draft) cutSchema(sources map[string][]byte) ([]byte, map[string]*tfjson.ProviderSchema, error) {
	if d.Schema == nil {
		return nil, nil, nil
	}
	words := map[string]bool{}
	for _, data := range sources {
		for _, word := range nameRE.FindAll(data, -1) {
			words[string(word)] = true
		}
	}
	cut, err := standin.CutSchema(d.Schema, func(name string) bool { return words[name] })
	if err != nil {
		return nil, nil, fmt.Errorf("the schema is %w", err)
	}
	var schemas tfjson.ProviderSchemas
	if err := json.Unmarshal(cut, &schemas); err != nil {
		return nil, nil, err
	}
	var indented bytes.Buffer
	err = json.Indent(&indented, cut, "", " ")
	return indented.Bytes(), schemas.Schemas, err
}

func schemaOf(schemas map[string]*tfjson.ProviderSchema, source tfconfig.Source) *tfjson.ProviderSchema {
	for address, schema := range schemas {
		if s, err := tfconfig.ParseSource(address); err == nil && s.Name == source.Name {
			return schema
		}
	}
	return nil
}

package standin

import (
	"cmp"
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func (p *parser) provider(b *hclsyntax.Block) *Provider {
	provider := newProvider(b.Labels[0])
	provider.AnySource = b.Body.Attributes["source"] == nil
	source, sourceAt := b.Labels[0], b.DefRange()
	for name, a := range b.Body.Attributes {
		switch name {
		case "source":
			source, sourceAt = constant[string](p, a.Expr), a.Range()
		case "version":
			v, err := version.NewSemver(constant[string](p, a.Expr))
			if err != nil {
				p.errorf(a.Range(), "version must be one version, such as \"3.1.0\"; leave it out to meet any constraint")
				continue
			}
			provider.version = v.String()
		case "legacy_type_system":
			provider.legacy = constant[bool](p, a.Expr)
		case "schema", "recording":
		default:
			p.unknown(a.NameRange, "a setting of a provider, whose own arguments go in an arguments block", name,
				"source", "version", "legacy_type_system", "schema", "recording")
		}
	}
	var err error
	if provider.Source, err = tfconfig.ParseSource(source); err != nil {
		p.errorf(sourceAt, "%v", err)
	}
	if a := b.Body.Attributes["schema"]; a != nil {
		if err := p.schema(provider, constant[string](p, a.Expr)); err != nil {
			p.errorf(a.Range(), "%v", err)
		}
		provider.widenIdentities(p.stateIdentities)
	}
	if a := b.Body.Attributes["recording"]; a != nil {
		answers, err := p.recording(provider, constant[string](p, a.Expr))
		if err != nil {
			p.errorf(a.Range(), "%v", err)
		}
		provider.arguments = newResource(provider.Source.Name) // a recording has none of the real ones
		defer provider.remember(answers)
	}
	p.providerBlocks(provider, b.Body.Blocks)
	if !p.diags.HasErrors() {
		provider.addImplied(p.stateIdentities)
		p.check(provider)
	}
	return provider
}

func (p *parser) schema(provider *Provider, name string) (err error) {
	if name, err = scenario.CleanName(name); err != nil {
		return err
	}
	if provider.schemaFile = name; p.files[name] == nil {
		if p.files[name], err = p.readFile(name); err == nil && p.cutSchema != nil {
			p.files[name], err = p.cutSchema(p.files[name])
		}
		if err != nil {
			return err
		}
	}
	return provider.addSchema(p.files[name])
}

func (p *parser) providerBlocks(provider *Provider, blocks hclsyntax.Blocks) {
	seen := map[string]bool{}
	var lists hclsyntax.Blocks
	for _, b := range blocks {
		switch kind := Kind(b.Type); {
		case b.Type == "arguments":
			p.plainBody(provider.arguments.block, b)
		case b.Type == "provider_meta":
			provider.meta = cmp.Or(provider.meta, newBlock())
			p.plainBody(provider.meta, b)
		case b.Type == "fault":
			p.fault(provider.arguments, b, "schema", "validate", "configure")
		case !slices.Contains(kinds(), kind):
			known := []string{"arguments", "provider_meta", "fault"}
			for _, kind := range kinds() {
				known = append(known, string(kind))
			}
			p.unknown(b.DefRange(), "a block of a provider", b.Type, known...)
		case p.labels(b, 1):
			name := b.Labels[0]
			if seen[b.Type+" "+name] || !hclsyntax.ValidIdentifier(name) {
				p.errorf(b.DefRange(), "%s %q is declared twice, or is not a valid name", b.Type, name)
			}
			seen[b.Type+" "+name] = true
			r := cmp.Or(provider.types[kind][name], newResource(name))
			provider.types[kind][name] = r
			if kind == Function {
				p.function(r, b)
			} else {
				p.resource(kind, r, b)
			}
			if kind == ListResource {
				lists = append(lists, b)
			}
		}
	}
	for _, b := range lists {
		if name := b.Labels[0]; provider.types[Resource][name] == nil {
			p.errorf(b.DefRange(), "list %q finds objects of the resource type of that name, which is not declared", name)
		}
	}
}

// plainBody reads a block that holds nothing but attributes and nested blocks.
func (p *parser) plainBody(into *block, b *hclsyntax.Block) {
	if p.labels(b, 0) {
		p.body(into, b.Body, func(inner *hclsyntax.Block) { p.unknownBlock(inner) })
	}
}

// addImplied adds what the declaration need not say: ids, and the identities that the scenario's
// state or a list resource calls for.
func (p *Provider) addImplied(stateIdentities identitySchemas) {
	for _, kind := range []Kind{Resource, DataSource} {
		for _, r := range p.types[kind] {
			if !r.has("id") && p.recording == "" { // a recorded type is as the real provider has it
				r.attributes["id"] = &attribute{ty: cty.String, behaviour: behaviour{computed: true}}
			}
		}
	}
	for name, r := range p.types[Resource] {
		switch {
		case r.identity != nil:
		case stateIdentities[name] != nil:
			r.identity = identityFromJSON(name, stateIdentities[name])
		case p.types[ListResource][name] != nil:
			r.identity = newResource(name)
			r.identity.attributes["id"] = &attribute{ty: cty.String, required: true}
		}
	}
}

package standin

import (
	"slices"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func (p *parser) provider(b *hclsyntax.Block) *Provider {
	provider := &Provider{
		AnySource: b.Body.Attributes["source"] == nil,
		arguments: &resource{block: newBlock(), name: b.Labels[0]},
		types:     map[string]map[string]*resource{"resource": {}, "data": {}, "ephemeral": {}},
	}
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
		case "schema":
		default:
			p.unknown(a.NameRange, "a setting of a provider, whose own arguments go in an arguments block", name,
				"source", "version", "legacy_type_system", "schema")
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
	}
	p.providerBlocks(provider, b.Body.Blocks)
	if !p.diags.HasErrors() {
		p.finish(provider)
	}
	return provider
}

func (p *parser) schema(provider *Provider, name string) (err error) {
	if name, err = scenario.CleanName(name); err != nil {
		return err
	}
	if p.files[name] == nil {
		if p.files[name], err = p.readFile(name); err != nil {
			return err
		}
	}
	return provider.addSchema(p.files[name])
}

func (p *parser) providerBlocks(provider *Provider, blocks hclsyntax.Blocks) {
	seen := map[string]bool{}
	for _, b := range blocks {
		switch b.Type {
		case "arguments":
			if p.labels(b, 0) {
				p.body(provider.arguments.block, b.Body, func(inner *hclsyntax.Block) {
					p.unknown(inner.DefRange(), "a kind of block", inner.Type, nestSingle, nestList, nestSet, nestMap)
				})
			}
		case "fault":
			p.fault(provider.arguments, b, "schema", "validate", "configure")
		case "resource", "data", "ephemeral":
			if !p.labels(b, 1) {
				continue
			}
			name := b.Labels[0]
			if seen[b.Type+name] || !hclsyntax.ValidIdentifier(name) {
				p.errorf(b.DefRange(), "%s %q is declared twice, or is not a valid name", b.Type, name)
			}
			seen[b.Type+name] = true
			if provider.types[b.Type][name] == nil {
				provider.types[b.Type][name] = &resource{block: newBlock(), name: name}
			}
			p.resource(provider.types[b.Type][name], b)
		default:
			p.unknown(b.DefRange(), "a block of a provider", b.Type, "arguments", "resource", "data", "ephemeral", "fault")
		}
	}
}

func (p *parser) resource(r *resource, b *hclsyntax.Block) {
	operations := map[string][]string{
		"resource":  {"validate", "plan", "create", "update", "delete", "read", "import", "upgrade"},
		"data":      {"validate", "read"},
		"ephemeral": {"validate", "read"},
	}
	p.body(r.block, b.Body, func(inner *hclsyntax.Block) {
		switch inner.Type {
		case "fault":
			p.fault(r, inner, operations[b.Type]...)
		case "settings":
			p.labels(inner, 0)
			p.noBlocks(inner)
			for name, a := range inner.Body.Attributes {
				if name != "schema_version" {
					p.unknown(a.NameRange, "a setting of a resource", name, "schema_version")
					continue
				}
				r.version = constant[int64](p, a.Expr)
			}
		default:
			p.unknown(inner.DefRange(), "a kind of block", inner.Type, nestSingle, nestList, nestSet, nestMap, "fault", "settings")
		}
	})
	if id := r.attributes["id"]; b.Type == "resource" && (r.blocks["id"] != nil || (id != nil && !id.ty.IsPrimitiveType())) {
		p.errorf(b.DefRange(), "id must be a string or a number, because the stand-in finds its objects by it")
	}
}

func (p *parser) fault(r *resource, b *hclsyntax.Block, operations ...string) {
	if !p.labels(b, 1) {
		return
	}
	p.noBlocks(b)
	f := fault{operation: b.Labels[0]}
	if !slices.Contains(operations, f.operation) {
		p.unknown(b.DefRange(), "an operation here", f.operation, operations...)
	}
	for name, a := range b.Body.Attributes {
		switch name {
		case "when":
			f.when = a.Expr
		case "error":
			f.error = a.Expr
		case "warning":
			f.warning = a.Expr
		case "delay":
			f.delay = a.Expr
		case "crash":
			f.crash = constant[bool](p, a.Expr)
		case "partial":
			f.partial = constant[bool](p, a.Expr)
		default:
			p.unknown(a.NameRange, "a setting of a fault", name, "when", "error", "warning", "delay", "crash", "partial")
		}
	}
	switch {
	case f.error == nil && f.warning == nil && f.delay == nil && !f.crash:
		p.errorf(b.DefRange(), "the fault does nothing; give it an error, a warning, a delay or crash = true")
	case f.partial && (f.error == nil || (f.operation != "create" && f.operation != "update")):
		p.errorf(b.DefRange(), "partial goes with an error in create or update")
	}
	r.faults = append(r.faults, f)
}

// finish adds what is implied, and tries every expression on values of the right types.
func (p *parser) finish(provider *Provider) {
	for kind, types := range provider.types {
		for _, r := range types {
			if r.attributes["id"] == nil && r.blocks["id"] == nil && kind != "ephemeral" {
				r.attributes["id"] = &attribute{ty: cty.String, computed: true}
			}
			p.check(provider, r)
		}
	}
	p.check(provider, provider.arguments)
}

package standin

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Load reads and checks the stand-ins of a scenario. It returns an empty Declaration if there are
// none. An error has the line in the scenario.
func Load(s *scenario.Scenario) (*Declaration, error) {
	for _, f := range s.Files {
		if lower := strings.ToLower(f.Name); f.Name != FileName && strings.HasSuffix(lower, ".hcl") && text.Nearest(lower, []string{FileName}) != "" {
			return nil, s.Errorf(f.Line, "%s would be ignored; stand-ins are declared in %s", f.Name, FileName)
		}
	}
	file, ok := s.File(FileName)
	if !ok {
		return &Declaration{}, nil
	}
	d, diags := parse(file.Data, file.Line+1, func(name string) ([]byte, error) {
		schema, ok := s.File(name)
		if !ok {
			return nil, fmt.Errorf("the scenario has no file %s", name)
		}
		// A real schema is megabytes long, and the stand-in starts several times in each step.
		return CutSchema(schema.Data, func(typeName string) bool {
			return strings.Contains(s.Script, typeName) || slices.ContainsFunc(s.Files, func(f scenario.File) bool {
				return f.Name != name && bytes.Contains(f.Data, []byte(typeName))
			})
		})
	})
	if diags.HasErrors() {
		first := diags[0]
		line := file.Line
		if first.Subject != nil {
			line = first.Subject.Start.Line
		}
		return nil, s.Errorf(line, "%s: %s", FileName, describe(first))
	}
	return d, nil
}

func describe(d *hcl.Diagnostic) string {
	if d.Detail == "" {
		return d.Summary
	}
	return d.Summary + ": " + d.Detail
}

// A parser collects the mistakes in a declaration.
type parser struct {
	diags    hcl.Diagnostics
	readFile func(name string) ([]byte, error)
	files    map[string][]byte
}

func (p *parser) errorf(at hcl.Range, format string, args ...any) {
	p.diags = append(p.diags, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: fmt.Sprintf(format, args...), Subject: &at})
}

func (p *parser) unknown(at hcl.Range, what, name string, known ...string) {
	p.errorf(at, "%q is not %s (%s)%s", name, what, text.List(known, "or"), text.Suggest(name, known))
}

// constant reads an expression that may refer to nothing.
func constant[T bool | string | int64](p *parser, expr hcl.Expression) (v T) {
	p.diags = append(p.diags, gohcl.DecodeExpression(expr, nil, &v)...)
	return v
}

// labels reports whether a block has n labels.
func (p *parser) labels(b *hclsyntax.Block, n int) bool {
	if len(b.Labels) != n {
		p.errorf(b.DefRange(), "a %s block takes %s", b.Type, text.Count(n, "label"))
	}
	return len(b.Labels) == n
}

func (p *parser) noBlocks(b *hclsyntax.Block) {
	for _, inner := range b.Body.Blocks {
		p.errorf(inner.DefRange(), "a %s block holds no other blocks", b.Type)
	}
}

func parse(src []byte, firstLine int, readFile func(string) ([]byte, error)) (*Declaration, hcl.Diagnostics) {
	file, diags := tfconfig.Parse(FileName, src, firstLine)
	body, ok := file.Body.(*hclsyntax.Body)
	if diags.HasErrors() || !ok {
		return nil, diags
	}
	p := &parser{readFile: readFile, files: map[string][]byte{FileName: src}}
	d := &Declaration{files: p.files}
	for _, a := range body.Attributes {
		p.errorf(a.NameRange, "%s belongs inside a provider block", a.Name)
	}
	for _, b := range body.Blocks {
		if b.Type != "provider" {
			p.errorf(b.DefRange(), "only provider blocks stand at the top; put this %s block inside one", b.Type)
		} else if p.labels(b, 1) {
			provider := p.provider(b)
			if d.provider(provider.Source.Name) != nil {
				p.errorf(b.DefRange(), "the provider %s is declared twice", provider.Source.Name)
			}
			d.Providers = append(d.Providers, provider)
		}
	}
	slices.SortStableFunc(p.diags, func(a, b *hcl.Diagnostic) int {
		if a.Subject == nil || b.Subject == nil {
			return 0
		}
		return a.Subject.Start.Line - b.Subject.Start.Line
	})
	return d, p.diags
}

func (d *Declaration) provider(name string) *Provider {
	for _, p := range d.Providers {
		if p.Source.Name == name {
			return p
		}
	}
	return nil
}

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

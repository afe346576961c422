package standin

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Load reads and checks the stand-ins of a scenario. It returns an empty Declaration if there are
// none. An error has the line in the scenario.
func Load(s *scenario.Scenario) (*Declaration, error) {
	for _, f := range s.Files {
		if lower := strings.ToLower(f.Name); f.Name != FileName &&
			strings.HasSuffix(lower, ".hcl") && text.Nearest(lower, []string{FileName}) != "" {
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

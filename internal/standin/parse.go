package standin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/tfrepro/tfrepro/internal/recording"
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
	d, diags := parse(file.Data, file.Line+1, identitiesInState(s.Files), func(name string) ([]byte, error) {
		f, ok := s.File(name)
		if !ok {
			return nil, fmt.Errorf("the scenario has no file %s", name)
		}
		return f.Data, nil
	}, func(schema []byte) ([]byte, error) {
		// A real schema is megabytes long, and the stand-in starts several times in each step.
		used := words(s)
		return CutSchema(schema, func(typeName string) bool { return used[typeName] })
	})
	if !diags.HasErrors() && len(d.Providers) > 0 {
		u := readUsage(s)
		d.needs, diags = d.findNeeds(u), d.checkDeferredReads(u)
	}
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
	diags           hcl.Diagnostics
	readFile        func(name string) ([]byte, error)
	cutSchema       func(data []byte) ([]byte, error)
	files           map[string][]byte
	recordings      map[string]recording.Recording
	stateIdentities identitySchemas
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

// parse reads a declaration. A resource type that has no identity gets the one in stateIdentities.
// cutSchema is nil if the schemas have been cut down already.
func parse(src []byte, firstLine int, stateIdentities identitySchemas,
	readFile func(string) ([]byte, error), cutSchema func([]byte) ([]byte, error),
) (*Declaration, hcl.Diagnostics) {
	file, diags := tfconfig.Parse(FileName, src, firstLine)
	body, ok := file.Body.(*hclsyntax.Body)
	if diags.HasErrors() || !ok {
		return nil, diags
	}
	p := &parser{
		readFile: readFile, cutSchema: cutSchema, stateIdentities: stateIdentities,
		files: map[string][]byte{FileName: src}, recordings: map[string]recording.Recording{},
	}
	d := &Declaration{files: p.files, stateIdentities: stateIdentities}
	for _, a := range body.Attributes {
		p.errorf(a.NameRange, "%s belongs inside a provider block", a.Name)
	}
	for _, b := range body.Blocks {
		if b.Type != "provider" {
			p.errorf(b.DefRange(), "only provider blocks stand at the top; put this %s block inside one", b.Type)
		} else if p.labels(b, 1) {
			provider := p.provider(b)
			for _, other := range d.named(provider.Source.Name) {
				if other.AnySource || provider.AnySource || other.Source == provider.Source {
					p.errorf(b.DefRange(), "the provider %s is declared twice; two of one name each need a source of their own",
						provider.Source.Name)
				}
			}
			d.Providers = append(d.Providers, provider)
		}
	}
	return d, p.sorted()
}

// sorted returns the mistakes in the order of their lines.
func (p *parser) sorted() hcl.Diagnostics {
	slices.SortStableFunc(p.diags, func(a, b *hcl.Diagnostic) int {
		if a.Subject == nil || b.Subject == nil {
			return 0
		}
		return a.Subject.Start.Line - b.Subject.Start.Line
	})
	return p.diags
}

// named returns the providers that have this name, in any namespace.
func (d *Declaration) named(name string) []*Provider {
	return slices.DeleteFunc(slices.Clone(d.Providers), func(p *Provider) bool { return p.Source.Name != name })
}

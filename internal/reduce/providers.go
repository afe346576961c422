package reduce

import (
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// realProviders returns the providers that a run would fetch.
//
// A candidate may need none that the original did not, except null. Without its stand-in, a
// resource would go to the real cloud provider, and a private name to a public registry.
func realProviders(p *script.Program) []tfconfig.Source {
	var sources []tfconfig.Source
	for _, need := range p.Needs {
		sources = append(sources, need.Source)
	}
	for _, pin := range p.Providers {
		source, err := tfconfig.ParseSource(pin.Source)
		needed := slices.ContainsFunc(sources, func(s tfconfig.Source) bool { return s.Name == source.Name })
		if err == nil && (!needed || strings.Contains(pin.Source, "/")) {
			sources = append(sources, source)
		}
	}
	return slices.DeleteFunc(sources, func(source tfconfig.Source) bool {
		return source.String() == "hashicorp/null" || slices.ContainsFunc(p.Standins.Providers, func(s *standin.Provider) bool {
			return s.Source == source || (s.AnySource && s.Source.Name == source.Name)
		})
	})
}

package store

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// preferredVersion returns a version that works on every supported release, for the providers that
// scenarios use most. Fixing it keeps verdicts stable, and needs no list of versions.
func preferredVersion(source tfconfig.Source) string {
	switch source.String() {
	case "hashicorp/null":
		return "3.2.4"
	case "hashicorp/local":
		return "2.5.3"
	case "hashicorp/random":
		return "3.7.2"
	}
	return ""
}

// Provider returns the binary of one version of a provider, and fetches it if the cache lacks it.
func (s *Store) Provider(ctx context.Context, source tfconfig.Source, version string) (Binary, error) {
	return s.binary(ctx, s.providerOf(source), version)
}

// HasProvider reports whether a version of a provider is in the cache.
func (s *Store) HasProvider(source tfconfig.Source, version string) bool {
	_, err := readManifest(s.entryDir(s.providerOf(source), version))
	return err == nil
}

// ProviderVersions chooses the versions of a provider to offer to a configuration: one that meets
// all its constraints, or if they conflict, as they do in a scenario that upgrades the provider,
// one for each.
func (s *Store) ProviderVersions(ctx context.Context, need tfconfig.Need) ([]string, error) {
	p := s.providerOf(need.Source)
	preferred := []string{preferredVersion(p.provider)}
	if chosen, unmet := tfconfig.ChooseVersions(preferred, need.Constraints); len(chosen) == 1 && unmet == "" {
		return chosen, nil
	}
	c, err := s.catalogue(ctx, p, listingLife)
	if err != nil {
		return nil, err
	}
	versions := c.sources
	newestFirst := slices.SortedFunc(maps.Keys(versions), func(a, b string) int { return compareVersions(b, a) })
	chosen, unmet := tfconfig.ChooseVersions(append(preferred, newestFirst...), need.Constraints)
	flawed, _ := tfconfig.ChooseVersions(slices.Sorted(maps.Keys(c.flaws)), need.Constraints)
	switch {
	case len(chosen) == 0 && len(flawed) > 0:
		return nil, fmt.Errorf("%s is %w: it has %w", p.label(flawed[0]), ErrUnavailable, s.flawError(c.flaws[flawed[0]]))
	case len(versions) == 0:
		return nil, fmt.Errorf("%s is %w from %v; declare it as a stand-in in standin.hcl, or write \"# providers: none\" if no step needs it%s",
			p.label(""), ErrUnavailable, s.config.Sources, s.registryHint(p))
	case unmet != "" || len(chosen) == 0:
		return nil, fmt.Errorf("%s is %w from %v in a version %q; the newest there is %s",
			p.label(""), ErrUnavailable, s.config.Sources, unmet, newestFirst[0])
	}
	return chosen, nil
}

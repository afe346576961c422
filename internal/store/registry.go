package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/registry"
	"github.com/tfrepro/tfrepro/internal/signed"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
	"github.com/tfrepro/tfrepro/internal/web"
)

// registrySource is the two public registries, for the providers that HashiCorp does not publish. Other
// hosts are never asked, since their names come from scenarios and reports.
//
// The terms of HashiCorp's allow downloads only for use with Terraform. So a caller that serves OpenTofu
// asks for a source at OpenTofu's host, which tfconfig.Source.For gives.
type registrySource struct {
	config          Config
	terraform, tofu *publicRegistry
}

type publicRegistry struct {
	*network
	site   *registry.Site
	policy registry.Policy
}

func newRegistrySource(config Config) *registrySource {
	r := &registrySource{config: config}
	policy := registry.Policy{Expiry: signed.Ignored}
	r.terraform = &publicRegistry{newNetwork(config), registry.NewSite(cmp.Or(config.Registry, registry.Terraform)), policy}
	if config.Registry != "" && config.TofuRegistry == "" {
		r.tofu = r.terraform
		return r
	}
	policy.TakesKeyless = !config.TofuNeedsKey
	if config.TofuNeedsCurrentKey {
		policy.Expiry = signed.Fatal
	}
	r.tofu = &publicRegistry{newNetwork(config), registry.NewSite(cmp.Or(config.TofuRegistry, registry.OpenTofu)), policy}
	return r
}

func (r *registrySource) of(isTofu bool) *publicRegistry {
	if isTofu {
		return r.tofu
	}
	return r.terraform
}

func (r *registrySource) identity() string {
	return strings.TrimSpace(cmp.Or(r.config.Registry, registry.Terraform) + " " + r.config.TofuRegistry)
}

func (*registrySource) serves(p product) bool {
	return p.isProvider() && (p.provider.Host == "" || p.provider.Host == tfconfig.OpenTofuHost) && p.provider.Namespace != "hashicorp"
}

// providerOf returns the product for a source. It keeps OpenTofu's host only if that leads to another
// registry, so that otherwise both cores share one copy.
func (s *Store) providerOf(source tfconfig.Source) product {
	p := product{provider: source}
	if source.Host == tfconfig.OpenTofuHost && (s.registry.tofu == s.registry.terraform || !slices.Contains(s.sourcesOf(p), registryName)) {
		p.provider.Host = ""
	}
	return p
}

func (r *registrySource) list(ctx context.Context, p product) ([]offer, error) {
	from := r.of(p.provider.Host == tfconfig.OpenTofuHost)
	versions, err := from.site.Over(from.get).ProviderVersions(ctx, p.provider)
	if errors.Is(err, web.ErrNotFound) {
		return nil, nil
	}
	var offers []offer
	for _, v := range versions {
		o := offer{Version: v.Version}
		isBuilt := func(p OSArch) bool { return slices.Contains(v.Platforms, registry.Platform(p)) }
		// The protocol only recommends the list of platforms.
		if len(v.Platforms) > 0 && !slices.ContainsFunc(r.config.Platforms, isBuilt) {
			o.Flaw = unbuilt
		}
		offers = append(offers, o)
	}
	return offers, err
}

func (r *registrySource) fetch(ctx context.Context, p product, o offer, dir string, progress func(done, total int64)) (string, error) {
	from := r.of(p.provider.Host == tfconfig.OpenTofuHost)
	for _, platform := range r.config.Platforms {
		pkg, err := from.site.Over(from.get).ProviderPackage(ctx, p.provider, o.Version, registry.Platform(platform), from.policy)
		if errors.Is(err, web.ErrNotFound) {
			continue
		} else if err != nil {
			return "", err
		}
		archive, err := from.archive(ctx, download{pkg.Address, pkg.SHA256}, dir, progress)
		if err != nil {
			return "", err
		}
		if pkg.Unsigned {
			r.config.Progress.Warn(p.label(o.Version) + " has only its checksum verified, since OpenTofu's registry has no key of its publisher")
		}
		return unzipProgram(archive, dir, p)
	}
	return "", r.config.Platforms.noBuild()
}

// OnlyInRegistry reports whether the registry has a provider, and no other source does.
func (s *Store) OnlyInRegistry(ctx context.Context, source tfconfig.Source) bool {
	p := s.providerOf(source)
	if !slices.Contains(s.sourcesOf(p), registryName) {
		return false
	}
	versions, _ := s.versions(ctx, p, listingLife) // a fetch reports a failure
	all := slices.Concat(slices.Collect(maps.Values(versions))...)
	return len(all) > 0 && !slices.ContainsFunc(all, func(name string) bool { return name != registryName })
}

// ErrNoRegistry is returned when the registry is not among the sources.
var ErrNoRegistry = fmt.Errorf("the registry is not among the sources; add %s to TFREPRO_SOURCES", registryName)

// Registry returns a client of Terraform's registry or of OpenTofu's, which waits and retries as the sources
// do when there is no hurry.
func (s *Store) Registry(isTofu bool) (*registry.Client, error) {
	if !slices.Contains(s.config.Sources, registryName) {
		return nil, ErrNoRegistry
	}
	r := s.registry.of(isTofu)
	return r.site.Over(r.patientGet), nil
}

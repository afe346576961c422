package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/tfrepro/tfrepro/internal/registry"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// registrySource is the public registry, for the providers that HashiCorp does not publish. Other
// hosts are never asked, since their names come from scenarios and reports.
type registrySource struct {
	*network
	site *registry.Site
}

func newRegistrySource(config Config) *registrySource {
	return &registrySource{network: newNetwork(config), site: registry.NewSite(cmp.Or(config.Registry, registry.Public))}
}

func (r *registrySource) identity() string { return cmp.Or(r.config.Registry, registry.Public) }

func (*registrySource) serves(p product) bool {
	return p.isProvider() && p.provider.Host == "" && p.provider.Namespace != "hashicorp"
}

func (r *registrySource) list(ctx context.Context, p product) ([]offer, error) {
	t := &transfer{network: r.network}
	versions, err := r.site.Over(t).ProviderVersions(ctx, p.provider)
	if errors.Is(err, registry.ErrNotFound) {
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
	t := &transfer{network: r.network, dir: dir, progress: progress}
	client := r.site.Over(t)
	for _, platform := range r.config.Platforms {
		pkg, err := client.ProviderPackage(ctx, p.provider, o.Version, registry.Platform(platform))
		if errors.Is(err, registry.ErrNotFound) {
			continue
		}
		if err == nil {
			t.wantsArchive = true
			err = client.Download(ctx, pkg, io.Discard) // the transfer keeps the archive
		}
		if errors.Is(err, registry.ErrUnverified) {
			return "", stopError{err}
		} else if err != nil {
			return "", err
		}
		return unzipProgram(t.archive, dir, p)
	}
	return "", r.config.Platforms.noBuild()
}

// OnlyInRegistry reports whether the registry has a provider, and no other source does.
func (s *Store) OnlyInRegistry(ctx context.Context, source tfconfig.Source) bool {
	p := product{provider: source}
	if !slices.Contains(s.sourcesOf(p), registryName) {
		return false
	}
	versions, _ := s.versions(ctx, p, listingLife) // a fetch reports a failure
	all := slices.Concat(slices.Collect(maps.Values(versions))...)
	return len(all) > 0 && !slices.ContainsFunc(all, func(name string) bool { return name != registryName })
}

// ErrNoRegistry is returned when the registry is not among the sources.
var ErrNoRegistry = fmt.Errorf("the registry is not among the sources; add %s to TFREPRO_SOURCES", registryName)

// Registry returns a client of the registry, which waits and retries as the sources do when there is no hurry.
func (s *Store) Registry() (*registry.Client, error) {
	if !slices.Contains(s.config.Sources, registryName) {
		return nil, ErrNoRegistry
	}
	r := s.registry
	return r.site.Over(patientTransport{r.network}), nil
}

type patientTransport struct{ *network }

func (p patientTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	return (&transfer{network: p.network}).RoundTrip(req.WithContext(patiently(req.Context())))
}

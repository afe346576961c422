package runner

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A cell is a scenario and a target, with all the binaries that they need.
type cell struct {
	program *script.Program
	mode    Mode
	// cores holds the release under test, then the scenario's others.
	cores     []core
	providers []*provider
	// available gives meaning to "latest" and "minors" in the script's conditions.
	available []release.Release
	// key names the cell's result in the cache. It is "" if that cannot be cached.
	key string
}

type core struct {
	release release.Release
	binary  store.Binary
}

// A provider is one version of a real provider, or of a stand-in.
type provider struct {
	source  tfconfig.Source
	version string
	binary  store.Binary
	standin *standin.Provider
}

// Fetch gets what a run of the scenario on the target will need, so that the run need not wait.
// Whatever fails is the run's to report.
func (r *Runner) Fetch(ctx context.Context, p *script.Program, t Target) {
	if admitted, _ := r.Admits(ctx, p, t); admitted {
		_, _ = r.prepare(ctx, p, t, Mode{})
	}
}

func (r *Runner) prepare(ctx context.Context, p *script.Program, t Target, mode Mode) (*cell, error) {
	mode.Faithful = mode.Faithful || r.options.Faithful || p.Faithful
	c := &cell{program: p, mode: mode, cores: []core{{release: t.Release}}}
	for _, other := range p.Others {
		c.cores = append(c.cores, core{release: other})
	}
	for _, step := range p.Steps {
		for _, condition := range step.When {
			available, err := r.available(ctx, condition.Set)
			if err != nil {
				return nil, err
			}
			c.available = append(c.available, available...)
		}
	}
	var fetches errgroup.Group
	for i := range c.cores {
		if i == 0 && t.Binary != nil {
			c.cores[0].binary = *t.Binary
			continue
		}
		fetches.Go(func() (err error) {
			c.cores[i].binary, err = r.Store.Core(ctx, c.cores[i].release)
			return err
		})
	}
	fetches.Go(func() (err error) {
		if c.providers, err = r.providers(ctx, p); err != nil {
			return err
		}
		for _, provider := range c.providers {
			if provider.standin == nil {
				fetches.Go(func() (err error) {
					provider.binary, err = r.Store.Provider(ctx, provider.source, provider.version)
					return err
				})
			}
		}
		return nil
	})
	if err := fetches.Wait(); err != nil {
		return nil, err
	}
	if mode.Cache != NoCache && !t.isWrapper {
		c.key = r.key(c)
	}
	return c, nil
}

// providers decides what goes into the mirror. A stand-in comes before a real provider, and a pin
// before the configuration's constraints.
func (r *Runner) providers(ctx context.Context, p *script.Program) ([]*provider, error) {
	needs := slices.Clone(p.Needs)
	need := func(source tfconfig.Source) {
		if !slices.ContainsFunc(needs, func(n tfconfig.Need) bool { return n.Source == source }) {
			needs = append(needs, tfconfig.Need{Source: source})
		}
	}
	standins := map[tfconfig.Source]*standin.Provider{}
	for _, s := range p.Standins.Providers {
		sources := []tfconfig.Source{s.Source}
		if s.AnySource {
			sources = sourcesNamed(p.Needs, s.Source)
		}
		for _, source := range sources {
			standins[source] = s
			need(source)
		}
	}
	pinned := map[tfconfig.Source][]string{}
	for _, pin := range p.Providers {
		source, err := tfconfig.ParseSource(pin.Source)
		if err != nil {
			return nil, err
		}
		sources := []tfconfig.Source{source}
		if !strings.Contains(pin.Source, "/") {
			sources = sourcesNamed(p.Needs, source)
		}
		for _, source := range sources {
			need(source)
			if pin.Version != "" && !slices.Contains(pinned[source], pin.Version) {
				pinned[source] = append(pinned[source], pin.Version)
			}
		}
	}
	var providers []*provider
	for _, n := range needs {
		versions, s := pinned[n.Source], standins[n.Source]
		if len(versions) == 0 && s != nil {
			versions = s.Versions(n.Constraints)
		} else if len(versions) == 0 {
			var err error
			if versions, err = r.Store.ProviderVersions(ctx, n); err != nil {
				return nil, err
			}
		}
		for _, version := range versions {
			providers = append(providers, &provider{source: n.Source, version: version, standin: s})
		}
	}
	return providers, nil
}

// sourcesNamed returns the configuration's sources that have the same name as fallback, or else fallback.
func sourcesNamed(needs []tfconfig.Need, fallback tfconfig.Source) []tfconfig.Source {
	var sources []tfconfig.Source
	for _, n := range needs {
		if n.Source.Name == fallback.Name {
			sources = append(sources, n.Source)
		}
	}
	if len(sources) == 0 {
		return []tfconfig.Source{fallback}
	}
	return sources
}

var providerFilesRE = regexp.MustCompile(`(?i)\.terraform[./]|lockfile|providers (lock|mirror)|plugin.(dir|cache)|checksum`)

// wantsRealFiles reports whether a scenario could tell a launcher from a provider's own file.
func (c *cell) wantsRealFiles() bool {
	return c.mode.Faithful || providerFilesRE.MatchString(c.program.Script) ||
		slices.ContainsFunc(c.program.Files, func(f scenario.File) bool { return providerFilesRE.MatchString(f.Name) })
}

package runner

import (
	"context"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A cell is a scenario and a target, with all the binaries that they need.
type cell struct {
	program *script.Program
	mode    Mode
	// jail is nil outside the sandbox.
	jail *proc.Jail
	// cores holds the release under test, then the scenario's others.
	cores     []core
	providers []*provider
	tools     []tool
	// underRosetta says that a core or a provider runs under Rosetta.
	underRosetta bool
	// spendsMemory has Terraform collect garbage less often.
	spendsMemory bool
	// available gives meaning to "latest" and "minors" in the script's conditions.
	available []release.Release
	// key names the cell's result in the cache. It is "" if that cannot be cached.
	key string
}

type core struct {
	release release.Release
	binary  store.Binary
	// platforms are those for which it may want its providers.
	platforms store.Platforms
}

// Fetch gets what a run of the scenario on the target will need, so that the run need not wait.
// A run would fail in the same way, unless the error is store.ErrOverBudget.
func (r *Runner) Fetch(ctx context.Context, p *script.Program, t Target) error {
	reason, err := r.whySkipped(ctx, p, t, Mode{})
	if reason == "" && err == nil {
		_, err = r.prepare(ctx, p, t, Mode{})
	}
	return err
}

func (r *Runner) prepare(ctx context.Context, p *script.Program, t Target, mode Mode) (*cell, error) {
	mode.Faithful = mode.Faithful || r.options.Faithful || p.Faithful
	if mode.Survey != "" {
		mode.Repeat = 1
	}
	jail, err := r.jailFor(p)
	if err != nil {
		return nil, err
	}
	c := &cell{program: p, mode: mode, jail: jail, tools: r.tools, cores: []core{{release: t.Release}}}
	// The variable is for this project's own tests. It is no option, since it could change a user's verdict.
	c.spendsMemory = !mode.Faithful && (mode.Fast || (os.Getenv("TFREPRO_TEST_FAST") != "" && !isAboutMemory(p)))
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
		if c.providers, err = r.providers(ctx, p, t.Build); err != nil {
			return err
		}
		for _, provider := range c.providers {
			if provider.standin == nil {
				fetches.Go(func() (err error) {
					provider.binary, err = r.Store.Provider(ctx, provider.from, provider.version)
					return err
				})
			}
		}
		return nil
	})
	if err := fetches.Wait(); err != nil {
		return nil, err
	}
	for i := range c.cores {
		c.cores[i].platforms = r.Store.PlatformsOf(c.cores[i].binary)
		c.underRosetta = c.underRosetta || r.Store.UnderRosetta(c.cores[i].binary.Path)
	}
	for _, p := range c.providers {
		c.underRosetta = c.underRosetta || (p.standin == nil && r.Store.UnderRosetta(p.binary.Path))
	}
	if mode.Cache != NoCache && !t.isWrapper {
		c.key = r.key(c)
	}
	return c, nil
}

var providerFilesRE = text.Regexp(`(?i)\.terraform[./]|lockfile|providers (lock|mirror)|plugin.(dir|cache)|checksum`)

// wantsRealFiles reports whether a scenario could tell a launcher from a provider's own file.
func (c *cell) wantsRealFiles() bool {
	return c.mode.Faithful || providerFilesRE().MatchString(c.program.Script) ||
		slices.ContainsFunc(c.program.Files, func(f scenario.File) bool { return providerFilesRE().MatchString(f.Name) })
}

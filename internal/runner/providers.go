package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// A provider is one version of a real provider, or of a stand-in.
type provider struct {
	source tfconfig.Source
	// from is the source to fetch, and inOpenTofu says that the configuration names OpenTofu's registry.
	from       tfconfig.Source
	inOpenTofu bool
	version    string
	// offeredAs is the version under which Terraform finds it. It differs only with Mode.Unconstrained.
	offeredAs string
	binary    store.Binary
	standin   *standin.Provider
}

// A demand is what a scenario asks of one provider.
type demand struct {
	tfconfig.Need
	// pins are the versions that the providers header names.
	pins    []string
	standin *standin.Provider
}

// demands returns the providers that a scenario's configuration, stand-ins and header name.
func demands(p *script.Program) (all []*demand, err error) {
	of := func(source tfconfig.Source) *demand {
		if i := slices.IndexFunc(all, func(d *demand) bool { return d.Source == source }); i >= 0 {
			return all[i]
		}
		all = append(all, &demand{Need: tfconfig.Need{Source: source}})
		return all[len(all)-1]
	}
	for _, n := range p.Needs {
		of(n.Source).Need = n
	}
	for _, s := range p.Standins.Providers {
		for _, source := range sourcesNamed(p.Needs, s.Source, s.AnySource) {
			of(source).standin = s
		}
	}
	for _, pin := range p.Providers {
		source, err := tfconfig.ParseSource(pin.Source)
		if err != nil {
			return nil, err
		}
		for _, source := range sourcesNamed(p.Needs, source, !strings.Contains(pin.Source, "/")) {
			if d := of(source); pin.Version != "" && !slices.Contains(d.pins, pin.Version) {
				d.pins = append(d.pins, pin.Version)
			}
		}
	}
	return all, nil
}

// sourcesNamed returns the configuration's sources that have the name of a source which was given by
// name alone. Otherwise, or if there is none, it returns that source.
func sourcesNamed(needs []tfconfig.Need, given tfconfig.Source, byName bool) []tfconfig.Source {
	var sources []tfconfig.Source
	for _, n := range needs {
		if byName && n.Source.Name == given.Name {
			sources = append(sources, n.Source)
		}
	}
	if len(sources) == 0 {
		return []tfconfig.Source{given}
	}
	return sources
}

// realDemands returns the demands that no stand-in meets.
func realDemands(p *script.Program) []*demand {
	all, _ := demands(p) // a run reports a bad pin
	return slices.DeleteFunc(all, func(d *demand) bool { return d.standin != nil })
}

// rulesOut returns a constraint of the configuration that a version does not meet, or "".
func (d *demand) rulesOut(number release.Release) string {
	_, unmet := tfconfig.ChooseVersions([]string{number.Version()}, d.Constraints)
	return unmet
}

// providers decides what goes into the mirror. A stand-in comes before a real provider, a varied
// version before a pin, and a pin before the configuration's constraints.
func (r *Runner) providers(ctx context.Context, p *script.Program, b release.Build) ([]*provider, error) {
	all, err := demands(p)
	if err != nil {
		return nil, err
	}
	var providers []*provider
	for _, d := range all {
		need := d.For(runsTofu(p, b.Release))
		// Import gives every such provider a stand-in. One that it has missed could reach an account.
		if p.Unconfirmed && d.standin == nil && r.Store.OnlyInRegistry(ctx, need.Source) {
			return nil, fmt.Errorf("a draft gets no real provider from the registry; declare %s as a stand-in in %s, "+
				"or read the scenario and delete its draft line", d.Source, standin.FileName)
		}
		versions, varied := d.pins, b.VersionOf(d.Source.String())
		switch {
		case !varied.IsZero() && d.rulesOut(varied) == "":
			versions = []string{varied.Version()}
		case len(versions) > 0:
		case d.standin != nil:
			versions = d.standin.Versions(d.Constraints)
		default:
			if versions, err = r.Store.ProviderVersions(ctx, need); err != nil {
				return nil, err
			}
		}
		for _, version := range versions {
			one := &provider{source: d.Source, from: need.Source, inOpenTofu: d.InOpenTofu, version: version, offeredAs: version, standin: d.standin}
			if !varied.IsZero() {
				one.version = varied.Version()
			}
			providers = append(providers, one)
		}
	}
	return providers, nil
}

// runsTofu reports whether OpenTofu has a part in a run. All its cores then get their providers from
// OpenTofu's registry, since a lock file that one core writes must suit the next.
func runsTofu(p *script.Program, r release.Release) bool {
	return r.IsTofu() || slices.ContainsFunc(p.Others, release.Release.IsTofu)
}

// cannotVary returns why a scenario cannot be run with the providers of a build, or "".
func cannotVary(p *script.Program, b release.Build, mode Mode) string {
	for _, varied := range b.Providers() {
		all := realDemands(p)
		i := slices.IndexFunc(all, func(d *demand) bool { return d.Source.String() == varied.Source })
		if i < 0 {
			return "the scenario does not use the real provider " + varied.Source
		}
		if unmet := all[i].rulesOut(varied.Number); unmet != "" && !mode.Unconstrained {
			return fmt.Sprintf("the configuration's version constraint %q rules out %s", unmet, varied)
		}
	}
	return ""
}

// realVersions returns what a result says of the cell's providers.
func (c *cell) realVersions() map[string]string {
	versions := map[string]string{}
	for _, p := range c.providers {
		if p.standin == nil {
			versions[p.source.String()] = strings.TrimPrefix(versions[p.source.String()]+", "+p.version, ", ")
		}
	}
	return versions
}

// An Axis is the versions of one real provider to run with, in order.
type Axis struct {
	Source   tfconfig.Source
	Versions []release.Release
}

// At returns a target with one of the provider's versions.
func (a Axis) At(t Target, number release.Release) Target {
	t.Build = t.With(release.Provider{Source: a.Source.String(), Number: number})
	return t
}

// ParseAxis reads "random=3.5.1,3.6.0" or "hashicorp/random=minors". Without "=SET" it means all versions.
func ParseAxis(flag string) (source tfconfig.Source, set release.Set, err error) {
	name, versions, hasSet := strings.Cut(flag, "=")
	if source, err = tfconfig.ParseSource(strings.TrimSpace(name)); err != nil {
		return source, set, fmt.Errorf("%q does not start with a provider's name; write one like random=3.5.1,3.6.0", flag)
	}
	if source = source.For(tfconfig.NamesOpenTofu(strings.TrimSpace(name))); !hasSet {
		return source, release.All(false), nil
	}
	set, err = release.ParseNumbers(versions)
	return source, set, err
}

// Axis returns the versions that a flag names, of a real provider that some of the scenarios use on the targets.
func (r *Runner) Axis(ctx context.Context, flag string, programs []*script.Program, targets []Target, pre bool) (Axis, error) {
	given, set, err := ParseAxis(flag)
	if err != nil {
		return Axis{}, err
	}
	var used []string
	var named []tfconfig.Source
	forTofu := slices.ContainsFunc(targets, func(t Target) bool { return t.IsTofu() })
	for _, p := range programs {
		for _, d := range realDemands(p) {
			used = append(used, d.Source.String())
			matches := d.Source.For(true) == given.For(true) || (d.Source.Name == given.Name && !strings.Contains(flag, "/"))
			if matches && !slices.Contains(named, d.Source) {
				named = append(named, d.Source)
			}
			forTofu = forTofu || (matches && (d.InOpenTofu || runsTofu(p, release.Release{})))
		}
	}
	slices.Sort(used)
	switch {
	case len(named) == 0:
		return Axis{}, fmt.Errorf("no scenario uses a real provider %s; the real providers are: %s", given, text.Some(slices.Compact(used), "none"))
	case len(named) > 1:
		return Axis{}, fmt.Errorf("both %s and %s are called %s; name one of them", named[0], named[1], given.Name)
	}
	return r.axis(ctx, named[0], forTofu, set, pre)
}

func (r *Runner) axis(ctx context.Context, source tfconfig.Source, forTofu bool, set release.Set, pre bool) (Axis, error) {
	var available []release.Release
	if needsList, _ := set.Needs(); needsList {
		offers, err := r.Store.ProviderOffers(ctx, source.For(forTofu), false)
		if err != nil {
			return Axis{}, err
		}
		for _, o := range offers {
			available = append(available, o.Release)
		}
	}
	a := Axis{Source: source, Versions: set.Select(available, pre)}
	if len(a.Versions) == 0 {
		return a, fmt.Errorf("the sources have no version of %s in the set %q; tfrepro releases --provider %[1]s lists them", source, set)
	}
	return a, nil
}

// Vary returns each target with each combination of the providers' versions, in order.
func Vary(targets []Target, axes []Axis) ([]Target, error) {
	if len(axes) > release.MaxVaried {
		return nil, fmt.Errorf("at most %d providers can be varied at once", release.MaxVaried)
	}
	for i, a := range axes {
		if slices.ContainsFunc(axes[:i], func(other Axis) bool { return other.Source == a.Source }) {
			return nil, fmt.Errorf("%s is given twice; join its versions with commas", a.Source)
		}
		var varied []Target
		for _, t := range targets {
			for _, number := range a.Versions {
				varied = append(varied, a.At(t, number))
			}
		}
		targets = varied
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return release.CompareBuilds(a.Build, b.Build) })
	return targets, nil
}

// Blame finds out whether a provider's version decides a bug. bug is a result on t. It runs the
// scenario there with the newest and the oldest version of each real provider, also where the
// configuration's constraints rule those out, and returns one Blame for each provider.
func (r *Runner) Blame(ctx context.Context, p *script.Program, t Target, bug result.Result, mode Mode) (blames []result.Blame) {
	mode.Unconstrained, mode.UntilBug = true, true
	for _, d := range realDemands(p) {
		used, err := release.ParseNumber(bug.Providers[d.Source.String()])
		if err != nil { // it has several versions, so the scenario is about an upgrade
			continue
		}
		blame := result.Blame{Core: t.Build, Bad: release.Provider{Source: d.Source.String(), Number: used}}
		a, _ := r.axis(ctx, d.Source, d.InOpenTofu || runsTofu(p, t.Release), release.All(false), false) // without a list, none is tried
		for _, candidates := range ends(a.Versions, used) {
			for _, number := range candidates {
				end := a.At(t, number)
				r.Progress.Printf("trying %s, in case the provider is the cause", end)
				res, err := r.Run(ctx, p, end, mode)
				if err != nil {
					return nil
				}
				if res.Verdict == result.OK {
					blame.Good, blame.Constraint = number, d.rulesOut(number)
				} else if res.Verdict != result.Bug {
					continue
				}
				blame.Tried = append(blame.Tried, number)
				break
			}
			if blame.Decides() {
				break
			}
		}
		blames = append(blames, blame)
	}
	return blames
}

// ends returns the versions to try at the new end of a list and at the old one, outermost first.
// A core may be unable to load the very last, so each end goes on with the other major versions.
func ends(versions []release.Release, used release.Release) (both [2][]release.Release) {
	sameMajor := func(a, b release.Release) bool {
		x, _, _ := a.Numbers()
		y, _, _ := b.Numbers()
		return x == y
	}
	for _, v := range versions {
		if c := release.Compare(v, used); c > 0 {
			both[0] = append([]release.Release{v}, both[0]...)
		} else if c < 0 {
			both[1] = append(both[1], v)
		}
	}
	return [2][]release.Release{slices.CompactFunc(both[0], sameMajor), slices.CompactFunc(both[1], sameMajor)}
}

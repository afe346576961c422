package runner

import (
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// DefaultMatrix is where scenarios run when nothing else is said: the oldest and the newest
// release, the last under the MPL, some between, and OpenTofu.
const DefaultMatrix = "0.12.31,0.13.7,1.3.9,1.5.7,1.9.8,1.10.0,1.15.5,tofu@1.11.5"

// Matrix returns the release set for a --versions value, which may be empty. pinned says that it
// is the default, to which callers add each scenario's reported release.
func Matrix(versions string) (set release.Set, pinned bool, err error) {
	if versions != "" {
		set, err = release.ParseSet(versions)
		return set, false, err
	}
	versions = os.Getenv("TFREPRO_VERSIONS")
	if strings.TrimSpace(versions) != "" {
		if set, err = release.ParseSet(versions); err != nil {
			err = fmt.Errorf("TFREPRO_VERSIONS: %w", err)
		}
		return set, false, err
	}
	set, err = release.ParseSet(DefaultMatrix)
	return set, true, err
}

// A Target is something to run scenarios on.
type Target struct {
	release.Build
	// Binary is set for a program that is not the store's to fetch, and Named is how the user named it.
	Binary *store.Binary
	Named  string
	// isWrapper marks a binary of the user's that is not itself Terraform or OpenTofu. What it starts
	// may change while it stays the same, so its results are not cached.
	isWrapper bool
	// byDefault marks a release of the default matrix. Nobody asked for it, so it is skipped if it has no build that runs here.
	byDefault bool
}

// IsReady reports whether a target's binary is on disk, and those of its varied providers.
func (r *Runner) IsReady(t Target) bool {
	lacks := func(p release.Provider) bool {
		source, err := tfconfig.ParseSource(p.Source)
		return err != nil || !r.Store.HasProvider(source.For(t.IsTofu()), p.Number.Version())
	}
	return (t.Binary != nil || r.Store.Has(t.Release)) && !slices.ContainsFunc(t.Providers(), lacks)
}

// PlatformOf returns the platform that a target runs as, or "" if that cannot be told.
func (r *Runner) PlatformOf(ctx context.Context, t Target) string {
	if t.Binary == nil {
		core, err := r.Store.Core(ctx, t.Release)
		if err != nil {
			return ""
		}
		t.Binary = &core
	}
	if platforms := r.Store.PlatformsOf(*t.Binary); len(platforms) == 1 {
		return platforms[0].String()
	}
	return ""
}

// Is reports whether two targets are the same binaries.
func (t Target) Is(other Target) bool {
	return t.Release == other.Release && t.Named == other.Named && t.Varied == other.Varied
}

// TargetOf returns the target for a published release.
func TargetOf(r release.Release) Target { return Target{Build: release.Build{Release: r}} }

// ErrNoRelease is wrapped by the error for a set that holds nothing.
var ErrNoRelease = errors.New("no release")

// Targets returns what a set names, in order of release. It fetches no binary.
func (r *Runner) Targets(ctx context.Context, set release.Set, pre bool) ([]Target, error) {
	var own []Target
	for _, b := range set.Binaries() {
		t, err := r.Own(ctx, b)
		if err != nil {
			return nil, err
		}
		own = append(own, t)
	}
	available, err := r.Store.Available(ctx, set)
	if err != nil {
		return nil, err
	}
	r.Store.NoteLeftOut(ctx, set, pre)
	var targets []Target
	for _, rel := range set.Select(available, pre) {
		targets = append(targets, Target{Build: release.Build{Release: rel}, byDefault: set.String() == DefaultMatrix})
	}
	for _, t := range own {
		if slices.ContainsFunc(targets, t.Is) {
			continue
		}
		if slices.ContainsFunc(targets, func(other Target) bool { return other.Release == t.Release }) {
			t.Path = t.Named
		}
		targets = append(targets, t)
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("%w of the sources (%s) is in the set %q; tfrepro releases lists them",
			ErrNoRelease, strings.Join(r.options.Store.Sources, ", "), set)
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return release.Compare(a.Release, b.Release) })
	return targets, nil
}

// Target returns the one target that text names, such as "1.5.7", "latest" or "./terraform".
func (r *Runner) Target(ctx context.Context, text string) (Target, error) {
	set, err := release.ParseSet(text)
	if err != nil {
		return Target{}, err
	}
	if terraform, tofu := set.Needs(); (terraform || tofu) && !set.IsRelative() {
		return Target{}, fmt.Errorf("%q is not one release; write one like 1.5.7", text)
	}
	targets, err := r.Targets(ctx, set, false)
	if err != nil {
		return Target{}, err
	}
	if len(targets) > 1 {
		return Target{}, fmt.Errorf("%q names %d releases, not one", text, len(targets))
	}
	return targets[0], nil
}

// IsWrapper reports whether the target is a program of the user's that only starts Terraform or OpenTofu.
func (t Target) IsWrapper() bool { return t.isWrapper }

// Own returns the target for a program of the user's.
func (r *Runner) Own(ctx context.Context, b release.Binary) (Target, error) {
	binary, err := store.Local(b.Path)
	if err != nil {
		return Target{}, err
	}
	if b.Release.IsZero() {
		if b.Release, err = r.Store.Identify(ctx, binary.Path); err != nil {
			return Target{}, fmt.Errorf("%s does not say which release it is; name it as in 1.5.7=%[1]s (%w)", b.Path, err)
		}
	}
	info, err := buildinfo.ReadFile(binary.Path)
	// Both products hold the library that starts providers. A script or a version manager's shim does not.
	isCore := err == nil && slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == "github.com/hashicorp/go-plugin" })
	return Target{Build: release.Build{Release: b.Release, Own: true}, Binary: &binary, Named: b.Path, isWrapper: !isCore}, nil
}

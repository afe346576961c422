package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/signed"
	"github.com/tfrepro/tfrepro/internal/text"
)

func (s *Store) binary(ctx context.Context, p product, version string) (Binary, error) {
	return s.entry(ctx, s.entryDir(p, version), p.label(version), p.program()+fsx.Exe, s.fromSources(ctx, p, version))
}

// fromSources returns the filler that tries each source in turn: all but the last in a hurry, and
// then with patience those that were too slow.
func (s *Store) fromSources(ctx context.Context, p product, version string) filler {
	return func(staging string) (string, string, error) {
		names, known := s.sourcesOf(p), s.cachedVersions(p)
		failures := map[string]error{}
		for i, name := range slices.Concat(names, names) {
			attempt := patiently(ctx)
			switch again := i >= len(names); {
			case again && !isHurried(failures[name]):
				continue
			case again:
				s.config.Progress.Printf("waiting for the source %s, since no other has %s", name, p.label(version))
			case i < len(names)-1:
				attempt = ctx
			}
			path, offered, err := s.fetchFrom(attempt, name, p, version, filepath.Join(staging, name))
			switch {
			case err == nil:
				return path, name, nil
			case ctx.Err() != nil:
				return "", "", ctx.Err()
			case errors.As(err, new(stopError)), errors.Is(err, signed.ErrUnverified), errors.Is(err, syscall.ENOSPC):
				return "", "", fmt.Errorf("installing %s from %s: %w", p.label(version), name, err)
			}
			failures[name], known = err, append(known, offered...)
		}
		return "", "", s.unavailable(p, version, failures, known)
	}
}

// unavailable is the error for a version that each source failed to supply.
func (s *Store) unavailable(p product, version string, failures map[string]error, known []string) error {
	var tried []string
	isUnbuilt := s.config.Platforms.predates(p, version)
	for _, name := range s.sourcesOf(p) {
		if errors.Is(failures[name], ErrOverBudget) {
			return ErrOverBudget
		}
		isUnbuilt = isUnbuilt || errors.Is(failures[name], ErrNoBuild)
		tried = append(tried, fmt.Sprintf("%s (%v)", name, failures[name]))
	}
	if isUnbuilt {
		return fmt.Errorf("%s is %w: it has %w", p.label(version), ErrUnavailable, s.config.Platforms.noBuild())
	}
	return fmt.Errorf("%s is %w: tried %s%s%s", p.label(version), ErrUnavailable,
		cmp.Or(strings.Join(tried, ", "), "no source, since none is meant for it"), nearest(p, version, known), s.registryHint(p))
}

// registryHint names the source that would have a provider, if it is not in use.
func (s *Store) registryHint(p product) string {
	if s.registry.serves(p) && !slices.Contains(s.config.Sources, registryName) {
		return "; " + ErrNoRegistry.Error()
	}
	return ""
}

// fetchFrom also returns the versions that the source offers.
func (s *Store) fetchFrom(ctx context.Context, name string, p product, version, dir string) (path string, offered []string, err error) {
	l := s.listing(ctx, name, p, listingLife)
	isWanted := func(o offer) bool { return o.Version == version }
	if l.err == nil && !slices.ContainsFunc(l.Offers, isWanted) {
		l = s.listing(ctx, name, p, 5*time.Minute) // it may have just come out
	}
	for _, o := range l.Offers {
		if o.Flaw == "" {
			offered = append(offered, o.Version)
		}
	}
	i := slices.IndexFunc(l.Offers, isWanted)
	switch {
	case i < 0:
		return "", offered, cmp.Or(l.err, errors.New("does not have it"))
	case l.Offers[i].Flaw != "":
		return "", offered, s.flawError(l.Offers[i].Flaw)
	}
	if s.isRemote(name) {
		settle, err := reserve(ctx, p)
		if err != nil {
			return "", offered, err
		}
		defer func() { settle(sizeOf(path)) }()
	}
	if err := errors.Join(fsx.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return "", nil, stopError{err}
	}
	progress, finish := s.config.Progress.Download(p.label(version), name)
	path, err = s.sources[name].fetch(ctx, p, l.Offers[i], dir, progress)
	if err == nil && !p.isProvider() {
		err = s.checkVersion(ctx, path, p, version)
	}
	finish(err)
	return path, offered, err
}

func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// checkVersion catches a binary that does not run here, or that a version manager has misfiled.
func (s *Store) checkVersion(ctx context.Context, path string, p product, version string) error {
	said, err := s.probeVersion(ctx, path)
	if err != nil {
		return fmt.Errorf("its binary does not run: %w", err)
	}
	// Terraform 0.12.22 was published with the number of the release before it.
	misnumbered := !p.tofu && version == "0.12.22" && said == "0.12.21"
	if said != version && said != version+"-dev" && !misnumbered {
		return fmt.Errorf("its binary calls itself %s", said)
	}
	return nil
}

// nearest names the known versions on either side of version, prereleases only if it is one.
func nearest(p product, version string, known []string) string {
	known = slices.DeleteFunc(slices.Clone(known), func(v string) bool {
		return strings.Contains(v, "-") && !strings.Contains(version, "-")
	})
	known = append(known, version)
	slices.SortFunc(known, compareVersions)
	known = slices.Compact(known)
	i := slices.Index(known, version)
	var names []string
	for _, v := range slices.Concat(known[max(0, i-1):i], known[i+1:min(len(known), i+2)]) {
		if r, err := p.release(v); err == nil && !p.isProvider() {
			v = r.String()
		}
		names = append(names, v)
	}
	if len(names) == 0 {
		return ""
	}
	return "; nearest: " + text.List(names, "and")
}

func (p product) release(version string) (release.Release, error) {
	if p.isProvider() {
		return release.ParseNumber(version)
	}
	if p.tofu {
		version = "tofu@" + version
	}
	return release.Parse(version)
}

// releasesOf returns the releases whose versions are the keys of a map.
func releasesOf[T any](p product, versions map[string]T) (releases []release.Release) {
	for v := range versions {
		if r, err := p.release(v); err == nil {
			releases = append(releases, r)
		}
	}
	return releases
}

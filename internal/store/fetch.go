package store

import (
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
	"github.com/tfrepro/tfrepro/internal/text"
)

func (s *Store) binary(ctx context.Context, p product, version string) (Binary, error) {
	return s.entry(ctx, s.entryDir(p, version), p.label(version), p.program()+fsx.Exe, s.fromSources(ctx, p, version))
}

// fromSources returns the filler that tries each source in turn.
func (s *Store) fromSources(ctx context.Context, p product, version string) filler {
	return func(staging string) (string, string, error) {
		var tried []string
		known := s.cachedVersions(p)
		for _, name := range s.config.Sources {
			path, offered, err := s.fetchFrom(ctx, name, p, version, filepath.Join(staging, name))
			switch {
			case err == nil:
				return path, name, nil
			case ctx.Err() != nil:
				return "", "", ctx.Err()
			case errors.As(err, new(stopError)), errors.Is(err, syscall.ENOSPC):
				return "", "", fmt.Errorf("installing %s from %s: %w", p.label(version), name, err)
			}
			tried = append(tried, fmt.Sprintf("%s (%v)", name, err))
			known = append(known, offered...)
		}
		return "", "", fmt.Errorf("%s is %w: tried %s%s",
			p.label(version), ErrUnavailable, strings.Join(tried, ", "), nearest(p, version, known))
	}
}

// fetchFrom also returns the versions that the source offers.
func (s *Store) fetchFrom(ctx context.Context, name string, p product, version, dir string) (path string, offered []string, err error) {
	offers, err := s.list(ctx, name, p, listingLife)
	isWanted := func(o offer) bool { return o.Version == version }
	if err == nil && !slices.ContainsFunc(offers, isWanted) {
		offers, err = s.list(ctx, name, p, 5*time.Minute) // it may have just come out
	}
	if err != nil {
		return "", nil, err
	}
	for _, o := range offers {
		offered = append(offered, o.Version)
	}
	i := slices.IndexFunc(offers, isWanted)
	if i < 0 {
		return "", offered, errors.New("does not have it")
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", nil, stopError{err}
	}
	progress, finish := s.config.Progress.Download(p.label(version), name)
	path, err = s.sources[name].fetch(ctx, p, offers[i], dir, progress)
	if err == nil && !p.isProvider() {
		err = s.checkVersion(ctx, path, version)
	}
	finish(err)
	return path, offered, err
}

// checkVersion catches a binary that does not run here, or that a version manager has misfiled.
func (s *Store) checkVersion(ctx context.Context, path, version string) error {
	said, err := s.probeVersion(ctx, path)
	if err != nil {
		return fmt.Errorf("its binary does not run: %w", err)
	}
	if said != version && said != version+"-dev" {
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

package store

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

// installed is what tfenv, tenv, mise and asdf already hold.
type installed struct{}

func (installed) identity() string { return "" }

func (installed) serves(p product) bool { return !p.isProvider() }

// versionDirs returns the folders in which the version managers keep one folder for each version.
func versionDirs(p product) []string {
	home, _ := os.UserHomeDir()
	under := func(variable string, fallback ...string) string {
		return cmp.Or(os.Getenv(variable), filepath.Join(fallback...))
	}
	tenv := under("TENV_ROOT", home, ".tenv")
	mise := under("MISE_DATA_DIR", under("XDG_DATA_HOME", home, ".local", "share"), "mise")
	asdf := under("ASDF_DATA_DIR", home, ".asdf")
	if p.tofu {
		return []string{
			filepath.Join(tenv, "OpenTofu"),
			filepath.Join(under("TOFUENV_ROOT", home, ".tofuenv"), "versions"),
			filepath.Join(mise, "installs", "opentofu"),
			filepath.Join(asdf, "installs", "opentofu"),
		}
	}
	return []string{
		filepath.Join(under("TFENV_CONFIG_DIR", under("TFENV_ROOT", home, ".tfenv")), "versions"),
		filepath.Join(under("XDG_CONFIG_HOME", home, ".config"), "tfenv", "versions"), // Homebrew's tfenv
		filepath.Join(tenv, "Terraform"),
		filepath.Join(mise, "installs", "terraform"),
		filepath.Join(asdf, "installs", "terraform"),
	}
}

func (installed) list(_ context.Context, p product) ([]offer, error) {
	var offers []offer
	for _, dir := range versionDirs(p) {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			version := strings.TrimPrefix(e.Name(), "v")
			for _, sub := range []string{"", "bin"} {
				path := filepath.Join(dir, e.Name(), sub, p.program()+fsx.Exe)
				info, err := os.Stat(path)
				if err == nil && info.Mode().IsRegular() &&
					!slices.ContainsFunc(offers, func(o offer) bool { return o.Version == version }) {
					offers = append(offers, offer{Version: version, Where: []string{path}})
				}
			}
		}
	}
	return offers, nil
}

// fetch copies, so that the cache's checks hold for it and nothing can write to the user's file.
func (installed) fetch(_ context.Context, p product, o offer, dir string, _ func(done, total int64)) (string, error) {
	path := filepath.Join(dir, p.program()+fsx.Exe)
	return path, fsx.CopyProgram(path, o.Where[0])
}

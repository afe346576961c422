package store

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/web"
)

// A Config says where the cache is and where binaries come from.
type Config struct {
	Dir string
	// Sources are tried in order: installed, official, registry, conda.
	Sources []string
	// The mirrors stand in for the makers' sites, and the keys, which are armoured, for theirs.
	TerraformMirror, TerraformKey string
	TofuMirror, TofuKey           string
	// Registry stands in for Terraform's registry of providers and modules, and also for OpenTofu's if TofuRegistry is "".
	Registry, TofuRegistry string
	// These make OpenTofu's registry stricter, as two variables of OpenTofu's do: a provider needs a
	// signing key, and one that has not expired.
	TofuNeedsKey, TofuNeedsCurrentKey bool
	// Platforms defaults to those of this machine.
	Platforms Platforms
	// CondaChannel defaults to conda-forge.
	CondaChannel string
	// ConnectTimeout is how long a source may take to answer for the first time, while another could take
	// its place. The default is 1.7 s.
	ConnectTimeout time.Duration
	// Unconfined says that the user wants no sandbox: not for a provider that is asked for its schema,
	// and not for a scenario whose header asks for one.
	Unconfined bool
	// Progress is told of downloads and warnings. It may be nil.
	Progress *progress.Display

	// patience takes the place of defaultPatience in tests.
	patience time.Duration
}

const registryName = "registry"

func sourceNames() []string { return []string{"installed", "official", registryName, "conda"} }

// DirFromEnv returns the cache folder.
func DirFromEnv() (string, error) {
	dir := os.Getenv("TFREPRO_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("no folder for the cache (%w); set TFREPRO_CACHE", err)
		}
		dir = filepath.Join(base, "tfrepro")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("TFREPRO_CACHE: %w", err)
	}
	return dir, nil
}

// ConfigFromEnv reads the TFREPRO_ variables.
func ConfigFromEnv() (Config, error) {
	c := Config{CondaChannel: os.Getenv("TFREPRO_CONDA_CHANNEL")}
	var err error
	if c.Dir, err = DirFromEnv(); err != nil {
		return Config{}, err
	}
	names := cmp.Or(strings.TrimSpace(os.Getenv("TFREPRO_SOURCES")), strings.Join(sourceNames(), ","))
	for _, name := range words(names) {
		if !slices.Contains(sourceNames(), name) {
			return Config{}, fmt.Errorf("TFREPRO_SOURCES: %q is not %s%s",
				name, text.List(sourceNames(), "or"), text.Suggest(name, sourceNames()))
		}
		if !slices.Contains(c.Sources, name) {
			c.Sources = append(c.Sources, name)
		}
	}
	if value := os.Getenv("TFREPRO_CONNECT_TIMEOUT"); value != "" {
		if c.ConnectTimeout, err = time.ParseDuration(value); err != nil || c.ConnectTimeout <= 0 {
			return Config{}, fmt.Errorf("TFREPRO_CONNECT_TIMEOUT: %q is not a time like 10s", value)
		}
	}
	if c.Platforms, err = parsePlatforms(os.Getenv("TFREPRO_PLATFORMS")); err != nil {
		return Config{}, fmt.Errorf("TFREPRO_PLATFORMS: %w", err)
	}
	if c.Registry, err = urlFromEnv("TFREPRO_REGISTRY"); err != nil {
		return Config{}, err
	}
	if c.TofuRegistry, err = urlFromEnv("TFREPRO_TOFU_REGISTRY"); err != nil {
		return Config{}, err
	}
	c.TofuNeedsKey = os.Getenv("OPENTOFU_ENFORCE_GPG_VALIDATION") == "true"
	c.TofuNeedsCurrentKey = os.Getenv("OPENTOFU_ENFORCE_GPG_EXPIRATION") == "true"
	if c.TerraformMirror, c.TerraformKey, err = mirrorFromEnv("TFREPRO_TERRAFORM"); err != nil {
		return Config{}, err
	}
	if c.TofuMirror, c.TofuKey, err = mirrorFromEnv("TFREPRO_TOFU"); err != nil {
		return Config{}, err
	}
	return c, nil
}

func urlFromEnv(name string) (string, error) {
	address := strings.TrimRight(os.Getenv(name), "/")
	if u, err := url.Parse(address); address != "" && (err != nil || !web.IsAddress(u)) {
		return "", fmt.Errorf("%s is not an http or https URL", name)
	}
	return address, nil
}

func mirrorFromEnv(prefix string) (mirror, key string, err error) {
	if mirror, err = urlFromEnv(prefix + "_MIRROR"); err != nil {
		return "", "", err
	}
	if path := os.Getenv(prefix + "_KEY"); path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", "", fmt.Errorf("%s_KEY: %w", prefix, err)
		}
		key = string(data)
	}
	return mirror, key, nil
}

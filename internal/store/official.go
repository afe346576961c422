package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	hcproduct "github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"

	"github.com/tfrepro/tfrepro/internal/web"
)

// official is the makers' signed downloads, or mirrors of them: HashiCorp's for Terraform and
// its own providers, and OpenTofu's.
type official struct {
	config          Config
	hashicorp, tofu *network
}

func newOfficial(config Config) *official {
	return &official{config: config, hashicorp: newNetwork(config), tofu: newNetwork(config)}
}

func (*official) serves(p product) bool {
	return !p.isProvider() || (p.provider.Host == "" && p.provider.Namespace == "hashicorp")
}

func (o *official) network(p product) *network {
	if p.tofu {
		return o.tofu
	}
	return o.hashicorp
}

func (o *official) identity() string { return o.config.TerraformMirror + " " + o.config.TofuMirror }

// noLimit replaces hc-install's limits, which are too short for a slow line. The transport ends a
// transfer that stalls.
const noLimit = 24 * time.Hour

func (o *official) list(ctx context.Context, p product) ([]offer, error) {
	t := &transfer{network: o.network(p)}
	if p.tofu {
		return o.listTofu(ctx, t)
	}
	offers, err := o.listHashicorp(ctx, t, p)
	if p.isProvider() && errors.Is(err, web.ErrNotFound) {
		return nil, nil
	}
	return offers, err
}

const hashicorpSite = "https://releases.hashicorp.com"

// A hashicorpRelease is one version in the index of HashiCorp's site.
type hashicorpRelease struct {
	Name       string           `json:"name"`
	Version    string           `json:"version"`
	Sums       string           `json:"shasums"`
	Signature  string           `json:"shasums_signature"`
	Signatures []string         `json:"shasums_signatures"`
	Builds     []hashicorpBuild `json:"builds"`
}

type hashicorpBuild struct {
	OS       string `json:"os"`
	Arch     string `json:"arch"`
	Filename string `json:"filename"`
	URL      string `json:"url"`
}

// build returns the zip for the best platform that has one.
func (r hashicorpRelease) build(platforms Platforms) (hashicorpBuild, bool) {
	for _, p := range platforms {
		for _, b := range r.Builds {
			if (OSArch{b.OS, b.Arch}) == p && strings.HasSuffix(b.Filename, ".zip") {
				return b, true
			}
		}
	}
	return hashicorpBuild{}, false
}

// listHashicorp reads the index itself, because hc-install does not say which builds a version has.
func (o *official) listHashicorp(ctx context.Context, t *transfer, p product) ([]offer, error) {
	data, err := t.get(ctx, cmp.Or(o.config.TerraformMirror, hashicorpSite)+"/"+p.program()+"/index.json")
	if err != nil {
		return nil, err
	}
	var index struct{ Versions map[string]hashicorpRelease }
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, fmt.Errorf("reading the index of %s: %w", p.program(), err)
	}
	var offers []offer
	for _, version := range slices.Sorted(maps.Keys(index.Versions)) {
		r, of := index.Versions[version], offer{Version: version}
		switch _, isBuilt := r.build(o.config.Platforms); {
		case strings.Contains(version, "+"): // an enterprise edition
			continue
		case len(r.Builds) == 0: // a mirror may leave the details to each version's own index
		case !isBuilt:
			of.Flaw = unbuilt
		case r.Sums != "" && r.Signature == "" && len(r.Signatures) == 0:
			of.Flaw = unsigned
		}
		offers = append(offers, of)
	}
	return offers, nil
}

// chooseBuild edits a version's index for hc-install, which takes only the running platform's build.
// The chosen one keeps its file name, under which its checksum is signed.
func (o *official) chooseBuild(name string, data []byte) ([]byte, error) {
	if name != "index.json" {
		return data, nil
	}
	var r hashicorpRelease
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("reading the version's index: %w", err)
	}
	b, ok := r.build(o.config.Platforms)
	if !ok {
		return nil, o.config.Platforms.noBuild()
	}
	b.OS, b.Arch = running().OS, running().Arch
	r.Builds = []hashicorpBuild{b}
	return json.Marshal(r)
}

func (o *official) fetch(ctx context.Context, p product, of offer, dir string, progress func(done, total int64)) (string, error) {
	t := &transfer{network: o.network(p), dir: dir, progress: progress}
	if p.tofu {
		return o.fetchTofu(ctx, t, of)
	}
	t.edit = o.chooseBuild
	v, err := version.NewVersion(of.Version)
	if err != nil {
		return "", err
	}
	install := releases.ExactVersion{
		Product: hcproduct.Product{Name: p.program(), BinaryName: p.program}, Version: v, InstallDir: dir, Timeout: noLimit,
		ApiBaseURL: o.config.TerraformMirror, ArmoredPublicKey: o.config.TerraformKey, HTTPClient: t.client(),
	}
	// Once the download has begun, Install's error says nothing, and only its log has the outcome.
	var logged strings.Builder
	install.SetLogger(log.New(&logged, "", 0))
	_, err = install.Install(ctx)
	said := func(what string) bool { return strings.Contains(logged.String(), what) }
	switch {
	case said("checksum signature is valid") && said("checksum matches"):
		return unpacked(t.archive, dir, p)
	case said("checksum does not match"):
		return "", stopError{errors.New("verification failed: the archive does not have the signed checksum")}
	case t.err != nil && (!errors.Is(t.err, web.ErrNotFound) || !said("downloading signature") || said("downloading archive")):
		return "", t.err
	case said("downloading archive"):
		return "", stopError{fmt.Errorf("the archive could not be verified; is the disk of %s full?", os.TempDir())}
	}
	return "", stopError{fmt.Errorf("verification failed: %w", cmp.Or(t.err, err))}
}

package store

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	hcproduct "github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

// official is the makers' signed downloads, or mirrors of them: HashiCorp's for Terraform and
// its own providers, and OpenTofu's.
type official struct {
	config          Config
	hashicorp, tofu *network
}

func newOfficial(config Config) *official {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, IdleConnTimeout: 30 * time.Second}
	return &official{
		config:    config,
		hashicorp: &network{transport: transport, connectTimeout: config.ConnectTimeout},
		tofu:      &network{transport: transport, connectTimeout: config.ConnectTimeout},
	}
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

func hashicorpProduct(p product) hcproduct.Product {
	return hcproduct.Product{Name: p.program(), BinaryName: p.program}
}

func (o *official) list(ctx context.Context, p product) ([]offer, error) {
	t := &transfer{network: o.network(p)}
	var offers []offer
	var err error
	switch {
	case p.tofu:
		offers, err = o.listTofu(ctx, t)
	case !p.isProvider() || (p.provider.Host == "" && p.provider.Namespace == "hashicorp"):
		offers, err = o.listHashicorp(ctx, t, p)
	}
	if p.isProvider() && errors.Is(t.err, errNotFound) {
		return nil, nil
	}
	return offers, cmp.Or(t.err, err)
}

func (o *official) listHashicorp(ctx context.Context, t *transfer, p product) ([]offer, error) {
	list := releases.Versions{
		Product: hashicorpProduct(p), ApiBaseURL: o.config.TerraformMirror, HTTPClient: t.client(), ListTimeout: noLimit,
	}
	found, err := list.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("%.200w", err) // it quotes the whole body
	}
	var offers []offer
	for _, f := range found {
		if exact, ok := f.(*releases.ExactVersion); ok {
			offers = append(offers, offer{Version: exact.Version.String()})
		}
	}
	return offers, nil
}

func (o *official) fetch(ctx context.Context, p product, of offer, dir string, progress func(done, total int64)) (string, error) {
	t := &transfer{network: o.network(p), dir: dir, progress: progress}
	if p.tofu {
		return o.fetchTofu(ctx, t, of)
	}
	v, err := version.NewVersion(of.Version)
	if err != nil {
		return "", err
	}
	install := releases.ExactVersion{
		Product: hashicorpProduct(p), Version: v, InstallDir: dir, Timeout: noLimit,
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
	case t.err != nil && (!errors.Is(t.err, errNotFound) || !said("downloading signature") || said("downloading archive")):
		return "", t.err
	case err != nil && (strings.Contains(err.Error(), "no ZIP archive") || strings.Contains(err.Error(), "no builds")):
		return "", fmt.Errorf("has no build for %s", Platform)
	case said("downloading archive"):
		return "", stopError{fmt.Errorf("the archive could not be verified; is the disk of %s full?", os.TempDir())}
	}
	return "", stopError{fmt.Errorf("verification failed: %w", cmp.Or(t.err, err))}
}

// unpacked returns the program that hc-install took from a verified archive, after checking that
// all of it reached the disk.
func unpacked(archive, dir string, p product) (string, error) {
	z, err := zip.OpenReader(archive)
	if err != nil {
		return "", stopError{fmt.Errorf("the signed archive is not a zip file: %w", err)}
	}
	defer z.Close()
	// A provider's file has a version and perhaps a protocol after its name.
	i := slices.IndexFunc(z.File, func(f *zip.File) bool {
		return strings.HasPrefix(f.Name, p.program()) && !strings.ContainsAny(f.Name, `/\`)
	})
	if i < 0 {
		return "", fmt.Errorf("its archive holds no %s", p.program())
	}
	path := filepath.Join(dir, z.File[i].Name)
	sum := crc32.NewIEEE()
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		_, err = io.Copy(sum, f)
	}
	if err != nil || sum.Sum32() != z.File[i].CRC32 {
		return "", stopError{errors.Join(errors.New("unpacking was cut short; is the disk full?"), err)}
	}
	return path, os.Chmod(path, 0o755)
}

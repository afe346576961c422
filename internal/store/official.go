package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/opentofu/tofudl/branding"

	"github.com/tfrepro/tfrepro/internal/signed"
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

func (o *official) identity() string { return o.config.TerraformMirror + " " + o.config.TofuMirror }

func (o *official) list(ctx context.Context, p product) ([]offer, error) {
	if p.tofu {
		return o.listTofu(ctx)
	}
	offers, err := o.listHashicorp(ctx, p)
	if p.isProvider() && errors.Is(err, web.ErrNotFound) {
		return nil, nil
	}
	return offers, err
}

func (o *official) fetch(ctx context.Context, p product, of offer, dir string, progress func(done, total int64)) (string, error) {
	from, key, locate := o.hashicorp, cmp.Or(o.config.TerraformKey, hashicorpKey), o.locateHashicorp
	if p.tofu {
		from, key, locate = o.tofu, cmp.Or(o.config.TofuKey, branding.DefaultGPGKey), o.locateTofu
	}
	keys, err := signed.ReadKeys(key)
	if err != nil {
		return "", err
	}
	build, err := locate(ctx, p, of, keys)
	if err != nil {
		return "", err
	}
	sum, err := build.checksum(ctx, from, keys)
	if err != nil {
		return "", err
	}
	archive, err := from.archive(ctx, download{build.archive, sum}, dir, progress)
	if err != nil {
		return "", err
	} else if strings.HasSuffix(build.name, ".tar.gz") {
		return untarProgram(archive, dir, p)
	}
	return unzipProgram(archive, dir, p)
}

// A signedBuild is the addresses of an archive and of what proves it. name is the archive's among the checksums.
type signedBuild struct{ name, archive, sums, signature string }

// checksum returns the archive's signed checksum.
func (b signedBuild) checksum(ctx context.Context, from *network, keys signed.Keys) (string, error) {
	var sums []byte
	signature, err := from.file(ctx, b.signature)
	if err == nil {
		sums, err = from.file(ctx, b.sums)
	}
	if errors.Is(err, web.ErrNotFound) {
		return "", fmt.Errorf("%w: %w", signed.ErrUnverified, err)
	} else if err != nil {
		return "", err
	}
	if err := keys.Verify(sums, signature, signed.MadeInTime); err != nil {
		return "", err
	}
	return signed.Checksum(sums, b.name)
}

package registry

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/tfrepro/tfrepro/internal/signed"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
	"github.com/tfrepro/tfrepro/internal/web"
)

// A Platform is what a package is built for.
type Platform struct{ OS, Arch string }

// A ProviderVersion is one version of a provider. Platforms is empty if the registry does not say.
type ProviderVersion struct {
	Version   string
	Platforms []Platform
}

// ProviderVersions lists a provider's versions, in no order. The source's host is not looked at.
func (c *Client) ProviderVersions(ctx context.Context, source tfconfig.Source) ([]ProviderVersion, error) {
	address, err := c.endpoint(ctx, providers, source.Namespace, source.Name, "versions")
	if err != nil {
		return nil, err
	}
	var list struct{ Versions []ProviderVersion }
	_, err = c.getJSON(ctx, address, &list)
	return list.Versions, err
}

// A Package is a provider's zip, with the checksum that its publisher gives for it.
type Package struct {
	Address, SHA256 string
	// Unsigned says that nothing but the registry's word stands behind the checksum.
	Unsigned bool
}

// A Policy says what a package needs besides its checksum.
type Policy struct {
	// TakesKeyless waives the signature if the registry has no key of the publisher, as OpenTofu does in its own.
	TakesKeyless bool
	Expiry       signed.Expiry
}

// ProviderPackage finds the zip for a platform, and verifies the signature of its checksum with the
// keys that the registry holds for the publisher. web.ErrNotFound means that there is no such build.
func (c *Client) ProviderPackage(ctx context.Context, source tfconfig.Source, version string, p Platform, policy Policy) (Package, error) {
	address, err := c.endpoint(ctx, providers, source.Namespace, source.Name, version, "download", p.OS, p.Arch)
	if err != nil {
		return Package{}, err
	}
	var meta struct {
		Platform
		Filename, Shasum string
		Archive          string `json:"download_url"`
		Sums             string `json:"shasums_url"`
		Signature        string `json:"shasums_signature_url"`
		SigningKeys      struct {
			Keys []struct {
				Armor string `json:"ascii_armor"`
			} `json:"gpg_public_keys"`
		} `json:"signing_keys"`
	}
	from, err := c.getJSON(ctx, address, &meta)
	if err != nil {
		return Package{}, err
	}
	if meta.Platform != p {
		return Package{}, fmt.Errorf("%w: the registry offers a build for %s_%s in place of %s_%s", signed.ErrUnverified, meta.OS, meta.Arch, p.OS, p.Arch)
	}
	sums, err := c.getProof(ctx, from, meta.Sums, "checksums")
	if err != nil {
		return Package{}, err
	}
	var keys []string
	for _, key := range meta.SigningKeys.Keys {
		keys = append(keys, key.Armor)
	}
	pkg := Package{SHA256: strings.ToLower(meta.Shasum), Unsigned: len(keys) == 0 && policy.TakesKeyless}
	if !pkg.Unsigned {
		signature, err := c.getProof(ctx, from, meta.Signature, "signature")
		if err != nil {
			return Package{}, err
		}
		if err := checkSignature(sums, signature, keys, policy.Expiry); err != nil {
			return Package{}, err
		}
	}
	if published, _ := signed.Checksum(sums, meta.Filename); published == "" || published != pkg.SHA256 {
		return Package{}, fmt.Errorf("%w: the registry's checksum of %.200q is not among the publisher's", signed.ErrUnverified, meta.Filename)
	}
	archive, err := resolve(from, meta.Archive)
	if err == nil {
		pkg.Address = archive.String()
	}
	return pkg, err
}

// getProof returns a file that verification needs, and so cannot do without.
func (c *Client) getProof(ctx context.Context, from *url.URL, reference, what string) (data []byte, err error) {
	address, err := resolve(from, reference)
	if err == nil {
		data, _, err = c.file(ctx, address)
	}
	if reference == "" || errors.Is(err, web.ErrNotFound) {
		return nil, fmt.Errorf("%w: the package has no %s", signed.ErrUnverified, what)
	}
	return data, err
}

func checkSignature(sums, signature []byte, armoured []string, expiry signed.Expiry) error {
	if len(armoured) == 0 {
		return fmt.Errorf("%w: the registry has no key of the publisher", signed.ErrUnverified)
	}
	keys, err := signed.ReadKeys(armoured...)
	if err != nil {
		return err
	}
	return keys.Verify(sums, signature, expiry)
}

package registry

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// ErrUnverified is wrapped by the error for a package that is not what its publisher signed.
var ErrUnverified = errors.New("verification failed")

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

// A Package is a provider's zip, with the checksum that its publisher has signed.
type Package struct {
	address *url.URL
	sha256  string
}

type signingKey struct {
	Armor string `json:"ascii_armor"`
}

// ProviderPackage finds the zip for a platform, and verifies the signature of its checksum with the
// keys that the registry holds for the publisher. ErrNotFound means that there is no such build.
func (c *Client) ProviderPackage(ctx context.Context, source tfconfig.Source, version string, p Platform) (Package, error) {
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
			Keys []signingKey `json:"gpg_public_keys"`
		} `json:"signing_keys"`
	}
	from, err := c.getJSON(ctx, address, &meta)
	if err != nil {
		return Package{}, err
	}
	if meta.Platform != p {
		return Package{}, fmt.Errorf("%w: the registry offers a build for %s_%s in place of %s_%s", ErrUnverified, meta.OS, meta.Arch, p.OS, p.Arch)
	}
	sums, err := c.getProof(ctx, from, meta.Sums, "checksums")
	if err != nil {
		return Package{}, err
	}
	signature, err := c.getProof(ctx, from, meta.Signature, "signature")
	if err != nil {
		return Package{}, err
	}
	if err := checkSignature(sums, signature, meta.SigningKeys.Keys); err != nil {
		return Package{}, fmt.Errorf("%w: %w", ErrUnverified, err)
	}
	pkg := Package{sha256: strings.ToLower(meta.Shasum)}
	if !slices.ContainsFunc(strings.Split(string(sums), "\n"), func(line string) bool {
		fields := strings.Fields(line)
		return len(fields) == 2 && strings.EqualFold(fields[0], pkg.sha256) && strings.TrimPrefix(fields[1], "*") == meta.Filename
	}) {
		return Package{}, fmt.Errorf("%w: the registry's checksum of %.200s is not among the signed ones", ErrUnverified, meta.Filename)
	}
	pkg.address, err = resolve(from, meta.Archive)
	return pkg, err
}

// getProof returns a file that verification needs, and so cannot do without.
func (c *Client) getProof(ctx context.Context, from *url.URL, reference, what string) (data []byte, err error) {
	address, err := resolve(from, reference)
	if err == nil {
		data, err = c.get(ctx, address)
	}
	if reference == "" || errors.Is(err, ErrNotFound) {
		return nil, fmt.Errorf("%w: the package has no %s", ErrUnverified, what)
	}
	return data, err
}

// checkSignature takes a key that has expired, as Terraform does: old releases are not signed again,
// and the registry vouches for the key. openpgp reports expiry only when all else is right.
func checkSignature(signed, signature []byte, keys []signingKey) error {
	err := errors.New("the registry has no key of the publisher")
	for _, key := range keys {
		var ring openpgp.EntityList
		if ring, err = openpgp.ReadArmoredKeyRing(strings.NewReader(key.Armor)); err == nil {
			_, err = openpgp.CheckDetachedSignature(ring, bytes.NewReader(signed), bytes.NewReader(signature), nil)
		}
		if err == nil || errors.Is(err, pgperrors.ErrKeyExpired) {
			return nil
		}
	}
	return fmt.Errorf("the signature of the checksums: %w", err)
}

// Download copies a package to w. What w got may be used only if there is no error.
func (c *Client) Download(ctx context.Context, pkg Package, w io.Writer) error {
	response, err := c.open(ctx, pkg.address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(sum, w), response.Body); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != pkg.sha256 {
		return fmt.Errorf("%w: the archive does not have the signed checksum", ErrUnverified)
	}
	return nil
}

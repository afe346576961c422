package store

import (
	"cmp"
	"context"
	_ "embed" // for the key
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/signed"
)

// hashicorpKey is HashiCorp's public key, 72D7468F. A test keeps it the same as the one in hc-install,
// which has no call that returns it, and rejects every signature of a key that has expired since.
//
//go:embed hashicorp.asc
var hashicorpKey string

func (o *official) hashicorpSite() string {
	return cmp.Or(o.config.TerraformMirror, "https://releases.hashicorp.com")
}

// A hashicorpRelease is one version in the index of HashiCorp's site.
type hashicorpRelease struct {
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

func (o *official) listHashicorp(ctx context.Context, p product) ([]offer, error) {
	data, err := o.hashicorp.file(ctx, o.hashicorpSite()+"/"+p.program()+"/index.json")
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

func (o *official) locateHashicorp(ctx context.Context, p product, of offer, keys signed.Keys) (signedBuild, error) {
	folder := o.hashicorpSite() + "/" + p.program() + "/" + url.PathEscape(of.Version) + "/"
	data, err := o.hashicorp.file(ctx, folder+"index.json")
	if err != nil {
		return signedBuild{}, err
	}
	var r hashicorpRelease
	if err := json.Unmarshal(data, &r); err != nil {
		return signedBuild{}, fmt.Errorf("reading the version's index: %w", err)
	}
	b, isBuilt := r.build(o.config.Platforms)
	if !isBuilt {
		return signedBuild{}, o.config.Platforms.noBuild()
	}
	signature := r.signatureBy(keys)
	if signature == "" || r.Sums == "" {
		return signedBuild{}, fmt.Errorf("%w: it has %w", signed.ErrUnverified, errUnsigned)
	}
	// The index is not signed, and might name the files of another version, which are.
	if own := p.program() + "_" + of.Version + "_"; !strings.HasPrefix(b.Filename, own) {
		return signedBuild{}, fmt.Errorf("%w: the index names %q, which is not a file of that version", signed.ErrUnverified, b.Filename)
	}
	// A mirror's index may still name HashiCorp's host, so only the path counts.
	archive, err := url.Parse(b.URL)
	if err != nil {
		return signedBuild{}, fmt.Errorf("reading the version's index: %w", err)
	}
	return signedBuild{
		name: b.Filename, archive: o.hashicorpSite() + path.Join("/", archive.EscapedPath()),
		sums: folder + url.PathEscape(r.Sums), signature: folder + url.PathEscape(signature),
	}, nil
}

// signatureBy returns the file with the keys' signature, or "". A release from before April 2021 has one
// for each of two keys, with the key's ID in the name. Its plain one may be that of the revoked key.
func (r hashicorpRelease) signatureBy(keys signed.Keys) string {
	names := append(slices.Clone(r.Signatures), r.Signature)
	for _, mark := range append(keys.ShortIDs(), "SHA256SUMS") {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, mark+".sig") }); i >= 0 {
			return names[i]
		}
	}
	return ""
}

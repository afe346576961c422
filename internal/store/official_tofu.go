package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opentofu/tofudl"
	"github.com/opentofu/tofudl/branding"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/web"
)

// tofuURLs returns the list's address and the template for a file's. A mirror has the layout that
// tofudl's own mirror serves.
func (o *official) tofuURLs() (list, template string) {
	if m := o.config.TofuMirror; m != "" {
		return m + "/api.json", m + "/v{{ .Version }}/{{ .Artifact }}"
	}
	return branding.DefaultDownloadAPIURL, branding.DefaultMirrorURLTemplate
}

// listTofu reads the list itself, because tofudl panics on a version that it does not know how to order.
func (o *official) listTofu(ctx context.Context, t *transfer) ([]offer, error) {
	address, _ := o.tofuURLs()
	data, err := t.get(ctx, address)
	if err != nil {
		return nil, err
	}
	var list tofudl.APIResponse
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("reading OpenTofu's list of releases: %w", err)
	}
	var offers []offer
	for _, v := range list.Versions {
		if v.ID.Validate() == nil {
			of := offer{Version: string(v.ID), Where: v.Files}
			if _, _, isBuilt := o.tofuArchive(of); !isBuilt {
				of.Flaw = unbuilt
			} else if !slices.Contains(v.Files, tofuFile(of, tofuSignature)) {
				of.Flaw = unsigned
			}
			offers = append(offers, of)
		}
	}
	return offers, nil
}

const tofuSums, tofuSignature = "SHA256SUMS", "SHA256SUMS.gpgsig"

func tofuFile(of offer, ending string) string {
	return branding.ArtifactPrefix + of.Version + "_" + ending
}

// tofuArchive chooses among a release's files. Those before 1.6.3 have only zips.
func (o *official) tofuArchive(of offer) (platform OSArch, name string, ok bool) {
	for _, platform := range o.config.Platforms {
		for _, format := range []string{".tar.gz", ".zip"} {
			if name := tofuFile(of, platform.String()+format); slices.Contains(of.Where, name) {
				return platform, name, true
			}
		}
	}
	return OSArch{}, "", false
}

func (o *official) fetchTofu(ctx context.Context, t *transfer, of offer) (string, error) {
	_, template := o.tofuURLs()
	downloader, err := tofudl.New(
		tofudl.ConfigDownloadMirrorURLTemplate(template), tofudl.ConfigGPGKey(o.config.TofuKey), tofudl.ConfigHTTPClient(t.client()))
	if err != nil {
		return "", stopError{err}
	}
	version := tofudl.VersionWithArtifacts{ID: tofudl.Version(of.Version), Files: of.Where}
	platform, name, ok := o.tofuArchive(of)
	var program []byte
	switch {
	case !ok:
		return "", o.config.Platforms.noBuild()
	case strings.HasSuffix(name, ".zip"):
		err = fetchTofuZip(ctx, downloader, version, name, tofuFile(of, tofuSums), tofuFile(of, tofuSignature))
	default:
		program, err = downloader.DownloadVersion(ctx, version, tofudl.Platform(platform.OS), tofudl.Architecture(platform.Arch))
	}
	switch {
	// tofudl would call a failed download of the archive a wrong checksum. A missing signature is a failed verification.
	case t.err != nil && (!errors.Is(t.err, web.ErrNotFound) || strings.Contains(t.err.Error(), name)):
		return "", t.err
	case err != nil:
		return "", stopError{fmt.Errorf("verification failed: %w", err)}
	case program == nil:
		return unzipProgram(t.archive, t.dir, product{tofu: true})
	}
	path := filepath.Join(t.dir, "tofu"+fsx.Exe)
	if err := fsx.WriteProgram(path, bytes.NewReader(program)); err != nil {
		return "", stopError{err}
	}
	return path, nil
}

// fetchTofuZip downloads and verifies a zip, which tofudl cannot unpack. The transfer keeps it.
func fetchTofuZip(ctx context.Context, d tofudl.Downloader, version tofudl.VersionWithArtifacts, archive, sums, signature string) (err error) {
	content := map[string][]byte{}
	for _, name := range []string{sums, signature, archive} {
		if content[name], err = d.DownloadArtifact(ctx, version, name); err != nil {
			return err
		}
	}
	return d.VerifyArtifact(archive, content[archive], content[sums], content[signature])
}

package store

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/opentofu/tofudl"
	"github.com/opentofu/tofudl/branding"

	"github.com/tfrepro/tfrepro/internal/fsx"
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
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := t.client().Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var list tofudl.APIResponse
	if err := json.NewDecoder(resp.Body).Decode(&list); err != nil {
		return nil, fmt.Errorf("reading OpenTofu's list of releases: %w", err)
	}
	var offers []offer
	for _, v := range list.Versions {
		if v.ID.Validate() == nil {
			offers = append(offers, offer{Version: string(v.ID), Where: v.Files})
		}
	}
	return offers, nil
}

func (o *official) fetchTofu(ctx context.Context, t *transfer, of offer) (string, error) {
	_, template := o.tofuURLs()
	downloader, err := tofudl.New(
		tofudl.ConfigDownloadMirrorURLTemplate(template), tofudl.ConfigGPGKey(o.config.TofuKey), tofudl.ConfigHTTPClient(t.client()))
	if err != nil {
		return "", stopError{err}
	}
	version := tofudl.VersionWithArtifacts{ID: tofudl.Version(of.Version), Files: of.Where}
	program, err := downloader.DownloadVersion(ctx, version, tofudl.PlatformAuto, tofudl.ArchitectureAuto)
	switch {
	case err == nil:
	case t.err != nil && (!errors.Is(t.err, errNotFound) || !errors.As(err, new(*tofudl.RequestFailedError))):
		return "", t.err // tofudl would call a failed download of the archive a wrong checksum
	case errors.As(err, new(*tofudl.UnsupportedPlatformOrArchitectureError)):
		return "", fmt.Errorf("has no build for %s", Platform)
	default:
		return "", stopError{fmt.Errorf("verification failed: %w", err)}
	}
	path := filepath.Join(t.dir, "tofu"+fsx.Exe)
	if err := fsx.WriteProgram(path, bytes.NewReader(program)); err != nil {
		return "", stopError{err}
	}
	return path, nil
}

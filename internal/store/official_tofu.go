package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/opentofu/tofudl/branding"

	"github.com/tfrepro/tfrepro/internal/signed"
)

// tofuSite returns the list's address, and the folder that has one for each release. A mirror has the
// layout that tofudl's own mirror serves.
func (o *official) tofuSite() (list, releases string) {
	if m := o.config.TofuMirror; m != "" {
		return m + "/api.json", m
	}
	return branding.DefaultDownloadAPIURL, "https://github.com/opentofu/opentofu/releases/download"
}

func (o *official) listTofu(ctx context.Context) ([]offer, error) {
	address, _ := o.tofuSite()
	data, err := o.tofu.file(ctx, address)
	if err != nil {
		return nil, err
	}
	var list struct {
		Versions []struct {
			ID    string
			Files []string
		}
	}
	if err := json.Unmarshal(data, &list); err != nil {
		return nil, fmt.Errorf("reading OpenTofu's list of releases: %w", err)
	}
	var offers []offer
	for _, v := range list.Versions {
		of := offer{Version: v.ID, Where: v.Files}
		if o.tofuArchive(of) == "" {
			of.Flaw = unbuilt
		} else if !slices.Contains(v.Files, tofuFile(of, tofuSignature)) {
			of.Flaw = unsigned
		}
		offers = append(offers, of)
	}
	return offers, nil
}

const tofuSums, tofuSignature = "SHA256SUMS", "SHA256SUMS.gpgsig"

func tofuFile(of offer, ending string) string {
	return branding.ArtifactPrefix + of.Version + "_" + ending
}

// tofuArchive chooses among a release's files, or returns "". Those before 1.6.3 have only zips.
func (o *official) tofuArchive(of offer) string {
	for _, platform := range o.config.Platforms {
		for _, format := range []string{".tar.gz", ".zip"} {
			if name := tofuFile(of, platform.String()+format); slices.Contains(of.Where, name) {
				return name
			}
		}
	}
	return ""
}

func (o *official) locateTofu(_ context.Context, _ product, of offer, _ signed.Keys) (signedBuild, error) {
	name := o.tofuArchive(of)
	if name == "" {
		return signedBuild{}, o.config.Platforms.noBuild()
	}
	_, releases := o.tofuSite()
	folder := releases + "/v" + of.Version + "/"
	return signedBuild{name, folder + name, folder + tofuFile(of, tofuSums), folder + tofuFile(of, tofuSignature)}, nil
}

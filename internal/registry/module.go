package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"

	"github.com/tfrepro/tfrepro/internal/tfconfig"
	"github.com/tfrepro/tfrepro/internal/web"
)

// A Module is the address of a module in the public registries.
type Module struct {
	Namespace, Name, System string
	// Subdir is the folder after "//", or "".
	Subdir string
	// InOpenTofu says that the address names OpenTofu's registry.
	InOpenTofu bool
}

// ParseModule reads a module's source. It returns false for any that is not in a public registry.
func ParseModule(source string) (Module, bool) {
	m, err := tfaddr.ParseModuleSource(source)
	p := m.Package
	inOpenTofu := p.Host == tfconfig.OpenTofuHost
	isPublic := inOpenTofu || p.Host == tfconfig.TerraformHost
	return Module{p.Namespace, p.Name, p.TargetSystem, m.Subdir, inOpenTofu}, err == nil && isPublic && m.Subdir != ".."
}

// String returns the address without the subfolder.
func (m Module) String() string { return path.Join(m.Namespace, m.Name, m.System) }

// ModuleVersions lists a module's versions as the registry writes them, newest first.
func (c *Client) ModuleVersions(ctx context.Context, m Module) ([]string, error) {
	address, err := c.endpoint(ctx, modules, m.String(), "versions")
	if err != nil {
		return nil, err
	}
	var list struct {
		Modules []struct{ Versions []struct{ Version string } }
	}
	if _, err := c.getJSON(ctx, address, &list); err != nil {
		return nil, err
	}
	if len(list.Modules) == 0 {
		return nil, fmt.Errorf("%s: %w", m, web.ErrNotFound)
	}
	var parsed []*version.Version
	for _, v := range list.Modules[0].Versions { // any others are its dependencies
		if number, err := version.NewVersion(v.Version); err == nil {
			parsed = append(parsed, number)
		}
	}
	slices.SortFunc(parsed, func(a, b *version.Version) int { return b.Compare(a) })
	var versions []string
	for _, v := range parsed {
		versions = append(versions, v.Original())
	}
	return versions, nil
}

// A ModuleArchive is one version of a module, with whatever else its repository holds.
type ModuleArchive struct {
	// Data is a zip or a tar.gz.
	Data []byte
	// Dir is the module's folder in it. If it starts with "*", that stands for the only folder at the top.
	Dir string
}

// DownloadModule returns a version of a module. The protocol has no checksum for it.
func (c *Client) DownloadModule(ctx context.Context, m Module, version string) (ModuleArchive, error) {
	address, err := c.endpoint(ctx, modules, m.String(), version, "download")
	if err != nil {
		return ModuleArchive{}, err
	}
	document, from, err := c.file(ctx, address)
	if err != nil {
		return ModuleArchive{}, err
	}
	// Terraform's registry answers in a header, and OpenTofu's in the body.
	var body struct{ Location string }
	_ = json.Unmarshal(document, &body)
	archive, dir, err := locate(from.address, cmp.Or(from.header.Get("X-Terraform-Get"), body.Location))
	if err != nil {
		return ModuleArchive{}, err
	}
	data, _, err := c.file(ctx, archive)
	return ModuleArchive{Data: data, Dir: dir}, err
}

// locate turns a location in go-getter's syntax into the address of an archive and a folder in it.
// The public registries keep all modules on GitHub, which serves any commit as an archive. So no git
// runs, and none of the user's keys, settings or hooks come into play.
func locate(from *url.URL, location string) (archive *url.URL, dir string, err error) {
	reference, isGit := strings.CutPrefix(location, "git::")
	if strings.HasPrefix(reference, "github.com/") {
		reference, isGit = "https://"+reference, true
	}
	if archive, err = resolve(from, reference); err != nil {
		return nil, "", err
	}
	archive.Path, dir, _ = strings.Cut(archive.Path, "//")
	archive.RawPath = ""
	query := archive.Query()
	if isGit {
		archive.Path = strings.TrimSuffix(archive.Path, ".git") + "/archive/" + cmp.Or(query.Get("ref"), "HEAD") + ".tar.gz"
		archive.RawQuery, dir = "", path.Join("*", dir)
	} else if query.Has("archive") {
		query.Del("archive")
		archive.RawQuery = query.Encode()
	}
	return archive, path.Clean(dir), nil
}

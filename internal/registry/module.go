package registry

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// maxUnpacked is the most that a module's repository may unpack to.
const maxUnpacked = 256 << 20

// A Module is the address of a module in the public registry.
type Module struct {
	Namespace, Name, System string
	// Subdir is the folder after "//", or "".
	Subdir string
}

// ParseModule reads a module's source. It returns false for any that is not in the public registry.
func ParseModule(source string) (Module, bool) {
	m, err := tfaddr.ParseModuleSource(source)
	p := m.Package
	isPublic := p.Host == tfaddr.DefaultModuleRegistryHost || p.Host == "registry.opentofu.org"
	return Module{p.Namespace, p.Name, p.TargetSystem, m.Subdir}, err == nil && isPublic && m.Subdir != ".."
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
		return nil, fmt.Errorf("%s: %w", m, ErrNotFound)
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
	Zip []byte
	// Dir is the module's folder in the zip. If it starts with "*", that stands for the only folder at the top.
	Dir string
}

// DownloadModule returns a version of a module. The protocol has no checksum for it.
func (c *Client) DownloadModule(ctx context.Context, m Module, version string) (ModuleArchive, error) {
	address, err := c.endpoint(ctx, modules, m.String(), version, "download")
	if err != nil {
		return ModuleArchive{}, err
	}
	response, err := c.open(ctx, address)
	if err != nil {
		return ModuleArchive{}, err
	}
	defer response.Body.Close()
	// Terraform's registry answers in a header, and OpenTofu's in the body.
	var body struct{ Location string }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxDocument)).Decode(&body)
	archive, dir, err := locate(response.Request.URL, cmp.Or(response.Header.Get("X-Terraform-Get"), body.Location))
	if err != nil {
		return ModuleArchive{}, err
	}
	data, err := c.get(ctx, archive)
	if err == nil && !bytes.HasPrefix(data, []byte("PK")) {
		if data, err = tarToZip(data); err != nil {
			err = fmt.Errorf("%s is no usable zip or tar.gz: %w", archive.Redacted(), err)
		}
	}
	return ModuleArchive{Zip: data, Dir: dir}, err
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

// tarToZip repacks the files and links of a tar.gz, so that one reader checks the names of both kinds.
func tarToZip(data []byte) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	limited := &io.LimitedReader{R: unzipped, N: maxUnpacked}
	var out bytes.Buffer
	from, to := tar.NewReader(limited), zip.NewWriter(&out)
	for err == nil {
		err = copyEntry(to, from)
	}
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("it unpacks to more than %d MiB, which is the limit", maxUnpacked>>20)
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	err = to.Close()
	return out.Bytes(), err
}

func copyEntry(to *zip.Writer, from *tar.Reader) error {
	h, err := from.Next()
	if err != nil || (h.Typeflag != tar.TypeReg && h.Typeflag != tar.TypeSymlink) {
		return err
	}
	header := &zip.FileHeader{Name: h.Name}
	header.SetMode(h.FileInfo().Mode())
	w, err := to.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(w, io.MultiReader(strings.NewReader(h.Linkname), from))
	}
	return err
}

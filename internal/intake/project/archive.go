package project

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// MaxUnpacked is the most that a zip or a tar.gz may unpack to.
const MaxUnpacked = 256 << 20

var (
	errTooManyFiles = fmt.Errorf("more than %d files, the limit for an archive", scenario.MaxFiles)
	errTooLarge     = fmt.Errorf("unpacks to more than %s, the limit for an archive", text.Size(MaxUnpacked))
)

// An archive is a zip or a tar.gz whose entries have all been checked. Nothing of it is written to disk.
type archive struct {
	files   map[string]*zip.File
	links   map[string]string
	folders map[string][]string
}

// A budget ends the reading of a zip's table of contents, all of which archive/zip would hold in memory.
type budget struct {
	io.ReaderAt
	left int64
}

func (b *budget) ReadAt(p []byte, offset int64) (int, error) {
	b.left -= int64(len(p))
	if b.left < 0 {
		return 0, errTooManyFiles
	}
	return b.ReaderAt.ReadAt(p, offset)
}

func openArchive(r io.ReaderAt, size int64) (*archive, error) {
	start := make([]byte, 4)
	if n, _ := r.ReadAt(start, 0); isGzip(start[:n]) {
		zipped, err := tarToZip(io.NewSectionReader(r, 0, size))
		if err != nil {
			return nil, err
		}
		r, size = bytes.NewReader(zipped), int64(len(zipped))
	}
	limited := &budget{r, 8 << 20}
	z, err := zip.NewReader(limited, size)
	if errors.Is(err, errTooManyFiles) {
		return nil, err
	} else if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("cannot read the zip: %w", err)
	}
	limited.left = 1 << 62
	a := &archive{files: map[string]*zip.File{}, links: map[string]string{}, folders: map[string][]string{".": nil}}
	var room uint64 = MaxUnpacked
	for _, f := range z.File {
		// archive/zip refuses an entry that is longer than it claims, so the claim can be trusted.
		if f.UncompressedSize64 > room {
			return nil, errTooLarge
		}
		room -= f.UncompressedSize64
		if err := a.add(f); err != nil {
			return nil, err
		}
	}
	for dir, names := range a.folders {
		if a.files[dir] != nil {
			return nil, fmt.Errorf("%s is named twice in the archive, as a file and as a folder", dir)
		}
		slices.Sort(names)
	}
	for name := range a.links {
		if _, err := a.resolve(name); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *archive) add(f *zip.File) error {
	slashed := strings.ReplaceAll(f.Name, `\`, "/")
	name := path.Clean(slashed)
	switch {
	case draft.Leaves(".", slashed) && !strings.HasPrefix(slashed, "~"):
		return fmt.Errorf("the name %q in the archive leaves the folder", f.Name)
	case strings.Count(name, "/") >= tfconfig.MaxDepth:
		return fmt.Errorf("%.40q... in the archive is nested more than %d levels deep, which is the limit", f.Name, tfconfig.MaxDepth)
	case strings.HasSuffix(slashed, "/"), f.Mode().IsDir(), name == ".":
		return nil
	// With a plugin cache, init links to providers outside the folder. No import takes them.
	case f.Mode()&fs.ModeSymlink != 0 && strings.Contains("/"+name, "/.terraform/providers/"):
		return nil
	case a.files[name] != nil:
		return fmt.Errorf("the file %q is named twice in the archive", name)
	case len(a.files) == scenario.MaxFiles:
		return errTooManyFiles
	case len(a.folders) > 10*scenario.MaxFiles:
		return fmt.Errorf("more than %d folders, the limit for an archive", 10*scenario.MaxFiles)
	}
	a.files[name] = f
	for entry, dir := path.Base(name), path.Dir(name); ; entry, dir = path.Base(dir)+"/", path.Dir(dir) {
		_, known := a.folders[dir]
		a.folders[dir] = append(a.folders[dir], entry)
		if known {
			break
		}
	}
	if f.Mode()&fs.ModeSymlink == 0 {
		return nil
	}
	r, err := f.Open()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer r.Close()
	target, err := io.ReadAll(io.LimitReader(r, 4<<10))
	a.links[name] = strings.ReplaceAll(string(target), `\`, "/")
	return err
}

// resolve follows the links in a name, one element at a time as a file system would.
func (a *archive) resolve(name string) (string, error) {
	at, rest := ".", strings.Split(name, "/")
	for hops := 0; len(rest) > 0; {
		next := path.Join(at, rest[0])
		target, isLink := a.links[next]
		rest = rest[1:]
		switch {
		case next == "..", isLink && draft.Leaves(at, target):
			return "", fmt.Errorf("the link %q in the archive leaves the folder", name)
		case !isLink:
			at = next
		case hops == 16:
			return "", fmt.Errorf("the link %q in the archive goes round in a circle", name)
		default:
			rest, hops = append(strings.Split(target, "/"), rest...), hops+1
		}
	}
	return at, nil
}

func (a *archive) list(dir string) []string {
	dir, _ = a.resolve(dir)
	return slices.DeleteFunc(slices.Clone(a.folders[dir]), func(entry string) bool {
		name := path.Join(dir, entry)
		if _, isLink := a.links[name]; !isLink {
			return false
		}
		target, _ := a.resolve(name)
		return a.files[target] == nil
	})
}

func (a *archive) open(name string) (io.ReadCloser, error) {
	if target, err := a.resolve(name); err == nil && a.files[target] != nil {
		return a.files[target].Open()
	}
	return nil, fs.ErrNotExist
}

// above is only asked for the top, since list finds nothing higher.
func (*archive) above(int) (string, error) { return "", nil }

// Files returns the project that some loose files make up, by name.
func Files(files map[string][]byte) (Source, error) {
	var out bytes.Buffer
	to := zip.NewWriter(&out)
	for name, data := range files {
		w, err := to.CreateHeader(&zip.FileHeader{Name: name})
		if err != nil {
			return Source{}, err
		}
		_, _ = w.Write(data) // into memory
	}
	if err := to.Close(); err != nil {
		return Source{}, err
	}
	return Archive(bytes.NewReader(out.Bytes()), int64(out.Len()))
}

package export

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/scenario"
)

// IsZip reports whether Write makes a zip file at path, and not a folder.
func IsZip(path string) bool { return strings.EqualFold(filepath.Ext(path), ".zip") }

// Write writes the bundle as a zip file or as a folder, which must be new or empty. If it fails, it
// leaves nothing behind.
func (b Bundle) Write(path string) error {
	if IsZip(path) {
		return fsx.StreamAtomic(path, 0o644, b.writeZip)
	}
	entries, err := os.ReadDir(path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if info, statErr := os.Stat(path); statErr == nil && !info.IsDir() {
		return fmt.Errorf("cannot export to %s: it is a file; name a new folder, or a file that ends in .zip", path)
	}
	switch {
	case len(entries) > 0:
		return fmt.Errorf("cannot export to %s: the folder is not empty", path)
	case isNew:
		err = os.MkdirAll(path, 0o755)
	}
	if err != nil {
		return fmt.Errorf("cannot export to %s: %w", path, err)
	}
	for i, f := range b.Files {
		if err := writeFile(path, f); err != nil {
			for _, written := range b.Files[:i+1] {
				top, _, _ := strings.Cut(written.Name, "/")
				_ = os.RemoveAll(filepath.Join(path, top))
			}
			if isNew {
				_ = os.Remove(path)
			}
			return fmt.Errorf("cannot export to %s: %w", path, err)
		}
	}
	return nil
}

func mode(f scenario.File) fs.FileMode {
	if f.Name == Script {
		return 0o755
	}
	return 0o644
}

// writeFile refuses to replace a file, as it would where two names differ only in case.
func writeFile(folder string, f scenario.File) error {
	path := filepath.Join(folder, filepath.FromSlash(f.Name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode(f))
	if err != nil {
		return err
	}
	_, err = out.Write(f.Data)
	return errors.Join(err, out.Close())
}

func (b Bundle) writeZip(w io.Writer) error {
	archive := zip.NewWriter(w)
	for _, f := range b.Files {
		// With a fixed time, the same scenario gives the same zip.
		header := &zip.FileHeader{Name: f.Name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(mode(f))
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.Data); err != nil {
			return err
		}
	}
	return archive.Close()
}

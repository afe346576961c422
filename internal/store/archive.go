package store

import (
	"archive/tar"
	"archive/zip"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/text"
)

// unzipProgram takes the product's program, and nothing else, out of a verified zip.
func unzipProgram(archive, dir string, p product) (string, error) {
	z, err := zip.OpenReader(archive)
	if err != nil {
		return "", stopError{fmt.Errorf("the signed archive is not a zip file: %w", err)}
	}
	defer z.Close()
	// A provider's file has a version and perhaps a protocol after its name. Its notices may start alike, and are smaller.
	named := slices.DeleteFunc(slices.Clone(z.File), func(f *zip.File) bool {
		return !strings.HasPrefix(strings.ToLower(f.Name), p.program()) || strings.ContainsAny(f.Name, `/\`)
	})
	if len(named) == 0 {
		return "", fmt.Errorf("its archive holds no %s", p.program())
	}
	f := slices.MaxFunc(named, func(a, b *zip.File) int { return cmp.Compare(a.UncompressedSize64, b.UncompressedSize64) })
	r, err := f.Open()
	if err != nil {
		return "", stopError{fmt.Errorf("unpacking: %w", err)}
	}
	defer r.Close()
	return writeProgram(dir, p, r, f.UncompressedSize64)
}

// untarProgram is unzipProgram for a core in a tar.gz.
func untarProgram(archive, dir string, p product) (string, error) {
	f, err := os.Open(archive)
	if err != nil {
		return "", stopError{err}
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	for entries := tar.NewReader(unzipped); err == nil; {
		var h *tar.Header
		if h, err = entries.Next(); err == nil && h.Typeflag == tar.TypeReg && strings.TrimSuffix(path.Clean(h.Name), ".exe") == p.program() {
			return writeProgram(dir, p, entries, uint64(h.Size))
		}
	}
	if errors.Is(err, io.EOF) {
		return "", fmt.Errorf("its archive holds no %s", p.program())
	}
	return "", stopError{fmt.Errorf("the signed archive is not a tar.gz file: %w", err)}
}

func writeProgram(dir string, p product, content io.Reader, size uint64) (string, error) {
	if size > maxArchive {
		return "", fmt.Errorf("its program is larger than %s, which is the limit", text.Size(maxArchive))
	}
	program := filepath.Join(dir, p.program()+fsx.Exe)
	if err := fsx.WriteProgram(program, content); err != nil {
		return "", stopError{fmt.Errorf("unpacking: %w", err)}
	}
	return program, nil
}

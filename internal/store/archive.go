package store

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

// withProgram calls f with the product's program in a verified zip.
func withProgram(archive string, p product, f func(*zip.File) error) error {
	z, err := zip.OpenReader(archive)
	if err != nil {
		return stopError{fmt.Errorf("the signed archive is not a zip file: %w", err)}
	}
	defer z.Close()
	// A provider's file has a version and perhaps a protocol after its name. Its notices may start alike, and are smaller.
	named := slices.DeleteFunc(slices.Clone(z.File), func(f *zip.File) bool {
		return !strings.HasPrefix(strings.ToLower(f.Name), p.program()) || strings.ContainsAny(f.Name, `/\`)
	})
	if len(named) == 0 {
		return fmt.Errorf("its archive holds no %s", p.program())
	}
	return f(slices.MaxFunc(named, func(a, b *zip.File) int { return cmp.Compare(a.UncompressedSize64, b.UncompressedSize64) }))
}

// unzipProgram takes the program, and nothing else, out of a verified zip.
func unzipProgram(archive, dir string, p product) (path string, err error) {
	path = filepath.Join(dir, p.program()+fsx.Exe)
	return path, withProgram(archive, p, func(f *zip.File) error {
		if f.UncompressedSize64 > maxArchive {
			return fmt.Errorf("its program is larger than %d GiB, which is the limit", maxArchive>>30)
		}
		r, err := f.Open()
		if err == nil {
			defer r.Close()
			err = fsx.WriteProgram(path, r)
		}
		if err != nil {
			return stopError{fmt.Errorf("unpacking: %w", err)}
		}
		return nil
	})
}

// unpacked returns the program that hc-install took from a verified archive, after checking that
// all of it reached the disk.
func unpacked(archive, dir string, p product) (path string, err error) {
	err = withProgram(archive, p, func(want *zip.File) error {
		path = filepath.Join(dir, want.Name)
		sum := crc32.NewIEEE()
		f, err := os.Open(path)
		if err == nil {
			defer f.Close()
			_, err = io.Copy(sum, f)
		}
		if err != nil || sum.Sum32() != want.CRC32 {
			return stopError{errors.Join(errors.New("unpacking was cut short; is the disk full?"), err)}
		}
		return os.Chmod(path, 0o755)
	})
	return path, err
}

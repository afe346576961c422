package project

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/tfrepro/tfrepro/internal/scenario"
)

// IsArchive reports whether a file's first four bytes are those of a zip or a tar.gz.
func IsArchive(start []byte) bool {
	return isGzip(start) || bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PK\x05\x06"))
}

func isGzip(start []byte) bool { return bytes.HasPrefix(start, []byte("\x1f\x8b")) }

// tarToZip repacks the files and links of a tar.gz, so that one reader checks both kinds.
func tarToZip(r io.Reader) ([]byte, error) {
	unzipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, fmt.Errorf("cannot read the tar.gz: %w", err)
	}
	// This bounds the headers too, and what is passed over.
	limited := &io.LimitedReader{R: unzipped, N: MaxUnpacked + 1}
	var out bytes.Buffer
	p := repacker{from: tar.NewReader(limited), to: zip.NewWriter(&out)}
	for err == nil {
		err = p.next()
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, limited) // gzip's checksum is at the very end
	}
	switch {
	case limited.N == 0, errors.Is(err, errTooLarge):
		return nil, errTooLarge
	case errors.Is(err, errTooManyFiles):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("cannot read the tar.gz: %w", err)
	}
	err = p.to.Close()
	return out.Bytes(), err
}

type repacker struct {
	from  *tar.Reader
	to    *zip.Writer
	files int
	size  int64
}

// next copies one entry. A hard link becomes a symbolic one.
func (p *repacker) next() error {
	h, err := p.from.Next()
	if err != nil {
		return err
	}
	mode, target := fs.FileMode(h.Mode).Perm(), ""
	switch h.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
	case tar.TypeSymlink:
		mode, target = mode|fs.ModeSymlink, h.Linkname
	case tar.TypeLink:
		mode, target = mode|fs.ModeSymlink, h.Linkname
		if relative, err := filepath.Rel(path.Dir(h.Name), h.Linkname); err == nil {
			target = relative
		}
	default:
		return nil
	}
	// A sparse file unpacks to more than the stream holds, so its header counts.
	if h.Size > MaxUnpacked-p.size {
		return errTooLarge
	} else if p.files == scenario.MaxFiles {
		return errTooManyFiles
	}
	p.files, p.size = p.files+1, p.size+h.Size
	header := &zip.FileHeader{Name: h.Name}
	header.SetMode(mode)
	w, err := p.to.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(w, io.MultiReader(strings.NewReader(target), p.from))
	}
	return err
}

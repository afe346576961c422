// Package fsx writes and removes files so that a crash or a concurrent reader never sees half of one.
package fsx

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteAtomic replaces the file at path with data, or leaves it as it was.
func WriteAtomic(path string, data []byte, perm fs.FileMode) error {
	return StreamAtomic(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// StreamAtomic is WriteAtomic for what write produces. A path that is not a regular file, such as
// /dev/stdout, is written in place.
func StreamAtomic(path string, perm fs.FileMode, write func(io.Writer) error) (err error) {
	var f *os.File
	info, err := os.Lstat(path)
	inPlace := err == nil && !info.Mode().IsRegular()
	if inPlace {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	} else {
		f, err = os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, errors.Unwrap(err))
	}
	if target, err := f.Stat(); inPlace && err == nil && target.Mode().IsRegular() && target.Mode().Perm()&^perm&0o044 != 0 { // behind a link
		if err := f.Chmod(perm); err != nil {
			return errors.Join(fmt.Errorf("writing %s: %w", path, err), f.Close())
		}
	}
	buffered := bufio.NewWriter(f)
	err = errors.Join(cmp.Or(write(buffered), buffered.Flush()), f.Close())
	if !inPlace {
		if err == nil {
			err = errors.Join(os.Chmod(f.Name(), perm), os.Rename(f.Name(), path))
		}
		if err != nil {
			_ = os.Remove(f.Name())
		}
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// WriteProgram writes an executable file that may be started at once.
func WriteProgram(path string, content io.Reader) error {
	defer holdForks()()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return errors.Join(err, f.Close())
}

// CopyProgram copies the executable at src to dst.
func CopyProgram(dst, src string) error {
	f, err := os.Open(src)
	if err != nil {
		return err
	}
	defer f.Close()
	return WriteProgram(dst, f)
}

// RemoveAll is os.RemoveAll that also removes what a scenario has made read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// HashFile returns the SHA-256 of a file in hex.
func HashFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(h.Sum(nil)), nil
}

// Hash returns the SHA-256 of some strings in hex. No two lists run together.
func Hash(parts ...string) string {
	h := sha256.New()
	for _, p := range parts {
		fmt.Fprintf(h, "%d:", len(p))
		_, _ = io.WriteString(h, p)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// Stamp returns a string that changes whenever the file is written or replaced.
func Stamp(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d %d %o %s", info.Size(), info.ModTime().UnixNano(), info.Mode(), changeTime(path)), nil
}

// LinkProgram makes path a link to a program. It falls back on a copy, since Windows lets few users make links.
func LinkProgram(path, target string) error {
	if os.Symlink(target, path) == nil {
		return nil
	}
	return CopyProgram(path, target)
}

// SameFile reports whether two paths lead to one file or folder that exists.
func SameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

// Permissions returns those of an output. Only its owner may read a private one.
func Permissions(isPrivate bool) fs.FileMode {
	if isPrivate {
		return 0o600
	}
	return 0o644
}

package cli

// This file is the one rule for all that a command writes: a file that tfrepro did not make is never
// lost. It is kept beside the new one, as FILE.old.

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/store"
)

// writeScenario writes a file that is somebody's work. Whatever else had its name is kept, even if tfrepro
// wrote that too.
func writeScenario(stderr io.Writer, path string, s *scenario.Scenario) error {
	f := &keptFile{path: path}
	defer f.settle(stderr)
	return f.writeBytes(s.Format(), permissions(s))
}

// permissions lets only its owner read a scenario that holds a secret or a recording.
func permissions(s *scenario.Scenario) fs.FileMode {
	if s.IsPrivate() {
		return fsx.Permissions(true)
	}
	p, err := script.Check(s)
	return fsx.Permissions(err != nil || len(secret.Find(p)) > 0)
}

// writePage writes a file that can be made again, such as a page of results. It replaces an earlier
// page that nobody has changed, so that repeating a command leaves no pile of them, and keeps anything else.
func writePage(stderr io.Writer, path string, perm fs.FileMode, write func(io.Writer) error) error {
	f := &keptFile{path: path, receipt: receiptFor(path, "page")}
	defer f.settle(stderr)
	return f.write(perm, write)
}

func writeBytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, bytes.NewReader(data))
		return err
	}
}

// A keptFile is an output that may be written several times. The first write copies aside what was there.
type keptFile struct {
	path string
	// receipt tells an earlier output, which needs no keeping. With none, all is kept.
	receipt receipt

	// written says that the file is now ours, and old is the name of the copy, or "".
	written bool
	old     string
}

func (f *keptFile) writeBytes(data []byte, perm fs.FileMode) error {
	return f.write(perm, writeBytes(data))
}

func (f *keptFile) write(perm fs.FileMode, write func(io.Writer) error) error {
	if stream := ownStream(f.path); stream != nil {
		return write(stream) // opening it again would empty a file that the shell appends to
	}
	if !f.written && f.old == "" && !f.receipt.matches() {
		if err := f.copyAside(); err != nil {
			return fmt.Errorf("%s is not replaced, because no copy of it could be kept: %w", f.path, err)
		}
	}
	if err := fsx.StreamAtomic(f.path, perm, write); err != nil {
		return err
	}
	f.written = true
	f.receipt.issue()
	return nil
}

func (f *keptFile) copyAside() error {
	info, err := os.Stat(f.path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil // there is nothing to lose
	}
	from, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer from.Close()
	for n := 1; ; n++ {
		name := numbered(f.path+".old", n)
		to, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
		if errors.Is(err, fs.ErrExist) {
			continue
		} else if err != nil {
			return err
		}
		_, err = io.Copy(to, from)
		if err := errors.Join(err, to.Close()); err != nil {
			return errors.Join(err, os.Remove(name))
		}
		f.old = name
		return nil
	}
}

// withdraw takes an earlier file away from a name under which it could be posted by mistake. A page that
// can be made again is removed, and anything else is kept as FILE.old.
func withdraw(stderr io.Writer, path string) error {
	f := &keptFile{path: path}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || ownStream(path) != nil {
		return nil // there is no file to take away
	}
	if !receiptFor(path, "page").matches() {
		if err := f.copyAside(); err != nil {
			return fmt.Errorf("%s is not replaced, because no copy of it could be kept: %w", path, err)
		}
	}
	defer f.settle(stderr)
	return os.Remove(path)
}

// settle follows the last write. It says where the earlier file is, or drops a copy that equals the new one.
func (f *keptFile) settle(stderr io.Writer) {
	if f.old == "" {
		return
	}
	old, errOld := fsx.HashFile(f.old)
	now, errNow := fsx.HashFile(f.path)
	if cmp.Or(errOld, errNow) != nil || old != now || os.Remove(f.old) != nil {
		fmt.Fprintf(stderr, "the earlier %s is kept as %s\n", f.path, f.old)
	}
	f.old = ""
}

// numbered returns the nth of the names path, path2, path3 and so on.
func numbered(path string, n int) string {
	if n == 1 {
		return path
	}
	return path + strconv.Itoa(n)
}

// ownStream returns standard output or standard error if path leads there, as /dev/stdout does, or else nil.
func ownStream(path string) *os.File {
	info, err := os.Stat(path)
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if other, errOther := stream.Stat(); err == nil && errOther == nil && os.SameFile(info, other) {
			return stream
		}
	}
	return nil
}

// A receipt is a file in the cache which says that tfrepro wrote an output, for what, and with which
// content. Where it is lost or cannot be written, the output counts as somebody else's. The zero
// receipt matches nothing.
type receipt struct{ file, output, purpose string }

func receiptsDir(cache string) string { return filepath.Join(cache, "receipts") }

func receiptFor(output, purpose string) receipt {
	cache, errCache := store.DirFromEnv()
	abs, err := filepath.Abs(output)
	if cmp.Or(errCache, err) != nil {
		return receipt{}
	}
	return receipt{file: filepath.Join(receiptsDir(cache), fsx.Hash(abs)), output: abs, purpose: purpose}
}

// content returns what the receipt says of the output as it is now, or "" if that is no readable file.
func (r receipt) content() string {
	if info, err := os.Stat(r.output); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	sum, err := fsx.HashFile(r.output)
	if err != nil {
		return ""
	}
	return fsx.Hash(r.purpose, sum)
}

func (r receipt) matches() bool {
	issued, _ := os.ReadFile(r.file)
	return len(issued) > 0 && string(issued) == r.content()
}

func (r receipt) issue() {
	if content := r.content(); content != "" && os.MkdirAll(filepath.Dir(r.file), 0o755) == nil {
		_ = fsx.WriteAtomic(r.file, []byte(content), 0o644)
	}
}

func (r receipt) void() { _ = os.Remove(r.file) }

// pruneReceipts removes those that were issued before a time.
func pruneReceipts(cache string, before time.Time) {
	entries, _ := os.ReadDir(receiptsDir(cache))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.ModTime().Before(before) {
			_ = os.Remove(filepath.Join(receiptsDir(cache), e.Name()))
		}
	}
}

package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

// An entry of the cache is a folder that holds one program and its manifest. It appears by a
// rename, so it is whole or absent. Two files beside it are locks: every process that uses the
// entry shares the first, which keeps a prune away, and the one that fills it holds the second.
const (
	manifestName  = "manifest.json"
	useSuffix     = ".use"
	installSuffix = ".install"
	stagingSuffix = ".partial-"
	lockPoll      = 20 * time.Millisecond
)

type manifest struct {
	Schema  int    `json:"schema"`
	Label   string `json:"label"`
	Source  string `json:"source"`
	Program string `json:"program"`
	SHA256  string `json:"sha256"`
	// Stamp spares hashing a file that has not been touched.
	Stamp string `json:"stamp"`
}

func readManifest(dir string) (manifest, error) {
	var m manifest
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	if err == nil && (m.SHA256 == "" || !filepath.IsLocal(m.Program)) {
		err = errors.New("the manifest is incomplete")
	}
	return m, err
}

func (m manifest) write(dir string) error {
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return fsx.WriteAtomic(filepath.Join(dir, manifestName), data, 0o644)
}

// openEntry returns the program in dir if it is what the manifest says.
func openEntry(dir string) (Binary, error) {
	m, err := readManifest(dir)
	if err != nil {
		return Binary{}, err
	}
	b := Binary{Path: filepath.Join(dir, m.Program), SHA256: m.SHA256}
	if b.stamp, err = fsx.Stamp(b.Path); err != nil || b.stamp == m.Stamp {
		return b, err
	}
	if sum, err := fsx.HashFile(b.Path); err != nil || sum != m.SHA256 {
		return Binary{}, errors.Join(errors.New("its checksum has changed"), err)
	}
	if info, err := os.Stat(b.Path); err != nil || (fsx.Exe == "" && info.Mode()&0o100 == 0) {
		return Binary{}, errors.New("it is no longer executable")
	}
	m.Stamp = b.stamp
	_ = m.write(dir) // a read-only cache is hashed each time
	return b, nil
}

// filler puts a program somewhere under staging, and returns its path and its source's name.
type filler func(staging string) (path, source string, err error)

// entry returns the program in the entry dir. If the entry is absent or damaged, fill supplies it.
// A failure is remembered, so that it is paid for once.
func (s *Store) entry(ctx context.Context, dir, label, program string, fill filler) (Binary, error) {
	done, err := s.turn(ctx, dir)
	if err != nil {
		return Binary{}, err
	}
	defer done()
	s.mu.Lock()
	b, known := s.binaries[dir]
	err = s.failures[dir]
	s.mu.Unlock()
	if err != nil {
		return Binary{}, err
	}
	if stamp, _ := fsx.Stamp(b.Path); known && stamp == b.stamp {
		return b, nil
	}
	s.use(ctx, dir)
	if b, err = openEntry(dir); err != nil {
		b, err = s.install(ctx, dir, manifest{Schema: 1, Label: label, Program: program}, fill)
	}
	if ctx.Err() != nil || errors.Is(err, ErrOverBudget) {
		return Binary{}, cmp.Or(ctx.Err(), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		s.failures[dir] = err
		return Binary{}, err
	}
	s.binaries[dir] = b
	return b, nil
}

// use keeps a prune away from an entry until the store is closed, and notes when it was last used.
// Where the lock cannot be had the cache is read-only, and there can be no prune.
func (s *Store) use(ctx context.Context, dir string) {
	s.mu.Lock()
	_, held := s.inUse[dir]
	s.mu.Unlock()
	if held {
		return
	}
	_ = os.MkdirAll(filepath.Dir(dir), 0o755)
	lock := flock.New(dir+useSuffix, flock.SetPermissions(0o644))
	if ok, _ := lock.TryRLockContext(ctx, lockPoll); ok {
		_ = os.Chtimes(lock.Path(), time.Time{}, time.Now())
		s.mu.Lock()
		s.inUse[dir] = lock
		s.mu.Unlock()
	}
}

func (s *Store) install(ctx context.Context, dir string, m manifest, fill filler) (Binary, error) {
	cacheError := func(err error) error {
		return fmt.Errorf("cannot put %s in the cache (%w); free some space, or point TFREPRO_CACHE at a writable folder", m.Label, err)
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return Binary{}, cacheError(err)
	}
	lock := flock.New(dir+installSuffix, flock.SetPermissions(0o644))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return Binary{}, cacheError(err)
	}
	defer lock.Close()
	b, damage := openEntry(dir)
	if damage == nil { // another process was quicker
		return b, nil
	}
	if _, err := os.Stat(dir); err == nil {
		s.Warn(fmt.Sprintf("the cached %s is damaged (%v); replacing it", m.Label, damage))
	}
	removeStaging(dir)
	staging, err := os.MkdirTemp(filepath.Dir(dir), filepath.Base(dir)+stagingSuffix)
	if err != nil {
		return Binary{}, cacheError(err)
	}
	defer removeStaging(dir)
	path, source, err := fill(staging)
	if err != nil {
		return Binary{}, err
	}
	m.Source = source
	if err := commit(dir, staging, path, m); err != nil {
		return Binary{}, cacheError(err)
	}
	return openEntry(dir)
}

// commit moves the program at path into a new entry. The entry holds nothing else, because 0.12
// looks for providers beside its own binary.
func commit(dir, staging, path string, m manifest) (err error) {
	ready := filepath.Join(staging, "entry")
	program := filepath.Join(ready, m.Program)
	if err := errors.Join(os.Mkdir(ready, 0o755), os.Rename(path, program), os.Chmod(program, 0o555)); err != nil {
		return err
	}
	// Other links to the file go first, since removing one would change the stamp.
	others, _ := os.ReadDir(staging)
	for _, other := range others {
		if other.Name() != "entry" {
			_ = fsx.RemoveAll(filepath.Join(staging, other.Name()))
		}
	}
	if m.Stamp, err = fsx.Stamp(program); err != nil {
		return err
	}
	if m.SHA256, err = fsx.HashFile(program); err != nil {
		return err
	}
	if err := m.write(ready); err != nil {
		return err
	}
	if err := os.Rename(dir, filepath.Join(staging, "damaged")); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.Rename(ready, dir)
}

// removeStaging needs the entry's install lock. It also removes what a killed process left.
func removeStaging(dir string) {
	siblings, _ := os.ReadDir(filepath.Dir(dir))
	for _, sibling := range siblings {
		if name, ok := stagingOf(sibling.Name()); ok && name == filepath.Base(dir) {
			_ = fsx.RemoveAll(filepath.Join(filepath.Dir(dir), sibling.Name()))
		}
	}
}

// Built returns the binary that build writes to the path it is given, building it once for each key.
func (s *Store) Built(ctx context.Context, key, label string, build func(out string) error) (Binary, error) {
	dir := filepath.Join(s.binariesDir(), buildsKey, key)
	return s.entry(ctx, dir, label, "terraform"+fsx.Exe, func(staging string) (string, string, error) {
		out, copied := filepath.Join(staging, "terraform"+fsx.Exe), filepath.Join(staging, "copy")
		if err := build(out); err != nil {
			return "", "", err
		}
		// A copy, because out may be a link to a file of the user's.
		return copied, "build", fsx.CopyProgram(copied, out)
	})
}

// HasBuilt reports whether Built has a binary under this key.
func (s *Store) HasBuilt(key string) bool {
	_, err := readManifest(filepath.Join(s.binariesDir(), buildsKey, key))
	return err == nil
}

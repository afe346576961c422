package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
)

const buildsKey = "builds"

// An Entry is a binary in the cache.
type Entry struct {
	Label string
	// Release is zero for a provider or a build of a commit.
	Release  release.Release
	Source   string
	Size     int64
	LastUsed time.Time
	dir      string
}

// stagingOf returns the entry for which a folder of this name is being filled.
func stagingOf(name string) (entry string, ok bool) {
	entry, _, ok = strings.Cut(name, stagingSuffix)
	return entry, ok
}

// walk calls f for each folder in the place of an entry.
func (s *Store) walk(f func(key, name, dir string)) {
	keys, _ := os.ReadDir(s.binariesDir())
	for _, key := range keys {
		entries, _ := os.ReadDir(filepath.Join(s.binariesDir(), key.Name()))
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return compareVersions(a.Name(), b.Name()) })
		for _, e := range entries {
			if e.IsDir() {
				f(key.Name(), e.Name(), filepath.Join(s.binariesDir(), key.Name(), e.Name()))
			}
		}
	}
}

// Entries lists the cache's binaries for this platform.
func (s *Store) Entries() []Entry {
	var entries []Entry
	s.walk(func(key, name, dir string) {
		if _, staging := stagingOf(name); staging {
			return
		}
		e := Entry{Label: key + " " + name + " (damaged)", dir: dir}
		if m, err := readManifest(dir); err == nil {
			e.Label, e.Source = m.Label, m.Source
			if info, err := os.Stat(filepath.Join(dir, m.Program)); err == nil {
				e.Size = info.Size()
			}
		}
		if info, err := os.Stat(dir + useSuffix); err == nil {
			e.LastUsed = info.ModTime()
		}
		if key == "terraform" || key == "tofu" {
			e.Release, _ = product{tofu: key == "tofu"}.release(name)
		}
		entries = append(entries, e)
	})
	return entries
}

// ErrInUse is returned for an entry that a process is using.
var ErrInUse = errors.New("in use")

// Remove takes an entry out of the cache. Its lock files stay, since a process may be about to lock one.
func (s *Store) Remove(e Entry) error {
	return whileUnused(e.dir, func() error {
		// The rename makes the entry vanish whole.
		doomed := e.dir + stagingSuffix + "pruned"
		if err := errors.Join(fsx.RemoveAll(doomed), os.Rename(e.dir, doomed)); err != nil {
			return err
		}
		return fsx.RemoveAll(doomed)
	})
}

// Sweep removes what killed processes left half installed.
func (s *Store) Sweep() {
	s.walk(func(_, name, dir string) {
		if entry, ok := stagingOf(name); ok {
			_ = whileUnused(filepath.Join(filepath.Dir(dir), entry), func() error { return fsx.RemoveAll(dir) })
		}
	})
}

func whileUnused(dir string, f func() error) error {
	lock := flock.New(dir+useSuffix, flock.SetPermissions(0o644))
	free, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !free {
		return ErrInUse
	}
	defer lock.Close()
	return f()
}

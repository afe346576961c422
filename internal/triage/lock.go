package triage

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/tfrepro/tfrepro/internal/scenario"
)

// MakeScratch makes a folder for results, and in it one that only its owner can read. It returns the latter.
func MakeScratch(dir string) (string, error) {
	scratch := filepath.Join(dir, scenario.ScratchDir)
	return scratch, cmp.Or(os.MkdirAll(dir, 0o755), os.MkdirAll(scratch, 0o700))
}

// Lock makes a folder for results, and keeps other triages out of it, since their files would be mixed.
func Lock(dir string) (unlock func(), err error) {
	scratch, err := MakeScratch(dir)
	if err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(scratch, "lock"))
	if isOurs, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !isOurs {
		return nil, fmt.Errorf("another triage is writing to %s; wait for it, or name another folder with -o", dir)
	}
	return func() { _ = lock.Unlock() }, nil
}

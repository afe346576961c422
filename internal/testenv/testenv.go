// Package testenv holds what the tests of several packages share.
package testenv

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/scenarios"
)

// Binaries returns the settings of the shared cache, for a test that runs real releases.
// It skips the test under -short. On a machine with no sandbox, the tests' own drafts run unconfined.
func Binaries(t testing.TB) store.Config {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real binaries")
	}
	config, err := store.ConfigFromEnv()
	if err != nil {
		t.Fatal(err)
	}
	config.Unconfined = NoSandbox() != nil
	return config
}

// NoSandbox returns why this machine has no sandbox, or nil.
func NoSandbox() error { return noSandbox() }

var noSandbox = sync.OnceValue(func() error {
	_, err := proc.NewJail(context.Background())
	return err
})

// Sandbox skips a test if this machine has no sandbox. In CI it fails it.
func Sandbox(t testing.TB) {
	t.Helper()
	switch err := NoSandbox(); {
	case err != nil && os.Getenv("TFREPRO_TEST_ALL_TOOLS")+os.Getenv("TFREPRO_TEST_SANDBOX") != "":
		t.Fatal(err)
	case err != nil:
		t.Skip(err)
	}
}

// Scenario returns a checked scenario, which is named "case".
func Scenario(t testing.TB, content string) *script.Program {
	t.Helper()
	return checked(t, "case.txtar", []byte(content))
}

func checked(t testing.TB, path string, data []byte) *script.Program {
	t.Helper()
	s, err := scenario.Parse(path, data)
	if err != nil {
		t.Fatal(err)
	}
	p, err := script.Check(s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Corpus returns the corpus's scenario of this name, whatever its topic.
func Corpus(t testing.TB, name string) *script.Program {
	t.Helper()
	paths, err := fs.Glob(scenarios.Files, "*/"+name+".txtar")
	if err != nil || len(paths) != 1 {
		t.Fatalf("the corpus has %d scenarios named %s (%v)", len(paths), name, err)
	}
	data, err := scenarios.Files.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	return checked(t, paths[0], data)
}

// Program returns the path of the first of these programs that is installed. If none is, it skips
// the test; in CI, which installs them all, it fails it.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("TFREPRO_TEST_ALL_TOOLS") != "" {
		t.Fatalf("%s is not installed", names[0])
	}
	t.Skipf("needs %s", names[0])
	return ""
}

// Generated fails the test if a generated file is stale. Under "make docs" it rewrites the file.
func Generated(t testing.TB, path, want string) {
	t.Helper()
	if os.Getenv("TFREPRO_TEST_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("%s is stale; run make docs (-file +generated):\n%s", path, diff)
	}
}

// Race reports whether the race detector is on.
func Race() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

package export

import (
	"os"
	"path/filepath"
	goruntime "runtime"
	"testing"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func needShell(t *testing.T) {
	t.Helper()
	if goruntime.GOOS == "windows" {
		t.Skip("needs a POSIX system")
	}
}

func newRunner(t *testing.T, config store.Config) *runner.Runner {
	t.Helper()
	r, err := runner.New(t.Context(), runner.Options{Store: config})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// write exports to a folder whose name would trip a script that quotes badly.
func write(t *testing.T, b Bundle) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "it's a $folder")
	if err := b.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

// repro runs an export's script from another folder.
func repro(t *testing.T, dir string, env ...string) (status int, output string) {
	t.Helper()
	needShell(t)
	// A Terraform that crashes leaves its providers running, and the script does not end them. Closing the group does.
	var session proc.Session
	group, _, err := session.NewGroup()
	if err != nil {
		t.Fatal(err)
	}
	home, shell := t.TempDir(), testenv.Program(t, "dash", "sh")
	t.Cleanup(func() { group.Close(); _ = session.Close() })
	out, err := group.Run(t.Context(), proc.Spec{
		Path: shell, Args: []string{"-c", `exec "$0" "$1" 2>&1`, shell, filepath.Join(dir, Script)},
		Dir: home, Env: append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, env...),
	})
	if err != nil {
		t.Fatal(err)
	}
	return out.Exit, out.Stdout
}

func statusOf(v result.Verdict) int {
	switch v {
	case result.OK:
		return 0
	case result.Bug:
		return 1
	}
	return 125
}

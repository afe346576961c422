package proc

import (
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

func TestBlockedSandboxSaysWhatToDo(t *testing.T) {
	dir := t.TempDir()
	const ubuntu = "#!/bin/sh\necho 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2\nexit 1\n"
	if err := fsx.WriteProgram(filepath.Join(dir, "bwrap"), strings.NewReader(ubuntu)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	_, err := NewJail(t.Context())
	if err == nil || !strings.Contains(err.Error(), "AppArmor") || !strings.Contains(err.Error(), "apparmor_restrict_unprivileged_userns=0") {
		t.Errorf("got %v", err)
	}
	for file, c := range map[string]struct{ value, want string }{
		"kernel/apparmor_restrict_unprivileged_userns": {"1\n", "Ubuntu 24.04"},
		"kernel/unprivileged_userns_clone":             {"0\n", "unprivileged_userns_clone=1"},
		"user/max_user_namespaces":                     {"0\n", "max_user_namespaces=10000"},
	} {
		if got := remedy("bwrap: setting up uid map: Permission denied", fstest.MapFS{file: {Data: []byte(c.value)}}); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q", file, got)
		}
	}
	if got := remedy("bwrap: something else", fstest.MapFS{}); got != "" {
		t.Errorf("an unknown failure gets the advice %q", got)
	}
}

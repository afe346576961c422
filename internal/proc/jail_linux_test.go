package proc

import (
	"os"
	"path/filepath"
	"slices"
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

// Each case is a real jail with one hole.
func TestProbeFindsEachHole(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	if err := os.WriteFile(filepath.Join(home, "key"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	sound, err := NewJail(t.Context())
	if err != nil {
		t.Skip(err)
	}
	t.Setenv("TMPDIR", "/var/tmp")
	for want, hole := range map[string][]string{
		"could write outside":        {"--bind", "/var/tmp", "/var/tmp"},
		"could read a file outside":  {"--ro-bind", "/var/tmp", "/var/tmp"},
		"could read the home folder": {"--ro-bind", home, home},
		"could connect to a port":    {"--share-net"},
	} {
		j := &Jail{confiner: bubblewrap{slices.Concat(sound.confiner.(bubblewrap).words, hole)}}
		if err := j.probe(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v", hole, err)
		}
	}
}

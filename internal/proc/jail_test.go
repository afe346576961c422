//go:build unix

package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/fsx"
)

// A sandbox-exec that is broken, or that confines nothing, must not be used.
func TestSeatbeltFailsClosed(t *testing.T) {
	for script, want := range map[string]string{
		"while [ \"$1\" != /usr/bin/env ]; do shift; done\nexec \"$@\"":            "could write outside",
		"echo 'sandbox-exec: sandbox_apply: Operation not permitted' >&2; exit 71": "no sandbox inside another",
		"exit 0": "cannot run here",
	} {
		program := filepath.Join(t.TempDir(), "sandbox-exec")
		if err := fsx.WriteProgram(program, strings.NewReader("#!/bin/sh\n"+script+"\n")); err != nil {
			t.Fatal(err)
		}
		if err := (&Jail{confiner: seatbelt{program}}).probe(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}

func TestSeatbeltTakesPathsAsParameters(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	odd, link := filepath.Join(base, `a")) (allow default`), filepath.Join(base, "link")
	if err != nil || os.Mkdir(odd, 0o700) != nil || os.Symlink(odd, link) != nil {
		t.Fatal(err)
	}
	words := (&Jail{confiner: seatbelt{"sandbox-exec"}}).Show(nil, []string{link}).Command(Spec{Path: "/bin/sh", Env: []string{"A=1"}})
	profile := words[slices.Index(words, "-p")+1]
	if !slices.Contains(words, "WRITE0="+odd) || strings.Contains(profile, base) || !strings.Contains(profile, `(subpath (param "WRITE0"))`) {
		t.Errorf("got %q", words)
	}
	if strings.Count(profile, "(") != strings.Count(profile, ")") || !strings.HasPrefix(profile, "(version 1)\n(deny default)\n") {
		t.Errorf("the profile is:\n%s", profile)
	}
}

package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhichScenariosNeedTheSandbox(t *testing.T) {
	const step = "\nterraform plan\n"
	for content, want := range map[string]bool{
		"# sandbox: required" + step:                       true,
		"#Sandbox :  REQUIRED \r\nterraform plan\r\n":      true,
		step + "# sandbox: required":                       true,
		"# sandbx: required" + step:                        true,
		"# sandbox = require" + step:                       true,
		"# sandbox: true" + step:                           true,
		"# sandbox: required, since it is not mine" + step: true,
		"# sandbox: optional\n# sandbox: required" + step:  true,

		// Drafts from before the header.
		"# draft: unconfirmed; delete this line once a run has shown the reported bug" + step:                            true,
		"# note: main.tf uses local-exec, which runs what its author chose; read it first, or run with --sandbox" + step: true,
		"# note: no step is given; guessed terraform apply" + step:                                                       true,
		"# note: missing: the release that it was seen on; give it with --reported" + step:                               true,
		step + "-- standin.hcl --\n# guessed: types and values\nprovider \"aws\" {}\n":                                   true,
		step + "! stdout 'a b'\n! stderr 'a b'\n! diag 'a b'\n":                                                          true,
		step + "! stdout a\n! stderr a\n! diag b\n":                                                                      false,
		"# sandbox: optional\n# draft: unconfirmed" + step:                                                               false,

		step:                                false,
		"# sandbox: not needed here" + step: false,
		"# sandboxes are slow" + step:       false,
		"# note: this is a stand-in for the real module" + step: false,
		step + "-- main.tf --\n# sandbox: required\n":           false,
	} {
		s, err := Parse("a.txtar", []byte(content))
		if err != nil || s.Sandbox != want {
			t.Errorf("%q: got %+v, %v", content, s, err)
			continue
		}
		confined, err := s.Confined()
		if err != nil || !confined.Sandbox || (!want && strings.Contains(confined.Script, optional)) {
			t.Errorf("%q is confined as %+v, %v", content, confined, err)
		}
	}
}

func TestWhatAnEarlierTriageWroteNeedsTheSandbox(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{"minimal.txtar": "terraform plan\n", "mine.txtar": "terraform plan\n", "reply.md": ReplyMark} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]bool{"minimal.txtar": true, "mine.txtar": false} {
		if s, err := Load(filepath.Join(dir, name)); err != nil || s.Sandbox != want {
			t.Errorf("%s: got %+v, %v", name, s, err)
		}
	}
}

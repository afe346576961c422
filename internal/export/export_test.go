package export

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"on 0.13.7 terraform init\n":                        "line 1: on runs a second release",
		"terraform plan\njq .a|keys stdout\n":               `"keys" is beyond`,
		"terraform plan\nstdout 'a\\Bb'\n":                  `POSIX has no \B`,
		"terraform plan\nstdout ${WORK@R}\n":                "quote a variable",
		"terraform plan\nstdout $HOME\n":                    "not known until",
		"terraform apply &\nkill -INT\n":                    "signal ignored",
		"# symptom: \\pL\nterraform plan\n":                 "the symptom",
		"# requires: latest\nterraform plan\n":              "list of releases",
		"terraform plan\n-- standin.hcl --\n" + declaration: "stand-in",
	} {
		b := New(testenv.Scenario(t, content))
		if !strings.Contains(b.Refusal, want) || !strings.Contains(b.Refusal, "tfrepro run case.txtar") {
			t.Errorf("%q: the refusal lacks %q or the command:\n%s", content, want, b.Refusal)
		}
		if status, output := repro(t, write(t, b)); status != 125 || !strings.Contains(output, b.Refusal) {
			t.Errorf("%q: exit status %d:\n%s", content, status, output)
		}
	}
}

const declaration = `provider "edge" {
  resource "edge_router" {
    name = string
  }
}
`

func TestZip(t *testing.T) {
	p := testenv.Scenario(t, "terraform plan\n-- main.tf --\na\n-- sub/b.tf --\nb\n")
	var data bytes.Buffer
	if err := New(p).WriteZip(&data); err != nil || !IsZip("repro.ZIP") {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data.Bytes()), int64(data.Len()))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"main.tf": "a\n", "sub/b.tf": "b\n", "case.txtar": string(p.Format())} {
		if got, err := fs.ReadFile(archive, name); err != nil || string(got) != want {
			t.Errorf("%s is %q (%v), want %q", name, got, err, want)
		}
	}
	if info, err := fs.Stat(archive, Script); err != nil || info.Mode().Perm() != 0o755 {
		t.Errorf("%s: %v, %v; want an executable", Script, info, err)
	}
}

func TestWriteReplacesNothing(t *testing.T) {
	b, dir := New(testenv.Scenario(t, "terraform plan\n-- main.tf --\nnew\n")), t.TempDir()
	mine := filepath.Join(dir, "main.tf")
	if err := os.WriteFile(mine, []byte("mine"), 0o644); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{dir: "not empty", mine: "it is a file"} {
		if err := b.Write(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Write(%s) = %v, want %q", path, err, want)
		}
	}
	if got, _ := os.ReadFile(mine); string(got) != "mine" {
		t.Errorf("the file is now %q", got)
	}
	b.Files = append(b.Files, b.Files[0])
	if err := b.Write(filepath.Join(dir, "out")); err == nil {
		t.Error("a file was written twice")
	}
	if _, err := os.Stat(filepath.Join(dir, "out")); err == nil {
		t.Error("a failed export left its folder")
	}
}

func TestTitleStaysAComment(t *testing.T) {
	needShell(t)
	b := New(testenv.Scenario(t, "# title: a\r$(exit 3) `b` \\\nterraform 0\n"))
	if out, err := exec.Command("sh", "-n", filepath.Join(write(t, b), Script)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if status, output := repro(t, write(t, b), "TERRAFORM="+fakeBinary(t)); status != 0 {
		t.Errorf("exit status %d:\n%s", status, output)
	}
}

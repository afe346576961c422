package tap

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	hcl1 "github.com/hashicorp/hcl"
)

// Naming one file of settings turns all the others off, so that one must have them all.
func TestSettingsAreMerged(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the files have other names there")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv(settingsVariable, "")
	t.Setenv("TERRAFORM_CONFIG", "")
	for name, content := range map[string]string{
		".terraformrc": "plugin_cache_dir = \"$HOME/cache\"\ncredentials \"a.example\" { token = \"one\" }\n" +
			"provider_installation {\n  dev_overrides { \"acme/x\" = \"/dev/x\" }\n  direct {}\n}\n",
		".terraform.d/credentials.tfrc.json": `{"credentials": {"b.example": {"token": "two"}, "c.example": {"token": "th\"ree"}}}`,
	} {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	s, err := readSettings(false)
	if err != nil {
		t.Fatal(err)
	}
	own, merged, err := s.format()
	if err != nil || !strings.Contains(string(own), "direct") || !strings.Contains(string(own), `"two"`) {
		t.Fatalf("the user's own are\n%s\n%v", own, err)
	}
	var got struct {
		Cache       string                       `hcl:"plugin_cache_dir"`
		Credentials map[string]map[string]string `hcl:"credentials"`
	}
	if err := hcl1.Unmarshal(merged, &got); err != nil {
		t.Fatal(err)
	}
	tokens := got.Credentials["a.example"]["token"] + got.Credentials["b.example"]["token"] + got.Credentials["c.example"]["token"]
	if got.Cache != "$HOME/cache" || tokens != `onetwoth"ree` || !strings.Contains(string(merged), `"acme/x" = "/dev/x"`) {
		t.Errorf("merged as\n%s", merged)
	}
}

func TestTheWarningIsDroppedWhereverOutputIsCut(t *testing.T) {
	const warning = "\nWarning: " + overridesWarning + "\n\nThe following are set:\n - a/b in /c\n\nIt may be incompatible with published\nreleases.\n"
	const output = "before\n" + warning + "after\n"
	for cut := strings.Index(output, "\n\nThe"); cut < len(output); cut++ {
		first, held := dropWarning([]byte(output[:cut]), false)
		second, _ := dropWarning(append(held, output[cut:]...), true)
		if got := string(first) + string(second); got != "before\nafter\n" {
			t.Fatalf("cut at %d: %q", cut, got)
		}
	}
}

func TestArgumentsOfTheEnvironment(t *testing.T) {
	t.Setenv("TF_CLI_ARGS", "-no-color")
	t.Setenv("TF_CLI_ARGS_plan", `-var 'a=b c' -var d=$e`)
	want := []string{"-chdir=x", "plan", "-var", "a=b c", "-var", "d=$e", "-no-color", "-out=p"}
	if got := withEnvironArgs([]string{"-chdir=x", "plan", "-out=p"}); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheSameArgumentsInAnotherFolderAreAnotherCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(settingsVariable, "of-the-recording")
	around, s := `{"Args":"`+commandKey()+`"}`, &shim{}
	isHandedOn := func() bool { return slices.Contains(s.innerEnviron(around), settingsVariable+"=of-the-recording") }
	if !isHandedOn() {
		t.Error("a version manager's hand-on has lost the recording's settings")
	}
	if t.Chdir(t.TempDir()); isHandedOn() {
		t.Error("another stack has got the recorded stack's providers")
	}
}

func TestAProxyServesOnlyItsOwnStack(t *testing.T) {
	p := provider{Dir: t.TempDir()}
	if p.proxy() != 1 {
		t.Error("it has served another folder")
	}
	if t.Chdir(p.Dir); !p.isForThisFolder() {
		t.Error("it would not serve its own")
	}
}

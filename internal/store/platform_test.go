//go:build unix

package store

import (
	"bytes"
	"debug/macho"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// macMirror has old versions for amd64 only, and new ones for arm64 too. Each program ends in its platform.
func macMirror(t *testing.T, hasRosetta bool) (*Store, *bytes.Buffer) {
	m := &mirror{sites.New(t), t}
	builds := func(version string, platforms ...string) sites.Builds {
		b := sites.Builds{}
		for _, p := range platforms {
			b[p] = sites.Script(version) + "#" + p
		}
		return b
	}
	for _, v := range []string{"0.13.7", "1.0.1"} {
		m.HashiCorp("terraform", v, builds(v, "darwin_amd64", "linux_arm64"))
	}
	m.HashiCorp("terraform", "1.5.7", builds("1.5.7", "darwin_amd64", "darwin_arm64"))
	m.HashiCorp("terraform-provider-template", "2.2.0", builds("", "darwin_amd64"))
	m.Provider("acme/old", "1.0.0", builds("", "darwin_amd64"))
	m.Tofu("1.9.1", ".tar.gz", builds("1.9.1", "darwin_amd64", "darwin_arm64"), true)
	config, said := m.config("official", "registry"), &bytes.Buffer{}
	config.Platforms, config.Progress = runnableOn(appleSilicon(), hasRosetta), progress.New(said)
	return open(t, config), said
}

var oldProviders = map[tfconfig.Source]string{{Namespace: "hashicorp", Name: "template"}: "2.2.0", {Namespace: "acme", Name: "old"}: "1.0.0"}

func TestRosetta(t *testing.T) {
	s, _ := macMirror(t, true)
	for name, want := range map[string]string{"0.13.7": "darwin_amd64", "1.5.7": "darwin_arm64", "tofu@1.9.1": "darwin_arm64"} {
		if got, err := content(t, s, name); !strings.HasSuffix(got, want) {
			t.Errorf("%s is %q, %v", name, got, err)
		}
	}
	for source, version := range oldProviders {
		b, err := s.Provider(t.Context(), source, version)
		if got, _ := os.ReadFile(b.Path); !bytes.HasSuffix(got, []byte("darwin_amd64")) {
			t.Errorf("%s is %q, %v", source, got, err)
		}
	}
	for cpu, want := range map[macho.Cpu]string{macho.CpuAmd64: "[darwin_amd64]", macho.CpuArm64: "[darwin_arm64]", 0: "[darwin_arm64 darwin_amd64]"} {
		header, err := binary.Append(nil, binary.LittleEndian, macho.FileHeader{Magic: macho.Magic64, Cpu: cpu, Type: macho.TypeExec})
		must(t, err)
		path := filepath.Join(t.TempDir(), "terraform")
		place(t, path, string(header)+"\x00\x00\x00\x00")
		if got := fmt.Sprint(s.PlatformsOf(Binary{Path: path})); got != want {
			t.Errorf("a core for %v wants providers for %s", cpu, got)
		}
		if got := s.probeEnv("", path)["GODEBUG"]; (got == "asyncpreemptoff=1") != (cpu != macho.CpuArm64) {
			t.Errorf("a core for %v is asked its version with GODEBUG=%s", cpu, got)
		}
	}
}

func TestNoBuildThatRuns(t *testing.T) {
	s, said := macMirror(t, false)
	if got, err := s.Available(t.Context(), release.All(false)); fmt.Sprint(got) != "[1.5.7]" {
		t.Errorf("available: %v, %v", got, err)
	}
	s.NoteLeftOut(t.Context(), release.All(false), false)
	if !strings.HasPrefix(said.String(), "note: left out 2 releases with no build for darwin_arm64") ||
		!strings.Contains(said.String(), "0.13.7..1.0.1") {
		t.Errorf("it said %q", said)
	}
	// The second is not listed at all, as in a source that lists one platform.
	for _, name := range []string{"0.13.7", "0.12.31"} {
		if _, err := content(t, s, name); !errors.Is(err, ErrNoBuild) || !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "Rosetta") {
			t.Errorf("%s: %v", name, err)
		}
	}
	for source := range oldProviders {
		if _, err := s.ProviderVersions(t.Context(), tfconfig.Need{Source: source}); !errors.Is(err, ErrNoBuild) {
			t.Errorf("%s: %v", source, err)
		}
	}
	if _, err := content(t, s, "1.5.99"); errors.Is(err, ErrNoBuild) {
		t.Errorf("a release that does not exist: %v", err)
	}
}

func TestCondaFallsBackOnAnEmulatedPlatform(t *testing.T) {
	channel := t.TempDir()
	for subdir, versions := range map[string][]string{"noarch": nil, "osx-arm64": {"1.5.7"}, "osx-64": {"0.13.7", "1.5.7"}} {
		var records []string
		for _, v := range versions {
			records = append(records, fmt.Sprintf(`"terraform-%[1]s-0.tar.bz2": {"name": "terraform", "version": %[1]q, "build": "0",
				"build_number": 0, "depends": [], "subdir": %q, "sha256": "%064d"}`, v, subdir, 0))
		}
		place(t, filepath.Join(channel, subdir, "repodata.json"),
			fmt.Sprintf(`{"info": {"subdir": %q}, "packages": {%s}}`, subdir, strings.Join(records, ",")))
	}
	t.Setenv("CONDA_PKGS_DIRS", t.TempDir())
	config := condaStore(t, "file://"+channel).config
	config.Platforms = runnableOn(appleSilicon(), true)
	offers, err := open(t, config).list(t.Context(), "conda", product{}, 0)
	if len(offers) != 2 || !strings.Contains(offers[0].Where[0], "osx-arm64/terraform-1.5.7") ||
		!strings.Contains(offers[1].Where[0], "osx-64/terraform-0.13.7") {
		t.Errorf("got %v, %v", offers, err)
	}
}

func TestOddReleases(t *testing.T) {
	m := newMirror(t)
	m.Tofu("1.6.0", ".zip", sites.Here(sites.Script("1.6.0")), true)
	m.Tofu("1.6.1", ".zip", sites.Here(sites.Script("1.6.1")), true)
	m.Files["/v1.6.1/tofu_1.6.1_"+Platform+".zip"] = sites.Zip(t, map[string]string{"tofu": sites.Script("1.6.1")})
	m.Tofu("1.6.0-rc1", ".zip", sites.Here(sites.Script("1.6.0-rc1")), false)
	m.HashiCorp("terraform", "0.12.22", sites.Here(sites.Script("0.12.21")))
	m.HashiCorp("terraform", "0.12.23", sites.Here(sites.Script("0.12.21")))
	// As a release before 1.1 on Windows.
	m.HashiCorp("terraform", "1.0.11", sites.Here(strings.Replace(sites.Script("1.0.11"), "echo", `test -w "$TMP" && echo`, 1)))
	config, said := m.config("official"), &bytes.Buffer{}
	config.Progress = progress.New(said)
	s := open(t, config)
	for name, want := range map[string]string{
		"tofu@1.6.0": "<nil>", "0.12.22": "<nil>", "1.0.11": "<nil>",
		"tofu@1.6.1": "verification failed", "0.12.23": "calls itself 0.12.21", "tofu@1.6.0-rc1": "no signature",
	} {
		if _, err := content(t, s, name); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
	if got, err := s.Available(t.Context(), release.All(true)); fmt.Sprint(got) != "[tofu@1.6.0 tofu@1.6.1 tofu@1.9.1]" {
		t.Errorf("available: %v, %v", got, err)
	}
	said.Reset()
	s.NoteLeftOut(t.Context(), release.All(true), false) // it would not have been chosen anyway
	fmt.Fprint(said, "pre ")
	s.NoteLeftOut(t.Context(), release.All(true), true)
	if want := "pre note: left out 1 release with no signature to verify it with: tofu@1.6.0-rc1\n"; said.String() != want {
		t.Errorf("it said %q", said)
	}
}

func TestUnsignedTerraformIsLeftOutOfRanges(t *testing.T) {
	m := newMirror(t)
	m.Listed("terraform", "1.0.3", fmt.Sprintf(`{"shasums": "SHA256SUMS", "builds": [{"os": %q, "arch": %q, "filename": "a.zip"}]}`,
		running().OS, running().Arch))
	config, said := m.config("official"), &bytes.Buffer{}
	config.Progress = progress.New(said)
	s := open(t, config)
	if got, err := s.Available(t.Context(), release.All(false)); err != nil || strings.Contains(fmt.Sprint(got), "1.0.3") {
		t.Errorf("available: %v, %v", got, err)
	}
	s.NoteLeftOut(t.Context(), release.All(false), false)
	if want := "note: left out 1 release with no signature to verify it with: 1.0.3\n"; said.String() != want {
		t.Errorf("it said %q", said)
	}
}

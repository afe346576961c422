package runner

import (
	"bytes"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

const appliesNull = "terraform init\nterraform apply -auto-approve\n-- main.tf --\nresource \"null_resource\" \"a\" {}\n"

// realBinaries returns a release as a binary of the user's, so that any store can run it, and the content of the null provider.
func realBinaries(t *testing.T, name string) (Target, string) {
	shared := newRunner(t, Options{Store: testenv.Binaries(t)})
	target := TargetOf(release.MustParse(name))
	core, err := shared.Store.Core(t.Context(), target.Release)
	if err != nil {
		t.Fatal(err)
	}
	null, err := shared.Store.Provider(t.Context(), tfconfig.Source{Namespace: "hashicorp", Name: "null"}, "3.2.4")
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(null.Path)
	if err != nil {
		t.Fatal(err)
	}
	target.Binary = &core
	return target, string(data)
}

func storeAt(site *sites.Server, platforms ...store.OSArch) store.Config {
	return store.Config{
		Sources: []string{"official", "registry"}, Platforms: platforms, Registry: site.URL,
		TerraformMirror: site.URL, TerraformKey: site.PublicKey(), TofuMirror: site.URL, TofuKey: site.PublicKey(),
	}
}

// This machine poses as one of another architecture that emulates its own, as Apple silicon does amd64.
func TestProvidersAreLaidOutForAnEmulatedCore(t *testing.T) {
	t.Parallel()
	target, null := realBinaries(t, "0.13.7")
	site := sites.New(t)
	site.HashiCorp("terraform-provider-null", "3.2.4", sites.Here(null))
	r := newRunner(t, Options{Store: storeAt(site, store.OSArch{OS: "linux", Arch: "riscv64"}, store.OSArch{OS: "linux", Arch: runtime.GOARCH})})
	if got := r.PlatformOf(t.Context(), target); got != store.Platform {
		t.Errorf("it is said to run as %q", got)
	}
	if res := run(t, r, "! exec sh -c 'ls -R ../mirror | grep riscv64'\n"+appliesNull, target, Mode{}); res.Verdict != result.OK {
		t.Errorf("%s: %s\n%v", res.Label(), res.Message, res.Steps)
	}
}

// On Linux as on Windows, 0.12 does not look for plugins under APPDATA, and does look beside itself.
func TestLegacyLayoutForWindows(t *testing.T) {
	t.Parallel()
	target, null := realBinaries(t, "0.12.31")
	site := sites.New(t)
	site.HashiCorp("terraform-provider-null", "3.2.4", sites.Builds{"windows_amd64": null})
	r := newRunner(t, Options{Store: storeAt(site, store.OSArch{OS: "windows", Arch: "amd64"})})
	const hasVariables = `exec sh -c 'test -w "$TMP" && test -w "$USERPROFILE" && ! test -e "$HOME/.terraform.d"'` + "\n"
	if res := run(t, r, hasVariables+appliesNull, target, Mode{}); res.Verdict != result.OK {
		t.Errorf("%s: %s\n%v", res.Label(), res.Message, res.Steps)
	}
}

func TestReleaseWithNoBuild(t *testing.T) {
	site := sites.New(t)
	matrix, _ := release.ParseSet(DefaultMatrix)
	for _, rel := range matrix.Select(nil, false) {
		builds := sites.Builds{"darwin_amd64": sites.Script(rel.Version())}
		if !rel.Before("1.0.2") {
			builds["darwin_arm64"] = sites.Script(rel.Version())
		}
		if rel.IsTofu() {
			site.Tofu(rel.Version(), ".tar.gz", builds, true)
		} else {
			site.HashiCorp("terraform", rel.Version(), builds)
		}
	}
	var said bytes.Buffer
	config := storeAt(site, store.OSArch{OS: "darwin", Arch: "arm64"})
	config.Progress = progress.New(&said)
	r := newRunner(t, Options{Store: config})
	for versions, want := range map[string]string{
		DefaultMatrix: "skip skip ok ok ok ok ok ok", "0.13.7,1.5.7": "error (unavailable) ok", "< 1.6": "ok ok",
	} {
		set, _ := release.ParseSet(versions)
		targets, err := r.Targets(t.Context(), set, false)
		var got []string
		for _, target := range targets {
			got = append(got, run(t, r, "terraform version\n", target, Mode{}).Label())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, %v; want %s", versions, got, err, want)
		}
	}
	for _, want := range []string{"note: skipping what needs it: Terraform 0.12.31", "note: left out 2 releases with no build"} {
		if !strings.Contains(said.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &said)
		}
	}
}

func TestProviderFromTheRegistry(t *testing.T) {
	t.Parallel()
	target, null := realBinaries(t, "1.5.7")
	site := sites.New(t)
	site.Provider("acme/null", "3.2.4", sites.Here(null))
	config := storeAt(site)
	config.Unconfined = testenv.NoSandbox() != nil
	r := newRunner(t, Options{Store: config})
	const content = appliesNull + "terraform {\n  required_providers {\n    null = { source = \"acme/null\" }\n  }\n}\n"
	res := run(t, r, "# draft: unconfirmed\n"+content, target, Mode{})
	if res.Cause != result.Setup || !strings.Contains(res.Message, "a draft") || site.Count(".zip") > 0 {
		t.Errorf("a draft is %s after %d downloads: %s", res.Label(), site.Count(".zip"), res.Message)
	}
	if res := run(t, r, content, target, Mode{}); res.Verdict != result.OK || res.Providers["acme/null"] != "3.2.4" {
		t.Errorf("%s with %v: %s\n%v", res.Label(), res.Providers, res.Message, res.Steps)
	}
}

func TestRunUnderRosettaIsNotPreempted(t *testing.T) {
	site := sites.New(t)
	site.HashiCorp("terraform", "0.13.7", sites.Builds{"darwin_amd64": sites.Script("0.13.7")})
	intel := store.OSArch{OS: "darwin", Arch: "amd64"}
	for want, platforms := range map[string][]store.OSArch{"asyncpreemptoff=1": {{OS: "darwin", Arch: "arm64"}, intel}, "": {intel}} {
		r := newRunner(t, Options{Store: storeAt(site, platforms...)})
		res := run(t, r, `exec sh -c 'test "$GODEBUG" = "`+want+`"'`+"\n", TargetOf(release.MustParse("0.13.7")), Mode{})
		if res.Verdict != result.OK {
			t.Errorf("on %v GODEBUG is not %q: %s", platforms, want, res.Message)
		}
	}
}

func TestOpenTofuGetsProvidersFromItsOwnRegistry(t *testing.T) {
	t.Parallel()
	terraform, null := realBinaries(t, "1.5.7")
	tofu, _ := realBinaries(t, "tofu@1.11.5")
	hashicorps, opentofus := sites.New(t), sites.New(t)
	opentofus.Provider("acme/null", "3.2.4", sites.Here(null))
	config := storeAt(hashicorps)
	config.TofuRegistry = opentofus.URL
	r := newRunner(t, Options{Store: config})
	for source, target := range map[string]Target{"acme/null": tofu, "registry.opentofu.org/acme/null": terraform} {
		content := "terraform init\n-- main.tf --\nterraform {\n  required_providers {\n    null = { source = \"" + source + "\" }\n  }\n}\n"
		if res := run(t, r, content, target, Mode{}); res.Verdict != result.OK || res.Providers["acme/null"] != "3.2.4" {
			t.Errorf("%s on %s is %s: %s\n%v", source, target, res.Label(), res.Message, res.Steps)
		}
		axis, err := r.Axis(t.Context(), "null", []*script.Program{testenv.Scenario(t, content)}, []Target{target}, false)
		if err != nil || len(axis.Versions) != 1 {
			t.Errorf("%s on %s has the versions %v, %v", source, target, axis.Versions, err)
		}
	}
	if n := hashicorps.Count(""); n > 0 {
		t.Errorf("HashiCorp's registry got %d requests", n)
	}
}

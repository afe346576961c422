package modules_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/modules"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
)

func call(source, version string) string {
	if version != "" {
		version = "  version = \"" + version + "\"\n"
	}
	return "module \"m\" {\n  source = \"" + source + "\"\n" + version + "}\n"
}

// fetch returns the files of a draft after Fetch, and its notes.
func fetch(t *testing.T, site *sites.Server, d *draft.Draft, sources ...string) (files map[string]string, notes string) {
	s := store.Open(store.Config{Dir: t.TempDir(), Sources: sources, Registry: site.URL}, nil)
	if err := modules.New(s).Fetch(t.Context(), d); err != nil {
		t.Fatal(err)
	}
	files = map[string]string{}
	for _, f := range d.Files {
		if _, twice := files[f.Name]; twice {
			t.Errorf("%s is there twice", f.Name)
		}
		files[f.Name] = string(f.Data)
	}
	return files, strings.Join(d.Notes(), "\n")
}

func calling(source, version string) *draft.Draft {
	return &draft.Draft{Files: []*draft.File{{Name: "main.tf", Data: []byte(call(source, version))}}}
}

func TestFetch(t *testing.T) {
	site := sites.New(t)
	const reads = `output "a" { value = templatefile("${path.module}/a.tpl", {}) }` + "\n"
	for _, version := range []string{"1.9.0", "1.10.0", "1.11.0-rc1", "2.0.0"} {
		site.Module("acme/net/aws", version, map[string]string{
			"main.tf": call("./modules/sub", ""), "README.md": "text", "examples/a/main.tf": call("acme/unused/aws", ""), "tests/a.tftest.hcl": "",
			"modules/sub/main.tf": reads + call("acme/label/null", ""), "modules/sub/a.tpl": version + "\n",
		})
	}
	site.Module("acme/label/null", "0.1.0", map[string]string{"main.tf": call("acme/label/null", "")}) // it calls itself
	d := &draft.Draft{
		Files: []*draft.File{
			{Name: "env/main.tf", Data: []byte(call("acme/net/aws", "~> 1.0"))},
			{Name: "b.tf.json", Data: []byte(`{"module": {"b": {"source": "registry.terraform.io/acme/net/aws//modules/sub", "version": "1.10.0"}}}`)},
		},
		Steps: []shell.Command{{Kind: shell.Write, Name: "main.tf", Value: call("acme/label/null", "")}},
	}
	const net, label = "downloaded-modules/acme/net/aws/1.10.0", "downloaded-modules/acme/label/null/0.1.0"
	got, notes := fetch(t, site, d, "registry")
	if diff := cmp.Diff(map[string]string{
		"env/main.tf":                "module \"m\" {\n  source = \"../" + net + "\"\n  /* version was removed on import */\n}\n",
		"b.tf.json":                  `{"module": {"b": {"source": "./` + net + `/modules/sub", "//": "version was removed on import"}}}`,
		net + "/main.tf":             call("./modules/sub", ""),
		net + "/modules/sub/main.tf": reads + call("../../../../../label/null/0.1.0", ""),
		net + "/modules/sub/a.tpl":   "1.10.0\n",
		label + "/main.tf":           call("./.", ""),
	}, got); diff != "" {
		t.Errorf("-want +got:\n%s\n%s", diff, notes)
	}
	if d.Steps[0].Value != call("./"+label, "") || site.Count(".tar.gz") != 2 || !strings.Contains(notes, "a copy of version 1.10.0") {
		t.Errorf("after %d downloads the edit is %s\n%s", site.Count(".tar.gz"), d.Steps[0].Value, notes)
	}
}

func TestLocations(t *testing.T) {
	site := sites.New(t)
	site.Files["/m.zip"] = sites.Zip(t, map[string]string{"main.tf": "# it\n"})
	site.Files["/tarball/v1"] = sites.TarGz(t, map[string]string{"top-0123abc/main.tf": "# it\n"})
	site.Files["/o/r/archive/0123abc.tar.gz"] = sites.TarGz(t, map[string]string{"r-0123abc/sub/main.tf": "# it\n"})
	site.ModuleAt("acme/m/aws", "1.0.0", "/m.zip")
	site.ModuleAt("acme/m/aws", "2.0.0", site.URL+"/tarball/v1//*?archive=tar.gz")
	site.ModuleAt("acme/m/aws", "3.0.0", "git::"+site.URL+"/o/r.git//sub?ref=0123abc")
	site.ModuleAt("acme/m/aws", "4.0.0", "")
	site.Files["/v1/modules/acme/m/aws/4.0.0/download"] = []byte(`{"location": "/m.zip"}`) // as OpenTofu's registry answers
	for version, name := range map[string]string{"1.0.0": "main.tf", "2.0.0": "main.tf", "3.0.0": "sub/main.tf", "4.0.0": "main.tf"} {
		if got, notes := fetch(t, site, calling("acme/m/aws", version), "registry"); got["downloaded-modules/acme/m/aws/"+version+"/"+name] != "# it\n" {
			t.Errorf("%s: got %v\n%s", version, got, notes)
		}
	}
}

func TestModuleThatCannotBeHadStays(t *testing.T) {
	site := sites.New(t)
	site.Module("acme/m/aws", "1.0.0", map[string]string{"main.tf": ""})
	site.Module("acme/m/aws", "2.0.0", map[string]string{"main.tf": "", "../../outside.tf": ""})
	site.ModuleAt("acme/m/aws", "3.0.0", "git::file:///some/folder")
	for _, c := range []struct{ source, version, want string }{
		{"acme/none/aws", "", "no such module"},
		{"acme/m/aws", "> 9", `no version "> 9"`},
		{"acme/m/aws", "newest", "not a constraint"},
		{"acme/m/aws//none", "1.0.0", "no configuration in none"},
		{"acme/m/aws", "2.0.0", "leaves the folder"},
		{"acme/m/aws", "3.0.0", "not an https address"},
	} {
		got, notes := fetch(t, site, calling(c.source, c.version), "registry")
		if len(got) != 1 || got["main.tf"] != call(c.source, c.version) || !strings.Contains(notes, c.want) {
			t.Errorf("%s %s: got %v\n%s", c.source, c.version, got, notes)
		}
	}
}

func TestNoOtherAddressIsFetched(t *testing.T) {
	site, other := sites.New(t), sites.New(t)
	site.Module("acme/m/aws", "1.0.0", map[string]string{"main.tf": call(other.URL+"/nested.zip", "")})
	for _, source := range []string{other.URL + "/m.zip", "git::" + other.URL + "/o/r", strings.TrimPrefix(other.URL, "http://") + "/acme/m/aws"} {
		fetch(t, site, calling(source, ""), "registry")
	}
	if _, notes := fetch(t, site, calling("acme/m/aws", ""), "installed"); site.Count("") > 0 || !strings.Contains(notes, "TFREPRO_SOURCES") {
		t.Errorf("the registry got %d requests\n%s", site.Count(""), notes)
	}
	if got, _ := fetch(t, site, calling("acme/m/aws", ""), "registry"); len(got) != 2 || other.Count("") > 0 {
		t.Errorf("another server got %d requests; the files are %v", other.Count(""), got)
	}
}

func TestOpenTofuHasItsOwnRegistry(t *testing.T) {
	terraform, tofu := sites.New(t), sites.New(t)
	terraform.Module("acme/m/aws", "1.0.0", map[string]string{"main.tf": "# terraform\n"})
	tofu.Module("acme/m/aws", "1.0.0", map[string]string{"main.tf": "# tofu\n"})
	fetcher := modules.New(store.Open(store.Config{Dir: t.TempDir(), Sources: []string{"registry"}, Registry: terraform.URL, TofuRegistry: tofu.URL}, nil))
	for name, change := range map[string]func(*draft.Draft){
		"terraform":            func(*draft.Draft) {},
		"tofu, by its address": func(d *draft.Draft) { *d = *calling("registry.opentofu.org/acme/m/aws", "") },
		"tofu, by the report":  func(d *draft.Draft) { d.Reported = release.MustParse("tofu@1.9.1") },
		"tofu, by the user":    func(d *draft.Draft) { d.ForTofu = true },
		"tofu, by the lock file": func(d *draft.Draft) {
			d.Files = append(d.Files, &draft.File{Name: ".terraform.lock.hcl", Data: []byte(`provider "registry.opentofu.org/a/b" {}`)})
		},
	} {
		d := calling("acme/m/aws", "")
		change(d)
		want, _, _ := strings.Cut(name, ",")
		if err := fetcher.Fetch(t.Context(), d); err != nil || string(d.Files[len(d.Files)-1].Data) != "# "+want+"\n" {
			t.Errorf("%s: got %s, %v", name, d.Files[len(d.Files)-1].Data, err)
		}
	}
}

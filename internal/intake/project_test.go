package intake_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/result"
)

// infra is a project as it lies on a reporter's disk, with its root module in envs/prod.
func infra() map[string]string {
	const root = "envs/prod/"
	return map[string]string{
		root + "main.tf": `terraform {
  backend "s3" { bucket = "real-bucket" }
}
variable "size" {}
module "app" { source = "../../modules/app" }
module "vpc" {
  source  = "acme/vpc/aws"
  version = "1.0.0"
}
output "all" {
  value = [var.size, module.app.banner, module.vpc.id, file("marked.txt"), fileset(path.module, "conf/**/*.{yml,yaml}")]
}
output "optional" {
  value = [for name in ["deploy.pem", "logo.png", "innocent.txt", "../../../outside.txt"] : fileexists(name)]
}
`,
		root + "prod.tfvars":                  "size = 2\n",
		root + "other.tfvars":                 "size = 3\n",
		root + "marked.txt":                   "-- name --\n",
		root + "conf/a/b.yaml":                "a: b",
		root + "conf/readme.md":               "not matched\n",
		root + "deploy.pem":                   "real-key\n",
		root + "innocent.txt":                 "-----BEGIN PRIVATE KEY-----\nreal-key\n",
		root + "logo.png":                     "\x89PNG\x00",
		root + "terraform.tfstate":            `{"version": 4, "lineage": "real-state"}`,
		root + ".git/config":                  "real-remote\n",
		root + ".terraform.lock.hcl":          `provider "registry.terraform.io/hashicorp/aws" { version = "5.1.0" }`,
		root + ".terraform/terraform.tfstate": `{"backend": "real-backend"}`,
		root + ".terraform/modules/modules.json": `{"Modules": [{"Key": "vpc", "Dir": ".terraform/modules/vpc"},
			{"Key": "app.label", "Dir": ".terraform/modules/app.label"}]}`,
		root + ".terraform/modules/vpc/main.tf":       "module \"inner\" { source = \"./inner\" }\noutput \"id\" { value = module.inner.vpc.arn }\n",
		root + ".terraform/modules/vpc/inner/main.tf": "resource \"aws_vpc\" \"a\" {}\noutput \"vpc\" { value = aws_vpc.a }\n",
		root + ".terraform/modules/vpc/examples/a.tf": "locals {}\n",
		root + ".terraform/modules/app.label/main.tf": "output \"name\" { value = \"x\" }\n",
		"modules/app/main.tf": `module "label" { source = "acme/label/null" }
output "banner" { value = templatefile("${path.module}/banner.tftpl", { name = module.label.name }) }
`,
		"modules/app/banner.tftpl": "hello ${name}\n",
		"modules/unused/main.tf":   "locals {}\n",
	}
}

func writeFolder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my projé")
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

type entry struct {
	name, content string
	link          bool
	claims        uint64 // a size that is stated, with nothing behind it
}

func writeZip(t *testing.T, entries ...entry) string {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "a b.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	z := zip.NewWriter(f)
	for _, e := range entries {
		header, create := &zip.FileHeader{Name: e.name, UncompressedSize64: e.claims}, z.CreateHeader
		if e.link {
			header.SetMode(fs.ModeSymlink | 0o777)
		} else if e.claims > 0 {
			create = z.CreateRaw
		}
		w, err := create(header)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(w, e.content)
	}
	if err := z.Close(); err != nil {
		t.Fatal(err)
	}
	return f.Name()
}

func importPath(t testing.TB, path string, o intake.Options) intake.Result {
	t.Helper()
	imported, err := intake.Import(t.Context(), path, nil, o)
	if err != nil {
		t.Fatal(err)
	}
	return imported
}

func TestProject(t *testing.T) {
	files := infra()
	var entries []entry
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entries = append(entries, entry{name: name, content: files[name]})
	}
	o := intake.Options{Steps: []string{"apply -var-file prod.tfvars"}}
	fromFolder := importPath(t, filepath.Join(writeFolder(t, files), "envs/prod"), o)
	fromZip := importPath(t, writeZip(t, entries...), o)
	if diff := cmp.Diff(fromFolder.Scenario.Files, fromZip.Scenario.Files); diff != "" {
		t.Errorf("-folder +zip:\n%s", diff)
	}
	var names []string
	for _, f := range fromFolder.Scenario.Files {
		names = append(names, strings.TrimPrefix(f.Name, "envs/prod/"))
	}
	want := []string{
		"conf/a/b.yaml", "downloaded-modules/app.label/main.tf", "downloaded-modules/vpc/inner/main.tf", "downloaded-modules/vpc/main.tf",
		"main.tf", "marked.txt", "prod.tfvars", "modules/app/banner.tftpl", "modules/app/main.tf", "standin.hcl",
	}
	if diff := cmp.Diff(want, names); diff != "" {
		t.Error(diff)
	}
	shape{lacks: []string{"real-"}, has: []string{
		"# providers: aws 5.1.0\n", "unquote envs/prod/marked.txt\n", "logo.png is left out: a scenario cannot hold binary data",
		"b.yaml gains a final newline", "terraform.tfstate is left out", "deploy.pem is left out", "innocent.txt is left out",
	}}.check(t, fromFolder)
	for _, name := range []string{"0.13.7", "1.15.5"} {
		if got := verdict(t, fromFolder, name); got.Verdict != result.OK {
			t.Errorf("%s on %s: %v", got.Verdict, name, got.Steps)
		}
	}
}

func TestProjectFilesThatAreAskedFor(t *testing.T) {
	dir := filepath.Join(writeFolder(t, infra()), "envs/prod")
	o := intake.Options{Project: project.Options{State: true, Keys: true, Include: []string{".git/config", "*.tfvars", ".terraform"}}}
	shape{
		has:   []string{"real-state", "deploy.pem --\nreal-key", "real-remote", "other.tfvars --", "innocent.txt holds a private key"},
		lacks: []string{"real-backend", "real-bucket"},
	}.check(t, importPath(t, dir, o))
}

func TestIncompleteProjectIsNotTakenForTheBug(t *testing.T) {
	imported := importPath(t, writeFolder(t, map[string]string{"main.tf": `module "m" { source = "./gone" }`}), intake.Options{})
	shape{has: []string{"missing: the module ./gone"}}.check(t, imported)
	if got := verdict(t, imported, "1.9.8"); got.Verdict != result.Error {
		t.Errorf("got the verdict %s, want error", got.Verdict)
	}
}

func TestGivenSymptomsOfAStepThatSucceeds(t *testing.T) {
	dir := writeFolder(t, map[string]string{"main.tf": `output "n" { value = 0 }`, "terraform.tfvars": "spare = 1\n"})
	for _, symptoms := range [][]string{
		{"Apply complete", "n = 0"}, {`does not declare a variable named "spare" but a value was found in file`},
	} {
		imported := importPath(t, dir, intake.Options{Steps: []string{"apply"}, Symptoms: symptoms})
		if got := verdict(t, imported, "1.9.8"); got.Verdict != result.Bug {
			t.Errorf("%q: got the verdict %s, want bug", symptoms, got.Verdict)
		}
	}
}

func TestProjectCannotPullInOtherFiles(t *testing.T) {
	top := writeFolder(t, map[string]string{
		"secret.txt": "real-secret\n", "shared.tf": "locals { shared = 1 }\n",
		"p/main.tf": `locals { a = [file("../secret.txt"), file("${path.module}/../secret.txt"), file("link.txt"), file("up/secret.txt")] }`,
	})
	for link, target := range map[string]string{
		"link.txt": "../secret.txt", "link.tf": "../secret.txt", "up": "..", "shared.tf": "../shared.tf",
	} {
		if err := os.Symlink(target, filepath.Join(top, "p", link)); err != nil {
			t.Skip("cannot make links:", err)
		}
	}
	shape{has: []string{"shared = 1", "link.txt is left out"}, lacks: []string{"real-secret"}}.check(t,
		importPath(t, filepath.Join(top, "p"), intake.Options{}))
}

func TestZipLayouts(t *testing.T) {
	path := writeZip(t,
		entry{name: "repro/"}, entry{name: `repro\main.tf`, content: "locals {}\n"}, entry{name: "__MACOSX/repro/._main.tf"},
		entry{name: "repro/versions.tf", content: "lib/v.txt", link: true}, entry{name: "repro/lib/v.txt", content: "terraform {}\n"},
		entry{name: "repro/.terraform/providers/h/n/null/3.2.4/linux_amd64", content: "/home/a/plugin-cache/null", link: true})
	shape{
		has: []string{"\n-- main.tf --\n", "-- versions.tf --\nterraform {}\n"}, lacks: []string{"\ncd "},
	}.check(t, importPath(t, path, intake.Options{}))

	path = writeZip(t, entry{name: "a/main.tf", content: "locals { a = 1 }\n"}, entry{name: "b/main.tf", content: "locals { b = 1 }\n"})
	shape{has: []string{"cd b\n", "-- b/main.tf --"}, lacks: []string{"a/main.tf"}}.check(t,
		importPath(t, path, intake.Options{Steps: []string{"cd b", "plan"}}))
}

func TestZipRefusals(t *testing.T) {
	many := func(n int) (entries []entry) {
		for i := range n {
			entries = append(entries, entry{name: fmt.Sprintf("%0200d", i)})
		}
		return entries
	}
	for _, c := range []struct {
		want    string
		entries []entry
	}{
		{`"../x.tf" in the archive leaves the folder`, []entry{{name: "../x.tf"}}},
		{"leaves the folder", []entry{{name: "/etc/x"}}},
		{"leaves the folder", []entry{{name: `C:\x`}}},
		{`the link "l" in the archive leaves the folder`, []entry{{name: "l", content: "/etc/passwd", link: true}}},
		{
			`the link "l" in the archive leaves the folder`,
			[]entry{{name: "a/up", content: "..", link: true}, {name: "l", content: "a/up/../x", link: true}},
		},
		{"goes round in a circle", []entry{{name: "l", content: "l", link: true}}},
		{`"a.tf" is named twice`, []entry{{name: "a.tf"}, {name: "./a.tf"}}},
		{"as a file and as a folder", []entry{{name: "a"}, {name: "a/b"}}},
		{"more than 256 MiB", []entry{{name: "a", claims: 200 << 20}, {name: "b", claims: 100 << 20}}},
		{"more than 200 levels", []entry{{name: strings.Repeat("a/", 201) + "x"}}},
		{"more than 10000 files", many(10_001)},
		{"more than 10000 files", many(40_000)},
		{"there is no configuration", []entry{{name: "readme.md"}}},
		{"there is configuration in a and b", []entry{{name: "a/main.tf"}, {name: "b/main.tf"}}},
	} {
		if _, err := intake.Import(t.Context(), writeZip(t, c.entries...), nil, intake.Options{}); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("got the error %v, want one with %q", err, c.want)
		}
	}
}

package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/testenv/sites"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// withManyReleases points a machine at a site with 250 releases of Terraform and 8 of OpenTofu, of 1 kB each.
func withManyReleases(m *machine) *sites.Server {
	site := sites.New(m.t)
	program := func(version string) sites.Builds { return sites.Here(fmt.Sprintf("%-1000s", sites.Script(version))) }
	for _, version := range sites.Series() {
		site.HashiCorp("terraform", version, program(version))
	}
	for i := range 8 {
		version := fmt.Sprintf("1.%d.%d", 8+i/4, i%4)
		site.Tofu(version, ".zip", program(version), true)
	}
	m.env = append(m.env, site.Env()...)
	return site
}

type answer struct {
	LastGood  string `json:"last_good"`
	FirstBad  string `json:"first_bad"`
	Untried   []string
	Undecided []string
	Probes    []struct{ Release string }
}

func (m *machine) bisect(args ...string) (a answer, tried []string, stderr string) {
	cmd, said := m.command(append([]string{"tfrepro", "bisect", "--json"}, args...)...)
	cmd.Stdout = nil
	out, _ := cmd.Output() // no answer is status 1
	if err := json.Unmarshal(out, &a); err != nil {
		m.t.Fatalf("%v\n%s", err, said)
	}
	for _, p := range a.Probes {
		tried = append(tried, p.Release)
	}
	return a, tried, said.String()
}

func TestBisectKeepsToItsDownloadBudget(t *testing.T) {
	m := newMachine(t)
	site := withManyReleases(m)
	m.write("never.txtar", "# symptom: boom\nterraform version\n")
	m.want(0, "1.3.4", "tfrepro", "releases", "install", "1.3.4")
	a, tried, stderr := m.bisect("never.txtar", "--download-budget", "50kB", "-j", "2")
	if downloads := site.Count(".zip") - 1; downloads > 50 || len(tried) < 48 || len(tried)+len(a.Untried) != 258 {
		t.Errorf("%d downloads, %d releases tried and %d untried", downloads, len(tried), len(a.Untried))
	}
	if !slices.Contains(tried[:2], "1.3.4") {
		t.Errorf("the cached release is not tried first: %v", tried)
	}
	for _, end := range []string{"0.12.0", "0.12.31", "1.7.0", "1.7.11", "1.15.12", "tofu@1.8.0", "tofu@1.8.3", "tofu@1.9.0", "tofu@1.9.3"} {
		if !slices.Contains(tried, end) {
			t.Errorf("%s, the end of a series, was not tried", end)
		}
	}
	for _, want := range []string{"no release that was tried showed the bug", "0.13.1..0.13.6, ", "--download-budget"} {
		if !strings.Contains(stderr, want) {
			t.Errorf("%q is not in:\n%s", want, stderr)
		}
	}
}

func TestEdgeBeyondTheBudgetIsNotGuessed(t *testing.T) {
	m := newMachine(t)
	site := withManyReleases(m)
	m.write("bug.txtar", "terraform version\n[symptom] ! stdout '1\\.5\\.([7-9]|1\\d)'\n")
	ends := []string{"bug.txtar", "--good", "1.5.0", "--bad", "1.5.11"}
	a, _, _ := m.bisect(append(ends, "--download-budget", "0")...)
	if site.Count(".zip") != 2 || len(a.Undecided) != 10 || !slices.Equal(a.Undecided, a.Untried) {
		t.Errorf("after %d downloads: %+v", site.Count(".zip"), a)
	}
	m.want(0, "1.5.10: not tried", append([]string{"tfrepro", "bisect", "--download-budget", "0"}, ends...)...)
	if a, _, _ = m.bisect(ends...); a.LastGood != "1.5.6" || a.FirstBad != "1.5.7" || len(a.Untried) > 0 {
		t.Errorf("with the default budget: %+v", a)
	}
	m.want(2, "not a size", "tfrepro", "bisect", "bug.txtar", "--download-budget", "4")
}

// realStore returns the shared cache.
func realStore(t *testing.T) *store.Store {
	session := &proc.Session{}
	s := store.Open(testenv.Binaries(t), session)
	t.Cleanup(func() { _, _ = s.Close(), session.Close() })
	return s
}

func TestImportAndTriageFromTheRegistry(t *testing.T) {
	shared, m := realStore(t), newMachine(t)
	testenv.Program(t, "bwrap")
	core, err := shared.Core(t.Context(), release.MustParse("1.15.5"))
	if err != nil {
		t.Fatal(err)
	}
	null, err := shared.Provider(t.Context(), tfconfig.Source{Namespace: "hashicorp", Name: "null"}, "3.2.4")
	program, errRead := os.ReadFile(null.Path)
	if err != nil || errRead != nil {
		t.Fatal(err, errRead)
	}
	site := sites.New(t)
	site.Provider("acme/null", "3.2.4", sites.Here(string(program)))
	site.Module("acme/net/null", "1.0.0", map[string]string{"main.tf": `
terraform {
  required_providers {
    null = { source = "acme/null" }
  }
}
resource "null_resource" "a" {}
output "text" { value = trimspace(file("${path.module}/files/text")) }
`, "files/text": "from the module\n"})
	m.write("project/main.tf", "module \"net\" {\n  source  = \"acme/net/null\"\n  version = \"~> 1.0\"\n}\noutput \"text\" { value = module.net.text }\n")
	if err := os.MkdirAll(m.path(".tenv/Terraform/1.15.5"), 0o755); err != nil || os.Symlink(core.Path, m.path(".tenv/Terraform/1.15.5/terraform")) != nil {
		t.Fatal(err)
	}
	m.env = append(m.env, "TFREPRO_REGISTRY="+site.URL)
	args := []string{"tfrepro", "import", "project", "--step", "apply", "--fetch-modules", "--schema", "auto", "-o", "bug.txtar"}
	m.want(2, "add registry to TFREPRO_SOURCES", args...)
	if site.Count("") > 0 {
		t.Error("a registry that is not among the sources was asked")
	}
	m.env = append(m.env, "TFREPRO_SOURCES=installed,registry")
	m.want(0, "null is a stand-in, with the types of acme/null 3.2.4", args...)
	m.write("failing/main.tf", "module \"net\" { source = \"acme/net/null\" }\noutput \"n\" { value = tonumber(module.net.text) }\n")
	m.want(0, "Reproduced on 1.15.5", "tfrepro", "triage", "failing", "--step", "plan", "--symptom", "from the module",
		"--versions", "1.15.5", "-o", "out")
	site.Close()
	m.want(0, `text = "from the module"`, "tfrepro", "run", "bug.txtar", "--sandbox", "-v", "--versions", "1.15.5")
}

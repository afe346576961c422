package intake_test

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestInferredStandin(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/cloud.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, f := range archive.Files {
		files[f.Name] = string(f.Data)
	}
	imported := importPath(t, writeFolder(t, files), intake.Options{Steps: []string{"apply", "plan -detailed-exitcode"}})
	for name, want := range files {
		got, _ := imported.Scenario.File(name)
		if diff := cmp.Diff(want, string(got.Data)); diff != "" {
			t.Errorf("%s must stay as written:\n%s", name, diff)
		}
	}
	declaration, _ := imported.Scenario.File("standin.hcl")
	testenv.Generated(t, "testdata/cloud.standin.hcl", string(declaration.Data))
	for _, name := range []string{"1.3.9", "1.15.5", "tofu@1.11.5"} {
		got := verdict(t, imported, name)
		if got.Verdict != result.OK || got.Steps[len(got.Steps)-1].Exit != 0 {
			t.Errorf("%s on %s, want ok and an empty plan: %v", got.Verdict, name, got.Steps[len(got.Steps)-1])
		}
	}
}

func TestStandinFromSchema(t *testing.T) {
	schema, err := os.ReadFile("testdata/schema.json")
	if err != nil {
		t.Fatal(err)
	}
	imported := mustImport(t, "```\n"+`resource "aws_vpc" "a" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "a" { vpc_id = aws_vpc.a.id }
output "o" { value = aws_vpc.a.ipv6_count + 1 }
`+"```\n", intake.Options{Schema: schema, Symptoms: []string{"<crash>"}})
	shape{
		has: []string{
			`schema = "standin-schema.json"`, `"owner_id"`, "the given schema lacks aws_subnet", "  resource \"aws_subnet\" {\n",
		},
		lacks: []string{"aws_instance", "described", "  resource \"aws_vpc\""},
	}.check(t, imported)
	if got := verdict(t, imported, "1.9.8"); got.Verdict != result.OK {
		t.Errorf("%s: %v", got.Verdict, got.Steps)
	}
}

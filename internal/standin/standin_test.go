package standin_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/harness"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/testenv/mutate"
)

// This test binary is the provider.
func TestOnRealReleases(t *testing.T) {
	harness.Test(t, "testdata", harness.Options{Versions: "0.12.31,1.15.5,tofu@1.11.5"})
}

func load(declaration string) (*standin.Declaration, error) {
	s, err := scenario.Build("s", "terraform init\n", []scenario.File{{Name: standin.FileName, Data: []byte(declaration)}})
	if err != nil {
		return nil, err
	}
	return standin.Load(s)
}

func inProvider(lines ...string) string {
	return "provider \"p\" {\n" + strings.Join(lines, "\n") + "\n}\n"
}

func TestMistakesHaveTheirLine(t *testing.T) {
	for body, want := range map[string]string{
		"a = ":                               "Invalid expression",
		"a = strng":                          "not a valid type",
		"a = { requierd = true }":            `did you mean "required"?`,
		"a = { required = 7 }":               "bool",
		"a = { required = true, value = 1 }": "a is required, so it cannot be",
		"a = { read = config.b }":            `does not have an attribute named "b"`,
		"a = { read = confg.a }":             `Did you mean "config"?`,
		"a = { read = nosuch() }":            "no function named",
		"a = { type = bool, default = [] }":  "wrong type",
		"a = object({ b = optional(bool) })": "no optional()",
		`set "s" { a = any }`:                "no attribute of type any inside a set",
		`lsit "s" {}`:                        `did you mean "list"?`,
		`list {}`:                            "takes 1 label",
		`fault "destroy" { crash = true }`:   `"destroy" is not an operation here`,
		`fault "create" {}`:                  "does nothing",
		`fault "read" { delay = "soon" }`:    "not a delay",

		`list "Rule" {}`:                        "only lower-case letters",
		`set "s" { a = { write_only = true } }`: "no write-only attribute inside a set",
		`list_attribute "l" { a = any }`:        "cannot handle the type any inside a list_attribute",
		`lits_attribute "l" {}`:                 `did you mean "list_attribute"?`,
		`settings { schema_version = -1 }`:      "cannot be negative",
		`identity { a = map(string) }`:          "part of an identity",
		`identity { a = { sensitive = true } }`: "not a setting of an identity's attribute",
		`identity {}`:                           "at least one attribute",
		`private { renew = "x" }`:               "not a moment for private data",
		`remote "x" { nam = "x" }`:              "p_r has no attribute nam",
		`remote "x" { id = "y" }`:               "leave this out",
		`a = { value = meta.x }`:                "Unknown variable",
		`a = { type = object({ one = bool, two = bool }), value = { onee = true } }`: `did you mean "one"?`,
	} {
		_, err := load("provider \"p\" {\n  resource \"p_r\" {\n    " + body + "\n  }\n}\n")
		if err == nil || !strings.HasPrefix(err.Error(), "s:5: standin.hcl: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want line 5 and %q", body, err, want)
		}
	}
	for declaration, want := range map[string]string{
		`provider "p" { schema = "none.json" }`:   "no file none.json",
		`provider "p" { schema = "standin.hcl" }`: "not the output of terraform providers schema",
		`provider "p" { source = "a b" }`:         "not a provider source",
		`provider "p" { region = string }`:        "arguments block",
		"provider \"p\" {}\nprovider \"p\" {}":    "declared twice",

		"provider \"p\" {}\nprovider \"p\" { source = \"a/p\" }":                               "each need a source of their own",
		inProvider(`list "p_r" {}`):                                                            "resource type of that name",
		inProvider(`function "f" {`, `parameter "a" {}`, `result = args.b`, `}`):               `attribute named "b"`,
		inProvider(`function "f" {`, `variadic "a" {}`, `parameter "b" {}`, `}`):               "must be the last",
		inProvider(`function "f" {`, `fault "call" { warning = "w" }`, `}`):                    "no warning",
		inProvider(`action "p_a" {`, `effect "p_r" { id = "x" }`, `}`):                         "not a resource type of this provider",
		inProvider(`data "p_d" {`, `single_attribute "a" {`, `list "b" {}`, `}`, `}`):          "write list_attribute",
		inProvider(`resource "p_r" {`, `list "b" {`, `settings { computed = true }`, `}`, `}`): "legacy_type_system",
	} {
		if _, err := load(declaration); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", declaration, err, want)
		}
	}
}

func TestVersionsMeetConstraints(t *testing.T) {
	d, err := load(`provider "p" {}`)
	if err != nil {
		t.Fatal(err)
	}
	for constraints, want := range map[string]string{
		"": "[1.0.0]", "~> 5.31": "[5.31.0]", "> 2.0, < 3;>= 1": "[2.0.1]", "< 0.5": "[0.0.1]", "1.0.0;2.0.0": "[1.0.0 2.0.0]",
	} {
		if got := fmt.Sprint(d.Providers[0].Versions(strings.Split(constraints, ";"))); got != want {
			t.Errorf("%q: got %s, want %s", constraints, got, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	mutate.Seed(f, 2000, "provider \"p\" {\nlegacy_type_system = true\nresource \"p_r\" {\na = { type = list(any), read = [self.id], default = null }\n"+
		"map \"m\" {\nb = any\nsettings { plan = unknown }\n}\nfault \"plan\" {\nwhen = prior.a == null\ndelay = \"1s\"\n}\n}\n}\n",
		"provider \"p\" {\narguments { a = { (1) = 2, null = null } }\nversion = null\n}\n",
		inProvider(`provider_meta { m = any }`, `function "f" {`, `parameter "a" { type = any }`, `variadic "b" {}`, `result = calls`, `}`,
			`resource "p_r" {`, `set_attribute "s" {`, `a = { value = meta.m }`, `settings { default = [{}] }`, `}`,
			`identity { id = { upgrade = prior.x } }`, `private { plan = identity.id }`, `remote "x" { s = [{ a = 1 }] }`, `}`,
			`action "p_a" {`, `effect "p_r" { id = "x" }`, `}`, `list "p_r" {`, `settings { filter = self.id == "x" }`, `}`))
	f.Fuzz(func(t *testing.T, declaration string) {
		if _, err := load(declaration); err != nil && !strings.HasPrefix(err.Error(), "s:") {
			t.Errorf("the error has no place: %v", err)
		}
	})
}

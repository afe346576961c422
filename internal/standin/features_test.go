package standin_test

import (
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
)

// everything has every feature, as a real provider's schema does.
const everything = `{"format_version": "1.0", "provider_schemas": {"registry.terraform.io/hashicorp/p": {
  "resource_schemas": {"p_r": {"block": {
    "attributes": {
      "name": {"type": "string", "optional": true, "description": "prose", "deprecated": true},
      "secret": {"type": "string", "optional": true, "write_only": true},
      "limits": {"optional": true, "computed": true, "nested_type": {"nesting_mode": "list", "attributes": {
        "soft": {"type": "number", "optional": true, "description": "prose"},
        "key": {"type": "string", "optional": true, "write_only": true}}}}},
    "block_types": {"rule": {"nesting_mode": "list", "block": {"attributes": {"token": {"type": "string", "optional": true, "write_only": true}}}}}}},
    "p_unused": {"block": {}}},
  "data_source_schemas": {"p_r": {"block": {}}},
  "resource_identity_schemas": {
    "p_r": {"attributes": {"name": {"type": "string", "required_for_import": true, "description": "prose"}}},
    "p_unused": {"attributes": {"name": {"type": "string", "required_for_import": true}}}},
  "ephemeral_resource_schemas": {"p_r": {"block": {}}},
  "action_schemas": {"p_r": {"block": {"description": "prose"}}, "p_unused": {"block": {}}},
  "list_resource_schemas": {"p_r": {"block": {}}, "p_unused": {"block": {}}},
  "functions": {"f": {"return_type": "string", "summary": "prose", "variadic_parameter": {"name": "x", "type": "string", "description": "prose"}},
    "p_unused": {"return_type": "string"}}}}}
`

// build loads a scenario from its script and pairs of file names and contents.
func build(t *testing.T, script string, files ...string) (*standin.Declaration, error) {
	t.Helper()
	var all []scenario.File
	for i := 0; i < len(files); i += 2 {
		all = append(all, scenario.File{Name: files[i], Data: []byte(files[i+1] + "\n")})
	}
	s, err := scenario.Build("s", "terraform init\n"+script+"\n", all)
	if err != nil {
		t.Fatal(err)
	}
	return standin.Load(s)
}

func TestTooOld(t *testing.T) {
	const (
		plain = `resource "p_r" "a" {}`
		call  = `output "o" { value = provider::p::f() }`
		list  = `list "p_r" "a" { provider = p }`
	)
	onDelete := func(when string) string {
		return "resource \"p_r\" {\nfault \"plan\" {\nwhen = " + when + "\nerror = \"no\"\n}\n}"
	}
	for name, c := range map[string]struct {
		declared, script, file, config string
		// last is the newest release that is too old, or "" if none is. first is the oldest that is not.
		last, first, reason string
	}{
		"all that comes along": {config: plain + "\n" + `output "o" { value = p_r.a.limits[0].soft } # provider::p::f()`},
		"an overridden member": {declared: "resource \"p_r\" {\nlist_attribute \"limits\" {\nsoft = { value = 1 }\n}\n}", config: plain},
		"a null write-only":    {config: `resource "p_r" "a" { secret = null }`},
		"a list never run":     {file: "a.tfquery.hcl", config: list},
		"a plain identity":     {declared: "resource \"p_r\" {\nidentity { id = string }\n}", config: plain},
		"a fault on any plan":  {declared: onDelete(`operation != "create"`), config: plain},
		"a conditional file":   {script: "[release:>= 1.8] cp new.txt new.tf", file: "new.txt", config: call},
		"a file removed":       {script: "[release:< 1.8] rm main.tf", config: call},

		"provider_meta": {
			declared: "provider_meta {}", config: "terraform {\nprovider_meta \"p\" {}\n}", last: "0.12.31", first: "0.13.0", reason: "provider_meta",
		},
		"a nested attribute": {
			config: `resource "p_r" "a" { limits = [{ soft = 1 }] }`, last: "0.14.11", first: "0.15.0",
			reason: "the stand-in needs nested attributes for p_r.limits, which came with Terraform 0.15",
		},
		"one in JSON": {file: "main.tf.json", config: `{"resource": {"p_r": {"a": {"limits": []}}}}`, last: "0.14.11", first: "0.15.0"},
		"one declared": {
			declared: "resource \"p_r\" {\nsingle_attribute \"x\" {}\n}", config: plain, last: "0.14.11", first: "0.15.0",
		},
		"a planned destroy": {declared: onDelete(`operation == "delete" && prior.name == "a"`), config: plain, last: "1.2.9", first: "1.3.0"},
		"a function":        {config: call, last: "1.8.0-alpha20240131", first: "1.8.0-beta1", reason: "functions for f"},
		"one on OpenTofu":   {config: call, last: "tofu@1.6.2", first: "tofu@1.7.0", reason: "OpenTofu 1.7"},
		"a staged file":     {script: "cp new.txt new.tf", file: "new.txt", config: call, last: "1.7.5", first: "1.8.0"},
		"ephemeral":         {config: `ephemeral "p_r" "a" {}`, last: "1.9.8", first: "1.10.0"},
		"write-only in a dynamic block": {
			config: "resource \"p_r\" \"a\" {\ndynamic \"rule\" {\ncontent { token = 1 }\n}\n}", last: "1.10.5", first: "1.11.0", reason: "token",
		},
		"the newest of two": {config: `resource "p_r" "a" { limits = [{ key = "k" }] }`, last: "0.12.31", first: "1.11.0", reason: "Terraform 1.11"},
		"an import by identity": {
			config: "import {\nto = module.m.p_r.a[each.key]\nidentity = {}\n}", last: "1.11.4", first: "1.12.0", reason: "identities",
		},
		"an action":       {config: `action "p_r" "a" {}`, last: "1.13.5", first: "1.14.0"},
		"one not in tofu": {config: `action "p_r" "a" {}`, last: "tofu@1.11.5", first: "1.14.0", reason: "OpenTofu does not have"},
		"a query":         {script: "terraform query", file: "a.tfquery.hcl", config: list, last: "1.13.5", first: "1.14.0"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.file == "" {
				c.file = "main.tf"
			}
			if c.first == "" {
				c.first = "0.12.0"
			}
			d, err := build(t, c.script, standin.FileName, "provider \"p\" {\nschema = \"s.json\"\n"+c.declared+"\n}", "s.json", everything, c.file, c.config)
			if err != nil {
				t.Fatal(err)
			}
			if reason, tooOld := d.TooOld(release.MustParse(c.first)); tooOld {
				t.Errorf("%s is too old: %s", c.first, reason)
			}
			if c.last == "" {
				return
			}
			if reason, tooOld := d.TooOld(release.MustParse(c.last)); !tooOld || !strings.Contains(reason, c.reason) {
				t.Errorf("%s: got %q, %t; want too old, with %q", c.last, reason, tooOld, c.reason)
			}
		})
	}
}

func TestTwoNamespacesNeedARelease(t *testing.T) {
	d, err := load("provider \"p\" { source = \"a/p\" }\nprovider \"p\" { source = \"b/p\" }\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"0.12.31": true, "0.13.0": false} {
		if _, got := d.TooOld(release.MustParse(name)); got != want {
			t.Errorf("%s: too old is %t, want %t", name, got, want)
		}
	}
}

func TestAnyInBlocksOfADeferredRead(t *testing.T) {
	const declaration = "provider \"p\" {\ndata \"p_d\" {\nname = string\nlist \"rule\" {\nlist \"match\" { values = any }\n}\n}\n}"
	for body, refused := range map[string]bool{
		"name = p_r.a.id\nrule {}":                              true,
		"depends_on = [p_r.a]\nrule {}":                         true,
		"rule {\nmatch { values = uuid() }\n}":                  true,
		"dynamic \"rule\" {\nfor_each = local.x\ncontent {}\n}": true,
		"name = var.x\nrule {}\n}\nmodule \"m\" {":              true,
		"rule {}\n}\nmodule \"m\" {\ndepends_on = [p_r.a]":      true,
		"rule {}\n}\nmodule \"m\" {":                            false,
		"name = p_r.a.id":                                       false,
		"name = var.x\nrule {\nmatch { values = [1] }\n}":       false,
	} {
		_, err := build(t, "", standin.FileName, declaration, "main.tf", "data \"p_d\" \"a\" {\n"+body+"\n}")
		if (err != nil) != refused || (refused && !strings.HasPrefix(err.Error(), "s:7: standin.hcl: Terraform crashes")) {
			t.Errorf("%s: %v; want refused = %t, at line 7", body, err, refused)
		}
	}
}

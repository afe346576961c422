package record

import (
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/record/tap"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Whatever is called canary must go, and whatever is called kept must stay.
func TestWhatIsNeverStored(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"JSON": {
			"main.tf.json": `{"terraform": {"backend": {"s3": {"bucket": "canary"}}},
				"provider": {"aws": [{"region": "canary"}, {"alias": "kept", "token": "${var.token}"}]},
				"variable": {"token": {"default": "canary"}, "name": {"default": "kept"}},
				"resource": {"aws_db": {"a": {"name": "${var.name}", "password_wo": "canary", "user": [{"key_wo": "canary"}]}}}}`,
			"terraform.tfvars.json": `{"token": "canary", "name": "kept", "of_another_stack": "canary"}`,
		},
		"through a module": {
			"main.tf": "variable \"db\" {\n  default = { password = \"canary\", port = 77777 }\n}\nlocals {\n  a = <<EOT\ncanary\nEOT\n}\n" +
				"module \"m\" {\n  source = \"./m\"\n  secret = \"${var.db.password}canary${local.a}\"\n  name = \"kept\"\n}\n",
			"m/main.tf": "variable \"secret\" {}\nvariable \"name\" {}\nresource \"a_b\" \"c\" {\n  name = var.name\n  user {\n    key_wo = upper(var.secret)\n  }\n}\n",
		},
		"keys": {
			"main.tf": "variable \"a\" {\n  ephemeral = true\n  type = map(object({ b = optional(string, \"canary\") }))\n  default = { canary_1 = {}, \"kept\" = {} }\n}\n" +
				"ephemeral \"a_b\" \"c\" { d = var.a[\"kept\"].b }\n" +
				"resource \"a_b\" \"c\" { d_wo = jsonencode({ canary_2 = 1, (\"canary_3\") = 2, \"${path.root} canary\" = { \"canary 4\" = 3 } }) }\n",
			"a.auto.tfvars":         "a = { canary_5 = {} }\n",
			"terraform.tfvars.json": `{"a": {"canary_6": {}, "kept": {}}}`,
		},
		"a default in a type in JSON": {
			"main.tf.json": `{"variable": {"kept": {"ephemeral": true, "type": "object({b = optional(string, \"canary\")})", "default": {}}}}`,
		},
		"an ephemeral output": {
			"main.tf":   "module \"m\" { source = \"./m\" }\nephemeral \"a_b\" \"kept\" { c = module.m.a }\n",
			"m/main.tf": "locals { a = \"canary\" }\noutput \"a\" {\n  ephemeral = true\n  value = \"canary${local.a}\"\n}\n",
		},
		"a broken file": {"main.tf": "resource \"a_b\" \"kept\" {\n  a = \n  = (\n}\nprovider \"a\" {\n  token = \"canary\"\n}\n"},
		"broken values": {"main.tf": "variable \"kept\" { ephemeral = true }\n", "terraform.tfvars": "kept = \"a\"\nkept = \"canary\"\n"},
		"a test":        {"main.tf": "variable \"kept\" { ephemeral = true }\n", "a.tftest.hcl": "provider \"a\" { b = \"canary\" }\nvariables { kept = \"canary\" }\n"},
		"encryption":    {"main.tf": "terraform {\n  encryption {\n    key_provider \"pbkdf2\" \"a\" { passphrase = var.kept }\n  }\n}\nvariable \"kept\" { default = \"canary\" }\n"},
	} {
		s := &step{Step: &tap.Step{Dir: "/stack", Args: []string{"plan", "-var", "undeclared=canary"}, Snapshot: project.Snapshot{Files: map[string][]byte{}}}}
		kept := 0
		for file, content := range files {
			s.Files[file], kept = []byte(content), kept+strings.Count(content, `"kept"`)
		}
		if err := (&builder{draft: &draft.Draft{}, steps: []*step{s}}).withhold(); err != nil {
			t.Fatal(err)
		}
		for file, data := range s.Files {
			_, diags := tfconfig.Parse(file, data, 1)
			if strings.Contains(string(data), "canary") || strings.Contains(string(data), "77777") || (diags.HasErrors() && !strings.Contains(name, "broken")) {
				t.Errorf("%s: %s is\n%s", name, file, data)
			}
			kept -= strings.Count(string(data), `"kept"`)
		}
		if strings.Contains(strings.Join(s.Args, " "), "canary") {
			t.Errorf("%s: the arguments are %q", name, s.Args)
		}
		if kept != 0 {
			t.Errorf("%s: %d values that should stay are gone", name, kept)
		}
	}
}

package export

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// The documents are in the forms of releases that cannot be had here, or are malformed, so a fake prints them.
func TestDocumentsThatDoNotSay(t *testing.T) {
	const ok, bug, undecided = result.OK, result.Bug, result.Error
	drift, err := os.ReadFile("testdata/plan-0.15.5.json")
	if err != nil {
		t.Fatal(err)
	}
	plan := func(members string) string { return `{"format_version": "1.0", "planned_values": {}` + members + "}" }
	change := func(address, members string) string {
		return plan(`, "resource_changes": [{"address": "` + address + `", "change": {` + members + `}}]`)
	}
	const (
		planned = "terraform plan -out=p ; "
		stored  = `{"format_version": "1.0", "values": {"root_module": {"resources": [
			{"mode": "managed", "type": "a", "name": "b", "values": {"key": "k"}, "sensitive_values": {}}]}}}`
		shifted = `"actions": ["create"], "after": {"t": ["x"]}, "after_unknown": {"t": [true, false]}`
		output  = `, "output_changes": {"o": {"actions": ["create"], "after_unknown": true}}`
	)
	for _, c := range []struct {
		version, script, document string
		want                      result.Verdict
	}{
		{"0.15.5", planned + "! plan-drift azurerm_firewall.edge", string(drift), bug},
		{"0.15.5", planned + "plan-drift azurerm_firewall.edge dns_servers ; ! plan-drift azurerm_firewall.edge name", string(drift), ok},
		{"0.15.5", planned + "! plan-drift azurerm_firewall.edge[0]", string(drift), undecided},
		{"0.15.3", planned + "! plan-drift a.b", change("a.b", `"actions": ["no-op"]`), undecided},
		{"1.1.0", planned + "plan-drift a.b", plan(`, "resource_drift": [{"address": "a.b", "change": {"actions": ["no-op"]}}]`), bug},

		// A plan that failed.
		{"1.6.0", planned + "plan-empty", plan(`, "errored": true`), undecided},
		{"1.6.0", planned + "! jq .resource_changes plan", plan(`, "errored": true`), undecided},
		{"1.6.0", planned + "jq .errored plan", plan(`, "errored": true`), ok},
		{"1.4.0", "? terraform plan -out=p 1 ; plan-empty", plan(""), undecided},
		{"1.4.0", "? terraform plan -out=p 2 ; plan-empty", plan(""), ok},
		{"1.4.0", "? exec sh -c 'terraform plan -out=p 1' ; plan-empty -plan=p", plan(""), undecided},
		{"1.4.0", "! terraform 1 ; " + planned + "plan-empty -plan=p", plan(""), ok},

		// What is no plan, or no plan that is understood.
		{"1.6.0", planned + "plan-empty", stored, undecided},
		{"1.6.0", planned + "plan-empty", `{"format_version": "2.0", "planned_values": {}}`, undecided},
		{"1.6.0", planned + "! plan-empty", change("a.b", `"actions": ["dance"]`), undecided},
		{"1.6.0", planned + "plan-empty", plan(`, "resource_changes": [{"address": "a.b"}]`), undecided},
		{"1.6.0", planned + "! plan-action a.b create", change("", `"actions": ["create"]`), undecided},
		{"1.14.0", planned + "plan-empty", plan(`, "action_invocations": [{"address": "action.a.b"}]`), bug},
		{"1.9.0", planned + "plan-empty", plan(`, "deferred_changes": [{"reason": "unknown"}]`), bug},
		{"1.6.0", "cp p.json state ; ! state-has a.b", "", undecided},
		{"1.6.0", "cp p.json outputs ; ! state-has output.o", "null", undecided},
		{"1.1.0", "cp p.json state ; ! state-has a.b", "No state.", ok},

		// What old releases leave out.
		{"1.2.9", planned + "plan-value a.b t[0] x", change("a.b", shifted), bug},
		{"1.2.9", planned + "! plan-value a.b t[1] x", change("a.b", shifted), undecided},
		{"1.2.9", planned + "plan-unknown output.o key", plan(output), undecided},
		{"1.3.0", planned + "plan-unknown output.o key", plan(output), ok},
		{"0.15.1", planned + "! plan-sensitive a.b", change("a.b", `"actions": ["create"], "after_sensitive": {}`), undecided},
		{"0.15.2", planned + "! plan-sensitive a.b", change("a.b", `"actions": ["create"], "after_sensitive": {}`), ok},
		{"1.4.5", "cp p.json state ; ! state-sensitive a.b key", stored, undecided},
		{"1.4.6", "cp p.json state ; ! state-sensitive a.b key", stored, ok},
		{"0.14.6", "cp p.json state ; ! state-has module.m.module.n.a.b", stored, undecided},
		{"0.14.7", "cp p.json state ; ! state-has module.m.module.n.a.b", stored, ok},
	} {
		t.Run(c.version+" "+c.script, func(t *testing.T) {
			t.Parallel()
			onFake(t, c.version)(t, c.script+"\n-- p.json --\n"+c.document, c.want)
		})
	}
}

func TestWrongVerdictsOnRealReleases(t *testing.T) {
	needShell(t)
	r := newRunner(t, testenv.Binaries(t))
	const (
		failedPlan = "? terraform plan -out=p\nplan-empty\n-- main.tf --\nvariable \"v\" { default = \"x\" }\n" +
			"resource \"terraform_data\" \"a\" { input = tonumber(var.v) }\n"
		changedOutput = "terraform apply -auto-approve -var v=1\nterraform plan -var v=2 -out=p\nplan-empty\n" +
			"-- main.tf --\nvariable \"v\" {}\noutput \"o\" { value = var.v }\n"
		compact = "terraform plan -compact-warnings\n! diag -warning 'undeclared variable'\n" +
			"-- main.tf --\noutput \"n\" { value = 1 }\n-- terraform.tfvars --\na = 1\n"
		inComment = "# symptom: Invalid for_each argument\nterraform plan\n-- main.tf --\n" +
			"resource \"terraform_data\" \"a\" { # fails with Invalid for_each argument\n  for_each = toset([\"a\"])\n}\n"
		missingProgram = "terraform apply -auto-approve\n-- main.tf --\n" +
			"resource \"terraform_data\" \"a\" {\n  provisioner \"local-exec\" { command = \"no-such-program version\" }\n}\n"
		unapproved = "terraform init\nterraform apply\n-- main.tf --\nresource \"null_resource\" \"a\" {}\n"
		nested     = "terraform init\nterraform apply -auto-approve\n! state-has module.a.module.b.null_resource.c\n" +
			"-- main.tf --\nmodule \"a\" { source = \"./a\" }\n-- a/main.tf --\nmodule \"b\" { source = \"./b\" }\n" +
			"-- a/b/main.tf --\nresource \"null_resource\" \"c\" {}\n"
	)
	for i, c := range []struct {
		release, script string
		want            result.Verdict
	}{
		{"1.9.8", failedPlan, result.Error}, {"1.5.7", failedPlan, result.Error},
		{"0.12.31", changedOutput, result.Error}, {"0.13.7", changedOutput, result.Error}, {"1.9.8", changedOutput, result.Bug},
		{"1.9.8", compact, result.Bug}, {"0.12.31", compact, result.Bug},
		{"1.3.9", inComment, result.Error},
		{"1.9.8", missingProgram, result.Error},
		{"0.13.7", unapproved, result.Error}, {"1.9.8", unapproved, result.Error},
		{"1.9.8", strings.Replace(unapproved, "terraform apply", "! terraform apply\nexists nothing", 1), result.Bug},
		{"0.13.7", nested, result.Error}, {"1.3.9", nested, result.Bug},
	} {
		t.Run(fmt.Sprint(i, "/", c.release), func(t *testing.T) {
			t.Parallel()
			if got := agree(t, r, testenv.Scenario(t, c.script), release.MustParse(c.release)); got != c.want {
				t.Errorf("the runner says %s, want %s:\n%s", got, c.want, c.script)
			}
		})
	}
}

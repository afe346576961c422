package triage

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestProposals(t *testing.T) {
	const (
		// 1.10.0 refuses this apply, and 1.10.2 does not.
		refused  = "### Actual Behavior\n```\nError: Can't change variable when applying a saved plan\n\nThe variable ports cannot be set using the -var and -var-file options\n```"
		symptom  = "# symptom: Can't change variable\n"
		apply    = "terraform init\nterraform apply -auto-approve\n"
		setsList = "env TF_VAR_ports=[80]\n"
		ports    = "-- main.tf --\nvariable \"ports\" { type = list(number) }\n"
		// Every release gives 2 here.
		wrongValue = "### Expected Behavior\n```\nn = 3\n```\n### Actual Behavior\n```\nn = 2\n```"
		described  = "### Actual Behavior\nThe set is smaller than I thought."
		counts     = "-- main.tf --\noutput \"n\" { value = length(toset([1, 1, 2])) }\n"
		control    = "-- control/main.tf --\noutput \"n\" { value = length(toset([0, 1, 2])) }\n"
		fault      = "-- main.tf --\nresource \"acme_a\" \"a\" {}\n-- standin.hcl --\nprovider \"acme\" {\n resource \"acme_a\" {\n  fault \"create\" {\n" +
			"   error = \"Can't change ${\"vari\"}able when ap${\"ply\"}ing a saved plan\"\n  }\n }\n}\n"
	)
	for name, c := range map[string]struct {
		report, scenario string
		outcome          result.Outcome
		feedback         result.FeedbackKind
	}{
		"the pasted error":         {refused, symptom + setsList + apply + ports, result.Reproduced, ""},
		"a script that passes":     {refused, symptom + "env TF_VAR_ports=[80]\nterraform plan\n" + ports, result.Rejected, result.NotBug},
		"another error":            {refused, "# symptom: Error\n" + apply + ports, result.Rejected, result.NoMatch},
		"a symptom that stays":     {refused, setsList + "? terraform apply -auto-approve\n[symptom] stdout 'never'\n" + ports, result.Rejected, result.Disagrees},
		"an edge of its own":       {refused, symptom + "[release:1.10.0] " + setsList + apply + ports, result.Rejected, result.ByRelease},
		"text from a program":      {refused, symptom + "exec sh -c 'cat e >&2; exit 1'\n-- e --\nError: Can't change variable when applying a saved plan\n", result.Rejected, result.NotCore},
		"text from a fault":        {refused, symptom + apply + fault, result.Rejected, result.NotCore},
		"text from a value":        {refused, apply + "terraform output -raw e\n[symptom] ! stdout change\n-- main.tf --\noutput \"e\" { value = \"Error: Can't change variable when applying a saved plan\" }\n", result.Rejected, result.NotCore},
		"the expected value":       {wrongValue, apply + "[symptom] output-value n 3\n" + counts, result.Reproduced, ""},
		"a value that is given":    {wrongValue, apply + "[symptom] output-value n 3\n-- main.tf --\noutput \"n\" { value = 2 }\n", result.Rejected, result.NotCore},
		"a check that cannot hold": {wrongValue, apply + "[symptom] stdout 'never printed'\n" + counts, result.Rejected, result.NeverPasses},
		"another configuration":    {wrongValue, apply + "[symptom] output-value n 3\n-- main.tf --\noutput \"n\" { value = 1 + 1 }\n", result.Proposed, result.OtherCase},
		"a plain mistake":          {refused + "\n### Steps to Reproduce\n`terraform apply`", symptom + "terraform plan -out=p -var ports=[1]\nterraform apply -var ports=[2] p\n" + ports, result.Proposed, result.OtherCase},
		"no terraform":             {described, "exists nothing\n", result.Rejected, result.NotCore},
		"nothing to match":         {described, apply + "[symptom] output-value n 3\n" + counts, result.Proposed, result.NeverPasses},
		"a control":                {described, apply + "[symptom] output-value n 3\n" + counts + control, result.Proposed, ""},
		"a control that fails":     {described, apply + "[symptom] output-value n 4\n" + counts + control, result.Rejected, result.BadControl},
		"a control that is large":  {described, apply + "[symptom] output-value n 3\n" + counts + control + strings.Repeat("# more\n", 11), result.Rejected, result.BadControl},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := reportOn(t, "1.10.0", strings.TrimPrefix(counts, "-- main.tf --\n"), c.report)
			r, f := searchedWith(t, runsName(t), path, intake.Options{}, Options{Proposal: testenv.Scenario(t, c.scenario), GivenBy: result.ByPerson}, "1.10.0", "1.10.2")
			hasKind := slices.ContainsFunc(r.Feedback, func(f result.Feedback) bool { return f.Kind == c.feedback })
			if r.Outcome != c.outcome || hasKind != (c.feedback != "") || (f != nil) != c.outcome.HasScenario() {
				t.Fatalf("got %+v", r)
			}
			if f != nil && (!f.program.Sandbox || r.Right == "" || strings.Contains(string(f.program.Format()), controlDir)) {
				t.Errorf("got %+v:\n%s", r, f.program.Format())
			}
		})
	}
}

// The scenario lets the step fail, so a later release that refuses another part of it would pass for fixed.
func TestAProposalGetsNoFixFromAnUnrelatedError(t *testing.T) {
	t.Parallel()
	p := testenv.Scenario(t, "# symptom: panic in function\n? terraform init\n? terraform plan\n! stderr 'panic in function'\n-- main.tf --\n"+
		"output \"a\" { value = indent(-1, \"a\\nb\") }\nresource \"null_resource\" \"b\" {\n  lifecycle { ignore_changes = [\"*\"] }\n}\n")
	r, f := searchedWith(t, runsName(t), "testdata/traps/fixed-by-unrelated-error.md", intake.Options{}, Options{Proposal: p, GivenBy: result.ByAgent}, "0.13.7", "1.3.9")
	if r.Outcome != result.Reproduced || f.good != nil {
		t.Errorf("got %+v", r)
	}
}

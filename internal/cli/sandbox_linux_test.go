package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestEveryCommandRefusesADraftWithoutASandbox(t *testing.T) {
	m := newMachine(t)
	m.write("bin/bwrap", "#!/bin/sh\necho not here >&2; exit 1\n")
	m.env[0] = "PATH=" + m.path("bin") + ":" + os.Getenv("PATH")
	m.write("issue.md", "```\nvariable \"password\" { default = \"hunter22\" }\n```\n")
	m.write("infra/main.tf", "locals {}\n")
	m.want(0, "wrote", "tfrepro", "import", "issue.md", "-o", "draft.txtar")
	for _, command := range []string{
		"run draft.txtar", "bisect draft.txtar", "diff draft.txtar", "diff infra", "reduce draft.txtar --bad 1.5.7 -o small.txtar",
		"report draft.txtar", "export draft.txtar -o repro.zip", "triage issue.md -o out",
	} {
		m.want(2, "give --no-sandbox", append([]string{"tfrepro"}, strings.Fields(command)...)...)
	}
	m.want(0, "All as expected", "tfrepro", "run", "ok.txtar", "--versions", "1.5.7")
	m.want(0, "alike", "tfrepro", "diff", "infra", "--step", "validate", "--versions", "1.5.7,1.9.8", "--no-sandbox")
	m.want(1, "Not reproduced", "tfrepro", "triage", "issue.md", "-o", "out", "--no-sandbox")
}

// The provisioner writes outside its folder, in the draft and in all that is made from that.
func TestAStrangersCodeStaysConfined(t *testing.T) {
	config := testenv.Binaries(t)
	testenv.Sandbox(t)
	m := newMachine(t)
	m.env = append(os.Environ(), "TFREPRO_CACHE="+config.Dir)
	m.write("issue.md", "### Terraform Version\n1.10.0\n### Terraform Configuration Files\n```\nvariable \"ports\" { type = list(number) }\n"+
		"resource \"terraform_data\" \"a\" {\n  provisioner \"local-exec\" { command = \"echo ran >>"+m.path("mark")+"; true\" }\n}\n```\n"+
		"### Actual Behavior\nError: Can't change variable when applying a saved plan\n"+
		"### Steps to Reproduce\n1. `export TF_VAR_ports=[443]`\n2. `terraform apply`\n")
	m.want(0, "wrote", "tfrepro", "import", "issue.md", "-o", "draft.txtar")
	m.want(1, "Reproduced on 1.10.0", "tfrepro", "run", "draft.txtar", "--versions", "1.9.8,1.10.0", "--fresh")
	m.want(1, "this error is new", "tfrepro", "diff", "draft.txtar", "--versions", "1.9.8,1.10.0")
	m.want(0, "confirmed", "tfrepro", "reduce", "draft.txtar", "--bad", "1.10.0", "--good", "1.9.8", "--anonymize", "-o", "small.txtar")
	m.want(0, "# sandbox: required", "cat", "small.txtar")
	if _, err := os.Stat(m.path("mark")); err == nil {
		t.Fatal("the provisioner ran as the user")
	}
	m.want(1, "not reproduced", "tfrepro", "run", "draft.txtar", "--versions", "1.9.8", "--no-sandbox")
	m.want(0, "ran", "cat", "mark")
}

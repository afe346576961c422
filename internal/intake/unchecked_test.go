package intake_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/project"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

type files = map[string]string

func stateCalled(name string) string {
	return `{"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "` + name + `", "outputs": {"a": {"value": 1, "type": "number"}}}` + "\n"
}

func TestWhatACopyLacks(t *testing.T) {
	const main, prod = "variable \"n\" { default = 0 }\n", "terraform.tfstate.d/prod/terraform.tfstate"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(stateCalled("x"))
	withState := project.Options{State: true}
	for name, c := range map[string]struct {
		files   files
		steps   []string
		options project.Options
		// lacks is the unchecked inputs, and state the file of the draft that has the state called x.
		lacks, state string
	}{
		"nothing":                  {files: files{"terraform.tfvars": "n = 1", "backend.tfvars": `bucket = "b"`, "a.tfvars.example": "n = 1", "plan.json": `{"terraform_version": "1.5.7"}`}},
		"var files":                {files: files{"a.tfvars": "n = 1", "vars/b.tfvars.json": `{"n": 1}`}, lacks: "a.tfvars vars/b.tfvars.json"},
		"other names":              {files: files{"prod.vars": "n = 1", "vars.json": `{"n": 1}`, "a.vars": "other = 1"}, lacks: "prod.vars vars.json"},
		"env files":                {files: files{".envrc": "export TF_VAR_n=1", ".env": "# TF_VAR_n=1\nTF_VAR_other=1"}, lacks: ".envrc"},
		"env file is loaded":       {files: files{".env": "TF_VAR_n=1"}, options: project.Options{Environ: []string{"TF_VAR_n=1"}, Env: true}},
		"one var file is named":    {files: files{"a.tfvars": "n = 1", "b.tfvars": "n = 2"}, steps: []string{"apply -var-file=a.tfvars"}},
		"a step sets it all":       {files: files{"a.tfvars": "n = 1"}, steps: []string{"apply -var n=1"}},
		"included and not named":   {files: files{"a.tfvars": "n = 1"}, options: project.Options{Include: []string{"a.tfvars"}}, lacks: "a.tfvars"},
		"values with a key":        {files: files{"terraform.tfvars": `n = "-----BEGIN PRIVATE KEY"`}, lacks: "terraform.tfvars"},
		"environment":              {options: project.Options{Environ: []string{"TF_VAR_n=1", "TF_VAR_other=1"}}, lacks: "TF_VAR_n"},
		"environment is overruled": {files: files{"a.auto.tfvars": "n = 2"}, options: project.Options{Environ: []string{"TF_VAR_n=1"}}},
		"options in environment":   {options: project.Options{Environ: []string{"TF_CLI_ARGS_plan=-var-file=/a", "TF_CLI_ARGS=-no-color"}}, lacks: "TF_CLI_ARGS_plan"},
		"terragrunt":               {files: files{"terragrunt.hcl": "inputs = { n = 1 }"}, lacks: "terragrunt.hcl"},
		"terragrunt is made up":    {files: files{"terragrunt.hcl": "inputs = { n = 1 }"}, steps: []string{"export TF_VAR_n=1"}},
		"terragrunt includes":      {files: files{"terragrunt.hcl": `include "root" {}`}, lacks: "terragrunt.hcl"},
		"terragrunt apart":         {files: files{"live/prod/terragrunt.hcl": "inputs = { other = 1 }"}, lacks: "live/prod/terragrunt.hcl"},
		"remote state":             {files: files{"r.tf": `data "terraform_remote_state" "a" { backend = "s3" }`}, lacks: "data.terraform_remote_state.a"},
		"state":                    {files: files{"terraform.tfstate": stateCalled("x"), "terraform.tfstate.backup": stateCalled("y")}, lacks: "terraform.tfstate"},
		"empty state":              {files: files{"terraform.tfstate": "", "a.tfstate": `{"version": 4, "resources": []}`}},
		"pulled state":             {files: files{"dump": stateCalled("x")}, lacks: "dump"},
		"pulled state is taken":    {files: files{"dump": stateCalled("x"), "terraform.tfstate": ""}, options: withState, state: "terraform.tfstate"},
		"pulled by PowerShell":     {files: files{"dump.json": utf16}, options: withState, state: "terraform.tfstate"},
		"pulled in a workspace":    {files: files{"terraform.tfstate": stateCalled("x"), ".terraform/environment": "prod"}, options: withState, state: prod},
		"a step's workspace":       {files: files{"a.tfstate": stateCalled("x")}, steps: []string{"workspace select prod", "plan"}, options: withState, state: prod},
		"a step's state":           {files: files{"a.json": stateCalled("x")}, steps: []string{"plan -state=a.json"}, options: withState, state: "a.json"},
		"a step pushes it":         {files: files{"a.json": stateCalled("x")}, steps: []string{"state push a.json", "plan"}, options: withState, state: "a.json"},
		"two pulled states":        {files: files{"a.json": stateCalled("x"), "b.json": stateCalled("y")}, options: withState, lacks: "a.json b.json"},
		"one of two is named":      {files: files{"a.json": stateCalled("x"), "b.json": stateCalled("y")}, options: project.Options{StateFile: "a.json"}, state: "terraform.tfstate"},
		"another workspace's":      {files: files{prod: stateCalled("x")}, options: withState, lacks: prod, state: prod},
		"local backend": {
			files:   files{"b.tf": "terraform {\n backend \"local\" { path = \"s/own\" }\n}", "dump": stateCalled("x")},
			options: withState, state: "s/own",
		},
	} {
		all := files{"main.tf": main}
		maps.Copy(all, c.files)
		imported := importPath(t, writeFolder(t, all), intake.Options{Steps: c.steps, Project: c.options, Purpose: draft.Upgrade})
		var lacks, states []string
		for _, u := range imported.Unchecked {
			lacks = append(lacks, u.Input)
		}
		for _, f := range imported.Scenario.Files {
			if strings.Contains(string(f.Data), `"lineage": "x"`) {
				states = append(states, f.Name)
			}
		}
		if diff := cmp.Diff([]string{c.lacks, c.state}, []string{strings.Join(lacks, " "), strings.Join(states, " ")}); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestEveryRootModuleIsFound(t *testing.T) {
	const backend = "terraform {\n backend \"s3\" {}\n}\n"
	dir := writeFolder(t, files{
		"main.tf":                   `module "a" { source = "./called" }`,
		"called/main.tf":            "",
		"tests/a.tftest.hcl":        "run \"a\" {\n module { source = \"./tests/setup\" }\n}",
		"tests/setup/main.tf":       "",
		"modules/spare/main.tf":     "",
		"modules/live/main.tf":      backend,
		"deep/er/prod/main.tf":      `variable "n" {}`,
		"deep/er/prod/a.txt":        "",
		".terraform/modules/m/a.tf": "",
	})
	results, err := intake.ImportRoots(t.Context(), dir, intake.Options{Steps: []string{"plan"}, Project: project.Options{Include: []string{"a.txt"}}})
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]int{}
	for _, r := range results {
		got[r.Root] = len(r.Unchecked)
	}
	if diff := cmp.Diff(map[string]int{".": 0, "modules/live": 0, "deep/er/prod": 1}, got); diff != "" {
		t.Error(diff)
	}
}

func TestVarFileAboveTheFolder(t *testing.T) {
	top := writeFolder(t, files{"prod/main.tf": `variable "n" {}`, "common.tfvars": "n = 1\n"})
	for _, name := range []string{"../common.tfvars", filepath.Join(top, "common.tfvars")} {
		imported := importPath(t, filepath.Join(top, "prod"), intake.Options{Steps: []string{"plan '-var-file=" + name + "'"}})
		shape{has: []string{"cd prod\n", "-var-file=../common.tfvars\n", "-- common.tfvars --"}, lacks: []string{"made-up"}}.check(t, imported)
	}
	if err := os.Symlink("../common.tfvars", filepath.Join(top, "prod/common.auto.tfvars")); err != nil {
		t.Skip("cannot make links:", err)
	}
	shape{has: []string{"-- common.auto.tfvars --\nn = 1\n"}}.check(t, importPath(t, filepath.Join(top, "prod"), intake.Options{}))
}

func TestBadStateAndWorkspace(t *testing.T) {
	dir := writeFolder(t, files{"main.tf": "locals {}"})
	for want, o := range map[string]project.Options{
		"main.tf is not a state":    {StateFile: "main.tf"},
		"--state: open gone":        {StateFile: "gone"},
		"is no name of a workspace": {Environ: []string{"TF_WORKSPACE=../a"}},
	} {
		if _, err := intake.Import(t.Context(), dir, nil, intake.Options{Project: o}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// The error is that of a draft which took has_value_wo for a write-only argument.
func TestATypeFromStateIsAGuess(t *testing.T) {
	p := testenv.Scenario(t, "terraform plan\n-- standin.hcl --\n"+guess.TypesMark+"\nprovider \"aws\" {\n  resource \"aws_ssm_parameter\" {}\n}\n")
	_, found := guess.Behind(p.Scenario, observe.Read(observe.Output{Exit: 1, Stderr: `Error: Invalid resource state upgrade

While attempting to upgrade state of resource aws_ssm_parameter.db, the
provider "aws" returned a value for the write-only attribute
`}))
	if !found {
		t.Error("the failure is taken for a bug")
	}
}

package reduce_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tfrepro/tfrepro/internal/progress"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
)

func TestAStackOnRealReleases(t *testing.T) {
	bug := buriedBugs()[2]
	p, options := onReleases(t, bury(t, bug, 70, 2), bug.bad, bug.good)
	options.Anonymize = true
	out, err := trial.Reduce(t.Context(), p, options)
	if err != nil {
		t.Fatal(err)
	}
	if out.Best.Size().Blocks != 1 || len(leaks(out.Best.Scenario))+len(out.Kept) > 0 ||
		!strings.Contains(string(out.Best.Format()), "sensitive({") {
		t.Errorf("kept %v in:\n%s", out.Kept, out.Best.Format())
	}
}

func TestOnOneRelease(t *testing.T) {
	const leak = `# symptom: 12ab
! terraform plan -var pin=12ab
! stderr 12ab
-- main.tf --
variable "pin" {
  sensitive = true

  validation {
    condition     = can(tonumber(var.pin))
    error_message = "Only digits."
  }
}
`
	for name, c := range map[string]struct{ source, want, note string }{
		"a stand-in becomes terraform_data": {`# symptom: Invalid count argument
terraform init
terraform plan
-- standin.hcl --
provider "cloud" {
  resource "cloud_vm" {
    name = { required = true }
    ip   = { computed = true }
  }
}
-- main.tf --
resource "cloud_vm" "a" {
  name  = "a"
  count = length(uuid())
}
`, `# symptom: Invalid count argument
terraform plan
-- main.tf --
resource "terraform_data" "a" {
  count = uuid()
}
`, ""},
		"a stand-in keeps only the declarations that the bug needs": {`# symptom: Elements of a set
terraform init
terraform plan
-- standin.hcl --
provider "cloud" {
  provider_meta { team = string }
  function "greet" {
    parameter "name" {}
  }
  action "cloud_stop" { box = string }
  list "cloud_box" {}

  resource "cloud_box" {
    identity { id = string }
    remote "b-1" {}
    set_attribute "ports" {
      single_attribute "tls" { version = string }
    }
  }
}
-- main.tf --
resource "cloud_box" "a" {}

output "port" {
  value = cloud_box.a.ports[0]
}
`, `# symptom: Elements of a set
terraform init
terraform plan
-- standin.hcl --
provider "cloud" {
  resource "cloud_box" {
    set_attribute "ports" {}
  }
}
-- main.tf --
resource "cloud_box" "a" {}

output "port" {
  value = cloud_box.a.ports[0]
}
`, ""},
		"a check keeps its subject and its steps": {`env TF_VAR_unused=1
terraform apply -auto-approve
output-value total 3
-- main.tf --
variable "unused" {}

locals {
  one   = 1
  other = 2
}

output "total" {
  value = local.one + 1
}
`, `terraform apply -auto-approve
[symptom] output-value total 3
-- main.tf --
locals {
  one = 1
}

output "total" {
  value = local.one + 1
}
`, "so does what that line names"},
		"a leak stays one of a sensitive value": {leak, leak, "so does what that line names"},
		"what fails with nothing is left alone": {`! terraform plan
-- main.tf --
resource "terraform_data" "a" {}
`, `[symptom] ! terraform plan
-- main.tf --
resource "terraform_data" "a" {}
`, "fails with an empty configuration too"},
	} {
		t.Run(name, func(t *testing.T) {
			p, options := onReleases(t, parse(t, c.source), "1.9.8", "")
			var notes strings.Builder
			options.Progress = progress.New(&notes)
			out, err := trial.Reduce(t.Context(), p, options)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, string(out.Best.Format())); diff != "" || !strings.Contains(notes.String(), c.note) {
				t.Errorf("%s\nnotes: %s", diff, &notes)
			}
		})
	}
}

// Either resource alone gives the symptom.
func TestAChangedObjectIsNotTradedForAnEmptyValue(t *testing.T) {
	p, options := onReleases(t, parse(t, `# symptom: changed outside of
terraform init
terraform apply -auto-approve
terraform plan -refresh-only
! stdout 'changed outside of'
-- standin.hcl --
provider "cloud" {
  resource "cloud_box" {
    size = { read = 2 }
  }
  resource "cloud_note" {
    tags = { type = map(string), read = {} }
  }
}
-- main.tf --
resource "cloud_box" "a" {}
resource "cloud_note" "a" {}
`), "1.9.8", "")
	out, err := trial.Reduce(t.Context(), p, options)
	if err != nil {
		t.Fatal(err)
	}
	if got := string(out.Best.Format()); !strings.Contains(got, "read = 2") || strings.Contains(got, "tags") {
		t.Errorf("reduced to:\n%s", got)
	}
}

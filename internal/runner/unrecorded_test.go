package runner_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// recorded has a box that has drifted, whose name forces replacement, and whose size has a default.
const recorded = `
-- main.tf --
variable "name" { default = "a" }
variable "zone" { default = "east" }
resource "cloud_box" "a" { name = var.name }
data "cloud_zone" "z" { name = var.zone }
output "zone" { value = data.cloud_zone.z.code }
-- terraform.tfstate --
{"version": 4, "resources": [{"mode": "managed", "type": "cloud_box", "name": "a", "provider": "provider[\"registry.terraform.io/hashicorp/cloud\"]",
  "instances": [{"attributes": {"id": "1", "name": "a", "size": "small", "revision": 1}}]}]}
-- standin.hcl --
provider "cloud" {
  recording = "recording.txt"
  resource "cloud_box" {
    id       = { computed = true }
    name     = string
    size     = string
    revision = { type = number, computed = true }
  }
  data "cloud_zone" {
    name = string
    code = { computed = true }
  }
}
-- recording.txt --
tfrepro recording 1
provider hashicorp/cloud
read resource cloud_box
  prior {"id":"1","name":"a","revision":1,"size":"small"}
  changes {"revision":2}
plan resource cloud_box
  prior {"id":"1","name":"a","revision":2,"size":"small"}
  config {"name":"a"}
  changes {}
  legacy true
plan resource cloud_box
  config {"name":"other"}
  changes {"id":{"$unknown":true},"revision":{"$unknown":true},"size":"small"}
  replace [["name"]]
  legacy true
read data cloud_zone
  config {"name":"east"}
  changes {"code":"E"}
`

func TestWhatARecordingLacks(t *testing.T) {
	t.Parallel()
	r, err := runner.New(t.Context(), runner.Options{Store: testenv.Binaries(t)})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	target, err := r.Target(t.Context(), "1.9.8")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, steps string
		want        result.Verdict
		unrecorded  []string
	}{
		{"as recorded", "terraform plan -out=p\nplan-value cloud_box.a revision 2\nplan-value output.zone . W", result.Bug, nil},
		{"learnt", "terraform plan -out=p -var name=b\nplan-action cloud_box.a replace\nplan-value cloud_box.a size small\nplan-drift cloud_box.a revision",
			result.OK, []string{"plan resource cloud_box"}},
		{"hangs on it", "terraform plan -out=p -var zone=west\nplan-value output.zone . W", result.Error, []string{"read data cloud_zone"}},
		{"has no place", "terraform plan -var zone=west\nstdout absent", result.Error, []string{"read data cloud_zone"}},
		{"is elsewhere", "terraform plan -out=p -var zone=west\nplan-action cloud_box.a update", result.Bug, []string{"read data cloud_zone"}},
	} {
		res, err := r.Run(t.Context(), testenv.Scenario(t, "terraform init\n"+c.steps+recorded), target, runner.Mode{})
		if err != nil || res.Verdict != c.want || !slices.Equal(res.Unrecorded, c.unrecorded) {
			t.Errorf("%s: %s with %v, %v: %s", c.name, res.Verdict, res.Unrecorded, err, res.Message)
		}
		if says := strings.Contains(res.Message, "not in the recording"); says != (c.want == result.Error) {
			t.Errorf("%s: the message is %q", c.name, res.Message)
		}
	}
}

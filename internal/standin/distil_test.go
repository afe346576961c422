package standin_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/standin"
)

const recordedScenario = `terraform plan
-- main.tf --
resource "cloud_box" "a" {
  name = "a"
  size = "large"
}
data "cloud_zone" "z" {}
output "o" { value = [cloud_box.a.revision, data.cloud_zone.z.code] }
-- terraform.tfstate --
{"version": 4, "serial": 1, "lineage": "l", "resources": [{"type": "cloud_box", "instances": [{"attributes": {"id": "1"}}, {"attributes": {"id": "2"}}, {"attributes": {"id": "3"}}]}]}
-- standin.hcl --
provider "cloud" {
  recording = "recording.txt"
  resource "cloud_box" {
    id       = { computed = true }
    name     = string
    size     = string
    revision = { type = number, computed = true }
  }
  resource "cloud_unused" {}
  data "cloud_zone" {
    code = { computed = true }
  }
}
-- recording.txt --
tfrepro recording 1
provider hashicorp/cloud
read resource cloud_box
  prior {"id":"1","name":"a","revision":1}
  changes {"revision":2}
read resource cloud_box
  prior {"id":"2","name":"b","revision":1}
  changes {}
read resource cloud_box
  step 2
  prior {"id":"3","name":"c","revision":1}
  result null
read resource cloud_box
  prior {"id":"no longer in the state","name":"d","revision":1}
  changes {"revision":77}
plan resource cloud_box
  config {"name":"e"}
  changes {"id":{"$unknown":true},"revision":5,"size":"small"}
  replace [["name"],["id"]]
  legacy true
create resource cloud_box
  config {"name":"e"}
  changes {"id":"4","revision":6,"size":"small"}
create resource cloud_box
  config {"name":"f"}
  diagnostic {"summary":"no room","detail":"Try ${later}."}
read data cloud_zone
  changes {"code":"E"}
`

func TestDistil(t *testing.T) {
	s, err := scenario.Parse("s", []byte(recordedScenario))
	if err != nil {
		t.Fatal(err)
	}
	always := []string{
		`legacy_type_system = true`, `name = { force_new = true }`, `size = { default = "small" }`, `read = try({ "a" = 2 }[prior.name], value)`,
		`fault "create" { when = tostring(config.name) == "f" error = "no room" detail = "Try $${later}." }`, `remote "1" { code = "E" }`,
	}
	for fidelity, want := range map[standin.Fidelity][]string{standin.Named: always, standin.Exact: append(always, `id = { computed = true, apply = "4" }`, `apply = 6`)} {
		distilled, err := standin.Distil(s, fidelity)
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(strings.Fields(string(distilled.Declaration)), " ")
		for _, part := range want {
			if !strings.Contains(got, part) {
				t.Errorf("fidelity %d lacks %s:\n%s", fidelity, part, distilled.Declaration)
			}
		}
		if strings.Contains(got, "77") || strings.Contains(got, "unused") || !maps.EqualFunc(distilled.Gone, map[int][]string{2: {"cloud_box:3"}}, slices.Equal) {
			t.Errorf("fidelity %d has %v gone, and:\n%s", fidelity, distilled.Gone, distilled.Declaration)
		}
		if _, err := load(string(distilled.Declaration)); err != nil {
			t.Errorf("fidelity %d does not load: %v", fidelity, err)
		}
	}
}

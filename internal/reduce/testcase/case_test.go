package testcase_test

import (
	"testing"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

func parse(t *testing.T, source string) *testcase.Case {
	t.Helper()
	return testcase.New(testenv.Scenario(t, source))
}

func TestLiteral(t *testing.T) {
	const files = `terraform plan
-- a.auto.tfvars.json --
{"zones": ["b", "c"]}
-- child/main.tf --
variable "in" {}
output "out" { value = upper(var.in) }
-- main.tf --
variable "zones" {}
module "m" {
  source = "./child"
  in     = var.zones[1]
}
resource "null_resource" "r" { triggers = { n = 1 } }
locals { loop = [local.loop] }
`
	for expr, want := range map[string]string{
		"module.m.out":                   `"C"`,
		"toset(var.zones)":               `toset(["b", "c"])`,
		"null_resource.r.triggers.n + 1": "2",
		"[1, null_resource.r.id]":        `[1, "a"]`,
		"null_resource.none[*].id":       `["a"]`,
		"local.loop":                     `["a"]`,
		"element([1], -1 / 0)":           `"a"`,
	} {
		d := parse(t, files+"output \"o\" { value = "+expr+" }\n")
		if got, _ := d.Literal(".", d.Declared(tfconfig.ID{Dir: ".", Addr: "output.o"})[0].Arg("value").Expr); got != want {
			t.Errorf("%s gives %s, want %s", expr, got, want)
		}
	}
}

func TestTidy(t *testing.T) {
	d, err := parse(t, `# Why.
#Symptom:  boom

terraform   plan # now
-- main.tf --

/* a */ /* b */
locals { # c

  // d
  a=[1, 2, ]
  text = <<EOT
# stays


EOT


}



locals {
}
`).Tidy()
	if err != nil {
		t.Fatal(err)
	}
	const want = "# symptom: boom\nterraform plan\n-- main.tf --\nlocals {\n  a    = [1, 2]\n  text = <<EOT\n# stays\n\n\nEOT\n}\n\nlocals {}\n"
	if got := string(d.Format()); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

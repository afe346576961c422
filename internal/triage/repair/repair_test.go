package repair

import (
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/intake/shell"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func drafted(t *testing.T, config string) (*draft.Draft, *script.Program) {
	d := &draft.Draft{Files: []*draft.File{{Name: "main.tf", Data: []byte(config)}}, Steps: []shell.Command{shell.Run("plan", "-old", ".")}}
	return d, testenv.Scenario(t, "terraform plan -old .\n-- main.tf --\n"+config)
}

func content(d *draft.Draft) (all string) {
	for _, f := range d.Files {
		all += string(f.Data)
	}
	return observe.Flatten(all)
}

func TestMend(t *testing.T) {
	for _, c := range []struct{ config, summary, detail, want string }{
		{"locals {\n a = var.size\n}\n", "Reference to undeclared input variable", `An input variable with the name "size" has not been declared.`, `variable "size" {}`},
		{"locals {\n a = x_y.z[0].id\n}\n", "Reference to undeclared resource", `A managed resource "x_y" "z" has not been declared.`, `resource "x_y" "z" { count = 2 }`},
		{"\nresource \"x_y\" \"z\" {\n}\n", "Missing required argument", `The argument "cidr_block" is required.`, `cidr_block = "10.0.0.0/16"`},
		{"resource \"x_y\" \"z\" {\n ports = \"a\"\n}\n", "Incorrect attribute value type", "Inappropriate value: list of number required.", "ports = [1]"},
		{"locals {\n name = <yours>\n}\n", "Invalid expression", "Expected the start of an expression.", `name = "example"`},
	} {
		t.Run(c.summary, func(t *testing.T) {
			d, built := drafted(t, c.config)
			done := Mend(d, built, 1, []observe.Diagnostic{{Summary: c.summary, Detail: c.detail, File: "main.tf", Line: 2}})
			if len(done) != 1 || !strings.Contains(content(d), c.want) {
				t.Errorf("did %v, and got %s", done, content(d))
			}
		})
	}
}

func TestCuts(t *testing.T) {
	d, built := drafted(t, "resource \"x_y\" \"z\" {\n old = 1\n}\n")
	step := observe.Step{Line: 1, Subcommand: "plan"}
	var got []string
	for _, c := range Cuts(d, built, step, []observe.Diagnostic{{Summary: "Unsupported argument", File: "main.tf", Line: 2}}) {
		got = append(got, content(c.Draft))
	}
	for _, c := range Cuts(d, built, step, nil) {
		got = append(got, strings.Join(c.Steps[0].Args, " "))
	}
	if want := `resource "x_y" "z" { }; resource "x_y" "z" { old = null }; ; plan -old; plan .`; strings.Join(got, "; ") != want {
		t.Errorf("got %q", got)
	}
}

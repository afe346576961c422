package export

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// agree runs a scenario with the runner and then as an export, and returns the runner's verdict. The
// export takes its providers from the mirror that the runner's kept folder holds.
func agree(t *testing.T, r *runner.Runner, p *script.Program, rel release.Release) result.Verdict {
	t.Helper()
	res, err := r.Run(t.Context(), p, runner.TargetOf(rel), runner.Mode{Keep: true, UntilBug: true})
	if err != nil || res.Kept == "" {
		t.Fatalf("the runner says %s: %s %v", res.Label(), res.Message, err)
	}
	defer func() { _ = fsx.RemoveAll(res.Kept) }()
	core, err := r.Store.Core(t.Context(), rel)
	if err != nil {
		t.Fatal(err)
	}
	b := New(p)
	status, output := repro(t, write(t, b), "TERRAFORM="+core.Path, "TF_CLI_CONFIG_FILE="+filepath.Join(res.Kept, "cli.tfrc"),
		"REPRO_PLUGIN_DIR="+filepath.Join(res.Kept, "home", ".terraform.d", "plugins"))
	if b.Refusal != "" || status != statusOf(res.Verdict) {
		t.Errorf("the runner says %s (line %d: %s), and the script exits %d:\n%s", res.Label(), res.Line, res.Message, status, output)
	}
	return res.Verdict
}

// Without TFREPRO_VERSIONS this takes every sixth scenario that can be exported.
func TestCorpusAgrees(t *testing.T) {
	needShell(t)
	r := newRunner(t, testenv.Binaries(t))
	programs, err := script.LoadAll(filepath.Join("..", "..", "scenarios"))
	if err != nil {
		t.Fatal(err)
	}
	total, all := len(programs), os.Getenv("TFREPRO_VERSIONS") != ""
	programs = slices.DeleteFunc(programs, func(p *script.Program) bool {
		refusal := New(p).Refusal
		if refusal != "" {
			t.Logf("%s: %s", p.Name, strings.Split(refusal, "\n")[1])
		}
		return refusal != ""
	})
	t.Logf("%d of %d scenarios can be exported", len(programs), total)
	if len(programs) < total/2 {
		t.Error("that is less than half")
	}
	offered := testenv.Offered(t)
	for i, p := range programs {
		if !all && (i%6 != 0 || p.Repeat > 1 || strings.Contains(p.Script, "<hang>")) {
			continue
		}
		for want, rel := range testenv.BadAndGood(p, offered) {
			t.Run(p.Name+"/"+rel.String(), func(t *testing.T) {
				t.Parallel()
				if got := agree(t, r, p, rel); got != want {
					t.Errorf("the runner says %s, and the affected header %s", got, want)
				}
			})
		}
	}
}

const documentFiles = `
-- main.tf --
variable "n" { default = 1 }
resource "null_resource" "a" { triggers = { n = var.n, "a b" = "x\"<é>\\" } }
resource "null_resource" "b" { for_each = toset(["k"]) }
module "m" { source = "./m" }
output "list" { value = [1.5, 12345678901234567890, null, { k = true }] }
output "secret" {
  value     = "80"
  sensitive = true
}
-- m/main.tf --
resource "null_resource" "c" { count = 1 }
`

func TestPlansAndStateAgree(t *testing.T) {
	needShell(t)
	r := newRunner(t, testenv.Binaries(t))
	const passes = `terraform init
! state-has null_resource.a
terraform plan -out saved
! plan-empty
plan-action -plan=saved module.m.null_resource.c[0] create
plan-unknown null_resource.a id
! plan-unknown null_resource.a triggers
plan-value null_resource.a 'triggers["a b"]' 'x"<é>\'
! plan-value null_resource.a . '{"triggers":{"n":"1","a b":"x\"<é>\\"}}'
terraform apply saved
stdout 'Apply complete'
state-has null_resource.b["k"]
state-has module.m.null_resource.c[0]
! state-has module.m.null_resource.c
state-value null_resource.a triggers.n '"1"'
output-value list '[1.50, 12345678901234567890, null, {"k":true}]'
! output-value list '[1.5, 12345678901234567891, null, {"k":true}]'
! output-value secret 80
state-sensitive output.secret
stdout 'Apply complete'
terraform plan -out=saved
plan-empty
[release:>= 0.15.4] ! plan-drift null_resource.a
terraform plan -out=saved -var n=2
plan-action null_resource.a replace
! plan-deferred null_resource.b["k"]
[release:>= 1.0] plan-sensitive output.secret
`
	const planned = "terraform init\nterraform plan -out=saved\n"
	for i, c := range []struct {
		release, script string
		want            result.Verdict
	}{
		{"0.12.31", passes, result.OK},
		{"1.9.8", passes, result.OK},
		{"1.9.8", planned + "plan-action null_resource.z create", result.Bug},
		{"1.9.8", planned + "! plan-action null_resource.z create", result.Error},
		{"1.9.8", planned + "! terraform plan -out=saved -var nothing=1\nplan-empty", result.Error},
		{"0.13.7", planned + "plan-sensitive null_resource.a id", result.Error},
	} {
		t.Run(fmt.Sprint(i, "/", c.release), func(t *testing.T) {
			t.Parallel()
			if got := agree(t, r, testenv.Scenario(t, c.script+documentFiles), release.MustParse(c.release)); got != c.want {
				t.Errorf("the runner says %s, want %s", got, c.want)
			}
		})
	}
}

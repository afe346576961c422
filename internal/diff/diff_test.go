package diff

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func newRunner(tb testing.TB) *runner.Runner {
	r, err := runner.New(tb.Context(), runner.Options{Store: testenv.Binaries(tb)})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = r.Close() })
	return r
}

func targetsOf(tb testing.TB, r *runner.Runner, versions string) []runner.Target {
	set, err := release.ParseSet(versions)
	if err != nil {
		tb.Fatal(err)
	}
	targets, err := r.Targets(tb.Context(), set, false)
	if err != nil {
		tb.Fatal(err)
	}
	return targets
}

// sentences returns what a comparison of a scenario on two releases says has changed.
func sentences(t *testing.T, versions, content string) (all []string) {
	t.Helper()
	r := newRunner(t)
	c, err := New(r, testenv.Scenario(t, content), Options{Jobs: 2}).Compare(t.Context(), targetsOf(t, r, versions), release.Build{})
	if err != nil || len(c.LeftOut) > 0 {
		t.Fatal(err, c.LeftOut)
	}
	for _, change := range c.Changes {
		for _, d := range change.Differences {
			all = append(all, d.String())
		}
	}
	return all
}

// Each kind of difference is found in a corpus scenario that has lost its assertions, and becomes a
// scenario again, which Follow has run on both sides.
func TestEachKindOfDifferenceIsFoundAndAsserted(t *testing.T) {
	for _, c := range []struct {
		scenario, versions string
		aspect             observe.Aspect
	}{
		{"count-self-reference-crash", "1.7.5,1.8.5", observe.Crashes},
		{"templatefile-sensitive-vars-panic", "1.9.8,1.10.0", observe.Errs},
		{"validation-error-prints-sensitive-variable", "1.11.2,1.13.5", observe.Leaks},
		{"upgrade-sensitive-attribute-empty-update", "1.7.5,1.8.5", observe.Plans},
		{"create-before-destroy-lost-on-update", "1.9.8,1.10.0", observe.Stores},
		{"format-null-argument-unknown", "1.5.7,1.7.5", observe.Prints},
		{"module-without-outputs-length-zero", "1.7.5,1.8.5", observe.Values},
		{"plan-hides-unknown-blocks", "1.8.5,1.9.8", observe.Shows},
		{"plan-exits-zero-on-missing-var-file", "1.14.9,1.15.5", observe.Exits},
		{"import-fails-on-old-provider-schema", "0.13.7,1.3.9", observe.Errs},
		{"providers-lock-omits-test-providers", "1.13.5,1.14.3", observe.Writes},
		{"test-junit-omits-file-error", "1.11.2,1.13.5", observe.Prints},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			t.Parallel()
			r := newRunner(t)
			p := testenv.Corpus(t, c.scenario)
			study, targets := New(r, withoutAssertions(t, p), Options{Jobs: 1}), targetsOf(t, r, c.versions)
			comparison, err := study.Compare(t.Context(), targets, release.Build{})
			if err != nil {
				t.Fatal(err)
			}
			leads := Leads(comparison, targets)
			i := slices.IndexFunc(leads, func(l Lead) bool { return l.Aspect == c.aspect })
			if i < 0 {
				t.Fatalf("no difference of the kind %s in %v", c.aspect, leads)
			}
			written, err := study.Follow(t.Context(), leads[i], "case.txtar", targets)
			if err != nil || written == nil {
				t.Fatalf("no scenario for %s: %v", leads[i], err)
			}
			if got, want := written.Affected.String(), leads[i].Bad.String(); got != want {
				t.Errorf("affected is %s, want %s", got, want)
			}
		})
	}
}

func TestAFileThatAStepWritesIsCompared(t *testing.T) {
	t.Parallel()
	got := sentences(t, "1.7.5,1.8.5", `terraform init
terraform apply -auto-approve
-- main.tf --
module "empty" {
  source = "./empty"
  count  = 2
}
resource "terraform_data" "writer" {
  provisioner "local-exec" { command = "echo ${length(module.empty)} > count.txt" }
}
-- empty/main.tf --
locals {}
`)
	if !slices.Contains(got, "the file count.txt differs") {
		t.Errorf("got %q", got)
	}
}

// An implied step is left out of a survey's result, which must not disturb the search for faults.
func TestAStandInsObjectsAreNoChange(t *testing.T) {
	t.Parallel()
	got := sentences(t, "1.9.8,1.15.5", `terraform init
terraform apply -auto-approve
remote-set edge_service.api[0] revision 2
terraform plan
-- standin.hcl --
provider "edge" {
  resource "edge_service" {
    revision = { type = number, value = 1 }
  }
}
-- main.tf --
resource "edge_service" "api" { count = 3 }
`)
	if len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestAnApplyThatPrintsNoPlanIsNoChange(t *testing.T) {
	t.Parallel()
	got := sentences(t, "0.13.7,1.3.9", "terraform init\nterraform apply -auto-approve\n-- main.tf --\nresource \"null_resource\" \"a\" {}\n")
	if len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestNewSensitiveMarksAreNoDrift(t *testing.T) {
	t.Parallel()
	got := sentences(t, "1.5.7,1.9.8", `on 1.5.7 terraform init
on 1.5.7 terraform apply -auto-approve
terraform init
terraform plan
-- main.tf --
resource "random_password" "admin" { length = 16 }
`)
	if len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestChanceOfLuck(t *testing.T) {
	// Both of two hits fall among two given runs of four in one case of six.
	if got := chanceOfLuck(2, 2); math.Abs(got-1.0/6) > 1e-9 {
		t.Errorf("got %v", got)
	}
	if chanceOfLuck(flakyRuns, flakyRuns) >= significance || chanceOfLuck(flakyRuns-1, flakyRuns-1) < significance {
		t.Errorf("%d is not the least number of runs that can be significant", flakyRuns)
	}
}

func TestNoiseHidesNoChangeBesideIt(t *testing.T) {
	t.Parallel()
	got := strings.Join(sentences(t, "1.7.5,1.8.5", `terraform init
terraform apply -auto-approve
-- main.tf --
module "empty" {
  source = "./empty"
  count  = 2
}
resource "terraform_data" "log" {
  input = timestamp()
  provisioner "local-exec" { command = "echo Warning: ${length(module.empty)} > log.txt" }
}
output "name" { value = "${uuid()}-${length(module.empty)}" }
output "due" { value = timeadd("2020-01-01T00:00:00Z", "${length(module.empty)}h") }
-- empty/main.tf --
locals {}
`), "\n")
	for _, want := range []string{"output.name is", "output.due is", "log.txt differs"} {
		if !strings.Contains(got, want) || strings.Contains(got, "terraform_data.log.input") {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestForgettingIsAlikeInBothProducts(t *testing.T) {
	t.Parallel()
	if got := sentences(t, "1.15.5,tofu@1.11.5", `terraform apply -auto-approve
cp next.txt main.tf
terraform apply -auto-approve

-- main.tf --
resource "terraform_data" "a" {}
-- next.txt --
removed {
  from = terraform_data.a
  lifecycle {
    destroy = false
  }
}
`); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestThePreambleOfInitIsNoError(t *testing.T) {
	t.Parallel()
	if got := sentences(t, "1.3.9,1.9.8", `terraform init
-- main.tf --
output "a" { value = 1 2 }
`); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestUpgradeTakesEachWorkspaceToTheNewRelease(t *testing.T) {
	p, err := Upgrade(testenv.Scenario(t, `# note: aws is a stand-in
terraform init
terraform plan -var a=1
terraform workspace new b
terraform plan -var a=2 -out=p
terraform apply p
terraform output
stdout b
`), release.MustParse("1.5.7"))
	if err != nil {
		t.Fatal(err)
	}
	const want = `# sandbox: required
on 1.5.7 terraform init
on 1.5.7 terraform apply -auto-approve -var a=1
terraform init
terraform plan -out=upgrade.plan -var a=1
terraform apply -auto-approve -var a=1
on 1.5.7 terraform workspace new b
on 1.5.7 terraform apply -auto-approve -var a=2
terraform init
terraform plan -var a=2 -out=p
terraform apply p
terraform output
`
	if p.Script != want {
		t.Errorf("got:\n%s", p.Script)
	}
}

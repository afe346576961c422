package triage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
	"github.com/tfrepro/tfrepro/internal/triage/known"
)

func newRunner(tb testing.TB) *runner.Runner {
	config := testenv.Binaries(tb)
	config.Unconfined = true // some reports count their runs in a folder of the test's
	r, err := runner.New(tb.Context(), runner.Options{Store: config})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = r.Close() })
	return r
}

// untilBug is searched for a report that a test writes, and returns the scenario or nil.
func untilBug(t *testing.T, path, versions string) (result.Triage, *script.Program) {
	t.Helper()
	r, f := searched(t, runsName(t), path, intake.Options{}, strings.Split(versions, ",")...)
	if f == nil {
		return r, nil
	}
	return r, f.program
}

// verdictsOn returns a scenario's verdicts on some releases, in the order in which they are named.
func verdictsOn(tb testing.TB, p *script.Program, versions string) string {
	r := newRunner(tb)
	var verdicts []string
	for name := range strings.SplitSeq(versions, ",") {
		res, err := r.Run(tb.Context(), p, runner.TargetOf(release.MustParse(name)), runner.Mode{Cache: runner.UseCache, UntilBug: true})
		if err != nil {
			tb.Fatal(err)
		}
		verdicts = append(verdicts, string(res.Verdict))
	}
	return strings.Join(verdicts, " ")
}

// whole runs all of a triage, on real releases.
func whole(ctx context.Context, t *testing.T, path, versions string, o Options) result.Triage {
	t.Helper()
	run := newRunner(t)
	in, err := intake.Open(ctx, path, nil, intake.Options{Store: run.Store})
	if err == nil {
		o.Versions, err = release.ParseSet(versions)
	}
	if err != nil {
		t.Fatal(err)
	}
	if o.Jobs, o.Scratch, o.Save = 1, t.TempDir(), func(string, *script.Program) error { return nil }; o.Reply == nil {
		o.Reply = func(result.Triage) error { return nil }
	}
	r, err := Run(ctx, run, in, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestAReproductionIsNotLostWhenTimeRunsOut(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	r := whole(ctx, t, "testdata/reports/crash-fixed-as-error.md", "0.13.7,1.3.9", Options{Reply: func(result.Triage) error {
		stop()
		return nil
	}})
	if r.Outcome != result.Reproduced || !r.Unfinished || !strings.HasPrefix(r.Message, "panic: ") || r.SameOnEveryRelease {
		t.Errorf("got %+v", r)
	}
}

func TestAKnownBugIsFixedWhereTheCorpusSays(t *testing.T) {
	t.Parallel()
	corpus, err := known.Corpus()
	if err != nil {
		t.Fatal(err)
	}
	r := whole(t.Context(), t, "testdata/traps/known-fixed-in.md", "1.9.8,1.10.0,1.15.5", Options{Known: corpus})
	if len(r.Known) != 1 || r.Known[0].FixedIn.String() != "1.10.1" {
		t.Errorf("got %+v", r.Known)
	}
}

func TestAnErrorThatMayBeMeantIsOnlyTidied(t *testing.T) {
	t.Parallel()
	path := report(t, "locals { zones = [] }\noutput \"first\" { value = local.zones[0] }\noutput \"other\" { value = 1 }", "### Actual Behavior\n```\nError: Invalid index\n```")
	r := whole(t.Context(), t, path, "1.9.8,1.15.5", Options{})
	if !r.SameOnEveryRelease || !strings.Contains(r.Minimal, "local.zones[0]") || strings.Contains(r.Minimal, "other") {
		t.Errorf("got %+v", r)
	}
}

func TestAUsersOwnStack(t *testing.T) {
	for name, c := range map[string]struct {
		symptoms []string
		outcome  result.Outcome
	}{"own-regression": {nil, result.Differs}, "missing-program": {[]string{"Can't change"}, result.Reproduced}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := intake.Options{Reported: release.MustParse("1.10.0"), Steps: []string{"export TF_VAR_ports=[80]", "apply"}, Symptoms: c.symptoms}
			r, f := searched(t, name, "testdata/traps/"+name, o, "1.9.8", "1.10.0", "1.10.2")
			if r.Outcome != c.outcome || f.program.Affected.String() != "1.10.0" || !f.program.Requires.IsZero() {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestWhatNothingMatchesIsShownAndAskedAbout(t *testing.T) {
	t.Parallel()
	r, _ := searched(t, "error-repair-removes-the-bug", "testdata/reports/error-repair-removes-the-bug.md", intake.Options{}, "1.3.9")
	if asked := strings.Join(r.Questions, "\n"); !strings.Contains(asked, "Provider configuration not present") || !strings.Contains(asked, "Is that what you mean?") {
		t.Errorf("got %+v", r)
	}
}

func TestAPastedWarningImpliesItsOption(t *testing.T) {
	t.Parallel()
	path := report(t, "resource \"terraform_data\" \"a\" {}\nresource \"terraform_data\" \"b\" {}", "### Expected Behavior\nNo warning.\n### Actual Behavior\n```\n"+
		"Warning: Resource targeting is in effect\n\nYou are creating a plan with the -target option\n```\n### Steps to Reproduce\n1. `terraform plan`")
	if r, _ := untilBug(t, path, "1.9.8"); r.Step != "terraform plan -target=terraform_data.a" || !r.SameOnEveryRelease {
		t.Errorf("got %+v", r)
	}
}

func TestAValueInAFileThatApplyWroteIsFound(t *testing.T) {
	t.Parallel()
	path := report(t, "resource \"local_file\" \"a\" {\n  filename = \"out.txt\"\n  content  = format(\"%v\", 1e21)\n}",
		"### Expected Behavior\nThe file has `1000000000000000000000`.\n### Actual Behavior\nThe file has `1e+21`.\n### Steps to Reproduce\n1. `terraform apply`")
	if r, _ := untilBug(t, path, "1.9.8"); r.Shows != "writes to out.txt: 1e+21" {
		t.Errorf("got %+v", r)
	}
}

// On 0.13.7 this error names another type in about one run of seven, by the order of a map. If triage's
// own runs did not meet that wording, such a run is an error. No run may be ok.
func TestAThreadWhoseErrorVariesByItself(t *testing.T) {
	t.Parallel()
	r, bug := untilBug(t, "testdata/reports/error-thread-map-any-module.json", "0.13.7,1.3.9")
	if bug == nil {
		t.Fatalf("no scenario: %+v", r)
	}
	res, err := newRunner(t).Run(t.Context(), bug, runner.TargetOf(release.MustParse("0.13.7")), runner.Mode{Cache: runner.NoCache, Repeat: 6})
	if err != nil {
		t.Fatal(err)
	}
	if good := verdictsOn(t, bug, "1.3.9"); res.Verdict != result.Bug || res.Bugs != res.Runs || good != "ok" {
		t.Errorf("got %s in %d of %d runs, and %s on 1.3.9:\n%s", res.Verdict, res.Bugs, res.Runs, good, bug.Format())
	}
}

func report(t *testing.T, config, rest string) string { return reportOn(t, "1.9.8", config, rest) }

func reportOn(t *testing.T, version, config, rest string) string {
	path := filepath.Join(t.TempDir(), "report.md")
	content := "### Terraform Version\n" + version + "\n### Terraform Configuration Files\n```hcl\n" + config + "\n```\n" + rest
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhatIsNotTheReportedBugIsNoScenario(t *testing.T) {
	for name, c := range map[string]struct {
		config, rest string
		outcome      result.Outcome
		asks         string
	}{
		"another error under the same summary": {`output "a" { value = tonumber("x") }`,
			"### Actual Behavior\n```\nError: Invalid function argument\n\nInvalid value for \"list\" parameter: argument must not be null.\n```",
			result.NeedsInformation, "cannot convert"},
		"a line that any run prints": {`resource "terraform_data" "a" {}`,
			"### Expected Behavior\nThe hook is called.\n### Actual Behavior\nIt says `Apply complete! Resources: 1 added, 0 changed, 0 destroyed.` and the hook is not called.",
			result.Unreproduced, "empty folder"},
		"a plan with another value": {`output "a" { value = 1 + 1 }`,
			"### Actual Behavior\n```\nChanges to Outputs:\n  + a = 3\n```\n### Steps to Reproduce\n1. `terraform plan`", result.Unreproduced, "empty folder"},
		"JSON that has all but the line that matters": {`resource "terraform_data" "a" {}`,
			"### Expected Behavior\n`after_unknown` has the id.\n### Actual Behavior\n```\n\"before\": null,\n\"after\": {\n},\n\"after_unknown\": {}\n```\n" +
				"### Steps to Reproduce\n1. `terraform plan -out=p`\n2. `terraform show -json p`", result.Unreproduced, "empty folder"},
		"an error that is right for another command": {`output "a" { value = file(terraform_data.a.id) }` + "\n" + `resource "terraform_data" "a" {}`,
			"### Actual Behavior\nIt should wait for the apply.\n```\nError: Invalid function argument\n```\n### Steps to Reproduce\n1. `terraform validate`",
			result.Unreproduced, "empty folder"},
		"a plan that differs only in the order of a replacement": {"variable \"v\" {}\nresource \"terraform_data\" \"a\" {\n  triggers_replace = var.v\n" +
			"  lifecycle { create_before_destroy = true }\n}", "### Actual Behavior\n```\n# terraform_data.a must be replaced\n-/+ resource \"terraform_data\" \"a\" {\n```\n" +
			"### Steps to Reproduce\n1. `terraform apply -var v=1`\n2. `terraform plan -var v=2`", result.Unreproduced, "empty folder"},
		"a file that the reporter has": {`output "a" { value = file("key.pub") }`,
			"### Actual Behavior\n```\nError: Invalid function argument\n\nInvalid value for \"path\" parameter: no file exists at \"key.pub\"\n```",
			result.NeedsInformation, "all the files"},
		"a warning about a module that was made up": {`module "a" { source = "./a" }`,
			"### Expected Behavior\nNo warning.\n### Actual Behavior\n```\nWarning: Resource targeting is in effect\n\nYou are creating a plan with the -target option\n```\n" +
				"### Steps to Reproduce\n1. `terraform plan -target=module.a`", result.NeedsInformation, "all the files"},
		"a step that cannot be made": {`resource "terraform_data" "a" {}`,
			"### Actual Behavior\nIt is gone.\n### Steps to Reproduce\n1. `terraform apply`\n2. wait for the nightly job\n3. `terraform plan`",
			result.NeedsInformation, "wait for the nightly job"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, bug := untilBug(t, report(t, c.config, c.rest), "1.9.8,1.15.5")
			if bug != nil || r.Outcome != c.outcome || !strings.Contains(strings.Join(r.Questions, "\n"), c.asks) {
				t.Errorf("got %+v", r)
			}
		})
	}
}

// In both, the pasted error is right, and the good release gives it too.
func TestTheBugMayLieBesideTheError(t *testing.T) {
	for name, c := range map[string]struct{ config, rest, versions string }{
		"the exit status": {"locals {}", "### Actual Behavior\n```\nError: Failed to read variables file\n$ echo $?\n0\n```\n" +
			"### Steps to Reproduce\n1. `terraform plan -var-file=absent.tfvars`", "1.15.5,1.14.9"},
		"a secret": {"variable \"pin\" {\n  sensitive = true\n  validation {\n    condition = can(tonumber(var.pin))\n    error_message = \"Only digits.\"\n  }\n}",
			"### Actual Behavior\n```\nError: Invalid value for variable\n\n  on main.tf line 1:\n    │ var.pin is \"12ab\"\n\nOnly digits.\n```\n" +
				"### Steps to Reproduce\n1. `terraform plan -var pin=12ab`", "1.11.2,1.13.5"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if r, bug := untilBug(t, report(t, c.config, c.rest), c.versions); bug == nil || verdictsOn(t, bug, c.versions) != "bug ok" {
				t.Errorf("got %+v:\n%s", r, cmp.Or(bug, &script.Program{Scenario: &scenario.Scenario{}}).Format())
			}
		})
	}
}

func TestAConsoleSessionInProseIsRun(t *testing.T) {
	t.Parallel()
	r, bug := untilBug(t, report(t, `locals { a = ["x"] }`,
		"### Expected Behavior\n> local.a == tolist(local.a)\ntrue\n### Actual Behavior\n> length(local.a)\n1\n\n> local.a == tolist(local.a)\nfalse\n"), "1.9.8")
	if bug == nil || r.Shows != "prints: false" {
		t.Errorf("got %+v", r)
	}
}

func TestRepairsMakeAnExcerptRun(t *testing.T) {
	t.Parallel()
	r, bug := untilBug(t, report(t, `module "net" {
  source = "./net"
  size   = var.size + 1
}
resource "terraform_data" "a" {
  input = [local.tags, module.net.id, terraform_data.other[0].id, file("motd.txt")]
  triggers_replace = <your value>
  ...
}
module "empty" {
  source = "./empty"
  count  = 2
}
output "fails" { value = element([], length(terraform_data.a.output)) }`,
		"### Actual Behavior\n```\nError: Error in function call\n\nCall to function \"element\" failed: cannot use element function with an empty list.\n```"), "1.9.8")
	// With so much made up, and no good release, the error proves nothing.
	if bug != nil || !strings.Contains(strings.Join(r.Questions, ""), "gives what you reported, but on every release") {
		t.Fatalf("got %+v", r)
	}
	repairs := strings.Join(r.Repairs, "\n")
	for _, want := range []string{"var.size", "local.tags", "module.net.id", "terraform_data.other", "motd.txt", "triggers_replace", "removed ..."} {
		if !strings.Contains(repairs, want) {
			t.Errorf("no repair of %s in:\n%s", want, repairs)
		}
	}
}

func TestAReportedDiagnosticIsNeverRepaired(t *testing.T) {
	t.Parallel()
	r, bug := untilBug(t, report(t, `output "a" { value = [var.meant, var.forgotten] }`,
		"### Actual Behavior\n```\nError: Reference to undeclared input variable\n\nAn input variable with the name \"meant\" has not been declared.\n```"), "1.9.8")
	if bug != nil || r.Outcome != result.NeedsInformation || !slices.Equal(r.Repairs, []string{"declared var.forgotten"}) {
		t.Errorf("got %+v", r)
	}
}

func TestAFlakyBugGetsRepeats(t *testing.T) {
	t.Parallel()
	r, bug := untilBug(t, report(t, `output "a" { value = ["a"][parseint(substr(uuid(), 0, 1), 16) % 2] }`,
		"### Actual Behavior\nSometimes:\n```\nError: Invalid index\n```\n### Steps to Reproduce\n1. `terraform apply`"), "1.9.8")
	if bug == nil || bug.Repeat < 4 || r.Bugs == 0 {
		t.Errorf("got %+v", r)
	}
}

func TestKnownBugsNeedNoConfiguration(t *testing.T) {
	corpus, err := known.Corpus()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"new-workspace-plan-out": "new-workspace-plan-out 1.4.3",
		"empty-plan":             "empty-plan-module-output 0.14.0",
		"null-list-drift":        "null-list-drift",
		"stack-only":             "count-self-reference-crash 1.9.2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := whole(t.Context(), t, "testdata/founding/"+name+".md", "1.3.9,1.8.5,1.15.5", Options{Known: corpus})
			if r.Outcome != result.NeedsInformation || len(r.Known) == 0 || !strings.HasPrefix(r.Known[0].Scenario+" "+r.Known[0].FixedIn.String(), want) {
				t.Errorf("got %s, like %+v", r.Outcome, r.Known)
			}
		})
	}
}

func TestACrashThatTheReportDoesNotPaste(t *testing.T) {
	const body = "### Terraform Version\n1.15.5\n### Terraform Configuration Files\n```hcl\nmodule \"\" { source = \"./a\" }\n\n" +
		"# a/main.tf\nlocals {}\n```\n"
	triaged := func(t *testing.T, text string) (result.Triage, *script.Program) {
		t.Parallel()
		path := filepath.Join(t.TempDir(), "report.md")
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return untilBug(t, path, "1.15.5")
	}
	t.Run("counts if only the title speaks of a panic", func(t *testing.T) {
		if r, bug := triaged(t, "# A nameless module makes init panic\n"+body); bug == nil {
			t.Errorf("got %+v", r)
		}
	})
	t.Run("is not the panic that the title quotes", func(t *testing.T) {
		r, bug := triaged(t, "# panic: value is marked, so must be unmarked first\n"+body)
		if bug != nil || !strings.Contains(strings.Join(r.Notes, "\n"), "crashes, but not as the report says") {
			t.Errorf("got %+v", r)
		}
	})
	t.Run("is named if the report has another", func(t *testing.T) {
		r, bug := triaged(t, body+"### Actual Behavior\n```\npanic: the moon is full tonight\n```\n### Steps to Reproduce\n1. `terraform init`\n")
		if bug != nil || !strings.Contains(strings.Join(r.Notes, "\n"), "terraform init crashes, but not as the report says") {
			t.Errorf("got %+v", r)
		}
	})
}

func TestACrashBesideTheReportedError(t *testing.T) {
	t.Parallel()
	const config = "resource \"terraform_data\" \"loop\" {\n  count = terraform_data.loop[0].id == \"\" ? 0 : 1\n}"
	path := report(t, config, "### Actual Behavior\n```\nError: Invalid index\n```\n### Steps to Reproduce\n1. `terraform plan`\n")
	r := whole(t.Context(), t, path, "1.7.5,1.8.5", Options{})
	notes := strings.Join(r.Notes, "\n")
	if r.Outcome != result.Reproduced || !strings.Contains(notes, "says nothing about them: 1.8.5.") || !strings.Contains(notes, "On 1.8.5, terraform plan crashes") {
		t.Errorf("got %+v", r)
	}
}

// The provisioner fails in every run but one, on a release that has the bug too.
func TestALuckyRunShowsThatABugIsFlaky(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil || runtime.GOOS == "windows" {
		t.Skip("the provisioner needs sh")
	}
	for name, pass := range map[string]string{
		"in the first look at the release": "mkdir DIR/1",
		"in the check of the scenario":     "! mkdir DIR/1 && mkdir DIR/2",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			command := "(terraform version | grep -q v1.8.5 && " + strings.ReplaceAll(pass, "DIR", t.TempDir()) + ") 2>/dev/null || exit 7"
			config := fmt.Sprintf("resource \"terraform_data\" \"a\" {\n  provisioner \"local-exec\" { command = %q }\n}", command)
			path := report(t, config, "### Actual Behavior\n```\nError: local-exec provisioner error\n```\n### Steps to Reproduce\n1. `terraform apply`\n")
			r, f := searched(t, "", path, intake.Options{}, "1.8.5", "1.9.8") // no run of it can be saved
			if f == nil {
				t.Fatalf("no scenario: %+v", r)
			}
			if bug := f.program; bug.Repeat < 2 || !bug.Affected.Contains(release.MustParse("1.8.5")) {
				t.Errorf("want a repeat, and 1.8.5 affected:\n%s", bug.Format())
			}
		})
	}
}

package judge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/intake/issue"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// runs returns one run of a plan that prints some text, and fails if that has an error or a panic.
func runs(name, printed string) Runs {
	out := observe.Output{Stdout: printed}
	if strings.HasPrefix(printed, "Error: ") {
		out = observe.Output{Stderr: printed, Exit: 1}
	} else if strings.HasPrefix(printed, "panic: ") {
		out = observe.Output{Stderr: printed + "\n\ngoroutine 1 [running]:\n", Exit: 2}
	}
	step := observe.Step{Line: 1, Subcommand: "plan", Observation: observe.Read(out), Stdout: out.Stdout, Stderr: out.Stderr}
	return Runs{release.Build{Release: release.MustParse(name)}, []result.Result{{Verdict: result.OK, Steps: []observe.Step{step}}}}
}

func errorAt(line int, summary, detail string) string {
	return fmt.Sprintf("Error: %s\n\n  on main.tf line %d:\n   %d: x\n\n%s\n", summary, line, line, detail)
}

func TestSides(t *testing.T) {
	const (
		crash   = "panic: value is marked, so must be unmarked first"
		fine    = "No changes. Your infrastructure matches the configuration.\n"
		creates = "Plan: 1 to add, 0 to change, 0 to destroy.\n"
	)
	refusal := errorAt(2, "Variables not allowed", "Variables may not be used here.")
	for name, c := range map[string]struct {
		actual, expected     string
		assumed              AssumptionKind
		earlier, home, later string
		// want has the verdicts in that order, or is "" if no symptom is accepted.
		want string
	}{
		"a pasted crash needs no good release":     {crash, "", Reading, crash, crash, crash, "bug bug bug"},
		"another crash is not the reported one":    {crash, "", Reading, fine, "panic: no expansion has been registered", fine, ""},
		"an error elsewhere is no fix":             {crash, "", Reading, fine, crash, errorAt(9, "Invalid index", "No such element."), "ok bug skip"},
		"an old release may lack the syntax":       {crash, "", Reading, errorAt(1, "Unsupported block type", "Not expected here."), crash, fine, "skip bug ok"},
		"a reworded refusal is no fix":             {refusal, "It should succeed.", Reading, refusal, refusal, errorAt(2, "Unknown module source", "Only literals."), "bug bug skip"},
		"the expected error is a fix":              {crash, "```\nError: Invalid index\n```", Reading, crash, crash, errorAt(9, "Invalid index", "No such element."), "bug bug ok"},
		"an invention may give an error by itself": {refusal, "", Invention, refusal, refusal, refusal, ""},
		"but not one that a later release lacks":   {refusal, "", Invention, refusal, refusal, fine, "bug bug ok"},
		"a line that right runs print too":         {creates, "The hook is called.", Reading, creates, creates, creates, ""},
		"a value that the report contradicts":      {"n = 0", "```\nn = 3\n```", Reading, "n = 0\n", "n = 0\n", "n = 0\n", "bug bug bug"},
		"the expected value is never the bug":      {"n = 0", "```\nn = 3\n```", Reading, "n = 3\n", "n = 3\n", "n = 3\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			account, err := issue.ReadAccount("A bug", "### Expected Behavior\n"+c.expected+"\n### Actual Behavior\n```\n"+c.actual+"\n```\n", nil)
			if err != nil {
				t.Fatal(err)
			}
			j, trial := New(account), &Trial{
				Program: testenv.Scenario(t, "terraform plan\n-- main.tf --\noutput \"n\" { value = 0 }\n"), Assumed: Assumptions{{Kind: c.assumed}},
				Home: runs("1.8.5", c.home), Others: []Runs{runs("1.5.7", c.earlier), runs("1.15.5", c.later)}, Comparer: observe.Comparer{Noise: observe.NewNoise()},
			}
			var verdicts []string
			if findings := j.Weigh(trial, j.Find(trial)); len(findings) > 0 && findings[0].IsAccepted {
				for _, side := range findings[0].Sides {
					verdicts = append(verdicts, string(side.Verdict))
				}
			}
			if got := strings.Join(verdicts, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

package trial_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

const threeBlocks = `# symptom: boom
terraform plan
-- main.tf --
resource "null_resource" "first" {}
resource "null_resource" "second" {}
resource "null_resource" "third" {}
`

// simulated returns options for a release on which the script fails with what stderr returns.
func simulated(stderr func(source string, mode runner.Mode) string) trial.Options {
	return trial.Options{Run: func(ctx context.Context, p *script.Program, _ runner.Target, mode runner.Mode) (result.Result, error) {
		said, line := stderr(string(p.Format()), mode), p.Lines[0]
		if said == "" {
			return result.Result{Verdict: result.OK}, ctx.Err()
		}
		out := observe.Output{Exit: 1, Stderr: said}
		step := result.Step{Observation: observe.Read(out), Stderr: said}
		if !observe.Holds(p.Symptoms, out, step.Observation, false) {
			return result.Result{Verdict: result.Error, Cause: result.OtherFailure}, ctx.Err()
		}
		return result.Result{Verdict: result.Bug, Kind: observe.KindExit, Line: line.Number, Steps: []result.Step{step}}, ctx.Err()
	}}
}

func when(condition bool, then, otherwise string) string {
	if condition {
		return then
	}
	return otherwise
}

func TestWhatCountsAsTheSameBug(t *testing.T) {
	const boom = "Error: Bad thing\n\nIt went boom.\n"
	for name, c := range map[string]struct {
		stderr func(string, runner.Mode) string
		blocks int
	}{
		"another error with the same symptom": {func(s string, _ runner.Mode) string {
			return when(strings.Contains(s, "second"), boom, "Error: Other thing\n\nIt went boom.\n")
		}, 1},
		"another reason under the same summary": {func(s string, _ runner.Mode) string {
			return when(strings.Contains(s, "second"), boom, "Error: Bad thing\n\nA number is required, not boom.\n")
		}, 1},
		"a cycle that gets shorter": {func(s string, _ runner.Mode) string {
			return when(strings.Contains(s, "second"),
				"Error: Cycle: boom"+strings.Repeat(", a.b (expand)", strings.Count(s, "resource")), "")
		}, 1},
		"a symptom that is only in quoted source": {func(s string, _ runner.Mode) string {
			return when(strings.Contains(s, "second"), boom, "Error: Bad thing\n\n  on main.tf line 1:\n   1: a = \"boom\"\n\nIt is bad.\n")
		}, 1},
		"a result that needs the shortcuts": {func(s string, mode runner.Mode) string {
			return when(strings.Contains(s, "second") && (!mode.Faithful || strings.Contains(s, "third")), boom, "")
		}, 2},
		"a bug that the shortcuts hide": {func(s string, mode runner.Mode) string {
			return when(strings.Contains(s, "second") && mode.Faithful, boom, "")
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			options := simulated(c.stderr)
			var saved *testcase.Case
			options.Save = func(best *testcase.Case) error { saved = best; return nil }
			out, err := trial.Reduce(t.Context(), testenv.Scenario(t, threeBlocks), options)
			if err != nil {
				t.Fatal(err)
			}
			if got := string(out.Best.Format()); out.Best.Size().Blocks != c.blocks ||
				!strings.Contains(got, "second") || got != string(saved.Format()) {
				t.Errorf("got:\n%s\nsaved:\n%s", got, saved.Format())
			}
		})
	}
}

func TestAnotherPanicInAFunctionIsAnotherBug(t *testing.T) {
	options := simulated(func(s string, _ runner.Mode) string {
		return "Error: Error in function call\n\nCall to function \"boom\" failed: panic in function implementation: value is " +
			when(strings.Contains(s, "second"), "not known", "marked") + "\ngoroutine 1 [running]:\n"
	})
	onBad := options.Run
	options.Good = &runner.Target{Named: "good"}
	options.Run = func(ctx context.Context, p *script.Program, t runner.Target, mode runner.Mode) (result.Result, error) {
		if t.Named == "good" {
			return result.Result{Verdict: result.OK}, nil
		}
		return onBad(ctx, p, t, mode)
	}
	out, err := trial.Reduce(t.Context(), testenv.Scenario(t, threeBlocks), options)
	if err != nil {
		t.Fatal(err)
	}
	if got := string(out.Best.Format()); out.Best.Size().Blocks != 1 || !strings.Contains(got, "second") {
		t.Errorf("got:\n%s", got)
	}
}

func TestABugThatOnlyTheShortcutsShowIsNoResult(t *testing.T) {
	options := simulated(func(_ string, mode runner.Mode) string { return when(mode.Faithful, "", "Error: boom\n") })
	if _, err := trial.Reduce(t.Context(), testenv.Scenario(t, threeBlocks), options); !errors.Is(err, trial.ErrUnconfirmed) {
		t.Errorf("got %v", err)
	}
}

func TestABudgetThatIsSpentStillGivesAnAnonymousResult(t *testing.T) {
	options := simulated(func(string, runner.Mode) string { return "Error: boom\n" })
	options.Budget, options.Anonymize = time.Nanosecond, true
	out, err := trial.Reduce(t.Context(), testenv.Scenario(t, threeBlocks), options)
	if err != nil {
		t.Fatal(err)
	}
	if !out.OutOfTime || out.Best.Size().Blocks != 3 || strings.Contains(string(out.Best.Format()), "second") {
		t.Errorf("out of time: %v; got:\n%s", out.OutOfTime, out.Best.Format())
	}
}

func TestRepeatIsHonoured(t *testing.T) {
	options := simulated(func(_ string, mode runner.Mode) string {
		return when(mode.Repeat >= 5 && mode.UntilBug && mode.Cache == runner.NoCache, "Error: boom\n", "")
	})
	options.Repeat = 5
	if out, err := trial.Reduce(t.Context(), testenv.Scenario(t, threeBlocks), options); err != nil || out.Best.Size().Blocks != 0 {
		t.Errorf("got %+v, %v", out, err)
	}
}

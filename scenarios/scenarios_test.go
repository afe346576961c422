package scenarios_test

import (
	"testing"

	"github.com/tfrepro/tfrepro/harness"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
)

func TestScenarios(t *testing.T) {
	harness.Test(t, ".", harness.Options{})
}

// Every test run measures the pinned matrix, so a scenario has no reason to leave a verdict open there.
func TestVerdictsAreKnownOnThePinnedMatrix(t *testing.T) {
	programs, err := script.LoadAll(".")
	if err != nil {
		t.Fatal(err)
	}
	matrix, err := release.ParseSet(runner.DefaultMatrix)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range programs {
		for _, slip := range p.Slips {
			t.Error(slip)
		}
		for _, r := range matrix.Select(nil, false) {
			if p.Unknown.Contains(r) {
				t.Errorf("%s: verdict-unknown holds %s", p.Name, r)
			}
		}
	}
}

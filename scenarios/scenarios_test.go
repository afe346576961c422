package scenarios_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/harness"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// The corpus's verdicts are checked with the default settings, whatever the other tests use.
func TestMain(m *testing.M) {
	if os.Unsetenv("TFREPRO_TEST_FAST") != nil {
		os.Exit(1)
	}
	m.Run()
}

// Without TFREPRO_VERSIONS, each scenario runs on one release that has its bug, and on one that does not.
func TestScenarios(t *testing.T) {
	if os.Getenv("TFREPRO_VERSIONS") != "" || testing.Short() {
		harness.Test(t, ".", harness.Options{})
		return
	}
	programs, err := script.LoadAll(".")
	if err != nil {
		t.Fatal(err)
	}
	offered := testenv.Offered(t)
	for _, p := range programs {
		var versions []string
		for _, r := range testenv.BadAndGood(p, offered) {
			versions = append(versions, r.String())
		}
		if len(versions) < 2 {
			t.Logf("the sources have only %q for %s", versions, p.Name)
		}
		harness.Test(t, p.Path, harness.Options{Versions: strings.Join(versions, ",")})
	}
}

// The pinned matrix is what users run by default, so a scenario may not leave a verdict open there.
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

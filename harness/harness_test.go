package harness_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/harness"
	"github.com/tfrepro/tfrepro/harness/release"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

func TestRunner(t *testing.T) {
	testenv.Binaries(t)
	s, loadErr := harness.Load("../examples/suite/testdata/list-variable.txtar")
	r, err := harness.NewRunner(t.Context(), harness.Options{})
	if err := errors.Join(loadErr, err); err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	got, err := r.Run(t.Context(), s, release.MustParse("1.10.0"))
	if err != nil || got.Verdict != harness.Bug || got.Expected != harness.Bug || got.Line != 5 || len(got.Steps) != 1 {
		t.Fatalf("%+v, %v", got, err)
	}
	if step := got.Steps[0]; step.Command != "terraform apply -auto-approve" ||
		step.Exit != 1 || step.Duration <= 0 || !strings.Contains(step.Stderr, "Can't change") {
		t.Errorf("the step is %+v", step)
	}
	if got, err := r.Run(t.Context(), s, release.Release{}); err != nil || got.Verdict != harness.Error || got.Cause != harness.Setup {
		t.Errorf("on the zero Release: %+v, %v", got, err)
	}
}

// TestSuite starts itself again, to see a suite fail.
func TestSuite(t *testing.T) {
	if dir := os.Getenv("SUITE_UNDER_TEST"); dir != "" {
		harness.Test(t, dir, harness.Options{})
		return
	}
	testenv.Binaries(t)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"expected":  "# affected: 1.5.7\n# reported: 1.2.345\n[release:1.5.7] exists nothing",
		"regressed": "exists nothing",
		"fixed":     "# affected: 1.5.7\nstop",
		"broken":    "cd nowhere",
	} {
		if err := os.WriteFile(filepath.Join(dir, name+".txtar"), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	suite := func(env string, flags []string, wants ...string) {
		t.Helper()
		cmd := exec.Command(os.Args[0], append(flags, "-test.v", "-test.run=^TestSuite$")...)
		cmd.Env = append(os.Environ(), "SUITE_UNDER_TEST="+dir, "TFREPRO_VERSIONS=", env)
		out, _ := cmd.CombinedOutput()
		for _, want := range wants {
			if !strings.Contains(string(out), "--- "+strings.Replace(want, " ", ": TestSuite/", 1)+" ") {
				t.Errorf("no %q in:\n%s", want, out)
			}
		}
	}
	suite("A=", nil, "PASS expected/1.5.7", "PASS expected/tofu@1.11.5", "SKIP expected/1.2.345",
		"FAIL regressed/1.5.7", "FAIL fixed/1.5.7", "PASS fixed/1.9.8", "FAIL broken/1.5.7")
	suite("TFREPRO_VERSIONS=1.2.345", nil, "FAIL expected/1.2.345")
	suite("TFREPRO_CACHE="+filepath.Join(os.DevNull, "none"), []string{"-test.short"}, "SKIP regressed")
}

// go test caches a run only if it finds the log of that run's inputs.
func TestASuiteWithLiveFilesIsNotCached(t *testing.T) {
	for script, isCached := range map[string]bool{"stop": true, "# include: a=_a\nstop": false} {
		dir := t.TempDir()
		log := filepath.Join(dir, "_log")
		if err := errors.Join(os.WriteFile(filepath.Join(dir, "a.txtar"), []byte(script), 0o644), os.WriteFile(filepath.Join(dir, "_a"), nil, 0o644)); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command(os.Args[0], "-test.short", "-test.run=^TestSuite$", "-test.testlogfile="+log)
		cmd.Env = append(os.Environ(), "SUITE_UNDER_TEST="+dir)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		if _, err := os.Stat(log); (err == nil) != isCached && runtime.GOOS != "windows" { // which removes no open file
			t.Errorf("for %q the log gives %v", script, err)
		}
	}
}

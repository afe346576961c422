package harness

import (
	"context"
	"errors"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/render"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
)

// Test runs the scenarios in and below dir on a matrix of releases, as parallel subtests named
// scenario/release. A subtest fails on a bug outside the scenario's affected header, on an ok
// inside it, and on any error. On a release in its verdict-unknown header, a subtest logs the verdict,
// and fails only if the run could not be carried out. A reported release that no source has is skipped.
//
// With -short, the scenarios are only read and checked, which needs no binaries.
func Test(t *testing.T, dir string, options Options) {
	t.Helper()
	programs, loadErr := script.LoadAll(dir)
	set, pinned, err := runner.Matrix(options.Versions)
	if err := errors.Join(loadErr, err); err != nil {
		t.Fatal(err)
	}
	for _, p := range programs {
		for _, warning := range p.Warnings {
			t.Log("warning: " + warning)
		}
	}
	if slices.ContainsFunc(programs, func(p *script.Program) bool { return p.HasIncluded() }) {
		forgoTestCache()
	}
	if testing.Short() {
		for _, p := range programs {
			t.Run(p.Name, func(t *testing.T) { t.Skip("checked, and not run because of -short") })
		}
		return
	}
	ctx := t.Context()
	if deadline, ok := t.Deadline(); ok { // so that a test that is late can say where it was
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-time.Until(deadline)/50))
		t.Cleanup(cancel)
	}
	r, err := options.open(ctx)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	targets, err := r.Targets(ctx, set, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range programs {
		t.Run(p.Name, func(t *testing.T) {
			t.Parallel()
			for _, job := range runner.Jobs([]*script.Program{p}, targets, pinned) {
				t.Run(job.Target.String(), func(t *testing.T) {
					t.Parallel()
					testJob(ctx, t, r, job)
				})
			}
		})
	}
}

func testJob(ctx context.Context, t *testing.T, r *runner.Runner, job runner.Job) {
	if err := r.CheckSandbox(job.Program); err != nil {
		t.Fatalf("%v\nIf you have read it and trust it to run as you, set Options.NoSandbox, as --no-sandbox does for a command", err)
	}
	res, err := r.RunJob(ctx, job, runner.Mode{UntilBug: true})
	switch {
	case err != nil:
		t.Fatalf("not finished: %v", err)
	case res.Verdict == result.Skip:
		t.Skip(res.Message)
	case res.Unknown && !res.Surprise():
		t.Logf("%s, where the verdict is not known", res.Label())
		return
	case res.Verdict == result.Error:
		t.Fatalf("%s: %s\n%s", job.Program.Path, res.Label(), render.Transcript(res))
	case res.Surprise():
		t.Fatalf("%s: %s, but the affected header (%s) expects %s\n%s",
			job.Program.Path, res.Label(), job.Program.Affected, res.Expected, render.Transcript(res))
	}
	t.Log(res.Label())
}

// forgoTestCache keeps go test from caching this run. It does not look again at files outside the Go module, where an
// included one often is, so it would pass on a stale copy. It caches nothing if the log of a run's inputs is gone.
func forgoTestCache() {
	if log := flag.Lookup("test.testlogfile"); log != nil && log.Value.String() != "" {
		_ = os.Remove(log.Value.String())
	}
}

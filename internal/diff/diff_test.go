package diff

import (
	"testing"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/store"
)

func newRunner(tb testing.TB) *runner.Runner {
	config, err := store.ConfigFromEnv()
	if err != nil {
		tb.Fatal(err)
	}
	r, err := runner.New(tb.Context(), runner.Options{Store: config})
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

package reduce_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/reduce/trial"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/testenv"
)

// onReleases returns a checked scenario and the options that run it on real releases, which are
// fetched already. good may be "".
func onReleases(t testing.TB, s *scenario.Scenario, bad, good string) (*script.Program, trial.Options) {
	t.Helper()
	r, err := runner.New(t.Context(), runner.Options{Store: testenv.Binaries(t)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	p := check(t, s)
	target := func(name string) *runner.Target {
		target, err := r.Target(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		_ = r.Fetch(t.Context(), p, target) // a run reports a failure
		return &target
	}
	options := trial.Options{Run: r.Run, Bad: *target(bad), Jobs: runtime.GOMAXPROCS(0)}
	if good != "" {
		options.Good = target(good)
	}
	return p, options
}

func report(b *testing.B, best *testcase.Case, runs int) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s")
	b.ReportMetric(float64(runs), "runs")
	b.ReportMetric(float64(best.Size().Blocks), "blocks")
	b.ReportMetric(float64(best.Size().Lines), "lines")
	b.ReportMetric(float64(len(leaks(best.Scenario))), "secrets")
}

// BenchmarkReduce reduces and anonymises stacks around bugs of the corpus, with a good release.
func BenchmarkReduce(b *testing.B) {
	for _, bug := range buriedBugs() {
		for _, blocks := range []int{70, 700} {
			if blocks > 70 && bug.slow {
				continue
			}
			b.Run(fmt.Sprintf("%s/%d", bug.name, blocks), func(b *testing.B) {
				p, options := onReleases(b, bury(b, bug, blocks, 1), bug.bad, bug.good)
				options.Anonymize = true
				var out trial.Outcome
				for b.Loop() {
					var err error
					if out, err = trial.Reduce(b.Context(), p, options); err != nil {
						b.Fatal(err)
					}
				}
				report(b, out.Best, out.Runs)
				if testing.Verbose() {
					b.Logf("kept %v in\n%s", out.Kept, out.Best.Format())
				}
			})
		}
	}
}

// BenchmarkReduceByLines is the baseline: plain delta debugging over the lines of the same stacks.
// It is stopped at about the most runs that reduce needs.
func BenchmarkReduceByLines(b *testing.B) {
	const mostRuns = 100
	for _, bug := range buriedBugs() {
		if bug.slow {
			continue
		}
		b.Run(bug.name+"/70", func(b *testing.B) {
			p, options := onReleases(b, bury(b, bug, 70, 1), bug.bad, bug.good)
			var best *scenario.Scenario
			var runs int
			for b.Loop() {
				best, runs = deltaDebug(b.Context(), p.Scenario, options, mostRuns)
			}
			report(b, index(b, best), runs)
		})
	}
}

// deltaDebug is ddmin with complements only, and one sweep at each size. It leaves the script and
// the markers of files alone.
func deltaDebug(ctx context.Context, best *scenario.Scenario, options trial.Options, mostRuns int) (_ *scenario.Scenario, runs int) {
	lines := slices.Collect(strings.Lines(strings.TrimPrefix(string(best.Format()), best.Script)))
	seen := map[string]bool{}
	for size := len(lines) / 2; size > 0 && runs < mostRuns; size /= 2 {
		for at := 0; at < len(lines) && runs < mostRuns; {
			attempts := make([]attempt, options.Jobs)
			var group errgroup.Group
			for i := range attempts {
				a := &attempts[i]
				a.start = at + i*size
				for n, line := range lines {
					if n < a.start || n >= a.start+size || strings.HasPrefix(line, "-- ") {
						a.lines = append(a.lines, line)
					}
				}
				if source := best.Script + strings.Join(a.lines, ""); len(a.lines) < len(lines) && !seen[source] {
					seen[source] = true
					group.Go(func() error { return a.run(ctx, source, options) })
				}
			}
			_ = group.Wait() // a candidate that cannot run is one that fails
			at += options.Jobs * size
			for _, a := range slices.Backward(attempts) {
				runs += a.runs
				if a.held != nil {
					best, lines, at = a.held, a.lines, a.start
				}
			}
		}
	}
	return best, runs
}

type attempt struct {
	start, runs int
	lines       []string
	held        *scenario.Scenario
}

func (a *attempt) run(ctx context.Context, source string, options trial.Options) error {
	s, err := scenario.Parse("lines.txtar", []byte(source))
	if err != nil {
		return err
	}
	p, err := script.Check(s)
	if err != nil {
		return err
	}
	a.runs++
	if r, err := options.Run(ctx, p, options.Bad, runner.Mode{Fast: true}); err != nil || r.Verdict != result.Bug {
		return err
	}
	a.runs++
	r, err := options.Run(ctx, p, *options.Good, runner.Mode{Fast: true})
	if r.Verdict == result.OK {
		a.held = s
	}
	return err
}

package diff

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// withoutAssertions returns a scenario's steps with no assertion, no "!" or "?", and no symptom.
func withoutAssertions(tb testing.TB, p *script.Program) *script.Program {
	var lines []scenario.Line
	for _, s := range p.Steps {
		if s.Prefix = ""; s.Role() < script.ChecksOutput {
			lines = append(lines, assertion.Unmarked(s.Line))
		}
	}
	bare, err := assertion.Rewrite(p, p.Path, assertion.CarriedHeaders(p, release.Build{}, "requires", "repeat"), lines)
	if err != nil {
		tb.Fatal(err)
	}
	return bare
}

// BenchmarkCorpusEdges measures how well a comparison finds the corpus's edges without their assertions.
// A true edge is a pair of neighbouring Terraform releases of which one is bug and one ok. Any other
// pair that is split counts as a false split, unless testdata/real-differences.txt says what is real
// about it. It lists the misses and the splits.
func BenchmarkCorpusEdges(b *testing.B) {
	r := newRunner(b)
	programs, err := script.LoadAll("../../scenarios")
	if err != nil {
		b.Fatal(err)
	}
	labels, err := os.ReadFile("testdata/real-differences.txt")
	if err != nil {
		b.Fatal(err)
	}
	targets, jobs := targetsOf(b, r, "all"), runtime.GOMAXPROCS(0)
	var edges, seen, others, split, falselySplit float64
	for range b.N {
		for _, p := range programs {
			truth, err := r.RunAll(b.Context(), runner.Jobs([]*script.Program{p}, targets, false), jobs, runner.Mode{Cache: runner.UseCache, UntilBug: true})
			if err != nil {
				b.Fatal(err)
			}
			c, err := New(r, withoutAssertions(b, p), Options{Jobs: jobs}).Compare(b.Context(), targets, release.Build{})
			if err != nil {
				b.Fatal(err)
			}
			truth = slices.DeleteFunc(truth, func(r result.Result) bool { return !r.Decided() })
			for i := 1; i < len(truth); i++ {
				name := fmt.Sprintf("%s %s %s", p.Name, truth[i-1].Build, truth[i].Build)
				at := slices.IndexFunc(c.Changes, func(c result.Change) bool { return c.Before == truth[i-1].Build && c.After == truth[i].Build })
				switch isEdge := truth[i-1].Verdict != truth[i].Verdict; {
				case isEdge && at >= 0:
					edges, seen = edges+1, seen+1
				case isEdge:
					edges++
					fmt.Printf("missed: %s\n", name)
				case at < 0:
					others++
				case strings.Contains(string(labels), "\n"+name+":"):
					others, split = others+1, split+1
				default:
					others, split, falselySplit = others+1, split+1, falselySplit+1
					fmt.Printf("split: %s: %.600s\n", name, fmt.Sprint(c.Changes[at].Differences))
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(edges, "edges")
	b.ReportMetric(100*seen/edges, "edges-seen-%")
	b.ReportMetric(others, "other-pairs")
	b.ReportMetric(100*split/others, "split-%")
	b.ReportMetric(100*falselySplit/others, "falsely-split-%")
}

// BenchmarkAgainstRun times a comparison against a plain run of the same scenarios on the same
// releases, both with no cached result, and then the comparison from the cache.
func BenchmarkAgainstRun(b *testing.B) {
	r := newRunner(b)
	programs, err := script.LoadAll("../../scenarios")
	if err != nil {
		b.Fatal(err)
	}
	set, _, err := runner.Matrix("")
	if err != nil {
		b.Fatal(err)
	}
	targets, jobs := targetsOf(b, r, set.String()), runtime.GOMAXPROCS(0)
	var run, fresh, slowestCached time.Duration
	timed := func(f func() error) time.Duration {
		start := time.Now()
		if err := f(); err != nil {
			b.Fatal(err)
		}
		return time.Since(start)
	}
	for range b.N {
		for i := 0; i < len(programs); i += 5 {
			p := programs[i]
			compare := func(o Options) func() error {
				return func() error { _, err := New(r, p, o).Compare(b.Context(), targets, release.Build{}); return err }
			}
			run += timed(func() error {
				_, err := r.RunAll(b.Context(), runner.Jobs([]*script.Program{p}, targets, false), jobs, runner.Mode{Cache: runner.RefreshCache})
				return err
			})
			fresh += timed(compare(Options{Jobs: jobs, Fresh: true}))
			if !readsClockRE().Match(p.Format()) { // such a scenario is never taken from the cache
				slowestCached = max(slowestCached, timed(compare(Options{Jobs: jobs})))
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(fresh.Seconds()/run.Seconds(), "times-run")
	b.ReportMetric(slowestCached.Seconds(), "slowest-cached-s")
}

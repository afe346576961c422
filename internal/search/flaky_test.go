package search

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tfrepro/tfrepro/internal/testenv"
)

type outcome struct{ right, wrong, refused, runs, plainRight int }

const trials = 2000

// simulate bisects between the ends of 185 items, the way that a bisect of releases does, with a
// bug that begins at a random one and shows at the given rate.
func simulate(t *testing.T, rate float64, repeat int) (o outcome) {
	const n = 185
	random := rand.New(rand.NewPCG(uint64(rate*100), uint64(repeat)))
	for range trials {
		firstBad := 1 + random.IntN(n-1)
		probe := func(i, times int) (tally Tally) {
			for ; tally.Runs < times && tally.Bugs == 0; tally.Runs++ {
				if i >= firstBad && random.Float64() < rate {
					tally.Bugs++
				}
			}
			return tally
		}
		l := &Line{Len: n, Sampler: &Sampler[int]{}}
		l.Test = func(_ context.Context, i int) (Tally, error) {
			tally := probe(i, map[bool]int{false: repeat, true: 1}[l.tested(i)])
			o.runs += tally.Runs
			return tally, nil
		}
		if err := l.Retry(t.Context(), n-1, RetryRuns); err != nil || l.Probe(t.Context(), 0) != nil {
			t.Fatal(err)
		}
		if !l.Tally(n - 1).Bad() {
			o.refused++
		} else if e, _ := l.Edge(t.Context(), n-1, 0); e.Bad == firstBad {
			o.right++
		} else {
			o.wrong++
		}
		good, bad := 0, n-1
		for bad-good > 1 {
			if middle := (good + bad) / 2; probe(middle, repeat).Bad() {
				bad = middle
			} else {
				good = middle
			}
		}
		if bad == firstBad {
			o.plainRight++
		}
	}
	return o
}

func TestFlakySimulation(t *testing.T) {
	table := "| The bug shows in | `--repeat` | Right | Wrong | Refused | Mean runs | A plain bisect is right |\n|--:|--:|--:|--:|--:|--:|--:|\n"
	percent := func(n int) string { return fmt.Sprintf("%.1f%%", 100*float64(n)/trials) }
	for _, rate := range []float64{0.2, 0.5, 0.9, 1} {
		for _, repeat := range []int{1, 5} {
			o := simulate(t, rate, repeat)
			if o.wrong > trials/100 || o.refused > trials/50 || (rate == 1 && o.right != trials) {
				t.Errorf("rate %v, repeat %d: %+v in %d trials", rate, repeat, o, trials)
			}
			table += fmt.Sprintf("| %.0f%% | %d | %s | %s | %s | %.0f | %s |\n",
				rate*100, repeat, percent(o.right), percent(o.wrong), percent(o.refused), float64(o.runs)/trials, percent(o.plainRight))
		}
	}
	const path = "../../docs/bisecting.md"
	page, err := os.ReadFile(path)
	old := regexp.MustCompile(`(?m)^\| The bug shows in .*\n(\|.*\n)*`).FindString(string(page))
	if err != nil || old == "" {
		t.Fatalf("%s has no table (%v); it should be:\n%s", path, err, table)
	}
	testenv.Generated(t, path, strings.Replace(string(page), old, table, 1))
}

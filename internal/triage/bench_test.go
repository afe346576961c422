package triage

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
)

// BenchmarkReports triages each report of testdata/reports in full, with real schemas and no cached run.
// A scenario is right if it is bug on the bad release of testdata/truth.tsv and ok on the good one, and
// wrong if it is the other way round on either.
func BenchmarkReports(b *testing.B) {
	r := newRunner(b)
	var right, wrong float64
	var seconds []float64
	for range b.N {
		for _, s := range samples(b) {
			if !strings.HasPrefix(s.path, "testdata/reports/") {
				continue
			}
			start := time.Now()
			in, err := intake.Open(b.Context(), s.path, nil, intake.Options{Store: r.Store, RealSchemas: true})
			if err != nil {
				b.Fatal(err)
			}
			saved := map[string]*script.Program{}
			ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
			res, err := Run(ctx, r, in, Options{Jobs: runtime.GOMAXPROCS(0), Fresh: true, Scratch: b.TempDir(), Save: func(name string, p *script.Program) error {
				saved[name] = p
				return nil
			}, Reply: func(result.Triage) error { return nil }})
			if cancel(); err != nil {
				b.Fatal(err)
			}
			seconds = append(seconds, time.Since(start).Seconds())
			isRight, isWrong := saved[scenario.BugFile] != nil, false
			for name, want := range s.truth {
				if saved[scenario.BugFile] != nil && want != result.Skip {
					got := result.Verdict(verdictsOn(b, saved[scenario.BugFile], name))
					isRight, isWrong = isRight && got == want, isWrong || (got != want && (got == result.OK || got == result.Bug))
				}
			}
			if isRight {
				right++
			} else if isWrong {
				wrong++
			}
			fmt.Printf("%s: %s, right: %t, in %.0f s\n", filepath.Base(s.path), res.Outcome, isRight, seconds[len(seconds)-1])
		}
	}
	slices.Sort(seconds)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(right/float64(b.N), "right")
	b.ReportMetric(wrong/float64(b.N), "wrong")
	b.ReportMetric(seconds[len(seconds)/2], "median-s")
}

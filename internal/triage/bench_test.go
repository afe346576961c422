package triage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/intake"
	"github.com/tfrepro/tfrepro/internal/script"
)

// BenchmarkReports triages each report of testdata/reports in full, with real schemas and no cached run.
// A scenario is right if it is bug on the bad release of testdata/truth.tsv and ok on the good one, and
// wrong if it is the other way round on either.
func BenchmarkReports(b *testing.B) {
	r := newRunner(b)
	truth, err := os.ReadFile("testdata/truth.tsv")
	if err != nil {
		b.Fatal(err)
	}
	var right, wrong float64
	var seconds []float64
	for range b.N {
		for _, row := range strings.Split(strings.TrimSpace(string(truth)), "\n")[1:] {
			name, versions, _ := strings.Cut(strings.TrimSuffix(strings.Replace(strings.ReplaceAll(row, "\t", ","), ",", "\t", 1), ",none"), "\t")
			paths, _ := filepath.Glob("testdata/reports/" + name + ".*")
			start := time.Now()
			in, err := intake.Open(b.Context(), paths[0], nil, intake.Options{Store: r.Store, RealSchemas: true})
			if err != nil {
				b.Fatal(err)
			}
			saved := map[string]*script.Program{}
			ctx, cancel := context.WithTimeout(b.Context(), 5*time.Minute)
			res, err := Run(ctx, r, in, Options{Jobs: runtime.GOMAXPROCS(0), Fresh: true, Scratch: b.TempDir(), Save: func(name string, p *script.Program) error {
				saved[name] = p
				return nil
			}})
			if cancel(); err != nil {
				b.Fatal(err)
			}
			seconds = append(seconds, time.Since(start).Seconds())
			verdicts := ""
			if bug := saved[BugFile]; bug != nil {
				verdicts = verdictsOn(b, bug, versions)
			}
			if verdicts == "bug" || verdicts == "bug ok" {
				right++
			} else if strings.HasPrefix(verdicts, "ok") || strings.HasSuffix(verdicts, " bug") {
				wrong++
			}
			fmt.Printf("%s: %s, %q, in %.0f s\n", name, res.Outcome, verdicts, seconds[len(seconds)-1])
		}
	}
	slices.Sort(seconds)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(right/float64(b.N), "right")
	b.ReportMetric(wrong/float64(b.N), "wrong")
	b.ReportMetric(seconds[len(seconds)/2], "median-s")
}

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tfrepro/tfrepro/internal/backlog"
	"github.com/tfrepro/tfrepro/internal/result"
)

// BenchmarkBacklog triages the sample reports, over and over, as 200 issues. Each has a title of its own, which goes
// into its scenarios, so that no run of another's is found in the cache. TFREPRO_BENCH_REPORTS names another folder of
// reports to take.
func BenchmarkBacklog(b *testing.B) {
	const size = 200
	tfrepro, dir := build(b), b.TempDir()
	var paths []string
	folders := []string{"../internal/triage/testdata/reports", "../internal/intake/testdata/issues"}
	if other := os.Getenv("TFREPRO_BENCH_REPORTS"); other != "" {
		folders = []string{other}
	}
	for _, folder := range folders {
		found, err := filepath.Glob(filepath.Join(folder, "*.md"))
		must(b, err)
		paths = append(paths, found...)
	}
	type issue struct {
		Number int    `json:"number"`
		Title  string `json:"title"`
		Body   string `json:"body"`
	}
	var issues []issue
	for n := range size {
		body, err := os.ReadFile(paths[n%len(paths)])
		must(b, err)
		title := ""
		if first, _, _ := strings.Cut(string(body), "\n"); strings.HasPrefix(first, "# ") {
			title = first[2:]
		}
		issues = append(issues, issue{n + 1, fmt.Sprint(title, " (", time.Now().UnixNano(), ")"), string(body)})
	}
	list, err := json.Marshal(issues)
	must(b, err)
	must(b, os.WriteFile(filepath.Join(dir, "issues.json"), list, 0o644))
	out := filepath.Join(dir, "out")
	args := []string{"triage", filepath.Join(dir, "issues.json"), "-o", out, "--schema", "none"}
	for b.Loop() {
		cmd := exec.Command(tfrepro.path, args...)
		started := time.Now()
		must(b, cmd.Start())
		ended := make(chan error)
		go func() { ended <- cmd.Wait() }()
		// The harness's own peak, which its usage at the end would mix with that of Terraform.
		var atQuarter, peak float64
		for running := true; running; {
			select {
			case <-ended:
				running = false
			case <-time.After(time.Second):
				peak = max(peak, peakOf(cmd.Process.Pid))
				if done, _ := filepath.Glob(filepath.Join(out, "*", "triage.json")); len(done) <= size/4 {
					atQuarter = peak
				}
			}
		}
		b.ReportMetric(time.Since(started).Minutes(), "minutes")
		b.ReportMetric(atQuarter, "MiB-after-50")
		b.ReportMetric(peak, "MiB-after-200")
	}
	sorted, err := backlog.Read(out)
	must(b, err)
	for _, pile := range result.Piles() {
		b.ReportMetric(float64(len(sorted.In(pile))), string(pile))
	}
	var missed, others float64
	sample := func(name string) string { n, _ := strconv.Atoi(name); return paths[(n-1)%len(paths)] }
	for i, r := range sorted.Reports {
		if r.DuplicateOf != "" && sample(r.DuplicateOf) != sample(r.Name) {
			others++
			b.Logf("%s is a duplicate of %s", filepath.Base(sample(r.Name)), filepath.Base(sample(r.DuplicateOf)))
		} else if r.DuplicateOf == "" && r.Outcome == result.Reproduced && i >= len(paths) {
			missed++
			b.Logf("a copy of %s is no duplicate", filepath.Base(sample(r.Name)))
		}
	}
	b.ReportMetric(missed, "copies-missed")
	b.ReportMetric(others, "duplicates-of-others")
	b.ReportMetric(float64(sorted.Undone()), "unfinished")
	tfrepro.mayFail = true
	b.ReportMetric(tfrepro.run(args...).wall, "s-again")
}

func peakOf(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	m := append(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status), nil, nil)
	kB, _ := strconv.ParseFloat(string(m[1]), 64)
	return kB / 1024
}

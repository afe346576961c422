package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tfrepro/tfrepro/internal/runner"
)

// workload is plain testscript, so that stock testscript can run it too.
const workload = `exec terraform init
exec terraform apply -auto-approve
exec terraform plan
stdout 'No changes'
-- main.tf --
resource "null_resource" "a" {}

resource "local_file" "b" {
  filename = "b.txt"
  content  = null_resource.a.id
}
`

const rounds = 5

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A command is the tfrepro program, built as users get it.
type command struct {
	b    *testing.B
	path string
	env  []string
	// mayFail allows status 1, which a search with no answer has.
	mayFail bool
}

func build(b *testing.B) command {
	path := filepath.Join(b.TempDir(), "tfrepro")
	if out, err := exec.Command("go", "build", "-o", path, "../cmd/tfrepro").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return command{b: b, path: path}
}

type usage struct {
	wall float64
	// own and children are CPU time, in clock ticks.
	own, children float64
	peakMiB       float64
	stdout        string
}

func (c command) run(args ...string) usage {
	c.b.Helper()
	out, err := os.Create(filepath.Join(c.b.TempDir(), "out"))
	must(c.b, err)
	defer out.Close()
	cmd := exec.Command(c.path, args...)
	cmd.Env, cmd.Stdout = append(os.Environ(), c.env...), out
	started := time.Now()
	must(c.b, cmd.Start())
	// Until it is reaped, the kernel keeps its own time apart from that of its children.
	for err = syscall.EINTR; err == syscall.EINTR; { //nolint:errorlint // a raw system call wraps nothing
		err = unix.Waitid(unix.P_PID, cmd.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil)
	}
	u := usage{wall: time.Since(started).Seconds()}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", cmd.Process.Pid))
	must(c.b, err)
	for i, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[11:15] {
		ticks, _ := strconv.ParseFloat(field, 64)
		if i < 2 {
			u.own += ticks
		} else {
			u.children += ticks
		}
	}
	err = cmd.Wait()
	stdout, _ := os.ReadFile(out.Name())
	u.stdout = string(stdout)
	if err != nil && (!c.mayFail || cmd.ProcessState.ExitCode() != 1) {
		c.b.Fatalf("tfrepro %v: %v\n%.2000s", args, err, stdout)
	}
	// This is the larger of its own peak and any child's, so it never understates.
	u.peakMiB = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	return u
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// scenarios writes n scenarios that differ only in a comment.
func scenarios(b *testing.B, n int, content string) (dir string) {
	dir = b.TempDir()
	for i := range n {
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprintf("s%d.txtar", i)), fmt.Appendf(nil, "# %d\n%s", i, content), 0o644))
	}
	return dir
}

func BenchmarkMatrix(b *testing.B) {
	tfrepro, dir := build(b), scenarios(b, 1, workload)
	args := []string{"run", dir, "--versions", runner.DefaultMatrix}
	tfrepro.run(args...)
	stock := newStock(b, dir)
	var theirs, ours, faithful, cached []float64
	var own, children float64
	for b.Loop() {
		for range rounds {
			theirs = append(theirs, stock.run())
			faithful = append(faithful, tfrepro.run(append(args, "--fresh", "--faithful")...).wall)
			u := tfrepro.run(append(args, "--fresh")...)
			ours, own, children = append(ours, u.wall), own+u.own, children+u.children
			cached = append(cached, tfrepro.run(args...).wall)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(theirs), "stock-s")
	b.ReportMetric(median(ours), "tfrepro-s")
	b.ReportMetric(median(ours)/median(theirs), "of-stock")
	b.ReportMetric(median(faithful)/median(theirs), "faithful-of-stock")
	b.ReportMetric(100*own/children, "own-cpu-%")
	b.ReportMetric(median(cached), "cached-s")
}

func BenchmarkBisectFromAnEmptyCache(b *testing.B) {
	tfrepro := build(b)
	var releases []string
	for line := range strings.Lines(tfrepro.run("releases", "all").stdout) {
		releases = append(releases, strings.Fields(line)[0])
	}
	releases = releases[1:]
	cold := func(run func()) float64 {
		cache := b.TempDir()
		tfrepro.env = []string{"TFREPRO_CACHE=" + cache}
		started := time.Now()
		run()
		seconds := time.Since(started).Seconds()
		must(b, os.RemoveAll(cache))
		return seconds
	}
	var inTurn float64
	var bisects []float64
	for b.Loop() {
		dir := scenarios(b, 1, workload)
		inTurn = cold(func() {
			for _, r := range releases {
				tfrepro.run("run", dir, "--versions", r)
			}
		})
		// The time depends on where the edge is, so it is put at five places, evenly spread.
		for i := range 5 {
			edge := releases[(2*i+1)*len(releases)/10]
			dir := scenarios(b, 1, strings.Replace(workload, "--", "[release:>= "+edge+"] [symptom] exists nothing\n--", 1))
			bisects = append(bisects, cold(func() {
				answer := tfrepro.run("bisect", filepath.Join(dir, "s0.txtar"), "--good", releases[0], "--bad", releases[len(releases)-1])
				if !strings.Contains(answer.stdout, "first bad "+edge+"\n") {
					b.Fatalf("the edge is %s, and the answer %s", edge, answer.stdout)
				}
			}))
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(releases)), "releases")
	b.ReportMetric(inTurn, "in-turn-s")
	b.ReportMetric(median(bisects), "bisect-s")
	b.ReportMetric(median(bisects)/inTurn, "of-in-turn")
	b.ReportMetric(slices.Max(bisects)/inTurn, "worst-of-in-turn")
}

func BenchmarkManyCells(b *testing.B) {
	tfrepro := build(b)
	tfrepro.run("releases", "install", runner.DefaultMatrix)
	run := func(n int) usage {
		return tfrepro.run("run", scenarios(b, n/8, "terraform version\nstdout v\n"),
			"--versions", runner.DefaultMatrix, "--fresh", "--json")
	}
	var few, many usage
	for b.Loop() {
		few, many = run(400), run(4000)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(few.wall, "400-cells-s")
	b.ReportMetric(many.wall, "4000-cells-s")
	b.ReportMetric(many.wall/few.wall, "times")
	b.ReportMetric(many.peakMiB, "peak-MiB")
}

// BenchmarkLargeScenario loads and runs scenarios from the usual size up to the limit.
func BenchmarkLargeScenario(b *testing.B) {
	tfrepro := build(b)
	stub := filepath.Join(b.TempDir(), "terraform")
	must(b, os.WriteFile(stub, []byte("#!/bin/sh\n"), 0o755)) // so that only the harness is measured
	for _, files := range []int{100, 1000, 10_000} {
		var content strings.Builder
		content.WriteString("terraform init\n")
		for i := range files {
			fmt.Fprintf(&content, "-- m%d/f%d.tf --\n", i%100, i)
			for j := range 80 {
				fmt.Fprintf(&content, "resource \"terraform_data\" \"r%d_%d\" {\n  input = \"some words, %d\"\n}\n", i, j, j)
			}
		}
		dir := scenarios(b, 1, content.String())
		b.Run(fmt.Sprintf("%d-files", files), func(b *testing.B) {
			var u usage
			for b.Loop() {
				u = tfrepro.run("run", dir, "--versions", "1.5.7="+stub, "--fresh")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(content.Len())/(1<<20), "size-MiB")
			b.ReportMetric(u.wall, "s")
			b.ReportMetric(u.peakMiB, "peak-MiB")
		})
	}
}

package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Job is one cell of a matrix.
type Job struct {
	Program *script.Program
	Target  Target
	// Optional makes it a skip, and not an error, if no source has the release.
	Optional bool
}

// Jobs returns every scenario on every target, target by target. With reported, each scenario also
// runs on the release that it was reported on, if that can be had.
func Jobs(programs []*script.Program, targets []Target, reported bool) []Job {
	var jobs []Job
	asked := map[release.Release]bool{}
	for _, t := range targets {
		asked[t.Release] = true
		for _, p := range programs {
			jobs = append(jobs, Job{Program: p, Target: t})
		}
	}
	for _, p := range programs {
		if reported && !p.Reported.IsZero() && !asked[p.Reported] {
			for _, t := range targets { // once for each choice of providers
				if t.Core() == targets[0].Core() {
					jobs = append(jobs, Job{Program: p, Target: Target{Build: release.Build{Release: p.Reported, Varied: t.Varied}, byDefault: true}, Optional: true})
				}
			}
		}
	}
	return jobs
}

// RunJob is Run for a job.
func (r *Runner) RunJob(ctx context.Context, job Job, mode Mode) (result.Result, error) {
	res, err := r.Run(ctx, job.Program, job.Target, mode)
	if job.Optional && res.Cause == result.Unavailable {
		if _, missing := r.Store.Core(ctx, job.Target.Release); missing != nil {
			res.Verdict, res.Cause, res.Optional, res.Message = result.Skip, "", true, "the reported release: "+res.Message
		}
	}
	return res, err
}

// RunAll runs jobs, parallel at a time, shows their progress, and returns their results in order.
// If ctx ends, the results so far come with its error.
func (r *Runner) RunAll(ctx context.Context, jobs []Job, parallel int, mode Mode) ([]result.Result, error) {
	// Downloads wait on the network, so one runs ahead of the jobs.
	fetching, stopFetching := context.WithCancel(ctx)
	var ahead sync.WaitGroup
	ahead.Go(func() {
		for _, job := range jobs {
			if fetching.Err() == nil && !r.IsReady(job.Target) {
				_ = r.Fetch(fetching, job.Program, job.Target) // the job reports a failure
			}
		}
	})
	defer ahead.Wait()
	defer stopFetching()

	bar := r.Progress.Bar("running")
	if mode.Quiet { // the caller may have a bar of its own
		defer bar.Remove()
	} else {
		defer r.Progress.Stop()
	}
	var results []result.Result
	var active []result.Cell
	count := func() string { return fmt.Sprintf("%d/%d", len(results), len(jobs)) }
	show := func() { bar.Set(int64(len(results)), int64(len(jobs)), count()+" "+nameRunning(active)) }
	show()
	evidence := 0
	var mu sync.Mutex
	var running errgroup.Group
	running.SetLimit(parallel)
	for _, job := range jobs {
		if ctx.Err() != nil {
			break
		}
		running.Go(func() error {
			cell := result.Cell{Scenario: job.Program.Name, Build: job.Target.Build}
			mu.Lock()
			active = append(active, cell)
			show()
			mu.Unlock()
			res, err := r.RunJob(ctx, job, mode)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if mode.Survey == "" { // a comparison needs all of it
				evidence += trimEvidence(&res, evidence)
			}
			results = append(results, res)
			active = slices.DeleteFunc(active, func(c result.Cell) bool { return c == cell })
			show()
			if mode.NoExpectation {
				res.Expected, res.Unknown = res.Verdict, false
			}
			verdict := r.Progress.Verdict(res)
			if mode.Survey != "" && res.Verdict == result.OK {
				verdict = "observed"
			}
			if !mode.Quiet && (!r.Progress.Live || res.Surprise()) {
				r.Progress.Printf("[%s] %s: %s", count(), text.Plain(res.Cell().String()), verdict)
			}
			return nil
		})
	}
	_ = running.Wait() // a job's only error is that of ctx
	result.Sort(results)
	return results, ctx.Err()
}

// nameRunning names the cell that has run longest, since that is the one which a user waits for.
// The release comes first, so that a narrow terminal cuts the scenario's name and not the release's.
func nameRunning(active []result.Cell) string {
	if len(active) == 0 {
		return ""
	}
	return text.Plain(active[0].Build.String() + ": " + active[0].Scenario)
}

// trimEvidence bounds the memory of a large matrix, and returns the size of what res keeps. Once the
// results so far hold too much, those that are as expected keep only the ends of their output.
func trimEvidence(res *result.Result, soFar int) (size int) {
	const budget = 32 << 20
	for i := range res.Steps {
		step := &res.Steps[i]
		if soFar > budget && (!res.Surprise() || soFar > 2*budget) {
			step.Stdout, step.Stderr = text.Clip(step.Stdout, 1<<10), text.Clip(step.Stderr, 2<<10)
			step.Diagnostics, step.Document = slices.Clone(step.Diagnostics[:min(len(step.Diagnostics), 2)]), nil
		}
		size += len(step.Stdout) + len(step.Stderr)
		if step.Document != nil {
			size += len(step.Document.Objects) << 10 // about what an object takes
		}
	}
	return size
}

// A Shard is part Index of Count of a matrix, counted from 1.
type Shard struct{ Index, Count int }

// ParseShard reads "2/8".
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, errIndex := strconv.Atoi(index)
	n, errCount := strconv.Atoi(count)
	if errIndex != nil || errCount != nil || i < 1 || i > n {
		return Shard{}, fmt.Errorf("%q is not a shard; write i/n with i from 1 to n, as in 2/8", text)
	}
	return Shard{i, n}, nil
}

// Split returns the shard's jobs, and the plan of the whole run. Releases are dealt out in turn,
// so that a shard downloads only its own and has old and new ones alike.
func (s Shard) Split(jobs []Job) ([]Job, *result.Plan) {
	plan := &result.Plan{}
	var own []Job
	turns := map[release.Build]int{}
	for _, job := range jobs {
		name := job.Target.Build
		if _, seen := turns[name]; !seen {
			turns[name] = len(turns)
			if !job.Optional {
				plan.Releases = append(plan.Releases, name)
			}
		}
		if job.Optional {
			plan.More = append(plan.More, result.Cell{Scenario: job.Program.Name, Build: name})
		} else if turns[name] == 0 {
			plan.Scenarios = append(plan.Scenarios, job.Program.Name)
		}
		if turns[name]%s.Count == s.Index-1 {
			own = append(own, job)
		}
	}
	slices.Sort(plan.Scenarios)
	return own, plan
}

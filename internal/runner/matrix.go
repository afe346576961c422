package runner

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/script"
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
	names := map[string]bool{}
	for _, t := range targets {
		names[t.Name] = true
		for _, p := range programs {
			jobs = append(jobs, Job{Program: p, Target: t})
		}
	}
	for _, p := range programs {
		if reported && !p.Reported.IsZero() && !names[p.Reported.String()] {
			jobs = append(jobs, Job{Program: p, Target: TargetOf(p.Reported), Optional: true})
		}
	}
	return jobs
}

// RunJob is Run for a job.
func (r *Runner) RunJob(ctx context.Context, job Job, mode Mode) (result.Result, error) {
	res, err := r.Run(ctx, job.Program, job.Target, mode)
	if job.Optional && res.Cause == result.Unavailable {
		if _, missing := r.Store.Core(ctx, job.Target.Release); missing != nil {
			res = res.Excuse()
		}
	}
	return res, err
}

// RunAll runs jobs, parallel at a time, and returns their results in the same order. done, if not
// nil, sees each result first, one at a time, and may change it. If ctx ends, the results so far
// come with its error, and the others are zero.
func (r *Runner) RunAll(ctx context.Context, jobs []Job, parallel int, mode Mode, done func(*result.Result)) ([]result.Result, error) {
	// Downloads wait on the network, so one runs ahead of the jobs.
	fetching, stopFetching := context.WithCancel(ctx)
	var ahead sync.WaitGroup
	ahead.Go(func() {
		for _, job := range jobs {
			if fetching.Err() == nil && job.Target.Binary == nil && !r.Store.Has(job.Target.Release) {
				r.Fetch(fetching, job.Program, job.Target)
			}
		}
	})
	defer ahead.Wait()
	defer stopFetching()

	results := make([]result.Result, len(jobs))
	var mu sync.Mutex
	var running errgroup.Group
	running.SetLimit(parallel)
	for i, job := range jobs {
		if ctx.Err() != nil {
			break
		}
		running.Go(func() error {
			res, err := r.RunJob(ctx, job, mode)
			mu.Lock()
			defer mu.Unlock()
			if err == nil && done != nil {
				done(&res)
			}
			results[i] = res
			return err
		})
	}
	_ = running.Wait() // a job's only error is that of ctx
	return results, ctx.Err()
}

package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/proc"
	"github.com/tfrepro/tfrepro/internal/result"
)

// A crowd keeps track of the runs that are under way, so that one of them can have the machine to itself.
type crowd struct {
	// turn is shared by ordinary runs, and held alone by one that confirms a hang.
	turn             sync.RWMutex
	started, running atomic.Int64
}

// maxSlowdown is the most that a time limit is stretched on a machine that other programs keep busy.
const maxSlowdown = 10

// attempt runs the script once. A step may reach its time limit only because the machine is busy,
// so a hang counts as the bug only if it shows in a run that had the machine to itself.
func (r *Runner) attempt(ctx context.Context, c *cell) (result.Result, error) {
	limit := cmp.Or(c.mode.Timeout, c.program.Timeout)
	r.crowd.turn.RLock()
	number, alone := r.crowd.started.Add(1), r.crowd.running.Add(1) == 1
	res, err := r.once(ctx, c, limit)
	alone = alone && r.crowd.started.Load() == number
	r.crowd.running.Add(-1)
	r.crowd.turn.RUnlock()
	if err != nil || !claimsHang(res) || c.mode.Fast {
		return res, err
	}

	r.crowd.turn.Lock()
	defer r.crowd.turn.Unlock()
	slowdown := proc.Slowdown()
	if alone && slowdown == 1 {
		return res, nil
	}
	if res.Kept != "" {
		_ = fsx.RemoveAll(res.Kept)
	}
	// Other programs cannot be stopped, so the limit is stretched by the share of the cores that they take.
	res, err = r.once(ctx, c, time.Duration(float64(limit)*min(slowdown, maxSlowdown)))
	hangs := res.Kind == observe.KindHang || claimsHang(res)
	onlyWithMoreTime := !hangs && slices.ContainsFunc(res.Steps, func(s result.Step) bool { return s.Seconds > limit.Seconds() })
	if onlyWithMoreTime || (hangs && slowdown > maxSlowdown) {
		res = result.Result{
			Verdict: result.Error, Cause: result.Timeout, Steps: res.Steps, Kept: res.Kept,
			Message: fmt.Sprintf("a step took more than %s, but other programs keep the machine busy, so that may be no hang", limit),
		}
	}
	return res, err
}

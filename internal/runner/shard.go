package runner

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepro/tfrepro/internal/result"
)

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
	turns := map[string]int{}
	for _, job := range jobs {
		name := job.Target.Name
		if _, seen := turns[name]; !seen {
			turns[name] = len(turns)
			if !job.Optional {
				plan.Releases = append(plan.Releases, name)
			}
		}
		if job.Optional {
			plan.More = append(plan.More, result.Cell{Scenario: job.Program.Name, Release: name})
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

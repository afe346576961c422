package bisect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
)

// An unlikeness is the test of a bisect for a change. It gives bug for a target that behaves unlike a reference.
type unlikeness struct {
	study *diff.Study

	mu sync.Mutex
	// targets holds all that was tested, under the names that an answer's edges give them.
	targets map[release.Build]runner.Target
	// ends are the first two that were compared, the good one first.
	ends []runner.Target
	// axis is the source of the provider whose versions are searched, or "".
	axis string
}

func (u *unlikeness) test(ctx context.Context, reference, t runner.Target, runs int) *result.Result {
	change, res, _ := u.study.Between(ctx, reference, t, runs) // its only error is that of ctx
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, target := range []runner.Target{reference, t} {
		name := target.Build
		if u.axis != "" {
			name = release.Build{Release: target.VersionOf(u.axis)}
		}
		u.targets[name] = target
	}
	if u.ends == nil && reference.Build != t.Build {
		u.ends = []runner.Target{reference, t}
	}
	if len(change.Differences) > 0 {
		res.Verdict, res.Bugs, res.Line, res.Message = result.Bug, 1, change.Differences[0].Line, change.Differences[0].String()
	}
	if res.Decided() {
		res.Steps = nil // they are whole, and would make the answer large
	}
	return &res
}

// ChangeInReleases is Releases with no assertion. Both ends must be given.
func (b *Bisector) ChangeInReleases(ctx context.Context, study *diff.Study, req Request) (*result.Answer, error) {
	u := &unlikeness{study: study}
	if req.Axis != nil {
		u.axis = req.Axis.Source.String()
	}
	return b.changes(ctx, u, func(good *runner.Target) (*result.Answer, error) {
		if good != nil {
			req.Good = good
		}
		return b.Releases(ctx, req)
	})
}

// ChangeInCommits is Commits with no assertion.
func (b *Bisector) ChangeInCommits(ctx context.Context, study *diff.Study, req CommitRequest) (*result.Answer, error) {
	return b.changes(ctx, &unlikeness{study: study}, func(good *runner.Target) (*result.Answer, error) {
		if good != nil {
			req.Good = good.Commit
		}
		return b.Commits(ctx, req)
	})
}

// changes finds an edge between what behaves like the good end and what does not. Its far side is then
// the good end of the next search, until that side behaves like the bad end. So each change is found,
// except one that is undone before the search looks.
func (b *Bisector) changes(ctx context.Context, u *unlikeness, search func(good *runner.Target) (*result.Answer, error)) (*result.Answer, error) {
	b.unlike, u.targets = u, map[release.Build]runner.Target{}
	defer func() { b.unlike = nil }()
	total := &result.Answer{Confidence: 1, Main: -1}
	var good *runner.Target
	for passed := map[release.Build]bool{}; ; {
		a, err := search(good)
		if a == nil {
			return nil, err
		}
		total.Axis, total.Confidence, total.Notes = a.Axis, total.Confidence*a.Confidence, append(total.Notes, a.Notes...)
		total.Probes, total.Untried = append(total.Probes, a.Probes...), append(total.Untried, a.Untried...)
		if err != nil {
			return total, err
		}
		if total.Subjects == nil {
			total.Subjects = a.Subjects
		}
		maps.Copy(total.Subjects, a.Subjects)
		edge := cmp.Or(a.Ranges[0].Start, a.Ranges[0].End)
		near, far := u.targets[edge.Good], u.targets[edge.Bad]
		change, _, err := u.study.Between(ctx, near, far, 1)
		if err != nil {
			return total, err
		}
		total.Ranges, total.Changes = append(total.Ranges, a.Ranges[0]), append(total.Changes, change)
		isMain, left, err := u.progress(ctx, far)
		if err != nil {
			return total, err
		}
		if total.Main < 0 && (isMain || !left) {
			total.Main = len(total.Ranges) - 1
		}
		if !left || passed[edge.Bad] {
			total.Main = max(total.Main, 0)
			return total, nil
		}
		good, passed[edge.Bad] = &far, true
		b.say("behaviour changes at %s, and again after it", edge.Bad)
	}
}

// progress reports whether t differs from the good end in some way that the bad end does, and whether
// it still differs from the bad end.
func (u *unlikeness) progress(ctx context.Context, t runner.Target) (likeBad, left bool, err error) {
	whole, _, errWhole := u.study.Between(ctx, u.ends[0], u.ends[1], 1)
	rest, _, errRest := u.study.Between(ctx, t, u.ends[1], 1)
	likeBad = slices.ContainsFunc(whole.Differences, func(d observe.Difference) bool {
		return !slices.ContainsFunc(rest.Differences, func(other observe.Difference) bool { return other.Key() == d.Key() })
	})
	return likeBad, len(rest.Differences) > 0, cmp.Or(errWhole, errRest)
}

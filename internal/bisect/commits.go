package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/search"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A CommitRequest says which commits to search, and how to build one.
type CommitRequest struct {
	Repo string
	// Build is a shell command that writes the binary to $TFREPRO_OUT.
	Build     string
	Good, Bad string
}

// A history is the search among commits. Its items are full hashes.
type history struct {
	*prober[string]
	req  CommitRequest
	repo *repo
	// fix says that the bug is on the old side.
	fix bool

	targetsMu sync.Mutex
	targets   map[string]runner.Target
}

// Commits bisects the commits of a repository. With a *result.Refusal it still returns the probes.
func (b *Bisector) Commits(ctx context.Context, req CommitRequest) (*result.Answer, error) {
	repo, err := openRepo(ctx, b.Runner.Session, req.Repo)
	if err != nil {
		return nil, err
	}
	defer repo.discard()
	good, err := repo.resolve(ctx, req.Good)
	if err != nil {
		return nil, err
	}
	bad, err := repo.resolve(ctx, req.Bad)
	if err != nil {
		return nil, err
	}
	if good == bad {
		return nil, fmt.Errorf("%s and %s are the same commit", req.Good, req.Bad)
	}
	bases, err := repo.read(ctx, "merge-base", "--all", good, bad)
	if err != nil || len(bases) == 0 {
		return nil, errors.Join(fmt.Errorf("%s and %s have no history in common; if the clone is shallow, deepen it",
			req.Good, req.Bad), err)
	}
	h := &history{req: req, repo: repo, targets: map[string]runner.Target{}}
	h.prober = newProber(b, h.build)
	h.reference = good
	a := &result.Answer{Subjects: map[release.Build]string{}}
	edge, err := h.search(ctx, good, bad, bases)
	if err != nil {
		h.finish(a)
		if !errors.As(err, new(*result.Refusal)) {
			err = &result.Refusal{Err: err}
		}
		return a, err
	}
	a.Ranges = []result.Range{{Start: edge}}
	if h.fix {
		a.Ranges = []result.Range{{End: edge}}
	}
	for _, build := range append([]release.Build{edge.Good, edge.Bad}, edge.Undecided...) {
		subject, _ := repo.read(ctx, "log", "-1", "--no-show-signature", "--format=%s", build.Commit, "--")
		a.Subjects[build] = strings.Join(subject, " ")
	}
	h.finish(a, edge.Good.Commit)
	return a, nil
}

func short(commit string) string { return release.Build{Commit: commit}.String() }

func (h *history) buildKey(commit string) string { return fsx.Hash(commit, h.req.Build)[:32] }

// isCached reports whether a commit that is new to this search has a stored result.
func (h *history) isCached(ctx context.Context, commit string) bool {
	if !h.usesCache() || h.sampler.Tally(commit) != (search.Tally{}) || !h.Runner.Store.HasBuilt(h.buildKey(commit)) {
		return false
	}
	target, instead := h.build(ctx, commit)
	return instead == nil && h.Runner.Cached(ctx, h.Program, target) != ""
}

// build returns a commit's binary, or the error that stands for its runs.
func (h *history) build(ctx context.Context, commit string) (runner.Target, *result.Result) {
	binary, err := h.Runner.Store.Built(ctx, h.buildKey(commit), "build of "+short(commit), func(out string) error {
		h.say("building %s", short(commit))
		return h.repo.build(ctx, commit, h.req.Build, out)
	})
	if err != nil {
		return runner.Target{}, &result.Result{
			Scenario: h.Program.Name, Build: release.Build{Commit: commit}, Verdict: result.Error, Cause: result.Unavailable, Message: err.Error(),
		}
	}
	h.targetsMu.Lock()
	defer h.targetsMu.Unlock()
	target, known := h.targets[commit]
	if !known {
		// The number decides where providers go, and the conditions. One that is not told is taken as new.
		r, err := h.Runner.Store.Identify(ctx, binary.Path)
		if err != nil {
			r = release.MustParse("999.0.0")
		}
		target = runner.Target{Build: release.Build{Release: r, Commit: commit}}
		h.targets[commit] = target
	}
	target.Binary = &binary
	return target, nil
}

func (h *history) search(ctx context.Context, good, bad string, bases []string) (*result.Edge, error) {
	h.say("checking the ends, %s and %s", h.req.Good, h.req.Bad)
	// The bad end goes first: if the command builds nothing, that is said after one try.
	if err := h.sampler.Probe(ctx, bad); err != nil {
		return nil, err
	}
	if err := h.checkBad(ctx, bad, h.req.Bad); err != nil {
		return nil, err
	}
	if err := h.sampler.Probe(ctx, good); err != nil {
		return nil, err
	}
	// A good commit that turns out bad changes where to look, so the search starts again. It then
	// runs only what is new to it.
	for {
		if err := h.checkGood(good, h.req.Good); err != nil {
			return nil, err
		}
		tip, old, note, err := h.direction(ctx, good, bad, bases)
		if err != nil {
			return nil, err
		}
		edge, err := h.narrow(ctx, tip, old, bad)
		if err != nil || edge != nil {
			if note != "" {
				h.notes = append(h.notes, note)
			}
			return edge, err
		}
	}
}

// direction decides whether a regression or a fix is sought, and returns the new end and the old ones.
func (h *history) direction(ctx context.Context, good, bad string, bases []string) (tip string, old []string, note string, err error) {
	h.fix = bases[0] == bad
	if h.fix {
		return good, bases, "", nil
	}
	if bases[0] != good && h.sampler.Tally(bases[0]).Runs == 0 {
		h.say("%s is not an ancestor of %s; checking their merge base", h.req.Good, h.req.Bad)
	}
	if err := h.sampler.Probe(ctx, bases...); err != nil {
		return "", nil, "", err
	}
	for _, base := range bases {
		h.fix = h.sampler.Tally(base).Bad()
		if h.fix {
			return good, []string{base}, fmt.Sprintf("The merge base %s already has the bug, so it did not come in on the way to %s: "+
				"it was fixed on the way to %s, and the answer is that fix. To find where it came in, give a good commit older than the merge base.",
				short(base), h.req.Bad, h.req.Good), nil
		}
	}
	for _, base := range bases {
		if !h.sampler.Tally(base).Good() {
			return "", nil, "", h.refuse(base,
				"the merge base %s cannot be judged, so the bug may have come in on one side or been fixed on the other; "+
					"give an ancestor of %s as the good end", short(base), h.req.Bad)
		}
	}
	return bad, bases, "", nil
}

// narrow finds the first commit that is like tip. It returns no edge if a commit that it relied on
// has changed its verdict.
func (h *history) narrow(ctx context.Context, tip string, old []string, bad string) (*result.Edge, error) {
	old = slices.Clone(old)
	for {
		left, err := h.repo.between(ctx, tip, old, "--bisect-all")
		if err != nil {
			return nil, err
		}
		open := slices.DeleteFunc(slices.Clone(left), func(c string) bool { return c == tip })
		next := h.choose(open)
		if i := slices.IndexFunc(open, func(c string) bool { return h.isCached(ctx, c) }); i >= 0 {
			next = open[i] // it costs nothing, however badly it splits
		}
		if next == "" {
			return h.confirm(ctx, tip, old)
		}
		if h.sampler.Tally(next).Runs == 0 {
			h.say("%s left, about %s; trying %s",
				text.Count(len(left), "commit"), text.Count(bits.Len(uint(len(left)-1)), "step"), short(next))
		}
		if err := h.sampler.Probe(ctx, next); err != nil {
			return nil, err
		}
		if h.sampler.Flaky() {
			if _, err := h.sampler.Confirm(ctx, next, bad, false); err != nil {
				return nil, err
			}
		}
		switch t := h.sampler.Tally(next); {
		case t.Undecided():
		case t.Bad() != h.fix:
			tip = next
		default:
			old = append(old, next)
		}
	}
}

// choose takes the best split that is not known to be undecidable. Commits that do not build come
// in series, so each one found sends it further from the middle.
func (h *history) choose(bestFirst []string) string {
	usable := slices.DeleteFunc(slices.Clone(bestFirst), func(c string) bool { return h.sampler.Tally(c).Undecided() })
	if len(usable) == 0 {
		return ""
	}
	broken := min(len(bestFirst)-len(usable), 20)
	return usable[min(1<<broken-1, len(usable)*3/4)]
}

// confirm runs tip again, and the commits just outside what is left. For a merge those are all its
// parents, which so far may be known only through their descendants.
func (h *history) confirm(ctx context.Context, tip string, old []string) (*result.Edge, error) {
	lines, err := h.repo.between(ctx, tip, old, "--boundary", "--topo-order")
	if err != nil {
		return nil, err
	}
	var outside, undecided []string
	for _, line := range lines {
		if commit, ok := strings.CutPrefix(line, "-"); ok {
			outside = append(outside, commit)
		} else if commit != tip {
			undecided = append(undecided, commit)
		}
	}
	slices.Reverse(undecided)
	// The first parent is the one to name.
	if parent, _ := h.repo.read(ctx, "rev-parse", "--verify", "--quiet", tip+"^"); len(parent) == 1 && slices.Contains(outside, parent[0]) {
		outside = slices.Concat(parent, slices.DeleteFunc(outside, func(c string) bool { return c == parent[0] }))
	}
	if err := h.sampler.Probe(ctx, outside...); err != nil {
		return nil, err
	}
	var before []string
	for _, commit := range outside {
		switch t := h.sampler.Tally(commit); {
		case t.Undecided():
			undecided = append([]string{commit}, undecided...)
		case t.Bad() == h.fix:
			before = append(before, commit)
		default:
			return h.contradicted(ctx, commit, old)
		}
	}
	if len(before) == 0 {
		before = old[len(old)-1:]
	}
	edge := &result.Edge{}
	for _, commit := range undecided {
		edge.Undecided = append(edge.Undecided, cmp.Or(h.sums[commit].Build, release.Build{Commit: commit}))
	}
	flaky := h.sampler.Flaky()
	for _, commit := range slices.Backward(before) {
		edge.Good, edge.Bad = h.sums[commit].Build, h.sums[tip].Build
		if h.fix {
			edge.Good, edge.Bad = edge.Bad, edge.Good
		}
		if still, err := h.sampler.Confirm(ctx, edge.Good.Commit, edge.Bad.Commit, true); !still || flaky != h.sampler.Flaky() {
			return nil, err
		}
	}
	return edge, nil
}

// contradicted handles a commit that is like the new end, although a descendant of it is like the
// old one. Either that descendant missed a flaky bug, or the behaviour changed more than once.
func (h *history) contradicted(ctx context.Context, commit string, old []string) (*result.Edge, error) {
	var unrelated []string
	for _, other := range old {
		if ahead, err := h.repo.between(ctx, commit, []string{other}, "-1"); err != nil {
			return nil, err
		} else if len(ahead) > 0 {
			unrelated = append(unrelated, other)
			continue
		}
		good, bad := other, commit
		if h.fix {
			good, bad = commit, other
		}
		if still, err := h.sampler.Confirm(ctx, good, bad, true); !still {
			return nil, err
		}
	}
	if len(unrelated) == 0 {
		return nil, h.refuse(commit, "the probes contradict a single change: %s is %s, and it is older than the old end",
			short(commit), h.sums[commit].Label())
	}
	h.notes = append(h.notes, fmt.Sprintf("The probes contradict a single change: %s is %s, and a descendant of it is not. "+
		"The answer is a change that leads up to it.", short(commit), h.sums[commit].Label()))
	bad := commit
	if h.fix {
		bad = unrelated[0]
	}
	return h.narrow(ctx, commit, unrelated, bad)
}

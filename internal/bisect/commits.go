package bisect

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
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

// Commits bisects the commits of a repository. With a *Refusal it still returns the probes.
func (b *Bisector) Commits(ctx context.Context, req CommitRequest) (*Answer, error) {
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
	a := &Answer{Subjects: map[string]string{}}
	edge, err := h.search(ctx, good, bad, bases)
	if err != nil {
		h.finish(a)
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			return a, refusal
		}
		return a, &Refusal{Reason: err.Error()}
	}
	a.Ranges = []Range{{Start: edge}}
	if h.fix {
		a.Ranges = []Range{{End: edge}}
	}
	for _, commit := range append([]string{edge.Good, edge.Bad}, edge.Undecided...) {
		subject, _ := repo.read(ctx, "log", "-1", "--no-show-signature", "--format=%s", commit, "--")
		a.Subjects[commit] = strings.Join(subject, " ")
	}
	h.finish(a, edge.Good)
	return a, nil
}

// build returns a commit's binary, or the error that stands for its runs.
func (h *history) build(ctx context.Context, commit string) (runner.Target, *result.Result) {
	binary, err := h.Runner.Store.Built(ctx, fsx.Hash(commit, h.req.Build)[:32], "build of "+Short(commit), func(out string) error {
		h.Observer.Step("building " + Short(commit))
		return h.repo.build(ctx, commit, h.req.Build, out)
	})
	if err != nil {
		return runner.Target{}, &result.Result{
			Scenario: h.Program.Name, Release: commit, Verdict: result.Error, Cause: result.Unavailable, Message: err.Error(),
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
		target = runner.Target{Name: commit, Release: r, AnyRelease: true}
		h.targets[commit] = target
	}
	target.Binary = &binary
	return target, nil
}

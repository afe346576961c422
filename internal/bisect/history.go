package bisect

import (
	"context"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/text"
)

func (h *history) search(ctx context.Context, good, bad string, bases []string) (*Edge, error) {
	h.Observer.Step(fmt.Sprintf("checking the ends, %s and %s", h.req.Good, h.req.Bad))
	// The bad end goes first: if the command builds nothing, that is said after one try.
	if err := h.judge.Probe(ctx, bad); err != nil {
		return nil, err
	}
	if err := h.checkBad(ctx, bad, h.req.Bad); err != nil {
		return nil, err
	}
	if err := h.judge.Probe(ctx, good); err != nil {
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
	if bases[0] != good && h.judge.Tally(bases[0]).Runs == 0 {
		h.Observer.Step(fmt.Sprintf("%s is not an ancestor of %s; checking their merge base", h.req.Good, h.req.Bad))
	}
	if err := h.judge.Probe(ctx, bases...); err != nil {
		return "", nil, "", err
	}
	for _, base := range bases {
		h.fix = h.judge.Tally(base).Bad()
		if h.fix {
			return good, []string{base}, fmt.Sprintf("The merge base %s already has the bug, so it did not come in on the way to %s: "+
				"it was fixed on the way to %s, and the answer is that fix. To find where it came in, give a good commit older than the merge base.",
				Short(base), h.req.Bad, h.req.Good), nil
		}
	}
	for _, base := range bases {
		if !h.judge.Tally(base).Good() {
			return "", nil, "", h.refuse(base,
				"the merge base %s cannot be judged, so the bug may have come in on one side or been fixed on the other; "+
					"give an ancestor of %s as the good end", Short(base), h.req.Bad)
		}
	}
	return bad, bases, "", nil
}

// narrow finds the first commit that is like tip. It returns no edge if a commit that it relied on
// has changed its verdict.
func (h *history) narrow(ctx context.Context, tip string, old []string, bad string) (*Edge, error) {
	old = slices.Clone(old)
	for {
		left, err := h.repo.between(ctx, tip, old, "--bisect-all")
		if err != nil {
			return nil, err
		}
		next := h.choose(slices.DeleteFunc(left, func(c string) bool { return c == tip }))
		if next == "" {
			return h.confirm(ctx, tip, old)
		}
		if h.judge.Tally(next).Runs == 0 {
			h.Observer.Step(fmt.Sprintf("%s left, about %s; trying %s",
				text.Count(len(left), "commit"), text.Count(bits.Len(uint(len(left)-1)), "step"), Short(next)))
		}
		if err := h.judge.Probe(ctx, next); err != nil {
			return nil, err
		}
		if h.judge.Flaky() {
			if _, err := h.judge.Settle(ctx, next, bad, false); err != nil {
				return nil, err
			}
		}
		switch t := h.judge.Tally(next); {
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
	usable := slices.DeleteFunc(slices.Clone(bestFirst), func(c string) bool { return h.judge.Tally(c).Undecided() })
	if len(usable) == 0 {
		return ""
	}
	broken := min(len(bestFirst)-len(usable), 20)
	return usable[min(1<<broken-1, len(usable)*3/4)]
}

// confirm runs tip again, and the commits just outside what is left. For a merge those are all its
// parents, which so far may be known only through their descendants.
func (h *history) confirm(ctx context.Context, tip string, old []string) (*Edge, error) {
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
	if err := h.judge.Probe(ctx, outside...); err != nil {
		return nil, err
	}
	var before []string
	for _, commit := range outside {
		switch t := h.judge.Tally(commit); {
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
	edge := &Edge{Undecided: undecided}
	flaky := h.judge.Flaky()
	for _, commit := range slices.Backward(before) {
		edge.Good, edge.Bad = commit, tip
		if h.fix {
			edge.Good, edge.Bad = tip, commit
		}
		if still, err := h.judge.Settle(ctx, edge.Good, edge.Bad, true); !still || flaky != h.judge.Flaky() {
			return nil, err
		}
	}
	return edge, nil
}

// contradicted handles a commit that is like the new end, although a descendant of it is like the
// old one. Either that descendant missed a flaky bug, or the behaviour changed more than once.
func (h *history) contradicted(ctx context.Context, commit string, old []string) (*Edge, error) {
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
		if still, err := h.judge.Settle(ctx, good, bad, true); !still {
			return nil, err
		}
	}
	if len(unrelated) == 0 {
		return nil, h.refuse(commit, "the probes contradict a single change: %s is %s, and it is older than the old end",
			Short(commit), h.sums[commit].Label())
	}
	h.notes = append(h.notes, fmt.Sprintf("The probes contradict a single change: %s is %s, and a descendant of it is not. "+
		"The answer is a change that leads up to it.", Short(commit), h.sums[commit].Label()))
	bad := commit
	if h.fix {
		bad = unrelated[0]
	}
	return h.narrow(ctx, commit, unrelated, bad)
}

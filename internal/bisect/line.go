package bisect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/search"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A line is the search among one product's releases. Its items are indexes into targets.
type line struct {
	*prober[int]
	req     Request
	targets []runner.Target
	items   *search.Line
	ahead   *prefetcher
}

func (b *Bisector) newLine(ctx context.Context, req Request, targets []runner.Target) *line {
	l := &line{req: req, targets: targets}
	l.prober = newProber(b, func(_ context.Context, i int) (runner.Target, *result.Result) { return targets[i], nil })
	l.ahead = &prefetcher{fetch: func(ctx context.Context, i int) { b.Runner.Fetch(ctx, b.Program, targets[i]) }}
	l.items = &search.Line{
		Judge: l.judge, Len: len(targets),
		Ready: func(i int) bool { return targets[i].Binary != nil || b.Runner.Store.Has(targets[i].Release) },
		Round: func(r search.Round) {
			l.Observer.Step(l.describe(r))
			l.ahead.round(ctx, r.Now, r.Next)
		},
	}
	return l
}

func (l *line) name(i int) string {
	if i == search.None {
		return ""
	}
	return l.targets[i].Name
}

func (l *line) names(items []int) (names []string) {
	for _, i := range items {
		names = append(names, l.name(i))
	}
	return names
}

func (l *line) index(r release.Release) int {
	return slices.IndexFunc(l.targets, func(t runner.Target) bool { return t.Release == r })
}

func (l *line) describe(r search.Round) string {
	var where string
	switch {
	case r.Bad == search.None:
		where = "looking for a bad release"
	case r.Good == search.None && r.Now[0] < r.Bad:
		where = fmt.Sprintf("before %s (bad)", l.name(r.Bad))
	case r.Good == search.None:
		where = fmt.Sprintf("after %s (bad)", l.name(r.Bad))
	case r.Good < r.Bad:
		where = fmt.Sprintf("between %s (good) and %s (bad)", l.name(r.Good), l.name(r.Bad))
	default:
		where = fmt.Sprintf("between %s (bad) and %s (good)", l.name(r.Bad), l.name(r.Good))
	}
	return fmt.Sprintf("%s: %d left, trying %s", where, r.Left, text.List(l.names(r.Now), "and"))
}

// search returns an answer without ranges if no release is bad.
func (l *line) search(ctx context.Context) (*Answer, error) {
	defer l.ahead.stop()
	a := &Answer{}
	ranges, err := l.ranges(ctx, a)
	var good []int
	convert := func(e search.Edge) *Edge {
		if e.Bad == search.None {
			return nil
		}
		edge := &Edge{Good: l.name(e.Good), Bad: l.name(e.Bad), Undecided: l.names(e.Undecided)}
		if e.Good != search.None {
			good = append(good, e.Good)
			for i := min(e.Good, e.Bad); i < max(e.Good, e.Bad); i++ {
				edge.Missing = append(edge.Missing, missingBetween(l.targets[i].Release, l.targets[i+1].Release)...)
			}
		}
		return edge
	}
	for _, r := range ranges {
		a.Ranges = append(a.Ranges, Range{convert(r.Start), convert(r.End)})
	}
	l.finish(a, good...)
	return a, err
}

// ranges gives an edge that was not asked for a Bad of None.
func (l *line) ranges(ctx context.Context, a *Answer) ([]search.Range, error) {
	good, bad, err := l.ends(ctx)
	if err != nil || bad == search.None {
		return nil, err
	}
	a.Anchor = l.name(bad)
	last := len(l.targets) - 1
	var r search.Range
	switch {
	case l.req.All:
		l.Observer.Step("running all " + text.Count(len(l.targets), "release"))
		ranges, err := l.items.Ranges(ctx)
		a.Main = max(0, slices.IndexFunc(ranges, func(r search.Range) bool { return r.End.Bad >= bad }))
		return ranges, err
	case l.req.Good != nil && l.req.Bad != nil:
		edge, other := &r.Start, &r.End
		if good > bad {
			edge, other = other, edge
		}
		other.Bad = search.None
		if *edge, err = l.items.Edge(ctx, bad, good); err == nil && edge.Good == search.None {
			err = l.checkGood(good, l.name(good))
		}
	default:
		r, err = l.bothEdges(ctx, bad, last)
	}
	if err != nil {
		return nil, err
	}
	l.remark(a, r, bad)
	return []search.Range{r}, nil
}

func (l *line) bothEdges(ctx context.Context, bad, last int) (r search.Range, err error) {
	for {
		flaky := l.judge.Flaky()
		if r.Start, err = l.items.Edge(ctx, bad, 0); err != nil {
			return r, err
		}
		if r.End, err = l.items.Edge(ctx, bad, last); err != nil {
			return r, err
		}
		// The newest release says whether the bug is back. Tested first, it would pass for the end of this range.
		if err = l.judge.Probe(ctx, last); err != nil {
			return r, err
		}
		// If the bug has only now shown itself flaky, an edge was taken too lightly.
		if flaky == l.judge.Flaky() {
			return r, nil
		}
	}
}

// ends checks the ends that were given, and finds a bad release if none was.
func (l *line) ends(ctx context.Context) (good, bad int, err error) {
	good, bad = search.None, search.None
	if l.req.Good != nil {
		good = l.index(l.req.Good.Release)
	}
	if l.req.Bad != nil {
		bad = l.index(l.req.Bad.Release)
	}
	switch {
	case good != search.None && bad != search.None:
		return good, bad, l.bothEnds(ctx, good, bad)
	case bad != search.None:
		return good, bad, l.checkBad(ctx, bad, l.name(bad))
	case good != search.None:
		if err = l.judge.Probe(ctx, good); err == nil {
			err = l.checkGood(good, l.name(good))
		}
	}
	if err == nil {
		bad, err = l.hunt(ctx)
	}
	return good, bad, err
}

func (l *line) bothEnds(ctx context.Context, good, bad int) error {
	l.Observer.Step(fmt.Sprintf("checking the ends, %s and %s", l.name(min(good, bad)), l.name(max(good, bad))))
	var fetched atomic.Bool
	now := []int{bad, good}
	if l.Jobs > 1 && !l.items.Ready(good) {
		now = now[:1]
		l.ahead.start(ctx, good, func() { fetched.Store(true) })
	}
	l.ahead.round(ctx, now, l.items.First(good, bad))
	if err := l.judge.Probe(ctx, now...); err != nil {
		return err
	}
	if err := l.checkBad(ctx, bad, l.name(bad)); err != nil {
		return err
	}
	// While the good end is still being fetched, the search gets on with what lies between.
	if len(now) == 1 && !fetched.Load() && !l.req.All {
		if _, err := l.items.Edge(ctx, bad, good+cmp.Compare(bad, good)); err != nil {
			return err
		}
	}
	if err := l.judge.Probe(ctx, good); err != nil {
		return err
	}
	return l.checkGood(good, l.name(good))
}

func (l *line) hunt(ctx context.Context) (int, error) {
	reported := l.index(l.Program.Reported)
	order := huntOrder(l.targets, reported)
	if reported != search.None {
		l.Observer.Step("trying the reported release, " + l.name(reported))
		if err := l.insist(ctx, reported, l.name(reported)); err != nil {
			return search.None, err
		}
		if sum := l.sums[reported]; sum.Verdict != result.Bug {
			note := fmt.Sprintf("The reported release, %s, is %s.", l.name(reported), sum.Label())
			if sum.Verdict == result.OK || sum.Cause == result.OtherFailure {
				note += " So the scenario may not show the reported bug: check its steps and its symptom."
			}
			l.notes = append(l.notes, note)
		} else {
			order = []int{reported}
		}
	}
	bad, err := l.items.Hunt(ctx, order)
	if err == nil && bad != search.None {
		l.adopt(bad, l.name(bad))
	}
	return bad, err
}

// remark notes the probes that cast doubt on a single range.
func (l *line) remark(a *Answer, r search.Range, anchor int) {
	first, last := anchor, anchor
	if r.Start.Bad != search.None {
		first = r.Start.Bad
	}
	if r.End.Bad != search.None {
		last = r.End.Bad
	}
	var inside []int
	for i := range l.targets {
		switch t := l.judge.Tally(i); {
		case t.Bad() && (i < first || i > last):
			a.Contradictions = append(a.Contradictions, l.name(i))
		case t.Undecided() && i > first && i < last:
			inside = append(inside, i)
		case t == search.Tally{} && i > first && i < last:
			a.Assumed++
		}
	}
	if len(a.Contradictions) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("The probes contradict a single bad range: the bug also shows on %s, beyond a good release. "+
			"--all runs every release and reports every range.", strings.Join(a.Contradictions, ", ")))
	}
	if len(inside) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("Inside the bad range, %s could not be judged, so it may be more than one range. "+
			"--all runs every release.", strings.Join(l.names(inside), ", ")))
	}
}

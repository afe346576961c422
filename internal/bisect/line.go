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
	"github.com/tfrepro/tfrepro/internal/store"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A line is the search among one product's releases. Its items are indexes into targets.
type line struct {
	*prober[int]
	req     Request
	targets []runner.Target
	items   *search.Line
	ahead   *prefetcher
	ration  ration
	// following returns the releases that are searched if this line has no bad one. It may be nil.
	following func(context.Context) []runner.Target
}

func (b *Bisector) newLine(ctx context.Context, req Request, targets []runner.Target) *line {
	if b.Budget == nil {
		b.Budget = store.NewBudget(DefaultBudget)
	}
	l := &line{req: req, targets: targets, ration: ration{spare: noSpare, refused: map[int]bool{}}}
	l.prober = newProber(b, func(_ context.Context, i int) (runner.Target, *result.Result) { return targets[i], nil })
	l.affords = l.tryFetch
	if req.Good != nil {
		l.reference = l.index(l.number(*req.Good))
	}
	l.ahead = &prefetcher{fetch: func(ctx context.Context, i int) { l.fetch(ctx, i) }}
	l.items = &search.Line{
		Sampler: l.sampler, Len: len(targets),
		Ready: func(i int) bool { return b.Runner.IsReady(targets[i]) },
		Round: func(r search.Round) {
			if !l.isOverBudget(r.Now) {
				l.say("%s", l.describe(r))
				l.ahead.round(ctx, r.Now, r.Next)
			}
		},
	}
	return l
}

// number returns a target's place in the line: its release, or its provider's version.
func (l *line) number(t runner.Target) release.Release {
	if l.req.Axis != nil {
		return t.VersionOf(l.req.Axis.Source.String())
	}
	return t.Release
}

func (l *line) build(i int) release.Build {
	switch {
	case i == search.None:
		return release.Build{}
	case l.req.Axis != nil:
		return release.Build{Release: l.number(l.targets[i])}
	}
	return l.targets[i].Build
}

func (l *line) name(i int) string { return l.build(i).String() }

func (l *line) builds(items []int) (builds []release.Build) {
	for _, i := range items {
		builds = append(builds, l.build(i))
	}
	return builds
}

func (l *line) index(r release.Release) int {
	return slices.IndexFunc(l.targets, func(t runner.Target) bool { return l.number(t) == r })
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
	return fmt.Sprintf("%s: %d left, trying %s", where, r.Left, text.List(release.Names(l.builds(r.Now)), "and"))
}

// search returns an answer without ranges if no release is bad.
func (l *line) search(ctx context.Context) (*result.Answer, error) {
	defer l.ahead.stop()
	a := &result.Answer{}
	ranges, err := l.ranges(ctx, a)
	var good []int
	convert := func(e search.Edge) *result.Edge {
		if e.Bad == search.None {
			return nil
		}
		edge := &result.Edge{Good: l.build(e.Good), Bad: l.build(e.Bad), Undecided: l.builds(e.Undecided)}
		if e.Good != search.None {
			good = append(good, e.Good)
			for i := min(e.Good, e.Bad); i < max(e.Good, e.Bad); i++ {
				edge.Missing = append(edge.Missing, missingBetween(l.number(l.targets[i]), l.number(l.targets[i+1]))...)
			}
		}
		return edge
	}
	for _, r := range ranges {
		a.Ranges = append(a.Ranges, result.Range{Start: convert(r.Start), End: convert(r.End)})
	}
	l.noteUntried(a)
	l.finish(a, good...)
	return a, err
}

// ranges gives an edge that was not asked for a Bad of None.
func (l *line) ranges(ctx context.Context, a *result.Answer) ([]search.Range, error) {
	// What earlier runs found costs nothing. A good release may be an edge that the search would step
	// over, so it counts from the start. A bad one would make the search take all that lies before it
	// to be bad, so unless the user has said that there is one edge, it counts only afterwards.
	cached := map[bool][]int{} // by whether it is bad
	for i, t := range l.targets {
		if !l.usesCache() {
			break
		}
		if verdict := l.Runner.Cached(ctx, l.Program, t); verdict != "" {
			cached[verdict == result.Bug] = append(cached[verdict == result.Bug], i)
		}
	}
	if l.req.Good != nil && l.req.Bad != nil {
		cached[false] = append(cached[false], cached[true]...)
	}
	if err := l.sampler.Probe(ctx, cached[false]...); err != nil {
		return nil, err
	}
	good, bad, err := l.ends(ctx, cached[true])
	if err != nil || bad == search.None {
		return nil, err
	}
	a.Anchor = l.build(bad)
	last := len(l.targets) - 1
	var r search.Range
	switch {
	case l.req.All:
		l.say("running all %s", text.Count(len(l.targets), "release"))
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
	if err = cmp.Or(err, l.sampler.Probe(ctx, cached[true]...)); err != nil {
		return nil, err
	}
	l.remark(a, r, bad)
	return []search.Range{r}, nil
}

func (l *line) bothEdges(ctx context.Context, bad, last int) (r search.Range, err error) {
	for {
		flaky := l.sampler.Flaky()
		if r.Start, err = l.items.Edge(ctx, bad, 0); err != nil {
			return r, err
		}
		if r.End, err = l.items.Edge(ctx, bad, last); err != nil {
			return r, err
		}
		// The newest release says whether the bug is back. Tested first, it would pass for the end of this range.
		if err = l.sampler.Probe(ctx, last); err != nil {
			return r, err
		}
		// If the bug has only now shown itself flaky, an edge was taken too lightly.
		if flaky == l.sampler.Flaky() {
			return r, nil
		}
	}
}

// ends checks the ends that were given, and finds a bad release if none was.
func (l *line) ends(ctx context.Context, knownBad []int) (good, bad int, err error) {
	good, bad = search.None, search.None
	if l.req.Good != nil {
		good = l.index(l.number(*l.req.Good))
	}
	if l.req.Bad != nil {
		bad = l.index(l.number(*l.req.Bad))
	}
	switch {
	case good != search.None && bad != search.None:
		return good, bad, l.bothEnds(ctx, good, bad)
	case bad != search.None:
		return good, bad, l.checkBad(ctx, bad, l.name(bad))
	case good != search.None:
		if err = l.sampler.Probe(ctx, good); err == nil {
			err = l.checkGood(good, l.name(good))
		}
	}
	if err == nil {
		bad, err = l.findBad(ctx, knownBad)
	}
	return good, bad, err
}

func (l *line) bothEnds(ctx context.Context, good, bad int) error {
	l.say("checking the ends, %s and %s", l.name(min(good, bad)), l.name(max(good, bad)))
	var fetched atomic.Bool
	now := []int{bad, good}
	if l.Jobs > 1 && !l.items.Ready(good) {
		now = now[:1]
		l.ahead.start(ctx, good, func() { fetched.Store(true) })
	}
	l.ahead.round(ctx, now, l.items.First(good, bad))
	if err := l.sampler.Probe(ctx, now...); err != nil {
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
	if err := l.sampler.Probe(ctx, good); err != nil {
		return err
	}
	return l.checkGood(good, l.name(good))
}

func (l *line) findBad(ctx context.Context, knownBad []int) (int, error) {
	reported, numbers := search.None, make([]release.Release, len(l.targets))
	if l.req.Axis == nil {
		reported = l.index(l.Program.Reported)
	}
	for i, t := range l.targets {
		numbers[i] = l.number(t)
	}
	order, ends := searchOrder(numbers, reported)
	defer l.leaveRoom(ctx, append(slices.Clone(order[:ends]), reported))()
	// Without a symptom the first failure is taken for the bug, so an old release, where a scenario often
	// cannot run, does not go first for being cached.
	if l.Program.HasSymptom() {
		ends = 0
	}
	l.items.ReadyFirst(order[ends:])
	if i := slices.IndexFunc(order, func(item int) bool { return slices.Contains(knownBad, item) }); i >= 0 {
		order = order[i : i+1]
	}
	if reported != search.None {
		l.say("trying the reported release, %s", l.name(reported))
		if err := l.retry(ctx, reported); err != nil {
			return search.None, err
		}
		if sum, tried := l.sums[reported]; tried && sum.Verdict != result.Bug {
			note := fmt.Sprintf("The reported release, %s, is %s.", l.name(reported), sum.Label())
			if sum.Verdict == result.OK || sum.Cause == result.OtherFailure {
				note += " So the scenario may not show the reported bug: check its steps and its symptom."
			}
			l.notes = append(l.notes, note)
		} else if tried {
			order = []int{reported}
		}
	}
	bad, err := l.items.FindBad(ctx, order)
	if err == nil && bad != search.None {
		l.adopt(bad)
	}
	return bad, err
}

// remark notes the probes that cast doubt on a single range.
func (l *line) remark(a *result.Answer, r search.Range, anchor int) {
	first, last := anchor, anchor
	if r.Start.Bad != search.None {
		first = r.Start.Bad
	}
	if r.End.Bad != search.None {
		last = r.End.Bad
	}
	var inside []int
	for i := range l.targets {
		switch t := l.sampler.Tally(i); {
		case t.Bad() && (i < first || i > last):
			a.Contradictions = append(a.Contradictions, l.build(i))
		case t.Undecided() && i > first && i < last:
			inside = append(inside, i)
		case t == search.Tally{} && i > first && i < last:
			a.Assumed++
		}
	}
	if len(a.Contradictions) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("The probes contradict a single bad range: the bug also shows on %s, beyond a good release. "+
			"--all runs every release and reports every range.", strings.Join(release.Names(a.Contradictions), ", ")))
	}
	if len(inside) > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("Inside the bad range, %s could not be judged, so it may be more than one range. "+
			"--all runs every release.", strings.Join(release.Names(l.builds(inside)), ", ")))
	}
}

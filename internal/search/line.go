package search

import (
	"context"
	"math/bits"
	"slices"
)

// None stands for an item that does not exist.
const None = -1

// A Line is a search among the items 0 to Len-1.
type Line struct {
	*Sampler[int]
	Len int
	// Ready, if set, reports whether an item is cheap to test, as one that is already on disk is.
	Ready func(item int) bool
	// Round, if set, is told of each step before it is taken.
	Round func(Round)
}

// A Round is one step of a search.
type Round struct {
	// Good and Bad bound what is left; Good may be None. Left items between them are untested.
	Good, Bad, Left int
	// Now are tested in this step, and some of Next will be in the one after.
	Now, Next []int
}

// An Edge is where a bad range begins or ends.
type Edge struct {
	// Bad is the last bad item, and Good the nearest good one beyond it, or None.
	Good, Bad int
	// Undecided are the items between them, in order.
	Undecided []int
}

// scan looks from a bad item toward limit, up to the first good item. between holds what lies
// after the last bad one.
func (l *Line) scan(bad, limit int) (e Edge, between []int) {
	e = Edge{Good: None, Bad: bad}
	for i, step := bad, sign(limit-bad); i != limit && e.Good == None; {
		i += step
		switch {
		case l.Tally(i).Good():
			e.Good = i
		case l.Tally(i).Bad():
			e.Bad, between = i, nil
		default:
			between = append(between, i)
		}
	}
	slices.Sort(between)
	return e, between
}

func sign(n int) int { return max(-1, min(1, n)) }

// Edge finds the end of the bad range around an item, on the side toward limit. All that it knows
// is in the tallies, so when a good item turns out bad it simply goes on from there.
func (l *Line) Edge(ctx context.Context, bad, limit int) (Edge, error) {
	for {
		e, between := l.scan(bad, limit)
		open := slices.DeleteFunc(slices.Clone(between), l.tested)
		// A good item is confirmed if it is the answer, or if there is reason to think it a false negative.
		if e.Good != None && (len(open) == 0 || l.Flaky() || l.badBeyond(e.Good, limit)) {
			still, err := l.Confirm(ctx, e.Good, e.Bad, len(open) == 0)
			if err != nil {
				return Edge{}, err
			}
			if !still {
				continue
			}
		}
		if len(open) == 0 {
			e.Undecided = between
			return e, nil
		}
		now := l.splits(open)
		if l.Round != nil {
			l.Round(Round{Good: e.Good, Bad: e.Bad, Left: len(open), Now: now, Next: l.next(open, now)})
		}
		if err := l.Probe(ctx, now...); err != nil {
			return Edge{}, err
		}
	}
}

func (l *Line) badBeyond(good, limit int) bool {
	for i := min(good, limit); i <= max(good, limit); i++ {
		if l.Tally(i).Bad() {
			return true
		}
	}
	return false
}

// First returns the items that a search between two ends will test first.
func (l *Line) First(a, b int) []int {
	var open []int
	for i := min(a, b) + 1; i < max(a, b); i++ {
		if !l.tested(i) {
			open = append(open, i)
		}
	}
	return l.splits(open)
}

// splits chooses what to test among the untested items. With one job, n items take about log2 n steps,
// and within that bound it prefers those that are ready.
func (l *Line) splits(open []int) []int {
	// More at once would fetch many releases to save few steps.
	const mostAtOnce = 3
	if len(open) == 0 {
		return nil
	}
	open = l.stretch(open)
	n, k := len(open), min(l.jobs(), mostAtOnce)
	if n <= k {
		return open
	}
	var chosen []int
	for i := 1; i <= k; i++ {
		ideal := i*(n+1)/(k+1) - 1
		from, to := ideal-n/(4*k), ideal+n/(4*k)
		if k == 1 { // any split that leaves both sides within the same number of steps
			half := 1<<(bits.Len(uint(n))-1) - 1
			from, to = n-1-half, half
		}
		chosen = append(chosen, open[l.nearestReady(open, ideal, max(from, 0), min(to, n-1))])
	}
	return slices.Compact(chosen)
}

func (l *Line) nearestReady(open []int, ideal, from, to int) int {
	for distance := 0; l.Ready != nil && distance <= to-from; distance++ {
		for _, i := range []int{ideal - distance, ideal + distance} {
			if i >= from && i <= to && l.Ready(open[i]) {
				return i
			}
		}
	}
	return ideal
}

// stretch returns the longest run of neighbours in open. Undecided items come in series, so a run
// between two of them is taken last.
func (l *Line) stretch(open []int) (best []int) {
	bestScore := 0
	for start := 0; start < len(open); {
		end := start + 1
		for end < len(open) && open[end] == open[end-1]+1 {
			end++
		}
		score := end - start
		if !l.Tally(open[start]-1).Undecided() || !l.Tally(open[end-1]+1).Undecided() {
			score += l.Len
		}
		if score > bestScore {
			best, bestScore = open[start:end], score
		}
		start = end
	}
	return best
}

// next returns what the following step would test, for each outcome of this one.
func (l *Line) next(open, now []int) (next []int) {
	start := 0
	for i := 0; i <= len(open); i++ {
		if i == len(open) || slices.Contains(now, open[i]) {
			next, start = append(next, l.splits(open[start:i])...), i+1
		}
	}
	return next
}

// ReadyFirst moves the items that are ready to the front, and otherwise keeps their order.
func (l *Line) ReadyFirst(items []int) {
	var ready, others []int
	for _, item := range items {
		if l.Ready != nil && l.Ready(item) {
			ready = append(ready, item)
		} else {
			others = append(others, item)
		}
	}
	copy(items, append(ready, others...))
}

// FindBad tests items in the given order, and returns the first that is bad, or None.
func (l *Line) FindBad(ctx context.Context, order []int) (int, error) {
	for done := 0; ; {
		if i := slices.IndexFunc(order[:done], func(item int) bool { return l.Tally(item).Bad() }); i >= 0 {
			return order[i], nil
		}
		if done == len(order) {
			return None, nil
		}
		var now []int
		for ; done < len(order) && len(now) < min(l.jobs(), 4); done++ {
			if !l.tested(order[done]) {
				now = append(now, order[done])
			}
		}
		if l.Round != nil && len(now) > 0 {
			l.Round(Round{
				Good: None, Bad: None, Left: len(order) - done + len(now),
				Now: now, Next: order[done:min(len(order), done+len(now))],
			})
		}
		if err := l.Probe(ctx, now...); err != nil {
			return None, err
		}
	}
}

// A Range is a run of bad items.
type Range struct{ Start, End Edge }

// Ranges tests every item, and returns every bad range. An undecided item ends a range too.
func (l *Line) Ranges(ctx context.Context) ([]Range, error) {
	all := make([]int, l.Len)
	for i := range all {
		all[i] = i
	}
	if err := l.Probe(ctx, all...); err != nil {
		return nil, err
	}
	for {
		ranges, flaky := l.ranges(), l.Flaky()
		stable, err := l.confirmAll(ctx, ranges, all)
		if err != nil || (stable && flaky == l.Flaky()) {
			return ranges, err
		}
	}
}

// confirmAll confirms the edges, and for a flaky bug every good item, since any may hide a range.
func (l *Line) confirmAll(ctx context.Context, ranges []Range, all []int) (stable bool, err error) {
	for _, r := range ranges {
		for _, e := range []Edge{r.Start, r.End} {
			if e.Good == None {
				continue
			}
			if still, err := l.Confirm(ctx, e.Good, e.Bad, true); !still {
				return false, err
			}
		}
	}
	for _, item := range all {
		if l.Flaky() && l.Tally(item).Good() {
			if still, err := l.Confirm(ctx, item, ranges[0].Start.Bad, false); !still {
				return false, err
			}
		}
	}
	return true, nil
}

func (l *Line) ranges() (ranges []Range) {
	outward := func(bad, step int) Edge {
		e := Edge{Good: None, Bad: bad}
		i := bad + step
		for ; l.Tally(i).Undecided(); i += step {
			e.Undecided = append(e.Undecided, i)
		}
		slices.Sort(e.Undecided)
		if l.Tally(i).Good() {
			e.Good = i
		}
		return e
	}
	for i := 0; i < l.Len; i++ {
		if first := i; l.Tally(i).Bad() {
			for l.Tally(i + 1).Bad() {
				i++
			}
			ranges = append(ranges, Range{outward(first, -1), outward(i, 1)})
		}
	}
	return ranges
}

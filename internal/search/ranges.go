package search

import (
	"context"
	"slices"
)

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
		stable, err := l.settleAll(ctx, ranges, all)
		if err != nil || (stable && flaky == l.Flaky()) {
			return ranges, err
		}
	}
}

// settleAll settles the edges, and for a flaky bug every good item, since any may hide a range.
func (l *Line) settleAll(ctx context.Context, ranges []Range, all []int) (stable bool, err error) {
	for _, r := range ranges {
		for _, e := range []Edge{r.Start, r.End} {
			if e.Good == None {
				continue
			}
			if still, err := l.Settle(ctx, e.Good, e.Bad, true); !still {
				return false, err
			}
		}
	}
	for _, item := range all {
		if l.Flaky() && l.Tally(item).Good() {
			if still, err := l.Settle(ctx, item, ranges[0].Start.Bad, false); !still {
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

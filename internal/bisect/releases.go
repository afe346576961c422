package bisect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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

// A Request says which releases to search.
type Request struct {
	// Good and Bad are the ends that the user gave, or nil.
	Good, Bad *runner.Target
	// Versions is the set to search. If it is zero, that is all releases of the product that the
	// ends or the reported header name; with none of those, of Terraform and then of OpenTofu.
	Versions release.Set
	Pre      bool
	// All runs every release, and finds every bad range.
	All bool
	// Axis, if set, has the versions of a provider to search in place of releases, all with the core
	// Core. The ends are then that core with a version of the provider.
	Axis *runner.Axis
	Core runner.Target
}

// Releases bisects releases. With a *result.Refusal it still returns the probes.
func (b *Bisector) Releases(ctx context.Context, req Request) (*result.Answer, error) {
	if req.Axis != nil {
		return b.providerVersions(ctx, req)
	}
	if req.Good != nil && req.Bad != nil {
		if req.Good.IsTofu() != req.Bad.IsTofu() {
			return nil, errors.New("one end is Terraform and the other OpenTofu, and their releases are not in one order")
		}
		if req.Good.Release == req.Bad.Release {
			return nil, fmt.Errorf("both ends are %s; if one is your own binary, give it its place, as in 1.4.1=./terraform", req.Bad)
		}
	}
	total := &result.Answer{Confidence: 1, HasRequires: !b.Program.Requires.IsZero()}
	searched := false
	var unlisted error
	products := b.products(req)
	for i, tofu := range products {
		targets, err := b.candidates(ctx, req, tofu)
		if errors.Is(err, store.ErrUnavailable) && searched {
			unlisted = err
			continue
		}
		if err != nil {
			return nil, err
		}
		if len(targets) == 0 {
			continue
		}
		searched = true
		l := b.newLine(ctx, req, targets)
		if i+1 < len(products) {
			l.following = func(ctx context.Context) []runner.Target {
				targets, _ := b.candidates(ctx, req, products[i+1]) // its own turn reports a failure
				return targets
			}
		}
		a, err := l.search(ctx)
		join(total, a)
		if err != nil {
			return total, err
		}
		if total.Blames == nil {
			total.Blames = l.blame(ctx, a)
		}
		if len(a.Ranges) > 0 && (!req.All || req.Versions.IsZero()) {
			break
		}
	}
	switch {
	case !searched && b.Program.Requires.IsZero():
		return total, result.Refuse(nil, "no release of the sources is in the set")
	case !searched:
		return total, result.Refuse(nil, "no release of the sources is in the set and meets the scenario's requires header")
	case len(total.Ranges) == 0:
		return total, notFound(total, "release", unlisted)
	}
	return total, ctx.Err()
}

// join adds to an answer the one for another product.
func join(a, other *result.Answer) {
	if len(a.Ranges) == 0 && len(other.Ranges) > 0 {
		a.Main, a.Anchor, a.Assumed = other.Main, other.Anchor, other.Assumed
		if len(a.Probes) > 0 {
			a.Notes = append(a.Notes, "No release of the other product"+thatWasTried(a)+" showed the bug.")
		}
	}
	if len(other.Ranges) > 0 {
		a.Confidence *= other.Confidence
	}
	a.Ranges, a.Probes = append(a.Ranges, other.Ranges...), append(a.Probes, other.Probes...)
	a.Untried = append(a.Untried, other.Untried...)
	a.Bugs, a.Runs = a.Bugs+other.Bugs, a.Runs+other.Runs
	a.Contradictions, a.Notes = append(a.Contradictions, other.Contradictions...), append(a.Notes, other.Notes...)
}

// thatWasTried qualifies a claim about all releases, if the budget has left some out.
func thatWasTried(a *result.Answer) string {
	if len(a.Untried) == 0 {
		return ""
	}
	return " that was tried"
}

func notFound(a *result.Answer, what string, unlisted error) error {
	var evidence *result.Result
	var unjudged []string
	for i, r := range a.Probes {
		if !r.Decided() {
			unjudged, evidence = append(unjudged, r.Build.String()), cmp.Or(evidence, &a.Probes[i])
		}
	}
	reason := fmt.Sprintf("no %s showed the bug: %d were ok", what+thatWasTried(a), len(a.Probes)-len(unjudged))
	if len(unjudged) > 0 {
		reason += ", and these could not be judged: " + strings.Join(unjudged, ", ")
	}
	if len(a.Untried) > 0 {
		reason += fmt.Sprintf("; the download budget left %d untried", len(a.Untried))
	}
	reason += "; " + advice(a.Probes)
	if unlisted != nil {
		reason += "; " + unlisted.Error()
	}
	return result.Refuse(evidence, "%s", reason)
}

// advice says what to do about probes of which none showed the bug. More runs help only where some were ok.
func advice(probes []result.Result) string {
	has := func(v result.Verdict, cause result.Cause) bool {
		return slices.ContainsFunc(probes, func(r result.Result) bool { return r.Verdict == v && r.Cause == cause })
	}
	switch {
	case has(result.Error, result.Unavailable):
		return "a release or a provider could not be had, so check its name and version, and TFREPRO_SOURCES"
	case has(result.OK, ""):
		return "check the steps and the symptom, or if the bug shows only sometimes, add --repeat"
	case has(result.Error, result.Setup):
		return "the runs could not be set up, so mend that first"
	case has(result.Error, result.Timeout):
		return "raise the timeout header, or if the hang is the bug, add \"# symptom: <hang>\""
	case has(result.Error, result.OtherFailure):
		return "check the steps and the symptom"
	}
	return "nothing was tested, so choose other releases"
}

// products returns whether each product to search is OpenTofu, in order.
func (b *Bisector) products(req Request) []bool {
	switch {
	case req.Bad != nil:
		return []bool{req.Bad.IsTofu()}
	case req.Good != nil:
		return []bool{req.Good.IsTofu()}
	case b.Program.Reported.IsTofu():
		return []bool{true, false}
	}
	return []bool{false, true}
}

// candidates returns one product's releases to search, in order.
func (b *Bisector) candidates(ctx context.Context, req Request, tofu bool) ([]runner.Target, error) {
	set := req.Versions
	var ends []runner.Target
	if reported := b.Program.Reported; req.Bad == nil && !reported.IsZero() &&
		reported.IsTofu() == tofu && (set.IsZero() || set.Contains(reported)) {
		ends = append(ends, runner.TargetOf(reported))
	}
	given := len(ends)
	for _, end := range []*runner.Target{req.Good, req.Bad} {
		if end != nil {
			ends = append(ends, *end)
		}
	}
	if set.IsZero() {
		set = release.All(tofu)
	}
	pre := req.Pre || slices.ContainsFunc(ends[given:], func(t runner.Target) bool { return t.IsPrerelease() && t.Binary == nil })
	targets, err := b.Runner.Targets(ctx, set, pre)
	// With the default set, given ends are enough, and a product without releases is passed over.
	canDoWithout := req.Versions.IsZero() && (len(ends) > given || errors.Is(err, runner.ErrNoRelease))
	if err != nil && (!canDoWithout || ctx.Err() != nil) {
		return nil, err
	}
	// Where two have the same number, the later one is the user's own.
	byRelease := map[release.Release]runner.Target{}
	for _, t := range slices.Concat(ends[:given], targets, ends[given:]) {
		if t.IsTofu() == tofu {
			byRelease[t.Release] = t
		}
	}
	targets = slices.SortedFunc(maps.Values(byRelease), func(a, b runner.Target) int { return release.Compare(a.Release, b.Release) })
	// What requires rules out at either end is no part of the question.
	wanted := func(t runner.Target) bool {
		admitted, _ := b.Runner.Admits(ctx, b.Program, t)
		return admitted || slices.ContainsFunc(ends[given:], func(end runner.Target) bool { return end.Release == t.Release })
	}
	for len(targets) > 0 && !wanted(targets[0]) {
		targets = targets[1:]
	}
	for len(targets) > 0 && !wanted(targets[len(targets)-1]) {
		targets = targets[:len(targets)-1]
	}
	return targets, nil
}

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

// searchOrder returns the order in which to look for a bad release: the neighbours of the reported
// one; the newest; the first of each series, where most regressions come in; the last of each;
// and then the rest, spread out. Newer goes before older, where a scenario often cannot run.
// The first so many are the landmarks: all but the rest.
func searchOrder(targets []release.Release, reported int) (order []int, landmarks int) {
	taken := make([]bool, len(targets))
	take := func(i int) {
		if i >= 0 && i < len(targets) && !taken[i] {
			taken[i], order = true, append(order, i)
		}
	}
	sameSeries := func(i, j int) bool {
		if j < 0 || j >= len(targets) {
			return false
		}
		major, minor, _ := targets[i].Numbers()
		otherMajor, otherMinor, _ := targets[j].Numbers()
		return major == otherMajor && minor == otherMinor
	}
	if reported >= 0 {
		take(reported - 1)
		take(reported + 1)
	}
	take(len(targets) - 1)
	for _, neighbour := range []int{-1, 1} {
		for i := range slices.Backward(targets) {
			if !sameSeries(i, i+neighbour) {
				take(i)
			}
		}
	}
	landmarks = len(order)
	for stride := len(targets); stride >= 1; stride /= 2 {
		for i := len(targets) - 1; i >= 0; i -= stride {
			take(i)
		}
	}
	return order, landmarks
}

// missingBetween names the stable releases that the numbers show to lie between two neighbours.
// Whether the older one is the last of its series cannot be told from them.
func missingBetween(older, newer release.Release) (missing []string) {
	major, minor, patch := older.Numbers()
	newMajor, newMinor, newPatch := newer.Numbers()
	prefix := strings.TrimSuffix(newer.String(), newer.Version())
	span := func(format string, from, to int) {
		if from == to {
			missing = append(missing, prefix+fmt.Sprintf(format, from))
		} else if from < to {
			missing = append(missing, prefix+fmt.Sprintf(format+".."+format, from, to))
		}
	}
	if older.IsPrerelease() {
		patch--
	}
	if major != newMajor || minor != newMinor {
		if older.IsPrerelease() {
			span(fmt.Sprintf("%d.%d.%%d", major, minor), patch+1, patch+1)
		}
		if major == 0 && newMajor > 0 {
			const lastBeforeOne = 15
			span("0.%d.x", minor+1, lastBeforeOne)
		}
		if major != newMajor {
			minor = -1
		}
		span(fmt.Sprintf("%d.%%d.x", newMajor), minor+1, newMinor-1)
		patch = -1
	}
	span(fmt.Sprintf("%d.%d.%%d", newMajor, newMinor), patch+1, newPatch-1)
	return missing
}

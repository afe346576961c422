// Package diff finds out how releases differ on a scenario's steps, with no assertion to go by.
//
// Package observe says how two runs differ. A Study decides which runs to make: it runs each release
// once, and then again those that seem to differ, to learn what varies by itself and to confirm the
// rest (this file). Compare groups the releases (compare.go), Upgrade rewrites a scenario so that it
// asks what an upgrade will do (upgrade.go), Follow turns a difference into a scenario (follow.go), and
// Sum joins the comparisons of a project's root modules (sum.go). A Suite says what a release changes for many
// scenarios (impact.go).
package diff

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/tfrepro/tfrepro/internal/fsx"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/reduce/testcase"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
)

// Options say how to run and what to leave out.
type Options struct {
	Jobs int
	// Repeat replaces the repeat header, as the number of runs that every release gets.
	Repeat int
	// Fresh uses no cached run. So does Repeat.
	Fresh  bool
	Ignore []*regexp.Regexp
	// Quiet shows no progress of the runs, for a caller that shows its own.
	Quiet bool
}

// The runs that both sides of a difference need before it is believed.
const (
	usualRuns = 2
	// drawRuns is for a value that may be drawn from a few. A coin passes for two constants once in 128 times.
	drawRuns = 4
	// flakyRuns is for something that has come and gone by itself. It is the least that can be significant.
	flakyRuns = 5
	// significance is the accepted chance that a difference which shows only sometimes is luck.
	significance = 0.01
)

// A Study holds the runs of one scenario. It is safe for concurrent use.
type Study struct {
	runner  *runner.Runner
	program *script.Program
	options Options

	// mu is held for the whole of a question, so that runs come in rounds.
	mu       sync.Mutex
	comparer observe.Comparer
	// draws says that the scenario may draw values from a few, which two runs do not show to be random.
	draws bool
	// salt is part of each run's name in the cache.
	salt string
	// runs holds the runs on each release. Only the last can be other than ok.
	runs map[release.Build][]result.Result
	// varies holds what has differed between the runs on each release.
	varies map[release.Build]map[observe.Key]bool
}

var readsClockRE = text.Regexp(`timestamp\(|"time_\w+"|\bdate\b.* \+%`)

// New returns a study that has made no run yet.
func New(r *runner.Runner, p *script.Program, o Options) *Study {
	s := &Study{
		runner: r, program: p, options: o,
		comparer: observe.Comparer{Secrets: secrets(p), Ignore: o.Ignore, Clock: readsClockRE().Match(p.Format()), Noise: observe.NewNoise()},
		runs:     map[release.Build][]result.Result{}, varies: map[release.Build]map[observe.Key]bool{},
	}
	// Objects of a stand-in that are configured alike get their ids in the order in which they are created.
	s.draws = len(p.Standins.Providers) > 0 || slices.ContainsFunc(p.Needs, func(n tfconfig.Need) bool { return n.Source.Name == "random" })
	if s.comparer.Clock { // a run from another hour would differ in whatever is made from the time
		s.salt = time.Now().String()
	}
	return s
}

// secrets returns the values that a scenario gives its sensitive and ephemeral variables, with their names.
func secrets(p *script.Program) map[string]string {
	found, c := map[string]string{}, testcase.New(p)
	for _, v := range c.Decls {
		if v.Block.Type != "variable" || (v.Setting("sensitive") != "true" && v.Setting("ephemeral") != "true") {
			continue
		}
		found[v.Setting("default")] = v.Addr
		for _, a := range c.Assignments(v) {
			found[tfconfig.String(a.Attr.Expr)] = v.Addr
		}
		for _, step := range p.Steps {
			for _, setting := range step.Settings() {
				if name, value := setting.Variable(); name == v.Name() {
					found[value] = v.Addr
				}
			}
		}
	}
	delete(found, "")
	return found
}

// A pair is two releases to compare, the one before and the one after.
type pair [2]runner.Target

func (s *Study) last(t runner.Target) result.Result { return s.runs[t.Build][len(s.runs[t.Build])-1] }

// isObserved reports whether every run on a release gave observations.
func (s *Study) isObserved(t runner.Target) bool { return s.last(t).Verdict == result.OK }

// Mode returns the mode of the study's runs in a round, counted from 0. A caller that makes such a run
// itself shares it with the study through the cache.
func (s *Study) Mode(round int) runner.Mode {
	mode := runner.Mode{Cache: runner.UseCache, NoExpectation: true, Quiet: s.options.Quiet || round > 0, Survey: fsx.Hash(fmt.Sprint(round), s.salt)}
	if s.options.Fresh || s.options.Repeat > 0 {
		mode.Cache = runner.RefreshCache
	}
	return mode
}

// Comparer returns one for the study's scenario that has learnt no noise.
func (s *Study) Comparer() observe.Comparer {
	c := s.comparer
	c.Noise = observe.NewNoise()
	return c
}

// sample brings each target up to n runs, one round at a time, and learns from them.
func (s *Study) sample(ctx context.Context, n int, targets ...runner.Target) error {
	for round := range n {
		var jobs []runner.Job
		for _, t := range targets {
			isListed := slices.ContainsFunc(jobs, func(j runner.Job) bool { return j.Target.Build == t.Build })
			if len(s.runs[t.Build]) == round && (round == 0 || s.isObserved(t)) && !isListed {
				jobs = append(jobs, runner.Job{Program: s.program, Target: t})
			}
		}
		if len(jobs) == 0 {
			continue
		}
		if round > 0 && !s.options.Quiet {
			s.runner.Progress.Printf("running %s again (round %d), to see what varies by itself", text.Count(len(jobs), "release"), round+1)
		}
		results, err := s.runner.RunAll(ctx, jobs, s.options.Jobs, s.Mode(round))
		if err != nil {
			return err
		}
		for _, res := range results {
			res.Expected, res.Unknown = "", false
			s.runs[res.Build] = append(s.runs[res.Build], res)
			if round > 0 && res.Verdict == result.OK {
				s.learn(res.Build, round)
			}
		}
	}
	return nil
}

func (s *Study) run(b release.Build, i int) observe.Run {
	return observe.Run{Release: b.Release, Steps: s.runs[b][i].Steps}
}

func (s *Study) learn(b release.Build, i int) {
	raw := s.comparer
	raw.Noise = nil
	differences := raw.Compare(s.run(b, 0), s.run(b, i))
	s.comparer.Noise.Learn(differences)
	if s.varies[b] == nil {
		s.varies[b] = map[observe.Key]bool{}
	}
	for _, d := range differences {
		s.varies[b][d.Key()] = s.varies[b][d.Key()] || !d.MayBeRandom()
	}
}

// candidates returns what differs in any round of runs on a pair. Each says in how many it does.
func (s *Study) candidates(p pair) (found []observe.Difference) {
	index := map[observe.Key]int{}
	rounds := min(len(s.runs[p[0].Build]), len(s.runs[p[1].Build]))
	for i := range rounds {
		counted := map[observe.Key]bool{}
		for _, d := range s.comparer.Compare(s.run(p[0].Build, i), s.run(p[1].Build, i)) {
			key := d.Key()
			if _, known := index[key]; !known {
				d.Runs = rounds
				index[key], found = len(found), append(found, d)
			}
			if !counted[key] {
				found[index[key]].Seen++
			}
			counted[key] = true
		}
	}
	slices.SortStableFunc(found, func(a, b observe.Difference) int { return cmp.Compare(a.Line, b.Line) })
	return found
}

// needs returns how many runs on each side a difference takes to confirm.
func (s *Study) needs(d observe.Difference) int {
	switch {
	case s.comparer.Noise.IsFlaky(d):
		return flakyRuns
	case s.draws && d.MayBeRandom():
		return drawRuns
	}
	return usualRuns
}

// settle runs the targets, and then runs them again until no difference in a pair needs more runs.
// pairs gives the pairs among the targets that could be observed.
func (s *Study) settle(ctx context.Context, targets []runner.Target, pairs func(observed []runner.Target) []pair) error {
	if err := s.sample(ctx, cmp.Or(s.options.Repeat, s.program.Repeat), targets...); err != nil {
		return err
	}
	for {
		var open []runner.Target
		least := flakyRuns
		for _, p := range pairs(s.observed(targets)) {
			found := s.candidates(p)
			if i := slices.IndexFunc(found, func(d observe.Difference) bool { return d.Runs < s.needs(d) }); i >= 0 {
				open, least = append(open, p[:]...), min(least, found[i].Runs)
				// What one pair shows to be random spares the others their runs.
				if len(s.varies) == 0 && slices.ContainsFunc(found, observe.Difference.MayBeRandom) {
					break
				}
			}
		}
		if len(open) == 0 {
			return nil
		}
		if err := s.sample(ctx, least+1, open...); err != nil {
			return err
		}
	}
}

func (s *Study) observed(targets []runner.Target) []runner.Target {
	return slices.DeleteFunc(slices.Clone(targets), func(t runner.Target) bool { return !s.isObserved(t) })
}

// judge divides the candidates of a pair into real differences, and those that may be luck.
func (s *Study) judge(p pair) (confirmed, doubtful []observe.Difference) {
	for _, d := range s.candidates(p) {
		variesBefore, variesAfter := s.varies[p[0].Build][d.Key()], s.varies[p[1].Build][d.Key()]
		switch {
		case d.Seen == d.Runs && !s.comparer.Noise.IsFlaky(d):
		case variesBefore && variesAfter, chanceOfLuck(d.Seen, d.Runs) >= significance:
			doubtful = append(doubtful, d)
			continue
		}
		if d.Seen == d.Runs {
			d.Seen, d.Runs = 0, 0
		}
		confirmed = append(confirmed, d)
	}
	return observe.Distinct(confirmed), doubtful
}

// chanceOfLuck is Fisher's exact test, for something that showed in seen runs on one side and in none
// of as many on the other: the chance that all of those fall on that side if the two are alike.
func chanceOfLuck(seen, runs int) float64 {
	chance := 1.0
	for i := range seen {
		chance *= float64(runs-i) / float64(2*runs-i)
	}
	return chance
}

func (s *Study) change(p pair, differences []observe.Difference) result.Change {
	return result.Change{
		Before: p[0].Build, After: p[1].Build, Differences: differences,
		Steps: [2][]result.Step{s.runs[p[0].Build][0].Steps, s.runs[p[1].Build][0].Steps},
	}
}

// Between returns the confirmed differences between two releases, after at least some runs on the
// second. The result is its last run, or that of whichever could not be observed; only if it is ok
// does the change say anything.
func (s *Study) Between(ctx context.Context, before, after runner.Target, runs int) (result.Change, result.Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := pair{before, after}
	err := cmp.Or(s.sample(ctx, 1, p[:]...), s.sample(ctx, runs, after))
	if err == nil {
		err = s.settle(ctx, p[:], func(observed []runner.Target) []pair { return []pair{p}[:len(observed)/2] })
	}
	switch {
	case err != nil:
		return result.Change{}, result.Result{}, err
	case !s.isObserved(after):
		return result.Change{}, s.last(after), nil
	case !s.isObserved(before):
		return result.Change{}, s.last(before), nil
	}
	confirmed, _ := s.judge(p)
	return s.change(p, confirmed), s.last(after), nil
}

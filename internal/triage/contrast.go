package triage

import (
	"context"
	"errors"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/triage/evidence"
)

// A standing is what a release is to a clue.
type standing int

const (
	// unjudged is for a release that fails for another reason, so that it may or may not have the bug.
	unjudged standing = iota
	shows
	good
)

// A witness is the runs of an attempt's scenario on one release.
type witness struct {
	target runner.Target
	runs   []result.Result
	standing
}

// at returns what a line did in the witness's first run.
func (w *witness) at(line int) (observe.Step, bool) { return stepAt(w.runs[0], line) }

// stepAt returns what a line did in a survey that could be observed.
func stepAt(r result.Result, line int) (observe.Step, bool) {
	if r.Verdict != result.OK {
		return observe.Step{}, false
	}
	return r.StepAt(line)
}

// showing returns the step of each run that shows a clue.
func (w *witness) showing(c evidence.Clue) (steps []observe.Step) {
	for _, r := range w.runs {
		if step, ran := stepAt(r, c.Step.Line); ran && c.In(step) {
			steps = append(steps, step)
		}
	}
	return steps
}

// A contrast is an attempt on a range of releases.
type contrast struct {
	*triage
	*attempt
	// witnesses are in order of release, and bad is the attempt's own.
	witnesses []*witness
	bad       *witness
	// repeat is how many runs it takes to be sure that a release lacks the bug.
	repeat int
	// seemsSteady says that the clue has shown in every run of the bad release, and that one run has been trusted elsewhere.
	seemsSteady bool
}

// newContrast runs an attempt on the other releases. If it has a clue, it first measures how often that shows.
func (t *triage) newContrast(ctx context.Context, a *attempt) (*contrast, error) {
	c := &contrast{triage: t, attempt: a, bad: &witness{target: a.target, runs: a.runs}, repeat: 1}
	if len(a.clues) > 0 {
		if err := c.measureRate(ctx); err != nil {
			return nil, err
		}
	}
	others := t.series(a.target)
	if c.repeat > 1 { // each good release then costs many runs, so the rest is left to the bisect
		others = []runner.Target{t.newest(false), t.newest(true)}
	}
	for _, on := range inOrder(slices.Concat(others, t.near, []runner.Target{a.target})) {
		w := &witness{target: on}
		if on.Is(a.target) {
			w = c.bad
		}
		c.witnesses = append(c.witnesses, w)
	}
	return c, c.hear(ctx, c.repeat, c.witnesses...)
}

// hear runs each witness until it shows the first clue, or has had n runs.
func (c *contrast) hear(ctx context.Context, n int, witnesses ...*witness) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.Jobs)
	for _, w := range witnesses {
		group.Go(func() error {
			for len(w.runs) == 0 || (len(w.runs) < n && w.runs[0].Verdict == result.OK && len(w.showing(c.clues[0])) == 0) {
				r, err := c.runner.Run(ctx, c.program, w.target, c.study.Mode(len(w.runs)))
				if err != nil {
					return err
				}
				w.runs = append(w.runs, r)
			}
			return nil
		})
	}
	return group.Wait()
}

// measureRate runs the bad release for a few seconds, and sets repeat.
func (c *contrast) measureRate(ctx context.Context) error {
	const least, most, seconds = 3, 12, 8
	n := max(len(c.runs), min(most, max(least, int(seconds/max(c.last().Seconds, 0.1)))))
	if c.clues[0].Kind == evidence.Hang {
		n = len(c.runs)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.Jobs)
	runs := append(slices.Clip(c.runs), make([]result.Result, n-len(c.runs))...)
	for i := len(c.runs); i < n; i++ {
		group.Go(func() (err error) {
			runs[i], err = c.runner.Run(ctx, c.program, c.target, c.study.Mode(i))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	c.bad.runs = slices.DeleteFunc(runs, func(r result.Result) bool { return r.Verdict != result.OK })
	if seen := len(c.bad.showing(c.clues[0])); seen < len(c.bad.runs) || c.evidence.Flaky {
		c.repeat = repeatFor(seen, len(c.bad.runs))
	}
	return nil
}

// repeatFor returns how many runs it takes to be sure that a release lacks a bug which showed in seen of some runs.
func repeatFor(seen, runs int) int {
	const (
		most = 60
		// miss is the accepted chance that a release with the bug passes all its runs.
		miss = 0.002
	)
	// The rate is taken low, as if three more runs had not shown it.
	rate := float64(seen) / float64(runs+3)
	return min(most, int(math.Ceil(math.Log(miss)/math.Log(1-rate))))
}

// errFlaky says that a bug which seemed steady has both shown and not shown on one release.
var errFlaky = errors.New("the bug is flaky")

// wasLuck looks into a witness whose verdict on a scenario contradicts its standing. Either the scenario
// is wrong, or the run without the bug was lucky. So it repeats that run, and reports whether the bug shows now.
func (c *contrast) wasLuck(ctx context.Context, w *witness, p *script.Program, verdict result.Verdict) (bool, error) {
	const more = 2
	switch {
	case !c.seemsSteady:
	case w.standing == shows && verdict == result.OK:
		r, err := c.runner.Run(ctx, p, w.target, runner.Mode{Repeat: more, Cache: runner.NoCache, UntilBug: true, NoExpectation: true, Quiet: true})
		return r.Verdict == result.Bug, err
	case w.standing == good && verdict == result.Bug && len(w.showing(c.clues[0])) == 0:
		err := c.hear(ctx, 1+more, w)
		return len(w.showing(c.clues[0])) > 0, err
	}
	return false, nil
}

// contrast returns the finding for an attempt that shows a clue, or nil if the clue does not hold up.
func (t *triage) contrast(ctx context.Context, a *attempt) (*finding, error) {
	t.say("looking for a release that behaves differently")
	c, err := t.newContrast(ctx, a)
	if err != nil {
		return nil, err
	}
	c.seemsSteady = c.repeat == 1
	if f, err := c.byClue(ctx); !errors.Is(err, errFlaky) {
		return f, err
	}
	t.say("the bug does not show in every run, so each release gets more")
	c.seemsSteady, c.repeat = false, repeatFor(len(c.bad.runs), len(c.bad.runs)+1)
	if err := c.hear(ctx, c.repeat, c.witnesses...); err != nil {
		return nil, err
	}
	return c.byClue(ctx)
}

// byClue returns the finding for the likeliest clue that holds up, or nil.
func (c *contrast) byClue(ctx context.Context) (*finding, error) {
	a := c.attempt
	// A clue that some release lacks is what the bug is made of. One that a later release lacks is
	// likelier, and likeliest is one that stays away up to the newest.
	isNewest := func(w *witness) bool { return c.isLater(w) && w.target.Is(c.newest(a.target.IsTofu())) }
	for _, counts := range []func(*witness) bool{isNewest, c.isLater, nil} {
		for _, clue := range a.clues {
			if err := c.judge(ctx, clue); err != nil {
				return nil, err
			}
			isGood := func(w *witness) bool { return w.standing == good && (counts == nil || counts(w)) }
			if !slices.ContainsFunc(c.witnesses, isGood) || (counts == nil && !clue.IsFailure() && !c.isLikeliest(clue)) {
				continue
			}
			if f, err := c.write(ctx, clue); f != nil || err != nil {
				return f, err
			}
		}
	}
	// Every release shows it. If that may be right, what is wrong may lie beside it.
	clue := a.clues[0]
	hasSecrets := strings.Contains(a.config(), "sensitive") || strings.Contains(a.config(), "ephemeral")
	if clue.Kind == evidence.Output || (clue.Kind == evidence.Error && hasSecrets) {
		if f, err := c.byDifference(ctx, clue.Kind == evidence.Error); f != nil || err != nil {
			return f, err
		}
	}
	if a.isDoubted = a.mayLack(clue); a.isDoubted || clue.Weak {
		return nil, nil //nolint:nilnil // no finding is an answer
	}
	if err := c.judge(ctx, clue); err != nil {
		return nil, err
	}
	return c.write(ctx, clue)
}

// mayLack reports whether an error or a warning may come from what the report left out, or from what was made up for it.
func (a *attempt) mayLack(clue evidence.Clue) bool {
	if clue.Kind == evidence.Warning {
		return a.invents()
	}
	if clue.Kind != evidence.Error || clue.IsEvident() {
		return false
	}
	g, _ := guess.Behind(a.program.Scenario, observe.Observation{Exit: 1, Diagnostics: []observe.Diagnostic{clue.Diagnostic}})
	return clue.MayBeAGap() || a.gap != "" || a.invents() || path.Base(g.File) == guess.VariablesFile
}

// isLikeliest reports whether a clue that only earlier releases lack is still the likeliest: an old
// release differs in many ways, so it must be the clue that the report points to most.
func (c *contrast) isLikeliest(clue evidence.Clue) bool {
	return !clue.Weak && clue.String() == c.clues[0].String()
}

func (c *contrast) isLater(w *witness) bool {
	return w.target.IsTofu() == c.target.IsTofu() && release.CompareBuilds(w.target.Build, c.target.Build) > 0
}

// judge gives each witness its standing to a clue. The later releases come first, because their
// errors tell which errors are a fix.
func (c *contrast) judge(ctx context.Context, clue evidence.Clue) error {
	var fixes []observe.Diagnostic
	for _, later := range []bool{true, false} {
		for _, w := range c.witnesses {
			if c.isLater(w) != later {
				continue
			}
			switch w.standing = unjudged; {
			case len(w.showing(clue)) > 0:
				w.standing = shows
			case c.isSound(w, clue.Step, fixes):
				w.standing = good
			}
			step, _ := w.at(clue.Step.Line)
			// Text may be missing only because it is worded or laid out in another way.
			if w.standing == good && clue.Kind == evidence.Output && clue.File == "" && !c.grantsWish(w, clue.Step) {
				change, _, err := c.study.Between(ctx, w.target, c.target, 1)
				if err != nil {
					return err
				}
				if !slices.ContainsFunc(change.Differences, func(d observe.Difference) bool { return d.Line == step.Line && d.Aspect != observe.Warns }) {
					w.standing = unjudged
				}
			}
			if w.standing == good && later {
				fixes = append(fixes, step.Errors()...)
			}
		}
	}
	return nil
}

// grantsWish reports whether a release prints something that the reporter expects, and the bad one does not.
func (c *contrast) grantsWish(w *witness, bad observe.Step) bool { return c.wish(w, bad) != "" }

func (c *contrast) wish(w *witness, bad observe.Step) string {
	step, _ := w.at(bad.Line)
	for _, wish := range c.evidence.Wishes() {
		if evidence.Prints(step, "", wish) && !evidence.Prints(bad, "", wish) {
			return wish
		}
	}
	return ""
}

// withdrawnRE matches the errors of a later release for what the language has dropped or tightened
// since. They say nothing of the bug.
var withdrawnRE = regexp.MustCompile(`^Error: (?:Unsupported (?:argument|block type|\w+ Core)|Call to unknown function|Invalid quoted type|` +
	`Invalid legacy provider|Invalid reference from destroy provisioner|Output refers to sensitive|Experiment has concluded|` +
	`Module uses experimental|Unknown experiment|Failed to (?:query|install|load)|Inconsistent dependency lock|Invalid provider (?:source|local name))|` +
	`function was deprecated in`)

// isSound reports whether a release gets as far as the bad one's step, and ends it in a way that can be
// taken for right. fixes are the errors with which later releases do.
func (c *contrast) isSound(w *witness, bad observe.Step, fixes []observe.Diagnostic) bool {
	step, ran := w.at(bad.Line)
	// Before 1.6 the test command is an experiment that reads no test file.
	if !ran || step.Crashed || step.Hung || (step.Subcommand == "test" && w.target.Before("1.6.0")) {
		return false
	}
	hasSummary := func(among []observe.Diagnostic) func(observe.Diagnostic) bool {
		return func(d observe.Diagnostic) bool {
			return slices.ContainsFunc(among, func(other observe.Diagnostic) bool { return other.Summary == d.Summary })
		}
	}
	for _, earlier := range w.runs[0].Steps {
		own, _ := c.bad.at(earlier.Line)
		// What init refuses in the configuration, the step refuses too.
		isRepeated := earlier.Subcommand == "init" && slices.ContainsFunc(earlier.Errors(), hasSummary(step.Errors()))
		if earlier.Line < bad.Line && earlier.Failed() != own.Failed() && !isRepeated && !onlyLooks(c.program.Steps[c.program.StepAt(earlier.Line)]) {
			return false
		}
	}
	if step.Failed() && len(step.Errors()) == 0 && (!bad.Failed() || bad.Crashed || len(bad.Errors()) > 0) {
		return false // such as an option that it does not know
	}
	for _, d := range step.Errors() {
		isOld := slices.ContainsFunc(bad.Errors(), func(other observe.Diagnostic) bool { return other.Summary == d.Summary && other.Detail == d.Detail })
		isElsewhere := len(bad.Errors()) > 0 && !c.evidence.WantsError && !slices.ContainsFunc(bad.Errors(), func(other observe.Diagnostic) bool {
			return other.Place() == d.Place() || other.File == "" || d.File == ""
		})
		switch {
		case isOld, d.OnlyAnnounces(), c.evidence.Expects(d):
		case evidence.AdmitsBug(d), c.someGiveExpected(bad.Line):
			return false
		case c.isLater(w) && (withdrawnRE.MatchString(d.String()) || isElsewhere):
			return false
		case !c.isLater(w) && !slices.ContainsFunc(fixes, func(fix observe.Diagnostic) bool { return slices.Equal(fix.Symptoms(), d.Symptoms()) }):
			return false // it may well lack the syntax
		}
	}
	return true
}

// someGiveExpected reports whether some release gives an error that the reporter has pasted as the right
// one. Any other is then no fix.
func (c *contrast) someGiveExpected(line int) bool {
	return slices.ContainsFunc(c.witnesses, func(w *witness) bool {
		step, _ := w.at(line)
		return slices.ContainsFunc(step.Errors(), c.evidence.Expects)
	})
}

// onlyLooks reports whether a step leaves nothing behind for a later one.
func onlyLooks(s script.Step) bool {
	tf := s.Terraform
	return tf != nil && !tf.Has("out") && !tf.Has("generate-config-out") &&
		slices.Contains([]string{"plan", "validate", "show", "output", "console", "graph"}, tf.Subcommand)
}

package triage

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage/evidence"
)

// A finding is a scenario that is bug on one release, with its verdicts on others.
type finding struct {
	program *script.Program
	bad     runner.Target
	// good is the nearest release on which it is ok, a later one if there is any, or nil.
	good *runner.Target
	// targets are the releases that it has run on, and results its results there, in order.
	targets []runner.Target
	results []result.Result
	// isEvident says that the failure is a bug whatever the configuration is.
	isEvident bool
}

// A check is what a scenario demands of the step that shows the bug.
type check struct {
	symptoms []string
	// prefix goes before the step, and marked says that its failure is the bug.
	prefix     string
	marked     bool
	assertions []scenario.Line
}

func marked(l scenario.Line) scenario.Line {
	l.Conditions = append(slices.Clip(l.Conditions), scenario.Condition{Name: "symptom"})
	return l
}

// having returns the witnesses of one standing.
func (c *contrast) having(s standing) []*witness {
	return slices.DeleteFunc(slices.Clone(c.witnesses), func(w *witness) bool { return w.standing != s })
}

func targetsOf(witnesses []*witness) (targets []runner.Target) {
	for _, w := range witnesses {
		targets = append(targets, w.target)
	}
	return targets
}

// mayFail reports whether a line fails on a release that is judged.
func (c *contrast) mayFail(line int, among ...standing) bool {
	return slices.ContainsFunc(c.witnesses, func(w *witness) bool {
		return slices.Contains(among, w.standing) && slices.ContainsFunc(w.runs, func(r result.Result) bool {
			step, _ := stepAt(r, line)
			return step.Exit != 0
		})
	})
}

// summaries returns those of the errors that a line gives on the witnesses of a standing.
func (c *contrast) summaries(line int, s standing) (all []string) {
	for _, w := range c.having(s) {
		step, _ := w.at(line)
		for _, d := range step.Errors() {
			if !slices.Contains(all, d.Summary) {
				all = append(all, d.Summary)
			}
		}
	}
	return all
}

// guard returns the line that follows a step which may fail, so that a release which lacks the syntax is not ok.
func (c *contrast) guard(line int) scenario.Line {
	allowed := slices.Concat(c.summaries(line, good), c.summaries(line, shows))
	return diff.Assertion(false, "diag", draft.Check{Actual: strings.Join(allowed, "\n")}.BrokenDraft())
}

// checkFor returns the check that fails on some steps which show a clue, and on no good release.
func (c *contrast) checkFor(clue evidence.Clue, showing []observe.Step) check {
	line := clue.Step.Line
	k := check{symptoms: clue.Patterns(showing)}
	mayFail := c.mayFail(line, good) || c.evidence.WantsError
	switch clue.Kind {
	case evidence.Crash, evidence.Hang:
	case evidence.Error:
		if mayFail = mayFail || c.evidence.AboutMessage; mayFail && len(k.symptoms) > 0 {
			k.assertions = []scenario.Line{diff.Assertion(false, "diag", "-error", k.symptoms[len(k.symptoms)-1])}
		}
	case evidence.Warning:
		mayFail = c.mayFail(line, good, shows)
		k.assertions = []scenario.Line{diff.Assertion(false, "diag", "-warning", cmp.Or(k.symptoms[max(0, len(k.symptoms)-1):]...))}
	case evidence.Given:
		given, _ := draft.Given(k.symptoms) // they have been parsed before
		for _, text := range given.Asserts {
			l, _ := scenario.ParseLine(0, text)
			k.assertions = append(k.assertions, l)
		}
		mayFail = mayFail && (len(k.assertions) > 0 || clue.Step.Crashed) // "?" lets no crash pass
	case evidence.Status:
		mayFail, k.assertions = true, []scenario.Line{marked(diff.Assertion(false, "status", fmt.Sprint(clue.Step.Exit)))}
		if clue.Step.Exit == 2 && strings.Contains(clue.Step.Stdout, "No changes") { // with changes, the status would be right
			k.assertions = slices.Insert(k.assertions, 0, diff.Assertion(true, "stdout", "No changes"))
		}
	case evidence.Success:
		k.prefix, k.marked, k.assertions = "!", true, []scenario.Line{c.guard(line)}
		if summaries := c.summaries(line, good); len(summaries) > 0 {
			for i, s := range summaries {
				summaries[i] = regexp.QuoteMeta(s)
			}
			k.assertions[0] = diff.Assertion(true, "diag", "-error", strings.Join(summaries, "|"))
		}
		return k
	case evidence.Output:
		mayFail = c.mayFail(line, good, shows)
		k.assertions = []scenario.Line{marked(diff.Assertion(false, "stdout", evidence.Pattern(clue.Text)))}
		if clue.File != "" {
			k.assertions[0] = marked(diff.Assertion(false, "grep", evidence.Pattern(clue.Text), clue.File))
			k.assertions[0].Args[1] = "$WORK/" + k.assertions[0].Args[1]
		}
	}
	if mayFail {
		k.prefix, k.assertions = "?", append(k.assertions, c.guard(line))
	}
	return k
}

// script returns the steps up to a line, and then a check. With short, it leaves out those that only look.
func (c *contrast) script(line int, k check, short bool) (lines []scenario.Line) {
	for _, step := range c.program.Steps[:c.program.StepAt(line)+1] {
		l := step.Line
		switch {
		case step.Number == line:
			if l.Prefix = k.prefix; k.marked {
				l = marked(l)
			}
		case short && onlyLooks(step):
			if n := len(lines); n > 0 && lines[n-1].Command == "stdin" {
				lines = lines[:n-1]
			}
			continue
		case step.Program != nil && c.mayFail(step.Number, good, shows):
			l.Prefix = "?"
		case step.Program != nil:
			l.Prefix = ""
		}
		lines = append(lines, l)
	}
	return append(lines, k.assertions...)
}

// headers returns the comments that a scenario of the attempt starts with.
func (a *attempt) headers() (comments []string) {
	for _, header := range [][2]string{{"title", a.draft.Title}, {"issue", a.draft.Issue}} {
		if header[1] != "" {
			comments = append(comments, fmt.Sprintf("%s: %.300s", header[0], observe.Flatten(text.Plain(header[1]))))
		}
	}
	if !a.target.Own {
		comments = append(comments, "reported: "+a.target.Release.String())
	}
	return comments
}

// write returns the finding for a clue to which the witnesses have their standing, or nil if no scenario
// that was tried gives each the verdict that it should.
func (c *contrast) write(ctx context.Context, clue evidence.Clue) (*finding, error) {
	var showing []observe.Step
	for _, w := range c.having(shows) {
		showing = append(showing, w.showing(clue)...)
	}
	// The words that all releases share may be too few to tell a good one by.
	for _, k := range []check{c.checkFor(clue, showing), c.checkFor(clue, c.bad.showing(clue))} {
		f, err := c.withCheck(ctx, clue.Step.Line, k)
		if f != nil {
			f.isEvident = clue.IsEvident()
			c.report(result.Reproduced, f, clue.Step, clue.String())
			c.result.Bugs, c.result.Runs = len(c.bad.showing(clue)), len(c.bad.runs)
		}
		if f != nil || err != nil {
			return f, err
		}
	}
	return nil, nil //nolint:nilnil // no finding is an answer
}

func (c *contrast) withCheck(ctx context.Context, line int, k check) (*finding, error) {
	comments := slices.Concat(c.headers(), diff.CarriedHeaders(c.program, release.Build{}))
	if c.repeat > 1 {
		comments = append(comments, fmt.Sprint("repeat: ", c.repeat))
	}
	for _, symptom := range k.symptoms {
		comments = append(comments, "symptom: "+symptom)
	}
	for _, short := range []bool{true, false} {
		p, err := diff.Rewrite(c.program, BugFile, comments, c.script(line, k, short))
		if err != nil || !p.HasSymptom() {
			continue
		}
		if f, err := c.confirm(ctx, p); f != nil || err != nil {
			return f, err
		}
	}
	return nil, nil //nolint:nilnil // no finding is an answer
}

// confirm runs a scenario on the witnesses. It is a finding if it is bug on the bad release, and
// contradicts no other's standing. One that it cannot judge is left out of requires.
func (c *contrast) confirm(ctx context.Context, p *script.Program) (*finding, error) {
	// A good release has had its repeats, so one run tells whether the scenario can be ok there.
	once := runner.Mode{Repeat: min(1, c.repeat-1), Cache: c.cache(), UntilBug: true, NoExpectation: true, Quiet: true}
	if c.repeat > 1 {
		once.Cache = runner.NoCache
	}
	results, err := c.verdicts(ctx, p, targetsOf(c.having(shows))...)
	more, errMore := c.runner.RunAll(ctx, runner.Jobs([]*script.Program{p}, targetsOf(c.having(good)), false), c.Jobs, once)
	if err := cmp.Or(err, errMore); err != nil {
		return nil, err
	}
	results = append(results, more...)
	f := &finding{program: p, bad: c.target}
	for _, w := range c.witnesses {
		r := result.Result{Build: w.target.Build, Verdict: result.Skip}
		if i := slices.IndexFunc(results, func(other result.Result) bool { return other.Build == r.Build }); i >= 0 {
			r = results[i]
		}
		if lucky, err := c.wasLuck(ctx, w, p, r.Verdict); lucky || err != nil {
			return nil, cmp.Or(err, errFlaky)
		}
		if (w == c.bad && r.Verdict != result.Bug) || (w.standing == good && r.Verdict == result.Bug) {
			return nil, nil //nolint:nilnil // no finding is an answer
		}
		if w.standing == shows && r.Verdict == result.OK {
			r.Verdict = result.Skip
		}
		f.targets, f.results = append(f.targets, w.target), append(f.results, r)
	}
	return f, f.measure(c.notesOnScenario()...)
}

// verdicts runs a scenario on some releases.
func (t *triage) verdicts(ctx context.Context, p *script.Program, targets ...runner.Target) ([]result.Result, error) {
	mode := runner.Mode{Cache: t.cache(), UntilBug: true, NoExpectation: true, Quiet: true}
	return t.runner.RunAll(ctx, runner.Jobs([]*script.Program{p}, targets, false), t.Jobs, mode)
}

// measure writes the results into the scenario's headers, and chooses the good release.
func (f *finding) measure(comments ...string) (err error) {
	at := slices.IndexFunc(f.targets, f.bad.Is)
	distance := func(i int) int { // any later release of the product is nearer than an earlier one
		switch {
		case f.targets[i].IsTofu() != f.bad.IsTofu():
			return 3*len(f.targets) - i
		case i < at:
			return len(f.targets) + at - i
		}
		return i - at
	}
	best := -1
	for i, r := range f.results {
		if r.Verdict == result.OK && (best < 0 || distance(i) < distance(best)) {
			best, f.good = i, &f.targets[i]
		}
	}
	f.program, err = diff.Measured(f.program, f.results, comments...)
	return err
}

// assumed returns the guesses behind an attempt, other than its repairs.
func (a *attempt) assumed() []string {
	notes := slices.Clone(a.notes)
	if a.trait != nil {
		notes = append(notes, "guessed that "+a.trait.Note)
	}
	return notes
}

func (a *attempt) repaired() (texts []string) {
	for _, r := range a.repairs {
		texts = append(texts, r.Text)
	}
	return texts
}

func (a *attempt) notesOnScenario() (comments []string) {
	for _, note := range a.assumed() {
		comments = append(comments, "note: "+note)
	}
	for _, text := range a.repaired() {
		comments = append(comments, "repair: "+observe.Flatten(text))
	}
	return comments
}

// report puts a finding in the result.
func (c *contrast) report(outcome result.Outcome, f *finding, step observe.Step, shows string) {
	r := &c.result
	r.Outcome, r.On, r.Step, r.Shows = outcome, f.bad.Build, step.Command, observe.Mask(shows)
	r.Repairs, r.Assumed = c.repaired(), c.assumed()
	for _, w := range c.witnesses {
		if step, _ := w.at(step.Line); f.good != nil && w.target.Is(*f.good) && len(step.Errors()) > 0 {
			r.Instead = fmt.Sprintf("%s fails with: %.300s", w.target, strings.TrimPrefix(observe.Mask(step.Errors()[0].String()), "Error: "))
		}
	}
}

package triage

import (
	"context"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/intake/draft"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/standin"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/tfconfig"
	"github.com/tfrepro/tfrepro/internal/triage/evidence"
	"github.com/tfrepro/tfrepro/internal/triage/repair"
	"github.com/tfrepro/tfrepro/internal/triage/vary"
)

// A candidate is one way to run the report.
type candidate struct {
	// draft is never built itself, so that it can be changed further.
	draft   *draft.Draft
	repairs []repair.Repair
	trait   *vary.Trait
	// varied says that its steps are not the report's. A clue then counts only in the last of them,
	// since an added one may show it rightly. edits is that of a vary.Variant.
	varied, edits bool
}

// An attempt is a candidate that has run on one release.
type attempt struct {
	candidate
	target  runner.Target
	program *script.Program
	study   *diff.Study
	// notes are the draft's, and gap says why a run that passes would prove nothing, or is "".
	notes []string
	gap   string
	// leftOut holds the report's steps that it lacks.
	leftOut []string
	// runs holds the surveys so far, and clues what the last of them shows.
	runs  []result.Result
	clues []evidence.Clue
	// isDoubted says that it gives the reported error or warning on every release, as an incomplete configuration would.
	isDoubted bool
}

type attemptKey struct {
	digest string
	build  release.Build
}

func (a *attempt) last() result.Result { return a.runs[len(a.runs)-1] }

// isWhole reports whether the attempt is all that the report describes, and only that.
func (a *attempt) isWhole() bool { return a.gap == "" && !a.edits && !a.invents() }

func (a *attempt) invents() bool {
	return slices.ContainsFunc(a.repairs, func(r repair.Repair) bool { return r.Invents })
}

// isSure reports whether the attempt shows the bug, whatever other releases do.
func (a *attempt) isSure() bool { return a != nil && len(a.clues) > 0 && !a.clues[0].Weak }

// crash returns the first step that crashed in its last run, or nil.
func (a *attempt) crash() *observe.Step {
	steps := a.last().Steps
	if i := slices.IndexFunc(steps, func(s observe.Step) bool { return s.Crashed }); i >= 0 {
		return &steps[i]
	}
	return nil
}

// config returns the text of the configuration.
func (a *attempt) config() string {
	var b strings.Builder
	for _, f := range a.program.Files {
		if tfconfig.IsConfig(f.Name) {
			b.Write(f.Data)
		}
	}
	return b.String()
}

// build makes the scenario of a candidate, with no assertion and no header but those that say how to run it.
func (t *triage) build(ctx context.Context, c candidate, on runner.Target) (*attempt, error) {
	d := c.draft.Clone()
	// The symptoms that import guessed tell the draft what to leave as it is.
	d.Check = draft.Check{None: true, Symptoms: d.Check.Symptoms}
	if err := t.modules.Fetch(ctx, d); err != nil {
		return nil, err
	}
	s, err := d.Build(ctx, BugFile)
	if err != nil {
		return nil, err
	}
	files := slices.Clone(s.Files)
	if i := slices.IndexFunc(files, func(f scenario.File) bool { return f.Name == standin.FileName }); i >= 0 && c.trait != nil {
		files[i].Data = c.trait.Apply(files[i].Data)
	}
	if s, err = scenario.Build(BugFile, s.Script, files); err != nil {
		return nil, err
	}
	p, err := script.Check(s)
	if err != nil {
		return nil, err
	}
	var lines []scenario.Line
	for _, step := range p.Steps {
		if step.Role() < script.ChecksOutput {
			lines = append(lines, step.Line)
		}
	}
	if p, err = diff.Rewrite(p, BugFile, diff.CarriedHeaders(p, release.Build{}), lines); err != nil {
		return nil, err
	}
	study := diff.New(t.runner, p, diff.Options{Jobs: t.Jobs, Fresh: t.Fresh, Quiet: true})
	return &attempt{candidate: c, target: on, program: p, study: study, notes: d.Notes(), gap: d.Gap(), leftOut: d.LeftOut()}, nil
}

// try runs a candidate, and repairs it for as long as that helps. It returns nil if the same has been
// tried before, or is no scenario.
func (t *triage) try(ctx context.Context, c candidate, on runner.Target) (best *attempt, err error) {
	const mostRounds = 14
	for range mostRounds {
		a, err := t.build(ctx, c, on)
		if err != nil {
			return best, ctx.Err()
		}
		key := attemptKey{a.program.Digest, on.Build}
		if t.tried[key] {
			return best, nil
		}
		t.tried[key] = true
		if err := t.again(ctx, a, 1); err != nil {
			return best, err
		}
		// A repair that loses the evidence has removed the bug.
		if best.isSure() && !a.isSure() {
			break
		}
		best = a
		c.draft = c.draft.Clone()
		line, errs := t.obstacle(a)
		if len(errs) == 0 {
			break
		}
		done := repair.Mend(c.draft, a.program, line, errs)
		if len(done) == 0 {
			break
		}
		c.repairs = slices.Clone(c.repairs)
		for _, r := range done {
			if !slices.Contains(c.repairs, r) {
				c.repairs = append(c.repairs, r)
				t.say("  repair: %s", text.Plain(r.Text))
			}
		}
	}
	return best, nil
}

// obstacle returns the first line that failed with errors which the report does not show, and those errors.
func (t *triage) obstacle(a *attempt) (line int, errs []observe.Diagnostic) {
	for _, step := range a.last().Steps {
		errs := slices.DeleteFunc(step.Errors(), func(d observe.Diagnostic) bool { return d.OnlyAnnounces() || t.evidence.Shows(d) })
		if len(errs) > 0 && step.Failed() {
			return step.Line, errs
		}
		if step.Failed() && step.Subcommand == "init" { // what follows only says to run it
			break
		}
	}
	return 0, nil
}

// again brings an attempt up to n runs, and stops at the first that shows a clue.
func (t *triage) again(ctx context.Context, a *attempt, n int) error {
	for len(a.runs) < n && len(a.clues) == 0 && (len(a.runs) == 0 || a.last().Verdict == result.OK) {
		res, err := t.runner.Run(ctx, a.program, a.target, a.study.Mode(len(a.runs)))
		if err != nil {
			return err
		}
		if a.runs = append(a.runs, res); res.Verdict == result.OK {
			a.clues = t.trusted(a)
		}
	}
	return nil
}

// trusted returns what the last run of an attempt shows, as far as it can be trusted in that attempt.
func (t *triage) trusted(a *attempt) []evidence.Clue {
	steps := a.last().Steps
	clues := t.evidence.Find(steps, a.config())
	isOwn := a.isWhole() && len(a.repairs) == 0 && !guess.In(a.program.Scenario)
	for i := range clues {
		c := &clues[i]
		switch {
		case c.IsFailure(), c.Kind == evidence.Warning, c.Kind == evidence.Given:
		case !a.isWhole(), a.varied && c.Kind != evidence.Output:
			c.Weak = true
		case c.Kind == evidence.Success:
			// A repair may have removed the very error that should have come.
			c.Weak = (c.Weak && !isOwn) || (len(a.repairs) > 0 && a.target.Release != t.result.Reported.Release)
		}
	}
	return slices.DeleteFunc(clues, func(c evidence.Clue) bool {
		return (a.varied && c.IsFailure() && c.Step.Line != steps[len(steps)-1].Line) || (a.edits && !c.IsFailure())
	})
}

// ran reports whether an attempt got to its end with no error but those that the report shows or allows.
func (t *triage) ran(a *attempt) bool {
	line, _ := t.obstacle(a)
	return a.last().Verdict == result.OK && (line == 0 || a.program.Steps[a.program.StepAt(line)].Prefix != "")
}

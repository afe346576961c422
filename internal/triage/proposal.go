package triage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/secret"
	"github.com/tfrepro/tfrepro/internal/text"
)

var asksVersionRE = text.Regexp(`(?s)(?:exec |provisioner ).*(?:(?:terraform|tofu) +-*v(?:ersion)?\b|terraform_version)`)

// errRejected ends the judging of a proposal. The result's feedback says why.
var errRejected = errors.New("rejected")

func (t *triage) feedback(kind result.FeedbackKind, format string, args ...any) {
	t.result.Feedback = append(t.result.Feedback, result.Feedback{Kind: kind, Says: text.Plain(fmt.Sprintf(format, args...))})
}

func (t *triage) reject(kind result.FeedbackKind, format string, args ...any) error {
	t.feedback(kind, format, args...)
	// The reason comes before any advice.
	last := len(t.result.Feedback) - 1
	t.result.Feedback = append(t.result.Feedback[last:], t.result.Feedback[:last]...)
	return errRejected
}

// judgeProposal is search for a scenario that is given. It returns nil if that is rejected.
func (t *triage) judgeProposal(ctx context.Context) (*finding, error) {
	t.result.GivenBy, t.secrets = t.GivenBy, secret.Find(t.Proposal)
	f, err := t.weighProposal(ctx)
	if errors.Is(err, errRejected) {
		t.result.Outcome = result.Rejected
		return nil, nil //nolint:nilnil // no finding is an answer
	} else if err != nil {
		return nil, err
	}
	return f, t.measure(f)
}

func (t *triage) weighProposal(ctx context.Context) (*finding, error) {
	p, control, err := t.splitProposal()
	if err != nil {
		return nil, err
	}
	f, err := t.runProposal(ctx, p)
	if err != nil {
		return nil, err
	}
	if control != nil {
		if err := t.checkControl(ctx, f, control); err != nil {
			return nil, err
		}
	}
	bad, _ := f.on(f.bad.Build)
	if !slices.ContainsFunc(bad.Steps, func(s observe.Step) bool { return s.Subcommand != "" }) {
		return nil, t.reject(result.NotCore, "The scenario fails before it has run Terraform. Only what Terraform's core does is evidence.")
	}
	if err := t.match(ctx, f, control != nil); err != nil {
		return nil, err
	}
	t.result.Right = takenAsRight(p, bad)
	if f.attempt != nil {
		return f, nil
	}
	// Far from the reported release, only what the report pastes can tell that this is its bug.
	if nearest, _ := f.on(t.near[0].Build); !t.result.Reported.IsZero() && !slices.ContainsFunc(t.near, f.bad.Is) {
		return nil, t.reject(result.NotBug, "The scenario must be bug on %s, and is %s there%s.", t.near[0], nearest.Label(), why(nearest))
	}
	t.result.Outcome, t.result.Step, t.result.Shows = result.Proposed, typed(f.bad.Build, lastProgram(bad)), whatFailed(bad)
	if !f.hasGood() && control == nil && bad.Kind == observe.KindAssertion {
		t.note("No release passes the scenario, and it has no control. So it is not known that its check can hold.")
		t.feedback(result.NeverPasses, "No release passes the scenario. %s", controlAdvice)
	}
	return f, nil
}

// takenAsRight says in words what the line demands on which a run of a scenario failed.
func takenAsRight(p *script.Program, r result.Result) string {
	failed, command := p.Steps[p.StepAt(r.Line)], typed(r.Build, lastProgram(r))
	if failed.Program == nil {
		return "after " + command + ", " + failed.Demands()
	}
	return command + " " + failed.Demands()
}

func (f *finding) hasGood() bool {
	return slices.ContainsFunc(f.results, func(r result.Result) bool { return r.Verdict == result.OK })
}

// lastProgram returns the last that the script itself ran.
func lastProgram(r result.Result) (last observe.Step) {
	for _, step := range r.Steps {
		if !step.Implied {
			last = step
		}
	}
	return last
}

// whatFailed says how a run of a scenario failed, to follow the command of its last program.
func whatFailed(r result.Result) string {
	step := lastProgram(r)
	errs := step.Causes()
	switch {
	case step.Crashed:
		return "crashes: " + text.Shorten(observe.Mask(step.Panic), 300)
	case r.Kind == observe.KindExit && len(errs) > 0:
		return "fails with: " + strings.TrimPrefix(quote(errs[0]), "Error: ")
	case r.Kind == observe.KindSuccess:
		return "succeeds"
	}
	message, _, _ := strings.Cut(r.Message, "\n")
	return "does not pass the check: " + text.Shorten(message, 300)
}

// splitProposal returns the given scenario with the report's headers and without its control, and the control or nil.
func (t *triage) splitProposal() (p, control *script.Program, err error) {
	given := t.Proposal
	for _, step := range given.Steps {
		if slices.ContainsFunc(step.When, func(c script.Condition) bool { return c.Kind == script.OnRelease }) && step.Command != "skip" {
			return nil, nil, t.reject(result.ByRelease, "Line %d runs only on some releases, so an edge might be the script's own. "+
				"Do the same on all, and leave releases out with a requires header.", step.Number)
		}
	}
	if asksVersionRE().Match(given.Format()) {
		return nil, nil, t.reject(result.ByRelease, "A program of the scenario asks which release it runs on, so an edge might be its own.")
	}
	// Headers go where a draft's lines were, so that feedback has the writer's own line numbers.
	var kept strings.Builder
	for line := range strings.Lines(given.Script) {
		if key, _, _ := scenario.HeaderLine(line); strings.HasPrefix(line, scenario.UnconfirmedLine) || key == "affected" || key == scenario.SandboxKey {
			line = "#\n"
		}
		kept.WriteString(line)
	}
	kept.WriteString("\n" + scenario.SandboxLine + "\n")
	for _, header := range [][3]string{{"title", given.Title, t.title}, {"issue", given.Issue, t.issue}} {
		if header[1] == "" && header[2] != "" {
			fmt.Fprintf(&kept, "# %s: %.300s\n", header[0], observe.Flatten(text.Plain(header[2])))
		}
	}
	build := func(files []scenario.File) (*script.Program, error) {
		s, err := scenario.Build(scenario.BugFile, kept.String(), files)
		if err != nil {
			return nil, err
		}
		return script.Check(s)
	}
	own, changed := splitControl(given.Files)
	if p, err = build(own); err != nil || changed == nil {
		return p, nil, err
	}
	if control, err = build(changed); err != nil {
		return nil, nil, t.reject(result.BadControl, "The control cannot be run: %v", err)
	}
	return p, control, nil
}

// runProposal runs a scenario on a range of releases. It must be bug where the report's bug is.
func (t *triage) runProposal(ctx context.Context, p *script.Program) (f *finding, err error) {
	t.say("running the given scenario")
	near := t.near
	if !p.Reported.IsZero() {
		near = distinct(append(slices.Clip(near), t.nearest(p.Reported)[0]))
	}
	f, targets := &finding{program: p}, inOrder(slices.Concat(t.series(near[0]), near))
	if f.results, err = t.verdicts(ctx, p, targets...); err != nil {
		return nil, err
	}
	near = slices.Concat(near, targets)
	at := slices.IndexFunc(near, func(x runner.Target) bool { r, _ := f.on(x.Build); return r.Verdict == result.Bug })
	first, _ := f.on(near[0].Build)
	if at < 0 || (first.Verdict == result.OK && near[0].Release == t.result.Reported.Release) {
		t.describeFailures(f.results, first)
		return nil, t.reject(result.NotBug, "The scenario must be bug on %s, and is %s there%s.%s", near[0], first.Label(), why(first), t.demands())
	}
	f.bad = near[at]
	bad, _ := f.on(f.bad.Build)
	t.describeFailures(f.results, bad)
	for i, r := range f.results {
		// Without a symptom any failure is bug, such as that of a release which lacks the syntax.
		if !r.Decided() || (r.Verdict == result.Bug && !p.HasSymptom() && !r.SameFailure(bad)) {
			f.results[i].Verdict = result.Skip
		}
	}
	return f, nil
}

// why returns the reason for a verdict other than bug, to follow that verdict in a sentence.
func why(r result.Result) string {
	switch {
	case r.Verdict == result.OK:
		return ". A script says what should happen, so it must fail where the bug is"
	case r.Line == 0:
		return ": " + text.Shorten(observe.Flatten(r.Message), 400)
	}
	return fmt.Sprintf(", since the symptom does not hold. At line %d, %s %s", r.Line, lastProgram(r).Command, whatFailed(r))
}

// demands returns a sentence with what the report shows, or "".
func (t *triage) demands() string {
	if shown := t.judge.Demands(); len(shown) > 0 {
		return " The report shows: " + text.Shorten(observe.Flatten(shown[0]), 400)
	}
	return ""
}

// describeFailures names the releases that fail unlike one result.
func (t *triage) describeFailures(results []result.Result, usual result.Result) {
	const most = 4
	groups := slices.DeleteFunc(result.ByFailure(results), func(g []result.Result) bool { return g[0].SameFailure(usual) && g[0].Verdict == usual.Verdict })
	for _, g := range groups[:min(len(groups), most)] {
		if r := g[0]; r.Line == 0 {
			t.feedback(result.FailsOtherwise, "On %s it cannot be run%s", result.RangesOf(results, g), why(r))
		} else {
			t.feedback(result.FailsOtherwise, "On %s it is %s in another way. At line %d, %s %s", result.RangesOf(results, g), r.Verdict, r.Line, lastProgram(r).Command, whatFailed(r))
		}
	}
}

// match holds the steps of a finding's scenario against the report. If they show its bug, the finding gets the attempt.
func (t *triage) match(ctx context.Context, f *finding, hasControl bool) error {
	bad, _ := f.on(f.bad.Build)
	steps, err := assertion.Rewrite(f.program, scenario.BugFile, assertion.CarriedHeaders(f.program, release.Build{}), f.program.Lines[:f.program.StepAt(bad.Line)+1])
	if err != nil {
		return err
	}
	a, err := t.shown(ctx, steps, f.bad, f.program.Repeat-1)
	if err != nil {
		return err
	}
	mustMatch := len(t.judge.Demands()) > 0
	if len(a.symptoms) == 0 && mustMatch && !t.judge.WarnsAsPasted(lastProgram(bad)) {
		return t.reject(result.NoMatch, "The run does not show what the report does.%s\nOn %s, %s", t.demands(), f.bad, a.whatItDid())
	} else if len(a.symptoms) == 0 {
		return t.checkUnmatched(f, bad, hasControl)
	}
	if _, err := t.survey(ctx, a); err != nil {
		return err
	}
	var objections []result.Feedback
	for _, weighed := range t.judge.Weigh(&a.trial, a.symptoms) {
		objection, err := t.objection(ctx, f, a, weighed, hasControl)
		switch {
		case err != nil:
			return err
		case objection == result.Feedback{} && weighed.IsAccepted:
			t.adopt(f, a, weighed)
			return nil
		// What the report does not insist on counts against a scenario only if that checks for its own text.
		case mustMatch && weighed.IsAccepted, objection.Kind == result.NotCore && t.judge.CouldPass(weighed.Symptom, bad):
			objections = append(objections, objection)
		}
	}
	switch {
	case len(objections) > 0:
		return t.reject(objections[0].Kind, "%s", objections[0].Says)
	case mustMatch:
		return t.reject(result.NeverPasses, "Every release gives what the report shows, as it would if the scenario only left something out. "+
			"Declare what the error says is missing, as the reporter has.")
	}
	return t.checkUnmatched(f, bad, hasControl)
}

// shown runs the steps of a scenario until they show a symptom of the report in the last of them.
func (t *triage) shown(ctx context.Context, p *script.Program, on runner.Target, extraRuns int) (*attempt, error) {
	a, err := t.newAttempt(candidate{on: on, extraRuns: max(0, extraRuns)}, p)
	if err == nil {
		err = t.look(ctx, a)
	}
	if err != nil {
		return nil, err
	}
	if len(a.symptoms) > 0 && judge.Supplies(p, a.symptoms[0].Diagnostic) {
		a.trial.Assumed = append(a.trial.Assumed, judge.Assumption{Kind: judge.Supply})
		a.symptoms = t.judge.Find(&a.trial)
	}
	a.symptoms = slices.DeleteFunc(a.symptoms, func(s judge.Symptom) bool { return s.File == "" && s.Step.Line != lastProgram(a.first()).Line })
	return a, nil
}

// objection returns what speaks against a scenario in one finding of the judge, or zero if that bears it out.
func (t *triage) objection(ctx context.Context, f *finding, a *attempt, weighed judge.Finding, hasControl bool) (none result.Feedback, err error) {
	object := func(kind result.FeedbackKind, format string, args ...any) (result.Feedback, error) {
		return result.Feedback{Kind: kind, Says: fmt.Sprintf(format, args...)}, nil
	}
	const notCore = "Only what Terraform's core does is evidence. On %s, %s %s, but %s."
	hasGood := f.agreesOnGood(weighed)
	if author := judge.Author(&a.trial, weighed.Symptom, hasGood); author != "" {
		return object(result.NotCore, notCore, f.bad, weighed.Step.Command, weighed.Symptom, author)
	}
	if files := judge.Muted(a.trial.Program); files != nil {
		s, err := a.trial.Program.Derive(a.trial.Program.Script, files)
		if err != nil {
			return none, err
		}
		p, err := script.Check(s)
		if err != nil {
			return none, err
		}
		muted, err := t.shown(ctx, p, f.bad, a.extraRuns)
		if err != nil {
			return none, err
		} else if len(muted.trial.Home.Showing(weighed.Symptom)) == 0 {
			return object(result.NotCore, notCore, f.bad, weighed.Step.Command, weighed.Symptom, "those are the words of a stand-in's fault")
		}
	}
	for _, side := range weighed.Sides {
		if r, _ := f.on(side.Release); r.Decided() && side.Verdict != result.Skip && r.Verdict != side.Verdict {
			has := map[result.Verdict]string{result.Bug: "still", result.OK: "no longer"}[side.Verdict]
			return object(result.Disagrees, "The scenario is %s on %s, but there it is %s so that %s %s. Make it check for just that.",
				r.Verdict, side.Release, has, weighed.Step.Command, weighed.Symptom)
		}
	}
	if bad, _ := f.on(f.bad.Build); !hasGood && !hasControl && !t.judge.CouldPass(weighed.Symptom, bad) {
		return object(result.NeverPasses, "No release passes line %d, and the report does not ask for it. Check for what the report shows or expects. Or else: %s", bad.Line, controlAdvice)
	}
	return none, nil
}

// agreesOnGood reports whether some release both passes a given scenario and lacks a symptom.
func (f *finding) agreesOnGood(weighed judge.Finding) bool {
	return slices.ContainsFunc(weighed.With(result.OK), func(side judge.Side) bool { r, _ := f.on(side.Release); return r.Verdict == result.OK })
}

// adopt takes the judge's finding for a given scenario, unless that may not be the reporter's case.
func (t *triage) adopt(f *finding, a *attempt, weighed judge.Finding) {
	bad, _ := f.on(f.bad.Build)
	departure := t.judge.Departure(&a.trial, weighed.Symptom, f.agreesOnGood(weighed), t.readings)
	if !f.agreesOnGood(weighed) && !t.judge.CouldPass(weighed.Symptom, bad) { // it has come this far by its control
		departure = "its check is about something else"
	}
	if departure == "" {
		f.attempt = a
	} else {
		t.feedback(result.OtherCase, "It shows the report's symptom, but may do so for another reason: %s. Keep to the report's own steps and configuration.", departure)
		t.note("The scenario shows the report's symptom, but it is not just the reporter's case, so it may do so for another reason.")
	}
	// A release that the judge cannot place has not fixed the bug.
	f.Finding = weighed
	for i, r := range f.results {
		if side := f.side(runner.Target{Build: r.Build}); r.Verdict == result.OK && side.Verdict == result.Skip && !isMeant(f.program, r, side) {
			f.results[i].Verdict = result.Skip
		}
	}
}

// isMeant reports whether a scenario has asked for the very error with which a later release is kept from the bug.
// One that only lets a step fail would take any error for a fix.
func isMeant(p *script.Program, r result.Result, side judge.Side) bool {
	return side.IsBlocked && slices.ContainsFunc(p.Steps[p.StepAt(lastProgram(r).Line):], func(s script.Step) bool {
		return s.Role() == script.ChecksOutput && s.Prefix == "" && s.Command != "status"
	})
}

// checkUnmatched rejects a scenario that the report has nothing to bear out, if its failure is its own doing.
func (t *triage) checkUnmatched(f *finding, bad result.Result, hasControl bool) error {
	step := lastProgram(bad)
	isOwn := func(d observe.Diagnostic) bool { return d.Is(observe.FromAuthor | observe.ProgramFailed) }
	switch {
	case f.hasGood(), hasControl:
	case bad.Kind == observe.KindExit && (step.Subcommand == "" || slices.ContainsFunc(step.Errors(), isOwn)):
		return t.reject(result.NotCore, "It is the scenario's own check or program that fails, and it does so on every release. %s", controlAdvice)
	}
	return nil
}

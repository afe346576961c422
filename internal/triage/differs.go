package triage

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/diff"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage/evidence"
)

// differs looks for a difference between releases, where the report gives nothing to match. A report
// that shows something which no run did is not reproduced, whatever else differs.
func (t *triage) differs(ctx context.Context) (*finding, error) {
	const most = 5
	if t.evidence.NamesFailure() || t.evidence.AboutCost || t.evidence.WrongStatus != nil || (t.evidence.Wanted() != "" && !slices.ContainsFunc(t.attempts, func(a *attempt) bool { return len(a.clues) > 0 })) {
		return nil, nil //nolint:nilnil // no finding is an answer
	}
	tried := 0
	for _, a := range t.attempts {
		isUsable := a.last().Verdict == result.OK && a.isWhole() && !a.varied && a.target.Is(t.near[0]) && len(a.clues) == 0
		if !isUsable || (!t.ran(a) && !t.evidence.Fails) || tried == most {
			continue
		}
		tried++
		t.say("comparing releases, since the report gives nothing to match")
		c, err := t.newContrast(ctx, a)
		if err != nil {
			return nil, err
		}
		if f, err := c.byDifference(ctx, false); f != nil || err != nil {
			return f, err
		}
	}
	return nil, nil //nolint:nilnil // no finding is an answer
}

// byDifference returns a finding that takes the attempt's side of a difference as the bug, or nil. With
// onlySecrets, the difference must be a secret that only that side prints.
func (c *contrast) byDifference(ctx context.Context, onlySecrets bool) (*finding, error) {
	if !c.isWhole() {
		return nil, nil //nolint:nilnil // no finding is an answer
	}
	// Later releases come first, since a fix is likelier to be about the report than what old releases did.
	at := slices.Index(c.witnesses, c.bad)
	others := slices.DeleteFunc(slices.Clone(c.witnesses[at+1:]), func(w *witness) bool { return !c.isLater(w) })
	for _, w := range slices.Backward(c.witnesses[:at]) {
		if w.target.IsTofu() == c.target.IsTofu() {
			others = append(others, w)
		}
	}
	if !onlySecrets {
		if f, err := c.byWish(ctx, others); f != nil || err != nil {
			return f, err
		}
	}
	for _, w := range others {
		change, _, err := c.study.Between(ctx, w.target, c.target, 1)
		if err != nil {
			return nil, err
		}
		for _, d := range change.Differences {
			step, _ := c.bad.at(d.Line)
			isShownSecret := d.Aspect == observe.Leaks && (c.evidence.AboutSecret || strings.Contains(c.evidence.Happened(), d.Secret))
			if (onlySecrets && !isShownSecret) || !c.bearsOnReport(d) || !c.isSound(w, step, nil) {
				continue
			}
			if f, err := c.byLead(ctx, diff.Lead{Difference: d, Good: w.target, Bad: c.target}, step); f != nil || err != nil {
				return f, err
			}
		}
	}
	return nil, nil //nolint:nilnil // no finding is an answer
}

// outcome returns what a finding by difference amounts to. It is a reproduction if the run also shows pasted output.
func (c *contrast) outcome() result.Outcome {
	if c.isSure() {
		return result.Reproduced
	}
	return result.Differs
}

// byWish finds a release that prints what the reporter expects.
func (c *contrast) byWish(ctx context.Context, others []*witness) (*finding, error) {
	for _, bad := range slices.Backward(c.bad.runs[0].Steps) {
		i := slices.IndexFunc(others, func(w *witness) bool { return c.grantsWish(w, bad) && c.isSound(w, bad, nil) })
		if i < 0 {
			continue
		}
		wish := c.wish(others[i], bad)
		for _, w := range c.witnesses {
			printsAlike := w.target.Before(string(observe.OutputChanges)) == c.target.Before(string(observe.OutputChanges))
			switch step, _ := w.at(bad.Line); {
			case evidence.Prints(step, "", wish):
				w.standing = good
			case c.isSound(w, bad, nil) && step.Failed() == bad.Failed() && printsAlike:
				w.standing = shows
			default:
				w.standing = unjudged
			}
		}
		k := check{assertions: []scenario.Line{marked(diff.Assertion(true, "stdout", evidence.Pattern(wish)))}}
		if c.mayFail(bad.Line, good, shows) {
			k.prefix, k.assertions = "?", slices.Insert(k.assertions, 0, c.guard(bad.Line))
		}
		f, err := c.withCheck(ctx, bad.Line, k)
		if f != nil {
			c.report(c.outcome(), f, bad, "does not print what the reporter expects, and "+others[i].target.String()+" does: "+observe.Flatten(wish))
		}
		return f, err
	}
	return nil, nil //nolint:nilnil // no finding is an answer
}

var nameRE = regexp.MustCompile(`[\w-]{3,}`)

// bearsOnReport reports whether a difference may be what the report is about. Releases differ in
// many harmless ways, so the report must speak of its kind or of its subject.
func (c *contrast) bearsOnReport(d observe.Difference) bool {
	report := c.evidence.Text()
	says := func(pattern string) bool { return regexp.MustCompile(`(?i)` + pattern).MatchString(report) }
	switch {
	case d.Follows > 0:
		return false
	case c.evidence.IsBlank():
		return d.Aspect != observe.Warns
	}
	switch d.Aspect {
	case observe.Crashes, observe.Hangs, observe.Leaks:
		return d.After != nil
	case observe.Errs:
		return (d.After != nil && c.evidence.Fails) || (d.After == nil && !c.evidence.Fails)
	case observe.Exits:
		return c.evidence.Fails || c.evidence.WantsError
	case observe.Warns:
		return c.evidence.AboutWarning && slices.ContainsFunc(nameRE.FindAllString(d.Subject, -1), func(word string) bool { return says(regexp.QuoteMeta(word)) })
	case observe.Marks:
		return says(`sensitiv|secret`)
	case observe.Drifts:
		return says(`drift|outside|refresh`)
	case observe.Stores:
		return says(`state|destroy|delet|remov|taint|depose|orphan`)
	case observe.Shows:
		return says(`show|display|render|hid`) && c.isSubject(d)
	case observe.Plans:
		return says(`replac|re-?creat|updat|destroy|delet|no changes`) || c.isSubject(d)
	case observe.Prints, observe.Writes, observe.Values, observe.Rewording:
	}
	return c.isSubject(d)
}

var subjectRE = regexp.MustCompile(`(?m)^\s*(?:resource|output) `)

// isSubject reports whether the report names what differs, or has nothing else that could.
func (c *contrast) isSubject(d observe.Difference) bool {
	report := c.evidence.Text()
	return len(subjectRE.FindAllString(c.config(), 2)) < 2 || slices.ContainsFunc(nameRE.FindAllString(d.Subject, -1), func(name string) bool {
		return !slices.Contains([]string{"output", "module", "data", "terraform"}, name) && text.Mentions(report, name)
	})
}

// byLead returns the finding for one difference, or nil if no assertion shows it.
func (c *contrast) byLead(ctx context.Context, lead diff.Lead, step observe.Step) (*finding, error) {
	p, err := c.study.Assert(ctx, lead, BugFile, c.headers()...)
	if p == nil {
		return nil, err
	}
	// The assertion is what judges a release that gets as far as the step, and ends it as one of the two sides does.
	var targets []runner.Target
	goodStep, _ := c.witnesses[slices.IndexFunc(c.witnesses, func(w *witness) bool { return w.target.Is(lead.Good) })].at(step.Line)
	for _, w := range c.witnesses {
		if w.standing = unjudged; w == c.bad || c.isSound(w, step, goodStep.Errors()) {
			targets = append(targets, w.target)
		}
	}
	results, err := c.verdicts(ctx, p, targets...)
	if err != nil {
		return nil, err
	}
	for _, w := range c.witnesses {
		if i := slices.IndexFunc(targets, w.target.Is); i >= 0 {
			w.standing = map[result.Verdict]standing{result.Bug: shows, result.OK: good}[results[i].Verdict]
		}
	}
	c.notes = append(slices.Clip(c.notes), fmt.Sprintf("what %s does is taken to be the bug, and what %s does to be right", lead.Bad, lead.Good))
	f, err := c.confirm(ctx, p)
	if f != nil {
		c.report(c.outcome(), f, step, fmt.Sprintf("behaves unlike %s: %s", lead.Good, lead.Difference))
	}
	return f, err
}

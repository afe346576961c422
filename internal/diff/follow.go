package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/assertion"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Lead is one difference, with a release on each side of it. It is turned so that its After is the bug.
type Lead struct {
	observe.Difference
	Good, Bad runner.Target
}

// Leads returns one lead for each difference in a comparison, however many instances show it. A crash, a hang, a diagnostic or a printed
// secret is the bug on whichever side has it. Otherwise the earlier behaviour is taken to be right.
func Leads(c *result.Comparison, targets []runner.Target) (leads []Lead) {
	target := func(b release.Build) runner.Target {
		return targets[slices.IndexFunc(targets, func(t runner.Target) bool { return t.Build == b })]
	}
	index, goodFails := map[string]int{}, map[string]bool{}
	for _, change := range c.Changes {
		followed := map[observe.Key]bool{}
		for _, d := range change.Differences {
			if key := acrossInstances(d); followed[key] {
				continue
			} else if d.Follows == 0 {
				followed[key] = true
			}
			l, goodSteps := Lead{d, target(change.Before), target(change.After)}, change.Steps[0]
			isEvident := slices.Contains([]observe.Aspect{observe.Crashes, observe.Hangs, observe.Leaks}, d.Aspect)
			if (isEvident || d.Diagnostic != nil) && d.After == nil {
				l, goodSteps = l.Turned(), change.Steps[1]
			}
			// A regression and its fix are one difference, and so is an error in whatever words.
			id := fmt.Sprint(d.Key())
			if !isEvident && d.Diagnostic == nil {
				id += fmt.Sprint(slices.Sorted(slices.Values([]string{observe.Show(d.Before), observe.Show(d.After)})))
			}
			// A release that fails in another way is a poor good one, so a later change may give a better.
			fails := slices.ContainsFunc(goodSteps, func(s result.Step) bool { return s.Line <= d.Line && s.Failed() })
			switch i, seen := index[id]; {
			case d.Follows > 0 && !isEvident:
			case !seen:
				index[id], goodFails[id], leads = len(leads), fails, append(leads, l)
			case goodFails[id] && !fails:
				leads[i], goodFails[id] = l, false
			}
		}
	}
	return leads
}

var (
	instanceKeyRE = text.Regexp(`\[(?:\d+|"(?:[^"\\]|\\.)*")\]`)
	indexRE       = text.Regexp(`\[\d+\]`)
)

// acrossInstances returns what a difference is about, whichever instance of a block or element of a list shows it.
func acrossInstances(d observe.Difference) observe.Key {
	key := d.Key()
	key.Subject = instanceKeyRE().ReplaceAllString(strings.TrimSuffix(key.Subject, d.Path), "") + indexRE().ReplaceAllString(d.Path, "[]")
	if d.Aspect == observe.Plans {
		key.Subject += fmt.Sprint(" ", d.Before, " ", d.After)
	}
	return key
}

// Turned returns the lead with the other side as the bug.
func (l Lead) Turned() Lead {
	l.Before, l.After, l.Good, l.Bad = l.After, l.Before, l.Bad, l.Good
	return l
}

var slugRE = text.Regexp(`[^a-z0-9_]+`)

// Slug returns a name for the lead that is safe as a file's. It starts with the root module's folder, which may be "".
func (l Lead) Slug(root string) string {
	name := strings.ToLower(fmt.Sprintf("%.60s %s %s", root, l.Aspect, l.Subject))
	return strings.TrimRight(fmt.Sprintf("%.*s", 60+min(60, len(root)), strings.TrimLeft(slugRE().ReplaceAllString(name, "-"), "-")), "-")
}

// Assert returns a scenario that is bug on a lead's bad release and ok on its good one, or nil if no
// assertion that was tried is. The scenario is called path, and starts with some comments or headers.
func (s *Study) Assert(ctx context.Context, l Lead, path string, comments ...string) (*script.Program, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	comments = append(comments, assertion.CarriedHeaders(s.program, l.Bad.Build)...)
	if l.Runs > 0 {
		comments = append(comments, fmt.Sprint("repeat: ", l.Runs))
	}
	before := func(step script.Step) (assertion.Demand, bool) {
		if s.everFails(l, step.Number) {
			return assertion.MayFail, true
		}
		return assertion.Succeeds, true
	}
	for _, c := range Checks(l.Difference, s.program.Steps[s.program.StepAt(l.Line)]) {
		if !s.everFails(l, l.Line) {
			c.Demand = assertion.Succeeds
		}
		p, err := c.Write(s.program, l.Line, path, comments, before)
		if err != nil {
			continue
		}
		results, err := s.runner.RunAll(ctx, runner.Jobs([]*script.Program{p}, []runner.Target{l.Good, l.Bad}, false), s.options.Jobs, s.checking())
		if err != nil {
			return nil, err
		}
		isWrong := func(r result.Result) bool {
			return !r.Decided() || (r.Verdict == result.Bug) != (r.Build == l.Bad.Build)
		}
		if !slices.ContainsFunc(results, isWrong) {
			return p, nil
		}
	}
	return nil, nil //nolint:nilnil // no scenario is an answer
}

func (s *Study) checking() runner.Mode {
	return runner.Mode{Cache: runner.UseCache, UntilBug: true, NoExpectation: true, Quiet: true}
}

// everFails reports whether a line has ended with a status other than 0 in any run on a lead's releases.
func (s *Study) everFails(l Lead, line int) bool {
	return slices.ContainsFunc(slices.Concat(s.runs[l.Good.Build], s.runs[l.Bad.Build]), func(run result.Result) bool {
		return slices.ContainsFunc(run.Steps, func(step result.Step) bool { return step.Line == line && step.Exit != 0 })
	})
}

// Follow returns a scenario for a lead, whose affected header is measured on the targets, or nil as
// Assert does. Its requires header leaves out the releases that cannot be judged.
func (s *Study) Follow(ctx context.Context, l Lead, path string, targets []runner.Target) (*script.Program, error) {
	comments := []string{"title: " + observe.Flatten(l.String())}
	if !l.Bad.Own {
		comments = append(comments, "reported: "+l.Bad.Release.String())
	}
	p, err := s.Assert(ctx, l, path, comments...)
	if p == nil {
		return nil, err
	}
	// The scenario pins the bad side's providers, and affected can only speak of the core.
	targets = slices.DeleteFunc(slices.Clone(targets), func(t runner.Target) bool { return t.Varied != l.Bad.Varied })
	results, err := s.runner.RunAll(ctx, runner.Jobs([]*script.Program{p}, targets, false), s.options.Jobs, s.checking())
	if err != nil {
		return nil, err
	}
	for i, r := range results {
		results[i].Build = release.Build{Release: r.Build.Release}
		if admitted, _ := s.runner.Admits(ctx, s.program, runner.Target{Build: r.Build}); !admitted {
			results[i].Verdict = result.Skip
		}
	}
	return assertion.Measured(p, results, fmt.Sprintf("This takes what %s does to be right, and what %s does to be the bug.", l.Good, l.Bad))
}

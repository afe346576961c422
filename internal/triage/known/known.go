// Package known finds the known bugs that a report looks like.
//
// A scenario is a candidate if the report has its symptom. That is seldom enough, since many bugs print the same.
// It is named only if something sets it apart: the message of a panic, the function that crashes, a plan of
// an unusual shape, or an error together with the release and the title. A likeness is never a reproduction.
package known

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/judge"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/scenarios"
)

// Corpus returns the scenarios that are built into the program.
func Corpus() (all []*script.Program, err error) {
	err = fs.WalkDir(scenarios.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := scenarios.Files.ReadFile(name)
		if err != nil {
			return err
		}
		s, err := scenario.Parse(name, data)
		if err != nil {
			return err
		}
		p, err := script.Check(s)
		all = append(all, p)
		return err
	})
	return all, err
}

// A likeness is a scenario with what speaks for it.
type likeness struct {
	*script.Program
	because []string
	// isSetApart says that what the two have in common is particular to this bug.
	isSetApart bool
	// fit is how many in a hundred of the terms of its title are anywhere in the report.
	fit int
}

// Match returns the scenarios that a report looks most like. body is all its text, and reported may be zero.
func Match(ctx context.Context, r *runner.Runner, corpus []*script.Program, report *judge.Judge, body string,
	reported release.Release, available []runner.Target,
) (known []result.Known) {
	const mostRun, mostListed = 6, 3
	var found []*likeness
	for _, p := range corpus {
		hasSymptom, isParticular := symptomIn(p, report)
		isAffected, sharesTitle := !reported.IsZero() && p.Affected.Contains(reported), len(sharedTerms(p.Title, report.Title)) >= 2
		if !hasSymptom || (!reported.IsZero() && !isAffected && !p.Unknown.Contains(reported)) {
			continue
		}
		l := &likeness{Program: p, because: []string{"the symptom"}, fit: 100 * len(sharedTerms(p.Title, body)) / max(1, len(sharedTerms(p.Title, p.Title)))}
		if isAffected {
			l.because = append(l.because, "the reported release")
		}
		if sharesTitle {
			l.because = append(l.because, "words of the title")
		}
		// An error that was there for only a few patch releases is a regression, and few others share its words.
		isBrief := isAffected && fixedIn(p, reported).Series() == reported.Series()
		_, _, isCrash := report.Crash()
		l.isSetApart = isParticular && (isCrash || sharesTitle || isBrief)
		found = append(found, l)
	}
	byEvidence := func(a, b *likeness) int { return cmp.Or(len(b.because)-len(a.because), b.fit-a.fit) }
	slices.SortStableFunc(found, byEvidence)
	for _, l := range found[:min(len(found), mostRun)] {
		l.compareRun(ctx, r, report, reported, available)
	}
	found = slices.DeleteFunc(found, func(l *likeness) bool { return !l.isSetApart })
	slices.SortStableFunc(found, byEvidence)
	for _, l := range found {
		if byEvidence(l, found[0]) == 0 && len(known) < mostListed {
			known = append(known, result.Known{
				Scenario: l.Name, Issue: l.Issue, Title: l.Title, Affected: l.Affected.String(), Because: l.because,
				FixedIn: release.Build{Release: fixedIn(l.Program, reported)},
			})
		}
	}
	return known
}

// Uncontradicted leaves out the known bugs that are fixed where the report's bug is not, or the other way round.
func Uncontradicted(known []result.Known, corpus []*script.Program, results []result.Result) []result.Known {
	return slices.DeleteFunc(known, func(k result.Known) bool {
		p := corpus[slices.IndexFunc(corpus, func(p *script.Program) bool { return p.Name == k.Scenario })]
		return slices.ContainsFunc(results, func(r result.Result) bool {
			isAffected, isFixed := p.Affected.Contains(r.Build.Release), !k.FixedIn.IsZero() && r.Build.IsTofu() == k.FixedIn.IsTofu() &&
				release.CompareBuilds(r.Build, k.FixedIn) >= 0 && !p.Unknown.Contains(r.Build.Release)
			return (r.Verdict == result.OK && isAffected) || (r.Verdict == result.Bug && isFixed && !isAffected)
		})
	})
}

// commonRE matches the symptoms that many a sound run, or many an unrelated bug, prints too.
var commonRE = text.Regexp(`^(?:No changes|Apply complete|Plan: [1-9]|Import successful|Success!|known after apply|.*nil pointer|.*index out of range|.*value is marked|panic in function implementation$)`)

var nameRE = text.Regexp(`\b[a-z]+(?:(?:_|\\\.)[a-z]+)+`)

// symptomIn reports whether the report has all of a scenario's symptoms, and whether one of them is particular.
func symptomIn(p *script.Program, report *judge.Judge) (hasAll, isParticular bool) {
	const long = 16
	flat, files := observe.Flatten(report.Happened()), string(p.Format()[len(p.Script):])
	_, _, isCrash := report.Crash()
	for _, s := range p.Symptoms {
		switch negated, body := s.Parts(); {
		case negated:
			continue
		case body == observe.Crash && !isCrash, body == observe.Hang && !english.Hang.Affirmed(flat):
			return false, false
		case body != observe.Crash && body != observe.Hang:
			// The report has other names than the scenario's own.
			pattern := nameRE().ReplaceAllStringFunc(body, func(name string) string {
				if last := name[strings.LastIndex(name, ".")+1:]; text.Mentions(files, last) {
					return `\S+`
				}
				return name
			})
			re, err := regexp.Compile(pattern)
			if err != nil {
				re, pattern = regexp.MustCompile(body), body
			}
			if !re.MatchString(flat) {
				return false, false
			}
			isParticular = isParticular || (len(pattern) >= long && !commonRE().MatchString(pattern))
		}
		hasAll = true
	}
	return hasAll, isParticular
}

var termRE = text.Regexp(`[a-z_]{5,}`)

// sharedTerms returns the stems of longer words that two texts have in common.
func sharedTerms(a, b string) (shared []string) {
	stems := func(s string) text.Set {
		set := text.Set{}
		for _, word := range termRE().FindAllString(strings.ToLower(s), -1) {
			set[word[:min(len(word), 6)]] = !slices.Contains([]string{"terraform", "opentofu", "error", "resource", "fails"}, word)
		}
		return set
	}
	others := stems(b)
	for stem, counts := range stems(a) {
		if counts && others[stem] {
			shared = append(shared, stem)
		}
	}
	return shared
}

// compareRun runs the scenario on a release that it affects, and compares its crash and its plan with the
// report's. It fetches no release but the reported one, which the triage needs anyway.
func (l *likeness) compareRun(ctx context.Context, r *runner.Runner, report *judge.Judge, reported release.Release, available []runner.Target) {
	_, frames, _ := report.Crash()
	plan, isOdd := observe.PlanShape(report.Happened())
	affected := slices.DeleteFunc(slices.Clone(available), func(x runner.Target) bool {
		return !l.Affected.Contains(x.Release) || (x.Release != reported && !r.IsReady(x))
	})
	if len(affected) == 0 || (len(frames) == 0 && !isOdd) {
		return
	}
	on := affected[max(0, slices.IndexFunc(affected, func(x runner.Target) bool { return x.Series() == reported.Series() }))]
	res, err := r.Run(ctx, l.Program, on, runner.Mode{Cache: runner.UseCache, UntilBug: true})
	step, ran := res.LastStep()
	if err != nil || res.Verdict != result.Bug || !ran {
		return
	}
	ownPlan, _ := observe.PlanShape(step.Stdout)
	switch own := observe.Frames(step.Stderr); {
	case len(own) > 0 && len(frames) > 0 && own[0] == frames[0]: // the outer ones are those of any graph walk
		l.isSetApart, l.because = true, append(l.because, "the function that crashes")
	case len(own) > 0 && len(frames) > 0:
		l.isSetApart = l.isSetApart && observe.ShareFrame(own, frames)
	case isOdd && slices.Equal(ownPlan, plan):
		l.isSetApart, l.because = true, append(l.because, "the shape of the plan")
	}
}

var numberRE = text.Regexp(`(\d+\.\d+)(?:\.(\d+))?`)

// fixedIn returns the first release after the reported one that a scenario's headers call unaffected, or zero.
// Only the numbers in those headers and the ones next to them can be that.
func fixedIn(p *script.Program, reported release.Release) release.Release {
	product := map[bool]string{true: "tofu@"}[reported.IsTofu()]
	var all []release.Release
	for _, m := range numberRE().FindAllStringSubmatch(p.Affected.String()+" "+p.Unknown.String(), -1) {
		r, _ := release.Parse(product + m[1] + "." + cmp.Or(m[2], "0"))
		major, minor, patch := r.Numbers()
		for _, name := range []string{r.Version(), fmt.Sprintf("%d.%d.%d", major, minor, patch+1), fmt.Sprintf("%d.%d.0", major, minor+1)} {
			if next, err := release.Parse(product + name); err == nil && !r.IsZero() {
				all = append(all, next)
			}
		}
	}
	all = append(all, reported)
	slices.SortFunc(all, release.Compare)
	var fixed release.Release
	wasAffected := false
	for _, r := range all {
		switch {
		case r.IsZero(), p.Unknown.Contains(r):
		case p.Affected.Contains(r):
			wasAffected, fixed = true, release.Release{}
		case wasAffected && !reported.IsZero() && release.Compare(r, reported) > 0:
			return r
		case wasAffected:
			fixed = cmp.Or(fixed, r)
		}
	}
	return fixed
}

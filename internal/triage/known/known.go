// Package known finds the known bugs that a report looks like.
//
// A scenario is a candidate if the report has its symptom. Where a release that it affects is at hand, it
// is then run, and the top frames of its crash and the shape of its plan are compared with the report's.
// Whether the reported release is affected, and the words of the title, also count. A likeness is
// never a reproduction.
package known

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/runner"
	"github.com/tfrepro/tfrepro/internal/scenario"
	"github.com/tfrepro/tfrepro/internal/script"
	"github.com/tfrepro/tfrepro/internal/text"
	"github.com/tfrepro/tfrepro/internal/triage/evidence"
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

// The points that each thing in common gives, and the least that make a likeness.
const (
	symptomPoints  = 2 // or one for a symptom that many runs print
	framePoints    = 3
	planPoints     = 1
	affectedPoints = 1
	titlePoints    = 1
	leastPoints    = 3
)

// A likeness is a scenario with what speaks for it.
type likeness struct {
	*script.Program
	points  int
	because []string
	// ruledOut says that its crash is another.
	ruledOut bool
}

func (l *likeness) add(points int, because string) {
	l.points, l.because = l.points+points, append(l.because, because)
}

// Match returns the scenarios that a report looks like, the likeliest first. reported may be zero.
func Match(ctx context.Context, r *runner.Runner, corpus []*script.Program, e *evidence.Evidence,
	reported release.Release, available []runner.Target,
) (known []result.Known) {
	const mostRun, mostListed = 6, 3
	var found []*likeness
	for _, p := range corpus {
		l := &likeness{Program: p}
		if points := symptomIn(p, e); points > 0 {
			l.add(points, "the symptom")
		} else {
			continue
		}
		if !reported.IsZero() && p.Affected.Contains(reported) {
			l.add(affectedPoints, "the reported release")
		} else if !reported.IsZero() {
			l.points -= affectedPoints
		}
		if sharedTerms(p.Title, e.Title) >= 2 {
			l.add(titlePoints, "words of the title")
		}
		found = append(found, l)
	}
	byPoints := func(a, b *likeness) int {
		// Of two that have as many points, the one with the longer symptom has more in common with the report.
		return cmp.Or(b.points-a.points, len(fmt.Sprint(b.Symptoms))-len(fmt.Sprint(a.Symptoms)), cmp.Compare(a.Name, b.Name))
	}
	slices.SortFunc(found, byPoints)
	for _, l := range found[:min(len(found), mostRun)] {
		l.compareRun(ctx, r, e, reported, available)
	}
	slices.SortFunc(found, byPoints)
	for _, l := range found {
		if l.points >= leastPoints && !l.ruledOut && len(known) < mostListed {
			known = append(known, result.Known{
				Scenario: l.Name, Issue: l.Issue, Title: l.Title, Affected: l.Affected.String(), Because: l.because,
				FixedIn: release.Build{Release: fixedIn(l.Affected, l.Unknown, reported, available)},
			})
		}
	}
	return known
}

// commonRE matches the symptoms that many a sound run, or many an unrelated bug, prints too.
var commonRE = regexp.MustCompile(`^(?:No changes|Apply complete|Plan: [1-9]|Import successful|Success!|known after apply|.*nil pointer|.*index out of range|.*value is marked|panic in function implementation$)`)

var nameRE = regexp.MustCompile(`\b[a-z]+(?:(?:_|\\\.)[a-z]+)+`)

// symptomIn returns the points for the scenario's symptoms, or 0 if the report lacks one of them.
func symptomIn(p *script.Program, e *evidence.Evidence) (points int) {
	const telling = 16
	flat, files := observe.Flatten(e.Happened()), string(p.Format()[len(p.Script):])
	for _, s := range p.Symptoms {
		switch negated, body := s.Parts(); {
		case negated:
		case body == observe.Crash && !e.ShowsCrash(), body == observe.Hang && !e.Hangs:
			return 0
		case body == observe.Crash, body == observe.Hang:
			points = max(points, 1)
		default:
			// The report has other names than the scenario's own.
			pattern := nameRE.ReplaceAllStringFunc(body, func(name string) string {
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
				return 0
			}
			if points = max(points, 1); len(pattern) >= telling && !commonRE.MatchString(pattern) {
				points = symptomPoints
			}
		}
	}
	return points
}

var termRE = regexp.MustCompile(`[a-z_]{5,}`)

// sharedTerms counts the stems of longer words that two titles have in common.
func sharedTerms(a, b string) (n int) {
	stems := func(s string) text.Set {
		set := text.Set{}
		for _, word := range termRE.FindAllString(strings.ToLower(s), -1) {
			set[word[:min(len(word), 6)]] = !slices.Contains([]string{"terraform", "opentofu", "error", "resource", "fails"}, word)
		}
		return set
	}
	others := stems(b)
	for stem, counts := range stems(a) {
		if counts && others[stem] {
			n++
		}
	}
	return n
}

// compareRun runs the scenario on a release that it affects, and compares its crash and its plan with the
// report's. It fetches no release but the reported one, which the triage needs anyway.
func (l *likeness) compareRun(ctx context.Context, r *runner.Runner, e *evidence.Evidence, reported release.Release, available []runner.Target) {
	frames, plan := e.Frames(), e.PlanShape()
	affected := slices.DeleteFunc(slices.Clone(available), func(x runner.Target) bool {
		return !l.Affected.Contains(x.Release) || (x.Release != reported && !r.IsReady(x))
	})
	if len(affected) == 0 || len(frames)+len(plan) == 0 {
		return
	}
	on := affected[max(0, slices.IndexFunc(affected, func(x runner.Target) bool { return x.Series() == reported.Series() }))]
	res, err := r.Run(ctx, l.Program, on, runner.Mode{Cache: runner.UseCache, UntilBug: true})
	step, ran := res.LastStep()
	if err != nil || res.Verdict != result.Bug || !ran {
		return
	}
	if own := observe.Frames(step.Stderr); observe.ShareFrame(own, frames) {
		l.add(framePoints, "the top frames of the crash")
	} else if len(own) > 0 && len(frames) > 0 {
		l.ruledOut = true
	}
	own := evidence.PlanShape(step.Stdout)
	shared := len(slices.DeleteFunc(slices.Clone(own), func(trait string) bool { return !slices.Contains(plan, trait) }))
	if shared > 1 && 2*shared >= max(len(own), len(plan)) {
		l.add(planPoints, "the shape of the plan")
		if shared == len(own) && shared == len(plan) {
			l.points += planPoints
		}
	}
}

// endRE matches the end of a range of releases: the first one after it, or its last one, or a prerelease.
var endRE = regexp.MustCompile(`(?:<\s*|(\.\.))v?(\d+\.\d+\.\d+)|(\d+\.\d+\.\d+)-`)

// fixedIn returns the first release after the reported one that is known not to be affected, or zero.
// It may be a release that the sources lack, if a later patch or a bound of the set shows that it exists.
func fixedIn(affected, unknown release.Set, reported release.Release, available []runner.Target) release.Release {
	var all []release.Release
	for _, x := range available {
		all = append(all, x.Release)
		_, _, patch := x.Numbers()
		for n := range patch {
			earlier, _ := release.Parse(strings.Replace(x.Release.String(), x.Version(), fmt.Sprintf("%s.%d", x.Series(), n), 1))
			all = append(all, earlier)
		}
	}
	product := map[bool]string{true: "tofu@"}[reported.IsTofu()]
	for _, m := range endRE.FindAllStringSubmatch(affected.String(), -1) {
		r, err := release.Parse(product + m[2] + m[3])
		if _, _, patch := r.Numbers(); m[1] != "" && !slices.ContainsFunc(available, func(x runner.Target) bool { return x.Series() == r.Series() }) {
			r, err = release.Parse(fmt.Sprintf("%s%s.%d", product, r.Series(), patch+1))
		}
		if err == nil {
			all = append(all, r)
		}
	}
	all = append(all, reported)
	slices.SortFunc(all, release.Compare)
	wasAffected := false
	for _, r := range all {
		switch {
		case r.IsZero() || r.IsTofu() != reported.IsTofu():
		case affected.Contains(r):
			wasAffected = true
		case unknown.Contains(r):
		case wasAffected && (release.Compare(r, reported) > 0 || !slices.ContainsFunc(all, func(later release.Release) bool {
			return later.IsTofu() == r.IsTofu() && release.Compare(later, r) > 0 && affected.Contains(later)
		})):
			return r
		}
	}
	return release.Release{}
}

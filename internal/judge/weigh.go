package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/english"
	"github.com/tfrepro/tfrepro/internal/guess"
	"github.com/tfrepro/tfrepro/internal/observe"
	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/result"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Finding is a symptom with the side of each release, in order.
type Finding struct {
	Symptom
	Sides []Side
	// IsAccepted says that the symptom has what it needs, and so tells wrong from right.
	IsAccepted bool
}

// With returns the sides that have a verdict.
func (f Finding) With(v result.Verdict) []Side {
	return slices.DeleteFunc(slices.Clone(f.Sides), func(s Side) bool { return s.Verdict != v })
}

// Contradicts reports whether some release has the bug by one finding, and not by the other.
func (f Finding) Contradicts(other Finding) bool {
	return slices.ContainsFunc(f.Sides, func(a Side) bool {
		return slices.ContainsFunc(other.Sides, func(b Side) bool {
			return a.Release == b.Release && a.Verdict != b.Verdict && a.Verdict != result.Skip && b.Verdict != result.Skip
		})
	})
}

// Weigh returns a finding for each of some symptoms of a trial: the accepted ones first, and of those the
// likeliest. That is one which a later release lacks, and best one which stays away up to the newest.
func (j *Judge) Weigh(t *Trial, symptoms []Symptom) (findings []Finding) {
	const fixedForGood, fixed, differs, everywhere, rejected = 0, 1, 2, 3, 4
	var ranks [rejected + 1][]Finding
	for _, s := range slices.Concat(symptoms, j.differences(t, symptoms)) {
		f := Finding{Symptom: s, Sides: j.sides(t, s)}
		slices.SortFunc(f.Sides, func(a, b Side) int { return release.CompareBuilds(a.Release, b.Release) })
		good := f.With(result.OK)
		later := slices.DeleteFunc(slices.Clone(f.Sides), func(side Side) bool { return !t.isLater(side.Runs) })
		rank := rejected
		switch {
		case s.Needs > Nothing && slices.ContainsFunc(good, func(side Side) bool { return side.Release.Release == t.Reported }):
			// Whatever the reported release does not do is not what was reported.
		case len(later) > 0 && later[len(later)-1].Verdict == result.OK:
			rank = fixedForGood
		case slices.ContainsFunc(later, func(side Side) bool { return side.Verdict == result.OK }):
			rank = fixed
		case len(good) > 0 && s.Needs < ALaterGoodRelease:
			rank = differs
		case s.Needs == Nothing:
			rank = everywhere
		}
		f.IsAccepted = rank != rejected
		ranks[rank] = append(ranks[rank], f)
	}
	return slices.Concat(ranks[:]...)
}

// differences returns the ways in which Home behaves unlike other releases that may be the report's bug. Unless
// the trial assumes that there is nothing to match, that is only a secret in the pasted output.
func (j *Judge) differences(t *Trial, matched []Symptom) (found []Symptom) {
	isUnmatched := t.Assumed.Has(Unmatched)
	if !isUnmatched && !slices.ContainsFunc(matched, func(s Symptom) bool { return s.Kind == Error }) {
		return nil
	}
	for _, other := range t.Others {
		if other.Release.IsTofu() != t.Home.Release.IsTofu() || other.Results[0].Verdict != result.OK {
			continue
		}
		for _, d := range t.differences(other) {
			step, _ := t.Home.at(d.Line)
			s := Symptom{Kind: Difference, Step: step, Needs: AGoodRelease, IsUnmatched: true, difference: d}
			switch {
			case d.Follows > 0, slices.ContainsFunc(found, func(old Symptom) bool { return old.difference.Key() == d.Key() }):
				continue
			case d.Aspect == observe.Leaks && d.After != nil && strings.Contains(j.Happened(), d.Secret):
				s.IsUnmatched = false
			case !isUnmatched, !j.mayMean(t, d):
				continue
			case d.Aspect == observe.Crashes:
				s.Kind = Crash
			case d.Aspect == observe.Errs:
				s.Kind, s.Diagnostic, s.key = Error, *d.Diagnostic, j.key(*d.Diagnostic)
			}
			found = append(found, s)
		}
	}
	slices.SortStableFunc(found, func(a, b Symptom) int { return int(a.Kind - b.Kind) })
	return found
}

// CouldDiffer reports whether a difference between releases could be the report's bug. It cannot if the report
// shows something that the trial does not, or if the trial is not all that the report describes.
func (j *Judge) CouldDiffer(t *Trial) bool {
	run := t.Home.Results[0]
	if j.PastesFailure() || t.Assumed.Has(Invention, Omission, Steps, Edit, Trait) || run.Verdict != result.OK || len(run.Steps) == 0 {
		return false
	}
	_, isWhole := j.matchPasted(t, run.Steps)
	return isWhole
}

var (
	nameRE    = text.Regexp(`[\w-]{3,}`)
	subjectRE = text.Regexp(`(?m)^\s*(?:resource|output) `)
)

// mayMean reports whether Home's side of a difference may be what the report is about. Releases differ in many
// harmless ways, so it must be a failure, or the report must name its subject or have no other.
func (j *Judge) mayMean(t *Trial, d observe.Difference) bool {
	switch d.Aspect {
	case observe.Crashes, observe.Hangs, observe.Leaks:
		return d.After != nil
	case observe.Errs:
		_, isMadeUp := guess.Behind(t.Program.Scenario, observe.Observation{Exit: 1, Diagnostics: []observe.Diagnostic{*d.Diagnostic}})
		return d.After != nil && (!isMadeUp || english.Failure.Affirmed(j.said)) && !d.Diagnostic.Is(observe.Incomplete|observe.OtherLanguage)
	case observe.Warns:
		return d.After != nil && len(j.quotes(newPassage(j.Happened()), heading(*d.Diagnostic))) > 0
	case observe.Shows, observe.Exits, observe.Rewording:
		return false
	default:
	}
	// Only the reported series tells which side of a value is wrong, and never against what is pasted.
	pasted := observe.Bare(strings.Join(slices.Concat(j.Actual.Code, j.Elsewhere.Code), "\n"))
	isPasted := func(v observe.Value) bool {
		return d.IsText() && v != nil && strings.Contains(pasted, observe.Bare(fmt.Sprint(v)))
	}
	if isPasted(d.Before) || (t.Home.Release.Series() != t.Reported.Series() && !isPasted(d.After) && !j.isBlank()) {
		return false
	}
	isNamed := slices.ContainsFunc(nameRE().FindAllString(d.Subject, -1), func(name string) bool {
		return !slices.Contains([]string{"output", "module", "data", "terraform"}, name) && text.Mentions(j.Text(), name)
	})
	return isNamed || j.isBlank() || len(subjectRE().FindAllString(t.Program.Config(), 2)) < 2
}

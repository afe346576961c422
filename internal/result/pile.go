package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepro/tfrepro/internal/release"
	"github.com/tfrepro/tfrepro/internal/text"
)

// A Pile says what a maintainer does with a report.
type Pile string

// The piles.
const (
	Fixed       Pile = "fixed"
	StillThere  Pile = "still-there"
	Duplicate   Pile = "duplicate"
	MayBeMeant  Pile = "may-be-meant"
	AskReporter Pile = "ask-reporter"
	CannotTell  Pile = "could-not-tell"
)

// Piles returns them all, in the order in which they are shown.
func Piles() []Pile { return []Pile{Fixed, StillThere, Duplicate, MayBeMeant, AskReporter, CannotTell} }

// Heading returns the pile's name for people.
func (p Pile) Heading() string {
	return map[Pile]string{
		Fixed: "Fixed, so close it", StillThere: "Still there", Duplicate: "A duplicate",
		MayBeMeant: "May be meant", AskReporter: "Ask the reporter", CannotTell: "Could not tell",
	}[p]
}

// Sort puts the reports in order of name, and each on its pile. Of duplicates, the first stays on its own pile.
func (b *Backlog) Sort() {
	slices.SortStableFunc(b.Reports, func(x, y Report) int { return CompareNames(x.Name, y.Name) })
	// originals holds the reports that are no duplicates, under each of their fingerprints.
	originals := map[string][]*Report{}
	for i := range b.Reports {
		r := &b.Reports[i]
		r.DuplicateOf = ""
		if r.Pile, r.Why = r.pile(); r.Outcome != Reproduced || r.MayBeAnotherBug(r.Verdicts) {
			continue
		}
		same := slices.IndexFunc(originals[r.Fingerprints.Scenario], r.agreesWith)
		alike := slices.IndexFunc(originals[r.Fingerprints.Failure], func(other *Report) bool { return r.agreesWith(other) && !r.looksUnlike(other) })
		switch {
		case same >= 0:
			r.Pile, r.DuplicateOf = Duplicate, originals[r.Fingerprints.Scenario][same].Name
			r.Why = fmt.Sprintf("It reduces to the same scenario as %s. %s", r.DuplicateOf, r.Why)
		case alike >= 0:
			r.Pile, r.DuplicateOf = Duplicate, originals[r.Fingerprints.Failure][alike].Name
			if len(r.Missing) > 0 {
				r.Why += " A release that was not run might tell the two apart: " + text.Some(r.Missing, "") + "."
			}
			r.Why = fmt.Sprintf("It fails in the same way and on the same releases as %s. %s", r.DuplicateOf, r.Why)
		default:
			for _, hash := range []string{r.Fingerprints.Scenario, r.Fingerprints.Failure} {
				originals[hash] = append(originals[hash], r)
			}
			delete(originals, "")
		}
	}
}

// looksUnlike reports whether two reports look like different known bugs. Those may share a message, and their edges may
// differ only in a release that was not run.
func (r Report) looksUnlike(other *Report) bool {
	shares := func(k Known) bool {
		return slices.ContainsFunc(other.Known, func(o Known) bool { return o.Scenario == k.Scenario })
	}
	return len(r.Known) > 0 && len(other.Known) > 0 && !slices.ContainsFunc(r.Known, shares)
}

// agreesWith reports whether no release has the bug of one report and lacks that of the other.
func (r Report) agreesWith(other *Report) bool {
	return !slices.ContainsFunc(r.Verdicts, func(s Sighted) bool {
		theirs := other.verdictOn(s.Release)
		return (s.Verdict == OK && theirs == Bug) || (s.Verdict == Bug && theirs == OK)
	})
}

// pile sorts a report by itself. Only a bug that a run has matched with the report is called fixed or still there.
func (r Report) pile() (Pile, string) {
	first := func(sentences []string) string {
		line, _, _ := strings.Cut(cmp.Or(sentences...), "\n")
		return text.Shorten(line, 200)
	}
	switch {
	case r.Error != "":
		return CannotTell, "It could not be triaged: " + strings.TrimSuffix(first([]string{r.Error}), ".") + "."
	case r.Outcome == "":
		return CannotTell, "It has not been triaged yet."
	case r.Outcome == Reproduced:
		return r.standing()
	case r.Outcome.HasScenario():
		_, why := r.standing()
		return CannotTell, fmt.Sprintf("A scenario fails on %s, but a person must confirm that this is the complaint. %s", r.On, why)
	case r.Unfinished:
		return CannotTell, "The triage was stopped before it had found the bug."
	case r.Outcome == NeedsInformation && len(r.Questions) > 0:
		return AskReporter, first(r.Questions)
	case r.Outcome == NeedsInformation:
		return CannotTell, strings.TrimSpace("It could not be run. " + first(r.Notes))
	}
	return CannotTell, "It ran, and did not show what the report does."
}

// standing sorts a report that has a scenario, by the newest release of the product that showed its bug.
func (r Report) standing() (Pile, string) {
	at := slices.IndexFunc(r.Newest, func(s Sighted) bool { return s.Release.IsTofu() == r.On.IsTofu() })
	switch {
	case !r.Reported.IsZero() && r.Reported.IsTofu() != r.On.IsTofu():
		return CannotTell, fmt.Sprintf("It shows on %s, but the report is about %s.", r.On, r.Reported)
	case r.MayBeAnotherBug(r.Verdicts):
		return CannotTell, fmt.Sprintf("It shows on %s, but the report is about %s, where it is not seen. So the reporter's bug may be another.", r.On, r.Reported)
	case at < 0:
		return CannotTell, fmt.Sprintf("It shows on %s, and the newest release has not been run.", r.On)
	}
	switch newest := r.Newest[at]; {
	case newest.Verdict == OK && !r.namedSinceFix(newest.Release).IsZero():
		return CannotTell, fmt.Sprintf("It shows on %s, and %s does not have it. But the thread speaks of %s, so read whether it still happens there.",
			r.On, newest.Release, r.namedSinceFix(newest.Release))
	case newest.Verdict == OK && r.FirstFixed != nil && *r.FirstFixed != newest.Release:
		return Fixed, fmt.Sprintf("The first release that was seen without it is %s, and %s does not have it either.", r.FirstFixed, newest.Release)
	case newest.Verdict == OK:
		return Fixed, fmt.Sprintf("It shows on %s, and %s does not have it.", r.On, newest.Release)
	case r.SameOnEveryRelease && (newest.Verdict == Bug || newest.StillRefuses):
		return MayBeMeant, "Every release that could be judged does the same."
	case newest.Verdict == Bug && r.LastGood != nil && r.FirstFixed == nil:
		return StillThere, fmt.Sprintf("The last good release that was seen is %s, and %s has it.", r.LastGood, newest.Release)
	case newest.Verdict == Bug:
		return StillThere, fmt.Sprintf("%s has it.", newest.Release)
	default:
		return CannotTell, fmt.Sprintf("It shows on %s, but %s could not be judged.", r.On, newest.Release)
	}
}

// MayBeAnotherBug reports whether the reported release lacks what the scenario shows: it is ok, or the bug was
// gone before it. The verdicts are the scenario's, in order.
func (t Triage) MayBeAnotherBug(verdicts []Sighted) bool {
	wasBad, isGone := false, false
	for _, s := range verdicts {
		if s.Release.IsTofu() == t.Reported.IsTofu() && release.Compare(s.Release.Release, t.Reported.Release) <= 0 && (s.Verdict == OK || s.Verdict == Bug) {
			wasBad, isGone = wasBad || s.Verdict == Bug, s.Verdict == OK && (wasBad || s.Release == t.Reported)
		}
	}
	return isGone && !t.Reported.IsZero()
}

// namedSinceFix returns a release that the thread names and that should have the fix, or zero. A number far past the newest
// release is that of a provider.
func (r Report) namedSinceFix(newest release.Build) release.Build {
	fixed := *cmp.Or(r.FirstFixed, &newest)
	major, minor, _ := newest.Numbers()
	for _, named := range slices.Backward(r.Named) {
		if x, y, _ := named.Numbers(); named.IsTofu() == fixed.IsTofu() && x == major && y <= minor+1 && release.CompareBuilds(named, fixed) >= 0 {
			return named
		}
	}
	return release.Build{}
}
